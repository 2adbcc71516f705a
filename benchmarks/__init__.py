"""What is asserted: one test per case."""
