"""The figures of the chain rule, the computation graph and the vectorized passes."""
