"""A tabbed container with one tab for each enabled pane that has content."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QSizePolicy, QTabBar

from nnviz.i18n import _
from nnviz.ui.pane_sizes import MIN_CARD_HEIGHT
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import create_button, create_column, create_row, set_properties
from nnviz.ui.widgets.maximize_button import MaximizeButton


class Card(QFrame):
    width_requested = Signal(int)

    def __init__(self, session: Session, specs: Sequence[PanelSpec]) -> None:
        super().__init__()
        set_properties(self, objectName="card")
        self.session, self.specs = session, specs
        self.visible_specs: list[PanelSpec] = []
        self.panes: dict[PanelSpec, Pane] = {}  # created on first activation
        self.tab_bar = set_properties(
            QTabBar(drawBase=False, expanding=False),
            accessibleName=_("Panes"),
            focusPolicy=Qt.FocusPolicy.TabFocus,
        )
        self.tab_bar.currentChanged.connect(self._on_tab_changed)
        self.close_button = create_button("✕", self._close_current_pane, "quiet", _("Close this pane"))
        self.maximize_button = MaximizeButton(session.view_options, self.get_current_name)
        self.tab_bar.tabBarDoubleClicked.connect(self.maximize_button.click)
        self.header_layout = create_row(
            self.tab_bar, None, self.maximize_button, self.close_button, spacing=0, margins=(8, 0, 0, 0)
        )
        self.body_layout = create_column(self.header_layout, spacing=2, margins=(5, 5, 5, 5))
        self.setLayout(self.body_layout)
        self.setMinimumSize(200, MIN_CARD_HEIGHT)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def update_tabs(self) -> None:
        options, project = self.session.view_options, self.session.document.project
        visible_specs = [
            spec for spec in self.specs if spec.name in options.panes and spec.has_content(project)
        ]
        if visible_specs != self.visible_specs:
            current_spec = self.visible_specs[self.tab_bar.currentIndex()] if self.visible_specs else None
            is_current_kept = current_spec in visible_specs and visible_specs[0] in self.visible_specs
            self.visible_specs = visible_specs
            self.tab_bar.blockSignals(True)
            while self.tab_bar.count():
                self.tab_bar.removeTab(0)
            for spec in visible_specs:
                self.tab_bar.addTab(_(spec.title))
            self.tab_bar.setCurrentIndex(
                visible_specs.index(current_spec) if current_spec and is_current_kept else 0
            )
            self.tab_bar.blockSignals(False)
            self._activate_tab(self.tab_bar.currentIndex())

    @property
    def pane_names(self) -> list[str]:
        return [spec.name for spec in self.visible_specs]

    def get_current_name(self) -> str:
        """Return the name of the current tab's pane, or "" if the card has no tab."""
        return self.pane_names[self.tab_bar.currentIndex()] if self.visible_specs else ""

    def select_pane(self, name: str) -> None:
        """Make the tab of the pane `name` current, if this card shows it."""
        for index, spec in enumerate(self.visible_specs):
            if spec.name == name:
                self.tab_bar.setCurrentIndex(index)

    def _on_tab_changed(self, index: int) -> None:
        self._activate_tab(index)
        if self.session.view_options.maximized_pane in self.pane_names:
            self.session.view_options.set_maximized_pane(self.get_current_name())

    def _activate_tab(self, index: int) -> None:
        current_spec = self.visible_specs[index] if self.visible_specs else None
        if current_spec and current_spec.pane_class and current_spec not in self.panes:
            pane = self.panes[current_spec] = current_spec.pane_class(self.session, current_spec)
            pane.width_requested.connect(self.width_requested)
            self.body_layout.addWidget(pane, 1)
            self.header_layout.insertWidget(2, pane.header_tools)
        for spec, pane in sorted(self.panes.items(), key=lambda item: item[0] is current_spec):
            pane.setVisible(spec is current_spec)
            pane.header_tools.setVisible(spec is current_spec)
        self.close_button.setVisible(current_spec is not None and not current_spec.is_default)

    def _close_current_pane(self) -> None:
        self.session.view_options.show_pane(self.get_current_name(), is_visible=False)
