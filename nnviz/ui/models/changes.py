"""Merging of the models' signals into one refresh signal for the widgets."""

from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QObject, Signal, SignalInstance


class ChangeNotifier(QObject):
    """Emits `changed` synchronously for each watched signal, or once at the end of a batch.

    One action can change several models. A batch prevents redundant refreshes, and prevents a panel from
    reading the models while they are inconsistent.
    """

    changed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._batch_depth, self._has_pending_change = 0, False

    def connect_signals(self, *signals: SignalInstance) -> None:
        for signal in signals:
            signal.connect(self.notify_change)

    def notify_change(self) -> None:
        self._has_pending_change = self._batch_depth > 0
        if not self._has_pending_change:
            self.changed.emit()

    @contextmanager
    def batch_changes(self) -> Iterator[None]:
        """Defer `changed` until the outermost batch ends."""
        self._batch_depth += 1
        try:
            yield
        finally:
            self._batch_depth -= 1
            if self._has_pending_change:
                self.notify_change()
