"""Linear mapping between data coordinates and a rectangle in page coordinates."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nnviz.arrays import Array
from nnviz.figures.shapes import RIGHT, Box, Line, Rect, Shape, Text
from nnviz.figures.theme import Theme
from nnviz.notation.number_format import format_number

Range = tuple[float, float]


class Axes(NamedTuple):
    rect: Rect
    x_range: Range
    y_range: Range

    def to_page(self, x: ArrayLike, y: ArrayLike) -> Array:
        """Return the page coordinates of the data points (`x`, `y`), with shape (..., 2)."""
        (x0, x1), (y0, y1), rect = self.x_range, self.y_range, self.rect
        x_fraction, y_fraction = (np.asarray(x) - x0) / (x1 - x0), (np.asarray(y) - y0) / (y1 - y0)
        return np.stack(
            np.broadcast_arrays(rect.x + rect.w * x_fraction, rect.y + rect.h * (1 - y_fraction)), axis=-1
        )

    def to_page_point(self, x: float, y: float) -> tuple[float, float]:
        px, py = self.to_page(x, y).tolist()
        return px, py

    def from_page(self, px: float, py: float) -> tuple[float, float]:
        (x0, x1), (y0, y1), rect = self.x_range, self.y_range, self.rect
        return x0 + (x1 - x0) * (px - rect.x) / rect.w, y1 - (y1 - y0) * (py - rect.y) / rect.h

    def compute_grid(self, resolution: int) -> tuple[Array, Array]:
        """Return the pixel centers of a `resolution` × `resolution` grid: x ascending, y descending."""
        t = (np.arange(resolution) + 0.5) / resolution
        return self.x_range[0] + t * (self.x_range[1] - self.x_range[0]), self.y_range[1] - t * (
            self.y_range[1] - self.y_range[0]
        )

    def draw_frame(self, theme: Theme, max_tick_count: int = 5) -> Iterator[Shape]:
        left, top, _width, height = self.rect
        yield Box(self.rect, None, theme.border)
        for x in compute_ticks(self.x_range, max_tick_count):
            px = self.to_page_point(x, 0)[0]
            yield Line(px, top + height, px, top + height + 3, theme.muted)
            yield Text(px, top + height + 10, format_number(x), theme.muted, 10)
        for y in compute_ticks(self.y_range, max_tick_count):
            py = self.to_page_point(0, y)[1]
            yield Line(left - 3, py, left, py, theme.muted)
            yield Text(left - 5, py, format_number(y), theme.muted, 10, RIGHT)


def compute_ticks(value_range: Range, max_tick_count: int) -> list[float]:
    low, high = value_range
    min_step = (high - low) / max_tick_count
    power = 10.0 ** math.floor(math.log10(min_step))
    step = next(power * k for k in (1, 2, 5, 10) if power * k >= min_step)
    return [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]


def compute_padded_range(values: Array, padding_fraction: float = 0.08) -> Range:
    """Return the range of the finite `values`, extended by `padding_fraction` at each end. Never empty."""
    finite_values = values[np.isfinite(values)].astype(float).clip(-1e150, 1e150)
    low, high = (float(finite_values.min()), float(finite_values.max())) if len(finite_values) else (0.0, 1.0)
    padding = (
        padding_fraction * (high - low)
        if high - low > 1e-12 * max(abs(high), 1e-100)
        else 0.5 * abs(high) or 1.0
    )
    return low - padding, high + padding
