"""The diagram's δ badges, captions and edge labels, positioned so that none overlaps anything else."""

from collections.abc import Iterable, Iterator

import numpy as np

from nnviz.figures.diagram.dimming import apply_dimming
from nnviz.figures.diagram.edges import draw_weight_label
from nnviz.figures.diagram.layout import TOP_MARGIN, Layout
from nnviz.figures.diagram.neurons import format_activation, get_unit_rect
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.diagram.unit_maps import has_unit_maps
from nnviz.figures.shapes import Box, Math, Rect, Shape, Text
from nnviz.figures.theme import Color
from nnviz.figures.typesetting import measure_text_width, typeset_formula
from nnviz.i18n import _
from nnviz.logic.gates import compute_unit_labels, has_gate_targets
from nnviz.nn.parameters import Unit
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import Quantity, Symbol

ONE_LABEL_GAP, TWO_LABEL_GAP = 24, 46  # the gaps between units, in pixels, that hold one and two labels
LEGEND_HEIGHT = 20

type Label = list[Shape]  # the first shape is a Box that bounds the others


def _get_label_rect(label: Label) -> Rect:
    assert isinstance(label[0], Box)
    return label[0].rect


class _LabelAllocator:
    """Assigns page area to labels, in order of priority."""

    def __init__(self, layout: Layout) -> None:
        self._occupied_rects = list(_list_fixed_rects(layout))
        self._edge_label_rects = list(map(layout.get_label_rect, layout.labels))

    def allocate_label(self, candidates: Iterable[Label], own_rect: Rect | None = None) -> Label:
        """Return the first of `candidates` that fits, or []. A candidate may overlap `own_rect`.

        Candidates that leave room for the other edge labels take precedence.
        """
        selected_label: Label = []
        for label in filter(None, candidates):
            rect = _get_label_rect(label)
            if not any(rect.intersects(other) and other != own_rect for other in self._occupied_rects):
                if not any(rect.intersects(other) and other != own_rect for other in self._edge_label_rects):
                    selected_label = label
                    break
                selected_label = selected_label or label
        if selected_label:
            self._occupied_rects.append(_get_label_rect(selected_label))
        return selected_label


def _list_fixed_rects(layout: Layout) -> Iterator[Rect]:
    """Yield the bounds of the titles, the legend, the units, their names and their counts."""
    yield Rect(0, 0, layout.width, TOP_MARGIN - 5)
    yield Rect(0, layout.height - LEGEND_HEIGHT, layout.width, LEGEND_HEIGHT)
    for l, column in layout.columns.items():
        for j, (x, y) in column.units.items():
            yield get_unit_rect((x, y), column, Unit(l, j))
            if j and l in (1, len(layout.sizes)):
                yield Rect(
                    0 if l == 1 else x + column.r, y - 12, x - column.r if l == 1 else layout.width, 24
                )
        if column.image_rect:
            yield column.image_rect._replace(w=column.image_rect.w + 36)
        elif sum(map(bool, column.units)) < layout.sizes[l - 1]:
            yield Rect.from_center(column.x, max(y for _x, y in column.units.values()) + column.r + 9, 96, 14)


def draw_labels(scene: Scene, layout: Layout) -> Iterator[Shape]:
    """Draw δ badges, then captions, then edge labels. A label for which no room remains is omitted."""
    allocator, theme = _LabelAllocator(layout), scene.theme
    units = [Unit(l, j) for l, column in layout.columns.items() for j in column.units if j]
    deltas = {
        unit: float(scene.trace.get_errors(unit.l)[unit.j - 1, 0]) for unit in units if scene.has_delta(unit)
    }
    for unit in sorted(deltas, key=lambda unit: (scene.is_unit_dimmed(unit), -abs(deltas[unit]))):
        column = layout.columns[unit.l]
        label = allocator.allocate_label(
            _list_delta_badges(scene, layout, unit, deltas[unit]),
            get_unit_rect(column.units[unit.j], column, unit) if column.is_tiled else None,
        )
        yield from apply_dimming(label, theme) if scene.is_unit_dimmed(unit) else label

    captions, delta_layers, has_maps = (
        _build_captions(scene),
        {l for l, _j in deltas},
        has_unit_maps(scene.project),
    )
    for unit in units:
        column, labels = layout.columns[unit.l], []
        gap = column.spacing - 2 * column.r
        if column.is_tiled or (unit.l in delta_layers and gap < TWO_LABEL_GAP and unit.l < scene.trace.L):
            continue
        if has_maps and gap >= ONE_LABEL_GAP:
            labels += allocator.allocate_label([_draw_activation_label(scene, layout, unit)])
        if unit in captions:
            labels += allocator.allocate_label(_list_caption_badges(scene, layout, unit, captions[unit]))
        yield from apply_dimming(labels, theme) if scene.is_unit_dimmed(unit) else labels

    for weight in dict.fromkeys([*layout.labels, *sorted(scene.project.locks)]):
        label = allocator.allocate_label(
            (draw_weight_label(scene, layout, weight, font_size=size) for size in (12, 11, 10, 9)),
            layout.get_label_rect(weight) if weight in layout.labels else None,
        )
        is_dimmed = (
            label and scene.compute_dimmed_mask(weight.l, np.array([weight.j]), np.array([weight.i]))[0]
        )
        yield from apply_dimming(label, theme) if is_dimmed else label


