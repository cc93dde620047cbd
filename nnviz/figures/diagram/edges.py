"""The diagram's edges, weight labels and animated signal pulses."""

from collections.abc import Iterator

import numpy as np

from nnviz.arrays import Array
from nnviz.figures.diagram.dimming import DIMMED_STRENGTH
from nnviz.figures.diagram.layout import LABEL_HEIGHT, SYMBOL_HEIGHT, Layout
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.shapes import HAIRLINE, Box, Circle, Line, Math, Rect, Shape, Text
from nnviz.figures.theme import Color
from nnviz.figures.typesetting import measure_text_width, typeset_formula
from nnviz.nn.parameters import Weight
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.number_format import format_compact_number
from nnviz.notation.symbols import Symbol
from nnviz.steps.step import StepKey

MAX_EDGES = 500  # per layer; the largest magnitudes are drawn
MAX_WIDE_EDGES = 80  # above this count, small weights are hairlines, which draw four times faster
MAX_PULSES = 120


def _compute_edge_style(
    scene: Scene, value: float, strength: float, max_width: float
) -> tuple[Color, float, bool]:
    """Return (color, width, is_dashed). Dashes identify a negative `value` independently of colour."""
    theme = scene.theme
    if not value:
        return theme.blend_with_surface(theme.muted, 0.35), HAIRLINE, False
    width = round((0.8 + (max_width - 0.8) * strength) * 4) / 4 if max_width else HAIRLINE
    min_strength = 0.42 if max_width > 4 else 0.2
    return (
        theme.blend_with_surface(
            theme.get_sign_color(value), min_strength + (0.95 - min_strength) * strength
        ),
        width,
        value < 0,
    )


def _get_max_edge_width(layout: Layout) -> float:
    max_edge_count = max(len(edges.j) for edges in layout.edges.values())
    return 5.5 if max_edge_count <= 24 else 3.5 if max_edge_count <= 120 else 2.0


def draw_edges(scene: Scene, layout: Layout, l: int, values: Array, dimmed_mask: Array) -> Iterator[Shape]:
    """Draw up to `MAX_EDGES` edges of Θ⁽ˡ⁾ with the largest abs(`values`), in ascending order.

    The edges in `dimmed_mask` are dimmed, and drawn first.
    """
    max_width, counts = _get_max_edge_width(layout), [len(edges.j) for edges in layout.edges.values()]
    wide_count = (
        len(values) if sum(counts) <= MAX_WIDE_EDGES else MAX_WIDE_EDGES // 2 // sum(map(bool, counts))
    )
    order = np.argsort(np.abs(values), kind="stable")[
        -MAX_EDGES // (6 if layout.columns[l].is_tiled else 1) :
    ]
    rows = np.column_stack([values[order], dimmed_mask[order], layout.edges[l].endpoints[order]]).tolist()
    hairline_threshold = (
        abs(rows[-wide_count - 1][0]) if len(rows) > wide_count else -1.0
    )  # ties get the same width
    for value, is_dimmed, x1, y1, x2, y2 in sorted(rows, key=lambda row: -row[1]):
        color, width, is_dashed = _compute_edge_style(
            scene,
            value,
            min(1.0, abs(value) / scene.max_magnitude),
            max_width * (abs(value) > hairline_threshold),
        )
        if is_dimmed:
            color = scene.theme.blend_with_surface(color, DIMMED_STRENGTH)
        yield Line(x1, y1, x2, y2, color, width, is_dashed)
    edges = layout.edges[l]
    for k in np.flatnonzero((edges.i == 0) & (not layout.has_bias_units)).tolist():
        color = _compute_edge_style(scene, values[k], min(1.0, abs(values[k]) / scene.max_magnitude), 5.5)[0]
        color = scene.theme.blend_with_surface(color, DIMMED_STRENGTH) if dimmed_mask[k] else color
        yield draw_bias_marker(edges.endpoints[k, 0], edges.endpoints[k, 1], color)


def draw_bias_marker(x: float, y: float, color: Color) -> Shape:
    return Box(Rect.from_center(x, y, 7), color, None, 1.5)


def draw_lock_icon(x: float, y: float, color: Color) -> list[Shape]:
    return [
        Circle(x, y - 2, 2.6, None, color, 1.3),
        Box(Rect.from_center(x, y + 1.8, 8, 6), color, None, 1.2),
    ]


