"""One module for each outside format. `predictions` has the table of prediction readers."""
