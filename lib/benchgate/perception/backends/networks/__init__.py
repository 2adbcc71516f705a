"""Adapters of networks. They run in a worker, with numpy and the network's own packages alone."""
