import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from benchgate.trajectory.formats.rows import parse_files
from benchgate.trajectory.formats.scene_text.fixed_point import parse_scenes


def assert_as_the_general_parser(parsed, scenes):
    blocks = [np.stack(parse_files([("", data) for data in files]), axis=1) for files in scenes]
    tables = np.concatenate(blocks, axis=2)
    assert parsed.counts.tolist() == [block.shape[2] for block in blocks]
    assert (tables[:2] == parsed.keys[:, None]).all()
    assert np.array_equal(tables[2:], parsed.positions)


@given(st.integers(0, 6), st.integers(0, 8), st.sampled_from(" \t,"), st.sampled_from(["", ".000"]))
def test_regular_files_are_read_exactly(decimals, digits, mark, zeros):
    rng = np.random.default_rng(digits)

    def file(rows):
        points = rng.uniform(-1, 1, (rows, 2)) * 10.0 ** rng.integers(0, digits + 1, (rows, 2))
        line = mark.join([f"{{}}{zeros}"] * 2 + [f"{{:.{decimals}f}}"] * 2) + "\n"
        return "".join(line.format(7**n - 3, n, *xy) for n, xy in enumerate(points)).encode()

    scenes = [[file(rows) for _ in range(3)] for rows in (9, 1, 4)]
    assert_as_the_general_parser(parse_scenes(scenes), scenes)


@settings(max_examples=600)
@given(
    st.integers(0, 2),
    st.integers(0, 45),
    st.integers(0, 2),
    st.text(" \t\n,.-+e019x\0", max_size=2),
)
@example(2, 0, 0, "")
@example(1, 22, 0, "\n")
def test_a_changed_file_is_read_right_or_left_to_the_general_parser(index, place, cut, noise):
    files = [b"10.0 1.0 0.500 -2.250\n20.0 1.0 -13.125 0.000\n"] * 3
    files[index] = files[index][:place] + noise.encode() + files[index][place + cut :]
    parsed = parse_scenes([files])
    if parsed or len(set(files)) == 1:
        assert_as_the_general_parser(parsed, [files])


def test_a_row_that_moves_to_the_next_scenes_file_is_not_taken_for_regular():
    a, b, c = b"10 1 0.5 0.5\n", b"20 1 1.5 0.5\n", b"30 1 2.5 0.5\n"
    assert parse_scenes([[a + b, a + b], [c, c]]).counts.tolist() == [2, 1]
    assert parse_scenes([[a + b, a], [c, b + c]]) is None
