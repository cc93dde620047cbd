"""A table that paints cells as shapes: one Python call per cell, versus about 12 with a delegate."""

import math
from collections.abc import Iterable
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from nnviz.figures.painter import get_brush, paint_shapes
from nnviz.figures.shapes import Rect, Shape
from nnviz.figures.theme import Theme
from nnviz.ui.widgets.controls import set_properties

ModelIndex = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
ROW_HEIGHT_PX = 26
MAX_TABLE_SCALE = 2.5
_ROOT_INDEX = QModelIndex()


def compute_table_scale(width_ratio: float, height_ratio: float) -> float:
    """Return the magnification, in steps of 0.25, for the ratios of available to unmagnified size."""
    return max(1.0, min(MAX_TABLE_SCALE, math.floor(4 * min(width_ratio, height_ratio)) / 4))


class ShapeTableModel(QAbstractTableModel):
    """A model that delegates cell data and header text to its `ShapeTable`."""

    def __init__(self, table: ShapeTable) -> None:
        super().__init__(table)
        self.table, self.shape = table, (0, 0)

    def rowCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        return self.shape[0]

    def columnCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        return self.shape[1]

    def data(self, index: ModelIndex, role: int = Role.DisplayRole) -> Any:
        return self.table.get_cell_data(index.row(), index.column(), role) if index.isValid() else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if (
            role != Role.DisplayRole
            or not 0 <= section < self.shape[orientation == Qt.Orientation.Horizontal]
        ):
            return None
        return self.table.get_header_text(section, orientation == Qt.Orientation.Horizontal)

    def set_shape(self, row_count: int, column_count: int) -> None:
        if self.shape != (row_count, column_count):
            self.shape = 0, 0  # the data for the previous shape may no longer exist
            self.beginResetModel()
            self.shape = row_count, column_count
            self.endResetModel()


class _ShapeHeader(QHeaderView):
    def __init__(self, orientation: Qt.Orientation, table: ShapeTable) -> None:
        super().__init__(orientation, table)
        self.table = table
        self.setMinimumSectionSize(8)
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def sizeHint(self) -> QSize:
        """Return the minimum size. The default implementation measures up to 1000 sections."""
        return self.minimumSize()

    def paintSection(self, painter: QPainter, rect: QRect, section: int) -> None:
        painter.fillRect(rect, get_brush(self.table.theme.surface))
        is_horizontal = self.orientation() == Qt.Orientation.Horizontal
        painter.save()
        painter.scale(self.table.scale, self.table.scale)
        section_rect = self.table.to_unscaled_rect(rect.x(), rect.y(), rect.width(), rect.height())
        paint_shapes(painter, self.table.build_header_shapes(section, is_horizontal, section_rect))
        painter.restore()


class ShapeTable(QTableView):
    """Base table. Subclasses provide shapes for cells and headers, and text for screen readers.

    They must use the data from their last refresh, never the live session: between a change and the
    refresh, Qt may query cells that no longer exist.
    """

    def __init__(
        self, accessible_name: str, theme: Theme, model_class: type[ShapeTableModel] = ShapeTableModel
    ) -> None:
        super().__init__(showGrid=False, cornerButtonEnabled=False)
        set_properties(self, accessibleName=accessible_name, mouseTracking=True)
        self.theme, self.table_model = theme, model_class(self)
        self.scale = 1.0  # shapes are built unscaled, and magnified when painted
        self._unscaled_row_height = ROW_HEIGHT_PX
        self.setHorizontalHeader(_ShapeHeader(Qt.Orientation.Horizontal, self))
        self.setVerticalHeader(_ShapeHeader(Qt.Orientation.Vertical, self))
        self.setModel(self.table_model)
        self.horizontalHeader().setFixedHeight(ROW_HEIGHT_PX)
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT_PX)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    @property
    def row_height(self) -> int:
        return round(self._unscaled_row_height * self.scale)

    def set_scale(self, scale: float, unscaled_row_height: int = ROW_HEIGHT_PX) -> None:
        """Magnify the rows, their contents and the cell editor. Subclasses set the column widths."""
        if (scale, unscaled_row_height) != (self.scale, self._unscaled_row_height):
            self.scale, self._unscaled_row_height = scale, unscaled_row_height
            self.horizontalHeader().setFixedHeight(self.row_height)
            self.verticalHeader().setDefaultSectionSize(self.row_height)
            self.setStyleSheet(f"QLineEdit {{ font-size: {round(13 * scale)}px; }}")

    def keyboardSearch(self, text: str) -> None:
        """Ignore `text`. The base class selects a cell that starts with it, and so consumes a typed sign."""

    def to_unscaled_rect(self, x: int, y: int, width: int, height: int) -> Rect:
        return Rect(x / self.scale, y / self.scale, width / self.scale, height / self.scale)

    def build_cell_shapes(self, row: int, column: int, rect: Rect) -> Iterable[Shape]:
        return ()

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        return None

    def get_header_text(self, section: int, is_horizontal: bool) -> str:
        return str(section + 1)

    def build_header_shapes(self, section: int, is_horizontal: bool, rect: Rect) -> Iterable[Shape]:
        return ()

    def paintEvent(self, event: QPaintEvent) -> None:
        area, (row_count, column_count) = event.rect(), self.table_model.shape

        def get_section_range(first: int, last: int, count: int) -> range:
            return range(first, count if last < 0 else last + 1) if first >= 0 else range(0)

        visible_columns = get_section_range(
            self.columnAt(area.left()), self.columnAt(area.right()), column_count
        )
        column_extents = [(c, self.columnViewportPosition(c), self.columnWidth(c)) for c in visible_columns]
        with QPainter(self.viewport()) as painter:
            painter.fillRect(area, get_brush(self.theme.surface))
            painter.scale(self.scale, self.scale)
            for r in get_section_range(self.rowAt(area.top()), self.rowAt(area.bottom()), row_count):
                y, height = self.rowViewportPosition(r), self.rowHeight(r)
                paint_shapes(
                    painter,
                    [
                        shape
                        for c, x, width in column_extents
                        for shape in self.build_cell_shapes(r, c, self.to_unscaled_rect(x, y, width, height))
                    ],
                )
