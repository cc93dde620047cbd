"""Conversion and validation of the matrices, sizes, classes and targets that a `Network` is given."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _, ngettext
from nnviz.limits import MAX_LAYERS
from nnviz.nn.architecture import Architecture, check_layer_count, check_weight_count
from nnviz.nn.parameters import (
    count_weights,
)
from nnviz.text.matching import format_list
from nnviz.validation import to_finite_array


def to_matrices(matrices: Iterable[ArrayLike] | Mapping[int, ArrayLike]) -> list[Array]:
    matrix_list = matrices.values() if isinstance(matrices, Mapping) else matrices
    numbered_matrices = enumerate(matrix_list if isinstance(matrix_list, Iterable) else (), 1)
    return [np.atleast_2d(to_finite_array(matrix, f"Theta{l}")) for l, matrix in numbered_matrices]


def copy_matrices(matrices: list[Array], destinations: Mapping[int, Array], name: str) -> None:
    shapes, expected_shapes = (
        [matrix.shape for matrix in group] for group in (matrices, destinations.values())
    )
    if shapes != expected_shapes:
        raise InputError(
            _("“{name}” has the shapes {shapes}, but these layers need {expected}.").format(
                name=name, shapes=shapes[:MAX_LAYERS], expected=expected_shapes
            )
        )
    for matrix, destination in zip(matrices, destinations.values()):
        destination[:] = matrix


def to_class_names(classes: Iterable[object], output_count: int) -> tuple[str, ...]:
    is_list = isinstance(classes, Iterable) and not isinstance(classes, str)
    names = tuple(
        f"{name:.15g}" if isinstance(name, float) else str(name)
        for name in (classes if is_list else [classes])
    )
    if names and not len(names) == len(set(names)) == max(2, output_count):
        raise InputError(
            _(
                "“classes” must list {expected} different names, in the order of the outputs, not: {names}."
            ).format(expected=max(2, output_count), names=format_list(names))
        )
    return names


def check_layer_sizes(sizes: Sequence[int]) -> None:
    if np.size(sizes) < 2 or not all(isinstance(size, int | np.integer) and size >= 1 for size in sizes):
        raise InputError(
            _(
                "Invalid layer sizes {sizes}. A network needs an input and an output layer, and at "
                "least one unit in each layer."
            ).format(sizes=sizes)
        )
    check_layer_count(len(sizes), MAX_LAYERS)
    check_weight_count(count_weights(sizes))


def check_targets(architecture: Architecture, Y: Array) -> None:
    """Raise `InputError` if the loss is the cross-entropy and `Y` does not hold probabilities."""
    if architecture.loss != "cross-entropy":
        return
    if Y.min() < 0 or Y.max() > 1:
        raise InputError(
            _(
                "The cross-entropy needs targets from 0 to 1, but y ranges from {minimum:g} to "
                "{maximum:g}. Use a linear output for other values."
            ).format(minimum=Y.min(), maximum=Y.max())
        )
    if architecture.output == "softmax" and not np.allclose(Y.sum(axis=1), 1):
        raise InputError(_("Softmax needs exactly one class for each example. Use sigmoid outputs here."))


def infer_layer_sizes(thetas: list[Array]) -> tuple[int, ...]:
    if not thetas or any(theta.ndim != 2 for theta in thetas):
        raise InputError(
            _(
                "“matrices” has the shapes {shapes}. Θ is a list of matrices, one for each layer but "
                "the last: [Theta1, Theta2]."
            ).format(shapes=[theta.shape for theta in thetas[:MAX_LAYERS]])
        )
    sizes = (thetas[0].shape[1] - 1, *(len(theta) for theta in thetas))
    check_layer_sizes(sizes)
    for l, theta in enumerate(thetas, 1):
        check_theta_columns(l, theta, sizes[l - 1])
    return sizes


def check_theta_columns(l: int, theta: Array, input_count: int) -> None:
    if theta.shape[1] != input_count + 1:
        raise InputError(
            ngettext(
                "Theta{l} is {rows}×{columns}, but {inputs} input needs {needed} columns; "
                "column 0 is the bias.",
                "Theta{l} is {rows}×{columns}, but {inputs} inputs need {needed} columns; "
                "column 0 is the bias.",
                input_count,
            ).format(l=l, rows=len(theta), columns=theta.shape[1], inputs=input_count, needed=input_count + 1)
        )
