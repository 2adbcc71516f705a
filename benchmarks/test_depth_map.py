def test_depth_map(depth_map_result):
    """The maps' relative error is no more than the suite allows."""
    assert depth_map_result.metric("abs_rel") <= depth_map_result.limit("abs_rel")
    assert depth_map_result.meets_other_thresholds()
    assert depth_map_result.holds_its_baseline()
