"""Datasets, preprocessing, and the built-in data."""
