"""The files and the runs of grasp-evaluator and GPNet-simulator, which users' scripts rely on."""
