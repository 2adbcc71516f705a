def test_detection(detection_result):
    """The object is found where the label is, and no less well than in the baseline."""
    assert not detection_result.missed_thresholds, detection_result.explain()
    assert not detection_result.regressions, detection_result.explain()
