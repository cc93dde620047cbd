"""A biological neuron above an artificial one, with corresponding parts in the same column and colour."""

import cmath
import math
from collections.abc import Iterator

import numpy as np

from nnviz.figures.shapes import Box, Circle, HitRegion, Line, Math, Path, Rect, Shape, Text, draw_arrow
from nnviz.figures.theme import Color, Theme
from nnviz.i18n import _
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.notations import Notation, get_notation
from nnviz.notation.number_format import format_number_markup
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.steps.step import Trace, elide_indices

PAGE_WIDTH, PAGE_HEIGHT = 300, 330
_COLUMN_EDGES = (4, 104, 196, 296)
_BODY_X, _CELL_Y, _UNIT_Y = 150, 96, 236


def draw_neuron_analogy(
    trace: Trace, unit: Unit, theme: Theme, notation: Notation | None = None
) -> list[Shape]:
    """Draw on a PAGE_WIDTH × PAGE_HEIGHT page. `unit` is any unit with inputs, and `trace` has its values."""
    notation = notation or get_notation()
    colors = theme.muted, theme.accent, theme.positive
    names = (_("dendrites"), _("inputs")), (_("cell body"), _("unit")), (_("axon"), _("output"))
    shapes: list[Shape] = []
    for left, right, color, (part_name, model_name) in zip(_COLUMN_EDGES, _COLUMN_EDGES[1:], colors, names):
        x = (left + right) / 2
        shapes += [
            Box(
                Rect(left + 2, 4, right - left - 4, PAGE_HEIGHT - 8),
                theme.blend_with_surface(color, 0.07),
                None,
                9,
            ),
            Text(x, 20, part_name, color, 13, is_bold=True),
            Text(x, PAGE_HEIGHT - 20, model_name, color, 13, is_bold=True),
            *draw_arrow(x, 158, x, 178, theme.blend_with_surface(color, 0.55)),
        ]
    return [*shapes, *_draw_cell(colors, theme), *_draw_unit(trace, unit, colors, theme, notation)]


def _draw_branch(start: complex, step: complex, depth: int, width: float, color: Color) -> Iterator[Shape]:
    """Draw a curved segment from `start` along `step`, then two thinner ones, `depth` times recursively."""
    t = np.linspace(0, 1, 8)
    points = start + step * (t + 0.09j * (-1) ** depth * np.sin(math.pi * t))
    yield Path(np.column_stack([points.real, points.imag]), color, width)
    yield Circle((start + step).real, (start + step).imag, width / 2, color)
    for angle, length in ((0.5, 0.66), (-0.42, 0.76)) if depth else ():
        yield from _draw_branch(
            start + step, step * cmath.rect(length, angle), depth - 1, 0.62 * width, color
        )


def _draw_cell(colors: tuple[Color, ...], theme: Theme) -> Iterator[Shape]:
    dendrite_color, body_color, axon_color = colors
    center, root_angles = complex(_BODY_X, _CELL_Y), (2.55, math.pi, -2.55)
    for angle in root_angles:
        step = cmath.rect(39, math.pi + 0.05 * math.remainder(angle - math.pi, math.tau))
        yield from _draw_branch(center + cmath.rect(33, angle), step, 3, 4.4, dendrite_color)
    xs = np.linspace(_BODY_X + 30, 262, 40)
    axon = np.column_stack([xs, _CELL_Y + 5 * np.sin((xs - xs[0]) / 13)])
    yield Path(axon, axon_color, 3)
    for start in (9, 19, 29):  # myelin sheaths
        yield Path(axon[start : start + 9], theme.blend_with_surface(axon_color, 0.5), 9)
    for angle in (-0.95, 0, 0.95):
        start_point, step = complex(*axon[-1]), cmath.rect(23, angle)
        yield from _draw_branch(start_point, step, 0, 2, axon_color)
        yield Circle((start_point + step).real, (start_point + step).imag, 3.4, axon_color)
    angles = np.linspace(-math.pi, math.pi, 160)
    radii = 23 + sum(
        14 * np.exp(38 * (np.cos(angles - angle) - 1)) for angle in (*root_angles, 0, 1.35, -1.25)
    )
    outline = center + radii * np.exp(1j * angles)
    fill = theme.blend_with_surface(body_color, 0.3)
    yield Path(np.column_stack([outline.real, outline.imag]), body_color, 1.6, fill)
    yield Circle(_BODY_X, _CELL_Y, 8, body_color)


def _draw_unit(
    trace: Trace, unit: Unit, colors: tuple[Color, ...], theme: Theme, notation: Notation
) -> Iterator[Shape]:
    l, j = unit
    input_color, unit_color, output_color = colors
    indices = elide_indices(trace.project.network.sizes[l - 2], 3)
    for position, index in enumerate(indices):
        y = _UNIT_Y + 38 * (position - (len(indices) - 1) / 2)
        if index is None:
            yield from (Circle(34, y + offset, 1.4, input_color) for offset in (-6, 0, 6))
            continue
        i = index + 1
        symbol = Symbol(Quantity.INPUT, None, i) if l == 2 else Symbol(Quantity.ACTIVATION, l - 1, i)
        yield Line(34, y, _BODY_X, _UNIT_Y, input_color, 2)
        yield Circle(34, y, 16, theme.surface, input_color, 1.4)
        yield Math(34, y, notation.format_markup(symbol), theme.text_color, 15 if l == 2 and i < 100 else 12)
        yield HitRegion(Rect.from_center(34, y, 32), Unit(l - 1, i))
        yield HitRegion(Rect(52, (2 * y + _UNIT_Y) / 3 - 10, 50, 20), Weight(l - 1, j, i))
    yield from draw_arrow(_BODY_X, _UNIT_Y, 284, _UNIT_Y, output_color, 2.2)
    yield Circle(_BODY_X, _UNIT_Y, 27, theme.blend_with_surface(unit_color, 0.3), unit_color, 1.6)
    z, a = Quantity.WEIGHTED_INPUT, Quantity.ACTIVATION
    yield Math(
        _BODY_X, _UNIT_Y, notation.format_markup(t"{Quantity.ACTIVATION_FUNCTION}({z})"), theme.text_color
    )
    for x, y, quantity, values in (
        (_BODY_X, _UNIT_Y + 44, z, trace.z[l]),
        (246, _UNIT_Y - 17, a, trace.get_activations(l)),
    ):
        value = format_number_markup(float(values[j - 1, 0]))
        yield Math(x, y, notation.format_markup(t"{quantity} = {value}"), theme.text_color, 14)
    yield HitRegion(Rect.from_center(_BODY_X, _UNIT_Y, 54), unit)


def get_analogy_unit(element: Unit | Weight | None) -> Unit:
    """Return the unit with inputs that the selected `element` belongs to, or else the first such unit."""
    if isinstance(element, Weight):
        return Unit(element.l + 1, element.j)
    return element if element and element.l > 1 and element.j else Unit(2, 1)
