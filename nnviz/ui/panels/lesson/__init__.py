"""The text and goals of the active lesson."""
