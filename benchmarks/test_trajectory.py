from benchgate.trajectory.metrics import METRICS


def test_trajectory(trajectory_result):
    """The forecasts are as good as the suite asks: by JADE, or by what ranks their benchmark."""
    name = trajectory_result.headline
    if METRICS[name].better == "higher":
        assert trajectory_result.metric(name) >= trajectory_result.limit(name)
    else:
        assert trajectory_result.metric(name) <= trajectory_result.limit(name)
    assert trajectory_result.meets_other_thresholds()
    assert trajectory_result.holds_its_baseline()
