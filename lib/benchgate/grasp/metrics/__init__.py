"""The rule, the rates, and in `specs` the table of metrics."""
