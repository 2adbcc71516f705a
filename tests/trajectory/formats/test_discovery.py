"""Folder layouts, archives and .npz files."""

import gzip
import io
import shutil
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pytest

from benchgate.model.errors import InputError
from benchgate.trajectory import PredictionWriter, evaluate, windows
from benchgate.trajectory.formats.discovery import datasets_in


@pytest.fixture
def eth(new_export):
    return new_export(sequence="biwi_eth").write()


def tar_of(path, members):
    with tarfile.open(path, "w:gz") as archive:
        for name, data in members:
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return path


def files_of(export):
    paths = sorted(export.folder.rglob("*.txt"))
    return [(str(path.relative_to(export.folder)), path.read_bytes()) for path in paths]


def test_folders_named_by_environment_and_bare_frame(eth, clean):
    for scene in (eth.folder / "biwi_eth").iterdir():
        scene.rename(scene.with_name(scene.name[-3:]))
    (eth.folder / "biwi_eth").rename(eth.folder / "eth")
    for root in (eth.folder, eth.folder / "eth"):
        result = evaluate("eth", predictions=root)
        assert (result.metrics, result.scene_ids[0]) == (clean.metrics, "biwi_eth/170")
        assert datasets_in(root) == ["eth"]


@pytest.mark.parametrize("form", ["zip", "gztar", "tar"])
@pytest.mark.parametrize("top", ["..", ".", "biwi_eth"])
def test_archives_made_from_any_level(eth, clean, tmp_path, form, top):
    archive = shutil.make_archive(tmp_path / "biwi_eth", form, eth.folder / top)
    for root in (tmp_path, tmp_path / archive):
        assert eth.score(predictions=root).metrics == clean.metrics
        assert datasets_in(root) == ["eth"]


def test_members_in_any_order_among_clutter(saved, clean, tmp_path):
    members = sorted(files_of(saved), key=lambda member: member[0][::-1])
    members += [("__MACOSX/yard/frame_000170/gt.txt", b"\0"), ("yard/frame_000170/._gt.txt", b"\0")]
    assert saved.score(predictions=tar_of(tmp_path / "a.tgz", members)).metrics == clean.metrics


def test_a_folder_wins_over_its_archive_but_two_other_sets_are_ambiguous(saved, clean):
    (saved.folder / "yard.tar.gz").write_bytes(b"not read")
    assert saved.score().metrics == clean.metrics
    with pytest.raises(InputError, match=r"predictions for yard in .*yard, .*yard\.npz"):
        saved.write(format="npz").score()


def test_absent_predictions_name_those_present(eth):
    with pytest.raises(InputError, match=r"no predictions for biwi_hotel \(only for biwi_eth\)"):
        evaluate("hotel", predictions=eth.folder)
    with pytest.raises(InputError, match="no such file or folder"):
        evaluate("eth", predictions=eth.folder / "absent")


def test_foreign_files_hold_no_datasets(tmp_path):
    (tmp_path / "runs" / "2024").mkdir(parents=True)
    (tmp_path / "broken.zip").write_bytes(b"PK")
    np.savez(tmp_path / "weights.npz", w=[1])
    tar_of(tmp_path / "code.tar.gz", [("main.py", b"")])
    assert datasets_in(tmp_path) == []


@pytest.mark.parametrize("name", ["../yard/frame_1/gt.txt", "/yard/frame_1/gt.txt", "a\\..\\..\\b"])
def test_members_that_leave_the_archive_are_refused(saved, tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name, "1 1 1 1")
    for path in (tmp_path / "a.zip", tar_of(tmp_path / "a.tgz", [(name, b"1 1 1 1")])):
        with pytest.raises(InputError, match="paths that stay in the archive"):
            saved.score(predictions=path)


def test_links_are_not_followed(saved, tmp_path):
    saved.file().unlink()
    saved.file().symlink_to("gt.txt")
    with pytest.raises(InputError, match=r"sample_001\.txt: found a link"):
        saved.score(predictions=shutil.make_archive(tmp_path / "a", "gztar", saved.folder))


@pytest.mark.parametrize(
    ("name", "kind", "size", "message"),
    [
        ("video.bin", tarfile.REGTYPE, 2**34, "bytes once expanded; expected at most"),
        ("yard/frame_1/gt.txt", tarfile.REGTYPE, 2**30, "bytes; expected at most"),
        ("header", tarfile.XHDTYPE, 2**32, "a header is too large"),
    ],
)
def test_a_declared_size_past_a_limit_is_refused_unread(saved, tmp_path, name, kind, size, message):
    entry = tarfile.TarInfo(name)
    entry.type, entry.size = kind, size
    (tmp_path / "a.tgz").write_bytes(gzip.compress(entry.tobuf(tarfile.GNU_FORMAT) + bytes(2**22)))
    with pytest.raises(InputError, match=message):
        saved.score(predictions=tmp_path / "a.tgz")


