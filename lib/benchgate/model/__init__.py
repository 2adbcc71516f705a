"""The vocabulary that all else shares: cases, tracks, metrics, results and errors."""
