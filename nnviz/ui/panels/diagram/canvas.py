"""The network diagram widget and its mouse and keyboard handling."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent, QWheelEvent

from nnviz.figures.diagram.composition import draw_diagram, draw_highlight
from nnviz.figures.diagram.edges import draw_pulses
from nnviz.figures.diagram.layout import TOP_MARGIN
from nnviz.figures.glossary import draw_entry_highlight
from nnviz.figures.layers.layout import LayerLayout
from nnviz.figures.network_figure import DiagramLayout, compute_layout, compute_page_scale
from nnviz.figures.shapes import Group, Rect, Shape
from nnviz.i18n import _
from nnviz.nn.parameters import Unit, Weight
from nnviz.project.project import Project
from nnviz.steps.glossary import build_glossary
from nnviz.ui.actions import edits
from nnviz.ui.models.selection import NetworkElement
from nnviz.ui.models.state import State
from nnviz.ui.panels.diagram.context_menu import create_context_menu
from nnviz.ui.panels.diagram.layer_view import LayerView, find_layer_neighbor
from nnviz.ui.panels.diagram.overlays import (
    build_resize_buttons,
    build_unit_preview,
    find_neighbor,
)
from nnviz.ui.panels.diagram.weight_editor import WeightEditor
from nnviz.ui.session import Session
from nnviz.ui.widgets.keyboard_pointer import ARROW_DIRECTIONS
from nnviz.ui.widgets.shape_view import FigureView

MAX_ZOOM = 9.0


class _DragState(NamedTuple):
    target: NetworkElement
    start_position: QPointF
    start_offset: QPointF
    initial_project: Project | None  # the project at mouse press; None unless dragging a weight
    gesture: object


class Canvas(FigureView):
    def __init__(self, session: Session) -> None:
        super().__init__(_("Network diagram"), session.view_options.theme, self._build_shapes)
        self.setObjectName("network_canvas")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(260, 180)
        self.session, self.document, self.selection = session, session.document, session.selection
        self.zoom, self.build_overlay = 1.0, self._build_overlay
        self._drag: _DragState | None = None
        self._has_dragged, self._wheel_remainder = False, 0.0
        self.editor = WeightEditor(self.document, self.selection, session.notifications, self)
        self.layer_view = LayerView(session, self)
        session.changes.changed.connect(self._on_models_changed)
        self.document.state_changed.connect(self._on_state_changed)
        self.selection.hover_changed.connect(self._update_highlights)
        session.stepper.pulse_changed.connect(self._update_highlights)
        session.training.frame_finished.connect(self._repaint_stale_groups)

    def _on_models_changed(self) -> None:
        self.is_throttled = self.session.training.is_applying_report
        self.invalidate_shapes()

    @property
    def is_dense(self) -> bool:
        return self.document.project.network.architecture.is_dense

    def _update_highlights(self) -> None:
        self.update() if self.is_dense else self.invalidate_shapes()

    def _repaint_stale_groups(self) -> None:
        if self.has_stale_groups:
            self.update()

    def _on_state_changed(self, previous_state: State) -> None:
        if self.document.project.network.sizes != previous_state.project.network.sizes:
            self._drag = None
            self.editor.cancel_edit()
        if self.document.state.origin is not previous_state.origin:
            self.editor.cancel_edit()
            self.reset_zoom()

    @property
    def diagram_layout(self) -> DiagramLayout:
        """The layout for the current widget size and zoom. Also updates `scale`.

        `zoom` increases both the scale and the layout area, so that collapsed layers expand.
        """
        fit_scale = compute_page_scale(self.document.project, self.width(), self.height())
        self.scale = fit_scale * self.zoom**0.5
        if not self.is_dense:  # the maps grow with the layout, and the arithmetic below them keeps its size
            self.scale = max(fit_scale, min(1.0, self.scale))
        layout_factor = self.zoom / self.scale
        return compute_layout(
            self.session.scene_model.scene,
            self.width() * layout_factor,
            self.height() * layout_factor,
            self.selection.element,
        )

    def _build_shapes(self, width: float, height: float) -> list[Shape]:
        layout, session = self.diagram_layout, self.session
        if isinstance(layout, LayerLayout):
            return self.layer_view.build_shapes(layout)
        shapes = draw_diagram(session.scene_model.scene, layout)
        is_editable = not self.document.state.origin.is_read_only
        if is_editable and (not session.view_options.is_presenting or session.lesson_controller.attempt):
            key = (layout, self.document.project.data.has_boolean_inputs, self.document.project.data.task)
            shapes.append(
                Group(
                    key,
                    partial(build_resize_buttons, self.document, layout, self.theme),
                    Rect(0, 0, layout.width, TOP_MARGIN),
                )
            )
        return shapes

    def _build_overlay(self) -> Iterator[Shape]:
        scene, layout = self.session.scene_model.scene, self.diagram_layout
        if isinstance(layout, LayerLayout):
            return
        if self.session.stepper.pulse_fraction is not None:
            yield from draw_pulses(scene, layout, self.session.stepper.pulse_fraction)
        if key := self.session.view_options.glossary_key:
            entry = build_glossary(scene.trace, None, self.selection.element)[key]
            yield from draw_entry_highlight(entry, scene, layout)
        for target in {self.selection.element, self.selection.hover}:
            if target:
                yield from draw_highlight(scene, layout, target)
        if isinstance(self.selection.hover, Unit) and self.underMouse():
            yield from build_unit_preview(scene, layout, self.selection.hover)

    def get_target_position(self, target: Unit | Weight) -> QPointF:
        """Return the center of a unit, or the label position of an edge, in widget coordinates."""
        layout = self.diagram_layout
        if isinstance(target, Unit):
            return self.to_widget_point(*layout.get_unit_center(target) or (0, 0))
        for (x, y, w, h), region_target, _tooltip in self.hit_regions:
            if region_target == target:  # a cell of a kernel
                return self.to_widget_point(x + w / 2, y + h / 2)
        return self.to_widget_point(
            *layout.get_label_position(target) or (layout.width / 2, layout.height / 2)
        )

    def zoom_by(self, factor: float, anchor: QPointF | None = None) -> None:
        anchor = anchor or QPointF(self.rect().center())
        zoom = min(MAX_ZOOM, max(1.0, self.zoom * factor))
        offset, self.zoom = anchor - (anchor - self.offset) * (zoom / self.zoom), zoom
        self._scroll_to_point(offset)

    def reset_zoom(self) -> None:
        self.zoom_by(0)

    def _scroll_to_point(self, offset: QPointF) -> None:
        overflow_factor = 1 - self.zoom
        self.offset = QPointF(
            min(0, max(self.width() * overflow_factor, offset.x())),
            min(0, max(self.height() * overflow_factor, offset.y())),
        )
        self.invalidate_shapes()

    def _find_target(self, point: QPointF) -> NetworkElement:
        layout, hit_region = self.diagram_layout, self.find_hit_region(point)
        if hit_region and not callable(hit_region.target):
            return hit_region.target if isinstance(hit_region.target, Weight) else None
        return layout.hit_test(*self.to_figure_point(point))

    def _find_button(self, point: QPointF) -> Callable[[], None] | None:
        hit_region = self.find_hit_region(point)
        return hit_region.target if hit_region and callable(hit_region.target) else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        on_click, target = self._find_button(event.position()), self._find_target(event.position())
        if event.button() == Qt.MouseButton.RightButton:
            return
        if on_click:
            on_click()
            return
        # At zoom > 1 edges fill the view, so a drag pans unless it starts on the selected edge.
        is_weight_drag = isinstance(target, Weight) and (self.zoom == 1 or target == self.selection.element)
        self._drag, self._has_dragged = (
            _DragState(
                target,
                event.position(),
                self.offset,
                self.document.project if is_weight_drag else None,
                object(),
            ),
            False,
        )
        if is_weight_drag:
            self.selection.set_element(target)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag is None:
            target = self._find_target(event.position())
            self.selection.set_hover(target)
            cursor_shape = (
                Qt.CursorShape.PointingHandCursor
                if target or self._find_button(event.position())
                else Qt.CursorShape.ArrowCursor
            )
            self.setCursor(Qt.CursorShape.SizeVerCursor if isinstance(target, Weight) else cursor_shape)
            return
        target, start_position, start_offset, initial_project, gesture = self._drag
        displacement = event.position() - start_position
        self._has_dragged = self._has_dragged or displacement.manhattanLength() > 4
        if self._has_dragged and initial_project and isinstance(target, Weight):
            value = edits.increment_value(
                initial_project.network[target],
                (displacement.x() - displacement.y()) / 4,
                edits.compute_wheel_step(initial_project),
            )
            edits.set_weight(self.document, target, value, gesture)
        elif self._has_dragged:
            self._scroll_to_point(start_offset + displacement)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag = self._drag, None
        if drag and not self._has_dragged:
            self.selection.set_element(drag.target)
            self._toggle_input(drag.target)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        target = self._find_target(event.position())
        if isinstance(target, Weight):
            self.open_weight_editor(target)
        elif target or self._find_button(event.position()):
            self.mousePressEvent(event)
        else:
            self.reset_zoom()

    def leaveEvent(self, event: QEvent) -> None:
        self.selection.set_hover(None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        selection, wheel_steps = (
            self.selection.element,
            (event.angleDelta().y() or event.angleDelta().x()) / 120,
        )
        if isinstance(selection, Weight) and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._wheel_remainder += wheel_steps  # touchpads report fractional steps
            step_count, self._wheel_remainder = (
                int(self._wheel_remainder),
                self._wheel_remainder - int(self._wheel_remainder),
            )
            self._adjust_weight(
                selection, step_count, is_fine=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            )
        else:
            self.zoom_by(1.25**wheel_steps, event.position())

    def _adjust_weight(self, weight: Weight, step_count: int, *, is_fine: bool = False) -> None:
        project = self.document.project
        if step_count:
            step_size = edits.compute_wheel_step(project.with_weight_values({weight: 0.0})) / (
                10 if is_fine else 1
            )
            edits.set_weight(
                self.document,
                weight,
                edits.increment_value(project.network[weight], step_count, step_size),
                ("nudge", weight),
            )

    def _toggle_input(self, target: NetworkElement) -> None:
        """Toggle the binary input unit `target` and propagate the example with the resulting inputs."""
        data = self.document.project.data
        if not (isinstance(target, Unit) and target.l == 1 and target.j and data.has_boolean_inputs):
            return
        x = self.selection.trace.get_activations(1)[:, 0].round().clip(0, 1)
        x[target.j - 1] = 1 - x[target.j - 1]
        rows = np.flatnonzero((data.values == x).all(axis=1))
        self.selection.set_element(None)
        self.session.stepper.select_example(
            *((int(rows[0]), None) if len(rows) else (self.selection.example_row, x))
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        document, selection, key = self.document, self.selection.element, Qt.Key(event.key())
        is_shift_pressed = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if key in ARROW_DIRECTIONS and is_shift_pressed and isinstance(selection, Weight):
            self._adjust_weight(selection, ARROW_DIRECTIONS[key][0] - ARROW_DIRECTIONS[key][1])
        elif key in ARROW_DIRECTIONS:
            self.selection.set_hover(None)
            self.selection.set_element(
                find_neighbor(document.project.network.sizes, selection, *ARROW_DIRECTIONS[key])
                if self.is_dense
                else find_layer_neighbor(
                    document.project, selection, *ARROW_DIRECTIONS[key], is_jump=bool(is_shift_pressed)
                )
            )
            self.setAccessibleDescription(self.session.scene_model.explanation.title)
        elif key == Qt.Key.Key_Space and not self.is_dense:
            self.layer_view.toggle_sliding()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.open_weight_editor(selection) if isinstance(selection, Weight) else self._toggle_input(
                selection
            )
        elif isinstance(selection, Weight) and event.text() and event.text() in "0123456789+-−.,":
            self.open_weight_editor(selection, event.text())
        else:
            super().keyPressEvent(event)

    def open_weight_editor(self, weight: Weight, initial_text: str = "") -> None:
        self.selection.set_element(weight)
        self.editor.begin_edit(weight, self.get_target_position(weight).toPoint(), initial_text)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        is_mouse_event = event.reason() == QContextMenuEvent.Reason.Mouse
        if is_mouse_event:
            self.selection.set_element(self._find_target(QPointF(event.pos())))
        selection = self.selection.element
        menu_position = (
            event.globalPos()
            if is_mouse_event or not selection
            else self.mapToGlobal(self.get_target_position(selection).toPoint())
        )
        create_context_menu(self.session, self).popup(menu_position)
