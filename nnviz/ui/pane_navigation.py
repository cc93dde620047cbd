"""Keyboard navigation between the panes of a Workspace."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QWidget

from nnviz.ui.card import Card
from nnviz.ui.models.view_options import ViewOptions


def _contains_focus(widget: QWidget) -> bool:
    focus_widget = widget.window().focusWidget()
    return focus_widget is not None and (focus_widget is widget or widget.isAncestorOf(focus_widget))


def _find_focus_target(widget: QWidget) -> QWidget:
    """Return the first visible control in the body of the pane `widget`, or else its tab bar or itself."""
    if isinstance(widget, Card):
        body, fallback = widget.panes[widget.visible_specs[widget.tab_bar.currentIndex()]], widget.tab_bar
        return next(iter(_list_controls(body)), fallback)
    return next(iter(_list_controls(widget)), widget)


def _list_controls(widget: QWidget) -> list[QWidget]:
    return [
        child
        for child in (widget, *widget.findChildren(QWidget))
        if child.isVisible() and child.isEnabled() and child.focusPolicy() & Qt.FocusPolicy.TabFocus
    ]


class PaneNavigator(QObject):
    """`get_panes` returns the widget of each enabled pane by name, in reading order. Tabs share a widget."""

    def __init__(
        self, view_options: ViewOptions, get_panes: Callable[[], dict[str, QWidget]], parent: QObject
    ) -> None:
        super().__init__(parent)
        self._view_options, self._get_panes = view_options, get_panes
        self._outlined_frame: QWidget | None = None

    def _get_visible_panes(self) -> dict[str, QWidget]:
        return {
            name: widget
            for name, widget in self._get_panes().items()
            if widget.isVisible() and (not isinstance(widget, Card) or widget.get_current_name() == name)
        }

    def _find_focused_name(self) -> str | None:
        return next((name for name, pane in self._get_visible_panes().items() if _contains_focus(pane)), None)

    def toggle_maximized(self) -> None:
        """Maximize the pane that has the focus, by default the diagram, or restore the layout."""
        name = self._find_focused_name()
        self._view_options.toggle_maximized_pane(name if name and name != "lesson" else "diagram")

    def move_focus(self, direction: int) -> None:
        """Focus the next (+1) or previous (−1) visible pane. While one is maximized, maximize the next."""
        maximized_name = self._view_options.maximized_pane
        if maximized_name:
            names = [name for name in self._get_panes() if name != "lesson"]
        else:
            names = list(self._get_visible_panes())
        if not names:
            return
        current_name = maximized_name or self._find_focused_name()
        name = names[(names.index(current_name) + direction) % len(names) if current_name in names else 0]
        if maximized_name:
            self._view_options.set_maximized_pane(name)
        _find_focus_target(self._get_panes()[name]).setFocus(Qt.FocusReason.TabFocusReason)
        self._set_outlined_frame(None if maximized_name else self._get_panes()[name])

    def focus_pane(self, name: str) -> None:
        pane = self._get_panes()[name]
        if not _contains_focus(pane):
            _find_focus_target(pane).setFocus(Qt.FocusReason.TabFocusReason)

    def _set_outlined_frame(self, widget: QWidget | None) -> None:
        """Outline the card that is or contains `widget`, and remove the previous outline."""
        while widget is not None and widget.objectName() != "card":
            widget = widget.parentWidget()
        for frame, is_current in ((self._outlined_frame, False), (widget, True)):
            if frame is not None:
                frame.setProperty("current", is_current)
                frame.style().polish(frame)
                frame.update()
        self._outlined_frame = widget
        self._watch_focus_widget()

    def _watch_focus_widget(self) -> None:
        """Filter the focused widget's events: QApplication.focusChanged omits embedded widgets."""
        if self._outlined_frame and (focus_widget := self._outlined_frame.window().focusWidget()):
            focus_widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut:
            watched.removeEventFilter(self)
            if self._outlined_frame is None or _contains_focus(self._outlined_frame):
                self._watch_focus_widget()
            else:
                self._set_outlined_frame(None)
        return False
