"""Readers of outside files. Each returns the types of `perception.data`."""
