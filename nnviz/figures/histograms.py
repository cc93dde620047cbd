"""Histograms of each layer's activations and gradients, side by side on shared vertical axes."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from nnviz.analysis.layer_statistics import LayerSamples, compute_rms, count_bins
from nnviz.arrays import Array
from nnviz.figures.axes import Axes, compute_ticks
from nnviz.figures.shapes import LEFT, RIGHT, Box, Circle, HitRegion, Line, Math, Path, Rect, Shape, Text
from nnviz.figures.theme import Color, Theme
from nnviz.figures.typesetting import measure_text_width
from nnviz.i18n import _
from nnviz.notation.markup import SUPERSCRIPTS
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import Quantity, Symbol

_BIN_COUNT = 27  # odd, so that 0 is the center of a bin in a symmetric range
_MAX_DECADES = 40
_TO_SUPERSCRIPT = str.maketrans(SUPERSCRIPTS | {"-": "⁻"})


def draw_layer_histograms(
    samples: LayerSamples, width: float, height: float, theme: Theme
) -> Iterator[Shape]:
    """Draw a column for each layer: its activations above, and the gradient of its weights below."""
    scale = min(1.6, max(1.0, min(width / 520, height / 420)))
    left, title_height, label_height = 42 * scale, 24 * scale, 22 * scale
    plot_height = max(20.0, height / 2 - title_height - label_height)
    upper, lower = (
        Rect(left, top + title_height, max(20.0, width - left - 8), plot_height) for top in (0, height / 2)
    )
    yield from _draw_activations(samples, upper, theme, scale)
    yield from _draw_gradients(samples, lower, theme, scale)


def _get_column(rect: Rect, l: int, samples: LayerSamples) -> Rect:
    column_width = rect.w / len(samples.activations)
    return rect._replace(x=rect.x + (l - 2) * column_width, w=column_width)


def _draw_activations(samples: LayerSamples, rect: Rect, theme: Theme, scale: float) -> Iterator[Shape]:
    nonempty = [values for values in samples.activations.values() if len(values)]
    # The largest 1% would stretch the axis, so they go into the end bins.
    high = max([1.0, *(float(np.quantile(np.abs(values), 0.99)) for values in nonempty)])
    has_negative_values = any(values.min() < 0 for values in nonempty)
    axes = Axes(rect, (0, 1), (-high if has_negative_values else 0.0, high))
    note = _("rows: {count}").format(count=samples.row_count)
    yield from _draw_title(_("Activations"), note, rect, theme, scale)
    ticks = compute_ticks(axes.y_range, max(2, min(5, int(rect.h / 24))))
    yield from _draw_grid(axes, ((y, _format_tick(y)) for y in ticks), theme, scale)
    for l, values in samples.activations.items():
        column, symbol = _get_column(rect, l, samples), Symbol(Quantity.ACTIVATION, l)
        # Exact zeros, which ReLU gives, have their own bar, so that they do not dwarf the other bins.
        counts = count_bins(values[values != 0], axes.y_range, _BIN_COUNT)
        zero_fraction = 1 - counts.sum() / len(values) if len(values) else 0.0
        yield from _draw_histogram(counts, column, theme.accent, theme)
        yield from _draw_zero_bar(zero_fraction, column, axes.to_page_point(0, 0)[1], theme.accent, scale)
        yield from _draw_column_label(symbol, l, column, theme, scale)
        if len(values):
            tooltip = _("{name}: mean {mean}, standard deviation {deviation}, {zeros:.0%} zeros").format(
                name=get_notation().format_text(symbol),
                mean=format_number(float(values.mean()), 3),
                deviation=format_number(float(values.std()), 3),
                zeros=zero_fraction,
            )
            yield HitRegion(column, None, tooltip)


def _draw_gradients(samples: LayerSamples, rect: Rect, theme: Theme, scale: float) -> Iterator[Shape]:
    """Draw |D| on a logarithmic axis. Exact zeros have a row of their own below it."""
    exponents = {l: np.log10(np.abs(D[D != 0])) for l, D in samples.gradients.items()}
    rms_by_layer = {l: compute_rms(D) for l, D in samples.gradients.items()}
    nonempty = [values for values in exponents.values() if len(values)] or [np.array([-1.0])]
    high = max(0, math.ceil(max(values.max() for values in nonempty)))
    # The smallest 2% would stretch the axis, so they go into the lowest bin.
    low = min(-4, math.floor(max(high - _MAX_DECADES, min(np.quantile(values, 0.02) for values in nonempty))))
    has_zeros = any(len(exponents[l]) < len(D) for l, D in samples.gradients.items())
    axes = Axes(rect._replace(h=rect.h - 14 * scale * has_zeros), (0, 1), (low, high))
    yield from _draw_title(_("Gradient size"), _describe_ratio(rms_by_layer), rect, theme, scale)
    ticks = range(high, low - 1, -math.ceil((high - low) / max(2, min(6, int(rect.h / 24)))))
    yield from _draw_grid(axes, ((k, _format_power(k)) for k in ticks), theme, scale)
    zero_y, rms_points = rect.y + rect.h - 3, []
    if has_zeros:
        yield Text(rect.x - 5, zero_y, "0", theme.muted, round(10 * scale), RIGHT)
    for l, D in samples.gradients.items():
        column, symbol = _get_column(rect, l + 1, samples), Symbol(Quantity.GRADIENT, l)
        counts, center = count_bins(exponents[l], axes.y_range, _BIN_COUNT), column.x + column.w / 2
        yield from _draw_histogram(counts, column._replace(h=axes.rect.h), theme.delta, theme)
        zero_fraction = 1 - len(exponents[l]) / max(1, len(D))
        yield from _draw_zero_bar(zero_fraction, column, zero_y, theme.delta, scale)
        if rms_by_layer[l]:
            rms_points.append((center, axes.to_page_point(0, max(low, math.log10(rms_by_layer[l])))[1]))
        yield from _draw_column_label(symbol, l + 1, column, theme, scale)
        tooltip = _("{name}: root mean square {rms}, {zeros:.0%} zeros").format(
            name=get_notation().format_text(symbol),
            rms=format_number(rms_by_layer[l], 3),
            zeros=zero_fraction,
        )
        yield HitRegion(column, None, tooltip)
    if len(rms_points) > 1:
        yield Path(rms_points, theme.text_color, 1.2)
    yield from (Circle(x, y, 2.6 * scale, theme.text_color, theme.surface) for x, y in rms_points)


def _describe_ratio(rms_by_layer: dict[int, float]) -> str:
    first, last = min(rms_by_layer, default=0), max(rms_by_layer, default=0)
    if first == last or not rms_by_layer[last]:
        return ""
    return _("● rms, first / last = {ratio}").format(
        ratio=format_number(rms_by_layer[first] / rms_by_layer[last], 2)
    )


def _format_power(exponent: int) -> str:
    return "10" + str(exponent).translate(_TO_SUPERSCRIPT) if exponent else "1"


def _format_tick(value: float) -> str:
    return format_number(value, 2)


def _draw_title(title: str, note: str, rect: Rect, theme: Theme, scale: float) -> Iterator[Shape]:
    y, size, right = rect.y - 14 * scale, round(11 * scale), rect.x + rect.w
    yield Text(6, y, title, theme.text_color, size, LEFT, is_bold=True)
    note_width = max(0, round(right - 16 - measure_text_width(title, size, True)))
    yield Text(right, y, note, theme.muted, round(10 * scale), RIGHT, max_width=note_width)


def _draw_grid(axes: Axes, ticks: Iterable[tuple[float, str]], theme: Theme, scale: float) -> Iterator[Shape]:
    for value, label in ticks:
        x, y = axes.to_page_point(0, value)
        yield Line(x, y, x + axes.rect.w, y, theme.border, 0)
        yield Text(x - 5, y, label, theme.muted, round(10 * scale), RIGHT)


def _get_max_bar_width(column: Rect) -> float:
    return min(0.86 * column.w, 110)


def _draw_histogram(counts: Array, column: Rect, color: Color, theme: Theme) -> Iterator[Shape]:
    """Draw the bins from the bottom up, centered in `column`. The fullest bin has the full width."""
    # Each run of nonempty bins is one outline.
    for start, end in np.flatnonzero(np.diff(counts > 0, prepend=False, append=False)).reshape(-1, 2):
        half_widths = (counts[start:end] / counts.max() * _get_max_bar_width(column) / 2).repeat(2)
        y = (column.y + column.h * (1 - np.arange(start, end + 1) / len(counts))).repeat(2)[1:-1]
        x = column.x + column.w / 2 + np.concatenate([half_widths, -half_widths[::-1], half_widths[:1]])
        outline = np.column_stack([x, np.concatenate([y, y[::-1], y[:1]])])
        yield Path(outline, color, 0, theme.blend_with_surface(color, 0.45))


def _draw_zero_bar(fraction: float, column: Rect, y: float, color: Color, scale: float) -> Iterator[Shape]:
    """Draw a solid bar whose width is the `fraction` of the values that are exactly 0."""
    if fraction:
        width = max(1.0, fraction * _get_max_bar_width(column))
        yield Box(Rect.from_center(column.x + column.w / 2, y, width, 4 * scale), color)


def _draw_column_label(symbol: Symbol, l: int, column: Rect, theme: Theme, scale: float) -> Iterator[Shape]:
    """Draw `symbol` below `column`. Narrow columns label only every second or third layer."""
    notation, size = get_notation(), round(13 * scale)
    label_width = measure_text_width(notation.format_text(symbol._replace(layer=2)), size) + 4
    if (l - 2) % math.ceil(label_width / column.w) == 0:
        x, y = column.x + column.w / 2, column.y + column.h + 13 * scale
        yield Math(x, y, notation.format_markup(symbol), theme.text_color, size)
