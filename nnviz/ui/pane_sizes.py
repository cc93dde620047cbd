"""The default sizes of the workspace's columns and cards, in pixels. The subject gets the space."""

from collections.abc import Sequence

from nnviz.datasets.dataset import Dataset
from nnviz.figures.decision_boundary import has_boundary_plot
from nnviz.ui.widgets.adaptive_splitter import HANDLE_WIDTH_PX
from nnviz.ui.widgets.table import ROW_HEIGHT_PX

MIN_SIDE_WIDTH, MIN_CENTER_WIDTH, MIN_CARD_HEIGHT = 240, 400, 110
PLANE_CARD_WIDTH = 464  # leaves 410 for the decision boundary
MAP_EXTRA_HEIGHT = 38  # height minus width of a card that a square map fills
EMPTY_CURVES_HEIGHT = 190


def is_plane_data(data: Dataset) -> bool:
    """Return whether the map displays all of `data`, which makes it the subject. Excludes truth tables."""
    return (
        has_boundary_plot(data)
        and len(data.preprocessor.columns) <= 2
        and not data.has_boolean_inputs
        and len(data) > 1
    )


def compute_column_widths(
    width: int, *, has_left: bool, has_right: bool, is_plane: bool, is_map_presented: bool
) -> list[int]:
    """Return the widths of the left, center and right columns, with `width` for all and their handles."""
    width -= HANDLE_WIDTH_PX * (has_left + has_right)
    if is_plane:
        right = max(312, round(0.21 * width))
        left = max(PLANE_CARD_WIDTH, round((0.345 if has_right else 0.44) * width))
        left = min(left, width - right * has_right - MIN_CENTER_WIDTH)
    else:
        side = round((0.235 if has_left and has_right else 0.31) * width)
        left, right = max(264, side), max(308, side)
        if is_map_presented and not has_right:
            left = max(left, min(round(0.41 * width), width - MIN_CENTER_WIDTH))
    left = max(MIN_SIDE_WIDTH, left)
    return [left, max(MIN_CENTER_WIDTH, width - left * has_left - right * has_right), right]


def compute_left_heights(width: int, height: int, *, is_plane: bool) -> list[int]:
    """Return the heights of the examples' card and the map's card, which is as tall as a square map needs."""
    height -= HANDLE_WIDTH_PX
    bottom = min(width + MAP_EXTRA_HEIGHT, height - MIN_CARD_HEIGHT if is_plane else round(0.55 * height))
    return [height - bottom, bottom]


def compute_right_heights(
    height: int, layer_sizes: Sequence[int] | None, *, is_bottom_empty: bool
) -> list[int]:
    """Return the heights of the weights' card and the curves' card.

    `layer_sizes` is None if the upper card also has other panes, whose height is unknown.
    """
    height -= HANDLE_WIDTH_PX
    top = round(0.55 * height)
    if is_bottom_empty:
        top = max(top, height - EMPTY_CURVES_HEIGHT)
    elif layer_sizes is not None:
        tables_height = sum((size + 2) * ROW_HEIGHT_PX for size in layer_sizes[1:])
        top = min(top, max(round(0.35 * height), tables_height + 44))
    return [top, height - top]


def compute_lesson_scale(width: int, height: int) -> float:
    """Return the magnification of the lesson's text in a workspace of this size, in steps of 0.1."""
    return max(1.0, int(10 * min(width / 1440, height / 740)) / 10)
