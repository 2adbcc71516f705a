def test_trajectory(trajectory_result):
    """Forecasts keep within their error limits, and are no worse than the baseline."""
    assert not trajectory_result.missed_thresholds, trajectory_result.explain()
    assert not trajectory_result.regressions, trajectory_result.explain()
