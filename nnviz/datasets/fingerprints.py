"""Hashes of rows, to recognize equal rows within one dataset or across datasets."""

import numpy as np

from nnviz.arrays import Array

_BLOCK_CELLS = 1_000_000


def find_original_rows(values: Array) -> Array:
    """Return, for each row, the index of the first row that it is a copy of, or its own index.

    Equal rows count as copies only if the columns have so many distinct values that chance cannot explain
    them. Rows of a few categories repeat naturally, and are independent examples.
    """
    _hashes, first_rows, inverse = np.unique(compute_fingerprints(values), True, True)
    if len(first_rows) < len(values):
        log_combination_count = sum(np.log(len(np.unique(column))) for column in values.T)
        if log_combination_count > 1.5 * np.log(len(first_rows)):
            return np.asarray(first_rows[inverse])
    return np.arange(len(values))


def compute_fingerprints(values: Array) -> Array:
    """Hash each row. The hashes are stored in project files, so this function must not change."""
    offsets = _mix_bits(np.arange(1, values.shape[1] + 1, dtype=np.uint64))
    block_size = max(1, _BLOCK_CELLS // values.shape[1])
    hashes = np.empty(len(values), np.uint64)
    for start in range(0, len(values), block_size):
        block = values[start : start + block_size].astype(float) + 0.0  # −0 becomes 0
        block[np.isnan(block)] = np.inf  # NaN has many bit patterns, and data hold no infinity
        hashes[start : start + block_size] = _mix_bits(block.view(np.uint64) + offsets).sum(axis=1)
    return hashes


def _mix_bits(x: Array) -> Array:
    """The finalizer of SplitMix64, applied to each unsigned 64-bit integer."""
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB
    return np.asarray(x ^ (x >> 31))
