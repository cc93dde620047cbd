"""The invitation to lesson 1, with the meaning of the toolbar's symbols."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout

from nnviz.i18n import N_, _, expand_symbols
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import create_button, create_column, create_label, create_row, set_properties

_SYMBOL_DESCRIPTIONS = {
    "@cost": N_("The cost: how wrong the network is. Training changes the weights @weight to lower it."),
    "@learning_rate": N_("The learning rate: the size of each training step."),
    "@regularization": N_("The regularisation strength: a penalty on large weights, against overfitting."),
}


class WelcomeBanner(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("banner")
        self._session = session
        title = create_label(_("New to neural networks? The lessons start from zero."), "strong", wrap=True)
        title_row = create_row(
            title,
            create_button(_("Start lesson 1"), self._start_first_lesson, "primary"),
            create_button(
                "✕", lambda: session.notifications.set_welcome_visible(False), "quiet", _("Dismiss")
            ),
        )
        title_row.setStretch(0, 1)
        grid = set_properties(QGridLayout(), horizontalSpacing=10, verticalSpacing=2)
        for row, (symbol, description) in enumerate(_SYMBOL_DESCRIPTIONS.items()):
            grid.addWidget(
                create_label(expand_symbols(symbol), "strong"),
                row,
                0,
                Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignHCenter,
            )
            grid.addWidget(create_label(_(description), wrap=True), row, 1)
        grid.setColumnStretch(1, 1)
        self.setLayout(create_column(title_row, grid, spacing=2, margins=(12, 6, 6, 9)))

    def _start_first_lesson(self) -> None:
        from nnviz.lessons.schema import load_builtin_lessons

        self._session.lesson_controller.start_lesson(next(iter(load_builtin_lessons())))
