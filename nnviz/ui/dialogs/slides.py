"""The list of scenes, and the prompt for a new scene's caption."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QInputDialog, QLineEdit, QListWidget, QListWidgetItem, QWidget

from nnviz.i18n import _
from nnviz.project.slides import MAX_CAPTION_LENGTH, Slide
from nnviz.ui.controllers.slides import SlideController
from nnviz.ui.models.changes import ChangeNotifier
from nnviz.ui.widgets.controls import create_button, create_column, create_label, create_row, set_properties


def prompt_caption(parent: QWidget, title: str, caption: str, on_accept: Callable[[str], object]) -> None:
    dialog = set_properties(
        QInputDialog(parent),
        windowTitle=title,
        labelText=_("Caption"),
        textValue=caption,
        okButtonText=_("Save"),
        cancelButtonText=_("Cancel"),
    )
    for field in dialog.findChildren(QLineEdit):
        set_properties(field, maxLength=MAX_CAPTION_LENGTH, minimumWidth=420, accessibleName=_("Caption"))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.textValueSelected.connect(on_accept)
    dialog.open()


class SlideListDialog(QDialog):
    """A modeless dialog, so that the window can be changed between two captures."""

    def __init__(
        self,
        controller: SlideController,
        changes: ChangeNotifier,
        get_visible_panes: Callable[[], frozenset[str]],
        add_action: QAction,
        shared_actions: Iterable[QAction],
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        set_properties(self, objectName="scenes", windowTitle=_("Scenes"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.addActions([add_action, *shared_actions])
        self._controller = controller
        self._displayed_values: tuple[tuple[Slide, ...], int | None] = ((), None)
        self.slide_list = set_properties(
            QListWidget(), objectName="scene_list", accessibleName=_("Scenes"), wordWrap=True
        )
        self.slide_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.slide_list.itemDoubleClicked.connect(lambda: controller.show_slide(self.slide_list.currentRow()))
        self._row_buttons = [
            self._create_row_button(_("Show"), "Return", controller.show_slide),
            self._create_row_button(_("Rename…"), "F2", self._rename_slide),
            self._create_row_button(_("Move up"), "Ctrl+Up", lambda row: controller.move_slide(row, row - 1)),
            self._create_row_button(
                _("Move down"), "Ctrl+Down", lambda row: controller.move_slide(row, row + 1)
            ),
            self._create_row_button(
                _("Replace with the present state"),
                "Ctrl+Return",
                lambda row: controller.update_slide(row, get_visible_panes()),
            ),
            self._create_row_button(_("Delete"), "Del", controller.delete_slide),
        ]
        for button in (add_button := create_button(add_action, role="primary"), *self._row_buttons):
            button.setMinimumWidth(210)
        hint = create_label(
            _("F5 presents. Page Down and Page Up, or a clicker, then change the scene."), "muted"
        )
        body = create_row(self.slide_list, create_column(add_button, 8, *self._row_buttons, None), spacing=12)
        self.setLayout(create_column(body, hint, spacing=10, margins=(14, 14, 14, 12)))
        self.resize(620, 340)
        changes.changed.connect(self._refresh_list)
        self._refresh_list()

    def _create_row_button(self, text: str, shortcut: str, callback: Callable[[int], None]) -> QWidget:
        button = create_button(text, lambda: callback(self.slide_list.currentRow()))
        button.setToolTip(QKeySequence(shortcut).toString(QKeySequence.SequenceFormat.NativeText))
        QShortcut(QKeySequence(shortcut), self).activated.connect(button.click)
        return button

    def _rename_slide(self, row: int) -> None:
        caption = self._controller.slides[row].caption
        prompt_caption(
            self, _("Rename a scene"), caption, lambda text: self._controller.rename_slide(row, text)
        )

    def _refresh_list(self) -> None:
        slides, current_index = values = self._controller.slides, self._controller.current_index
        for button in self._row_buttons:
            button.setEnabled(bool(slides))
        if values == self._displayed_values:
            return
        row, (previous_slides, previous_index) = self.slide_list.currentRow(), self._displayed_values
        keys, previous_keys = ([slide.key for slide in entry] for entry in (slides, previous_slides))
        if not previous_keys:
            row = current_index or 0
        elif new_rows := [index for index, key in enumerate(keys) if key not in previous_keys]:
            row = new_rows[0]
        elif keys == previous_keys and current_index not in (None, previous_index):
            row = current_index or 0
        elif row >= 0 and previous_keys[row] in keys:
            row = keys.index(previous_keys[row])
        self._displayed_values = values
        self.slide_list.clear()
        for index, slide in enumerate(slides):
            item, font = QListWidgetItem(f"{index + 1}.  {slide.caption}", self.slide_list), self.font()
            font.setBold(index == current_index)
            item.setFont(font)
        self.slide_list.setCurrentRow(min(max(row, 0), len(slides) - 1))
