import os
import random
import shutil

import pytest

from benchgate.model.errors import InputError


def each_line(change):
    return lambda text: "".join(f"{change(line.split())}\n" for line in text.splitlines())


def shuffled(text):
    lines = text.splitlines(keepends=True)
    random.Random(text).shuffle(lines)
    return "".join(lines)


AS_SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "tabs": each_line("\t".join),
    "commas": each_line(",".join),
    "commas and spaces": each_line(", ".join),
    "semicolons": each_line(";".join),
    "quotes": each_line(lambda fields: ",".join(f'"{field}"' for field in fields)),
    "padded": each_line(lambda fields: "".join(f"{field:>12}" for field in fields) + " "),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "header": lambda text: "frame_id agent_id pos_x pos_y\n" + text,
    "unknown header": lambda text: "a b c d\n" + text,
    "comment": lambda text: "# written by my model, run 3\n" + text,
    "title and header": lambda text: "Export 2024\n\nframe id x y\n" + text,
    "other column order": lambda text: (
        "y,x,ped,frame\n" + each_line(lambda fields: ",".join(fields[::-1]))(text)
    ),
    "pandas index": lambda text: (
        ",frame,agent,x,y\n" + each_line(lambda fields: ",".join(["0", *fields]))(text)
    ),
    "no last newline": str.rstrip,
    "exponents": each_line(lambda fields: " ".join(f"{float(field):.18e}" for field in fields)),
    "any row order": shuffled,
}


def rewrite(path, change):
    path.write_bytes(change(path.read_text()).encode())


@pytest.mark.parametrize("form", AS_SAVED)
def test_files_as_people_save_them(saved, clean, form):
    for path in [saved.tracks, *saved.folder.rglob("*.txt")]:
        rewrite(path, AS_SAVED[form])
    result = saved.score()
    assert (result.metrics, result.by_category) == (clean.metrics, clean.by_category)
    assert result.fingerprint == clean.fingerprint


def test_each_file_may_have_a_form_of_its_own(saved, clean):
    forms = list(AS_SAVED.values())
    for number, path in enumerate(sorted(saved.folder.rglob("*.txt"))):
        rewrite(path, forms[number % len(forms)])
    assert saved.score().metrics == clean.metrics


def test_clutter_and_awkward_paths(saved, clean, tmp_path):
    for folder in (
        saved.folder,
        saved.file().parent.parent,
        saved.file().parent,
        saved.tracks.parent,
    ):
        (folder / ".ipynb_checkpoints").mkdir()
        for name in (".DS_Store", "._sample_000.txt", "._yard.txt", "latent_z.pt", "notes.md"):
            (folder / name).write_bytes(b"\0\5\26\7")
    place = shutil.copytree(saved.root, tmp_path / "jobs" / "length of sample [é 1]")
    result = saved.score(predictions=place / "results/trajectories/mine", tracks=place / "raw")
    assert result.metrics == clean.metrics


def with_field(value, column=2):
    def change(lines):
        fields = lines[4].split()
        fields[column] = value
        return [*lines[:4], " ".join(fields), *lines[5:]]

    return change


@pytest.mark.parametrize("verified", [True, False])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_field("nan"), ", line 5: found x = 'nan'; expected finite"),
        (with_field("nan", 0), ", line 5: found the frame 'nan'; expected a whole number"),
        (with_field("-inf", 3), ", line 5: found y = '-inf'"),
        (with_field("1e200"), ", line 5: found x = '1e200'"),
        (with_field("3.5", 1), ", line 5: found the agent '3.5'"),
        (with_field("1_0"), ", line 5: found x = '1_0'; expected a number"),
        (with_field(""), ", line 5: found 3 cells .*; expected 4: frame, agent, x, y"),
        (with_field("1 2"), ", line 5: found 5 cells"),
        (lambda lines: ["frame id x_ft y_ft", *lines], ": found positions in ft"),
        (lambda lines: ["frame,id,x (m),y (feet)", *lines], ": found positions in feet"),
        (lambda lines: ["a b x_px y_px", *lines], ": found positions in px"),
        (lambda lines: ["frame id lon lat", *lines], ": found longitude and latitude"),
        (lambda lines: ["t id x y lost", *(f"{x} 0" for x in lines)], ": found the column 'lost'"),
        (
            lambda lines: [line.replace(".", ",") for line in lines],
            ", line 1: found decimal commas",
        ),
        (lambda lines: ["a y x d", *lines], ": found the header 'a y x d'"),
        (
            lambda lines: ["frame id x y prob", *(f"{x} 1" for x in lines)],
            ": found the column 'prob'",
        ),
        (lambda lines: [], ": found no rows"),
        (lambda lines: lines[:-1], ": found no row for agent 8 in frame 340"),
        (lambda lines: lines[:24], ": found no agent 8"),
        (lambda lines: [*lines, lines[0]], ": found two rows for agent 3 in frame 230"),
        (lambda lines: [x for x in lines if not x.startswith("340")], ": found 11 steps"),
        (lambda lines: [x.replace("340.000", "350") for x in lines], ": found the frames .* 350;"),
        (lambda lines: [x.replace(" 8.000 ", " 9 ") for x in lines], ": found the agents 3, 5, 9"),
    ],
)
def test_a_bad_sample_is_an_error_that_names_its_place(saved, change, message, verified):
    saved.edit(change)
    with pytest.raises(InputError, match=f"yard/frame_000220/sample_001.txt{message}"):
        saved.score(verified)


