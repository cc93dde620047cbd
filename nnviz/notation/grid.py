"""The arrangement of one layer's parameters in a table: Θ, or W with b as its last column or row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.architecture import Architecture
from nnviz.nn.layers import Dense
from nnviz.nn.parameters import Weight
from nnviz.notation.notation import Notation
from nnviz.notation.notations import THETA


class ParameterGrid(NamedTuple):
    notation: Notation
    l: int
    input_count: int
    unit_count: int

    @classmethod
    def from_sizes(cls, notation: Notation, l: int, sizes: Sequence[int]) -> ParameterGrid:
        return cls(notation, l, sizes[l - 1], sizes[l])

    def _orient_pair(self, unit_value: int, source_value: int) -> tuple[int, int]:
        """Return the values of the two axes as (row, column), or convert such a pair back."""
        return (
            (source_value, unit_value) if self.notation.is_source_index_first else (unit_value, source_value)
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self._orient_pair(self.unit_count, self.input_count + 1)

    @property
    def matrix_shape(self) -> tuple[int, int]:
        """The shape of Θ or W, which starts at the first cell."""
        return self._orient_pair(self.unit_count, self.input_count + 1 - self.notation.first_unit_index)

    def get_weight(self, row: int, column: int) -> Weight:
        unit_index, source_index = self._orient_pair(row, column)
        i = (source_index + self.notation.first_unit_index) % (self.input_count + 1)
        return Weight(self.l, unit_index + 1, i)

    def get_cell(self, weight: Weight) -> tuple[int, int]:
        source_index = (weight.i - self.notation.first_unit_index) % (self.input_count + 1)
        return self._orient_pair(weight.j - 1, source_index)

    def to_table(self, matrix: Array) -> Array:
        """Return the cells of `matrix`, which is shaped like Θ."""
        table = np.roll(matrix, -1, axis=1) if self.notation.has_bias_vector else matrix
        return table.T if self.notation.is_source_index_first else table

    def from_table(self, table: Array) -> Array:
        matrix = table.T if self.notation.is_source_index_first else table
        return np.roll(matrix, 1, axis=1) if self.notation.has_bias_vector else matrix

    def get_entry_index(self, weight: Weight) -> int:
        """Return the position of `weight` in the order of typing: the matrix by rows, and then b."""
        (row, column), (row_count, column_count) = self.get_cell(weight), self.matrix_shape
        if weight.i < self.notation.first_unit_index:
            return row_count * column_count + weight.j - 1
        return row * column_count + column

    def get_entry_weight(self, entry_index: int) -> Weight:
        row_count, column_count = self.matrix_shape
        if entry_index < row_count * column_count:
            return self.get_weight(*divmod(entry_index, column_count))
        return Weight(self.l, entry_index - row_count * column_count + 1, 0)


def create_grid(notation: Notation, architecture: Architecture, l: int) -> ParameterGrid:
    """Return the grid of Θ⁽ˡ⁾. Only that of a dense layer depends on `notation`; others are as stored."""
    row_count, column_count = architecture.sizes.matrix_shapes[l]
    is_dense = isinstance(architecture.layers[l - 1], Dense)
    return ParameterGrid(notation if is_dense else THETA, l, column_count - 1, row_count)


def find_adjacent_entry(
    notation: Notation, weight: Weight, architecture: Architecture, offset: int
) -> Weight | None:
    """Return the weight `offset` positions after `weight` in the order of typing, or None at the ends."""
    grids = [create_grid(notation, architecture, l) for l in architecture.sizes.matrix_shapes]
    counts = [grid.unit_count * (grid.input_count + 1) for grid in grids]
    grid_index = [grid.l for grid in grids].index(weight.l)
    index = sum(counts[:grid_index]) + grids[grid_index].get_entry_index(weight) + offset
    for grid, count in zip(grids, counts):
        if 0 <= index < count:
            return grid.get_entry_weight(index)
        index -= count
    return None
