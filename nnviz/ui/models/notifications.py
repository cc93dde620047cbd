"""The messages that the banners display."""

from collections.abc import Callable
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, Signal


class Notice(NamedTuple):
    """A banner message, with a (label, callback) pair in `actions` for each button."""

    text: str
    actions: tuple[tuple[str, Callable[[], Any]], ...] = ()
    is_error: bool = False
    is_advice: bool = False  # explains a result, so it is withheld while a lesson has an unmet goal
    has_optional_actions: bool = False  # it expires although it has `actions`

    @property
    def timeout_ms(self) -> int | None:
        """The time to read the message, after which it is dismissed. None for errors and questions."""
        if self.is_error or (self.actions and not self.has_optional_actions):
            return None
        return 6000 + 80 * len(self.text)


class Notifications(QObject):
    notice_changed = Signal()
    persistent_notice_changed = Signal()
    welcome_changed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._notice: Notice | None = None
        self._persistent_notice: Notice | None = None
        self._is_welcome_visible = False

    @property
    def is_welcome_visible(self) -> bool:
        return self._is_welcome_visible

    @property
    def notice(self) -> Notice | None:
        """The message that is displayed until it expires, or is dismissed or replaced."""
        return self._notice

    @property
    def persistent_notice(self) -> Notice | None:
        """The message that is displayed until one of its actions is chosen."""
        return self._persistent_notice

    def show_notice(self, notice: Notice) -> None:
        self._notice = notice
        self.notice_changed.emit()

    def show_error(self, error: Exception | str) -> None:
        self.show_notice(Notice(str(error), is_error=True))

    def dismiss_notice(self) -> None:
        if self._notice is not None:
            self._notice = None
            self.notice_changed.emit()

    def set_persistent_notice(self, notice: Notice | None) -> None:
        if notice is not self._persistent_notice:
            self._persistent_notice = notice
            self.persistent_notice_changed.emit()

    def set_welcome_visible(self, is_visible: bool) -> None:
        if is_visible != self._is_welcome_visible:
            self._is_welcome_visible = is_visible
            self.welcome_changed.emit()
