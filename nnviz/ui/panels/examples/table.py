"""The truth table or data table, with the network's prediction for each row."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence, QResizeEvent

from nnviz.arrays import Array
from nnviz.figures.shapes import Box, Circle, Line, Math, Rect, Shape, Text
from nnviz.i18n import _
from nnviz.io.fields import parse_field
from nnviz.notation.hidden_values import HIDDEN_TEXT, is_hidden
from nnviz.project import examples
from nnviz.project.project import Project
from nnviz.ui.actions import edits
from nnviz.ui.panels.examples.columns import ColumnSpec, build_column_specs
from nnviz.ui.session import Session
from nnviz.ui.widgets.cell_entry import ENTER_KEYS, EntryDelegate
from nnviz.ui.widgets.controls import escape_tooltip
from nnviz.ui.widgets.table import (
    ROW_HEIGHT_PX,
    ModelIndex,
    Role,
    ShapeTable,
    ShapeTableModel,
    compute_table_scale,
)

COMPACT_ROW_HEIGHT_PX = 20  # in a low pane that cannot show every row


class _ExamplesModel(ShapeTableModel):
    table: ExamplesTable

    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags | Qt.ItemFlag.ItemIsEditable if self.table.is_cell_editable(index) else flags

    def setData(self, index: ModelIndex, value: Any, role: int = Role.EditRole) -> bool:
        return self.table.is_cell_editable(index) and self.table.set_cell_text(index, str(value))


class ExamplesTable(ShapeTable):
    def __init__(self, session: Session) -> None:
        super().__init__(_("Examples"), session.view_options.theme, _ExamplesModel)
        self.setObjectName("examples")
        self.session, self.has_unit_columns = session, False
        self.row_indices: Array = np.empty(0, int)
        self.column_specs: list[ColumnSpec] = []
        self._data, self._current_example = session.document.project.data, -1
        self._is_syncing_selection = False
        self.verticalHeader().hide()
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.clicked.connect(self._on_cell_clicked)
        self.doubleClicked.connect(self._open_editor)
        self.setEditTriggers(self.EditTrigger.AnyKeyPressed | self.EditTrigger.EditKeyPressed)
        self.setItemDelegate(EntryDelegate(self, _("The cell’s value"), self._advance_cell))
        self.add_row_action = self._add_action(_("Add an example"), "Ctrl+Return", self._append_example)
        self.remove_row_action = self._add_action(_("Remove this example"), "Ctrl+Del", self._remove_example)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

    def _add_action(self, text: str, shortcut: str, on_trigger: Callable[[], None]) -> QAction:
        action = self.addAction(text, QKeySequence(shortcut), on_trigger)
        action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        return action

    def refresh_view(self, row_indices: Array) -> None:
        document, previous_specs = self.session.document, [spec[:3] for spec in self.column_specs]
        data, current_example = (
            document.project.data,
            self.session.selection.example_row if self.session.selection.probe is None else -1,
        )
        is_unchanged = (
            data is self._data
            and current_example == self._current_example
            and np.array_equal(row_indices, self.row_indices)
        )
        self.row_indices, self._data, self._current_example = row_indices, data, current_example
        self.add_row_action.setEnabled(examples.is_editable(data))
        self.remove_row_action.setEnabled(examples.is_editable(data) and len(data) > 1)
        self.column_specs = build_column_specs(
            document.project, document.evaluation, has_unit_columns=self.has_unit_columns
        )
        if len(row_indices) != self.table_model.shape[0] or previous_specs != [
            spec[:3] for spec in self.column_specs
        ]:
            self.table_model.set_shape(len(row_indices), len(self.column_specs))
            self.horizontalHeader().viewport().update()
            self._fit_columns()
            is_unchanged = False
        table_row = int(np.searchsorted(row_indices, self.session.selection.example_row))
        if (
            table_row < len(row_indices)
            and row_indices[table_row] == self.session.selection.example_row
            and table_row != self.currentIndex().row()
        ):
            self._is_syncing_selection = True
            self.setCurrentIndex(self.table_model.index(table_row, max(0, self.currentIndex().column())))
            self._is_syncing_selection = False
        dirty_columns = [
            column_index
            for column_index, spec in enumerate(self.column_specs)
            if spec.depends_on_weights or not is_unchanged
        ]
        left, right = (
            self.columnViewportPosition(dirty_columns[0]),
            self.columnViewportPosition(dirty_columns[-1]),
        )
        self.viewport().update(left, 0, right + self.columnWidth(dirty_columns[-1]) - left, self.height())

    @property
    def preferred_width(self) -> int:
        return round(sum(spec.width for spec in self.column_specs))

    def _fit_columns(self) -> None:
        # A long table scrolls anyway, so it is magnified as far as 20 rows remain visible.
        height = ROW_HEIGHT_PX * (min(len(self.row_indices), 20) + 2)
        self.set_scale(
            compute_table_scale(self.width() / max(280, self.preferred_width + 20), self.height() / height),
            COMPACT_ROW_HEIGHT_PX if self.height() < min(height, 8 * ROW_HEIGHT_PX) else ROW_HEIGHT_PX,
        )
        stretch = max(1.0, (self.viewport().width() - 1) / max(1, self.preferred_width))
        for column_index, spec in enumerate(self.column_specs):
            self.setColumnWidth(column_index, int(spec.width * stretch))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def get_header_text(self, section: int, is_horizontal: bool) -> str:
        return self.column_specs[section].name if is_horizontal else str(self.row_indices[section] + 1)

    def build_header_shapes(self, section: int, is_horizontal: bool, rect: Rect) -> Iterator[Shape]:
        spec, x, y = self.column_specs[section], rect.x + rect.w / 2, rect.h / 2
        text_color = self.theme.muted
        yield (
            Math(x, y, spec.markup, text_color, 16)
            if spec.markup
            else Text(x, y, spec.name, text_color, 12, max_width=round(rect.w - 4))
        )
        yield Line(rect.x, rect.h - 0.5, rect.x + rect.w, rect.h - 0.5, self.theme.border)

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        if role not in (Role.DisplayRole, Role.EditRole, Role.ToolTipRole):
            return None
        spec, example_index = self.column_specs[column], int(self.row_indices[row])
        value = spec.get_value(example_index)
        if not isinstance(value, str) and spec.depends_on_weights and is_hidden(value):
            value = HIDDEN_TEXT
        if role != Role.ToolTipRole:
            return value if isinstance(value, str) or role == Role.EditRole else f"{value:.6g}"
        tooltip = _("Click to flip this target") if spec.target_index is not None else str(value)
        return escape_tooltip(
            tooltip
            + ("\n" + self._describe_held_out_row(example_index)) * bool(self._data.test[example_index])
        )

    def _describe_held_out_row(self, example_index: int) -> str:
        if self._data.validation_mask[example_index]:
            return _("A validation row: it is not trained on.")
        return _("A test row: it is not trained on.")

    def build_cell_shapes(self, row: int, column: int, rect: Rect) -> Iterator[Shape]:
        theme, document, spec, example_index = (
            self.theme,
            self.session.document,
            self.column_specs[column],
            int(self.row_indices[row]),
        )
        value, x, y = spec.get_value(example_index), rect.x + rect.w / 2, rect.y + rect.h / 2
        is_current = example_index == self._current_example
        if is_current:
            yield Box(rect, theme.blend_with_surface(theme.accent, 0.12))
        if column == 0 and is_current:
            yield Box(rect._replace(w=3), theme.accent)
        elif column == 0 and self._data.test[example_index]:
            yield Circle(rect.x + 4, y, 2.5, None, theme.muted)
        if spec.target_index is not None:
            yield Box(
                Rect.from_center(x, y, 22, 19), theme.surface, theme.blend_with_surface(theme.muted, 0.4), 5
            )
        if (
            is_current
            and self.hasFocus()
            and column == self.currentIndex().column()
            and spec.field_index is not None
        ):
            yield Box(rect.with_margin(-1.5), None, theme.accent, 3, 1.5)
        text = value if isinstance(value, str) else spec.format_value(value)
        text_color = theme.text_color if spec.name else theme.success if text == "✓" else theme.error
        yield Text(
            x,
            y,
            text,
            text_color,
            13 if document.project.data.has_boolean_inputs else 12,
            is_bold=not spec.name,
            max_width=round(rect.w) if isinstance(value, str) else None,
        )

    def currentChanged(self, current: Any, previous: Any) -> None:
        super().currentChanged(current, previous)
        if (
            current.isValid()
            and not self._is_syncing_selection
            and self.row_indices[current.row()] != self.session.selection.example_row
        ):
            self.session.stepper.select_example(int(self.row_indices[current.row()]))

    def _on_cell_clicked(self, index: QModelIndex) -> None:
        example_index, k = int(self.row_indices[index.row()]), self.column_specs[index.column()].target_index
        self.session.stepper.select_example(example_index)
        if k is not None:
            targets = self.session.document.project.data.targets.astype(float)
            targets[example_index, k] = 1 - targets[example_index, k]
            edits.set_targets(self.session.document, targets)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS and self.state() == self.State.NoState and self.currentIndex().isValid():
            index = self.currentIndex()
            self._on_cell_clicked(index)
            self._open_editor(index)
        else:
            super().keyPressEvent(event)

    def is_cell_editable(self, index: ModelIndex) -> bool:
        has_field = index.isValid() and self.column_specs[index.column()].field_index is not None
        return has_field and examples.is_editable(self._data)

    def _open_editor(self, index: QModelIndex) -> None:
        """Edit the cell at `index`, unless it is read-only or a target that a click toggles."""
        if self.is_cell_editable(index) and self.column_specs[index.column()].target_index is None:
            self.edit(index)

    def _get_field(self, index: ModelIndex) -> tuple[int, int]:
        """Return the example index and the field index of the editable cell at `index`."""
        return int(self.row_indices[index.row()]), self.column_specs[index.column()].field_index or 0

    def _select_field(self, example_index: int, field_index: int) -> None:
        """Make that field's cell current, if it is displayed."""
        rows = np.flatnonzero(self.row_indices == example_index)
        columns = [k for k, spec in enumerate(self.column_specs) if spec.field_index == field_index]
        if len(rows) and columns:
            self._is_syncing_selection = True
            self.setCurrentIndex(self.table_model.index(int(rows[0]), columns[0]))
            self._is_syncing_selection = False
            self.session.selection.set_example(example_index)

    def set_cell_text(self, index: ModelIndex, text: str) -> bool:
        """Parse `text` into the cell at `index`. If it is invalid, show the error and return False."""
        example_index, field_index = self._get_field(index)

        def with_parsed_value(project: Project) -> Project:
            value = parse_field(text, examples.get_field_categories(project.data, field_index))
            return examples.with_field_value(project, example_index, field_index, value)

        previous_layout = [spec[:3] for spec in self.column_specs]
        is_applied = self.session.document.apply_edit(_("Edit an example"), with_parsed_value)
        if previous_layout != [spec[:3] for spec in self.column_specs]:
            self._select_field(example_index, field_index)  # new columns have reset the model
        return is_applied

    def _advance_cell(self, offset: int) -> None:
        """Move by `offset` fields through the inputs and targets of each row. Stop at either end."""
        index = self.currentIndex()
        if self.is_cell_editable(index):
            field_indices = sorted(
                spec.field_index for spec in self.column_specs if spec.field_index is not None
            )
            position = field_indices.index(self._get_field(index)[1]) + offset
            row, position = divmod(index.row() * len(field_indices) + position, len(field_indices))
            if 0 <= row < len(self.row_indices):
                self._select_field(int(self.row_indices[row]), field_indices[position])

    def _append_example(self) -> None:
        self.setFocus()  # commits an open editor
        if self.session.document.apply_edit(_("Add an example"), examples.append_example):
            self._select_field(len(self._data) - 1, 0)

    def _remove_example(self) -> None:
        self.setFocus()
        row = self.session.selection.example_row
        self.session.document.apply_edit(
            _("Remove this example"), lambda project: examples.remove_example(project, row)
        )
