"""Clutter removal: a planner looks, grasps and looks again until the table is clear."""
