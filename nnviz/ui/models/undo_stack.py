"""The undo and redo stacks.

They are plain lists: PySide never frees a command that QUndoStack has merged, and training pushes 60
changes per second.
"""

from typing import NamedTuple

from nnviz.ui.models.state import State

MAX_UNDO_BYTES = 500_000_000  # of stored weights; above it, the oldest changes are merged


class Change(NamedTuple):
    text: str
    before: State
    after: State
    # Consecutive changes with an equal gesture, such as one drag, are merged.
    gesture: object = None

    @property
    def byte_count(self) -> int:
        history = self.after.history
        checkpoints = history.checkpoints if history is not self.before.history else ()
        return self.after.project.network.weights.nbytes * (1 + len(checkpoints))


class UndoStack:
    def __init__(self) -> None:
        self.undo_changes: list[Change] = []
        self.redo_changes: list[Change] = []

    def push(self, change: Change) -> None:
        if (
            change.gesture is not None
            and self.undo_changes
            and not self.redo_changes
            and self.undo_changes[-1].gesture == change.gesture
        ):
            self.undo_changes[-1] = self.undo_changes[-1]._replace(after=change.after)
            return
        self.redo_changes.clear()
        self.undo_changes.append(change)
        self._merge_oldest_changes()

    def _merge_oldest_changes(self) -> None:
        """Merge the oldest changes until the total size is at most MAX_UNDO_BYTES.

        The first and last state of each origin are kept, so no unsaved work is lost.
        """
        excess_bytes, index = sum(change.byte_count for change in self.undo_changes) - MAX_UNDO_BYTES, 0
        while excess_bytes > 0 and index < len(self.undo_changes) - 2:
            first, second = self.undo_changes[index : index + 2]
            if first.before.origin is first.after.origin is second.after.origin:
                self.undo_changes[index : index + 2] = [second._replace(before=first.before)]
                excess_bytes -= first.byte_count
            else:
                index += 1

    def undo(self) -> State:
        self.redo_changes.append(self.undo_changes.pop())
        return self.redo_changes[-1].before

    def redo(self) -> State:
        self.undo_changes.append(self.redo_changes.pop()._replace(gesture=None))
        return self.undo_changes[-1].after
