"""Formula items for the units and feature maps of any layer."""

from collections.abc import Sequence

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import _
from nnviz.nn.parameters import Unit
from nnviz.notation.symbols import Expression, Quantity, Symbol
from nnviz.steps.step import Matrix, Trace, Value, build_vector_item

EXCERPT_SIZE = 5  # the rows and columns of a feature map that a formula shows


def get_shape(trace: Trace, l: int) -> tuple[int, ...]:
    return trace.architecture.shapes[l - 1]


def to_maps(trace: Trace, l: int, values: Array) -> Array:
    """Return `values`, a column with an entry for each unit of layer `l`, in that layer's shape."""
    return values.reshape(get_shape(trace, l))


def locate_unit(trace: Trace, unit: Unit) -> tuple[int, ...]:
    """Return the channel, row and column of `unit`, counted from 0; or, in a vector, its index alone."""
    return tuple(map(int, np.unravel_index(unit.j - 1, get_shape(trace, unit.l))))


def get_unit_at(trace: Trace, l: int, position: Sequence[int]) -> Unit:
    """Invert `locate_unit`. A position in the padding gives the nearest unit."""
    return Unit(l, 1 + int(np.ravel_multi_index(tuple(position), get_shape(trace, l), mode="clip")))


def select_unit(l: int, j: int | None, scores: Array) -> Unit:
    """Return unit `j` of layer `l` or, if it is None, the unit with the highest of `scores`."""
    return Unit(l, j or 1 + int(np.nan_to_num(scores).argmax()))


def build_unit_value(trace: Trace, quantity: Quantity, values: Array, unit: Unit) -> Value:
    """Return the entry for `unit`. In a feature map its subscript is channel, row and column."""
    subscript = ",".join(str(index + 1) for index in locate_unit(trace, unit))
    return Value(float(values[unit.j - 1, 0]), Symbol(quantity, unit.l, subscript), unit)


def build_map_item(trace: Trace, name: Expression, values: Array, unit: Unit) -> Matrix:
    """Return the part of a feature map of `values` around `unit`, or all `values` in a vector layer."""
    if len(get_shape(trace, unit.l)) == 1:
        vector = build_vector_item(Quantity.ACTIVATION, unit.l, values)
        assert isinstance(vector, Matrix)
        return vector._replace(name=name)
    channel, *position = locate_unit(trace, unit)
    feature_map = to_maps(trace, unit.l, values)[channel]
    top, left = (
        max(0, min(index - EXCERPT_SIZE // 2, length - EXCERPT_SIZE))
        for index, length in zip(position, feature_map.shape)
    )
    return Matrix(
        feature_map[top : top + EXCERPT_SIZE, left : left + EXCERPT_SIZE],
        name,
        lambda row, column: get_unit_at(trace, unit.l, (channel, top + row, left + column)),
    )


def describe_excerpt(trace: Trace, unit: Unit) -> str:
    """Return a sentence, after a space, on what `build_map_item` shows; "" if it shows the whole layer."""
    if len(get_shape(trace, unit.l)) == 1:
        return ""
    channel, row, column = (index + 1 for index in locate_unit(trace, unit))
    sentence = _("Shown: map {channel}, around row {row} and column {column}.")
    return " " + sentence.format(channel=channel, row=row, column=column)


def get_activation_gradient(trace: Trace, l: int) -> Array:
    """Return ∂cost/∂a⁽ˡ⁾ of a hidden layer without the bias entry, scaled as the notation defines δ."""
    return trace.propagation.weighted_delta[l][1:] * trace.error_scale
