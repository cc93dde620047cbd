"""The question of an `AmbiguousInputError`, with one button for each alternative."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QPushButton, QWidget

from nnviz.io.read_options import Alternative, AmbiguousInputError
from nnviz.ui.widgets.controls import create_column, create_label, escape_mnemonics


class PreviewQuestion(QWidget):
    def __init__(self, on_select: Callable[[Alternative], None]) -> None:
        super().__init__()
        self._on_select = on_select
        self.question_label = create_label("", "strong", wrap=True)
        self.buttons: list[QPushButton] = []
        self._button_layout = create_column()
        self.setLayout(create_column(self.question_label, self._button_layout, None, spacing=12))

    def show_error(self, error: AmbiguousInputError) -> None:
        self.setEnabled(True)
        self.question_label.setText(error.question)
        for button in self.buttons:
            button.hide()
            button.deleteLater()
        self.buttons = [self._add_button(alternative) for alternative in error.alternatives]

    def _add_button(self, alternative: Alternative) -> QPushButton:
        button = QPushButton(
            escape_mnemonics(alternative.description[:120]), autoDefault=False
        )  # no alternative is the default
        button.clicked.connect(partial(self._select_alternative, alternative))
        self._button_layout.addWidget(button)
        button.show()
        return button

    def _select_alternative(self, alternative: Alternative, _is_checked: bool = False) -> None:
        self.setEnabled(False)
        self._on_select(alternative)
