"""What every track shares: suite, measurements, gates, results, cache and executor."""
