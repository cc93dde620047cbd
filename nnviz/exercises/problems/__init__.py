"""One module for each kind of problem: how its numbers are drawn, and what it asks."""
