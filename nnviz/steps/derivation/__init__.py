"""Why backpropagation works: the chain rule, the computation graph and the vectorized passes."""
