"""Checks of a student's numbers and functions."""
