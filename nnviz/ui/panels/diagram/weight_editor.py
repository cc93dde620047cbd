"""The inline editor for the weight of an edge."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.arrays.literals import format_exact_number, parse_number
from nnviz.nn.parameters import Weight
from nnviz.ui.actions import edits
from nnviz.ui.models.document import Document
from nnviz.ui.models.notifications import Notifications
from nnviz.ui.models.selection import Selection
from nnviz.ui.widgets.cell_entry import TabKeyFilter, get_entry_offset
from nnviz.ui.widgets.controls import set_properties


class WeightEditor(QLineEdit):
    def __init__(
        self, document: Document, selection: Selection, notifications: Notifications, canvas: QWidget
    ) -> None:
        super().__init__(canvas)
        set_properties(self, accessibleName=_("The weight’s value"), visible=False)
        self.document, self.notifications, self.canvas = document, notifications, canvas
        self.selection = selection
        self._weight: Weight | None = None
        TabKeyFilter(self, self._commit_and_advance)
        TabKeyFilter(canvas, selection.select_adjacent_weight)

    def begin_edit(self, weight: Weight, center: QPoint, initial_text: str) -> None:
        """Open the editor at `center` with `initial_text`, or if empty with the current value selected."""
        self._weight = weight
        self.setGeometry(center.x() - 44, center.y() - 13, 88, 26)
        self.setText(initial_text or format_exact_number(self.document.project.network[weight]))
        self.setModified(bool(initial_text))
        self.show()
        self.setFocus()
        if not initial_text:
            self.selectAll()

    def cancel_edit(self) -> None:
        self._weight = None
        if self.hasFocus():
            self.canvas.setFocus()
        self.hide()

    def _commit_text(self) -> bool:
        """Set the weight to the edited text. Return False if it is invalid."""
        if self._weight is None or not self.isModified():
            return True
        try:
            return edits.set_weight(self.document, self._weight, parse_number(self.text()))
        except InputError as error:
            self.notifications.show_error(error)
            return False

    def _commit_and_advance(self, offset: int) -> bool:
        """Commit the text and move the selection by `offset`. Invalid text stays for correction."""
        if self._commit_text():
            self.cancel_edit()
            self.selection.select_adjacent_weight(offset)
        else:
            self.selectAll()
        return True

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.cancel_edit()
        elif offset := get_entry_offset(event):
            self._commit_and_advance(offset)
        else:
            super().keyPressEvent(event)
        event.accept()  # do not propagate the key event to the canvas

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._commit_text()
            self.cancel_edit()
