"""What becomes of each grasp of a view: its rank, its collisions and its friction score."""
