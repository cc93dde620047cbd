"""The tables of Θ."""
