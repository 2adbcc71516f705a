"""Adapters for networks and users' callables.

They run in a worker process, perhaps in another environment, so they import nothing beyond numpy
and the network's own packages.
"""
