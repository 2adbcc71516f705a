"""What a position error costs: perception's estimates, tried in the grasp simulator."""