def test_a_header_may_name_the_declared_unit_and_no_other(saved):
    keys = {"unit": "px", "m_per_px": 0.3048}
    plain = saved.score(**keys).metrics
    saved.edit(lambda lines: ["frame id x_ft y_ft", *lines])
    assert saved.score(**keys).metrics == plain
    saved.edit(lambda lines: ["frame id x_m y_m", *lines[1:]])
    with pytest.raises(InputError, match="found positions in m; expected pixels"):
        saved.score(**keys)


def test_a_step_that_every_file_lacks_is_an_error(saved):
    for path in saved.file().parent.iterdir():
        saved.edit(lambda lines: [x for x in lines if not x.startswith("340")], path.name)
    with pytest.raises(InputError, match=r"frame_000220.*found 11 steps; expected 12"):
        saved.score(verified=False)


@pytest.mark.parametrize("frame", [170, 220])
@pytest.mark.parametrize("name", ["gt.txt", "sample_000.txt", "sample_002.txt", "sample_003.txt"])
def test_a_missing_file_is_an_error_that_names_the_scene(saved, name, frame):
    saved.file(name, frame).unlink()
    with pytest.raises(InputError, match=f"frame_000{frame}"):
        saved.score(verified=False)


def test_a_file_of_probabilities_is_not_passed_over(saved):
    saved.file("probs.txt").write_text("0.1 0.2 0.3 0.4")
    with pytest.raises(InputError, match=r"frame_000220: found probs\.txt"):
        saved.score()


def test_a_spare_sample_does_not_stand_in_for_a_missing_one(saved):
    saved.file("sample_000.txt").unlink()
    with pytest.raises(InputError, match=r"frame_000220: found the samples 1, 2; expected 0, 1"):
        saved.score(samples=2)


def test_truth_may_hold_more_frames_than_were_predicted(saved, clean):
    saved.edit(lambda lines: saved.file("obs.txt").read_text().splitlines() + lines, "gt.txt")
    assert saved.score().metrics == clean.metrics


def test_samples_are_taken_in_numeric_order_up_to_twenty(export, new_export):
    export.write(count=23)
    for path in export.folder.rglob("sample_*"):
        path.rename(path.with_name(f"sample_{int(path.stem[-3:]) + 1}.txt"))
    result = export.score()
    assert result.metrics == new_export().write(count=20).score().metrics
    assert "Only the first 20 samples" in result.notes[0]
    assert export.score(samples=23).samples == 23
    with pytest.raises(InputError, match="found 23 samples; expected at least the 24"):
        export.score(samples=24)


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: ["damaged"],
        lambda lines: [
            " ".join(a.split()[:2] + b.split()[2:])
            for a, b in zip(lines, lines[16:] + lines[8:16] + lines[:8], strict=True)
        ],
    ],
    ids=["damaged", "ids reversed"],
)
def test_a_bad_past_changes_no_metric_and_gives_no_categories(saved, clean, change):
    assert saved.score(verified=False).by_category == clean.by_category
    saved.edit(change, "obs.txt")
    result = saved.score(verified=False)
    assert (result.metrics, result.by_category) == (clean.metrics, {})


def test_a_huge_file_and_a_pipe_are_refused(saved):
    os.truncate(saved.file(), 2**36)
    with pytest.raises(InputError, match="68,719,476,736 bytes; expected at most"):
        saved.score()
    saved.file().unlink()
    os.mkfifo(saved.file())
    with pytest.raises(InputError, match="special file"):
        saved.score()


def test_too_many_agents_are_refused(saved):
    crowd = [f"{frame} {agent} 0 0" for agent in range(2001) for frame in range(12)]
    saved.edit(lambda lines: crowd, "gt.txt")
    with pytest.raises(InputError, match="2,001 agents in one scene"):
        saved.score()
