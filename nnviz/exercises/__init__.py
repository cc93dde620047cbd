"""Exercises with a variant for each student, and their grading."""
