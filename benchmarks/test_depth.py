def test_depth(depth_result):
    """The estimated centre is inside the grasp basin, and no further off than in the baseline."""
    assert not depth_result.missed_thresholds, depth_result.explain()
    assert not depth_result.regressions, depth_result.explain()
