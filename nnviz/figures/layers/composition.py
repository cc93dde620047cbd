"""Compose the layer diagram from columns, titles, arrows and the detail of one unit."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from nnviz.analysis.kernels import describe_kernel
from nnviz.figures.diagram.dimming import apply_dimming
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.layers.arithmetic import draw_detail
from nnviz.figures.layers.colors import get_zero_color
from nnviz.figures.layers.columns import draw_column, draw_target_column
from nnviz.figures.layers.focus import Detail, Operation, get_layer_values, list_active_layers
from nnviz.figures.layers.labels import format_shape, get_layer_title
from nnviz.figures.layers.layout import Column, ColumnKind, LayerLayout, compute_layer_layout
from nnviz.figures.shapes import Box, Group, Line, Math, Rect, Shape, Text, draw_arrow
from nnviz.figures.typesetting import fit_font_size
from nnviz.i18n import _, ngettext
from nnviz.nn.activations import ACTIVATIONS
from nnviz.nn.layers import Convolution, Dense
from nnviz.nn.layers import Shape as LayerShape
from nnviz.nn.parameters import Unit, Weight
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.project.layer_editing import get_input_shape
from nnviz.project.project import Project
from nnviz.steps.windows import compute_receptive_field, get_window, is_transposed, locate_unit, to_upright

TITLE_Y, SUBTITLE_Y = 15, 31
MATCH_TOLERANCE = 0.02  # of the target's largest magnitude


def list_shapes(project: Project) -> tuple[LayerShape, ...]:
    """Return the displayed shape of each layer. An image is a picture even if the network takes a vector."""
    shapes = project.network.architecture.shapes
    return shapes if len(shapes[0]) == 3 else (get_input_shape(project.data), *shapes[1:])


def compute_layout(
    project: Project, width: float, height: float, element: Unit | Weight | None
) -> LayerLayout:
    """Return the layout in which the map of `element` is visible."""
    shapes = list_shapes(project)
    compute = partial(compute_layer_layout, shapes, is_transposed(project), round(width), round(height))
    layout = compute(None)
    if not (element and element.j):
        return layout
    is_weight = isinstance(element, Weight)
    l = element.l + is_weight
    channel = element.j - 1 if is_weight else locate_unit(shapes[l - 1], element.j)[0]
    column = layout.columns[l]
    return layout if column.get_tile(channel) else compute((l, channel - channel % len(column.tiles)))


def draw_layers(scene: Scene, layout: LayerLayout) -> list[Shape]:
    """Draw all but the detail. Each column is a Group, so that a view redraws it only when it changes."""
    trace, theme, active_layers = scene.trace, scene.theme, list_active_layers(scene)
    key = (layout, theme, trace, scene.step_key, scene.notation)

    def draw_layer(l: int) -> Iterable[Shape]:
        shapes = draw_column(scene, layout.columns[l], l)
        return shapes if l in active_layers else apply_dimming(shapes, theme)

    groups: list[Shape] = [
        Group(
            (layout, theme, trace.architecture, scene.step_key, scene.notation, trace.y is None),
            partial(_draw_annotations, scene, layout),
            Rect(0, 0, layout.width, layout.detail_rect.y),
        ),
        *(
            Group(key, partial(draw_layer, l), column.rect.with_margin(3))
            for l, column in layout.columns.items()
        ),
    ]
    if column := layout.target_column:
        groups.append(Group(key, partial(draw_target_column, scene, column), column.rect.with_margin(3)))
        groups += _draw_feedback(scene, layout, column)
    return groups


def build_detail_group(scene: Scene, detail: Detail, rect: Rect, title_indent: float = 0.0) -> Group:
    key = ((rect, detail.unit.l), scene.theme, scene.trace, detail, scene.notation, title_indent)
    return Group(key, partial(draw_detail, scene, detail, rect, title_indent), rect)


def _draw_annotations(scene: Scene, layout: LayerLayout) -> Iterator[Shape]:
    active_layers, theme = list_active_layers(scene), scene.theme
    for l in layout.columns:
        shapes = _draw_titles(scene, layout, l)
        yield from shapes if l in active_layers else apply_dimming(shapes, theme)
    for l, (left, right) in enumerate(pairwise(layout.columns.values()), 1):
        is_active = l in active_layers and l + 1 in active_layers
        shapes = _draw_connection(scene, l, left.rect, right.rect, is_active=is_active)
        yield from shapes if is_active else apply_dimming(shapes, theme)
    if column := layout.target_column:
        yield Text(column.x, TITLE_Y, _("Target"), theme.text_color, 12, is_bold=True)
        yield Math(column.x, SUBTITLE_Y, scene.notation.format_markup(Quantity.TARGET), theme.muted, 13)


def _get_title_size(scene: Scene, layout: LayerLayout) -> int:
    """Return the largest font size at which every title leaves room for the buttons beside it."""
    titles = (get_layer_title(layer) for layer in scene.trace.architecture.layers)
    columns = list(layout.columns.values())[1:]
    return min(fit_font_size(title, 12, column.width + 2, True) for title, column in zip(titles, columns))


def _draw_titles(scene: Scene, layout: LayerLayout, l: int) -> Iterator[Shape]:
    theme, column, architecture = scene.theme, layout.columns[l], scene.trace.architecture
    layer, max_width = architecture.layers[l - 2] if l > 1 else None, column.width + 6
    title = get_layer_title(layer, is_transposed(scene.project)) if layer else _("Input")
    subtitle = format_shape(column.shape, column.is_transposed)
    if layer and layer.activation != "linear":
        subtitle += " · " + _(ACTIVATIONS[layer.activation].title)
    yield Text(column.x, TITLE_Y, title, theme.text_color, _get_title_size(scene, layout), is_bold=True)
    yield Text(column.x, SUBTITLE_Y, subtitle, theme.muted, fit_font_size(subtitle, 11, max_width + 12))
    if layout.target_column and l == len(layout.columns):
        return  # the feedback is there
    is_delta, is_step_layer = get_layer_values(scene, l)[1], scene.step_key and scene.step_key.l == l
    step_kind = scene.step_key.kind if scene.step_key and is_step_layer else None
    quantity = (
        Quantity.WEIGHTED_INPUT
        if step_kind is StepKind.WEIGHTED_INPUT
        else Quantity.ERROR
        if is_delta and step_kind is not StepKind.WEIGHTED_DELTA
        else Quantity.ACTIVATION
    )
    markup = scene.notation.format_markup(Symbol(quantity, l))
    if step_kind is StepKind.WEIGHTED_DELTA:
        markup = f"∂/∂{markup}"
    yield Math(column.x, layout.bottom + 13, markup, theme.delta if is_delta else theme.text_color, 14)
    if count := math.prod(architecture.sizes.matrix_shapes.get(l - 1, (0,))):
        text = ngettext("{count:,} parameter", "{count:,} parameters", count).format(count=count)
        yield Text(column.x, layout.bottom + 28, text, theme.muted, fit_font_size(text, 10, max_width + 12))


def _draw_connection(scene: Scene, l: int, left: Rect, right: Rect, *, is_active: bool) -> Iterator[Shape]:
    theme, x, y = scene.theme, (left.x + left.w + right.x) / 2, left.y + left.h / 2
    is_backward = is_active and scene.step_key and scene.step_key.kind is StepKind.WEIGHTED_DELTA
    dx = min(17, (right.x - left.x - left.w) / 2 - 4) * (-1 if is_backward else 1)
    yield from draw_arrow(x - dx, y, x + dx, y, theme.delta if is_backward else theme.muted)
    if l in scene.trace.theta and scene.trace.architecture.layers[l - 1].has_weights:
        yield Math(x, y - 14, scene.notation.format_markup(Symbol(Quantity.WEIGHT, l)), theme.muted, 12)


def _draw_feedback(scene: Scene, layout: LayerLayout, target_column: Column) -> Iterator[Shape]:
    """Say what a single output kernel does, and how far the output is from the target."""
    trace, theme, column = scene.trace, scene.theme, layout.columns[len(layout.columns)]
    layer, y = trace.architecture.layers[-1], layout.bottom + 13
    max_width = target_column.x - column.x - 6

    def create_text(x: float, y: float, text: str, color: str, size: int) -> Text:
        return Text(x, y, text, color, fit_font_size(text, size, max_width))

    if isinstance(layer, Convolution):
        theta = trace.theta[trace.L - 1]
        if theta.shape == (1, 1 + math.prod(layer.window.size)):
            kernel = to_upright(scene.project, theta[0, 1:].reshape(layer.window.size))
            yield create_text(column.x, y, describe_kernel(kernel), theme.text_color, 12)
        text = ngettext("{count:,} parameter", "{count:,} parameters", theta.size).format(count=theta.size)
        yield create_text(column.x, y + 15, text, theme.muted, 10)
    if trace.y is not None:
        difference = float(np.abs(trace.h - trace.y).max())
        if difference <= MATCH_TOLERANCE * float(np.abs(trace.y).max()):
            yield create_text(target_column.x, y, "✓ " + _("The output matches"), theme.success, 12)
        else:
            text = _("Largest difference: {value}").format(value=format_number(difference, 3))
            yield create_text(target_column.x, y, text, theme.muted, 12)


def draw_receptive_field(scene: Scene, layout: LayerLayout, detail: Detail) -> Iterator[Shape]:
    """Outline the unit of `detail`, its inputs in the layer before, and its pixels in the input image."""
    (l, j), architecture, theme = detail.unit, scene.trace.architecture, scene.theme
    column, source, layer = layout.columns[l], layout.columns[l - 1], architecture.layers[l - 2]
    if not (unit_rect := column.get_unit_rect(j)):
        return
    channel = locate_unit(column.shape, j)[0]
    if isinstance(layer, Dense):
        source_rects = [source.rect.with_margin(2)]
    elif get_window(architecture, l):
        region = compute_receptive_field(architecture, detail.unit, l - 1)
        tiles = source.tiles if isinstance(layer, Convolution) else [source.get_tile(channel)]
        source_rects = [source.get_region_rect(tile, region) for tile in tiles if tile]
    else:
        source_rects = [rect for rect in [source.get_unit_rect(j)] if rect]
    line_color = theme.blend_with_surface(theme.accent, 0.6)
    for x, y, w, h in sorted(source_rects, key=lambda rect: (-rect.x, abs(rect.y - unit_rect.y)))[:1]:
        yield Line(x + w, y, unit_rect.x, unit_rect.y, line_color)
        yield Line(x + w, y + h, unit_rect.x, unit_rect.y + unit_rect.h, line_color)
    yield from (
        Box(rect, None, theme.accent, 0, 1.0 if isinstance(layer, Dense) else 1.5) for rect in source_rects
    )
    if l > 2 and len(column.shape) == 3:
        image = layout.columns[1]
        region = compute_receptive_field(architecture, detail.unit, 1).clip_to_shape(image.shape)
        yield from (
            Box(image.get_region_rect(tile, region), None, theme.accent, 0, 1.5) for tile in image.tiles
        )
    yield from draw_unit_outline(scene, layout, detail.unit)


def draw_unit_outline(scene: Scene, layout: LayerLayout, unit: Unit) -> Iterator[Shape]:
    has_target = unit.l == len(layout.columns) and scene.trace.y is not None
    for column in (layout.columns[unit.l], layout.target_column if has_target else None):
        if column and (rect := column.get_unit_rect(unit.j)):
            is_bar = column.kind is ColumnKind.BARS
            yield Box(rect.with_margin(0 if is_bar else 1), None, scene.theme.accent, 3 * is_bar, 1.5)


def draw_pending_positions(scene: Scene, layout: LayerLayout, detail: Detail) -> Iterator[Shape]:
    """Cover the pixels that a window has not yet reached, while it slides forward."""
    column = layout.columns[detail.unit.l]
    channel = locate_unit(column.shape, detail.unit.j)[0]
    own_tile, rect = column.get_tile(channel), column.get_unit_rect(detail.unit.j)
    if detail.operation is Operation.FORWARD and own_tile and rect:
        left, top, color = rect.x + rect.w - own_tile.x, rect.y - own_tile.y, get_zero_color(scene.theme)
        for x, y, w, h in column.tiles:
            yield Box(Rect(x + left, y + top, w - left, h - top), color)
            yield Box(Rect(x, y + top + rect.h, w, h - top - rect.h), color)
