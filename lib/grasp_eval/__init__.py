"""grasp-evaluator's command and calls, on top of benchgate."""