def _build_captions(scene: Scene) -> dict[Unit, str]:
    """Return the gate and twin captions. A unit is "undecided" only if the targets are named gates."""
    captions = compute_unit_labels(scene.project) if scene.has_gates and scene.has_gate_captions else {}
    if captions and not has_gate_targets(scene.project.data):
        captions = {unit: text for unit, text in captions.items() if text != _("undecided")}
    has_several_groups = len(set(scene.identical_units.values())) > 1
    return captions | {
        unit: _("twins {number}").format(number=number) if has_several_groups else _("twins")
        for unit, number in scene.identical_units.items()
    }


def _measure_badge_width(text: str, size: int) -> float:
    return min(measure_text_width(text, size, True), 170) + size


def _draw_badge(x: float, y: float, text: str, text_color: Color, fill: Color, size: int) -> Label:
    return [
        Box(Rect.from_center(x, y, _measure_badge_width(text, size), size + 6), fill, None, 8),
        Text(x, y, text, text_color, size, is_bold=True, max_width=172),
    ]


def _list_delta_badges(scene: Scene, layout: Layout, unit: Unit, delta: float) -> Iterator[Label]:
    """Yield the candidate badges of `delta`: above `unit`, then beside it; on it if it is a tile."""
    column, colors = layout.columns[unit.l], (scene.theme.surface, scene.theme.delta)
    (x, y), short_text = column.units[unit.j], format_number(delta, 2 if abs(delta) >= 0.01 else 1)
    if column.is_tiled:
        yield from (_draw_badge(x, y, short_text, *colors, size) for size in (9, 8))
        return
    if column.spacing - 2 * column.r >= ONE_LABEL_GAP:
        name = scene.notation.format_text(Quantity.ERROR)
        for digits in (5, 3) if column.spacing > 100 else (3,):
            text = f"{name} = {format_number(delta, digits)}"
            # The label of a separate bias is to the left of the badge.
            dx = (
                0
                if layout.has_bias_units
                else max(0, _measure_badge_width(text, 11) / 2 - 0.8 * column.r + 16)
            )
            if not dx or x + dx + _measure_badge_width(text, 11) / 2 < layout.width:
                yield _draw_badge(x + dx, y - column.r - 13, text, *colors, 11)
    offset = column.r + 5 + _measure_badge_width(short_text, 10) / 2
    yield from (_draw_badge(x + dx, y, short_text, *colors, 10) for dx in (-offset, offset))


def _list_caption_badges(scene: Scene, layout: Layout, unit: Unit, text: str) -> Iterator[Label]:
    """Yield the candidates for the caption `text`: below `unit`, then beside it."""
    theme, column = scene.theme, layout.columns[unit.l]
    color = theme.muted if text == _("undecided") else theme.accent
    color = theme.text_color if unit in scene.identical_units else color
    (x, y), offset = column.units[unit.j], column.r + 4 + _measure_badge_width(text, 11) / 2
    positions = [(x, y + column.r + 11)] * (not column.is_compact) + [(x + offset, y), (x - offset, y)]
    for position in positions:
        yield _draw_badge(*position, text, color, theme.blend_with_surface(color, 0.12), 11)


def _draw_activation_label(scene: Scene, layout: Layout, unit: Unit) -> Label:
    """Draw the symbol and the value of `unit` below its activation map."""
    column = layout.columns[unit.l]
    parts = [scene.notation.format_markup(Symbol(Quantity.ACTIVATION, *unit))] * (unit.l > 1)
    a = float(scene.trace.get_activations(unit.l)[unit.j - 1, 0])
    if scene.has_activation(unit) and np.isfinite(a):
        parts.append(format_activation(a))
    markup, x, y = " = ".join(parts), column.x, column.units[unit.j][1] + column.r + 13
    return [
        Box(Rect.from_center(x, y, typeset_formula(markup, 13).width + 4, 19), scene.theme.surface),
        Math(x, y + 1, markup, scene.theme.text_color, 13),
    ]
