"""Every track's entries, read from a damaged suite."""

from hypothesis import given, settings
from hypothesis import strategies as st

from benchgate.model.errors import InputError
from benchgate.suite.reader import BrokenCase, load_suite
from benchgate.tracks import TRACKS

VALUES = [
    "nan",
    "-1",
    "1e999",
    '""',
    '"\\u0000"',
    '"~nobody/x"',
    "[]",
    "[[1]]",
    "{}",
    "{ a = 1 }",
    "true",
]


@settings(max_examples=300)
@given(st.data())
def test_a_damaged_suite_gives_cases_or_our_error(checkout, tmp_path_factory, data):
    text = (checkout / "benchmarks/suite.toml").read_text().replace("..", str(checkout))
    lines = [line for line in text.splitlines() if line and not line.startswith("#")]
    index = data.draw(st.integers(0, len(lines) - 1))
    line = lines[index]
    lines[index] = data.draw(
        st.integers(0, len(line)).map(lambda end: line[:end])
        | st.sampled_from(VALUES).map(lambda value: f"{line.partition('=')[0]}= {value}")
    )
    path = tmp_path_factory.mktemp("damaged") / "suite.toml"
    path.write_text("\n".join(lines))
    try:
        cases = load_suite(path, TRACKS)
    except InputError as error:
        message = str(error)
    else:
        assert len({case.key for case in cases}) == len(cases)
        assert all(case.reason for case in cases if isinstance(case, BrokenCase))
        return
    assert str(path) in message
