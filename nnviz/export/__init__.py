"""Export of figures, scripts and weights."""
