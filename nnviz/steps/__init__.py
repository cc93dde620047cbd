"""The steps of forward propagation and backpropagation, with their formulas."""
