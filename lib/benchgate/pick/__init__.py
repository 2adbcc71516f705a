"""What an error of position or pose costs: perception's estimates, tried in the grasp simulator."""
