"""Find the minimum sum of products of a Boolean function of n inputs.

A function is a mask over the 2ⁿ rows of its truth table. A minimum sum consists of prime implicants, the
terms from which no input can be removed. Selecting them is a set-cover problem, which scipy solves.
"""

import numpy as np

from nnviz.arrays import Array

# An AND of inputs, as pairs of an input's index and the value that it must have. The empty term is always 1.
Term = tuple[tuple[int, bool], ...]
SEARCH_TIMEOUT_SECONDS = 0.4
DONT_CARE = 2  # marks an input that a term omits


def find_essential_cover(on_set: Array) -> list[Term] | None:
    """Return the essential prime implicants if they cover `on_set`, and otherwise None."""
    primes, coverage = _find_prime_implicants(on_set)
    is_selected, uncovered = _find_essential_implicants(coverage, on_set)
    return None if uncovered.any() else _to_terms(primes[is_selected])


def find_minimum_cover(on_set: Array, off_set: Array) -> list[Term]:
    """Return the fewest terms whose OR is 1 on `on_set` and 0 on `off_set`. Other rows are don't-cares.

    After SEARCH_TIMEOUT_SECONDS, return the best cover found so far.
    """
    primes, coverage = _find_prime_implicants(~off_set)
    is_selected, uncovered = _find_essential_implicants(coverage, on_set)
    if uncovered.any():
        from scipy.optimize import LinearConstraint, milp

        candidates = np.flatnonzero(coverage[:, uncovered].any(axis=1))
        cover_constraint = LinearConstraint(coverage[candidates][:, uncovered].T, lb=1)
        solution = milp(
            np.ones(len(candidates)),
            constraints=cover_constraint,
            integrality=1,
            options={"time_limit": SEARCH_TIMEOUT_SECONDS},
        )
        is_selected[candidates if solution.x is None else candidates[solution.x > 0.5]] = True
    return _to_terms(primes[is_selected])


def _find_prime_implicants(allowed_rows: Array) -> tuple[Array, Array]:
    """Return the p prime implicants (p × n of 0, 1 or DONT_CARE) and their p × 2ⁿ row coverage."""
    n = len(allowed_rows).bit_length() - 1
    is_implicant = allowed_rows.reshape([2] * n)  # grows to 3 × … × 3, one entry per term
    for k in range(n):
        is_implicant = np.concatenate(
            [is_implicant, is_implicant.take([0], k) & is_implicant.take([1], k)], k
        )
    is_prime = is_implicant.copy()
    for k in range(n):
        is_prime.swapaxes(0, k)[:DONT_CARE] &= ~is_implicant.swapaxes(0, k)[DONT_CARE]
    primes, bit_values = np.argwhere(is_prime), 2 ** np.arange(n)[::-1]
    care_masks, value_masks = (primes != DONT_CARE) @ bit_values, (primes == 1) @ bit_values
    return primes, np.arange(2**n) & care_masks[:, None] == value_masks[:, None]


def _find_essential_implicants(coverage: Array, on_set: Array) -> tuple[Array, Array]:
    """Return the mask of essential implicants, and the mask of the `on_set` rows that they do not cover."""
    is_selected = coverage[:, on_set & (coverage.sum(axis=0) == 1)].any(axis=1)
    return np.asarray(is_selected), on_set & ~coverage[is_selected].any(axis=0)


def _to_terms(primes: Array) -> list[Term]:
    terms = [
        tuple((k, value == 1) for k, value in enumerate(row) if value != DONT_CARE) for row in primes.tolist()
    ]
    return sorted(terms, key=lambda term: [(k, not value) for k, value in term])
