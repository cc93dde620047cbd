"""The button that maximizes a pane and restores the layout."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QToolButton

from nnviz.i18n import _
from nnviz.ui.models.view_options import ViewOptions
from nnviz.ui.style import create_icon
from nnviz.ui.widgets.controls import set_properties


class MaximizeButton(QToolButton):
    def __init__(self, view_options: ViewOptions, get_pane_name: Callable[[], str]) -> None:
        super().__init__()
        set_properties(self, focusPolicy=Qt.FocusPolicy.TabFocus, iconSize=QSize(12, 12))
        self.setProperty("role", "quiet")
        self.setFixedSize(22, 22)
        self._view_options = view_options
        self.clicked.connect(lambda: view_options.toggle_maximized_pane(get_pane_name()))
        view_options.maximized_pane_changed.connect(self._update_icon)
        self._update_icon()

    def _update_icon(self) -> None:
        is_maximized = self._view_options.maximized_pane is not None
        text = _("Restore the panes") if is_maximized else _("Maximize this pane")
        icon = create_icon("restore" if is_maximized else "maximize", self._view_options.theme.muted)
        set_properties(self, icon=icon, accessibleName=text, toolTip=f"{text}  F11")
