"""Plots of a network's predictions over the plane of two input columns."""

from collections.abc import Iterator

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset, predict_classes
from nnviz.figures.axes import Axes
from nnviz.figures.input_plane import (
    AXIS_NAME_HEIGHT,
    MAX_POINTS,
    InputPlane,
    find_plottable_columns,
    subsample_rows,
)
from nnviz.figures.shapes import LEFT, RIGHT, Circle, Dots, Group, Image, Path, Rect, Shape, Text
from nnviz.figures.theme import Theme, pack_pixels, to_rgb
from nnviz.figures.typesetting import measure_text_width
from nnviz.i18n import _
from nnviz.project.project import Project


def get_class_names(data: Dataset) -> tuple[str, ...]:
    """Return the class names, or an empty tuple if the rows do not each have exactly one class."""
    return data.classes or (("0", "1") if data.task == "bits" and len(data.outputs) == 1 else ())


def has_boundary_plot(data: Dataset) -> bool:
    """Return whether a decision boundary can be plotted for `data`.

    Truth tables with three or more inputs are excluded: a slice through the mean contains no example.
    """
    return (
        bool(find_plottable_columns(data))
        and not (data.has_boolean_inputs and data.preprocessor.input_count > 2)
        and len(data) > 1
    )


def draw_decision_boundary(
    project: Project, plane: InputPlane, axes: Axes, theme: Theme, output_index: int = 0
) -> list[Shape]:
    """Draw the prediction as a heatmap or curve, with the examples. `output_index` selects an output bit."""
    data, network = project.data, project.network
    resolution = 64 if len(network.weights) < 3000 else 32
    h = np.nan_to_num(
        plane.propagate_grid(network, resolution).a[network.L].T.astype(float), posinf=1e30, neginf=-1e30
    )
    if len(plane.columns) == 1:
        prediction_shapes = list(_draw_prediction_curve(data.unscale_outputs(h)[:, 0], axes, theme))
    else:
        prediction_shapes = list(
            _draw_prediction_map(
                plane, h if data.task == "classes" else h[:, [output_index]], axes, theme, resolution
            )
        )
    example_group = Group(
        (plane, axes, theme, output_index), lambda: _draw_examples(plane, axes, theme, output_index)
    )
    return (
        [*prediction_shapes, example_group]
        if len(plane.columns) == 2
        else [example_group, *prediction_shapes]
    )


def compute_marker_scale(axes: Axes) -> float:
    """Return the factor on the marker radii, which exceeds 1 if `axes` are wider than 400 px."""
    return float(max(1.0, axes.rect.w / 400) ** 0.75)


def draw_example_marker(
    plane: InputPlane, axes: Axes, theme: Theme, row: int, probe: Array | None
) -> list[Shape]:
    """Draw a ring around `probe`, or around example `row` if it is None. A curve has no point for a probe."""
    if probe is not None and len(plane.columns) < 2:
        return []
    x, y = axes.to_page_point(*(plane.points[row] if probe is None else probe[list(plane.columns)]))
    return [
        Circle(
            x, y, compute_marker_scale(axes) * (11 if len(plane.data) <= 8 else 7.5), None, theme.accent, 2
        )
    ]


def _draw_prediction_curve(h: Array, axes: Axes, theme: Theme) -> Iterator[Shape]:
    """Draw the segments of `h` that lie within `axes.y_range`."""
    page_points, visible_mask = (
        axes.to_page(axes.compute_grid(len(h))[0], h),
        (axes.y_range[0] <= h) & (h <= axes.y_range[1]),
    )
    for segment in np.split(np.arange(len(h)), np.flatnonzero(np.diff(visible_mask)) + 1):
        if visible_mask[segment[0]]:
            yield Path(page_points[segment], theme.text_color, 2)


def _draw_prediction_map(
    plane: InputPlane, h: Array, axes: Axes, theme: Theme, resolution: int
) -> Iterator[Shape]:
    data, K = plane.data, h.shape[1]
    if data.task == "values":
        yield Image(
            axes.rect,
            theme.render_heatmap((h / (np.abs(data.Y).max() or 1)).reshape(resolution, resolution), 0.45),
        )
        return
    if K <= 2:  # h = 0 has the colour of an inactive neuron
        margins = [h[:, 0] - 0.5 if K == 1 else (h[:, 1] - h[:, 0]) / 2]
        yield Image(axes.rect, theme.render_heatmap((margins[0] + 0.5).reshape(resolution, resolution), 0.42))
    else:
        predicted_classes, sorted_outputs = predict_classes(h), np.sort(h, axis=1)
        colors = np.array([to_rgb(theme.get_class_color(k, K)) for k in range(K)]) - to_rgb(theme.surface)
        top_margin = (sorted_outputs[:, -1] - sorted_outputs[:, -2]).clip(0, 1)[:, None]
        yield Image(
            axes.rect,
            pack_pixels(to_rgb(theme.surface) + colors[predicted_classes] * 0.36 * top_margin**0.6).reshape(
                resolution, resolution
            ),
        )
        margins = [
            h[:, k] - np.where(predicted_classes == k, sorted_outputs[:, -2], sorted_outputs[:, -1])
            for k in np.unique(predicted_classes)
        ]
    # Truth tables show the neuron lines instead, and a projection has no single boundary.
    if not (data.has_boolean_inputs or plane.is_projection):
        for margin in margins:
            yield from (
                Path(line, theme.text_color, 0)
                for line in compute_contours(axes, margin.reshape(resolution, resolution), 0.0)
            )


