"""The pane that shows a student's code and the result of checking it."""
