"""The base classes of the panels, and the record that registers a panel."""

import operator
from enum import Enum, auto
from typing import ClassVar, NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from nnviz.notation.hidden_values import get_hidden_values
from nnviz.project.project import Project
from nnviz.ui.session import Session


class CardPosition(Enum):
    TOP_LEFT = auto()
    BOTTOM_LEFT = auto()
    TOP_RIGHT = auto()
    BOTTOM_RIGHT = auto()
    CENTER = auto()  # replaces the diagram and the step card while it has a tab


class PanelSpec(NamedTuple):
    """A panel that can be shown and hidden. Without `pane_class`, the Workspace creates and positions it."""

    name: str  # its key in `ViewOptions.panes`, in the preferences and in lesson files
    title: str
    pane_class: type[Pane] | None = None
    position: CardPosition | None = None
    is_default: bool = True  # visible initially; a default pane is listed in View ▸ Panes
    menu_text: str = ""  # if not empty, the View menu has a checkable command `name` with this text
    submenu: str = ""  # the untranslated title of the submenu of View that holds that command, if any
    shortcuts: tuple[str, ...] = ()

    def supports_network(self, project: Project) -> bool:
        return project.network.architecture.is_dense or not (self.pane_class and self.pane_class.needs_dense)

    def has_content(self, project: Project) -> bool:
        return (
            self.pane_class is not None
            and self.supports_network(project)
            and self.pane_class.is_applicable(project)
        )


class Panel(QWidget):
    """A widget that calls `refresh_view` after each change of a model, unless it is hidden.

    During training it refreshes once per `refresh_interval` frames, to spread the load across frames:
    the map takes the even frames, the curves every fourth, and the tables and the step card share the rest.
    """

    refresh_interval: ClassVar[int] = 1
    refresh_phase: ClassVar[int] = 0  # refresh when frame_index % refresh_interval equals this

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.document, self.theme = session, session.document, session.view_options.theme
        self.selection, self.view_options = session.selection, session.view_options
        self.notifications = session.notifications
        self._is_stale = False
        self._dependencies: tuple[object, ...] = ()
        session.changes.changed.connect(self._on_models_changed)
        self.selection.hover_changed.connect(self._on_hover_changed)
        session.training.frame_finished.connect(self._on_training_frame)

    def _on_models_changed(self) -> None:
        self._is_stale = self.session.training.is_applying_report
        if not self._is_stale and self.isVisibleTo(self.window()):
            previous, self._dependencies = self._dependencies, self._collect_dependencies()
            if not (previous and all(map(operator.is_, previous, self._dependencies))):
                self.refresh_view()

    def _on_training_frame(self, frame_index: int) -> None:
        if self._is_stale and frame_index % self.refresh_interval == self.refresh_phase:
            self._on_models_changed()

    def _on_hover_changed(self) -> None:
        if self.isVisible():
            self.update_highlight()

    def showEvent(self, event: QShowEvent) -> None:
        self._dependencies = self._collect_dependencies()
        self.refresh_view()

    def _collect_dependencies(self) -> tuple[object, ...]:
        dependencies = self.get_dependencies()
        return dependencies and (*dependencies, get_hidden_values())

    def get_dependencies(self) -> tuple[object, ...]:
        """Return the objects this panel depends on.

        `refresh_view` is skipped while each is identical (`is`) to its previous value. An empty tuple
        disables this optimization.
        """
        return ()

    def refresh_view(self) -> None:
        """Update the widgets from the current session state."""

    def update_highlight(self) -> None:
        """Highlight the target under the pointer."""


class Pane(Panel):
    """A panel that is a tab of a Card."""

    width_requested = Signal(int)
    needs_dense: ClassVar[bool] = False  # it is offered only if every layer is dense

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session)
        self.spec = spec
        self.header_tools = QWidget()  # shown at the right of the card's tabs

    @staticmethod
    def is_applicable(project: Project) -> bool:
        """Return whether the pane has content for `project`."""
        return True
