"""A network with its data and settings, and the operations on it."""
