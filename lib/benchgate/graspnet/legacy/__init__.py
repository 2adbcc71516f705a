"""The official evaluator's calls, for scripts that already make them."""
