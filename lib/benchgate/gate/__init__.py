"""Judging measurements: thresholds, the baseline and the statistics that compare them."""
