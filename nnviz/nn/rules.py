"""The formulas of backpropagation, one in each method, so that a mistake can override a single one."""

from collections.abc import Sequence

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.activations import ACTIVATIONS, Activation
from nnviz.nn.regularization import Penalty


class BackpropagationRules:
    """The correct formulas. Examples are columns, and results are written into `out`."""

    def compute_output_delta(
        self, activation: Activation, loss: str, h: Array, y: Array, derivative: Array, out: Array
    ) -> None:
        """Write δ⁽ᴸ⁾ = h − y. The squared error multiplies it by g′, which is written to `derivative`."""
        np.subtract(h, y, out)
        if loss == "squared":
            if activation is ACTIVATIONS["softmax"]:
                out -= (out * h).sum(axis=0)
                out *= h
            else:
                out *= activation.derivative(h, derivative)

    def drop_bias_row(self, weighted_delta: Array) -> Array:
        """Drop row 0: a bias unit has no incoming weights, so it has no δ."""
        return weighted_delta[1:]

    def compute_hidden_derivative(self, activation: Activation, a: Array, out: Array) -> Array:
        """Return g′(z), given a = g(z)."""
        return activation.derivative(a, out)

    def compute_gradient(
        self,
        weights: Array,
        sizes: Sequence[int],
        Delta: Array,
        example_count: int,
        penalty: Penalty,
        out: Array,
    ) -> Array:
        """Return D = Δ/`example_count` + (λ/m)Θ, packed. For a mini-batch, `example_count` is below m."""
        self.compute_mean_gradient(Delta, example_count, out)
        if penalty.lam:
            out += self.compute_penalty_derivative(weights, penalty) * self.compute_penalty_coefficient(
                penalty
            )
        return out

    def compute_mean_gradient(self, Delta: Array, example_count: int, out: Array) -> None:
        np.divide(Delta, example_count, out)

    def compute_penalty_derivative(self, weights: Array, penalty: Penalty) -> Array:
        """Return Θ for L2 or sign(Θ) for L1, with zeros in the bias column."""
        return penalty.compute_derivative(weights * penalty.mask)

    def compute_penalty_coefficient(self, penalty: Penalty) -> float:
        return penalty.lam / penalty.m
