import numpy as np

from benchgate.perception.backends.fit_cache import cached_fit
from benchgate.runtime.cache import Cache


def test_a_fit_runs_again_only_for_other_arguments_and_keeps_its_own_time(tmp_path):
    calls = []

    def fit(depth_m, lean_deg):
        calls.append(lean_deg)
        return depth_m * 2, lean_deg

    first, again, other = (cached_fit(Cache(tmp_path), fit, np.ones(2), d) for d in (3, 3, 4))
    assert calls == [3, 4]
    assert (again[0].tolist(), again[1]) == ([2, 2, 3], first[1])
    assert other[0].tolist() == [2, 2, 4]
