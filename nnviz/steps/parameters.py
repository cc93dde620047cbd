"""A stored matrix as formula items: Θ alone, or W and b in the orientation of the notation."""

from nnviz.arrays import Array
from nnviz.nn.parameters import Weight
from nnviz.notation.notations import Notation
from nnviz.notation.symbols import BIAS_QUANTITIES, Quantity, Symbol
from nnviz.steps.step import Matrix, Value, build_weight_matrix, transpose_matrix


def build_parameter_items(
    notation: Notation, quantity: Quantity, l: int, values: Array, j: int | None = None
) -> list[Matrix]:
    """Return [Θ] or [W, b] for `values`, which are shaped like Θ⁽ˡ⁾; with `j`, only those of unit j.

    `quantity` is WEIGHT, ACCUMULATOR or GRADIENT. The values are not scaled.
    """
    matrix = build_weight_matrix(Symbol(quantity, l, j), l, values, j)
    if not notation.has_bias_vector:
        return [matrix]
    first_unit, bias_name = j or 1, Symbol(BIAS_QUANTITIES[quantity], l, j)
    items = [
        Matrix(matrix.values[:, 1:], matrix.name, lambda row, i: Weight(l, row + first_unit, i + 1)),
        Matrix(matrix.values[:, :1], bias_name, lambda row, _column: Weight(l, row + first_unit, 0)),
    ]
    return [transpose_matrix(item, item.name) for item in items] if notation.is_source_index_first else items


def build_weight_value(theta: Array, weight: Weight) -> Value:
    return Value(theta[weight.j - 1, weight.i], Symbol(Quantity.WEIGHT, *weight), weight)
