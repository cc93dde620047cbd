"""The first wrong quantity on the probe network's diagram, beside the same diagram with correct values."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.figures.shapes import Box, Circle, Line, Math, Rect, Shape, Text
from nnviz.figures.theme import Color, Theme
from nnviz.figures.typesetting import measure_text_width
from nnviz.i18n import _
from nnviz.notation.notation import Notation
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import Quantity, Symbol

if TYPE_CHECKING:
    from nnviz.code_check.report import Mismatch

_QUANTITIES = {
    "z": Quantity.WEIGHTED_INPUT,
    "a": Quantity.ACTIVATION,
    "delta": Quantity.ERROR,
    "gradient": Quantity.GRADIENT,
    "cost": Quantity.COST,
}
_LABEL_SIZE, _TITLE_HEIGHT, _SIDE_MARGIN = 12, 48, 34
_MAX_UNIT_SPACING, _MAX_LAYER_SPACING = 52, 150


class Comparison(NamedTuple):
    """The values to label: one for each unit of `layer`, or for each edge into its unit `row`."""

    symbol: Symbol
    layer: int
    row: int | None
    actual_labels: list[str]
    expected_labels: list[str]
    is_wrong: Array


def _get_layer_sizes(mismatch: Mismatch) -> list[int]:
    return [mismatch.X.shape[1], *(len(theta) for theta in mismatch.thetas)]


def select_values(mismatch: Mismatch) -> Comparison:
    """Select one example's units, or the edges into the unit whose gradient differs most."""
    actual, expected, layer, row = mismatch.actual, mismatch.expected, mismatch.layer, None
    symbol = Symbol(_QUANTITIES[mismatch.kind], layer or None)
    if mismatch.kind == "gradient":
        index = int(np.abs(actual - expected).max(axis=1).argmax())
        actual, expected, layer, row = actual[index], expected[index], layer + 1, index + 1
    elif mismatch.kind != "cost":
        actual, expected = actual[mismatch.example], expected[mismatch.example]
    actual, expected = np.ravel(actual), np.ravel(expected)
    is_wrong = ~np.isclose(actual, expected, rtol=1e-6, atol=1e-10)
    for digits in range(3, 8):  # the fewest with which every wrong value looks different
        labels = [[format_number(float(value), digits) for value in values] for values in (actual, expected)]
        if np.not_equal(*labels)[is_wrong].all():
            break
    return Comparison(symbol, layer, row, labels[0], labels[1], is_wrong)


def describe_figure(mismatch: Mismatch) -> str:
    sizes = "-".join(map(str, _get_layer_sizes(mismatch)))
    if mismatch.kind == "cost":
        return _("The cost of a random {sizes} network.").format(sizes=sizes)
    if mismatch.kind == "gradient":
        message = _("The gradient of the bias and weights of unit {unit}, in a random {sizes} network.")
        return message.format(unit=select_values(mismatch).row, sizes=sizes)
    message = _("The values for example {example}, in a random {sizes} network.")
    return message.format(example=mismatch.example + 1, sizes=sizes)


def _draw_label(x: float, y: float, text: str, color: Color, is_strong: bool, theme: Theme) -> list[Shape]:
    rect = Rect.from_center(x, y, measure_text_width(text, _LABEL_SIZE, is_strong) + 14, 20)
    fill = theme.blend_with_surface(color, 0.12 * is_strong)
    return [Box(rect, fill, color, 10), Text(x, y, text, color, _LABEL_SIZE, is_bold=is_strong)]


def _draw_network(
    sizes: list[int], comparison: Comparison, labels: list[str], color: Color, area: Rect, theme: Theme
) -> Iterator[Shape]:
    """Draw the network in `area`, with `labels` in `color` where the two versions differ."""
    layer_spacing = min(_MAX_LAYER_SPACING, (area.w - 2 * _SIDE_MARGIN) / (len(sizes) - 1))
    has_bias = comparison.row is not None
    unit_spacing = min(_MAX_UNIT_SPACING, area.h / (max(sizes) + has_bias))
    centers = {}
    for l, size in enumerate(sizes, 1):
        indices = range(0 if has_bias and l == comparison.layer - 1 else 1, size + 1)
        x = area.x + area.w / 2 + (l - (len(sizes) + 1) / 2) * layer_spacing
        for j in indices:
            centers[l, j] = (x, area.y + area.h / 2 + (j - (indices[0] + size) / 2) * unit_spacing)
    for l in range(1, len(sizes)):
        for i, j in product(range(1, sizes[l - 1] + 1), range(1, sizes[l] + 1)):
            yield Line(*centers[l, i], *centers[l + 1, j], theme.border)
    colors = [color if is_wrong else theme.muted for is_wrong in comparison.is_wrong]
    if comparison.row is not None:
        points = [centers[comparison.layer - 1, i] for i in range(len(labels))]
        for point, edge_color in zip(points, colors):
            yield Line(*point, *centers[comparison.layer, comparison.row], edge_color, 1.6)
    elif comparison.layer:
        points = [centers[comparison.layer, j + 1] for j in range(len(labels))]
    else:  # the cost belongs to the whole network
        points = [(area.x + area.w / 2, area.y + area.h / 2)]
    for unit, center in centers.items():
        is_target = unit == (comparison.layer, comparison.row)
        stroke = color if is_target else theme.blend_with_surface(theme.muted, 0.6)
        yield Circle(*center, min(9, unit_spacing / 3), theme.surface, stroke, 2 if is_target else 1)
    for point, text, label_color, is_wrong in zip(points, labels, colors, comparison.is_wrong):
        yield from _draw_label(*point, text, label_color, bool(is_wrong), theme)


def draw_mismatch(
    mismatch: Mismatch, name: str, notation: Notation, theme: Theme, width: float, height: float
) -> Iterator[Shape]:
    """Draw the code's values, which it calls `name`, on the left and the correct ones on the right."""
    comparison, sizes = select_values(mismatch), _get_layer_sizes(mismatch)
    half_width = width / 2
    yield Line(half_width, 4, half_width, height - 4, theme.border)
    yield Text(half_width / 2, 34, name, theme.text_color, 13, max_width=round(half_width) - 16)
    yield Math(1.5 * half_width, 34, notation.format_markup(comparison.symbol), theme.text_color, 16)
    for x, title, labels, color in (
        (0.0, _("Your code"), comparison.actual_labels, theme.error),
        (half_width, _("Correct"), comparison.expected_labels, theme.success),
    ):
        yield Text(x + half_width / 2, 12, title, color, 12, is_bold=True)
        area = Rect(x + 8, _TITLE_HEIGHT, half_width - 16, height - _TITLE_HEIGHT)
        yield from _draw_network(sizes, comparison, labels, color, area, theme)
