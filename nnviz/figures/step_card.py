"""The figure of a step: title, formula, values, activation curve and explanation."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.figures.axes import Axes
from nnviz.figures.shapes import (
    CENTER,
    LEFT,
    RIGHT,
    Box,
    Circle,
    HitRegion,
    Line,
    Math,
    Path,
    Rect,
    Shape,
    Text,
)
from nnviz.figures.theme import Color, Theme
from nnviz.figures.typesetting import measure_text_width, typeset_formula, wrap_text
from nnviz.nn.activations import ACTIVATIONS
from nnviz.nn.objective import ignore_float_errors
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.notations import Notation, get_notation
from nnviz.notation.number_format import format_full_number, format_number, format_number_markup
from nnviz.notation.symbols import Expression, Quantity, Symbol
from nnviz.steps.step import (
    ActivationCurve,
    FormulaItem,
    Matrix,
    Step,
    Value,
    elide_indices,
    transpose_matrix,
)

MARGIN, CURVE_WIDTH = 16, 136
MAX_WRAPPED_FONT_SIZE = 14  # a sum that is too wide at this size continues in another row
MAX_FONT_SIZE, MIN_COMPLETE_FONT_SIZE, MAX_COMPLETE_LENGTH = 17, 11, 12
# (font size, max matrix rows, max matrix columns), for matrices that do not fit in full.
_ABBREVIATED_SIZES = [
    (13, 12, 8),
    (14, 8, 6),
    (17, 6, 6),
    (16, 5, 5),
    (15, 5, 5),
    (14, 5, 4),
    (13, 5, 4),
    (13, 4, 4),
    (12, 4, 3),
    (11, 4, 3),
    (9, 3, 3),
]


class LayoutItem(NamedTuple):
    """A measured formula item. `draw(x, y)` takes its left edge and vertical center."""

    width: float
    height: float
    draw: Callable[[float, float], Iterator[Shape]]
    has_caption: bool = False


def draw_step_card(
    step: Step,
    width: float,
    height: float,
    theme: Theme,
    notation: Notation | None = None,
    *,
    scale: float = 1.0,
) -> list[Shape]:
    """Return the shapes of `step`. `scale` is their magnification on screen, which permits smaller fonts."""
    notation = notation or get_notation()
    max_width = width - 2 * MARGIN - (CURVE_WIDTH + 12) * (step.curve is not None)
    explanation_lines = wrap_text(step.explanation, 12, round(width - 2 * MARGIN))
    top, bottom = 36.0, height - 8 - 16 * len(explanation_lines)
    title_width = min(measure_text_width(step.title, 13, True), max_width)
    shapes: list[Shape] = [
        Text(MARGIN, 19, step.title, theme.text_color, 13, LEFT, True, round(max_width) + 1)
    ]
    lines, formula = list(step.lines), notation.format_markup(step.formula)
    inline_font_size = next(
        (
            size
            for size in (17, 15, 13)
            if title_width + 24 + typeset_formula(formula, size).width < max_width
        ),
        None,
    )
    if inline_font_size:
        shapes.append(Math(MARGIN + title_width + 24, 19, formula, theme.text_color, inline_font_size, LEFT))
    elif formula:
        lines.insert(0, [formula])
    rows = _fit_rows(lines, max_width, bottom - top, theme, notation, scale)
    heights = [max(layout_item.height for layout_item in row) for row in rows]
    y = top + (bottom - top - sum(heights)) / 2
    for row, item_height in zip(rows, heights):
        x, has_caption = float(MARGIN + 4), any(layout_item.has_caption for layout_item in row)
        for layout_item in row:
            shapes += layout_item.draw(x, y + item_height / 2 - 9 * has_caption)
            x += layout_item.width
        y += item_height
    shapes += [
        Text(MARGIN, bottom + 8 + 16 * k, line, theme.muted, 12, LEFT)
        for k, line in enumerate(explanation_lines)
    ]
    if step.curve:
        item_height = min(bottom - 34, 100)
        shapes += _draw_activation_curve(
            step.curve,
            Rect(width - MARGIN - CURVE_WIDTH, (bottom - item_height) / 2, CURVE_WIDTH, item_height),
            theme,
            notation,
        )
    return shapes


def _fit_rows(
    lines: Sequence[Sequence[FormulaItem]],
    max_width: float,
    max_height: float,
    theme: Theme,
    notation: Notation,
    scale: float,
) -> list[list[LayoutItem]]:
    """Return `lines` at the first size that fits. The last two, if both hold matrices, can share a row.

    Those are the lines of W and b. To save height, a sum of columns in the last can also be shown as rows.
    """
    can_share_row = sum(any(isinstance(item, Matrix) for item in line) for line in lines[-2:]) == 2
    has_columns = can_share_row and all(
        item.values.shape[1] == 1 for item in lines[-1] if isinstance(item, Matrix)
    )
    for size_limits in _list_size_candidates(lines, max_height, scale):
        rows = [row for line in lines for row in _measure_line(line, max_width, theme, notation, size_limits)]
        candidates = [rows]
        if can_share_row:
            gap = LayoutItem(2 * size_limits[0], 0, lambda x, y: iter(()))
            candidates.insert(0, [*rows[:-2], [*rows[-2], gap, *rows[-1]]])
        if has_columns:
            line = [transpose_matrix(item) if isinstance(item, Matrix) else item for item in lines[-1]]
            candidates.append([*rows[:-1], *_measure_line(line, max_width, theme, notation, size_limits)])
        for candidate in candidates:
            height = sum(max(item.height for item in row) for row in candidate)
            if height <= max_height and all(
                sum(item.width for item in row) <= max_width for row in candidate
            ):
                return candidate
    return rows


def _list_size_candidates(
    lines: Sequence[Sequence[FormulaItem]], height: float, scale: float
) -> list[tuple[int, int, int]]:
    """Return (font size, max rows, max columns) in order of preference: complete matrices come first."""
    shapes = [item.values.shape for line in lines for item in line if isinstance(item, Matrix)]
    row_count, column_count = (max((shape[axis] for shape in shapes), default=0) for axis in (0, 1))
    candidates = list(_ABBREVIATED_SIZES)
    if max(row_count, column_count) <= MAX_COMPLETE_LENGTH:
        font_sizes = range(MAX_FONT_SIZE, max(7, math.ceil(MIN_COMPLETE_FONT_SIZE / scale)) - 1, -1)
        candidates[:0] = [(size, row_count, column_count) for size in font_sizes]
    # Measuring is slow, so omit the candidates whose rows alone exceed `height`.
    return [
        (size, max_rows, max_columns)
        for size, max_rows, max_columns in candidates[:-1]
        if 1.2 * (size - 1) * min(row_count, max_rows) <= height
    ] + candidates[-1:]


def _get_value_color(name: Expression, target: Weight | Unit | None, value: float, theme: Theme) -> Color:
    if isinstance(name, Symbol) and name.quantity is Quantity.ERROR:
        return theme.delta
    return theme.get_sign_color(value) if isinstance(target, Weight) else theme.text_color


def _measure_line(
    line: Sequence[FormulaItem],
    max_width: float,
    theme: Theme,
    notation: Notation,
    size_limits: tuple[int, int, int],
) -> list[list[LayoutItem]]:
    """Return the rows of `line`. Without a matrix, it can break before a + or = to fit in `max_width`."""
    items = [measure_item(item, theme, notation, *size_limits) for item in line]
    if (
        size_limits[0] > MAX_WRAPPED_FONT_SIZE
        or sum(item.width for item in items) <= max_width
        or any(item.has_caption for item in items)
    ):
        return [items]
    starts = [
        index
        for index, item in enumerate(line)
        if index == 0
        or (
            not isinstance(item, Matrix | Value)
            and notation.format_markup(item).lstrip().startswith(("+", "="))
        )
    ]
    rows: list[list[LayoutItem]] = []
    for start, end in pairwise([*starts, len(items)]):
        if not rows:
            rows.append([])
        elif sum(item.width for item in (*rows[-1], *items[start:end])) > max_width:
            rows.append([LayoutItem(2 * size_limits[0], 0, lambda x, y: iter(()))])  # the indentation
        rows[-1] += items[start:end]
    return rows


def measure_item(
    item: FormulaItem,
    theme: Theme,
    notation: Notation,
    size: int,
    max_rows: int,
    max_columns: int,
    *,
    has_caption: bool = True,
) -> LayoutItem:
    """Measure `item` at the font `size`. With `has_caption`, a matrix has its name and shape below it."""
    if isinstance(item, Matrix):
        return _measure_matrix(item, theme, notation, size - 1, max_rows, max_columns, has_caption)
    markup = item.markup if isinstance(item, Value) else notation.format_markup(item)
    width = typeset_formula(markup, size).width

    def draw_item(x: float, y: float) -> Iterator[Shape]:
        if isinstance(item, Value):
            yield HitRegion(
                Rect(x, y - 0.65 * size, width, 1.3 * size),
                item.target,
                f"{notation.format_text(item.name)} = {format_full_number(item.value)}",
            )
        text_color = (
            _get_value_color(item.name, item.target, item.value, theme)
            if isinstance(item, Value)
            else theme.text_color
        )
        yield Math(x, y, markup, text_color, size, LEFT)

    return LayoutItem(width, size * (2.1 if "frac" in markup else 1.7), draw_item)


def _measure_matrix(
    matrix: Matrix,
    theme: Theme,
    notation: Notation,
    size: int,
    max_rows: int,
    max_columns: int,
    has_caption: bool,
) -> LayoutItem:
    values = matrix.values
    rows, columns = elide_indices(len(values), max_rows), elide_indices(values.shape[1], max_columns)
    cells = [
        ["⋮" if r is None else "⋯" if c is None else format_number_markup(values[r, c]) for c in columns]
        for r in rows
    ]
    widths = [
        max(typeset_formula(cell, size).width for cell in column) + 0.7 * size for column in zip(*cells)
    ]
    caption = f"{notation.format_markup(matrix.name)}  {len(values)}×{values.shape[1]}" * has_caption
    inner_width, row_height = sum(widths) + 4, 1.2 * size
    width = max(inner_width, typeset_formula(caption, 12).width) + 6

    def draw_matrix(x: float, y: float) -> Iterator[Shape]:
        left, top = x + (width - inner_width) / 2, y - row_height * len(rows) / 2
        bottom = top + row_height * len(rows)
        for bracket_x, serif_length in ((left, 4), (left + inner_width, -4)):
            yield Path(
                [
                    (bracket_x + serif_length, top),
                    (bracket_x, top),
                    (bracket_x, bottom),
                    (bracket_x + serif_length, bottom),
                ],
                theme.text_color,
            )
        if has_caption:
            yield Math(x + width / 2, bottom + 12, caption, theme.muted, 12)
        for k, r in enumerate(rows):
            cx, cy = left + 2, top + row_height * (k + 0.5)
            for c, cell, cell_width in zip(columns, cells[k], widths):
                text_color = theme.muted
                if r is not None and c is not None:
                    target, value = matrix.target(r, c) if matrix.target else None, float(values[r, c])
                    text_color = (
                        theme.muted
                        if r == matrix.dropped_row
                        else _get_value_color(matrix.name, target, value, theme)
                    )
                    yield HitRegion(
                        Rect(cx, cy - row_height / 2, cell_width, row_height),
                        target,
                        format_full_number(value),
                    )
                yield Math(cx + cell_width / 2, cy, cell, text_color, size, CENTER)
                cx += cell_width
            if r is not None and r == matrix.dropped_row:
                yield Line(left - 4, cy, left + inner_width + 4, cy, theme.error, 1.5)

    return LayoutItem(width, row_height * len(rows) + (23 if has_caption else 6), draw_matrix, has_caption)


@ignore_float_errors
def _draw_activation_curve(
    curve: ActivationCurve, rect: Rect, theme: Theme, notation: Notation
) -> Sequence[Shape]:
    activation = ACTIVATIONS[curve.activation]

    def evaluate_curve(z: Array) -> Array:
        a = activation.g(z, np.empty_like(z))
        return activation.derivative(a, np.empty_like(a)) if curve.is_derivative else a

    marked_z = np.nan_to_num(curve.z[:12]).clip(-1e6, 1e6)
    z_limit = max(5.0, 1.15 * float(np.abs(marked_z).max()))
    z = z_limit * np.sinh(np.linspace(-3, 3, 61)) / np.sinh(3)  # denser near z = 0
    curve_values = evaluate_curve(z)
    low, high = min(0.0, float(curve_values.min())), float(curve_values.max())
    high = 1.0 if 0.98 < high < 1 else high
    axes = Axes(rect, (-z_limit, z_limit), (low - 0.08 * (high - low), high + 0.08 * (high - low)))
    x0, y0 = axes.to_page_point(0, 0)
    label = t"{Quantity.ACTIVATION_FUNCTION}{'′' * curve.is_derivative}({Quantity.WEIGHTED_INPUT})"
    color = theme.delta if curve.is_derivative else theme.positive
    return [
        Box(rect.with_margin(4), theme.blend_with_surface(theme.muted, 0.06), None, 6),
        Line(rect.x, y0, rect.x + rect.w, y0, theme.blend_with_surface(theme.muted, 0.4)),
        Line(x0, rect.y, x0, rect.y + rect.h, theme.blend_with_surface(theme.muted, 0.4)),
        Path(axes.to_page(z, curve_values), theme.text_color, 1.4),
        *(
            Circle(x, y, 4, color, theme.surface)
            for x, y in axes.to_page(marked_z, evaluate_curve(marked_z)).tolist()
        ),
        Math(rect.x + 2, rect.y + 9, notation.format_markup(label), theme.muted, 14, LEFT),
        Text(x0 - 4, axes.to_page_point(0, high)[1], format_number(high, 2), theme.muted, 9, RIGHT),
        Text(rect.x, rect.y + rect.h + 11, format_number(-z_limit, 2), theme.muted, 9, LEFT),
        Text(x0, rect.y + rect.h + 11, "0", theme.muted, 9),
        Text(rect.x + rect.w, rect.y + rect.h + 11, format_number(z_limit, 2), theme.muted, 9, RIGHT),
    ]
