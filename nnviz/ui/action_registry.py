"""The record of a command, and the `QAction` that follows it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QWidget

from nnviz.ui.qt_translations import install_supplementary_translator
from nnviz.ui.session import Session
from nnviz.ui.style import create_icon
from nnviz.ui.widgets.controls import set_properties

Key = QKeySequence.StandardKey
# macOS moves these to the application menu. Without an explicit role, Qt infers one from the translated text.
_MENU_ROLES = {"quit": QAction.MenuRole.QuitRole, "about": QAction.MenuRole.AboutRole}

# The commands that stay enabled in practice. The others would change the exercise or reveal its answers.
_PRACTICE_COMMANDS = frozenset((
    "new", "open", "open_directory", "paste", "expression", "quit", "undo", "redo", "copy_diagram", "symbols",
    "zoom_in", "zoom_out", "fit", "present", "next_pane", "previous_pane", "focus_goal", "create_exercises",
    "grade_submissions", "shortcuts", "about",
))  # fmt: skip


class Command(NamedTuple):
    text: str | Callable[[], str]
    run: Callable[[], Any]
    shortcuts: tuple[str | Key, ...] = ()
    is_enabled: Callable[[], Any] = lambda: True
    is_checked: Callable[[], bool] | None = None
    get_icon_name: Callable[[], str] | None = None


class ActionRegistry(QObject):
    """Creates `session.actions` and keeps their text, icon, enabled and checked states current."""

    def __init__(
        self, session: Session, commands: dict[str, Command], window: QWidget, parent: QObject
    ) -> None:
        super().__init__(parent)
        self.session, self.commands = session, commands
        self._action_states: dict[str, tuple[Any, ...]] = {}
        install_supplementary_translator(self)  # for the file dialogs that the commands open
        for name, command in self.commands.items():
            action = self.session.actions[name] = set_properties(
                QAction(self, checkable=command.is_checked is not None), objectName=name
            )
            action.setShortcuts([QKeySequence(key) for key in command.shortcuts])
            action.setIconVisibleInMenu(False)
            action.setMenuRole(_MENU_ROLES.get(name, QAction.MenuRole.NoRole))
            action.triggered.connect(partial(self._run_command, name))
            window.addAction(action)
        self.session.changes.changed.connect(self.update_actions)
        self.update_actions()

    def _run_command(self, name: str, is_checked: bool = False) -> None:
        # Qt has toggled the checked state, so the cached state is stale.
        self._action_states.pop(name, None)
        self.commands[name].run()
        self.update_actions()

    def update_actions(self) -> None:
        theme, is_practicing = self.session.view_options.theme, bool(self.session.practice.attempt)
        for name, command in self.commands.items():
            text = command.text if isinstance(command.text, str) else command.text()
            action_state = (
                text,
                bool(command.is_enabled()) and (name in _PRACTICE_COMMANDS or not is_practicing),
                bool(command.is_checked and command.is_checked()),
                command.get_icon_name and command.get_icon_name(),
            )
            if action_state != self._action_states.get(name):
                self._action_states[name], action = action_state, self.session.actions[name]
                action.setText(text)
                action.setToolTip(
                    f"{text}  {action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)}".strip()
                )
                action.setEnabled(action_state[1])
                action.setChecked(action_state[2])
                if action_state[3]:
                    action.setIcon(
                        create_icon(action_state[3], theme.surface if name == "train" else theme.text_color)
                    )
