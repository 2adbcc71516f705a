def test_clutter(clutter_result):
    """The planner clears as much of the table as the suite asks."""
    assert clutter_result.metric("declutter_rate") >= clutter_result.limit("declutter_rate")
    assert clutter_result.meets_other_thresholds()
    assert clutter_result.holds_its_baseline()
