def test_detection(detection_result):
    """Objects are found as often as the suite asks or, if the labels are only boxes, as well."""
    name = "detection_rate" if "detection_rate" in detection_result.metrics else "ap"
    assert detection_result.metric(name) >= detection_result.limit(name)
    assert detection_result.meets_other_thresholds()
    assert detection_result.holds_its_baseline()
