"""Predictions as folders of text files, one folder for each scene."""
