import io
import time

from benchgate.runtime.progress import Progress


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
