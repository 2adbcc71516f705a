"""The files and jobs of the Joint Metrics Matter evaluator. Only the commands import these."""
