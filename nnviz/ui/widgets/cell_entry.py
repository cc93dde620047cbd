"""Sequential entry of values: Enter and Tab commit a value and advance, and Shift reverses the direction."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QAbstractItemModel, QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QStyledItemDelegate, QTableView, QWidget

from nnviz.io.arrays.literals import format_exact_number
from nnviz.ui.widgets.controls import set_properties
from nnviz.ui.widgets.table import ModelIndex, Role

ENTER_KEYS, TAB_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter), (Qt.Key.Key_Tab, Qt.Key.Key_Backtab)


def get_entry_offset(event: QEvent, keys: tuple[Qt.Key, ...] = ENTER_KEYS + TAB_KEYS) -> int:
    """Return 1 if `event` is a press of one of `keys`, −1 if it is one with Shift, and otherwise 0."""
    if not (isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and event.key() in keys):
        return 0
    if event.modifiers() & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier):
        return 0
    is_shift_pressed = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
    return -1 if is_shift_pressed or event.key() == Qt.Key.Key_Backtab else 1


class TabKeyFilter(QObject):
    """Calls `advance(offset)` on Tab in `widget`. If it returns False, Tab moves the focus as usual."""

    def __init__(self, widget: QWidget, advance: Callable[[int], bool]) -> None:
        super().__init__(widget)
        self._advance = advance
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        offset = get_entry_offset(event, TAB_KEYS)
        return offset != 0 and self._advance(offset)


class EntryDelegate(QStyledItemDelegate):
    """Edits a cell as text, and calls `advance(offset)` after Enter or Tab commits it.

    If the model rejects the text, the editor stays open with that text selected.
    """

    def __init__(self, table: QTableView, editor_name: str, advance: Callable[[int], object]) -> None:
        super().__init__(table)
        self._table, self._editor_name, self._advance = table, editor_name, advance

    def createEditor(self, parent: QWidget, option: Any, index: ModelIndex) -> QWidget:
        editor = QLineEdit(parent, alignment=Qt.AlignmentFlag.AlignCenter)
        return set_properties(editor, accessibleName=self._editor_name)

    def setEditorData(self, editor: QWidget, index: ModelIndex) -> None:
        assert isinstance(editor, QLineEdit)
        if not editor.text():
            value = index.data(Role.EditRole)
            editor.setText(value if isinstance(value, str) else format_exact_number(value))
            editor.setProperty("initial_text", editor.text())

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: ModelIndex) -> None:
        assert isinstance(editor, QLineEdit)
        if editor.text() != editor.property("initial_text"):  # unedited text would revert a training update
            model.setData(index, editor.text())

    def eventFilter(self, editor: QObject, event: QEvent) -> bool:
        offset = get_entry_offset(event)
        if not (offset and isinstance(editor, QLineEdit)):
            return super().eventFilter(editor, event)
        table, text, index = self._table, editor.text(), self._table.currentIndex()
        is_edited = text != editor.property("initial_text")
        self.closeEditor.emit(editor, self.EndEditHint.NoHint)  # first, because `setData` can reset the model
        if not is_edited or table.model().setData(index, text):
            self._advance(offset)
            return True
        table.edit(index)
        if isinstance(reopened_editor := table.focusWidget(), QLineEdit):
            reopened_editor.setText(text)
            reopened_editor.selectAll()
        return True
