"""Basic controls and layout helpers. Controls have accessible names and never parse user text as markup."""

import html
from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import QBoxLayout, QComboBox, QLabel, QLayout, QLineEdit, QMenu, QToolButton, QWidget

from nnviz.errors import InputError
from nnviz.io.arrays.literals import format_exact_number, parse_number


def set_properties[Made: QObject](qt_object: Made, **properties: Any) -> Made:
    """Set the Qt `properties` on `qt_object` and return it.

    Qt constructors also accept properties, but PySide's type stubs omit the inherited ones.
    """
    for name, value in properties.items():
        getattr(qt_object, f"set{name[0].upper()}{name[1:]}")(value)
    return qt_object


def escape_tooltip(text: str) -> str:
    """Escape `text` for a tooltip, so that Qt does not interpret it as HTML."""
    return (
        f"<qt style='white-space: {'pre-wrap' if len(text) > 60 else 'pre'}'>{html.escape(text)}</qt>"
        if text
        else ""
    )


def escape_mnemonics(text: str) -> str:
    """Collapse whitespace in `text` and escape &, which marks a mnemonic in buttons and menus."""
    return " ".join(text.split()).replace("&", "&&")


def create_label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    label = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    label.setProperty("role", role)
    return label


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().polish(widget)


def create_button(
    text: str | QAction, on_click: Callable[[], Any] | QMenu | None = None, role: str = "", tooltip: str = ""
) -> QToolButton:
    button = set_properties(QToolButton(), focusPolicy=Qt.FocusPolicy.TabFocus, iconSize=QSize(13, 13))
    button.setProperty("role", role)
    if isinstance(text, QAction):
        button.setDefaultAction(text)
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    else:
        button.setText(escape_mnemonics(text))
        button.setToolTip(escape_tooltip(tooltip))
    button.setAccessibleName(tooltip or button.text())
    if isinstance(on_click, QMenu):
        button.setMenu(on_click)
        button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    elif on_click:
        button.clicked.connect(lambda: on_click())
    return button


def _create_box_layout(
    direction: QBoxLayout.Direction,
    items: tuple[QWidget | QLayout | int | None, ...],
    spacing: int,
    margins: tuple[int, int, int, int],
) -> QBoxLayout:
    layout = QBoxLayout(direction)
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, int):
            layout.addSpacing(item)
        elif isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)
    return layout


def create_row(
    *items: QWidget | QLayout | int | None,
    spacing: int = 6,
    margins: tuple[int, int, int, int] = (0, 0, 0, 0),
) -> QBoxLayout:
    """Return a horizontal layout of `items`. An int adds spacing in pixels, and None adds a stretch."""
    return _create_box_layout(QBoxLayout.Direction.LeftToRight, items, spacing, margins)


def create_column(
    *items: QWidget | QLayout | int | None,
    spacing: int = 6,
    margins: tuple[int, int, int, int] = (0, 0, 0, 0),
) -> QBoxLayout:
    return _create_box_layout(QBoxLayout.Direction.TopToBottom, items, spacing, margins)


class KeyedComboBox(QComboBox):
    """A combo box whose items have keys. Calls `on_select(key)` on selection, except by `set_selection`."""

    def __init__(
        self,
        accessible_name: str,
        on_select: Callable[[Any], Any],
        options: Mapping[Any, str] | None = None,
        role: str = "",
    ) -> None:
        super().__init__(maxVisibleItems=16)
        set_properties(
            self,
            accessibleName=accessible_name,
            toolTip=escape_tooltip(accessible_name),
            focusPolicy=Qt.FocusPolicy.TabFocus,
        )
        self.setProperty("role", role)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.options: dict[Any, str] = {}
        self.currentIndexChanged.connect(lambda index: on_select(list(self.options)[index]))
        self.set_selection(next(iter(options or ()), None), options)

    @property
    def current_key(self) -> Any:
        return list(self.options)[self.currentIndex()] if self.currentIndex() >= 0 else None

    def set_selection(self, key: Any, options: Mapping[Any, str] | None = None) -> None:
        self.blockSignals(True)
        if options is not None and options != self.options:
            self.options = dict(options)
            self.clear()
            self.addItems([" ".join(text.split())[:60] for text in options.values()])
        self.setCurrentIndex(list(self.options).index(key) if key in self.options else -1)
        self.blockSignals(False)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
        super().showPopup()


class NumberField(QLineEdit):
    """A numeric input that calls `on_commit(value)` on Enter or focus loss.

    ↑ and ↓ step through 1, 3, 10, …. Empty text commits None if the field has a `placeholder`.
    """

    def __init__(
        self,
        accessible_name: str,
        on_commit: Callable[[Any], Any],
        on_error: Callable[[Exception], Any],
        placeholder: str = "",
        width: int = 58,
    ) -> None:
        super().__init__(placeholderText=placeholder)
        set_properties(self, accessibleName=accessible_name, toolTip=escape_tooltip(accessible_name))
        self.setFixedWidth(width)
        self._on_commit, self._on_error = on_commit, on_error
        self._value: float | None = None
        self.editingFinished.connect(self._commit_value)

    def set_value(self, value: float | None) -> None:
        if value != self._value or not self.isModified():
            self._value, text = value, "" if value is None else format_exact_number(value)
            if text != self.text():
                self.setText(text)
                self.setCursorPosition(0)

    def _commit_value(self) -> None:
        self.setModified(False)
        try:
            value = None if self.placeholderText() and not self.text().strip() else parse_number(self.text())
        except InputError as error:
            self._on_error(error)
        else:
            if value != self._value:
                self._on_commit(
                    int(value) if value is not None and value % 1 == 0 and abs(value) < 2**53 else value
                )
        self.set_value(self._value)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            super().keyPressEvent(event)
            return
        step_values, value = (
            [0, *(float(f"{k}e{power}") for power in range(-3, 6) for k in (1, 3))],
            self._value or 0,
        )
        higher, lower = [v for v in step_values if v > value], [v for v in reversed(step_values) if v < value]
        self.setText(format_exact_number([*(higher if event.key() == Qt.Key.Key_Up else lower), value][0]))
        self._commit_value()


def create_popup_menu(parent: QWidget) -> QMenu:
    """Return a menu that is its own window in presentation mode too, so that Qt keeps it on the screen."""
    menu = QMenu(parent)
    menu.setWindowFlag(Qt.WindowType.BypassGraphicsProxyWidget)
    return menu
