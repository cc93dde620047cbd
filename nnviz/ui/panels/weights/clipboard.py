"""The clipboard text of one layer's parameters, in the orientation of its table."""

from typing import Literal

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.arrays.literals import format_matrix, parse_matrix, parse_variables
from nnviz.nn.parameters import Weight
from nnviz.notation.grid import ParameterGrid
from nnviz.notation.symbols import BIAS_QUANTITIES, Quantity
from nnviz.project.project import Project

type Style = Literal["cells", "octave", "python"]


def format_parameters(grid: ParameterGrid, matrix: Array, is_bias: bool, style: Style) -> str:
    """Format Θ or W of the stored `matrix`; with `is_bias`, b if the notation has such a vector."""
    W, b = grid.notation.split_matrix(matrix)
    if b is None or not is_bias:
        return format_matrix(W, style)
    text = format_matrix(b, style)
    return text[1:-1] if style == "python" and b.ndim == 1 else text


def format_assignments(grid: ParameterGrid, quantity: Quantity, matrix: Array) -> str:
    """Return the Python statements that assign W and b of the stored `matrix` to their names."""
    return "\n".join(
        f"{grid.notation.format_identifier(part, grid.l)} = "
        f"np.array({format_parameters(grid, matrix, part is not quantity, 'python')})"
        for part in (quantity, BIAS_QUANTITIES[quantity])
    )


def with_pasted_text(project: Project, grid: ParameterGrid, cell: tuple[int, int], text: str) -> Project:
    """Return `project` with the numbers of `text` written into the table, starting at `cell`.

    A block of full height starts at row 0, and a block of full width starts at column 0. With a bias
    vector, `text` may also assign both W and b, and a vector with an entry for each unit may fill b.
    """
    if not grid.notation.has_bias_vector:
        block = parse_matrix(text)
        corner = grid.get_weight(
            *(0 if a == b else start for a, b, start in zip(block.shape, grid.shape, cell))
        )
        return project.with_submatrix(corner, block)
    table, variables = grid.to_table(project.network.theta[grid.l]).copy(), parse_variables(text)
    is_bias_name = {name: name.lower().startswith("b") for name in variables}
    if sorted(is_bias_name.values()) == [False, True]:
        for name, block in variables.items():
            _write_block(table, grid, (0, 0), block, is_bias_name[name])
    else:
        block, is_bias_cell = parse_matrix(text), grid.get_weight(*cell).i == 0
        is_bias = any(is_bias_name.values()) or (is_bias_cell and _has_bias_shape(grid, block))
        _write_block(table, grid, cell, block, is_bias)
    return project.with_submatrix(Weight(grid.l, 1, 0), grid.from_table(table))


def _has_bias_shape(grid: ParameterGrid, block: Array) -> bool:
    return block.shape in ((grid.unit_count, 1), (1, grid.unit_count))


def _write_block(
    table: Array, grid: ParameterGrid, cell: tuple[int, int], block: Array, is_bias: bool
) -> None:
    if is_bias and _has_bias_shape(grid, block):
        (table if grid.notation.is_source_index_first else table.T)[-1] = block.ravel()
        return
    # Only a block of the table's full shape holds both W and b, so that a transposed W never spills into b.
    is_in_bias = grid.get_weight(*cell).i == 0 and block.shape != grid.matrix_shape
    bounds = grid.shape if block.shape == grid.shape or is_in_bias else grid.matrix_shape
    top, left = (0 if a == b else start for a, b, start in zip(block.shape, bounds, cell))
    destination = table[: bounds[0], : bounds[1]][top : top + len(block), left : left + block.shape[1]]
    if is_bias or destination.shape != block.shape:
        W, b = (grid.notation.format_identifier(part, grid.l) for part in (Quantity.WEIGHT, Quantity.BIAS))
        raise InputError(
            _("A {0}×{1} matrix does not fit there: {W} is {2}×{3}, and {b} has length {length}.").format(
                *block.shape, *grid.matrix_shape, W=W, b=b, length=grid.unit_count
            )
        )
    destination[:] = block
