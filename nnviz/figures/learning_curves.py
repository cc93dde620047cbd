"""Charts of the training and validation error against m and against λ."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from nnviz.analysis.learning_curves import CurvePoint, LearningCurve
from nnviz.arrays import Array
from nnviz.figures.axes import Axes, compute_ticks
from nnviz.figures.legend import SeriesKey, draw_series_legend
from nnviz.figures.shapes import LEFT, RIGHT, Box, Circle, HitRegion, Line, Path, Rect, Shape, Text
from nnviz.figures.theme import Theme
from nnviz.figures.typesetting import measure_text_width
from nnviz.i18n import _
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import Quantity


def split_chart_area(width: float, height: float) -> tuple[Rect, Rect]:
    """Return the areas of the two charts: side by side on a wide page, else one above the other."""
    if width > 1.5 * height:
        return Rect(0, 0, width / 2, height), Rect(width / 2, 0, width / 2, height)
    return Rect(0, 0, width, height / 2), Rect(0, height / 2, width, height / 2)


def format_lambda(point: CurvePoint) -> str:
    return format_number(point.lam * get_notation().get_scale(Quantity.REGULARIZATION, point.m), 2)


def draw_learning_curve(
    curve: LearningCurve, area: Rect, theme: Theme, *, uses_error_rate: bool = False
) -> Iterator[Shape]:
    """Draw the cost, or the share of misclassified rows. A point of the λ curve is a hit target."""
    points, is_lambda = curve.points, curve.parameter == "lambda"
    scale = min(1.5, max(1.0, min(area.w / 560, area.h / 280)))
    size = round(11 * scale)
    errors = _compute_errors(points, uses_error_rate)
    xs = np.arange(len(points)) if is_lambda else np.array([point.m for point in points])
    axes = Axes(
        Rect(
            area.x + 52 * scale,
            area.y + 30 * scale,
            max(20, area.w - 66 * scale),
            max(20, area.h - 70 * scale),
        ),
        (-0.5, len(points) - 0.5) if is_lambda else (0, 1.05 * xs[-1]),
        (0, 1.1 * errors.max() if errors.max() > 1e-100 else 1.0),
    )
    rect, format_error = axes.rect, _format_percentage if uses_error_rate else _format_cost
    title = _("Error against @regularization") if is_lambda else _("Error against @example_count")
    yield Text(area.x + 10, area.y + 13 * scale, title, theme.text_color, round(12 * scale), LEFT, True)
    best_index = min(range(len(points)), key=lambda index: (errors[1, index], points[index].validation_cost))
    note = (
        _("lowest validation error at @regularization = {value}").format(
            value=format_lambda(points[best_index])
        )
        if is_lambda
        else _("validation rows: {count}").format(count=curve.validation_row_count)
    )
    note_width = max(0, round(area.w - 40 - measure_text_width(title, round(12 * scale), True)))
    yield Text(rect.x + rect.w, area.y + 13 * scale, note, theme.muted, size, RIGHT, max_width=note_width)

    page_points = [axes.to_page(xs, values) for values in errors]
    column_width = rect.w / len(points) if is_lambda else 14
    columns = [
        Rect(x - column_width / 2, rect.y, column_width, rect.h) for x in page_points[0][:, 0].tolist()
    ]
    if is_lambda:
        yield Box(columns[best_index], theme.blend_with_surface(theme.validation_color, 0.12))
    for y in compute_ticks(axes.y_range, 5):
        page_y = axes.to_page_point(0, y)[1]
        yield Line(rect.x, page_y, rect.x + rect.w, page_y, theme.border, 0)
        yield Text(rect.x - 6, page_y, format_error(y), theme.muted, round(10 * scale), RIGHT)
    x_ticks = (
        list(enumerate(map(format_lambda, points)))
        if is_lambda
        else [(int(m), format_number(m)) for m in compute_ticks(axes.x_range, 7) if m % 1 == 0]
    )
    label_width = max(measure_text_width(label, round(10 * scale)) for _x, label in x_ticks) + 4
    for x, label in x_ticks[:: math.ceil(label_width * len(x_ticks) / rect.w)]:
        yield Text(
            axes.to_page_point(x, 0)[0], rect.y + rect.h + 11 * scale, label, theme.muted, round(10 * scale)
        )
    x_title = (
        _("@regularization, the strength of the penalty") if is_lambda else _("@example_count, training rows")
    )
    yield Text(rect.x + rect.w / 2, rect.y + rect.h + 26 * scale, x_title, theme.muted, size)

    keys = (
        SeriesKey(_("training"), "", theme.accent, has_marker=False),
        SeriesKey(_("validation"), "", theme.validation_color, has_marker=True),
    )
    for series_points, key in zip(page_points, keys):
        yield Path(series_points, key.color, 1.8 * scale)
        fill = theme.surface if key.has_marker else key.color
        yield from (Circle(x, y, 3 * scale, fill, key.color, 1.4) for x, y in series_points.tolist())
    dense_xs = np.linspace(xs[0], xs[-1], 40)
    samples = np.vstack([axes.to_page(dense_xs, np.interp(dense_xs, xs, values)) for values in errors])
    yield from draw_series_legend(keys, rect, samples, theme)
    for point, column, (training, validation) in zip(points, columns, errors.T.tolist()):
        tooltip = _(
            "@example_count = {m}, @regularization = {lam}: training {training}, validation {validation}"
        ).format(
            m=point.m,
            lam=format_lambda(point),
            training=format_error(training),
            validation=format_error(validation),
        )
        yield HitRegion(column, point if is_lambda else None, tooltip)


def _compute_errors(points: Sequence[CurvePoint], uses_error_rate: bool) -> Array:
    """Return 2 × n finite values: the training errors, and then the validation errors."""
    if uses_error_rate:
        return 1 - np.array([(point.score, point.validation_score) for point in points], float).T
    costs = np.array([(point.cost, point.validation_cost) for point in points]).T
    return np.asarray(np.nan_to_num(costs, nan=1e100).clip(0, 1e100))


def _format_percentage(fraction: float) -> str:
    return format_number(100 * fraction, 3) + "%"


def _format_cost(cost: float) -> str:
    return format_number(cost, 3)
