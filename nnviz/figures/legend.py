"""Legends of charts: each curve's current value, or a table of the final costs of compared runs."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.figures.shapes import LEFT, RIGHT, Box, Circle, Line, Rect, Shape, Text
from nnviz.figures.theme import Color, Theme
from nnviz.figures.typesetting import measure_text_width
from nnviz.i18n import _
from nnviz.notation.number_format import format_number

_FONT_SIZE, _ROW_HEIGHT, _PADDING, _SWATCH_WIDTH, _COLUMN_GAP = 10, 14, 5, 14, 8


class LegendEntry(NamedTuple):
    cost: float
    color: Color

    @property
    def text(self) -> str:
        return format_number(self.cost, 3)


class LegendRow(NamedTuple):
    name: str
    training: LegendEntry
    test: LegendEntry | None


class SeriesKey(NamedTuple):
    name: str
    value_text: str
    color: Color
    has_marker: bool


def draw_series_legend(
    keys: Sequence[SeriesKey], bounds: Rect, curve_points: Array, theme: Theme
) -> list[Shape]:
    """Draw one row for each of `keys` inside `bounds`, avoiding `curve_points`."""
    size, row_height = (11, 16) if len(keys) <= 2 else (_FONT_SIZE, _ROW_HEIGHT)
    fixed_width = 38 + max(measure_text_width(key.value_text, size, True) for key in keys)
    name_width = min(max(measure_text_width(key.name, size) for key in keys) + 2, bounds.w - fixed_width - 4)
    frame = _position_frame(name_width + fixed_width, row_height * len(keys) + 4, bounds, curve_points)
    shapes: list[Shape] = [Box(frame, theme.surface, theme.border, 4)]
    for index, (name, value_text, color, has_marker) in enumerate(keys):
        x, y = frame.x + _PADDING, frame.y + 2 + row_height * (index + 0.5)
        shapes += [
            Line(x, y, x + 16, y, color, 1.7),
            *[Circle(x + 8, y, 3, theme.surface, color)] * has_marker,
            Text(x + 21, y, name, theme.text_color, size, LEFT, max_width=ceil(name_width)),
            Text(frame.x + frame.w - _PADDING, y, value_text, color, size, RIGHT, is_bold=True),
        ]
    return shapes


def draw_legend(rows: Sequence[LegendRow], bounds: Rect, curve_points: Array, theme: Theme) -> list[Shape]:
    """Draw the table inside `bounds`, avoiding `curve_points`. The lowest test cost is highlighted."""
    headers = (_("training"), _("test"))
    columns: list[list[LegendEntry | None]] = [[row.training for row in rows], [row.test for row in rows]]
    widths = [
        max(
            measure_text_width(header, _FONT_SIZE),
            *(_SWATCH_WIDTH + measure_text_width(e.text, _FONT_SIZE) for e in column if e),
        )
        for header, column in zip(headers, columns)
    ]
    fixed_width = sum(widths) + 2 * (_COLUMN_GAP + _PADDING)
    name_width = min(
        max(measure_text_width(row.name, _FONT_SIZE) for row in rows) + 2, bounds.w - fixed_width - 4
    )
    frame = _position_frame(name_width + fixed_width, _ROW_HEIGHT * (len(rows) + 1) + 6, bounds, curve_points)
    row_centers = [frame.y + 3 + _ROW_HEIGHT * (index + 0.5) for index in range(len(rows) + 1)]
    lowest_cost = min(row.test.cost for row in rows if row.test)

    shapes: list[Shape] = [Box(frame, theme.surface, theme.border, 4)]
    for row, y in zip(rows, row_centers[1:]):
        if row.test and row.test.cost == lowest_cost:
            highlight = Rect(frame.x + 2, y - _ROW_HEIGHT / 2, frame.w - 4, _ROW_HEIGHT)
            shapes.append(Box(highlight, theme.blend_with_surface(theme.accent, 0.14), None, 3))
        shapes.append(
            Text(
                frame.x + _PADDING,
                y,
                row.name,
                theme.text_color,
                _FONT_SIZE,
                LEFT,
                max_width=ceil(name_width),
            )
        )
    x = frame.x + _PADDING + name_width + _COLUMN_GAP
    for header, column, width, (color, line_width) in zip(
        headers, columns, widths, ((theme.muted, 1.2), (theme.text_color, 2.2))
    ):
        shapes.append(Text(x, row_centers[0], header, color, _FONT_SIZE, LEFT))
        for entry, y in zip(column, row_centers[1:]):
            if entry:
                shapes.append(Line(x, y, x + _SWATCH_WIDTH - 4, y, entry.color, line_width))
                shapes.append(Text(x + _SWATCH_WIDTH, y, entry.text, color, _FONT_SIZE, LEFT))
        x += width + _COLUMN_GAP
    return shapes


def _position_frame(width: float, height: float, bounds: Rect, curve_points: Array) -> Rect:
    """Return the `width` × `height` rectangle at a side of `bounds` covering the fewest `curve_points`."""
    x, y = curve_points.T

    def count_covered_points(frame: Rect) -> int:
        in_columns = (frame.x <= x) & (x <= frame.x + width)
        return int((in_columns & (frame.y - 4 <= y) & (y <= frame.y + height + 4)).sum())

    tops = np.linspace(bounds.y, max(bounds.y, bounds.y + bounds.h - height - 4), 5).tolist()
    lefts = (bounds.x + bounds.w - width, bounds.x + 8)
    return min((Rect(left, top, width, height) for left in lefts for top in tops), key=count_covered_points)
