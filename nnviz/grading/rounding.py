"""Worst-case error bounds for a hand calculation that rounds every intermediate result."""

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.activations import ElementwiseFunction
from nnviz.nn.parameters import pack_matrices
from nnviz.nn.propagation import Propagation


class RoundingBounds:
    """Bound the absolute error of each result when inputs, products and sums are rounded to `unit`.

    `propagation` has run both passes on the K × m `targets`. The attributes have the shapes of its own,
    except that `a` has no bias row and `Delta` is packed. `total_cost` bounds the sum over the examples.
    """

    def __init__(self, propagation: Propagation, targets: Array, unit: float) -> None:
        self.propagation, self.unit, self.step_error = propagation, unit, unit / 2
        self.theta = {l: self._compute_rounding_error(theta) for l, theta in propagation.theta.items()}
        self.z: dict[int, Array] = {}
        self.a = {1: self._compute_rounding_error(propagation.a[1][1:])}
        self._propagate_forward_bounds()
        output_error = self.a[propagation.L] + self._compute_rounding_error(targets)
        self.total_cost = self._compute_total_cost_bound(targets, output_error)
        self.back: dict[int, Array] = {}
        self.delta = {propagation.L: self._compute_output_delta_bound(targets, output_error)}
        self._propagate_backward_bounds()
        self.Delta = pack_matrices(
            self._compute_dot_bound(
                propagation.delta[l + 1], self.delta[l + 1], propagation.a[l].T, self._pad_bias_row(l).T
            )
            for l in propagation.theta
        )

    def _compute_rounding_error(self, values: Array) -> Array:
        return np.asarray(np.abs(values - np.round(values / self.unit) * self.unit))

    def _pad_bias_row(self, l: int) -> Array:
        """Return the bound of a⁽ˡ⁾ with a row for the bias unit, which is exact."""
        return np.pad(self.a[l], ((1, 0), (0, 0)))

    def _compute_dot_bound(self, left: Array, left_error: Array, right: Array, right_error: Array) -> Array:
        propagated = left_error @ (np.abs(right) + right_error) + np.abs(left) @ right_error
        return np.asarray(propagated + len(right) * self.step_error)

    def _compute_product_bound(
        self, left: Array, left_error: Array, right: Array, right_error: Array
    ) -> Array:
        propagated = left_error * (np.abs(right) + right_error) + np.abs(left) * right_error
        return np.asarray(propagated + self.step_error)

    def _compute_function_bound(self, function: ElementwiseFunction, argument: Array, error: Array) -> Array:
        low, middle, high = (function(argument + k * error, np.empty_like(argument)) for k in (-1, 0, 1))
        return np.asarray(np.maximum(np.abs(high - middle), np.abs(low - middle)) + self.step_error)

    def _propagate_forward_bounds(self) -> None:
        propagation = self.propagation
        for l in range(2, propagation.L + 1):
            z = propagation.z[l]
            self.z[l] = self._compute_dot_bound(
                propagation.theta[l - 1], self.theta[l - 1], propagation.a[l - 1], self._pad_bias_row(l - 1)
            )
            if l == propagation.L and propagation.architecture.output == "softmax":
                h = propagation.a[l]
                exponential_error = self.step_error * (1 + len(h) * h) / np.exp(z).sum(axis=0).clip(0.1)
                self.a[l] = 2 * h * (1 - h) * self.z[l].max(axis=0) + exponential_error + self.step_error
            else:
                function = propagation.buffers[l].activation.g
                # The exponential inside g is one more rounded result.
                self.a[l] = self._compute_function_bound(function, z, self.z[l]) + self.step_error

    def _compute_total_cost_bound(self, targets: Array, output_error: Array) -> float:
        h, architecture = self.propagation.a[self.propagation.L], self.propagation.architecture
        if architecture.loss == "squared":
            errors = (np.abs(h - targets) + output_error) * output_error
        else:  # a probability that rounds to 0 has no logarithm, so it is at least one unit
            errors = targets * output_error / np.maximum(h - output_error, self.unit)
            if architecture.output != "softmax":
                errors += (1 - targets) * output_error / np.maximum(1 - h - output_error, self.unit)
        return float(np.sum(errors + 2 * self.step_error))

    def _compute_output_delta_bound(self, targets: Array, output_error: Array) -> Array:
        propagation = self.propagation
        h = propagation.a[propagation.L]
        derivative = propagation.buffers[propagation.L].activation.derivative
        slope = derivative(h, np.empty_like(h))
        slope_error = self._compute_function_bound(derivative, h, self.a[propagation.L])
        error = self._compute_product_bound(h - targets, output_error, slope, slope_error) + self.step_error
        # With the cross-entropy, `error` applies to the mistake extra-output-derivative.
        if propagation.architecture.loss != "squared":
            return np.asarray(np.maximum(output_error, error))
        return (
            np.broadcast_to(error.sum(axis=0), h.shape)
            if propagation.architecture.output == "softmax"
            else error
        )

    def _propagate_backward_bounds(self) -> None:
        propagation = self.propagation
        for l in reversed(propagation.hidden_layers):
            self.back[l] = self._compute_dot_bound(
                propagation.theta[l].T, self.theta[l].T, propagation.delta[l + 1], self.delta[l + 1]
            )
            activation = propagation.buffers[l].activation
            if activation.has_kink:
                slope_error = 1.0 * (np.abs(propagation.z[l]) < self.z[l])
            else:
                slope_error = self._compute_function_bound(
                    activation.derivative, propagation.a_without_bias[l], self.a[l]
                )
            back, back_error = (
                propagation.rules.drop_bias_row(propagation.weighted_delta[l]),
                propagation.rules.drop_bias_row(self.back[l]),
            )
            self.delta[l] = self._compute_product_bound(
                back, back_error, propagation.derivative[l], slope_error
            )
