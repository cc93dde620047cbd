"""All the kernels of a convolution, as one picture."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.figures.layers.colors import compute_limit, render_values
from nnviz.figures.shapes import Image, Rect, Shape
from nnviz.figures.theme import Theme, pack_pixels, to_rgb

MAX_ENTRY_SIZE, MAX_ATLAS_HEIGHT = 9, 200


class KernelAtlas(NamedTuple):
    """A column for each filter and a row for each input channel, with a gap of one entry between kernels.

    With a single channel, the filters continue in further rows.
    """

    shape: tuple[int, ...]  # filters, channels, rows, columns
    left: float
    top: float
    max_width: float

    @property
    def grid_size(self) -> tuple[int, int]:
        filter_count, channel_count = self.shape[:2]
        column_count = (
            filter_count if channel_count > 1 else min(filter_count, 8 if filter_count < 32 else 16)
        )
        return channel_count * -(-filter_count // column_count), column_count

    @property
    def entry_size(self) -> float:
        (row_count, column_count), (height, width) = self.grid_size, self.shape[2:]
        size = min(self.max_width / column_count / (width + 1), MAX_ATLAS_HEIGHT / row_count / (height + 1))
        return min(MAX_ENTRY_SIZE, int(size)) if size >= 2 else max(size, 1e-3)

    @property
    def rect(self) -> Rect:
        (row_count, column_count), (height, width), size = self.grid_size, self.shape[2:], self.entry_size
        return Rect(self.left, self.top, column_count * (width + 1) * size, row_count * (height + 1) * size)

    def get_kernel_rect(self, filter_index: int, channel: int) -> Rect:
        (height, width), size = self.shape[2:], self.entry_size
        row, column = divmod(channel * self.shape[0] + filter_index, self.grid_size[1])
        x, y = self.left + column * (width + 1) * size, self.top + row * (height + 1) * size
        return Rect(x, y, width * size, height * size)

    def find_entry(self, x: float, y: float) -> tuple[int, int, int, int] | None:
        """Return (filter, channel, row, column) at a point. A gap belongs to the kernel before it."""
        (height, width), (row_count, column_count) = self.shape[2:], self.grid_size
        grid_row, row = divmod(int((y - self.top) // self.entry_size), height + 1)
        grid_column, column = divmod(int((x - self.left) // self.entry_size), width + 1)
        channel, filter_index = divmod(grid_row * column_count + grid_column, self.shape[0])
        is_inside = 0 <= grid_row < row_count and 0 <= grid_column < column_count and channel < self.shape[1]
        return (filter_index, channel, min(row, height - 1), min(column, width - 1)) if is_inside else None

    def draw_kernels(self, kernels: Array, theme: Theme) -> Iterator[Shape]:
        (row_count, column_count), (height, width) = self.grid_size, self.shape[2:]
        tiles = np.full((row_count * column_count, height + 1, width + 1), pack_pixels(to_rgb(theme.surface)))
        pixels = render_values(
            kernels.swapaxes(0, 1).reshape(-1, height, width), compute_limit(kernels), theme
        )
        tiles[: len(pixels), :height, :width] = pixels
        atlas = tiles.reshape(row_count, column_count, height + 1, width + 1).swapaxes(1, 2)
        yield Image(self.rect, atlas.reshape(row_count * (height + 1), -1), is_smooth=self.entry_size < 1)
