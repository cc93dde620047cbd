"""The tiles of a grid of image examples, and their order."""

from collections.abc import Iterator

import numpy as np

from nnviz.arrays import Array
from nnviz.figures.shapes import RIGHT, Box, Image, Rect, Shape, Text
from nnviz.figures.theme import Theme
from nnviz.figures.typesetting import measure_text_width

TILE_SIZE_PX = 42


def compute_ranks_in_class(class_indices: Array) -> Array:
    """Return each row's index among the rows of its class. Sorting by it interleaves the classes."""
    order = np.argsort(class_indices, kind="stable")
    ranks = np.empty(len(order), int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(class_indices[order], class_indices[order])
    return ranks


def draw_tile(
    rect: Rect, pixels: Array, wrong_prediction: str, theme: Theme, *, is_selected: bool
) -> Iterator[Shape]:
    """Draw an example. `wrong_prediction` is empty unless it is misclassified."""
    image_rect = rect.with_margin(-3).fit_aspect_ratio(*pixels.shape[::-1])
    yield Image(image_rect, pixels, is_smooth=max(pixels.shape) > TILE_SIZE_PX)
    if wrong_prediction:
        x, y = rect.x + rect.w - 2, rect.y + rect.h - 7
        width = min(TILE_SIZE_PX - 2, measure_text_width(wrong_prediction[:20], 11) + 4)
        yield Box(Rect(x - width, y - 6, width + 1, 12), theme.surface, None, 2)  # legible on a photograph
        yield Text(x, y, wrong_prediction, theme.error, 11, RIGHT, True, TILE_SIZE_PX - 2)
    if is_selected:
        yield Box(rect.with_margin(-1.5), None, theme.accent, 5, 2)
