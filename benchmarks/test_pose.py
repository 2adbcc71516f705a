def test_pose(pose_result):
    """The poses' average recall, or their average precision, is as high as the suite asks."""
    assert pose_result.metric(pose_result.headline) >= pose_result.limit(pose_result.headline)
    assert pose_result.meets_other_thresholds()
    assert pose_result.holds_its_baseline()
