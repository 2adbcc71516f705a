def test_detection(detection_result):
    """The object is found in as many frames as the suite asks."""
    assert detection_result.metric("detection_rate") >= detection_result.limit("detection_rate")
    assert detection_result.meets_other_thresholds()
    assert detection_result.holds_its_baseline()
