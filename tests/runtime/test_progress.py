import io
import time

from benchgate.runtime.progress import Progress, time_left_s


def test_an_hour_of_work_gives_a_few_log_lines_with_an_estimate(monkeypatch):
    log, now = io.StringIO(), [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    with Progress(log, prefix="grasp/a: ")("simulating", 3600, "grasp") as advance:
        for _ in range(3600):
            now[0] += 1
            advance(1)
    lines = log.getvalue().strip().splitlines()
    assert lines[0].strip() == "grasp/a: simulating: 10 of 3,600 grasps, about 59:50 left"
    assert len(lines) < 20


def test_a_slow_start_or_a_burst_from_the_cache_does_not_skew_the_estimate():
    assert time_left_s([(30.0, 1)], 100) is None
    assert time_left_s([(30.0 + i, 1 + i) for i in range(10)], 100) == 90
    assert time_left_s([(i, 900 + i) for i in range(10)], 1000) == 91
