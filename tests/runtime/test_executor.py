import math
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchgate.model.errors import BenchgateError, CrashError
from benchgate.runtime.executor import LocalExecutor
from benchgate.runtime.worker import Worker

SPAN = (
    "(lambda t: (t.time(), t.sleep(0.3), t.time(), __import__('os').getpid()))(__import__('time'))"
)


def test_every_task_is_answered_under_its_index():
    found = dict(LocalExecutor(2).map(math.sqrt, [n * n for n in range(20)], timeout_s=60))
    assert found == {n: n for n in range(20)}


def test_a_crash_and_a_hang_cost_one_task_each():
    tasks = ["1", "__import__('ctypes').string_at(0)", "3", "sum(range(10**15))", "5"]
    found = dict(LocalExecutor(1).map(eval, tasks, timeout_s=4))
    assert [found[i] for i in (0, 2, 4)] == [1, 3, 5]
    assert isinstance(found[1], CrashError)
    assert "signal 11" in str(found[1])
    assert "no answer in 4 s" in str(found[3])


def test_an_exception_reaches_the_caller_without_a_traceback():
    with pytest.raises(BenchgateError, match="ZeroDivisionError"):
        list(LocalExecutor(1).map(eval, ["1 / 0"], timeout_s=60))


def test_executors_that_share_slots_never_exceed_them(tmp_path):
    def work(_):
        return [span for _, span in LocalExecutor(2, tmp_path).map(eval, [SPAN] * 3, timeout_s=60)]

    with ThreadPoolExecutor(3) as pool:
        spans = [span for spans in pool.map(work, range(3)) for span in spans]
    assert max(sum(s[0] <= moment < s[2] for s in spans) for moment, *_ in spans) == 2


def test_one_caller_gets_every_slot(tmp_path):
    spans = LocalExecutor(2, tmp_path).map(eval, [SPAN] * 6, timeout_s=60)
    assert len({span[3] for _, span in spans}) == 2


def test_stopping_early_ends_the_workers():
    tasks = ["__import__('os').getpid()", "__import__('time').sleep(600)"]
    results = LocalExecutor(1).map(eval, tasks, timeout_s=600)
    _, pid = next(results)
    results.close()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_a_worker_keeps_its_process_and_what_it_prints_is_passed_on(capfd):
    with Worker() as worker:
        worker.call(print, "noise", timeout_s=60)
        assert len({worker.call(os.getpid, timeout_s=60) for _ in range(2)} - {os.getpid()}) == 1
    assert capfd.readouterr() == ("noise\n", "")
