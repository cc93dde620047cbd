"""The line z = 0 of each first-layer neuron in the input plane, with handles to translate and rotate it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.figures.axes import Axes
from nnviz.figures.shapes import Circle, HitRegion, Line, Math, Rect, Shape, draw_arrow
from nnviz.figures.theme import Theme
from nnviz.nn.parameters import Unit
from nnviz.project.project import Project

MAX_LINES = 6
GATE_WEIGHT_NORM = 20 * 2**0.5  # as in the course's gates; used when dragging zero weights
_CENTER = np.array([0.5, 0.5])
_MAX_HANDLE_DISTANCE = 0.82  # handles are clamped to this distance from _CENTER


class DragHandle(NamedTuple):
    j: int
    is_rotation: bool


def has_neuron_lines(project: Project) -> bool:
    network = project.network
    return project.data.has_boolean_inputs and network.sizes[0] == 2 and network.architecture.is_dense


def _compute_line_geometry(row: Array, j: int) -> tuple[Array, Array, float]:
    """Return the line's anchor point, unit normal and signed distance from `_CENTER`.

    The anchor is the point nearest to `_CENTER`, clamped to `_MAX_HANDLE_DISTANCE`.
    """
    weight_norm = float(np.hypot(*row[1:]))
    normal = row[1:] / weight_norm if weight_norm else np.array([np.cos(j), np.sin(j)])
    distance = -(row[0] / weight_norm + normal @ _CENTER) if weight_norm else np.inf
    return (
        _CENTER + normal * np.clip(distance, -_MAX_HANDLE_DISTANCE, _MAX_HANDLE_DISTANCE),
        normal,
        float(distance),
    )


def compute_dragged_weights(row: Array, handle: DragHandle, position: tuple[float, float]) -> Array:
    """Return the Θ `row` after `handle` is dragged to `position`. The norm of `row[1:]` is preserved."""
    anchor, normal, _distance = _compute_line_geometry(row, handle.j)
    if not handle.is_rotation:
        anchor = np.array(position)
    elif np.hypot(*(position - anchor)) > 0.03:
        normal = (position - anchor) / np.hypot(*(position - anchor))
    weight_norm = np.hypot(*row[1:]) or GATE_WEIGHT_NORM
    return np.append(-weight_norm * normal @ anchor, weight_norm * normal)


def draw_neuron_lines(project: Project, axes: Axes, theme: Theme, highlighted: object) -> Iterator[Shape]:
    for j, row in enumerate(project.network.theta[1][:MAX_LINES], 1):
        anchor, normal, distance = _compute_line_geometry(row, j)
        color = theme.accent if highlighted == Unit(2, j) else theme.text_color
        direction = np.array([-normal[1], normal[0]])
        if abs(distance) <= _MAX_HANDLE_DISTANCE:
            with np.errstate(all="ignore"):
                intersections = np.sort(
                    (np.array([axes.x_range, axes.y_range]) - anchor[:, None]) / direction[:, None]
                )
            start, end = (
                axes.to_page_point(*anchor + direction * t)
                for t in (intersections[:, 0].max(), intersections[:, 1].min())
            )
            yield Line(*start, *end, color, 1.5)
            yield from (
                HitRegion(Rect.from_center(x, y, 13), DragHandle(j, False))
                for x, y in np.linspace(start, end, 24).tolist()
            )
        else:
            color = theme.muted
        (x, y), arrow_tip = axes.to_page_point(*anchor), axes.to_page_point(*anchor + 0.24 * normal)
        yield from draw_arrow(x, y, *arrow_tip, color, 1.5)
        yield Circle(x, y, 4, theme.surface, color, 1.5)
        yield Math(*axes.to_page_point(*anchor + 0.15 * normal + 0.14 * direction), f"a_{{{j}}}", color, 15)
        yield HitRegion(Rect.from_center(x, y, 16), DragHandle(j, False))
        yield HitRegion(Rect.from_center(*arrow_tip, 18), DragHandle(j, True))
