def test_grasp(grasp_result):
    """As many grasps succeed as the suite asks: in simulation, or without it by GPNet's rule."""
    success = grasp_result.headline
    assert grasp_result.metric(success) >= grasp_result.limit(success)
    assert grasp_result.meets_other_thresholds()
    assert grasp_result.holds_its_baseline()
