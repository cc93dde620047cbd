"""The pane for a student's code: the file, the controls of the check, and the result."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QWidget

from nnviz.i18n import N_, _
from nnviz.ui.actions.opening import choose_code_file
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import (
    KeyedComboBox,
    create_button,
    create_column,
    create_label,
    create_row,
    escape_tooltip,
    set_properties,
)

_COST_TITLES = {
    None: N_("Any cost"),
    "cross-entropy": N_("Meant for the cross-entropy"),
    "squared": N_("Meant for the squared error"),
}
_MIN_TWO_COLUMN_WIDTH = 900


class CodePane(Pane):
    refresh_interval = 60

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        from nnviz.ui.panels.code.result_view import ResultView
        from nnviz.ui.panels.code.source_view import SourceView

        super().__init__(session, spec)
        controller = self.controller = session.code_check
        choose_file = partial(choose_code_file, session, self)
        self.name_label = set_properties(create_label("", "strong"), minimumWidth=40)
        self.watch_label = set_properties(
            create_label(_("Checked again on each save"), "muted"), minimumWidth=1
        )
        self.check_button = create_button(_("Run and check"), self._toggle_check, "primary")
        self.function_box = KeyedComboBox(_("The function to check"), controller.set_function)
        self.cost_box = KeyedComboBox(
            _("The cost that the code is meant to compute"),
            controller.set_cost,
            {cost: _(title) for cost, title in _COST_TITLES.items()},
        )
        self.function_box.setObjectName("code_function")
        self.cost_box.setObjectName("code_cost")
        controls = create_row(
            *(self.check_button, create_button(_("Open…"), choose_file), 6, self.name_label),
            *(6, self.watch_label, None, self.function_box, self.cost_box),
        )
        self.source_view, self.result_view = SourceView(self.theme), ResultView(session)
        self.body_layout = create_row(self.source_view, self.result_view, spacing=4)
        self.body_layout.setStretch(0, 4)
        self.body_layout.setStretch(1, 3)
        self.file_page = set_properties(
            QWidget(), layout=create_column(controls, self.body_layout, spacing=8)
        )
        invitation = create_label(
            _("Open or drop a .py, .ipynb or .m file to find its faulty line. Opening a file runs nothing."),
            wrap=True,
        )
        invitation.setAlignment(Qt.AlignmentFlag.AlignCenter)
        open_row = create_row(None, create_button(_("Open my code…"), choose_file, "primary"), None)
        self.empty_page = set_properties(
            QWidget(), layout=create_column(None, invitation, open_row, None, spacing=14)
        )
        self.setLayout(create_column(self.empty_page, self.file_page, margins=(6, 4, 4, 4)))

    def _toggle_check(self) -> None:
        self.controller.stop_checking() if self.controller.is_running else self.controller.start_check()

    def refresh_view(self) -> None:
        controller = self.controller
        source, report, finding = controller.source, controller.report, controller.finding
        self.empty_page.setVisible(source is None)
        self.file_page.setVisible(source is not None)
        if source is None:
            return
        set_properties(self.name_label, text=source.path.name, toolTip=escape_tooltip(str(source.path)))
        self.watch_label.setVisible(controller.is_checked_on_save)
        button_text = _("Stop") if controller.is_running else _("Run and check")
        set_properties(self.check_button, text=button_text, accessibleName=button_text)
        if not controller.is_running:  # "Stop" keeps the button's width
            self.check_button.setMinimumWidth(self.check_button.sizeHint().width())
        names = controller.function_names
        self.function_box.set_selection(
            controller.function, {None: _("All functions")} | dict(zip(names, names))
        )
        self.function_box.setVisible(len(names) > 1)
        self.cost_box.set_selection(controller.cost)
        if not controller.is_running:  # hiding it during a check would move the focus
            self.cost_box.setVisible(bool(controller.cost or (report is not None and "cost" in report.model)))
        self.source_view.set_source(source)
        self.source_view.mark_lines(
            finding.line if finding else None,
            frozenset(item.line for item in controller.findings),
        )
        self.result_view.show_state()

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_wide = self.width() >= _MIN_TWO_COLUMN_WIDTH
        self.body_layout.setDirection(
            QBoxLayout.Direction.LeftToRight if is_wide else QBoxLayout.Direction.TopToBottom
        )
        self.source_view.set_font_size(15 if self.width() > 1700 else 13)
