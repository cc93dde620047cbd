"""The central panes for the chain rule, the computation graph and the vectorized passes."""
