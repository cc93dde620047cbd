"""Finite-difference derivatives of J, with error estimates."""

import math
from typing import NamedTuple

import numpy as np

from nnviz.analysis.cost_surface import compute_cost_at
from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.layers import Dense, MaxPooling
from nnviz.nn.layers.pooling import PoolingBuffers
from nnviz.nn.parameters import Weight, get_flat_index
from nnviz.nn.propagation import Propagation
from nnviz.project.project import Project

MACHINE_EPSILON = float(np.finfo(float).eps)
RELATIVE_TOLERANCE = 1e-6  # slopes within this relative difference are equal


class Secant(NamedTuple):
    slope: float  # (J(θ + ε) − J(θ − ε)) / 2ε
    slope_gap: float  # absolute difference between the forward and backward slopes
    rounding_error: float  # bound on the rounding error of `slope` and `slope_gap`


class FiniteDifferences:
    """The analytic gradient D, and secants of J to compare with it. Use under `ignore_float_errors`."""

    def __init__(self, project: Project) -> None:
        self.project, self.objective = project, project.create_objective()
        self.objective.training_seed = project.settings.seed  # check the gradient that training uses
        self.J = self.objective.compute_cost(with_gradient=True)
        if not (math.isfinite(self.J) and np.isfinite(self.objective.D).all()):
            raise InputError(
                _("@cost or its gradient overflows, so nothing can be checked. Randomize, or scale the data.")
            )
        self._cost_rounding_error = self._estimate_rounding_error()
        self._max_activations = self._compute_max_activations()
        self._secants: dict[tuple[Weight, float], Secant] = {}

    def get_analytic_gradient(self, weight: Weight) -> float:
        return float(self.objective.D[get_flat_index(weight, self.objective.sizes)])

    def get_max_activation(self, weight: Weight) -> float:
        """Return the largest absolute activation that `weight` multiplies, and at least 1."""
        return float(self._max_activations[weight.l][weight.i])

    def compute_secant(self, weight: Weight, epsilon: float) -> Secant:
        if (weight, epsilon) not in self._secants:
            index, theta = get_flat_index(weight, self.objective.sizes), self.project.network[weight]
            J_plus, J_minus = (
                compute_cost_at(self.objective, index, theta + step) for step in (epsilon, -epsilon)
            )
            # D is rounded too: 1 − h is exactly 0 from z = 37 on, where J still has a slope.
            rounding_error = self._cost_rounding_error / epsilon + 1e-13 * self.get_max_activation(weight)
            slope_gap = abs(J_plus + J_minus - 2 * self.J) / epsilon
            self._secants[weight, epsilon] = Secant(
                (J_plus - J_minus) / (2 * epsilon), slope_gap, rounding_error
            )
        return self._secants[weight, epsilon]

    def is_gradient_consistent(self, weight: Weight) -> bool:
        """Return whether D is consistent with the finite differences of J along `weight`.

        The step decreases until a secant matches D, or has converged and differs from D by more than its
        own error. A secant that never converges spans a kink of J, where the derivative is undefined.
        """
        D, previous = self.get_analytic_gradient(weight), None
        for step in self._list_steps(weight):
            current = self.compute_secant(weight, step)
            excess_error = abs(current.slope - D) - RELATIVE_TOLERANCE * abs(D) - current.rounding_error
            if excess_error <= 0:
                return True
            is_significant = (
                previous
                and _has_converged(previous, current)
                and excess_error > abs(current.slope - previous.slope) + current.slope_gap
            )
            # The kinks of several examples can cancel in `slope_gap` and still bias the slope.
            if is_significant and not self.has_kink(weight, step):
                return False
            previous = current
        return True

    def has_signal(self, weight: Weight) -> bool:
        """Return whether a cached secant is within 10% of D, including its rounding error."""
        D = self.get_analytic_gradient(weight)
        secants = (self._secants.get((weight, step)) for step in self._list_steps(weight))
        return any(
            secant and abs(secant.slope - D) + secant.rounding_error < abs(D) / 10 for secant in secants
        )

    def _list_steps(self, weight: Weight) -> list[float]:
        first_power = 4 + int(math.log10(self.get_max_activation(weight)))
        return [float(f"1e-{power}") for power in range(first_power, first_power + 5)]

    def has_kink(self, weight: Weight, epsilon: float) -> bool:
        """Return whether a ReLU, a max pooling or the L1 penalty has a corner between θ − ε and θ + ε."""
        project, theta = self.project, self.project.network[weight]
        if (
            project.settings.penalty == "l1"
            and project.settings.lam
            and weight.i
            and 0 < abs(theta) < epsilon
        ):
            return True
        weights, index = self.objective.weights, get_flat_index(weight, self.objective.sizes)
        hashes = []
        for value in (theta - epsilon, theta + epsilon):
            weights[index] = value
            hashes.append([_hash_branches(block) for block in self.objective.iterate_forward_passes()])
        weights[index] = theta
        return hashes[0] != hashes[1]

    def _compute_max_activations(self) -> dict[int, Array]:
        network = self.project.network
        maxima = {l: np.ones(theta.shape[1]) for l, theta in network.theta.items()}
        for propagation in self.objective.iterate_forward_passes():
            for l, maximum in maxima.items():
                axis = 1 if isinstance(network.layers[l - 1], Dense) else None  # a kernel meets every pixel
                np.maximum(maximum, np.abs(propagation.a[l]).max(axis=axis), out=maximum)
        return maxima

    def _estimate_rounding_error(self) -> float:
        """Estimate the rounding error of J by perturbing the least significant bits of every weight."""
        objective, weights, rng = self.objective, self.project.network.weights, np.random.default_rng(0)
        deviations = []
        for _trial in range(4):
            objective.weights[:] = weights * (1 + 4 * MACHINE_EPSILON * rng.uniform(-1, 1, len(weights)))
            deviations.append(abs(objective.compute_cost() - self.J))
        objective.weights[:] = weights
        # The squared and softmax costs subtract numbers near 1, so cancellation increases their error.
        if objective.architecture.loss == "squared":
            scale = self.J + math.sqrt(self.J) * max(1.0, float(np.abs(objective.Y).max()))
        else:
            scale = self.J + (objective.architecture.output == "softmax")
        return 8 * (max(deviations) + MACHINE_EPSILON * scale)


def _hash_branches(propagation: Propagation) -> int:
    """Hash the side of each ReLU and the winner of each max pooling. J is smooth while these are constant."""
    masks = []
    for layer, buffers in zip(propagation.architecture.layers, propagation.buffers.values()):
        if buffers.activation.has_kink:
            masks.append(buffers.z > 0)
        if isinstance(layer, MaxPooling) and isinstance(buffers, PoolingBuffers):
            masks.append(layer.find_maxima(buffers))
    return hash(tuple(mask.tobytes() for mask in masks))


def _has_converged(wide: Secant, narrow: Secant) -> bool:
    """Return whether J is smooth at this scale, where a 10 times smaller step divides `slope_gap` by 10."""
    return (
        narrow.slope_gap <= wide.slope_gap / 5 + narrow.rounding_error
        and abs(narrow.slope - wide.slope) <= abs(narrow.slope) / 10 + wide.slope_gap + narrow.rounding_error
    )
