"""An editable table for one Θ⁽ˡ⁾, or W and b, with copy and paste."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QEvent,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    Qt,
    Signal,
)
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QKeySequence, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QApplication

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.figures.diagram.edges import draw_lock_icon
from nnviz.figures.diagram.neurons import draw_input_name
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.shapes import LEFT, RIGHT, Box, Math, Rect, Shape, Text
from nnviz.figures.typesetting import fit_font_size, measure_text_width, typeset_formula
from nnviz.i18n import _
from nnviz.io.arrays.literals import format_matrix, parse_number
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.grid import ParameterGrid
from nnviz.notation.hidden_values import HIDDEN_TEXT, is_hidden
from nnviz.notation.markup import to_plain_text
from nnviz.notation.number_format import format_full_number, format_number
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.ui.actions import edits
from nnviz.ui.panels.weights import clipboard
from nnviz.ui.session import Session
from nnviz.ui.widgets.cell_entry import EntryDelegate, TabKeyFilter
from nnviz.ui.widgets.controls import create_popup_menu, escape_tooltip
from nnviz.ui.widgets.shape_view import FigureView
from nnviz.ui.widgets.table import ROW_HEIGHT_PX, ModelIndex, Role, ShapeTable, ShapeTableModel

MIN_COLUMN_WIDTH_PX, DEFAULT_COLUMN_WIDTH_PX, MAX_COLUMN_WIDTH_PX = (
    44,
    62,
    96,
)  # below the default only if all columns then fit
ROW_HEADER_WIDTH_PX, SCROLL_BAR_WIDTH_PX, BIAS_GAP_PX, LOCK_WIDTH_PX = 72, 10, 4, 11


def _format_to_fit(value: float, max_length: int) -> str:
    """Format `value` with the most significant digits (1 to 4) that fit in `max_length` characters."""
    texts = (format_number(value, digits) for digits in (4, 3, 2, 1))
    return (
        "…"
        if math.isnan(value)
        else next((text for text in texts if len(text) <= max_length), format_number(value, 1))
    )


class _ThetaModel(ShapeTableModel):
    table: ThetaTable

    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        editable_flag = (
            Qt.ItemFlag.ItemIsEditable
            if self.table.session.view_options.quantity == "Θ"
            else Qt.ItemFlag.NoItemFlags
        )
        return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | editable_flag

    def setData(self, index: ModelIndex, value: Any, role: int = Role.EditRole) -> bool:
        document = self.table.session.document
        try:
            number = parse_number(str(value))
        except InputError as error:
            self.table.session.notifications.show_error(error)
            return False
        return edits.set_weight(document, self.table.get_weight(index.row(), index.column()), number)


class ThetaTable(ShapeTable):
    focus_requested = Signal()  # Enter or Tab has selected a weight, whose table should get the focus

    def __init__(self, session: Session, l: int) -> None:
        notation = session.view_options.notation
        super().__init__(
            notation.format_text(Symbol(Quantity.WEIGHT, l)), session.view_options.theme, _ThetaModel
        )
        self.notation = notation
        self.setObjectName(f"theta_{l}")
        self.session, self.l, self.max_visible_rows = session, l, 0
        self.setItemDelegate(EntryDelegate(self, _("The weight’s value"), self._on_value_entered))
        TabKeyFilter(self, self._advance_selection)
        self.setSelectionMode(self.SelectionMode.ContiguousSelection)
        self.verticalHeader().setFixedWidth(ROW_HEADER_WIDTH_PX)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerItem)
        self.corner_view = FigureView(self.accessibleName(), self.theme, self._build_corner_shapes)
        self.corner_view.setParent(self)
        self.corner_view.setGeometry(0, 0, ROW_HEADER_WIDTH_PX, ROW_HEIGHT_PX)
        self._is_syncing_selection = False
        self._set_scene(session.scene_model.scene)
        self._header_key: tuple[Any, ...] = ()
        self._origin = session.document.state.origin
        self._selection_bounds: tuple[int, int, int, int] | None = (
            None  # (top, left, bottom, right) of a multi-cell selection; bottom and right are exclusive
        )

    def get_weight(self, row: int, column: int) -> Weight:
        return self.grid.get_weight(row, column)

    def _set_scene(self, scene: Scene) -> None:
        self.scene = scene
        self.grid = ParameterGrid.from_sizes(self.notation, self.l, scene.project.network.sizes)
        self.values: Array = self.grid.to_table(scene.edge_values[self.l])

    def refresh_view(self) -> None:
        previous_scene, previous_values, scene = self.scene, self.values, self.session.scene_model.scene
        self._set_scene(scene)
        if (origin := self.session.document.state.origin) is not self._origin:
            self._origin = origin
            self.reset()  # discards an open editor, whose text belongs to the previous project
        header_key = (
            self.values.shape,
            scene.matrix_symbol,
            scene.project.data.preprocessor.input_names,
            scene.identical_units,
        )
        if header_key != self._header_key:
            self._header_key = header_key
            self.table_model.set_shape(*self.values.shape)
            self._fit_sections()
            self.corner_view.invalidate_shapes()
            self.horizontalHeader().viewport().update()
            self.verticalHeader().viewport().update()
        elif (previous_scene.max_magnitude, previous_scene.project.locks) == (
            scene.max_magnitude,
            scene.project.locks,
        ):
            changed_cells = np.argwhere(previous_values != self.values)
            if len(changed_cells) <= 16:  # a manual edit: repaint only the changed cells
                for row, column in changed_cells.tolist():
                    self.update(self.table_model.index(row, column))
                return
        self.viewport().update()

    def sync_selection(self, selected_target: object) -> None:
        """Select the cell of `selected_target`, or clear the selection if it is not in this table."""
        self._is_syncing_selection = True
        if not (isinstance(selected_target, Weight) and selected_target.l == self.l):
            self.clearSelection()
        else:
            index, selection = (
                self.table_model.index(*self.grid.get_cell(selected_target)),
                self.selectionModel(),
            )
            if index != self.currentIndex() or not selection.hasSelection():
                selection.setCurrentIndex(index, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._is_syncing_selection = False

    def set_max_visible_rows(self, row_count: int) -> None:
        """Limit the height to `row_count` rows. Further rows are reached by scrolling."""
        if row_count != self.max_visible_rows:
            self.max_visible_rows = row_count
            self._fit_sections()

    def set_scale(self, scale: float, unscaled_row_height: int = ROW_HEIGHT_PX) -> None:
        if scale != self.scale:
            super().set_scale(scale, unscaled_row_height)
            header_width = round(ROW_HEADER_WIDTH_PX * scale)
            self.verticalHeader().setFixedWidth(header_width)
            self.updateGeometries()  # else the viewport keeps its margin, under the wider header
            self.corner_view.scale = scale
            self.corner_view.setGeometry(0, 0, header_width, self.row_height)
            self._fit_sections()

    def _fit_sections(self) -> None:
        row_count, column_count = self.table_model.shape
        scroll_bar_width = SCROLL_BAR_WIDTH_PX * (row_count > self.max_visible_rows)
        available_width = max(
            DEFAULT_COLUMN_WIDTH_PX, int((self.width() - scroll_bar_width) / self.scale) - ROW_HEADER_WIDTH_PX
        )
        column_width = available_width // max(1, column_count)
        has_scroll_bar = column_width < MIN_COLUMN_WIDTH_PX
        if has_scroll_bar:  # no partial columns: a clipped number is misleading
            column_width = available_width // max(1, available_width // DEFAULT_COLUMN_WIDTH_PX)
        else:
            column_width = min(MAX_COLUMN_WIDTH_PX, column_width)
        self.horizontalHeader().setDefaultSectionSize(int(column_width * self.scale))
        self.setFixedHeight(
            self.row_height * (1 + min(row_count, self.max_visible_rows))
            + SCROLL_BAR_WIDTH_PX * has_scroll_bar
            + 1
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_sections()
        super().resizeEvent(event)

    def _build_corner_shapes(self, width: float, height: float) -> list[Shape]:
        name, shape = self.format_matrix_name(), "{}×{}".format(*self.grid.matrix_shape)
        size = 10 if len(shape) < 6 else 9 if len(shape) < 7 else 8
        name_width = typeset_formula(name, 16).width
        shapes: list[Shape] = [
            Math(3, 15, name, self.theme.text_color, 16 if name_width < width else 13, LEFT)
        ]
        if not self.notation.has_bias_vector or name_width + measure_text_width(shape, size) < width - 4:
            shapes.append(Text(width - 1, 15, shape, self.theme.muted, size, RIGHT))
        return shapes

    def format_matrix_name(self, *, is_bias: bool = False) -> str:
        """Return the markup of the displayed matrix, or of its bias vector."""
        symbol = Symbol(self.scene.edge_quantity, self.l, column=0 if is_bias else None)
        return "±" * (self.scene.matrix_symbol == "change") + self.notation.format_markup(symbol)

    def _get_header_unit(self, section: int, is_horizontal: bool) -> Unit:
        weight = self.get_weight(0, section) if is_horizontal else self.get_weight(section, 0)
        is_source = is_horizontal != self.notation.is_source_index_first
        return Unit(self.l, weight.i) if is_source else Unit(self.l + 1, weight.j)

    def get_header_text(self, section: int, is_horizontal: bool) -> str:
        l, j = self._get_header_unit(section, is_horizontal)
        if j == 0:
            return (
                to_plain_text(self.format_matrix_name(is_bias=True))
                if self.notation.has_bias_vector
                else _("bias")
            )
        if l == 1:
            return self.scene.project.data.preprocessor.input_names[j - 1]
        return self.notation.format_text(Symbol(Quantity.ACTIVATION, l, j))

    def build_header_shapes(self, section: int, is_horizontal: bool, rect: Rect) -> Iterator[Shape]:
        theme, unit, y = self.theme, self._get_header_unit(section, is_horizontal), rect.y + rect.h / 2
        x, align = (rect.x + rect.w / 2, 0.5) if is_horizontal else (rect.w - 8, RIGHT)
        if unit.j == 0 and self.notation.has_bias_vector:
            name = self.format_matrix_name(is_bias=True)
            size = 16 if typeset_formula(name, 16).width < rect.w - 8 else 12
            x, y = (x + BIAS_GAP_PX, y + 2) if is_horizontal else (3, y + BIAS_GAP_PX / 2)
            yield Math(x, y, name, theme.text_color, size, align if is_horizontal else LEFT)
        elif unit.j == 0:
            yield Box(
                Rect.from_center(x, y + 1, measure_text_width(_("bias"), 11) + 16, 17), theme.window, None, 6
            )
            yield Text(x, y + 1, _("bias"), theme.muted, 11)
        elif unit.l == 1:
            max_width = round(rect.w - (4 if is_horizontal else 10))
            yield draw_input_name(self.scene.project.data, unit.j, x, y, theme.muted, 15, align, max_width)
        else:
            is_identical = unit.l > self.l and unit in self.scene.identical_units
            markup = self.notation.format_markup(Symbol(Quantity.ACTIVATION, *unit))
            yield Math(x, y, markup, theme.text_color if is_identical else theme.muted, 15, align)
            if is_identical and not is_horizontal:
                yield Text(2, y, _("twins"), theme.text_color, 10, LEFT, True)

    def _get_inner_rect(self, weight: Weight, rect: Rect) -> Rect:
        """Return the filled part of the cell `rect`. A gap sets the biases apart."""
        x, y, w, h = rect.with_margin(-1)
        if weight.i:
            return Rect(x, y, w, h)
        if self.notation.is_source_index_first:
            return Rect(x, y + BIAS_GAP_PX, w, h - BIAS_GAP_PX)
        return (
            Rect(x + 2 * BIAS_GAP_PX, y, w - 2 * BIAS_GAP_PX, h)
            if self.notation.has_bias_vector
            else Rect(x, y, w - BIAS_GAP_PX, h)
        )

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        value = float(self.values[row, column])
        if role == Role.ToolTipRole:
            letter = self.scene.matrix_symbol
            symbol = Symbol(self.scene.edge_quantity, *self.get_weight(row, column))
            return escape_tooltip(
                f"{self.notation.format_text(symbol)} = {format_full_number(value)}"
                if len(letter) == 1
                else format_full_number(value)
            )
        if is_hidden(value) and role in (Role.DisplayRole, Role.EditRole):
            return HIDDEN_TEXT
        return f"{value:.6g}" if role == Role.DisplayRole else value if role == Role.EditRole else None

    def build_cell_shapes(self, row: int, column: int, rect: Rect) -> Iterator[Shape]:
        if rect.x > self.viewport().width() - SCROLL_BAR_WIDTH_PX:  # skip a barely visible last column
            return
        theme, value = self.theme, float(self.values[row, column])
        weight = self.get_weight(row, column)
        inner_rect = self._get_inner_rect(weight, rect)
        x, y = inner_rect.x + inner_rect.w / 2, inner_rect.y + inner_rect.h / 2
        fill_color = (
            theme.blend_with_surface(
                theme.get_sign_color(value), 0.05 + 0.33 * abs(value) / self.scene.max_magnitude
            )
            if value
            else theme.surface
        )
        yield Box(inner_rect, fill_color, None if value else theme.window)
        is_locked = weight in self.scene.project.locks
        text_width = inner_rect.w - LOCK_WIDTH_PX * is_locked  # the icon must not cover a minus sign
        text = _format_to_fit(value, int(inner_rect.w - 6) // 7)
        text_color = theme.text_color if value else theme.muted
        x += LOCK_WIDTH_PX / 2 * is_locked
        yield Text(x, y, text, text_color, fit_font_size(text, 12, text_width - 2))
        if is_locked:
            yield from draw_lock_icon(inner_rect.x + 7, y, theme.muted)
        top, left, bottom, right = self._selection_bounds or (0, 0, 0, 0)
        is_selected = self.session.selection.element == weight or (
            top <= row < bottom and left <= column < right
        )
        if is_selected or self.session.selection.hover in (weight, Unit(self.l + 1, weight.j)):
            yield Box(inner_rect.with_margin(-0.5), None, theme.accent, 2, 2)

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        ranges = self.selectionModel().selection()
        self._selection_bounds = None
        if not ranges.isEmpty():
            selection_range = ranges.first()
            if selection_range.width() * selection_range.height() > 1:
                self._selection_bounds = (
                    selection_range.top(),
                    selection_range.left(),
                    selection_range.bottom() + 1,
                    selection_range.right() + 1,
                )
            if not self._is_syncing_selection:
                current = self.currentIndex() if self.currentIndex().isValid() else selection_range.topLeft()
                self.session.selection.set_element(self.get_weight(current.row(), current.column()))
        self.viewport().update()

    def _on_value_entered(self, offset: int) -> None:
        self.selectionModel().select(self.currentIndex(), QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._advance_selection(offset)

    def _advance_selection(self, offset: int) -> bool:
        """Select the weight `offset` after the selected cell, in any table. Return whether there is one."""
        selection = self.session.selection
        if not (self.selectionModel().hasSelection() and selection.select_adjacent_weight(offset)):
            return False
        self.focus_requested.emit()
        return True

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        index: QModelIndex = self.indexAt(event.position().toPoint())
        self.session.selection.set_hover(
            self.get_weight(index.row(), index.column()) if index.isValid() else None
        )
        super().mouseMoveEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self.session.selection.set_hover(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_typing = event.text() and not event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if is_typing and event.key() != Qt.Key.Key_Escape and not self.currentIndex().isValid():
            self.setCurrentIndex(self.table_model.index(0, 0))  # a click on a header leaves no current cell
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_values("cells")
        elif event.matches(QKeySequence.StandardKey.Paste):
            self.paste_values()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.state() != self.State.EditingState:
            self.edit(self.currentIndex())
        else:
            super().keyPressEvent(event)

    @property
    def _current_cell(self) -> tuple[int, int]:
        """The top left cell of the selection, or else the first cell."""
        if self._selection_bounds:
            return self._selection_bounds[:2]
        index = self.currentIndex()
        return max(0, index.row()), max(0, index.column())

    def copy_values(self, style: clipboard.Style) -> None:
        """Copy a multi-cell selection, or else the matrix or bias vector of the current cell, in `style`."""
        if self._selection_bounds:
            top, left, bottom, right = self._selection_bounds
            text = format_matrix(self.values[top:bottom, left:right], style)
        else:
            is_bias = self.get_weight(*self._current_cell).i == 0
            text = clipboard.format_parameters(self.grid, self.scene.edge_values[self.l], is_bias, style)
        QApplication.clipboard().setText(text)

    def _copy_assignments(self) -> None:
        matrix = self.scene.edge_values[self.l]
        QApplication.clipboard().setText(
            clipboard.format_assignments(self.grid, self.scene.edge_quantity, matrix)
        )

    def paste_values(self) -> None:
        text, cell = QApplication.clipboard().text(), self._current_cell
        if self.session.document.apply_edit(
            _("Paste"), lambda project: clipboard.with_pasted_text(project, self.grid, cell, text)
        ):
            self.session.view_options.set_quantity("Θ")

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = create_popup_menu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction(_("Copy as cells"), lambda: self.copy_values("cells"))
        menu.addAction(_("Copy for Octave"), lambda: self.copy_values("octave"))
        menu.addAction(_("Copy for Python"), lambda: self.copy_values("python"))
        if self.grid.notation.has_bias_vector:
            menu.addAction(_("Copy both arrays for numpy"), self._copy_assignments)
        menu.addAction(_("Paste"), self.paste_values)
        menu.addSeparator()
        menu.addActions([self.session.actions["lock"], self.session.actions["cut"]])
        menu.popup(event.globalPos())
