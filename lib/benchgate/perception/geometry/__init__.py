"""Cameras, shapes, and the fits that turn pixels into positions. Lengths are in metres."""
