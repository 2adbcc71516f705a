"""Pure error functions, the MetricSpecs, and the scoring of a case."""
