"""A preview of a data file's first rows, with a role selector above each column."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QTableWidget, QTableWidgetItem

from nnviz.figures.theme import Theme
from nnviz.i18n import N_, _
from nnviz.io.tables.dataset_reader import ColumnReport, ReadResult
from nnviz.io.tables.table import TableColumn
from nnviz.ui.widgets.controls import KeyedComboBox, escape_tooltip, set_properties

MAX_PREVIEW_ROWS, MAX_COLUMNS, COLUMN_WIDTH_PX = 20, 2000, 134
ROLE_LABELS = {
    "feature": N_("input: numbers"),
    "category": N_("input: categories"),
    "label": N_("label"),
    "ignored": N_("ignored"),
}


class PreviewTable(QTableWidget):
    """A table that populates each column lazily, just before it becomes visible."""

    def __init__(self, theme: Theme, on_role_selected: Callable[[str, str], None]) -> None:
        super().__init__()
        set_properties(self, showGrid=False, accessibleName=_("The first rows"))
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.theme, self.on_role_selected = theme, on_role_selected
        self._columns: list[tuple[ColumnReport, TableColumn]] = []
        self._populated_columns: set[int] = set()
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(24)
        self.horizontalHeader().setDefaultSectionSize(COLUMN_WIDTH_PX)
        self.horizontalScrollBar().valueChanged.connect(self._populate_visible_columns)

    def show_read_result(self, read_result: ReadResult) -> None:
        """Display the first MAX_COLUMNS columns of `read_result`, plus any later label columns."""
        columns = enumerate(zip(read_result.columns, read_result.table.columns))
        self._columns = [pair for k, pair in columns if k < MAX_COLUMNS or pair[0].role == "label"]
        self._populated_columns.clear()
        self.setRowCount(min(MAX_PREVIEW_ROWS, len(read_result.table)) + 1)
        self.setColumnCount(len(self._columns))
        self.setHorizontalHeaderLabels([report.name[:40] for report, _column in self._columns])
        self.setRowHeight(0, 30)
        self._populate_visible_columns()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._populate_visible_columns()

    def _populate_visible_columns(self) -> None:
        first, last = self.columnAt(0), self.columnAt(self.viewport().width())
        for column_index in range(max(0, first - 1), len(self._columns) if last < 0 else last + 2):
            if column_index < len(self._columns) and column_index not in self._populated_columns:
                self._populated_columns.add(column_index)
                self._populate_column(column_index, *self._columns[column_index])

    def _populate_column(self, column_index: int, report: ColumnReport, column: TableColumn) -> None:
        role_combo = self.cellWidget(0, column_index)
        if not isinstance(role_combo, KeyedComboBox):  # reuse an existing combo box to keep the focus
            options = {key: _(text) for key, text in ROLE_LABELS.items()}
            role_combo = KeyedComboBox(
                "", lambda key: self.on_role_selected(self._columns[column_index][0].name, key), options
            )
            self.setCellWidget(0, column_index, role_combo)
        role_combo.setAccessibleName(_("The role of “{name}”").format(name=report.name))
        role_combo.set_selection(
            "category" if (report.role, report.kind) == ("feature", "category") else report.role
        )
        role_combo.setToolTip(escape_tooltip(report.reason))
        text_color = QColor(self.theme.muted if report.role == "ignored" else self.theme.text_color)
        background_color = QColor(
            self.theme.blend_with_surface(self.theme.accent, 0.12 * (report.role == "label"))
        )
        for row_index in range(1, self.rowCount()):
            item = QTableWidgetItem(column.format_cell(row_index - 1)[:80])
            item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
            item.setForeground(text_color)
            item.setBackground(background_color)
            self.setItem(row_index, column_index, item)
