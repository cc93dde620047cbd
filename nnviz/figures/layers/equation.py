"""An equation whose terms are small grids of coloured numbers."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.figures.layers.colors import compute_limit, render_values
from nnviz.figures.shapes import HAIRLINE, Box, HitRegion, Image, Line, Math, Rect, Shape, Text
from nnviz.figures.theme import Color, Theme
from nnviz.figures.typesetting import fit_font_size, measure_text_width, typeset_formula
from nnviz.nn.parameters import Weight
from nnviz.notation.number_format import format_number, typeset_exponents

CAPTION_HEIGHT, OPERATOR_SIZE, CAPTION_SIZE = 19, 16, 13
SCALAR_WIDTH, MAX_CELL_WIDTH, MIN_NUMBERED_CELL_HEIGHT, MAX_CELL_HEIGHT = 56, 40, 11, 26


class Grid(NamedTuple):
    """A matrix of numbers. NaN is a cell without a value, such as the padding of max pooling."""

    values: Array
    symbol: str = ""  # markup
    caption: str = ""
    colors: tuple[Color, Color] | None = None
    limit: float | None = None  # the magnitude with the strongest colour; by default the largest
    weights: Sequence[Weight] = ()  # of each cell, row by row
    marked_index: int | None = None  # of a cell to outline
    exponent: int = 0  # the cells show `values` divided by this power of ten


type Term = Grid | str  # a str is the markup of an operator


def create_scalar(
    value: float,
    symbol: str = "",
    caption: str = "",
    colors: tuple[Color, Color] | None = None,
    weight: Weight | None = None,
) -> Grid:
    return Grid(np.array([[value]]), symbol, caption, colors, 2 * abs(value) or 1, [weight] if weight else ())


def extract_exponent(grid: Grid) -> Grid:
    """Return `grid` with a common power of ten in its caption, if its cells could not show their values."""
    exponent = math.floor(math.log10(grid.limit or compute_limit(grid.values)))
    if grid.values.shape[1] == 1 or -2 < exponent < 3 or exponent < -300:
        return grid
    return grid._replace(
        exponent=exponent, caption=grid.caption + " " + typeset_exponents(f"1e{exponent:+}")[1:]
    )


@lru_cache(maxsize=2048)
def format_cell_number(value: float, font_size: int, max_width: float) -> str:
    """Format `value` with as many of three decimals as fit in `max_width`, without a leading zero."""
    if not abs(value) < 1e4 or value == round(value):
        return format_number(value, 2)
    texts = (re.sub(r"(?<!\d)0(?=\.)", "", f"{value:.{count}f}").replace("-", "−") for count in (3, 2, 1))
    text = next((text for text in texts if measure_text_width(text, font_size) <= max_width), None)
    text = text or format_number(value, 2)
    return text if text.strip("−0.") else "≈0"


def _get_cell_size(grid: Grid, height: float, compression: float) -> tuple[float, float]:
    row_count, column_count = grid.values.shape
    cell_height = min(MAX_CELL_HEIGHT, (height - CAPTION_HEIGHT) / row_count)
    if column_count == 1:
        return SCALAR_WIDTH * max(0.8, compression), cell_height
    has_numbers = cell_height >= MIN_NUMBERED_CELL_HEIGHT
    return compression * (min(MAX_CELL_WIDTH, 2.1 * cell_height) if has_numbers else cell_height), cell_height


def _measure_caption(grid: Grid) -> tuple[float, float]:
    symbol_width = typeset_formula(grid.symbol, CAPTION_SIZE).width + 4 * bool(grid.symbol and grid.caption)
    return symbol_width, measure_text_width(grid.caption, 10)


def _measure_term(term: Term, height: float, compression: float) -> float:
    if isinstance(term, str):
        return typeset_formula(term, OPERATOR_SIZE).width + 12 * compression
    return max(
        term.values.shape[1] * _get_cell_size(term, height, compression)[0], sum(_measure_caption(term))
    )


def measure_equation(terms: Sequence[Term], height: float, compression: float = 1.0) -> float:
    return sum(_measure_term(term, height, compression) for term in terms)


def draw_equation(terms: Sequence[Term], rect: Rect, theme: Theme) -> Iterator[Shape]:
    """Draw `terms` in the middle of `rect`. The cells become narrower until they fit."""
    compression = next(
        (c for c in (1, 0.9, 0.8, 0.7, 0.5) if measure_equation(terms, rect.h, c) <= rect.w), 0.3
    )
    x = rect.x + (rect.w - measure_equation(terms, rect.h, compression)) / 2
    y = rect.y + (rect.h - CAPTION_HEIGHT) / 2
    for term in terms:
        width = _measure_term(term, rect.h, compression)
        if isinstance(term, str):
            yield Math(x + width / 2, y, term, theme.text_color, OPERATOR_SIZE)
        else:
            (cell_width, cell_height), (row_count, column_count) = (
                _get_cell_size(term, rect.h, compression),
                term.values.shape,
            )
            grid_rect = Rect.from_center(x + width / 2, y, cell_width * column_count, cell_height * row_count)
            yield from draw_grid(term, grid_rect, theme)
            symbol_width, text_width = _measure_caption(term)
            left, caption_y = x + (width - symbol_width - text_width) / 2, grid_rect.y + grid_rect.h + 12
            if term.symbol:
                yield Math(left, caption_y, term.symbol, theme.muted, CAPTION_SIZE, 0.0)
            if term.caption:
                yield Text(left + symbol_width, caption_y, term.caption, theme.muted, 10, 0.0)
        x += width


def draw_grid(grid: Grid, rect: Rect, theme: Theme) -> Iterator[Shape]:
    (row_count, column_count), (x, y, w, h) = grid.values.shape, rect
    dx, dy = w / column_count, h / row_count
    has_numbers = dy >= MIN_NUMBERED_CELL_HEIGHT and dx >= 16
    limit = grid.limit or compute_limit(grid.values)
    yield Image(
        rect, render_values(grid.values, limit, theme, grid.colors, 0.45 if has_numbers else 1.0), False
    )
    if min(dx, dy) < 4:
        return
    yield from (Line(x, y + k * dy, x + w, y + k * dy, theme.surface, HAIRLINE) for k in range(1, row_count))
    yield from (
        Line(x + k * dx, y, x + k * dx, y + h, theme.surface, HAIRLINE) for k in range(1, column_count)
    )
    font_size = min(12 if column_count == 1 else 11, int(dy) - 2, max(9, int(dx / 3.2)))
    for index, value in enumerate(grid.values.ravel().tolist()):
        cell = Rect(x + index % column_count * dx, y + index // column_count * dy, dx, dy)
        if math.isnan(value):
            continue
        if has_numbers:
            text = (
                format_number(value)
                if column_count == 1
                else format_cell_number(value / 10.0**grid.exponent, font_size, dx - 4)
            )
            color = theme.text_color if value else theme.muted
            yield Text(cell.x + dx / 2, cell.y + dy / 2, text, color, fit_font_size(text, font_size, dx - 2))
        yield HitRegion(cell, grid.weights[index] if grid.weights else None, repr(value))
        if index == grid.marked_index:
            yield Box(cell, None, theme.accent, 2, 1.5)
