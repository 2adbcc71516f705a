"""Readers of outside files."""
