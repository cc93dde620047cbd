"""Indexing, packing and unrolling of the matrices Θ⁽¹⁾, Θ⁽²⁾, …."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from nnviz.arrays import Array


class Weight(NamedTuple):
    """Θ⁽ˡ⁾ⱼᵢ, from unit i of layer l to unit j of layer l + 1. i = 0 is the bias, and j counts from 1."""

    l: int
    j: int
    i: int


class Unit(NamedTuple):
    """Unit j of layer l. j = 0 is the bias unit."""

    l: int
    j: int


class LayerArrays(dict[int, Array]):
    """Arrays keyed by layer number l, counted from 1."""

    def __missing__(self, l: int) -> Array:
        raise KeyError(f"Layers are numbered as in the course: use one of {list(self)}, not {l!r}.")


class LayerSizes(tuple[int, ...]):
    """s₁ … s_L, with the shape of each Θ⁽ˡ⁾. The functions here take plain sizes to mean dense layers."""

    matrix_shapes: dict[int, tuple[int, int]]  # has no entry before a layer without parameters
    unpenalized_layers: frozenset[int]  # each l whose Θ⁽ˡ⁾ holds no weights, as in batch normalization

    def __eq__(self, other: object) -> bool:
        """Sizes with other matrices differ: kernels of 3×3 and 5×5 can produce maps of the same size."""
        return super().__eq__(other) is True and (
            not isinstance(other, LayerSizes) or vars(self) == vars(other)
        )

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__


def get_matrix_shapes(sizes: Sequence[int]) -> dict[int, tuple[int, int]]:
    if isinstance(sizes, LayerSizes):
        return sizes.matrix_shapes
    return {l: (fan_out, fan_in + 1) for l, (fan_in, fan_out) in enumerate(pairwise(sizes), 1)}


def count_weights(sizes: Sequence[int]) -> int:
    return sum(row_count * column_count for row_count, column_count in get_matrix_shapes(sizes).values())


def split_matrices(
    flat: Array, shapes: Mapping[int, tuple[int, int]], order: Literal["C", "F"]
) -> LayerArrays:
    """Return successive views into `flat` with the given `shapes`."""
    matrices, start = LayerArrays(), 0
    for l, (row_count, column_count) in shapes.items():
        end = start + row_count * column_count
        matrices[l], start = flat[start:end].reshape(row_count, column_count, order=order), end
    return matrices


def split_layers(flat: Array, sizes: Sequence[int], *, column_major: bool = False) -> LayerArrays:
    """Return views into `flat` shaped like Θ⁽¹⁾, Θ⁽²⁾, ….

    nnviz packs in row-major order; the course unrolls in `column_major` order.
    """
    return split_matrices(flat, get_matrix_shapes(sizes), "F" if column_major else "C")


def pack_matrices(matrices: Iterable[Array]) -> Array:
    return np.concatenate([matrix.ravel() for matrix in matrices])


def unroll_matrices(matrices: Iterable[Array]) -> Array:
    """Concatenate `matrices` in column-major order, like Octave's `[Theta1(:); Theta2(:)]`."""
    return pack_matrices(matrix.T for matrix in matrices)


def get_flat_index(weight: Weight, sizes: Sequence[int]) -> int:
    """Return the index of `weight` in the packed vector."""
    (l, j, i), shapes = weight, get_matrix_shapes(sizes)
    return sum(math.prod(shapes[k]) for k in shapes if k < l) + (j - 1) * shapes[l][1] + i


def find_weight_at(index: int, sizes: Sequence[int]) -> Weight | None:
    """Return the weight at `index` of the packed vector, or None if there is none."""
    for l, (row_count, column_count) in get_matrix_shapes(sizes).items():
        row, column = divmod(index, column_count)
        if 0 <= row < row_count:
            return Weight(l, row + 1, column)
        index -= row_count * column_count
    return None


def get_weight_at(index: int, sizes: Sequence[int]) -> Weight:
    weight = find_weight_at(index, sizes)
    assert weight, f"index={index} is outside the weights of sizes={sizes}"
    return weight


def add_bias_column(X: Array, dtype: DTypeLike = float) -> Array:
    """Return the m × n `X` as m × (n + 1), with x₀ = 1 in column 0."""
    rows = np.empty((len(X), X.shape[1] + 1), dtype)
    rows[:, 0], rows[:, 1:] = 1.0, X
    return rows
