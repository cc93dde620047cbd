"""Dialogs for data import, Boolean expressions and help."""
