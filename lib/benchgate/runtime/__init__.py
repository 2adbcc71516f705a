"""What measuring runs on: the cache, worker processes, clusters and progress."""
