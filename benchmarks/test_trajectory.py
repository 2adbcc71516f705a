def test_trajectory(trajectory_result):
    """The best forecast of each scene is, on average, as near the truth as the suite asks."""
    error = trajectory_result.headline  # JADE, or Argoverse's own ranking metric
    assert trajectory_result.metric(error) <= trajectory_result.limit(error)
    assert trajectory_result.meets_other_thresholds()
    assert trajectory_result.holds_its_baseline()
