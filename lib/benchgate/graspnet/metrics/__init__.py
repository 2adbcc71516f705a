"""Average precision, and the figures that stand beside it."""
