"""Small random networks, and their reference values under each structure. Examples are in rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.losses import compute_output_costs

type Elementwise = Callable[[Array], Array]
PROBE_LAMBDA = 1.3
PROBE_LEARNING_RATE = 0.37
_DERIVATIVE_STEP = 1e-6


def apply_sigmoid(z: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-z)))


def apply_softmax(z: Array) -> Array:
    exponentials = np.exp(z - z.max(axis=-1, keepdims=True))
    return np.asarray(exponentials / exponentials.sum(axis=-1, keepdims=True))


# g′ is computed by central differences, so that the code's own activation functions can join these.
ACTIVATION_FUNCTIONS: dict[str, Elementwise] = {
    "sigmoid": apply_sigmoid,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "linear": lambda z: z,
    "leaky-relu": lambda z: np.maximum(z, 0.01 * z),
    "leaky-relu 0.1": lambda z: np.maximum(z, 0.1 * z),
    "softmax": apply_softmax,
}


def compute_slopes(g: Elementwise, z: Array) -> Array:
    return np.asarray((g(z + _DERIVATIVE_STEP) - g(z - _DERIVATIVE_STEP)) / (2 * _DERIVATIVE_STEP))


def add_ones_column(a: Array) -> Array:
    return np.concatenate([np.ones((len(a), 1)), a], axis=1)


class Structure(NamedTuple):
    activations: tuple[str, ...]  # of the layers 2 to L
    loss: str


class Layer(NamedTuple):
    """The reference values of one layer. `delta` and `activation_gradient` are not divided by m."""

    inputs: Array  # with the column of ones
    z: Array
    a: Array
    slopes: Array
    activation_gradient: Array
    delta: Array
    gradient: Array  # of the mean cost without the penalty, shaped like Θ


class Solution(NamedTuple):
    layers: list[Layer]
    costs: Array  # of each example and output

    @property
    def cost(self) -> float:
        return float(self.costs.sum() / len(self.costs))


@dataclass(frozen=True, eq=False)
class Probe:
    thetas: tuple[Array, ...]
    X: Array
    Y: Array
    lam: float
    functions: Mapping[str, Elementwise] = field(default_factory=lambda: ACTIVATION_FUNCTIONS)

    @property
    def m(self) -> int:
        return len(self.X)

    @property
    def sizes(self) -> tuple[int, ...]:
        return (self.X.shape[1], *map(len, self.thetas))

    @cached_property
    def _solutions(self) -> dict[Structure, Solution]:
        return {}

    def compute_solution(self, structure: Structure) -> Solution:
        if structure not in self._solutions:
            self._solutions[structure] = self._propagate_structure(structure)
        return self._solutions[structure]

    def _propagate_structure(self, structure: Structure) -> Solution:
        a, forward_values = self.X, []
        for theta, name in zip(self.thetas, structure.activations):
            inputs = add_ones_column(a)
            z = inputs @ theta.T
            a = self.functions[name](z)
            slopes = a * (1 - a) if name == "softmax" else compute_slopes(self.functions[name], z)
            forward_values.append((inputs, z, a, slopes))
        output, Y = structure.activations[-1], self.Y
        costs = compute_output_costs(output, structure.loss, z.T, a.T, Y.T).T
        if structure.loss != "squared":
            upstream, delta = (-Y / a if output == "softmax" else (a - Y) / slopes), a - Y
        elif output == "softmax":
            upstream, delta = a - Y, a * (a - Y - (a * (a - Y)).sum(axis=1, keepdims=True))
        else:
            upstream, delta = a - Y, (a - Y) * slopes
        layers: list[Layer] = []
        for theta, (inputs, z, a, slopes) in zip(self.thetas[::-1], forward_values[::-1]):
            delta = upstream * slopes if layers else delta
            layers.insert(0, Layer(inputs, z, a, slopes, upstream, delta, delta.T @ inputs / self.m))
            upstream = delta @ theta[:, 1:]
        return Solution(layers, costs)


def create_probe(
    sizes: tuple[int, ...],
    m: int,
    has_bias: bool,
    lam: float,
    seed: int,
    functions: Mapping[str, Elementwise],
) -> Probe:
    """Return a probe whose units do not saturate, and whose ReLU layers have active and inactive units."""
    generator = np.random.default_rng(seed)
    labels = (np.arange(m) + seed + 1) % max(sizes[-1], 2)
    Y = np.eye(sizes[-1])[labels] if sizes[-1] > 1 else labels[:, None].astype(float)
    for _attempt in range(20):
        thetas = tuple(generator.normal(0, 1.1 / np.sqrt(n + 1), (k, n + 1)) for n, k in pairwise(sizes))
        for theta in thetas:
            theta[:, 0] *= has_bias
        probe = Probe(thetas, generator.normal(size=(m, sizes[0])), Y, lam, functions)
        layers = probe.compute_solution(Structure(("relu",) * len(thetas), "squared")).layers
        if all(0.3 < (layer.z > 0).mean() < 0.8 for layer in layers[:-1]):
            break
    return probe
