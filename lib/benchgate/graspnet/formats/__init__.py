"""Readers of the dataset's files and of a dump. None of them loads a pickle."""
