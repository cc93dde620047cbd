"""Networks, propagation and training, in numpy."""
