"""The penalty on large weights."""

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.parameters import LayerSizes, split_layers


class Penalty:
    """The regularisation term: (λ/2m) Σ Θ² or (λ/m) Σ |Θ|, without column 0."""

    def __init__(self, weights: Array, sizes: LayerSizes, lam: float, m: int, kind: str = "l2") -> None:
        self.lam, self.m, self.kind = lam, m, kind
        self.mask = np.zeros_like(weights)
        for l, matrix in split_layers(self.mask, sizes).items():
            matrix[:, 1:] = l not in sizes.unpenalized_layers

    def compute_cost(self, weights: Array) -> float:
        if not self.lam:
            return 0.0
        theta = weights * self.mask
        return self.lam / self.m * float(np.abs(theta).sum() if self.kind == "l1" else theta.dot(theta) / 2)

    def compute_derivative(self, theta: Array) -> Array:
        return np.sign(theta) if self.kind == "l1" else theta