def draw_weight_label(
    scene: Scene, layout: Layout, weight: Weight, outline: Color | None = None, font_size: int = 12
) -> list[Shape]:
    """Draw the value or symbol of `weight`; only a lock icon if it has no label position or `outline`."""
    theme, (l, j, i), position = scene.theme, weight, layout.get_label_position(weight)
    if position is None:
        return []
    x, y = position
    if weight not in layout.labels and not outline:
        return [Box(Rect.from_center(x, y, 14), theme.surface, None, 7), *draw_lock_icon(x, y, theme.muted)]
    value, is_locked = float(scene.edge_values[l][j - 1, i]), weight in scene.project.locks
    if scene.has_symbols:
        markup = scene.notation.format_markup(Symbol(scene.edge_quantity, *weight))
        rect = Rect.from_center(x, y, typeset_formula(markup, 15).width + 4, SYMBOL_HEIGHT)
        return [Box(rect, theme.surface, outline, 6, 1.5), Math(x, y, markup, theme.text_color, 15)]
    text = "✂" if is_locked and not scene.project.network[weight] else format_compact_number(value)
    if layout.is_bias_stub(weight):
        text = f"b: {text}"
    outline_color = outline or (theme.border if layout.is_bias_stub(weight) else None)
    width = measure_text_width(text, font_size, True) + (8 if font_size == 12 else 2) + 11 * is_locked
    return [
        Box(
            Rect.from_center(x, y, width, LABEL_HEIGHT + 2 * bool(outline)),
            theme.surface,
            outline_color,
            8,
            1.5,
        ),
        Text(
            x + 5.5 * is_locked,
            y,
            text,
            theme.get_sign_color(value),
            font_size,
            is_bold=True,
        ),
        *(draw_lock_icon(x - width / 2 + 8, y, theme.muted) if is_locked else ()),
    ]


def draw_edge_highlight(scene: Scene, layout: Layout, weight: Weight) -> list[Shape]:
    """Draw the highlight overlay for the edge of `weight`, trimmed to the outlines of its units."""
    endpoints = layout.get_endpoints(weight)
    if endpoints is None:
        return []
    theme, (l, j, i) = scene.theme, weight
    start, end = complex(*endpoints[:2]), complex(*endpoints[2:])
    direction = (end - start) / abs(end - start)
    start, end = (
        start + direction * layout.get_start_offset(weight, 1),
        end - direction * (layout.columns[l + 1].r + 1),
    )
    value = float(scene.edge_values[l][j - 1, i])
    color, width, is_dashed = _compute_edge_style(
        scene, value, min(1.0, abs(value) / scene.max_magnitude), 5.5
    )
    trimmed_endpoints = start.real, start.imag, end.real, end.imag
    return [
        Line(*trimmed_endpoints, theme.blend_with_surface(theme.accent, 0.3), width + 8),
        Line(*trimmed_endpoints, color, width, is_dashed),
        *draw_weight_label(scene, layout, weight, theme.accent),
    ]


def draw_pulses(scene: Scene, layout: Layout, t: float) -> Iterator[Shape]:
    """Draw the current step's signals at progress `t` in [0, 1]: θ·a forward, or θ·δ backward."""
    kind, l, j = scene.step_key or StepKey(StepKind.EXAMPLE)
    L = scene.trace.L
    if kind is StepKind.EXAMPLE:  # all layers forward, then backward if this is a step
        stages = [(StepKind.WEIGHTED_INPUT, layer) for layer in range(2, L + 1)]
        stages += [
            (StepKind.WEIGHTED_DELTA, layer)
            for layer in range(L - 1, 1, -1)
            if scene.step_key and scene.trace.y is not None
        ]
        stage_index, t = divmod(min(t, 0.999) * len(stages), 1)
        kind, l = stages[int(stage_index)]
    if kind not in (StepKind.WEIGHTED_INPUT, StepKind.WEIGHTED_DELTA):
        return
    is_forward, theme, trace = kind == StepKind.WEIGHTED_INPUT, scene.theme, scene.trace
    l -= is_forward
    if image_rect := layout.columns[l].image_rect:  # from the image border to each unit, sized by z
        x, y, z = (
            image_rect.x + image_rect.w,
            image_rect.y + image_rect.h / 2,
            np.nan_to_num(trace.z[2][:, 0]),
        )
        for unit, (ux, uy) in layout.columns[2].units.items():
            if unit and j in (None, unit):
                r = 2 + 3 * (abs(z[unit - 1]) / (np.abs(z).max() or 1)) ** 0.5
                yield Circle(
                    x + t * (ux - x), y + t * (uy - y), r, theme.get_sign_color(z[unit - 1]), theme.surface
                )
        return
    edges = layout.edges[l]
    signals: Array = (
        trace.a[l][edges.i, 0] if is_forward else trace.delta[l + 1][edges.j - 1, 0] * (edges.i > 0)
    )
    signals = np.nan_to_num(signals * trace.theta[l][edges.j - 1, edges.i])
    magnitudes = np.abs(signals) / (np.abs(signals).max(initial=0) or 1)
    if j is not None:
        magnitudes *= (edges.j if is_forward else edges.i) == j
    t = t * t * (3 - 2 * t)
    start, direction = edges.endpoints[:, :2], edges.endpoints[:, 2:] - edges.endpoints[:, :2]
    length = np.linalg.norm(direction, axis=1)
    start_radii = layout.columns[l].r * ((edges.i > 0) | layout.has_bias_units)
    t_start, t_end = start_radii / length, 1 - layout.columns[l + 1].r / length
    positions = start + direction * (t_start + (t_end - t_start) * (t if is_forward else 1 - t))[:, None]
    for k in np.argsort(-magnitudes)[:MAX_PULSES]:
        if magnitudes[k] > 1e-3:
            color = theme.get_sign_color(signals[k]) if is_forward else theme.delta
            yield Circle(
                positions[k, 0],
                positions[k, 1],
                2 + 1.4 * _get_max_edge_width(layout) * magnitudes[k] ** 0.5,
                color,
                theme.surface,
            )
