"""The choice of notation: by the user, by the opened project, or by the remembered preference."""

from PySide6.QtCore import QObject

from nnviz.notation.notations import NOTATIONS, THETA
from nnviz.ui import preferences
from nnviz.ui.controllers.stepper import Stepper
from nnviz.ui.models.changes import ChangeNotifier
from nnviz.ui.models.document import Document
from nnviz.ui.models.selection import Selection
from nnviz.ui.models.state import State
from nnviz.ui.models.view_options import ViewOptions


class NotationController(QObject):
    """Keeps `Origin.notation`, which Save writes, equal to the displayed notation. A switch is no edit."""

    def __init__(
        self,
        document: Document,
        selection: Selection,
        view_options: ViewOptions,
        changes: ChangeNotifier,
        stepper: Stepper,
    ) -> None:
        super().__init__(document)
        self._document, self._selection, self._view_options = document, selection, view_options
        self._changes, self._stepper = changes, stepper
        self._activate_notation(document.project.notation or _get_preferred_id())
        document.state_changed.connect(self._on_state_changed)

    def choose_notation(self, notation_id: str) -> None:
        preferences.set_preference("notation", notation_id)
        self._activate_notation(notation_id)

    def _activate_notation(self, notation_id: str | None) -> None:
        origin, notation = self._document.state.origin, NOTATIONS[notation_id or THETA.id]
        origin.notation = notation_id
        if origin.host_state:
            origin.host_state.origin.notation = notation_id
        is_changed = notation is not self._view_options.notation
        with self._changes.batch_changes():
            self._view_options.set_notation(notation)
            if is_changed:
                self._selection.set_element(self._selection.element)
                self._stepper.set_notation(notation)

    def _on_state_changed(self, previous_state: State) -> None:
        """Follow a project file. A preset, a lesson or a scene keeps the current notation."""
        origin, project = self._document.state.origin, self._document.project
        if origin is previous_state.origin:
            return
        if origin.path or (project.notation and not origin.slide):
            self._activate_notation(origin.notation or project.notation or _get_preferred_id())
        else:
            self._activate_notation(previous_state.origin.notation)


def _get_preferred_id() -> str | None:
    return preferences.get_preference("notation", "") or None
