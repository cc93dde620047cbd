"""Figures as lists of shapes, and the painter that draws them."""
