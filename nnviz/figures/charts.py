"""Small charts: the confusion matrix, and J as a function of one or two weights."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset, predict_classes
from nnviz.figures.axes import Axes, compute_padded_range
from nnviz.figures.decision_boundary import compute_contours, get_class_names
from nnviz.figures.shapes import (
    LEFT,
    RIGHT,
    Box,
    Circle,
    HitRegion,
    Image,
    Line,
    Math,
    Path,
    Rect,
    Shape,
    Text,
    draw_arrow,
)
from nnviz.figures.theme import Theme, pack_pixels, to_rgb
from nnviz.figures.typesetting import measure_text_width
from nnviz.i18n import _
from nnviz.nn.parameters import Weight
from nnviz.notation.notations import Notation, get_notation
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import Quantity, Symbol

MAX_CLASSES = 26


class ConfusionCell(NamedTuple):
    """A cell of the confusion matrix, with the indices of its dataset rows."""

    true_class: int
    predicted_class: int
    rows: Array


def draw_confusion_matrix(
    data: Dataset, h: Array, rows: Array, width: float, height: float, theme: Theme
) -> Iterator[Shape]:
    class_labels = get_class_names(data)[:MAX_CLASSES]
    true_classes, predicted_classes = data.class_indices[rows], predict_classes(h[rows])
    left = min(90.0, max(measure_text_width(name[:40], 11) for name in class_labels)) + 14
    cell_width, cell_height = (
        min(64.0, (width - left - 6) / len(class_labels)),
        min(40.0, (height - 38) / len(class_labels)),
    )
    left += (width - left - 6 - cell_width * len(class_labels)) / 2
    yield Text(
        width / 2, 8, _("rows: the true class · columns: the answer"), theme.muted, 11, max_width=round(width)
    )
    for true_class, name in enumerate(class_labels):
        y, class_mask = 34 + true_class * cell_height, true_classes == true_class
        yield Text(left - 6, y + cell_height / 2, name, theme.text_color, 11, RIGHT, max_width=92)
        yield Text(
            left + (true_class + 0.5) * cell_width,
            25,
            name,
            theme.text_color,
            11,
            max_width=round(cell_width - 2),
        )
        class_rows, class_predictions = rows[class_mask], predicted_classes[class_mask]
        for predicted_class in range(len(class_labels)):
            cell, rect = (
                ConfusionCell(true_class, predicted_class, class_rows[class_predictions == predicted_class]),
                Rect(left + predicted_class * cell_width, y, cell_width - 1, cell_height - 1),
            )
            count = len(cell.rows)
            strength = 0.12 + 0.5 * (count / len(class_rows)) ** 0.5 if count else 0.0
            yield Box(
                rect,
                theme.blend_with_surface(
                    theme.success if true_class == predicted_class else theme.error, strength
                )
                if count
                else theme.window,
            )
            if count:
                yield Text(
                    rect.x + cell_width / 2,
                    y + cell_height / 2,
                    str(count),
                    theme.text_color,
                    12 if cell_width > 36 and cell_height > 15 else 9,
                )
                tooltip = _("{count} of class {truth} read as {answer}. Click to list them.")
                yield HitRegion(
                    rect, cell, tooltip.format(count=count, truth=name, answer=class_labels[predicted_class])
                )


def draw_secant_chart(
    weight: Weight,
    values: Array,
    costs: Array,
    sample_points: Array,
    slope: float,
    width: float,
    height: float,
    theme: Theme,
    notation: Notation | None = None,
) -> Iterator[Shape]:
    """Draw J as a function of `weight`, with its tangent and secant.

    `sample_points` holds (θ, J) at θ − ε, θ and θ + ε. `slope` is the derivative from backpropagation.
    """
    notation = notation or get_notation()
    axes = Axes(
        Rect(54, 22, max(20, width - 66), max(20, height - 42)),
        compute_padded_range(values, 0),
        compute_padded_range(costs, 0.25),
    )
    yield from axes.draw_frame(theme, 3)
    yield Path(axes.to_page(values, np.nan_to_num(costs).clip(*axes.y_range)), theme.muted, 1.5)
    (x0, J0), (x, J), (x1, J1) = sample_points.tolist()
    secant_slope = (J1 - J0) / (x1 - x0) if x1 > x0 else 0.0
    for line_slope, center_cost, color, is_dashed in (
        (slope, J, theme.delta, False),
        (secant_slope, (J0 + J1) / 2, theme.accent, True),
    ):
        line_costs = center_cost + line_slope * (values - x)
        visible_mask = (axes.y_range[0] <= line_costs) & (line_costs <= axes.y_range[1])
        if visible_mask.sum() > 1:
            (ax, ay), *_middle, (bx, by) = axes.to_page(
                values[visible_mask], line_costs[visible_mask]
            ).tolist()
            yield Line(ax, ay, bx, by, color, 2, is_dashed)
    for px, py in axes.to_page(*sample_points.T).tolist():
        yield Circle(px, py, 3.5, theme.text_color, theme.surface)
    yield Text(4, 9, _("tangent {slope}").format(slope=format_number(slope, 6)), theme.delta, 11, LEFT, True)
    yield Text(
        width - 8,
        9,
        _("secant {slope}").format(slope=format_number(secant_slope, 6)),
        theme.accent,
        11,
        RIGHT,
        True,
    )
    yield Math(
        width - 18,
        height - 32,
        notation.format_markup(Symbol(Quantity.WEIGHT, *weight)),
        theme.text_color,
        14,
        RIGHT,
    )


def draw_cost_surface(
    axes: Axes,
    weight_pair: tuple[Weight, Weight],
    costs: Array,
    theme: Theme,
    notation: Notation | None = None,
) -> Iterator[Shape]:
    """Draw `costs`, sampled on `axes.compute_grid`, as contours over shading that increases with J."""
    notation = notation or get_notation()
    costs = np.nan_to_num(costs, nan=1e300).clip(0, 1e300)
    low, high = float(costs.min()), float(costs.max())
    normalized_costs = np.sqrt((costs - low) / (high - low or 1))
    colors = (
        to_rgb(theme.surface)
        + (to_rgb(theme.muted) - to_rgb(theme.surface)) * 0.55 * normalized_costs[..., None]
    )
    yield Image(axes.rect, pack_pixels(colors))
    for level in np.linspace(0.08, 0.92, 9):
        yield from (
            Path(contour, theme.muted, 0) for contour in compute_contours(axes, normalized_costs, level)
        )
    yield from axes.draw_frame(theme)
    left, top, w, h = axes.rect
    yield Math(
        left + w - 5,
        top + h - 13,
        notation.format_markup(Symbol(Quantity.WEIGHT, *weight_pair[0])),
        theme.text_color,
        15,
        RIGHT,
    )
    yield Math(
        left + 5,
        top + 14,
        notation.format_markup(Symbol(Quantity.WEIGHT, *weight_pair[1])),
        theme.text_color,
        15,
        LEFT,
    )
    caption = _("@cost from {low} to {high} (shaded)").format(
        low=format_number(low, 3), high=format_number(high, 3)
    )
    yield Text(left + w, top - 9, caption, theme.muted, 11, RIGHT)


def draw_descent_path(
    axes: Axes, path: Array, negative_gradient: Array, theme: Theme, notation: Notation | None = None
) -> Iterator[Shape]:
    """Draw `path` (n × 2, ending at the current weights) and an arrow along `negative_gradient`."""
    notation = notation or get_notation()
    page_points = axes.to_page(path[:, 0].clip(*axes.x_range), path[:, 1].clip(*axes.y_range))
    yield Path(page_points, theme.accent, 1.8)
    x, y = page_points[-1].tolist()
    if 0 < (max_component := np.abs(negative_gradient).max()) < np.inf:
        direction = axes.to_page(*negative_gradient / max_component) - axes.to_page(0, 0)
        dx, dy = (34 * direction / np.hypot(*direction)).tolist()
        yield from draw_arrow(x, y, x + dx, y + dy, theme.delta, 2)
        yield Math(
            x + 1.35 * dx, y + 1.35 * dy, notation.format_markup(t"−{Quantity.GRADIENT}"), theme.delta, 14
        )
    yield Circle(x, y, 5, theme.accent, theme.surface, 1.5)
