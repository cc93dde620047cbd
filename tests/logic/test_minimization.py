from itertools import combinations, product

import numpy as np
import pytest

from nnviz.datasets.dataset import enumerate_bit_rows
from nnviz.logic import minimization
from nnviz.logic.minimization import find_essential_cover, find_minimum_cover


def find_covered_rows(terms, n):
    rows = enumerate(product([False, True], repeat=n))
    return {r for r, x in rows if any(all(x[k] == value for k, value in term) for term in terms)}


def compute_min_term_count(ones, zeros, n):
    """Return the minimum number of terms that cover `ones` and exclude `zeros`, by exhaustive search."""
    terms = (
        [(k, value) for k, value in enumerate(assignment) if value is not None]
        for assignment in product([False, True, None], repeat=n)
    )
    implicant_rows = [rows for term in terms if not (rows := find_covered_rows([term], n)) & zeros]
    return next(
        count
        for count in range(2**n)
        if any(ones <= set().union(*subset) for subset in combinations(implicant_rows, count))
    )


def assert_minimal_cover(ones, zeros, n):
    terms = find_minimum_cover(ones, zeros)
    ones, zeros = set(np.flatnonzero(ones)), set(np.flatnonzero(zeros))
    assert ones <= find_covered_rows(terms, n) and not zeros & find_covered_rows(terms, n)
    assert len(terms) == compute_min_term_count(ones, zeros, n)
    return terms


def test_every_three_input_function_is_minimized():
    for y in enumerate_bit_rows(8) > 0:
        assert find_essential_cover(y) in (assert_minimal_cover(y, ~y, 3), None)


def test_minimization_uses_dont_care_rows():
    for table in np.random.default_rng(0).integers(3, size=(40, 16)):
        assert_minimal_cover(table == 1, table == 0, 4)


@pytest.mark.parametrize("n", [3, 8])
def test_not_all_equal_requires_search_and_n_terms(n):
    y = np.ptp(enumerate_bit_rows(n), axis=1) > 0
    assert find_essential_cover(y) is None
    assert len(find_minimum_cover(y, ~y)) == n


def test_search_timeout_returns_valid_cover(monkeypatch):
    monkeypatch.setattr(minimization, "SEARCH_TIMEOUT_SECONDS", 0.0)
    y = np.random.default_rng(0).random(256) < 0.9
    assert find_covered_rows(find_minimum_cover(y, ~y), 8) == set(np.flatnonzero(y))
