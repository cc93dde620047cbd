"""The groups of settings, each displayed next to its object."""
