"""Test linear separability, and find separating weights."""

from functools import lru_cache

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import MAX_GATE_INPUTS
from nnviz.nn.parameters import add_bias_column


def is_separable(X: Array, y: Array) -> bool:
    """Return whether a hyperplane separates the rows of `X` where `y` is 1 from those where it is 0."""
    return _is_separable(np.asarray(X, float).tobytes(), (np.ravel(y) >= 0.5).tobytes())


@lru_cache(256)
def _is_separable(rows: bytes, column: bytes) -> bool:
    y = np.frombuffer(column, bool)
    X = np.frombuffer(rows).reshape(len(y), -1)
    n = X.shape[1]
    # These fast paths avoid importing scipy (0.3 s) for the common gates.
    if n <= MAX_GATE_INPUTS and np.isin(X, (0, 1)).all():
        on_set, off_set = compute_row_mask(X, y), compute_row_mask(X, ~y)
        if (on_set & off_set).any() or _has_binate_input(on_set, off_set, n):
            return False
        if n <= 2 or (n == 3 and (on_set | off_set).all()):
            return True
    return find_separating_weights(X, y, is_integer=False) is not None


def compute_row_mask(X: Array, selection: Array) -> Array:
    """Return a mask over the 2ⁿ rows of the full truth table, true for those in `X[selection]`."""
    n = X.shape[1]
    return np.isin(np.arange(2**n), X[selection] @ 2 ** np.arange(n - 1, -1, -1))


def _has_binate_input(on_set: Array, off_set: Array, n: int) -> bool:
    """Return whether one input increases y on one row and decreases it on another, which no weight can do."""
    cofactors = ((on_set.reshape(2**k, 2, -1), off_set.reshape(2**k, 2, -1)) for k in range(n))
    return any(
        (off_rows[:, 0] & on_rows[:, 1]).any() and (on_rows[:, 0] & off_rows[:, 1]).any()
        for on_rows, off_rows in cofactors
    )


def find_separating_weights(X: Array, y: Array, *, is_integer: bool) -> Array | None:
    """Return the smallest θ (bias first) with θᵀx ≥ 1 where `y` is true and ≤ 0 elsewhere, or None."""
    from scipy.optimize import LinearConstraint, milp

    # θ is the difference of two non-negative vectors, which makes Σ|θ| linear.
    A = add_bias_column(X)
    margins = LinearConstraint(np.hstack([A, -A]), np.where(y, 1, -np.inf), np.where(y, np.inf, 0))
    coefficients = np.tile([0.01] + [1.0] * X.shape[1], 2)
    solution = milp(coefficients, constraints=margins, integrality=int(is_integer))
    if not solution.success:
        return None
    return np.asarray(np.subtract(*np.split(solution.x.round() if is_integer else solution.x, 2)))
