"""Robot-learning benchmarks as pytest tests.

Every pytest run of the environment imports this package, so it imports nothing itself.
"""

__version__ = "0.1.0"
