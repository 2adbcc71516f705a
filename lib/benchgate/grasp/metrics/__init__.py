"""The rule, the success rates, and the table of metrics."""