def compute_contours(axes: Axes, values: Array, level: float) -> list[Array]:
    """Return the contours at `level` of `values`, sampled on `axes.compute_grid`, in page coordinates."""
    from contourpy import contour_generator

    lines = contour_generator(*axes.compute_grid(len(values)), values, line_type="Separate").lines(level)
    return [axes.to_page(*np.asarray(line).T) for line in lines]


def draw_scatter(
    data: Dataset, rows: Array, points: Array, theme: Theme, output_index: int = 0, scale: float = 1.0
) -> Iterator[Shape]:
    """Draw `rows` at the page coordinates `points`, coloured by class.

    Test rows are hollow. Classes with an even index have square markers.
    """
    r = scale * (7.0 if len(rows) <= 8 else 3.6 if len(rows) <= 350 else 3.0)
    codes = (
        data.class_indices[rows]
        if data.task == "classes"
        else (data.targets[rows, output_index] >= 0.5).astype(int)
    )
    if data.task == "values":
        codes = np.ones_like(codes)
    for code in np.unique(codes).tolist():
        color = theme.get_class_color(code, len(data.classes))
        for is_test, fill, stroke in ((False, color, theme.surface), (True, theme.surface, color)):
            yield Dots(
                points[(codes == code) & (data.test[rows] == is_test)],
                r - 0.4 * is_test,
                fill,
                stroke,
                code % 2 == 0,
            )


def _draw_examples(plane: InputPlane, axes: Axes, theme: Theme, output_index: int) -> Iterator[Shape]:
    data, (left, top, side, _height) = plane.data, axes.rect
    names = [data.preprocessor.columns[k].name for k in plane.columns] + [data.outputs[0].name]
    yield from axes.draw_frame(theme, 2 if data.has_boolean_inputs else 5)
    subset_legend = _("● training   ○ test") if len(data.test_rows) else ""
    if len(data.validation_rows):
        subset_legend = _("● training   ○ held out")
    y_name_width = round(side - measure_text_width(subset_legend, 10))
    yield Text(left - 8, top - 10, names[1], theme.text_color, 12, LEFT, max_width=y_name_width)
    if subset_legend:
        yield Text(left + side, top - 9, subset_legend, theme.muted, 10, RIGHT)
    if plane.has_axis_name_row:
        yield Text(left + side / 2, top + side + 24, names[0], theme.text_color, 12, max_width=round(side))
        yield from _draw_class_legend(data, axes.rect._replace(h=side + AXIS_NAME_HEIGHT), theme)
    else:
        yield Text(left + side, top + side + 24, names[0], theme.text_color, 12, RIGHT)
        yield from _draw_class_legend(data, axes.rect._replace(w=side - 22), theme)
    rows = subsample_rows(data, MAX_POINTS)
    page_points = axes.to_page(*plane.points[rows].T)
    yield from draw_scatter(
        data,
        rows,
        page_points.clip(axes.rect[:2], [left + side, top + side]),
        theme,
        output_index,
        compute_marker_scale(axes),
    )


def _draw_class_legend(data: Dataset, rect: Rect, theme: Theme) -> Iterator[Shape]:
    """Draw the marker and name of each class in one row below `rect`."""
    names = get_class_names(data)[: len(theme.class_colors)]
    names = ("y = 0", "y = 1") if names == ("0", "1") else names
    x, y, max_width = rect.x - 12, rect.y + rect.h + 25, round((rect.w + 12) / max(1, len(names)))
    for code, name in enumerate(names):
        yield Dots(
            np.array([[x + 4, y]]),
            4,
            theme.get_class_color(code, len(data.classes)),
            theme.surface,
            code % 2 == 0,
        )
        yield Text(x + 11, y, name, theme.muted, 11, LEFT, max_width=max_width - 13)
        x += min(max_width, measure_text_width(name[:40], 11) + 24)
