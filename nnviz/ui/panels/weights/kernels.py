"""The parameters of a convolution: a picture of all kernels, and an editable grid of one."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QEvent, QItemSelection, QItemSelectionModel, QModelIndex, QPoint, QRect, QRectF, Qt
from PySide6.QtGui import QContextMenuEvent, QMouseEvent, QPainter, QPaintEvent, QRegion
from PySide6.QtWidgets import QAbstractItemView, QApplication

from nnviz.analysis.kernels import describe_kernel
from nnviz.arrays import Array
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.layers.kernels import KernelAtlas
from nnviz.figures.layers.labels import format_shape
from nnviz.figures.painter import get_brush, paint_shapes
from nnviz.figures.shapes import LEFT, RIGHT, Box, Math, Rect, Shape, Text
from nnviz.figures.typesetting import typeset_formula
from nnviz.i18n import _, ngettext
from nnviz.io.arrays.literals import format_matrix, parse_matrix
from nnviz.nn.layers import Convolution
from nnviz.nn.parameters import Weight
from nnviz.notation.grid import create_grid
from nnviz.project.project import Project
from nnviz.steps.windows import create_index_maps, to_upright
from nnviz.ui.panels.weights import clipboard
from nnviz.ui.panels.weights.table import ThetaTable
from nnviz.ui.session import Session
from nnviz.ui.widgets.shape_view import FigureView
from nnviz.ui.widgets.table import ROW_HEIGHT_PX, ModelIndex

TITLE_HEIGHT_PX, CAPTION_HEIGHT_PX, BIAS_GAP_PX, MAX_CELL_WIDTH_PX = 28, 20, 10, 62
_CURSOR_OFFSETS = {
    QAbstractItemView.CursorAction.MoveLeft: (0, -1),
    QAbstractItemView.CursorAction.MoveRight: (0, 1),
    QAbstractItemView.CursorAction.MoveUp: (-1, 0),
    QAbstractItemView.CursorAction.MoveDown: (1, 0),
}


class KernelTable(ThetaTable):
    """Its model is the whole Θ, as in any table. It displays the cells of one kernel, beside their bias."""

    def __init__(self, session: Session, l: int) -> None:
        self.filter_index = self.channel = 0
        super().__init__(session, l)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        for widget in (self.horizontalHeader(), self.verticalHeader(), self.corner_view):
            widget.hide()
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def _set_scene(self, scene: Scene) -> None:
        architecture = scene.trace.architecture
        layer = architecture.layers[self.l - 1]
        assert isinstance(layer, Convolution)
        self.scene, self.values = scene, scene.edge_values[self.l]
        self.grid = create_grid(self.notation, architecture, self.l)
        shape = (architecture.shapes[self.l - 1][0], *layer.window.size)
        self.kernel_columns: Array = to_upright(scene.project, 1 + create_index_maps(shape))  # of Θ

    def refresh_view(self) -> None:
        super().refresh_view()
        self.viewport().update()

    @property
    def kernel(self) -> Array:
        return np.asarray(self.values[self.filter_index][self.kernel_columns[self.channel]])

    @property
    def _cell_size(self) -> tuple[float, float]:
        row_count, column_count = self.kernel_columns.shape[1:]
        width = min(MAX_CELL_WIDTH_PX, (self.width() - BIAS_GAP_PX - 4) / (column_count + 1))
        return width, 40 if row_count <= 3 and len(self.values) == 1 else ROW_HEIGHT_PX - 2

    def _fit_sections(self) -> None:
        self.setFixedHeight(round(CAPTION_HEIGHT_PX + self._cell_size[1] * self.kernel_columns.shape[1]) + 2)

    def _get_cell_rect(self, row: float, column: int) -> Rect:
        """Return the cell at a position in the kernel. Column −1 holds the bias."""
        width, height = self._cell_size
        return Rect(
            2 + (column + 1) * width + BIAS_GAP_PX * (column >= 0),
            CAPTION_HEIGHT_PX + row * height,
            width,
            height,
        )

    def _list_cells(self) -> dict[int, Rect]:
        """Return the rectangle of each displayed column of Θ."""
        columns = self.kernel_columns[self.channel]
        bias_rect = self._get_cell_rect((len(columns) - 1) / 2, -1)
        return {0: bias_rect} | {
            int(i): self._get_cell_rect(*position) for position, i in np.ndenumerate(columns)
        }

    def _get_inner_rect(self, weight: Weight, rect: Rect) -> Rect:
        return rect.with_margin(-1)

    def visualRect(self, index: ModelIndex) -> QRect:
        rect = self._list_cells().get(index.column()) if index.row() == self.filter_index else None
        return QRectF(*rect).toRect() if rect else QRect()

    def visualRegionForSelection(self, selection: QItemSelection) -> QRegion:
        return QRegion(self.viewport().rect())

    def indexAt(self, point: QPoint) -> QModelIndex:
        columns = (i for i, rect in self._list_cells().items() if rect.contains(point.x(), point.y()))
        return self.table_model.index(self.filter_index, next(columns, -1))

    def setSelection(self, rect: QRect, command: QItemSelectionModel.SelectionFlag) -> None:
        self.selectionModel().select(self.currentIndex(), command)

    def scrollTo(
        self,
        index: ModelIndex,
        hint: QAbstractItemView.ScrollHint = QAbstractItemView.ScrollHint.EnsureVisible,
    ) -> None:
        """Display the kernel that contains `index`."""
        if index.isValid():
            self.filter_index = index.row()
            if index.column():
                self.channel = (index.column() - 1) // self.kernel_columns[0].size
            self.viewport().update()

    def sync_selection(self, selected_target: object) -> None:
        if isinstance(selected_target, Weight) and selected_target.l == self.l:
            self.scrollTo(self.table_model.index(selected_target.j - 1, selected_target.i))
        super().sync_selection(selected_target)

    def moveCursor(
        self, action: QAbstractItemView.CursorAction, modifiers: Qt.KeyboardModifier
    ) -> QModelIndex:
        """Move by one cell. Past an edge, ← and → change the filter, and ↑ and ↓ the channel."""
        channel_count, row_count, column_count = self.kernel_columns.shape
        # All kernels side by side, each after a column for its bias.
        columns = np.pad(self.kernel_columns, ((0, 0), (0, 0), (1, 0))).reshape(channel_count * row_count, -1)
        i, (dy, dx) = max(0, self.currentIndex().column()), _CURSOR_OFFSETS.get(action, (0, 0))
        row, column = np.argwhere(columns == i)[0] if i else (self.channel * row_count + row_count // 2, 0)
        position = self.filter_index * (column_count + 1) + column + dx
        filter_index, column = divmod(
            max(0, min(position, len(self.values) * (column_count + 1) - 1)), column_count + 1
        )
        return self.table_model.index(
            int(filter_index), int(columns[max(0, min(row + dy, len(columns) - 1)), column])
        )

    def _build_shapes(self) -> Iterator[Shape]:
        theme, cells = self.theme, self._list_cells()
        for i, rect in cells.items():
            yield from self.build_cell_shapes(self.filter_index, i, rect)
        yield Text(cells[0].x + cells[0].w / 2, cells[0].y - 9, _("bias"), theme.muted, 11)
        parts = [_("filter {number}").format(number=self.filter_index + 1)] * (len(self.values) > 1)
        if len(self.kernel_columns) > 1:
            parts.append(_("channel {number}").format(number=self.channel + 1))
        elif self.scene.matrix_symbol == "Θ" and len(self.values) == 1:
            parts.append(describe_kernel(self.kernel))
        left = self._get_cell_rect(0, 0).x + 1
        yield Text(
            left,
            CAPTION_HEIGHT_PX / 2,
            " · ".join(parts),
            theme.muted,
            11,
            LEFT,
            False,
            round(self.width() - left),
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), get_brush(self.theme.surface))
            paint_shapes(painter, self._build_shapes())

    def copy_values(self, style: clipboard.Style) -> None:
        QApplication.clipboard().setText(format_matrix(self.kernel, style))

    def paste_values(self) -> None:
        """Paste a matrix of the kernel's shape into the displayed kernel, and any other into Θ."""
        text, columns = QApplication.clipboard().text(), self.kernel_columns[self.channel]

        def with_pasted_block(project: Project) -> Project:
            block = parse_matrix(text)
            if block.shape != columns.shape:
                return clipboard.with_pasted_text(project, self.grid, self._current_cell, text)
            weights = (Weight(self.l, self.filter_index + 1, i) for i in columns.ravel().tolist())
            return project.with_weight_values(dict(zip(weights, block.ravel().tolist())))

        if self.session.document.apply_edit(_("Paste"), with_pasted_block):
            self.session.view_options.set_quantity("Θ")


