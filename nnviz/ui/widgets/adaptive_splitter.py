"""A splitter whose sizes are computed until the user drags a handle."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QWidget

from nnviz.ui import preferences
from nnviz.ui.widgets.controls import set_properties

HANDLE_WIDTH_PX = 8


class AdaptiveSplitter(QSplitter):
    """Dragged sizes are kept for each arrangement, and stored under `layout/<arrangement>/<name>`."""

    def __init__(
        self,
        name: str,
        orientation: Qt.Orientation,
        compute_sizes: Callable[[], Sequence[int]],
        *widgets: QWidget,
    ) -> None:
        super().__init__(orientation)
        set_properties(self, objectName=name, childrenCollapsible=False, handleWidth=HANDLE_WIDTH_PX)
        self._compute_sizes, self._preference_key = compute_sizes, ""
        self._dragged_states: dict[str, QByteArray | None] = {}  # by preference key
        for index, widget in enumerate(widgets):
            self.addWidget(widget)
            self.setStretchFactor(index, 1)
        self.splitterMoved.connect(self._record_state)

    def _record_state(self) -> None:
        self._dragged_states[self._preference_key] = self.saveState()

    def set_arrangement(self, arrangement: str) -> None:
        """Apply the sizes that the user dragged in `arrangement`, or else the computed ones."""
        key = self._preference_key = f"layout/{arrangement}/{self.objectName()}"
        if key not in self._dragged_states:
            current_state = self.saveState()
            stored_state = preferences.get_preference(key, current_state)
            self._dragged_states[key] = None if stored_state is current_state else stored_state
        orientation, state = self.orientation(), self._dragged_states[key]
        if state is None or not self.restoreState(state):
            self._dragged_states[key] = None
            self.setSizes(list(self._compute_sizes()))
        # restoreState also sets these.
        set_properties(self, orientation=orientation, childrenCollapsible=False, handleWidth=HANDLE_WIDTH_PX)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._dragged_states.get(self._preference_key) is None:
            self.setSizes(list(self._compute_sizes()))

    def save_states(self) -> None:
        for key, state in self._dragged_states.items():
            if state is not None:
                preferences.set_preference(key, state)