def test_a_tar_cut_between_scenes_is_not_taken_for_a_smaller_one(saved, tmp_path):
    whole = gzip.decompress(tar_of(tmp_path / "a.tgz", files_of(saved)).read_bytes())
    cut = whole.index(b"yard/frame_000240")
    for damaged in (whole[:cut], whole[:cut] + b"?" + whole[cut + 1 :]):
        (tmp_path / "a.tar").write_bytes(damaged)
        with pytest.raises(InputError, match="a damaged or foreign file"):
            saved.score(verified=False, predictions=tmp_path / "a.tar")


@pytest.fixture
def resaved(export):
    """Save the .npz again with some arrays changed, or left out where the change is None."""
    path = export.write(format="npz").folder / "yard.npz"
    with np.load(path) as file:
        arrays = dict(file)

    def save(every=lambda array: array, **changes):
        kept = {key: changes.get(key, every) for key in arrays}
        np.savez(path, **{key: change(arrays[key]) for key, change in kept.items() if change})
        return export

    return save


@pytest.mark.parametrize(
    "change",
    [
        np.asarray,
        np.asfortranarray,
        lambda a: a[::-1],
        lambda a: a.astype("f4"),
        lambda a: a.astype(">f8"),
    ],
    ids=["plain", "Fortran order", "rows reversed", "float32", "big-endian"],
)
@pytest.mark.parametrize("verified", [True, False])
def test_npz_scores_as_text_does(resaved, clean, change, verified):
    result = resaved(change).score(verified)
    assert result.metrics == pytest.approx(clean.metrics, rel=1e-4)
    assert set(result.by_category) == set(clean.by_category)


def test_npz_files_in_a_zip(resaved, clean, tmp_path):
    export = resaved()
    archive = shutil.make_archive(tmp_path / "all", "zip", export.folder)
    assert export.score(predictions=archive).metrics == pytest.approx(clean.metrics)


def test_npz_without_truth_needs_tracks_and_their_own_numbers(resaved, clean):
    export = resaved(truth=None, observed=None, samples=lambda samples: samples[:, 0])
    assert export.score().metrics["min_ade"] > clean.metrics["min_ade"]
    with pytest.raises(InputError, match="no array 'truth'"):
        export.score(verified=False)
    with pytest.raises(InputError, match="found the agents 4"):
        resaved(truth=None, agent=lambda ids: ids + 1).score()
    with pytest.raises(InputError, match="without yard/170"):
        resaved(truth=None, frame=lambda frames: frames + 10).score()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"samples": None}, "found the arrays frame, agent, truth, observed"),
        ({"samples": lambda a: a.astype(object)}, "pickles are never loaded"),
        ({"samples": lambda a: a.swapaxes(0, 1)}, r"'samples': found the shape \(4, 17, 12, 2\)"),
        (
            {"samples": lambda a: np.where(a == a[3, 1, 2, 0], np.nan, a)},
            "yard/190, samples: found nan",
        ),
        ({"truth": lambda a: a[:, :11]}, r"'truth': found the shape \(17, 11, 2\)"),
        ({"agent": np.zeros_like}, "two rows for agent 0 in scene 190"),
        ({"frame": lambda a: a + 0.5}, "found 170.5; expected whole numbers"),
        ({"every": lambda a: a[:0]}, "a row for each agent of each scene"),
    ],
)
def test_a_bad_npz(resaved, changes, message):
    with pytest.raises(InputError, match=message):
        resaved(**changes).score()


def test_the_writer_replaces_a_scene_whole_and_saves_no_npz_after_an_error(saved, tmp_path):
    assert saved.write(count=2).score().samples == 2
    first, second, *_ = windows(saved.tracks)
    with pytest.raises(InputError, match="yard/180: found nan"):  # noqa: PT012, SIM117
        with PredictionWriter(tmp_path, "npz") as writer:
            writer.write(first, first.truth)
            writer.write(second, second.truth * np.nan)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("form", ["text", "npz"])
def test_memory_does_not_grow_with_the_samples_of_further_scenes(tmp_path, form):
    def peak_bytes(scenes):
        raw = tmp_path / f"walk{scenes}.txt"
        np.savetxt(raw, [(t, n, 0.4 * t, n) for t in range(scenes + 19) for n in range(30)])
        with PredictionWriter(tmp_path / "out", form) as writer:
            for window in windows(raw):
                writer.write(window, [window.truth] * 20)
        tracemalloc.start()
        evaluate(raw.stem, predictions=tmp_path / "out")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_bytes(1)  # what the first run of a process sets up
    one_scene_bytes = 20 * 30 * 12 * 16
    assert peak_bytes(160) - peak_bytes(60) < 100 * one_scene_bytes / 5
