"""The zoomable heat map that stands in for the table of a wide Θ⁽ˡ⁾."""

import math
from collections.abc import Iterator

from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QKeySequence, QMouseEvent, QWheelEvent

from nnviz.figures.heat_map import Viewport, compute_viewport, draw_heat_map
from nnviz.figures.shapes import Box, Group, Shape
from nnviz.i18n import _
from nnviz.nn.parameters import Weight
from nnviz.notation.grid import ParameterGrid
from nnviz.ui.panels.weights.table import ThetaTable
from nnviz.ui.widgets.keyboard_pointer import ARROW_DIRECTIONS
from nnviz.ui.widgets.shape_view import FigureView

MAX_TABLE_COLUMNS = 16  # a wider Θ is shown as a heat map
ZOOM_FACTOR = 1.5


def needs_heat_map(grid: ParameterGrid) -> bool:
    return max(grid.input_count + 1, grid.shape[1]) > MAX_TABLE_COLUMNS


class ThetaHeatMap(FigureView):
    """Shows the values of `table`, which appears only while one of its weights is selected."""

    def __init__(self, table: ThetaTable) -> None:
        super().__init__(
            _("Heat map of {name}").format(name=table.accessibleName()), table.theme, self._build_shapes
        )
        self.setObjectName(f"heat_map_{table.l}")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.table, self.selection, self.build_overlay = table, table.session.selection, self._build_overlay
        self.zoom, self.center = 1.0, (0.0, 0.0)
        self._drag_start: tuple[QPointF, Viewport] | None = None
        self._has_dragged = False
        self._selected_weight: Weight | None = None

    @property
    def viewport(self) -> Viewport:
        return compute_viewport(self.table.values.shape, self.width(), self.height(), self.zoom, self.center)

    def refresh_view(self) -> None:
        """Show the heat map, the table or both, and pan to a newly selected weight."""
        element, is_wide = self.selection.element, needs_heat_map(self.table.grid)
        weight = element if isinstance(element, Weight) and element.l == self.table.l else None
        self.setVisible(is_wide)
        if is_wide and not weight and self.table.hasFocus():
            self.setFocus()
        self.table.setVisible(not is_wide or weight is not None)
        if weight and weight != self._selected_weight and not self._is_in_viewport(weight):
            row, column = self.table.grid.get_cell(weight)
            self.center = row + 0.5, column + 0.5
        self._selected_weight = weight
        self.invalidate_shapes()

    def _is_in_viewport(self, weight: Weight) -> bool:
        row, column = self.table.grid.get_cell(weight)
        return weight.l == self.table.l and row in self.viewport.rows and column in self.viewport.columns

    def _build_shapes(self, width: float, height: float) -> list[Shape]:
        scene, values, grid, viewport = self.table.scene, self.table.values, self.table.grid, self.viewport
        name = self.table.format_matrix_name()
        return [Group((viewport, scene), lambda: draw_heat_map(values, name, grid, viewport, self.theme))]

    def _build_overlay(self) -> Iterator[Shape]:
        for weight in {self.selection.element, self.selection.hover}:
            if isinstance(weight, Weight) and self._is_in_viewport(weight):
                rect = self.viewport.get_cell_rect(*self.table.grid.get_cell(weight))
                yield Box(
                    rect.with_margin(0 if self.viewport.has_numbers else 2), None, self.theme.accent, 2, 2
                )

    def _find_weight(self, point: QPointF) -> Weight | None:
        row, column = map(math.floor, self.viewport.to_matrix_point(point.x(), point.y()))
        is_visible = row in self.viewport.rows and column in self.viewport.columns
        return self.table.get_weight(row, column) if is_visible else None

    def _update_center(self, matrix_point: tuple[float, float], anchor: QPointF) -> None:
        """Pan so that the fractional (row, column) `matrix_point` lies at the widget position `anchor`."""
        viewport = self.viewport
        row, column = viewport.to_matrix_point(anchor.x(), anchor.y())
        self.center = (
            viewport.rows.start + len(viewport.rows) / 2 + matrix_point[0] - row,
            viewport.columns.start + len(viewport.columns) / 2 + matrix_point[1] - column,
        )
        self.invalidate_shapes()

    def zoom_by(self, factor: float, anchor: QPointF) -> None:
        if factor < 1 or not self.viewport.has_numbers:
            matrix_point = self.viewport.to_matrix_point(anchor.x(), anchor.y())
            self.zoom = max(1.0, self.zoom * factor)
            self._update_center(matrix_point, anchor)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(ZOOM_FACTOR ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._drag_start, self._has_dragged = (event.position(), self.viewport), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag_start is None:
            self.selection.set_hover(self._find_weight(event.position()))
            return
        start, viewport = self._drag_start
        self._has_dragged = self._has_dragged or (event.position() - start).manhattanLength() > 4
        if self._has_dragged:
            self._update_center(viewport.to_matrix_point(start.x(), start.y()), event.position())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._drag_start and not self._has_dragged:
            self.selection.set_element(self._find_weight(event.position()))
        self._drag_start = None

    def leaveEvent(self, event: QEvent) -> None:
        self.selection.set_hover(None)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.table.contextMenuEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, weight, viewport = Qt.Key(event.key()), self._selected_weight, self.viewport
        row, column = (
            self.table.grid.get_cell(weight) if weight else (viewport.rows.start, viewport.columns.start)
        )
        if key in ARROW_DIRECTIONS:
            (dx, dy), (row_count, column_count) = (
                ARROW_DIRECTIONS[key] if weight else (0, 0),
                self.table.values.shape,
            )
            self.selection.set_element(
                self.table.get_weight(
                    max(0, min(row + dy, row_count - 1)), max(0, min(column + dx, column_count - 1))
                )
            )
        elif key in (Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus):
            x, y, w, h = viewport.get_cell_rect(row, column)
            self.zoom_by(
                1 / ZOOM_FACTOR if key == Qt.Key.Key_Minus else ZOOM_FACTOR, QPointF(x + w / 2, y + h / 2)
            )
        elif event.matches(QKeySequence.StandardKey.Copy) or event.matches(QKeySequence.StandardKey.Paste):
            self.table.keyPressEvent(event)
        elif weight and (key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) or event.text().isdigit()):
            self.table.setFocus()
            self.table.keyPressEvent(event)
        else:
            super().keyPressEvent(event)
