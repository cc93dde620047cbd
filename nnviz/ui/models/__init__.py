"""UI state that is independent of the widgets."""
