"""Where scenes come from: raw tracks, saved predictions, or a method that is run."""
