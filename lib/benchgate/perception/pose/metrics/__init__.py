"""Pose errors and scores. A pose is 4×4, from the model to OpenCV's camera axes, in millimetres."""
