"""The values of one layer, as feature maps, a strip of cells, or bars."""

from collections.abc import Iterator

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import predict_classes
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.layers.colors import (
    compute_limit,
    get_sign_colors,
    get_zero_color,
    render_input,
    render_values,
)
from nnviz.figures.layers.focus import get_layer_values
from nnviz.figures.layers.layout import LABELED_CELL_SIZE, Column, ColumnKind
from nnviz.figures.shapes import LEFT, RIGHT, Box, Image, Line, Rect, Shape, Text
from nnviz.figures.theme import Theme, pack_pixels, to_rgb
from nnviz.figures.typesetting import fit_font_size, measure_text_width
from nnviz.nn.layers.dropout import DropoutBuffers
from nnviz.notation.number_format import format_compact_number
from nnviz.steps.windows import to_upright

BAR_VALUE_WIDTH, MAX_BAR_NAME_WIDTH = 34, 46
SATURATION_FRACTION = 0.7  # of a hidden layer's largest magnitude, from which a map has its full colour


def get_dropout_factors(scene: Scene, l: int) -> Array | None:
    """Return 0 or 1/(1 − rate) for each unit of layer `l`, or None unless dropout has drawn a mask there."""
    buffers = scene.trace.propagation.buffers.get(l)
    factors = buffers.factors if isinstance(buffers, DropoutBuffers) else None
    return factors[:, 0] if isinstance(factors, np.ndarray) else None


def draw_column(scene: Scene, column: Column, l: int) -> Iterator[Shape]:
    theme, trace, (values, is_delta) = scene.theme, scene.trace, get_layer_values(scene, l)
    yield from _draw_stack(column, theme)
    if values is None:
        yield from (Box(tile, get_zero_color(theme)) for tile in column.tiles)
        return
    if is_delta:
        values = values * trace.error_scale
    if column.kind is ColumnKind.BARS:
        yield from _draw_bars(scene, column, values, is_delta=is_delta)
        return
    if l == 1 and len(column.shape) == 3:
        pixels = render_input(values.reshape(column.shape), theme)
    else:
        # The output shares its colour scale with the target, so that equal maps look equal.
        has_target = l == trace.L and not is_delta and trace.y is not None
        limit = compute_limit(values, *([trace.y] if has_target and trace.y is not None else []))
        has_numbers = column.kind is ColumnKind.STRIP and column.rect.w == LABELED_CELL_SIZE[0]
        colors = get_sign_colors(theme, is_delta=is_delta)
        if l < trace.L and column.kind is ColumnKind.MAPS:
            limit *= SATURATION_FRACTION
        pixels = render_values(values, limit, theme, colors, 0.5 if has_numbers else 1.0)
        if (factors := get_dropout_factors(scene, l)) is not None:
            pixels[factors == 0] = pack_pixels(to_rgb(theme.blend_with_surface(theme.error, 0.4)))
    if column.kind is ColumnKind.STRIP:
        yield from _draw_strip(column, values, pixels, theme)
    else:
        yield from _draw_maps(scene, column, pixels)


def draw_target_column(scene: Scene, column: Column) -> Iterator[Shape]:
    trace, theme = scene.trace, scene.theme
    yield from _draw_stack(column, theme)
    if trace.y is None:
        yield from (Box(tile, get_zero_color(theme)) for tile in column.tiles)
    else:
        yield from _draw_maps(scene, column, render_values(trace.y, compute_limit(trace.h, trace.y), theme))


def _draw_maps(scene: Scene, column: Column, pixels: Array) -> Iterator[Shape]:
    maps = to_upright(scene.project, pixels.reshape(-1, *column.shape[1:]))
    for channel, tile in zip(column.channels, column.tiles):
        yield Image(tile, maps[channel], is_smooth=maps.shape[2] > 2 * tile.w)


def _draw_stack(column: Column, theme: Theme) -> Iterator[Shape]:
    if column.stack:
        x, y, w, h = column.stack
        edge_color, text = (
            theme.blend_with_surface(theme.muted, 0.5),
            f"+{column.shape[0] - len(column.tiles)}",
        )
        yield from (
            Box(Rect(x + offset, y + offset, w - 4, h - 4), theme.surface, edge_color) for offset in (4, 2, 0)
        )
        yield Text(x + w / 2 - 2, y + h / 2 - 2, text, theme.muted, fit_font_size(text, 11, w - 6))


def _draw_strip(column: Column, values: Array, pixels: Array, theme: Theme) -> Iterator[Shape]:
    (row_count, column_count), (x, y, w, h) = column.grid_size, column.rect
    cells = np.full(row_count * column_count, pack_pixels(to_rgb(theme.surface)))
    cells[: len(pixels)] = pixels
    yield Image(column.rect, cells.reshape(column_count, row_count).T, is_smooth=False)
    if h / row_count >= 6:
        for row in range(1, row_count):
            yield Line(x, y + h * row / row_count, x + w, y + h * row / row_count, theme.surface)
        for k in range(1, column_count):
            yield Line(x + w * k / column_count, y, x + w * k / column_count, y + h, theme.surface)
    if w == LABELED_CELL_SIZE[0]:
        for row, text in enumerate(map(format_compact_number, values.tolist())):
            size = fit_font_size(text, 11, w - 2)
            yield Text(x + w / 2, y + h * (row + 0.5) / row_count, text, theme.text_color, size)


def _draw_bars(scene: Scene, column: Column, values: Array, *, is_delta: bool) -> Iterator[Shape]:
    """Draw a bar for each output. The predicted class is bold, and the true class is outlined."""
    theme, trace, data, (x, y, w, h) = scene.theme, scene.trace, scene.project.data, column.rect
    names = data.classes[-len(values) :] or [output.name for output in data.outputs]
    is_multiclass = data.task == "classes" and len(values) > 1
    predicted_index = int(predict_classes(trace.h.T)[0]) if is_multiclass else None
    true_index = int(trace.y.argmax()) if is_multiclass and trace.y is not None else None
    name_width = min(MAX_BAR_NAME_WIDTH, max(measure_text_width(name[:40], 12, True) for name in names)) + 2
    left, length = x + name_width + 5, w - name_width - 8 - BAR_VALUE_WIDTH
    is_probability = (
        not is_delta and trace.architecture.output != "linear" and (values == trace.h[:, 0]).all()
    )
    limit, row_height = 1.0 if is_probability else compute_limit(values), h / len(values)
    font_size, colors = min(12, int(row_height) - 1), get_sign_colors(theme, is_delta=is_delta)
    for k, (name, value) in enumerate(zip(names, values.tolist())):
        center_y, is_predicted = y + row_height * (k + 0.5), k == predicted_index
        bar = Rect(left, center_y - 0.3 * row_height, length, 0.6 * row_height)
        text_color = theme.text_color if is_predicted or not is_multiclass else theme.muted
        yield Text(
            x + name_width, center_y, name, text_color, font_size, RIGHT, is_predicted, int(name_width)
        )
        yield Box(bar, get_zero_color(theme))
        yield Box(bar._replace(w=length * min(1.0, abs(value) / limit)), colors[value >= 0])
        if k == true_index:
            yield Box(bar.with_margin(1.5), None, theme.success, 2, 1.5)
        text = f"{value:.2f}" if is_probability else format_compact_number(value)
        size = fit_font_size(text, font_size - 1, BAR_VALUE_WIDTH - 2, is_predicted)
        yield Text(left + length + 5, center_y, text, text_color, size, LEFT, is_predicted)
