"""A matrix as a heat map, of which a zoomed viewport shows a part."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.figures.shapes import LEFT, RIGHT, Box, Image, Math, Rect, Shape, Text
from nnviz.figures.theme import Theme
from nnviz.figures.typesetting import fit_font_size, measure_text_width, typeset_formula
from nnviz.i18n import _
from nnviz.notation.grid import ParameterGrid
from nnviz.notation.number_format import format_compact_number

HEADER_HEIGHT, FOOTER_HEIGHT, ROW_INDEX_WIDTH = 26, 16, 26
MAX_SCALE_RATIO = 6  # the colours saturate at this multiple of the mean magnitude
CELL_WIDTH, CELL_HEIGHT = 44, 16  # the smallest cell that shows its number


class Viewport(NamedTuple):
    """The ranges of a matrix's `rows` and `columns` that fill `rect`."""

    rect: Rect
    rows: range
    columns: range

    def get_cell_rect(self, row: int, column: int) -> Rect:
        x, y, w, h = self.rect
        w, h = w / len(self.columns), h / len(self.rows)
        return Rect(x + w * (column - self.columns.start), y + h * (row - self.rows.start), w, h)

    def to_matrix_point(self, x: float, y: float) -> tuple[float, float]:
        """Return the fractional (row, column) at the page position (`x`, `y`)."""
        return (
            self.rows.start + len(self.rows) * (y - self.rect.y) / self.rect.h,
            self.columns.start + len(self.columns) * (x - self.rect.x) / self.rect.w,
        )

    @property
    def has_numbers(self) -> bool:
        cell = self.get_cell_rect(0, 0)
        return cell.w >= CELL_WIDTH and cell.h >= CELL_HEIGHT


def compute_viewport(
    shape: tuple[int, ...], width: float, height: float, zoom: float, center: tuple[float, float]
) -> Viewport:
    """Return the viewport around the (row, column) `center`. At `zoom` = 1 it holds the whole matrix."""
    rect = Rect(
        ROW_INDEX_WIDTH,
        HEADER_HEIGHT,
        max(CELL_WIDTH, width - ROW_INDEX_WIDTH - 4),
        max(CELL_HEIGHT, height - HEADER_HEIGHT - FOOTER_HEIGHT),
    )
    column_count = max(math.ceil(shape[1] / zoom), int(rect.w // CELL_WIDTH))
    row_count = max(
        math.ceil(shape[0] / zoom), int(column_count * rect.h / rect.w), int(rect.h // CELL_HEIGHT)
    )

    def compute_range(size: int, count: int, midpoint: float) -> range:
        start = max(0, min(round(midpoint - count / 2), size - count))
        return range(start, min(size, start + count))

    return Viewport(
        rect, compute_range(shape[0], row_count, center[0]), compute_range(shape[1], column_count, center[1])
    )


def draw_heat_map(
    values: Array, name: str, grid: ParameterGrid, viewport: Viewport, theme: Theme
) -> Iterator[Shape]:
    """Draw `values`, the cells of `grid`, with the markup `name` and a colour scale."""
    rect, rows, columns = viewport
    right, bottom = rect.x + rect.w, rect.y + rect.h
    magnitudes = np.abs(values)
    max_magnitude = float(magnitudes.max())
    limit = min(max_magnitude, MAX_SCALE_RATIO * float(magnitudes.mean()))
    limit = limit if 0 < limit < math.inf else 1.0
    strength = 0.5 if viewport.has_numbers else 1.0
    visible_values = values[rows.start : rows.stop, columns.start : columns.stop]
    # At most two samples for each logical pixel.
    samples = visible_values[:: 1 + len(rows) // round(2 * rect.h), :: 1 + len(columns) // round(2 * rect.w)]
    yield Image(
        rect, theme.render_heatmap(np.nan_to_num(samples / limit).clip(-1, 1), strength), is_smooth=False
    )
    yield Box(rect, None, theme.border)
    if viewport.has_numbers:
        for (row, column), value in np.ndenumerate(visible_values):
            x, y, w, h = viewport.get_cell_rect(rows[row], columns[column])
            text = "…" if math.isnan(value) else format_compact_number(float(value))
            yield Text(x + w / 2, y + h / 2, text, theme.text_color, fit_font_size(text, 11, w - 3))

    yield Math(3, 14, name, theme.text_color, 16, LEFT)
    shape_x = max(48, typeset_formula(name, 16).width + 10)
    yield Text(shape_x, 14, "{}×{}".format(*grid.matrix_shape), theme.muted, 10, LEFT)
    is_clipped = limit < max_magnitude
    limit_text = "≥ " * is_clipped + format_compact_number(limit)
    scale_right = right - measure_text_width(limit_text, 10) - 4
    yield Text(right, 14, limit_text, theme.muted, 10, RIGHT)
    yield Image(
        Rect(scale_right - 50, 10, 50, 8), theme.render_heatmap(np.linspace(-1, 1, 25)[None], strength)
    )
    yield Text(
        scale_right - 54, 14, "≤ " * is_clipped + format_compact_number(-limit), theme.muted, 10, RIGHT
    )

    def format_index(section: int, is_column: bool) -> str:
        weight = grid.get_weight(0, section) if is_column else grid.get_weight(section, 0)
        index = weight.i if is_column != grid.notation.is_source_index_first else weight.j
        return str(index) if index else "b" if grid.notation.has_bias_vector else _("bias")

    yield Text(rect.x - 4, rect.y + 7, format_index(rows[0], False), theme.muted, 10, RIGHT)
    if len(rows) > 1:
        yield Text(rect.x - 4, bottom - 7, format_index(rows[-1], False), theme.muted, 10, RIGHT)
    yield Text(rect.x, bottom + 9, format_index(columns[0], True), theme.muted, 10, LEFT)
    yield Text(right, bottom + 9, format_index(columns[-1], True), theme.muted, 10, RIGHT)
    is_complete = (len(rows), len(columns)) == values.shape
    hint = _("Scroll to zoom, click to edit") if is_complete else _("Drag to pan")
    yield Text(rect.x + rect.w / 2, bottom + 9, hint, theme.muted, 10, max_width=round(rect.w - 60))
