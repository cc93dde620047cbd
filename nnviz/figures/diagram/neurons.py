"""The diagram's neurons and bias units, with their values and names."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.preprocessing import format_subscript
from nnviz.figures.diagram.dimming import apply_dimming
from nnviz.figures.diagram.layout import Column, Layout
from nnviz.figures.diagram.scene import MAX_NAME_WIDTH, Scene
from nnviz.figures.diagram.unit_maps import has_unit_maps, render_unit_maps
from nnviz.figures.images import render_example_image, render_weight_images
from nnviz.figures.shapes import LEFT, RIGHT, Box, Circle, Image, Math, Rect, Shape, Text, draw_arrow
from nnviz.figures.theme import Color
from nnviz.figures.typesetting import fit_font_size
from nnviz.nn.parameters import Unit
from nnviz.nn.step_kinds import PHASE_BY_STEP_KIND, Phase
from nnviz.notation.hidden_values import is_hidden
from nnviz.notation.notations import Notation, get_notation
from nnviz.notation.number_format import format_compact_number
from nnviz.notation.symbols import Quantity, Symbol


def format_activation(a: float) -> str:
    return (
        f"{a:.2f}".replace("-0.00", "0.00").replace("-", "−")
        if abs(a) < 10 and a % 1 and not is_hidden(a)
        else format_compact_number(a)
    )


def is_square(scene: Scene, column: Column, unit: Unit) -> bool:
    return unit.j > 0 and (column.is_tiled or has_unit_maps(scene.project))


def draw_unit_outline(
    scene: Scene, layout: Layout, unit: Unit, color: Color, width: float = 2.5
) -> list[Shape]:
    """Draw an outline just outside `unit`, or nothing if it is not visible."""
    center, column = layout.get_unit_center(unit), layout.columns[unit.l]
    if center is None:
        return []
    if unit.j == 0 or is_square(scene, column, unit):
        return [
            Box(get_unit_rect(center, column, unit).with_margin(3), None, color, 7 if unit.j else 10, width)
        ]
    return [Circle(*center, column.r + 3.5, None, color, width)]


def get_unit_rect(center: tuple[float, float], column: Column, unit: Unit) -> Rect:
    side = 2 * column.r
    return (
        Rect.from_center(*center, side)
        if unit.j
        else Rect.from_center(*center, max(22, 0.72 * side), max(16, 0.54 * side))
    )


def draw_units(scene: Scene, layout: Layout) -> Iterator[Shape]:
    project, theme = scene.project, scene.theme
    visible_units = {l: [j for j in column.units if j] for l, column in layout.columns.items()}
    activation_maps = render_unit_maps(project, theme, visible_units) if has_unit_maps(project) else {}
    for l, column in layout.columns.items():
        if column.image_rect:
            pixels = render_example_image(project.data, scene.trace.get_activations(1)[:, 0], theme)
            rect = column.image_rect.fit_aspect_ratio(*pixels.shape[::-1])
            shapes: Iterable[Shape] = (Image(rect, pixels, is_smooth=False), Box(rect, None, theme.muted))
            yield from apply_dimming(shapes, theme) if scene.is_unit_dimmed(Unit(1, 1)) else shapes
        if column.is_tiled:  # so that no edge shows between the tiles
            yield from (
                Box(Rect.from_center(*column.units[j], column.spacing + 1), theme.surface)
                for j in visible_units[l]
                if l < scene.trace.L
            )
        a = scene.trace.get_activations(l)[:, 0]
        max_activation = max(1.0, float(np.abs(a).max()))
        unit_images = dict(
            zip(
                visible_units[l],
                render_weight_images(project, visible_units[l], theme)
                if column.is_tiled
                else activation_maps.get(l, ()),
            )
        )
        for j in column.units:
            shapes = _draw_unit(scene, layout, Unit(l, j), a, max_activation, unit_images.get(j))
            yield from apply_dimming(shapes, theme) if scene.is_unit_dimmed(Unit(l, j)) else shapes


def _draw_unit(
    scene: Scene, layout: Layout, unit: Unit, a: Array, max_activation: float, unit_image: Array | None
) -> Iterator[Shape]:
    """Draw `unit` and its input or output name. `a` holds the activations of its layer."""
    theme, column, (l, j) = scene.theme, layout.columns[unit.l], unit
    x, y = column.units[j]
    if scene.step_key and scene.is_active(unit):
        is_forward = PHASE_BY_STEP_KIND[scene.step_key.kind] in (Phase.FORWARD, Phase.COST)
        color = theme.blend_with_surface(theme.accent if is_forward else theme.delta, 0.45)
        yield from draw_unit_outline(scene, layout, unit, color, 1.5 if column.is_tiled else 4)
    if j == 0:
        text_color = theme.muted if scene.has_activation(unit) else theme.border
        yield Box(get_unit_rect((x, y), column, unit), theme.window, text_color, 7)
        yield Text(x, y, "+1", text_color, 13 if column.r > 20 else 10, is_bold=True)
        return
    value = float(a[j - 1]) if scene.has_activation(unit) and math.isfinite(a[j - 1]) else None
    if unit_image is None:
        yield from _draw_neuron(scene, column, unit, value, max_activation)
    else:
        yield from _draw_image_unit(scene, column, unit, value, max_activation, unit_image)
    if column.is_tiled and unit in scene.identical_units:
        yield Box(get_unit_rect((x, y), column, unit), None, theme.text_color, width=2)
    if l == scene.trace.L:
        yield from _draw_output(scene, column, j, value)
    elif l == 1:
        yield draw_input_name(
            scene.project.data,
            j,
            x - column.r - 9,
            y,
            theme.text_color,
            19,
            RIGHT,
            MAX_NAME_WIDTH,
            scene.notation,
        )


def _draw_neuron(
    scene: Scene, column: Column, unit: Unit, a: float | None, max_activation: float
) -> Iterator[Shape]:
    theme, (x, y), r = scene.theme, column.units[unit.j], column.r
    strength = 0.0 if a is None or is_hidden(a) else abs(a) / max_activation
    fill = theme.blend_with_surface(theme.get_sign_color(a or 0), 0.92 * strength)
    text_color = theme.surface if strength > 0.68 else theme.text_color
    yield Circle(
        x,
        y,
        r,
        fill,
        theme.text_color if a is not None else theme.blend_with_surface(theme.muted, 0.6),
        1.3 if r > 18 else 1.0,
    )
    has_symbol = r >= 23 and unit.l > 1
    if has_symbol:
        yield Math(
            x,
            y - 8 * (a is not None),
            scene.notation.format_markup(Symbol(Quantity.ACTIVATION, *unit)),
            text_color,
            17,
        )
    if a is not None and r >= 11:
        size = 11 if has_symbol else 15 if r >= 23 else 11 if r >= 15 else 9
        text, is_bold = format_activation(a), r >= 15
        yield Text(
            x,
            y + 13 * has_symbol,
            text,
            text_color,
            fit_font_size(text, size, 2 * r, is_bold),
            is_bold=is_bold,
        )


def _draw_image_unit(
    scene: Scene, column: Column, unit: Unit, a: float | None, max_activation: float, unit_image: Array
) -> Iterator[Shape]:
    """Draw `unit_image`, with the activation `a` as a bar along its bottom edge."""
    theme, (x, y) = scene.theme, column.units[unit.j]
    rect = get_unit_rect((x, y), column, unit)
    left, top, side = round(rect.x), round(rect.y), round(rect.w)  # pixel-aligned: sharper and faster
    yield Box(Rect(left, top, side, side), theme.blend_with_surface(theme.muted, 0.55))
    yield Image(Rect(left + 1, top + 1, side - 2, side - 5), unit_image)
    if a and not is_hidden(a):
        yield Box(
            Rect(left, top + side - 4, round(side * abs(a) / max_activation), 4),
            theme.text_color if a > 0 else theme.negative,
        )


def draw_input_name(
    data: Dataset,
    j: int,
    x: float,
    y: float,
    text_color: Color,
    size: int,
    align: float,
    max_width: int,
    notation: Notation | None = None,
) -> Shape:
    """Return the label of input `j`: its column name, or a typeset xⱼ for a default name."""
    notation = notation or get_notation()
    name = data.preprocessor.input_names[j - 1]
    if name == format_subscript("x", j):
        return Math(x, y, notation.format_markup(Symbol(Quantity.INPUT, row=j)), text_color, size, align)
    return Text(x, y, name, text_color, round(0.7 * size), align, max_width=max_width)


def _draw_output(scene: Scene, column: Column, j: int, a: float | None) -> Iterator[Shape]:
    theme, data, (x, y) = scene.theme, scene.project.data, column.units[j]
    x += column.r + 7
    if len(data.outputs) == 1:
        yield from draw_arrow(x, y, x + 20, y, theme.text_color)
        yield Math(x + 25, y, scene.notation.format_markup(Quantity.HYPOTHESIS), theme.text_color, 19, LEFT)
        return
    a = None if a is None or is_hidden(a) else a
    is_predicted = a is not None and data.task == "classes" and j - 1 == scene.trace.h.argmax()
    if data.task == "classes":
        yield Box(Rect(x, y - 5, 44, 10), theme.window, None, 3)
        if a is not None and a > 0.01:
            color = theme.positive if data.image_shape else theme.get_class_color(j - 1, len(data.classes))
            yield Box(Rect(x, y - 5, 44 * min(a, 1), 10), color, None, 3)
        x += 50
    if data.outputs[j - 1].name == format_subscript(
        "y", j
    ):  # y denotes the target, so label the prediction h
        yield Math(
            x, y, scene.notation.format_markup(Symbol(Quantity.OUTPUT, row=j)), theme.text_color, 19, LEFT
        )
        return
    text_color = theme.text_color if is_predicted or data.task != "classes" else theme.muted
    yield Text(x, y, data.outputs[j - 1].name, text_color, 13, LEFT, is_predicted, MAX_NAME_WIDTH + 8)
