"""Gradient checks, cost surfaces, symmetry and parameter sweeps."""
