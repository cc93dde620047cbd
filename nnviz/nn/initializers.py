"""The initial values of Θ."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import N_


class Initializer(NamedTuple):
    title: str
    fill_matrix: Callable[[Array, float, np.random.Generator], None]  # takes Θ and the scale
    compute_scale: Callable[[Array], float]  # the default for a matrix of this shape
    has_epsilon: bool = True  # `Settings.epsilon` replaces the default scale
    is_random: bool = True


def compute_uniform_limit(theta: Array) -> float:
    """Return the course's ε = √6 / √(inputs + units)."""
    fan_out, column_count = theta.shape
    return math.sqrt(6 / (column_count - 1 + fan_out))


def _fill_uniform(theta: Array, scale: float, rng: np.random.Generator) -> None:
    theta[:] = rng.uniform(-1, 1, theta.shape) * scale


def _fill_constant(theta: Array, scale: float, rng: np.random.Generator) -> None:
    theta[:] = scale


def _fill_normal(theta: Array, scale: float, rng: np.random.Generator) -> None:
    """Draw the weights with the standard deviation `scale`, and set the biases to 0."""
    theta[:, 0], theta[:, 1:] = 0.0, rng.standard_normal(theta[:, 1:].shape) * scale


def _get_fan_in(theta: Array) -> int:
    return int(theta.shape[1]) - 1


INITIALIZERS = {
    "random": Initializer(N_("random start"), _fill_uniform, compute_uniform_limit),
    "zero": Initializer(N_("zero start"), _fill_constant, lambda theta: 0.0, False, is_random=False),
    "constant": Initializer(N_("constant start"), _fill_constant, compute_uniform_limit, is_random=False),
    "small": Initializer(N_("small start"), _fill_normal, lambda theta: 0.01),
    "xavier": Initializer(N_("Xavier start"), _fill_normal, lambda theta: _get_fan_in(theta) ** -0.5, False),
    "he": Initializer(N_("He start"), _fill_normal, lambda theta: math.sqrt(2 / _get_fan_in(theta)), False),
    "large": Initializer(N_("large start"), _fill_normal, lambda theta: 10.0),
}


def initialize_matrices(thetas: Iterable[Array], init: str, seed: int, epsilon: float | None = None) -> None:
    """Overwrite each of `thetas`. A row holds a unit's or a filter's bias, and then its weights."""
    initializer, rng = INITIALIZERS[init], np.random.default_rng(seed)
    for theta in thetas:
        scale = epsilon if epsilon and initializer.has_epsilon else initializer.compute_scale(theta)
        initializer.fill_matrix(theta, scale, rng)
