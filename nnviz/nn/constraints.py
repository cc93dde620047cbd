"""Constraints on the gradient: locked weights, and the symmetry of identical units."""

from collections.abc import Callable, Sequence

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.objective import Objective
from nnviz.nn.parameters import pack_matrices, split_layers


def create_gradient_constraint(objective: Objective, lock_mask: Array | None) -> Callable[[Array], Array]:
    """Return a function that zeroes D at locked weights and equalizes it across identical units."""
    lock_mask = np.zeros(len(objective.weights), bool) if lock_mask is None else lock_mask
    # A mistake can give identical units different gradients, so their weights must not be tied.
    can_tie = objective.architecture.is_dense and not objective.mistakes
    tied_indices = _find_tied_weights(objective.weights, lock_mask, objective.sizes) if can_tie else None
    if tied_indices is None and not lock_mask.any():
        return lambda D: D
    trainable_mask = (~lock_mask).astype(objective.weights.dtype)
    return lambda D: (D if tied_indices is None else D[tied_indices]) * trainable_mask


def _find_tied_weights(weights: Array, lock_mask: Array, sizes: Sequence[int]) -> Array | None:
    """Return each weight's flat index in the first identical unit, or None if all units differ.

    Identical units have identical gradients. But a matrix product rounds its rows differently, and training
    would amplify that rounding error until a zero-initialized network appeared to break symmetry.
    """
    theta, locks = split_layers(weights, sizes), split_layers(lock_mask, sizes)
    first_identical_unit = {l: np.arange(size) for l, size in enumerate(sizes, 1)}
    for l in range(2, len(sizes)):
        if len(set(theta[l - 1][:, 0].tolist())) < sizes[l - 1]:  # distinct biases imply distinct units
            rows = np.hstack([theta[l - 1], theta[l][:, 1:].T, locks[l - 1], locks[l][:, 1:].T])
            unit_by_weights: dict[bytes, int] = {}
            first_identical_unit[l] = np.array(
                [unit_by_weights.setdefault(row.tobytes(), j) for j, row in enumerate(rows)]
            )
    if all((units == np.arange(len(units))).all() for units in first_identical_unit.values()):
        return None
    flat_indices = split_layers(np.arange(len(weights)), sizes)
    return pack_matrices(
        flat_indices[l][np.ix_(first_identical_unit[l + 1], np.append(0, first_identical_unit[l] + 1))]
        for l in flat_indices
    )
