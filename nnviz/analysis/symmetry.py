"""Detect hidden units with identical weights."""

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.network import Network
from nnviz.nn.objective import ignore_float_errors
from nnviz.nn.parameters import Unit

# Relative to the layer's largest weight. A matrix product rounds each row differently, so equal units drift.
RELATIVE_TOLERANCE = 1e-4
KEY_COLUMN_COUNT = 6


@ignore_float_errors
def find_identical_units(network: Network) -> dict[Unit, int]:
    """Map each hidden unit whose incoming and outgoing weights equal another's to its group's lowest j."""
    identical_units: dict[Unit, int] = {}
    for l in range(2, network.L) if network.architecture.is_dense else ():
        rows = np.hstack([network.theta[l - 1], network.theta[l][:, 1:].T])
        for group in _group_equal_rows(rows):
            identical_units |= {Unit(l, j + 1): group[0] + 1 for j in group}
    return identical_units


def _group_equal_rows(rows: Array) -> list[list[int]]:
    tolerance = RELATIVE_TOLERANCE * max(rows.max(), -rows.min())
    # Equal rows have equal weighted means, so only rows with a neighbour in that order need comparing.
    # The mean is over a few columns: means over hundreds of columns are nearly all within `tolerance`.
    coefficients = np.abs(np.sin(np.arange(1, KEY_COLUMN_COUNT + 1)))
    key_columns = np.linspace(0, rows.shape[1] - 1, KEY_COLUMN_COUNT).astype(int)
    keys = rows[:, key_columns] @ (coefficients / coefficients.sum())
    order = np.argsort(keys)
    is_close = np.diff(keys[order]) <= tolerance
    remaining, groups = np.union1d(order[1:][is_close], order[:-1][is_close]), []
    while len(remaining) > 1:
        is_equal = np.abs(keys[remaining] - keys[remaining[0]]) <= tolerance
        candidates: Array = remaining[is_equal]
        differences: Array = rows[candidates] - rows[int(remaining[0])]
        is_equal[is_equal] = abs(differences).max(axis=1) <= tolerance
        if is_equal.sum() > 1:
            groups.append(remaining[is_equal].tolist())
        remaining = remaining[1:][~is_equal[1:]]
    return groups
