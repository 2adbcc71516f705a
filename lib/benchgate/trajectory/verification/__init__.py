"""Checks that predictions cover the right scenes, in the right coordinates and unit."""
