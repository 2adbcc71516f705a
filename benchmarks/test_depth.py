BASIN_MM = 2.0  # how far off a grasp can be and still close on the object


def test_depth(depth_result):
    """Half of the estimates, at least, land inside the grasp basin."""
    assert depth_result.metric("error_median_mm") <= depth_result.limit("error_median_mm", BASIN_MM)
    assert depth_result.meets_other_thresholds()
    assert depth_result.holds_its_baseline()
