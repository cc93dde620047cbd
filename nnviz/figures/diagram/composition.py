"""Compose the network diagram from edges, units, titles and legend."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from nnviz.datasets.image_shape import ImageShape
from nnviz.figures.diagram import edges, labels, neurons
from nnviz.figures.diagram.layout import BOTTOM_MARGIN, Layout
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.shapes import LEFT, Box, Circle, Group, Line, Math, Path, Rect, Shape, Text, draw_arrow
from nnviz.figures.theme import Theme
from nnviz.figures.typesetting import measure_text_width, typeset_formula
from nnviz.i18n import _
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.notations import Notation
from nnviz.notation.symbols import Quantity, Symbol


def draw_diagram(scene: Scene, layout: Layout) -> list[Shape]:
    theme, columns = scene.theme, layout.columns
    shapes: list[Shape] = []
    for l, layer_edges in layout.edges.items():  # one Group per Θ, so an edit invalidates only that layer
        values = np.nan_to_num(scene.edge_values[l][layer_edges.j - 1, layer_edges.i])
        left = 0 if columns[l].is_tiled else columns[l].x
        bounds = Rect(left, 0, columns[l + 1].x - left, layout.height).with_margin(4)
        dimmed_mask = scene.compute_dimmed_mask(l, layer_edges.j, layer_edges.i)
        key = (layout, theme, scene.max_magnitude, values.tobytes(), dimmed_mask.tobytes())
        shapes.append(Group(key, partial(edges.draw_edges, scene, layout, l, values, dimmed_mask), bounds))
    image_shape = scene.project.data.image_shape
    return [
        *shapes,
        Group(
            (layout, scene),
            lambda: [*neurons.draw_units(scene, layout), *labels.draw_labels(scene, layout)],
        ),
        Group(
            (layout, theme, scene.matrix_symbol, scene.notation, image_shape),
            lambda: [
                *draw_layer_titles(layout, theme, scene.notation, image_shape),
                *_draw_legend(scene, layout),
            ],
        ),
    ]


def compute_page_scale(sizes: tuple[int, ...], width: float, height: float) -> float:
    """Return the zoom factor (at least 1) at which a network of `sizes` fills `width` × `height`."""
    row_count = min(max(sizes) + 1, 11)
    return max(1.0, min(width / max(720, 130 * len(sizes)), height / max(430, 82 + 46 * row_count)))


def draw_highlight(scene: Scene, layout: Layout, target: Unit | Weight) -> list[Shape]:
    """Draw the selection or hover highlight of `target`."""
    accent, image_rect, image_shape = (
        scene.theme.accent,
        layout.columns[1].image_rect,
        scene.project.data.image_shape,
    )
    source = Unit(target.l, target.i) if isinstance(target, Weight) else target
    if not (image_rect and image_shape and target.l == 1):
        return (
            edges.draw_edge_highlight(scene, layout, target)
            if isinstance(target, Weight)
            else neurons.draw_unit_outline(scene, layout, target, accent)
        )
    # An image input has no edges: highlight the source pixel and the weight's destination unit.
    shapes = neurons.draw_unit_outline(scene, layout, source, accent)
    if source.j:
        row, column, _channel = image_shape.get_position(source.j - 1)
        image_rect = image_rect.fit_aspect_ratio(image_shape.width, image_shape.height)
        size = image_rect.w / image_shape.width
        shapes.append(
            Box(Rect(image_rect.x + column * size, image_rect.y + row * size, size, size), None, accent, 1, 2)
        )
    return shapes + (
        neurons.draw_unit_outline(scene, layout, Unit(2, target.j), accent)
        if isinstance(target, Weight)
        else []
    )


def draw_layer_titles(
    layout: Layout, theme: Theme, notation: Notation, image_shape: ImageShape | None
) -> Iterator[Shape]:
    L = len(layout.sizes)
    min_gap = min(right.x - left.x for left, right in pairwise(layout.columns.values()))
    for l, column in layout.columns.items():
        size = layout.sizes[l - 1]
        title = _("input") if l == 1 else _("output") if l == L else _("hidden")
        number = l + notation.layer_offset
        if layout.has_symbols and (l > 1 or notation.has_input_layer):
            layer_name = _("layer {number}").format(number=number)
            title = f"{layer_name} · {title}" if min_gap > 170 else layer_name
        color = theme.text_color if layout.has_symbols else theme.muted
        yield Text(column.x, 15, title if min_gap > 60 else str(number), color, 12)
        if layout.has_symbols and l < L and min_gap > 170:
            markup = notation.format_markup(Symbol(Quantity.WEIGHT, l))
            yield Math((column.x + layout.columns[l + 1].x) / 2, 15, markup, color, 15)
        visible_count = len([j for j in column.units if j])
        if column.image_rect:
            x, y, side = column.image_rect[:3]
            caption = _("{count} pixels").format(count=size)
            if image_shape and image_shape.channels > 1:
                caption = f"{image_shape} = {size}"
            yield Text(column.x, y + side + 14, caption, theme.muted, 11)
            yield from draw_arrow(x + side + 7, y + side / 2, x + side + 33, y + side / 2, theme.muted)
            yield Math(
                x + side + 21,
                y + side / 2 - 16,
                notation.format_markup(Symbol(Quantity.WEIGHT, 1)),
                theme.muted,
                14,
            )
        elif visible_count < size:
            bottom = max(y for _x, y in column.units.values()) + column.r + 9
            yield Text(
                column.x,
                bottom,
                _("{shown} of {count} units").format(shown=visible_count, count=size),
                theme.muted,
                11,
            )
        if column.ellipsis_y is not None:
            yield from (Circle(column.x, column.ellipsis_y + dy, 1.5, theme.muted) for dy in (-6, 0, 6))
            if l == 1:
                yield from _draw_brace(column.x - column.r - layout.margins[0] - 2, layout, size, theme)


def _draw_brace(x: float, layout: Layout, count: int, theme: Theme) -> Iterator[Shape]:
    ys = [y for j, (_x, y) in layout.columns[1].units.items() if j]
    top, bottom = min(ys) - 10, max(ys) + 10
    center_y, x = (top + bottom) / 2, max(x, 8)
    points = [
        (x + 5, top),
        (x, top + 6),
        (x, center_y - 6),
        (x - 5, center_y),
        (x, center_y + 6),
        (x, bottom - 6),
        (x + 5, bottom),
    ]
    yield Path(points, theme.muted)
    yield Text(x, top - 9, str(count), theme.muted, 11, LEFT)


def _draw_legend(scene: Scene, layout: Layout) -> Iterator[Shape]:
    x, y = 16.0, layout.height - BOTTOM_MARGIN / 2 + 4
    theme, notation = scene.theme, scene.notation
    name = _("change") if scene.matrix_symbol == "change" else notation.format_markup(scene.edge_quantity)
    for sign, color in ((">", theme.positive), ("<", theme.negative)):
        yield Line(x, y, x + 26, y, color, 2.5, sign == "<")
        yield Math(x + 31, y, f"{name} {sign} 0", theme.muted, 13, LEFT)
        x += 47 + typeset_formula(f"{name} {sign} 0", 13).width
    if not layout.has_bias_units:
        yield edges.draw_bias_marker(x + 4, y, theme.muted)
        yield Text(x + 13, y, _("bias"), theme.muted, 11, LEFT)
        x += 29 + measure_text_width(_("bias"), 11)
    yield from (
        Circle(x + 5 + 8 * k, y, 5, theme.blend_with_surface(theme.positive, k * 0.46), theme.muted)
        for k in range(3)
    )
    yield Text(x + 32, y, _("activation"), theme.muted, 11, LEFT)
    x += 48 + measure_text_width(_("activation"), 11)
    symbol = notation.format_text(Quantity.ERROR)
    for text in (_("error {symbol}").format(symbol=symbol), symbol):
        if x + 22 + measure_text_width(text, 11) <= layout.width - 4:
            yield Box(Rect(x, y - 5, 16, 10), theme.delta, None, 5)
            yield Text(x + 22, y, text, theme.muted, 11, LEFT)
            break