class KernelOverview(FigureView):
    """The title of `table`, and a picture of all its kernels if there are several."""

    def __init__(self, table: KernelTable) -> None:
        name = _("Heat map of {name}").format(name=table.accessibleName())
        super().__init__(name, table.theme, self._build_shapes)
        self.setObjectName(f"heat_map_{table.l}")
        self.table, self.selection = table, table.session.selection
        self.build_overlay, self._available_width = self._build_overlay, 0

    @property
    def atlas(self) -> KernelAtlas | None:
        shape = (len(self.table.values), *self.table.kernel_columns.shape)
        return (
            KernelAtlas(shape, 4, TITLE_HEIGHT_PX, self._available_width) if shape[0] * shape[1] > 1 else None
        )

    def refresh_view(self) -> None:
        """Show the grid of the first layer, and of another only while one of its weights is selected."""
        element, table = self.selection.element, self.table
        is_selected = isinstance(element, Weight) and element.l == table.l
        table.setVisible(is_selected or table.l == min(table.scene.edge_values) or not self.atlas)
        self.set_available_width(self._available_width)

    def set_available_width(self, width: int) -> None:
        """Fit the picture into `width`, which must not depend on a scroll bar that its height can cause."""
        self._available_width = width
        self.setFixedHeight(TITLE_HEIGHT_PX + (round(self.atlas.rect.h) + 2 if self.atlas else 0))
        self.invalidate_shapes()

    def _build_shapes(self, width: float, height: float) -> Iterator[Shape]:
        table, theme = self.table, self.theme
        name, count = table.format_matrix_name(), len(table.values)
        text = ngettext("{count} filter of {shape}", "{count} filters of {shape}", count)
        yield Math(3, 14, name, theme.text_color, 16, LEFT)
        text = text.format(count=count, shape=format_shape(table.kernel_columns.shape))
        yield Text(max(48, typeset_formula(name, 16).width + 10), 14, text, theme.muted, 10, LEFT)
        if atlas := self.atlas:
            if len(table.kernel_columns) > 1:
                yield Text(width - 4, 14, _("filters →, channels ↓"), theme.muted, 10, RIGHT)
            yield from atlas.draw_kernels(table.values[:, table.kernel_columns], theme)

    def _build_overlay(self) -> Iterator[Shape]:
        table, atlas, hover = self.table, self.atlas, self.selection.hover
        kernels = {(table.filter_index, table.channel)} if table.isVisible() else set()
        if isinstance(hover, Weight) and hover.l == table.l and hover.i:
            kernels.add((hover.j - 1, (hover.i - 1) // table.kernel_columns[0].size))
        for rect in [atlas.get_kernel_rect(*kernel) for kernel in kernels] if atlas else ():
            yield Box(rect.with_margin(1.5), None, self.theme.accent, 2, 1.5)

    def _find_weight(self, event: QMouseEvent) -> Weight | None:
        entry = self.atlas and self.atlas.find_entry(event.position().x(), event.position().y())
        return (
            Weight(self.table.l, entry[0] + 1, int(self.table.kernel_columns[entry[1:]])) if entry else None
        )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.selection.set_hover(self._find_weight(event))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if weight := self._find_weight(event):
            self.selection.set_element(weight)
            self.table.setFocus()

    def leaveEvent(self, event: QEvent) -> None:
        self.selection.set_hover(None)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.table.contextMenuEvent(event)
