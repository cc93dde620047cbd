"""The distributions of each layer's activations and gradients."""

from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.parameters import split_layers
from nnviz.project.project import Project

MAX_SAMPLE_ROWS = 256
MAX_SAMPLE_ACTIVATIONS = 150_000  # rows × units


class LayerSamples(NamedTuple):
    """Flat arrays of finite values."""

    activations: dict[int, Array]  # a⁽ˡ⁾ without the bias unit, for l = 2 … L
    gradients: dict[int, Array]  # D⁽ˡ⁾ without the bias column, for each Θ⁽ˡ⁾
    row_count: int  # the training rows, evenly spaced, that `activations` come from


def sample_layers(project: Project, D: Array) -> LayerSamples:
    """Return the activations on a sample of the training rows, and the entries of the packed gradient `D`."""
    network, data = project.network, project.data
    row_count = min(data.m, MAX_SAMPLE_ROWS, max(4, MAX_SAMPLE_ACTIVATIONS // sum(network.sizes)))
    rows = data.train_rows[np.linspace(0, data.m - 1, row_count).round().astype(int)]
    activations = network.propagate(data.get_inputs(rows)).a_without_bias
    return LayerSamples(
        {l: _select_finite(a) for l, a in activations.items()},
        {l: _select_finite(matrix[:, 1:]) for l, matrix in split_layers(D, network.sizes).items()},
        row_count,
    )


def _select_finite(values: Array) -> Array:
    """Return the finite `values`, limited so that their squares are finite too."""
    return np.asarray(values[np.isfinite(values)].astype(float, copy=False).clip(-1e100, 1e100))


def compute_rms(values: Array) -> float:
    return float(np.sqrt(values.dot(values) / max(1, len(values))))


def count_bins(values: Array, value_range: tuple[float, float], bin_count: int) -> Array:
    """Return the counts in `bin_count` equal bins. The end bins include the values outside `value_range`."""
    low, high = value_range
    indices = ((values - low) * (bin_count / (high - low))).clip(0, bin_count - 1).astype(np.intp)
    return np.bincount(indices, minlength=bin_count)
