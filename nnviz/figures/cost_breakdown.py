"""The cost in three parts: its curve with every example, one example's y and h, and the shares of J."""

from collections.abc import Iterator

import numpy as np

from nnviz.analysis.example_costs import ExampleCosts
from nnviz.arrays import Array
from nnviz.figures.axes import Axes
from nnviz.figures.shapes import (
    LEFT,
    RIGHT,
    Box,
    Circle,
    Dots,
    HitRegion,
    Line,
    Math,
    Path,
    Rect,
    Shape,
    Text,
)
from nnviz.figures.theme import Color, Theme
from nnviz.i18n import _
from nnviz.notation.notations import Notation, get_notation
from nnviz.notation.number_format import format_number, format_number_markup
from nnviz.notation.symbols import Quantity
from nnviz.steps.step import Trace

PAGE_SIZES = ((640, 400), (900, 250), (300, 590))  # minimum sizes: two rows, one row, one column
MAX_PLOTTED_COST = 1e100
MAX_LABELLED_BARS = 16
_H, _Y, _COST = Quantity.OUTPUT, Quantity.TARGET, Quantity.EXAMPLE_COST


def draw_cost_breakdown(
    costs: ExampleCosts,
    trace: Trace,
    row: int | None,
    width: float,
    height: float,
    theme: Theme,
    notation: Notation | None = None,
) -> list[Shape]:
    """`trace` is the displayed example, and `row` its dataset row. Hit regions target dataset rows."""
    if not costs.J < MAX_PLOTTED_COST:
        message = _("@cost is too large to plot. Randomize the weights, or lower @learning_rate.")
        return [Text(width / 2, height / 2, message, theme.muted, max_width=round(width))]
    notation = notation or get_notation()
    curve_rect, table_rect, bar_rect = _split_page(width, height)
    return [
        *_draw_curves(costs, trace, curve_rect, theme, notation),
        *_draw_output_table(costs, trace, row, table_rect, theme, notation),
        *_draw_shares(costs, row, bar_rect, theme, notation),
    ]


def _split_page(width: float, height: float) -> list[Rect]:
    cells: list[tuple[float, float, float, float]]  # x, y, w and h as fractions of the page
    if width > 2.4 * height:
        cells = [(0, 0, 0.33, 1), (0.33, 0, 0.31, 1), (0.64, 0, 0.36, 1)]
    elif width > 0.95 * height:
        cells = [(0, 0, 0.55, 0.6), (0.55, 0, 0.45, 0.6), (0, 0.6, 1, 0.4)]
    else:
        cells = [(0, 0, 1, 0.37), (0, 0.37, 1, 0.33), (0, 0.7, 1, 0.3)]
    return [Rect(x * width + 12, y * height + 6, w * width - 24, h * height - 12) for x, y, w, h in cells]


def _draw_title(rect: Rect, title: str, theme: Theme) -> Text:
    return Text(rect.x, rect.y + 8, title, theme.text_color, 13, LEFT, True, round(rect.w))


def format_percentage(fraction: float) -> str:
    return "<0.01%" if 0 < fraction < 1e-4 else f"{format_number(100 * fraction, 3)}%"


def get_curve_points(trace: Trace, h: Array, y: Array, output_costs: Array) -> Array:
    """Return the abscissa, cost and y of each output that has a term in J, with shape (n, 3)."""
    is_squared = trace.architecture.loss == "squared"
    points = np.stack([h - y if is_squared else h, output_costs, y], axis=-1).reshape(-1, 3)
    return points[points[:, 2] > 0] if trace.architecture.output == "softmax" and not is_squared else points


