"""2D plots: the decision boundary, with editable points and unit lines, and the hidden layer."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent

from nnviz.arrays import Array
from nnviz.datasets.synthetic import add_points, remove_rows
from nnviz.figures.axes import Axes
from nnviz.figures.decision_boundary import draw_decision_boundary, draw_example_marker, has_boundary_plot
from nnviz.figures.hidden_layer import draw_hidden_representation
from nnviz.figures.input_plane import InputPlane, find_plottable_columns, get_cached_plane
from nnviz.figures.neuron_lines import (
    DragHandle,
    compute_dragged_weights,
    draw_neuron_lines,
    has_neuron_lines,
)
from nnviz.figures.shapes import Shape
from nnviz.figures.typesetting import wrap_text
from nnviz.i18n import _
from nnviz.nn.parameters import Unit
from nnviz.project.editing import with_data
from nnviz.project.project import Project
from nnviz.ui.actions import edits
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import KeyedComboBox, create_column, create_label, create_row, escape_tooltip
from nnviz.ui.widgets.keyboard_pointer import KeyboardPointer
from nnviz.ui.widgets.shape_view import FigureView

MAX_CLASSES = 10
BRUSH_SIZE_PX = 11  # spacing of painted points, and the eraser radius


class MapView(FigureView):
    def __init__(self, session: Session) -> None:
        super().__init__(_("Decision boundary"), session.view_options.theme, self._build_shapes)
        self.setObjectName("boundary")
        self.session, self.document, self.selection = session, session.document, session.selection
        self.tool: str | int = "pick"  # "pick", "erase", or the class index to paint
        self.output_index, self.build_overlay = 0, self._build_overlay
        self._gesture: object = None
        self._drag_handle: DragHandle | None = None
        self._last_paint_position = QPointF()
        self.hovered.connect(lambda handle: self.selection.set_hover(handle and Unit(2, handle.j)))

    @property
    def plane(self) -> InputPlane:
        return get_cached_plane(self.document.project.data, self.session.view_options.plane_columns)

    @property
    def axes(self) -> Axes:
        return self.plane.create_axes(self.width(), self.height())

    def _build_shapes(self, width: float, height: float) -> list[Shape]:
        project = self.document.project
        shapes = draw_decision_boundary(
            project, self.plane, self.axes, self.theme, min(self.output_index, len(project.data.outputs) - 1)
        )
        if has_neuron_lines(project):
            shapes += draw_neuron_lines(
                project, self.axes, self.theme, self.selection.hover or self.selection.element
            )
        return shapes

    def _build_overlay(self) -> Iterable[Shape]:
        selection = self.selection
        return draw_example_marker(self.plane, self.axes, self.theme, selection.example_row, selection.probe)

    def _compute_distances(self, point: QPointF) -> Array:
        return np.asarray(np.hypot(*(self.axes.to_page(*self.plane.points.T) - point.toTuple()).T))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point, hit_region = event.position(), self.find_hit_region(event.position())
        if event.button() != Qt.MouseButton.LeftButton or not self.axes.rect.with_margin(6).contains(
            point.x(), point.y()
        ):
            return
        self._gesture, self._drag_handle, self._last_paint_position = (
            object(),
            hit_region.target if hit_region else None,
            QPointF(-99, -99),
        )
        if self._drag_handle:
            self.selection.set_element(Unit(2, self._drag_handle.j))
        elif self.tool != "pick":
            self.mouseMoveEvent(event)
        elif (distances := self._compute_distances(point)).min() < 12 or self.plane.data.has_boolean_inputs:
            self.session.stepper.select_example(int(distances.argmin()))
        else:
            probe = self.plane.build_rows(np.array([self.axes.from_page(point.x(), point.y())]))[0]
            self.session.stepper.select_example(self.selection.example_row, probe)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point, project = event.position(), self.document.project
        data_point, distance = (
            self.axes.from_page(point.x(), point.y()),
            (point - self._last_paint_position).manhattanLength(),
        )
        if self._gesture is None:
            super().mouseMoveEvent(event)
        elif (
            self._drag_handle
            and has_neuron_lines(project)
            and self._drag_handle.j <= project.network.sizes[1]
        ):
            theta = compute_dragged_weights(
                project.network.theta[1][self._drag_handle.j - 1], self._drag_handle, data_point
            )
            edits.set_unit_weights(self.document, Unit(2, self._drag_handle.j), theta.round(2), self._gesture)
        elif self.tool == "erase" and (erase_mask := self._compute_distances(point) < BRUSH_SIZE_PX).any():
            self.document.apply_edit(
                _("Erase points"),
                lambda current_project: replace(
                    current_project, data=remove_rows(current_project.data, erase_mask)
                ),
                self._gesture,
            )
        elif (
            isinstance(self.tool, int)
            and distance >= BRUSH_SIZE_PX
            and self.axes.rect.contains(point.x(), point.y())
        ):
            self._last_paint_position, class_index, values = (
                point,
                self.tool,
                self.plane.build_rows(np.array([data_point])),
            )
            self.document.apply_edit(
                _("Paint points"),
                lambda current_project: _with_painted_points(current_project, values, class_index),
                self._gesture,
            )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._gesture = self._drag_handle = None


def _with_painted_points(project: Project, values: Array, class_index: int) -> Project:
    data = add_points(project.data, values, class_index)
    return replace(project, data=data) if data.classes == project.data.classes else with_data(project, data)


class MapPane(Pane):
    refresh_interval = 2

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self.view = MapView(session)
        KeyboardPointer(self.view)
        self.tool_combo = KeyedComboBox(
            _("What a click on the map does"), self._on_tool_selected, role="quiet"
        )
        self.tool_combo.setObjectName("brush")
        self.output_combo = KeyedComboBox(_("The output to map"), self._on_output_selected, role="quiet")
        self.x_axis_combo, self.y_axis_combo = (
            KeyedComboBox(name, self._on_axis_selected, role="quiet") for name in (_("Across"), _("Up"))
        )
        self.fixed_inputs_label = create_label("", "muted")
        self.fixed_inputs_label.setMinimumWidth(10)
        for combo, width in (
            (self.tool_combo, 92),
            (self.output_combo, 92),
            (self.x_axis_combo, 125),
            (self.y_axis_combo, 125),
        ):
            combo.setMaximumWidth(width)
        self.header_tools.setLayout(create_row(self.tool_combo, self.output_combo))
        self.setLayout(
            create_column(
                self.view,
                create_row(self.x_axis_combo, None, self.y_axis_combo),
                create_row(self.fixed_inputs_label, margins=(6, 0, 0, 0)),
                spacing=0,
            )
        )
        self._plane: InputPlane | None = None

    @staticmethod
    def is_applicable(project: Project) -> bool:
        return has_boundary_plot(project.data)

    def get_dependencies(self) -> tuple[object, ...]:
        return self.selection.trace, self.selection.element, self.view_options.plane_columns

    def refresh_view(self) -> None:
        self.view.invalidate_shapes()
        if self.view.plane is self._plane:
            return
        plane = self._plane = self.view.plane
        data, columns = plane.data, plane.data.preprocessor.columns
        tools: dict[str | int, str] = {"pick": _("Pick")}
        if data.task == "classes" and len(columns) == len(plane.columns) == 2:
            tools |= {
                class_index: _("Paint {name}").format(name=name)
                for class_index, name in enumerate(data.classes[:MAX_CLASSES])
            }
            tools |= {len(data.classes): _("Paint a new class")} if len(data.classes) < MAX_CLASSES else {}
            tools["erase"] = _("Erase")
        self.view.tool = self.view.tool if self.view.tool in tools else "pick"
        self.tool_combo.set_selection(self.view.tool, tools)
        self.tool_combo.setVisible(len(tools) > 1)
        self.output_combo.set_selection(
            min(self.view.output_index, len(data.outputs) - 1), dict(enumerate(o.name for o in data.outputs))
        )
        self.output_combo.setVisible(data.task != "classes" and len(data.outputs) > 1)
        for combo, arrow, k in ((self.x_axis_combo, "→ ", 0), (self.y_axis_combo, "↑ ", -1)):
            combo.set_selection(
                plane.columns[k], {c: arrow + columns[c].name for c in find_plottable_columns(data)}
            )
            combo.setVisible(len(find_plottable_columns(data)) > 2)
        lines = wrap_text(plane.format_fixed_values()[:400], 12, 250)
        self.fixed_inputs_label.setText("\n".join(lines[:2]) + "…" * (len(lines) > 2))
        self.fixed_inputs_label.setToolTip(escape_tooltip(plane.format_fixed_values()[:2000]))
        self.fixed_inputs_label.setVisible(bool(self.fixed_inputs_label.text()))

    def update_highlight(self) -> None:
        if has_neuron_lines(self.document.project):
            self.view.invalidate_shapes()

    def _on_tool_selected(self, tool: str | int) -> None:
        self.view.tool = tool

    def _on_output_selected(self, output_index: int) -> None:
        self.view.output_index = output_index
        self.view.invalidate_shapes()

    def _on_axis_selected(self, _column: int) -> None:
        axis_columns = (self.x_axis_combo.current_key, self.y_axis_combo.current_key)
        self.view_options.set_plane_columns(
            axis_columns if axis_columns[0] != axis_columns[1] else self.view.plane.columns[::-1]
        )


class HiddenLayerPane(Pane):
    refresh_interval = 4

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self.view = FigureView(
            _(spec.title),
            self.theme,
            lambda w, h: draw_hidden_representation(session.document.project, w, h, self.theme),
        )
        self.setLayout(create_column(self.view))

    @staticmethod
    def is_applicable(project: Project) -> bool:
        return project.network.L > 2 and project.data.task == "classes" and not project.data.image_shape

    def get_dependencies(self) -> tuple[object, ...]:
        return (self.document.project,)

    def refresh_view(self) -> None:
        self.view.invalidate_shapes()
