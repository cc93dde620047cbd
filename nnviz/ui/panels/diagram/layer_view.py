"""The interactive parts of the layer diagram: its buttons, its keys, and the sliding window."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QObject, QTimer

from nnviz.arrays import Array
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.layers import composition
from nnviz.figures.layers.focus import (
    Detail,
    get_step_operation,
    has_sliding_window,
    list_positions,
)
from nnviz.figures.layers.layout import LayerLayout
from nnviz.figures.shapes import RIGHT, Box, Circle, Group, HitRegion, Line, Path, Rect, Shape, Text
from nnviz.figures.theme import Theme
from nnviz.i18n import _
from nnviz.nn.parameters import Unit, Weight
from nnviz.project.project import Project
from nnviz.steps.windows import create_index_maps, get_window, locate_unit, to_upright
from nnviz.ui.actions.layers import show_layer_dialog
from nnviz.ui.models.selection import NetworkElement
from nnviz.ui.session import Session
from nnviz.ui.widgets.shape_view import FigureView

SLIDE_INTERVAL_MS = 140  # at each position
PLAY_BUTTON_WIDTH = 24


class LayerView(QObject):
    """Builds the shapes of `view` while the network is not dense."""

    def __init__(self, session: Session, view: FigureView) -> None:
        super().__init__(view)
        self.session, self.view, self.selection = session, view, session.selection
        self._slide_unit: Unit | None = None
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._advance_window)

    @property
    def is_sliding(self) -> bool:
        return self._timer.isActive()

    @property
    def detail(self) -> Detail:
        """The unit under the pointer, else the selection's, else the step's."""
        hover, element = self.selection.hover, self.selection.element
        target = hover if isinstance(hover, Unit) and hover.l > 1 and not self.is_sliding else element
        if isinstance(hover, Unit) and not self.view.underMouse() and isinstance(element, Unit):
            target = element  # the step card explains `element`, and its terms are being pointed at
        return self.session.scene_model.select_detail(target, self._fraction)

    @property
    def _fraction(self) -> float | None:
        scene = self.session.scene_model.scene
        is_sliding = has_sliding_window(scene.trace.architecture, scene.step_key)
        return self.session.stepper.pulse_fraction if is_sliding else None

    def build_shapes(self, layout: LayerLayout) -> list[Shape]:
        session, view, detail = self.session, self.view, self.detail
        scene, theme = session.scene_model.scene, view.theme
        # The detail stays at the bottom of the widget while the diagram is zoomed.
        left, top = view.to_figure_point(view.rect().topLeft().toPointF())
        height = layout.detail_rect.h
        rect = Rect(left, top + view.height() / view.scale - height, view.width() / view.scale, height)
        shapes = composition.draw_layers(scene, layout)
        if not session.view_options.is_presenting or session.lesson_controller.attempt:
            shapes.append(
                Group((layout, theme), partial(self._build_buttons, layout), Rect(0, 0, layout.width, 42))
            )
        shapes += self._build_stack_regions(layout)
        shapes += self._draw_highlights(scene, layout, detail)
        has_window = get_window(scene.trace.architecture, detail.unit.l) is not None
        shapes.append(composition.build_detail_group(scene, detail, rect, PLAY_BUTTON_WIDTH * has_window))
        if has_window:
            shapes += _build_play_button(
                rect.x + 21, rect.y + 13, theme, self.is_sliding, self.toggle_sliding
            )
        if (
            not (scene.step_key or self.selection.element or session.view_options.is_presenting)
            and rect.w > 560
        ):
            hint = _("Point at any value to see how it is computed")
            shapes.append(Text(rect.x + rect.w - 12, rect.y + 13, hint, theme.muted, 11, RIGHT))
        return shapes

    def _draw_highlights(self, scene: Scene, layout: LayerLayout, detail: Detail) -> Iterator[Shape]:
        step_operation, targets = (
            get_step_operation(scene.step_key),
            {self.selection.element, self.selection.hover},
        )
        if self._fraction is not None and step_operation and targets == {None}:
            yield from composition.draw_pending_positions(scene, layout, detail)
        if step_operation or not scene.has_focus or targets != {None}:
            yield from composition.draw_receptive_field(scene, layout, detail)
        for target in targets:
            if isinstance(target, Unit):
                yield from composition.draw_unit_outline(scene, layout, target)
            elif target and (tile := layout.columns[target.l + 1].get_tile(target.j - 1)):
                yield Box(tile.with_margin(1), None, scene.theme.accent)

    def _build_buttons(self, layout: LayerLayout) -> Iterator[Shape]:
        theme, columns = self.view.theme, layout.columns
        for l, (left, right) in enumerate(pairwise(columns.values()), 2):
            edit_layer = partial(show_layer_dialog, self.session, self.view, l, is_new=False)
            yield HitRegion(
                Rect.from_center(right.x, 22, right.width, 34), edit_layer, _("Change this layer…")
            )
            x, y = (left.x + left.width / 2 + right.x - right.width / 2) / 2, composition.TITLE_Y
            yield Circle(x, y, 7.5, theme.surface, theme.blend_with_surface(theme.muted, 0.45))
            yield Line(x - 3.5, y, x + 3.5, y, theme.muted, 1.3)
            yield Line(x, y - 3.5, x, y + 3.5, theme.muted, 1.3)
            insert_layer = partial(show_layer_dialog, self.session, self.view, l, is_new=True)
            yield HitRegion(Rect.from_center(x, y, 20), insert_layer, _("Insert a layer here…"))

    def _build_stack_regions(self, layout: LayerLayout) -> Iterator[Shape]:
        for l, column in layout.columns.items():
            if column.stack:
                channel = column.channels.stop % column.shape[0]
                unit = Unit(l, 1 + channel * column.shape[1] * column.shape[2])
                yield HitRegion(
                    column.stack, partial(self.selection.set_element, unit), _("Show the next maps")
                )

    def toggle_sliding(self) -> None:
        """Start or stop moving the window of the displayed pixel across its map."""
        unit = self.detail.unit
        if self.is_sliding:
            self._timer.stop()
        elif get_window(self.session.document.project.network.architecture, unit.l):
            self._slide_unit = unit
            self.selection.set_element(unit)
            self._timer.start(round(SLIDE_INTERVAL_MS / self.session.stepper.playback_rate))
        self.view.invalidate_shapes()

    def _advance_window(self) -> None:
        unit, trace = self._slide_unit, self.selection.trace
        if not (
            unit
            and unit == self.selection.element
            and get_window(trace.architecture, unit.l)
            and self.view.isVisible()
        ):
            self._timer.stop()
            self.view.invalidate_shapes()
            return
        positions = list_positions(
            trace, unit.l, locate_unit(trace.architecture.shapes[unit.l - 1], unit.j)[0]
        )
        index = int(np.flatnonzero(positions == unit.j - 1)[0]) + 1
        self._slide_unit = Unit(unit.l, int(positions[index % len(positions)]) + 1)
        self.selection.set_element(self._slide_unit)


def _build_play_button(
    x: float, y: float, theme: Theme, is_playing: bool, on_click: Callable[[], None]
) -> Iterator[Shape]:
    yield Circle(x, y, 9, theme.blend_with_surface(theme.accent, 0.14))
    if is_playing:
        yield from (Box(Rect.from_center(x + dx, y, 2.5, 8), theme.accent) for dx in (-2.2, 2.2))
    else:
        yield Path([(x - 2.5, y - 4.5), (x + 4.5, y), (x - 2.5, y + 4.5)], None, fill=theme.accent)
    yield HitRegion(Rect.from_center(x, y, 22), on_click, _("Slide the window (Space)"))


def find_layer_neighbor(
    project: Project, element: NetworkElement, dx: int, dy: int, *, is_jump: bool
) -> Unit:
    """Return the unit that an arrow key selects.

    In a map the selection moves by one pixel, and past an edge to the next map or layer. With `is_jump` it
    moves there at once. In a vector, `dy` changes the unit and `dx` the layer.
    """
    shapes = composition.list_shapes(project)
    if not isinstance(element, Unit) or not element.j:
        return Unit(element.l + 1 if isinstance(element, Weight) else 1, 1)

    def get_index_maps(l: int) -> Array:
        shape = shapes[l - 1]
        return to_upright(project, create_index_maps(shape if len(shape) == 3 else (shape[0], 1, 1)))

    l, maps = element.l, get_index_maps(element.l)
    channel, row, column = np.argwhere(maps == element.j - 1)[0].tolist()
    if not is_jump and 0 <= row + dy < maps.shape[1] and 0 <= column + dx < maps.shape[2]:
        row, column = row + dy, column + dx
    elif dy and 0 <= channel + dy < len(maps):
        channel, row = channel + dy, row if is_jump else (row + dy) % maps.shape[1]
    elif dx and 1 <= l + dx <= len(shapes):
        previous_maps, l, maps = maps, l + dx, get_index_maps(l + dx)
        channel, row = min(channel, len(maps) - 1), row * maps.shape[1] // previous_maps.shape[1]
        column = column * maps.shape[2] // previous_maps.shape[2] if is_jump else 0 if dx > 0 else -1
    return Unit(l, int(maps[channel, row, column]) + 1)
