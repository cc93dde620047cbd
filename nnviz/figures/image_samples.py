"""A few images of each class of a dataset, for the import preview."""

from collections.abc import Iterator

import numpy as np

from nnviz.datasets.dataset import Dataset
from nnviz.figures.images import render_image
from nnviz.figures.shapes import LEFT, RIGHT, Box, Image, Rect, Shape, Text
from nnviz.figures.theme import Theme

MIN_ROW_HEIGHT, MAX_ROW_HEIGHT, NAME_WIDTH, GAP = 30, 84, 130, 6


def draw_image_samples(data: Dataset, theme: Theme, width: float, height: float) -> Iterator[Shape]:
    """Draw a row for each class that fits in `height`, or several rows for each if there are few classes."""
    shape = data.image_shape
    assert shape
    groups = [(name, np.flatnonzero(data.class_indices == k)) for k, name in enumerate(data.classes)]
    groups = groups[: max(1, int(height // MIN_ROW_HEIGHT))] or [("", np.arange(len(data)))]
    group_height = height / len(groups)
    line_count = int(np.ceil(group_height / MAX_ROW_HEIGHT))
    line_height = (group_height - GAP * (line_count > 1)) / line_count
    tile_width = (line_height - GAP) * min(3, shape.width / shape.height)
    left = NAME_WIDTH if data.classes else GAP
    column_count = max(1, int((width - left) // (tile_width + GAP)))
    for group_index, (name, rows) in enumerate(groups):
        top = group_index * group_height + GAP / 2
        if name:
            y = top + (line_height - GAP) / 2
            yield Text(10, y, name, theme.text_color, 13, LEFT, True, NAME_WIDTH - 64)
            yield Text(NAME_WIDTH - 10, y, f"{len(rows):,}", theme.muted, 11, RIGHT)
        for index, row in enumerate(rows[: line_count * column_count].tolist()):
            line, column = divmod(index, column_count)
            rect = Rect(
                left + column * (tile_width + GAP), top + line * line_height, tile_width, line_height - GAP
            ).fit_aspect_ratio(shape.width, shape.height)
            pixels = render_image(shape, np.nan_to_num(data.values[row].astype(float)), theme)
            yield Image(rect, pixels, is_smooth=shape.width > rect.w / 2)
            yield Box(rect, None, theme.border)
