"""The keyboard shortcuts dialog and the About dialog."""

import html
from collections.abc import Iterable

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QLabel, QPushButton, QTextBrowser, QWidget

from nnviz.i18n import N_, _
from nnviz.ui.widgets.controls import create_column, create_label, create_row, set_properties
from nnviz.version import __version__

_WIDGET_SHORTCUTS = (
    ("Esc", N_("Deselect, or stop stepping")),
    ("Tab", N_("Move between the diagram, the tables and the controls")),
    ("← → ↑ ↓", N_("In the diagram, move between neurons and edges")),
    ("← → ↑ ↓  Enter", N_("On a map or the pad, move and click; Shift drags")),
    ("0–9  −  Enter", N_("Type the selected weight")),
    ("Shift+↑ ↓", N_("Nudge the selected weight")),
    ("Enter", N_("Flip the selected input, or the target in the truth table")),
    ("Menu", N_("Open the selected neuron’s menu of gates")),
    ("← →", N_("In the plot of @cost, go back and forth through the run")),
)


def _open_info_dialog(window: QWidget, title: str, *widgets: QWidget) -> QDialog:
    dialog, close_button = (
        set_properties(QDialog(window), windowTitle=title),
        QPushButton(_("Close"), default=True),
    )
    close_button.clicked.connect(dialog.accept)
    dialog.finished.connect(dialog.deleteLater)
    dialog.setLayout(
        create_column(*widgets, create_row(None, close_button), spacing=10, margins=(18, 16, 18, 14))
    )
    dialog.open()
    return dialog


def show_shortcuts(window: QWidget, actions: Iterable[QAction]) -> None:
    native_format = QKeySequence.SequenceFormat.NativeText
    action_shortcuts = [
        (",  ".join(key.toString(native_format) for key in action.shortcuts()[:2]), action.text())
        for action in actions
        if action.shortcuts()
    ]
    cells = [
        f"<td><b>{html.escape(keys)}</b></td><td>{html.escape(description)}</td>"
        for keys, description in (
            *action_shortcuts,
            *((shortcut, _(message)) for shortcut, message in _WIDGET_SHORTCUTS),
        )
    ]
    row_count = -(-len(cells) // 2)
    rows = "".join(
        f"<tr>{left}{right}</tr>" for left, right in zip(cells[:row_count], [*cells[row_count:], ""])
    )
    browser = set_properties(QTextBrowser(), accessibleName=_("Keyboard shortcuts"))
    browser.setHtml(f"<table cellpadding=2 width=99%>{rows}</table>")
    _open_info_dialog(window, _("Keyboard shortcuts"), browser).resize(900, 600)


def show_about(window: QWidget) -> None:
    about_text = _(
        "Understand a neural network by touching it, "
        "in the notation of your course.\n\n"
        "MIT licence. The digits are from MNIST, by Yann LeCun, "
        "Corinna Cortes and Christopher Burges (CC BY-SA 3.0). "
        "The fonts are Inter and STIX Two Math (SIL Open Font License). Made with Qt for Python (LGPL)."
    )
    icon_label = QLabel(pixmap=window.windowIcon().pixmap(64))
    _open_info_dialog(
        window,
        _("About nnviz"),
        icon_label,
        create_label(f"nnviz {__version__}", "strong"),
        create_label(about_text, wrap=True),
    ).resize(440, 300)
