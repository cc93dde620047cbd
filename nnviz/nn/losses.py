"""The cost of each output."""

import numpy as np

from nnviz.arrays import Array

LOSSES = ("cross-entropy", "squared")


def compute_output_costs(output: str, loss: str, z: Array, h: Array, y: Array) -> Array:
    """Return the cost of each output on each example, K × m.

    The cross-entropies are computed from z, because h rounds to 1 at z = 37 and ln(1 − h) becomes −∞.
    """
    if loss == "squared":
        costs = 0.5 * np.square(h - y)
    elif output == "softmax":  # −y ln h
        shifted = z - z.max(axis=0)
        costs = y * (np.log(np.exp(shifted).sum(axis=0)) - shifted)
    else:  # −y ln h − (1 − y) ln(1 − h)
        costs = np.maximum(z, 0.0) - y * z
        costs += np.log1p(np.exp(-np.abs(z)))
    return np.asarray(costs)
