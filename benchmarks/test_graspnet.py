def test_graspnet(graspnet_result):
    """GraspNet-1Billion's average precision is as high as the suite asks."""
    assert graspnet_result.metric("ap") >= graspnet_result.limit("ap")
    assert graspnet_result.meets_other_thresholds()
    assert graspnet_result.holds_its_baseline()
