"""The prompt that lists all unsaved projects when the window closes."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QGridLayout, QMessageBox, QScrollArea, QWidget

from nnviz.i18n import _
from nnviz.ui.models.state import State
from nnviz.ui.widgets.controls import (
    create_column,
    create_label,
    create_row,
    escape_mnemonics,
    set_properties,
)

LIST_WIDTH_PX, MAX_LIST_HEIGHT_PX, MAX_NAME_LENGTH = 420, 260, 48
Button = QMessageBox.StandardButton


def prompt_for_projects_to_save(window: QWidget, states: list[State]) -> list[State] | None:
    """Return the checked `states`, an empty list for “Discard all”, or None to cancel."""
    message_box = QMessageBox(
        QMessageBox.Icon.NoIcon,
        "nnviz",
        _("These projects have unsaved changes. Select those to save; the others are discarded."),
        Button.Save | Button.Discard | Button.Cancel,
        window,
    )
    message_box.setOption(QMessageBox.Option.DontUseNativeDialog)  # a native box cannot hold the list
    labels = {Button.Save: _("Save selected"), Button.Discard: _("Discard all"), Button.Cancel: _("Cancel")}
    for button, label in labels.items():
        message_box.button(button).setText(label)
    message_box.setDefaultButton(Button.Save)
    check_boxes = [QCheckBox(escape_mnemonics(_format_entry(state))) for state in states]
    for check_box in check_boxes:
        check_box.setChecked(True)
        check_box.toggled.connect(
            lambda: message_box.button(Button.Save).setEnabled(any(box.isChecked() for box in check_boxes))
        )
    _insert_above_buttons(message_box, _create_project_list(states, check_boxes))
    answer = Button(message_box.exec())
    checked_states = [state for state, check_box in zip(states, check_boxes) if check_box.isChecked()]
    message_box.deleteLater()
    return checked_states if answer == Button.Save else [] if answer == Button.Discard else None


def _create_project_list(states: list[State], check_boxes: list[QCheckBox]) -> QScrollArea:
    rows = [
        create_row(check_box, None, create_label("-".join(map(str, state.project.network.sizes)), "muted"))
        for state, check_box in zip(states, check_boxes)
    ]
    page = set_properties(QWidget(), objectName="page")
    page.setLayout(create_column(*rows, spacing=8, margins=(12, 10, 12, 10)))
    scroll_area = set_properties(QScrollArea(widgetResizable=True), focusPolicy=Qt.FocusPolicy.NoFocus)
    scroll_area.setWidget(page)
    scroll_area.setMinimumSize(LIST_WIDTH_PX, min(MAX_LIST_HEIGHT_PX, page.sizeHint().height() + 2))
    return scroll_area


def _insert_above_buttons(message_box: QMessageBox, widget: QWidget) -> None:
    layout, button_box = message_box.layout(), message_box.button(Button.Save).parentWidget()
    assert isinstance(layout, QGridLayout) and button_box
    row_count, column_count = layout.rowCount(), layout.columnCount()
    layout.removeWidget(button_box)
    layout.addWidget(widget, row_count, 0, 1, column_count)
    layout.addWidget(button_box, row_count + 1, 0, 1, column_count)


def _format_entry(state: State) -> str:
    name = state.name[:MAX_NAME_LENGTH]
    return _("{name}, with unsaved scenes").format(name=name) if state.deck.is_unsaved else name
