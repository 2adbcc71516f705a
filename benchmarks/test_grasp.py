def test_grasp(grasp_result):
    """Grasps succeed as often as the gates ask, and no less often than in the baseline."""
    assert not grasp_result.missed_thresholds, grasp_result.explain()
    assert not grasp_result.regressions, grasp_result.explain()