def _draw_curves(
    costs: ExampleCosts, trace: Trace, rect: Rect, theme: Theme, notation: Notation
) -> Iterator[Shape]:
    points = get_curve_points(trace, costs.h, costs.y, costs.output_costs)
    current_points = np.empty((0, 3))
    if trace.y is not None and trace.cost < MAX_PLOTTED_COST:
        current_points = get_curve_points(trace, trace.h, trace.y, trace.propagation.compute_costs(trace.y))
    max_cost = 1.08 * float(max(points[:, 1].max(), current_points[:, 1].max(initial=0)))
    plot_rect = Rect(rect.x + 30, rect.y + 26, rect.w - 34, rect.h - 56)
    is_squared = trace.architecture.loss == "squared"
    if is_squared:
        max_error = max(1.0, float(np.ceil(2 * np.sqrt(2 * max_cost))) / 2)
        axes = Axes(plot_rect, (-max_error, max_error), (0, max_error**2 / 2))
        errors = np.linspace(-max_error, max_error, 61)
        curves = [(errors, errors**2 / 2, theme.muted, t"\\frac{{1}}{{2}}({_H} − {_Y})^{{2}}")]
    else:
        axes = Axes(plot_rect, (0, 1), (0, max(4.0, float(np.ceil(max_cost)))))
        top = axes.y_range[1]
        curve_costs = np.append(np.linspace(0, min(top, 9), 90), top)
        h = np.exp(-curve_costs)
        curves = [(h, curve_costs, theme.positive, t"{_Y} = 1:  −ln {_H}")]
        if trace.architecture.output != "softmax":
            curves.append((1 - h, curve_costs, theme.negative, t"{_Y} = 0:  −ln(1 − {_H})"))
    yield _draw_title(rect, _("The cost of each output"), theme)
    yield from axes.draw_frame(theme)
    center_x = plot_rect.x + plot_rect.w / 2
    axis_label = notation.format_markup(t"{_H} − {_Y}" if is_squared else _H)
    yield Math(center_x, rect.y + rect.h - 6, axis_label, theme.text_color, 14)
    for index, (xs, ys, color, label) in enumerate(curves):
        yield Path(axes.to_page(xs, ys), color, 1.6)
        yield Math(center_x, plot_rect.y + 18 + 20 * index, notation.format_markup(label), color, 14)
    is_binary = np.isin(points[:, 2], (0, 1)) & (not is_squared)
    for mask, color, is_square in (
        (~is_binary, theme.muted, False),
        (is_binary & (points[:, 2] == 0), theme.negative, True),
        (is_binary & (points[:, 2] == 1), theme.positive, False),
    ):
        positions = axes.to_page(points[mask, 0], points[mask, 1])
        # One marker per 3 px cell, so that the number of shapes does not grow with m.
        indices = np.unique((positions // 3).astype(int) @ [1 << 16, 1], return_index=True)[1]
        yield Dots(positions[indices], 3.4, color, theme.surface, is_square)
    for x, cost, _y in current_points[np.argsort(-current_points[:, 1])[:10]].tolist():
        yield Circle(*axes.to_page_point(x, cost), 6.5, None, theme.accent, 2)


def _format_cell_value(value: float) -> str:
    return format_number_markup(value, 4 if abs(value) > 0.99 else 3)  # four digits never round to 1


def _draw_value_bar(rect: Rect, value: float, color: Color, has_bar: bool, theme: Theme) -> Iterator[Shape]:
    if has_bar:
        yield Box(rect, theme.blend_with_surface(theme.muted, 0.08))
        yield Box(rect._replace(w=rect.w * min(1, max(0, value))), theme.blend_with_surface(color, 0.38))
    yield Math(
        rect.x + rect.w / 2,
        rect.y + rect.h / 2,
        _format_cell_value(value),
        theme.text_color,
        13,
    )


def _draw_output_table(
    costs: ExampleCosts, trace: Trace, row: int | None, rect: Rect, theme: Theme, notation: Notation
) -> Iterator[Shape]:
    data = trace.project.data
    if row is None or trace.y is None:
        yield _draw_title(rect, _("This input has no y, so it has no cost."), theme)
        return
    yield _draw_title(rect, _("Row {row}: the target beside the output").format(row=row + 1), theme)
    output_costs, y = trace.propagation.compute_costs(trace.y)[:, 0], trace.y[:, 0]
    capacity = max(2, int((rect.h - 74) // 15))
    priorities = np.where((y == 1) & (data.task == "classes"), np.inf, output_costs)
    indices = np.sort(np.argsort(-priorities, kind="stable")[: capacity - (len(y) > capacity)]).tolist()
    row_height = min(28.0, (rect.h - 74) / min(len(y), capacity))
    name_width = 0.19 * rect.w * (len(y) > 1)
    cell_width, top = (rect.w - name_width) / 3, rect.y + 44
    lefts = [rect.x + name_width + cell_width * column for column in range(3)]
    for left, quantity in zip(lefts, (_Y, _H, _COST)):
        yield Math(left + cell_width / 2, top - 12, notation.format_markup(quantity), theme.muted, 15)
    is_probability = trace.architecture.output != "linear"
    for k in indices:
        if name_width:
            name, max_width = data.outputs[k].name, round(name_width - 4)
            yield Text(lefts[0] - 4, top + row_height / 2, name, theme.muted, 11, RIGHT, False, max_width)
        for column, value in enumerate((y[k], trace.h[k, 0], output_costs[k])):
            cell = Rect(lefts[column] + 3, top + 1, cell_width - 6, row_height - 2)
            yield from _draw_value_bar(
                cell, float(value), theme.positive, is_probability and column < 2, theme
            )
        top += row_height
    if len(indices) < len(y):
        label = _("{shown} of {count} units").format(shown=len(indices), count=len(y))
        yield Text(lefts[1], top + row_height / 2, label, theme.muted, 11)
        remainder = format_number_markup(float(np.delete(output_costs, indices).sum()), 3)
        yield Math(lefts[2] + cell_width / 2, top + row_height / 2, f"+ {remainder}", theme.muted, 13)
        top += row_height
    share_text = (
        _("A validation row is not part of @cost")
        if data.validation_mask[row]
        else _("A test row is not part of @cost")
        if data.test[row]
        else _("{share} of @cost").format(share=format_percentage(costs.compute_fraction(trace.cost)))
    )
    yield Line(rect.x, top + 4, rect.x + rect.w, top + 4, theme.border)
    yield Text(rect.x, top + 18, share_text, theme.accent, 12, LEFT, True, round(lefts[2] - rect.x))
    yield Math(lefts[2] + cell_width / 2, top + 18, _format_cell_value(trace.cost), theme.accent, 14)


def _format_total(costs: ExampleCosts, notation: Notation) -> str:
    mean = t"{Quantity.COST} = \\frac{{1}}{{{Quantity.EXAMPLE_COUNT}}} Σ {_COST}"
    J, data_cost, penalty_cost = map(format_number_markup, (costs.J, costs.data_cost, costs.penalty_cost))
    if not costs.penalty_cost:
        return notation.format_markup(t"{mean} = {J}")
    return notation.format_markup(t"{mean} + {_('penalty')} = {data_cost} + {penalty_cost} = {J}")


def _draw_shares(
    costs: ExampleCosts, row: int | None, rect: Rect, theme: Theme, notation: Notation
) -> Iterator[Shape]:
    rows, totals, m = costs.project.data.train_rows, costs.totals, len(costs.totals)
    plot_rect = Rect(rect.x, rect.y + 38, rect.w, rect.h - 86)
    bottom, is_labelled = plot_rect.y + plot_rect.h, m <= min(MAX_LABELLED_BARS, rect.w // 36)
    order = np.arange(m) if is_labelled else np.argsort(-totals, kind="stable")
    bar_count = min(m, int(rect.w // 3))
    bar_width, max_total = rect.w / bar_count, float(totals.max()) or 1.0
    yield _draw_title(rect, _("Each example’s share of @cost"), theme)
    # If m > bar_count, a bar stands for consecutive ranks, and shows the displayed row or else the first.
    bar_indices = order[-(-np.arange(bar_count) * m // bar_count)]
    for rank in np.flatnonzero(rows[order] == row):
        bar_indices[rank * bar_count // m] = order[rank]
    for position, index in enumerate(bar_indices.tolist()):
        bar_row, x = int(rows[index]), rect.x + (position + 0.5) * bar_width
        share = format_percentage(costs.compute_fraction(float(totals[index])))
        bar_height, is_current = plot_rect.h * totals[index] / max_total, bar_row == row
        color = theme.accent if is_current else theme.blend_with_surface(theme.muted, 0.45)
        bar_rect = Rect.from_center(x, bottom - bar_height / 2, min(44, 0.8 * bar_width), bar_height)
        yield Box(bar_rect, color)
        if is_labelled:
            text_color = theme.accent if is_current else theme.muted
            yield Text(x, bar_rect.y - 8, share, text_color, 11, is_bold=is_current)
            yield Text(x, bottom + 10, str(bar_row + 1), text_color, 11, is_bold=is_current)
        elif is_current:
            tip = bar_rect.y - 2
            yield Path([(x, tip), (x - 5, tip - 8), (x + 5, tip - 8)], None, fill=theme.accent)
        tooltip = _("Row {row}: {share} of @cost").format(row=bar_row + 1, share=share)
        yield HitRegion(
            Rect(x - bar_width / 2, plot_rect.y - 14, bar_width, plot_rect.h + 30), bar_row, tooltip
        )
    yield Line(rect.x, bottom, rect.x + rect.w, bottom, theme.border)
    if not is_labelled:
        count = max(1, m // 10)
        caption = _("Sorted by cost. The first {count:,} of {m:,} make {share} of @cost.").format(
            count=count,
            m=m,
            share=format_percentage(costs.compute_fraction(float(totals[order[:count]].sum()))),
        )
        yield Text(rect.x, bottom + 11, caption, theme.muted, 11, LEFT, max_width=round(rect.w + 10))
    size = 14 if rect.w > 400 or not costs.penalty_cost else 11
    yield Math(rect.x + rect.w / 2, bottom + 37, _format_total(costs, notation), theme.text_color, size)
