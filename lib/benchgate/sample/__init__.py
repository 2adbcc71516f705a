"""The generators of the bundled synthetic data, one module for each track."""
