"""The panels of practice: the questions, and the given values with the worked solution."""
