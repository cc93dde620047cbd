"""The main window. It owns a Session, and rebuilds its widgets for a new theme, language or notation."""

from pathlib import Path
from typing import TYPE_CHECKING

import shiboken6
from PySide6.QtCore import QLibraryInfo, QLocale, QSize, Qt, QTimer, QTranslator, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QMainWindow

from nnviz.i18n import get_language, set_language
from nnviz.project.project import Project
from nnviz.resources import get_resource_path
from nnviz.ui import preferences
from nnviz.ui.action_registry import ActionRegistry
from nnviz.ui.actions import opening, saving
from nnviz.ui.commands import create_commands
from nnviz.ui.controllers.recovery import RecoveryController
from nnviz.ui.menus import create_menu_bar, create_presets_menu
from nnviz.ui.models.state import State
from nnviz.ui.panel_registry import get_default_panes
from nnviz.ui.panels.diagram.canvas import Canvas
from nnviz.ui.session import Session
from nnviz.ui.style import apply_theme, resolve_theme
from nnviz.ui.widgets.controls import set_properties
from nnviz.ui.workspace import Workspace

if TYPE_CHECKING:
    from nnviz.ui.presentation import Presentation


class MainWindow(QMainWindow):
    """With `returns_network`, the caller receives the network on close, so it needs no save prompt."""

    closed = Signal()

    def __init__(self, project: Project, path: Path | None = None, *, returns_network: bool = False) -> None:
        super().__init__()
        set_properties(self, acceptDrops=True, windowIcon=QIcon(str(get_resource_path("icons", "nnviz.svg"))))
        self.session = Session(project, path, self)
        self.presentation: Presentation | None = None
        self.caller_state = self.session.document.state if returns_network else None
        self._discarded_states: list[State] = []
        self.recovery = RecoveryController(self.session.document, self.session.notifications)
        self.session.changes.changed.connect(self._update_title)
        self.session.view_options.set_panes(
            get_default_panes() - set(preferences.get_preference("layout/hidden", []))
        )
        self.session.view_options.enable_subject_panes()
        self._previous_window_state, self._translator = self.windowState(), QTranslator(self)
        if path:
            preferences.add_recent_file(path)
        initial_geometry = self.saveGeometry()
        geometry = preferences.get_preference("layout/window", initial_geometry)
        if geometry is initial_geometry or not self.restoreGeometry(geometry):
            # Subtract the window frame.
            available_size = self.screen().availableGeometry().size() - QSize(2, 30)
            self.resize(available_size.boundedTo((available_size * 0.85).expandedTo(QSize(1366, 768))))
        self._build_widgets()
        self.session.view_options.notation_changed.connect(self._on_notation_changed)
        QApplication.styleHints().colorSchemeChanged.connect(self._rebuild_widgets)

    @property
    def canvas(self) -> Canvas:
        return self.workspace.canvas

    def _build_widgets(self) -> None:
        session, language_preference = self.session, preferences.get_preference("language", "system")
        set_language(
            QLocale.system().uiLanguages()[0] if language_preference == "system" else language_preference
        )
        # Translate Qt's built-in strings, such as the context menu of a text field.
        self._translator.load(
            f"qtbase_{get_language()}", QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
        )
        QApplication.removeTranslator(self._translator)
        QApplication.installTranslator(self._translator)
        session.view_options.set_theme(resolve_theme(preferences.get_preference("theme", "system")))
        apply_theme(self, session.view_options.theme)
        self.workspace = Workspace(session)
        commands = create_commands(
            session,
            self,
            self.workspace,
            set_presentation_mode=self.set_presentation_mode,
            reset_layout=self.reset_layout,
        )
        ActionRegistry(session, commands, self, self.workspace)
        preset_menu = create_presets_menu(session, self.workspace)
        self.workspace.create_panels(preset_menu)
        self.setMenuBar(create_menu_bar(session, self, preset_menu, self.apply_preference))
        self._mount_workspace()
        self._update_title()

    def _mount_workspace(self) -> None:
        """Make the workspace the central widget: magnified in presentation mode, else directly."""
        is_presenting = self.session.view_options.is_presenting
        self.menuBar().setVisible(not is_presenting)
        if is_presenting:
            from nnviz.ui.presentation import Presentation

            self.takeCentralWidget()
            self.presentation = Presentation(self.session, self.workspace, self)
            self.setCentralWidget(self.presentation)
            self.presentation.show()
            self.presentation.view.setFocus()
        else:
            self.setCentralWidget(self.workspace)
            self.workspace.show()
        self.canvas.setFocus()

    def _close_presentation(self) -> None:
        if self.presentation:
            self.presentation.release_workspace()
            self.takeCentralWidget()
            self.presentation.setParent(self)
            self.presentation.deleteLater()  # it may be handling the key that closes it
            self.presentation = None

    def _rebuild_widgets(self, *, save_layout: bool = True, keeps_notice: bool = False) -> None:
        if save_layout:
            self.workspace.save_layout()
        if not keeps_notice:
            self.session.notifications.dismiss_notice()
        self._close_presentation()
        # Delete immediately, so that its panels receive no further signals.
        shiboken6.delete(self.workspace)
        self._build_widgets()
        if self.session.stepper.cursor is not None:
            self.session.stepper.set_cursor(self.session.stepper.cursor)

    def show_welcome_once(self) -> None:
        """Show the invitation to lesson 1, unless an earlier launch has shown it."""
        if preferences.get_preference("welcome", "") != "shown":
            preferences.set_preference("welcome", "shown")
            self.session.notifications.set_welcome_visible(True)

    def apply_preference(self, key: str, value: str) -> None:
        preferences.set_preference(key, value)
        # Defer until the triggering menu's handler returns.
        QTimer.singleShot(0, self, self._rebuild_widgets)

    def _on_notation_changed(self) -> None:
        # Opening a project can change the notation, and its notice must stay.
        QTimer.singleShot(0, self, lambda: self._rebuild_widgets(keeps_notice=True))

    def reset_layout(self) -> None:
        preferences.remove_preference("layout")
        self.session.view_options.set_maximized_pane(None)
        self.session.view_options.set_panes(get_default_panes())
        QTimer.singleShot(0, self, lambda: self._rebuild_widgets(save_layout=False))

    def _update_title(self) -> None:
        state = self.session.document.state
        name, host_state = state.name, state.origin.host_state
        if host_state and host_state.origin.path:
            name = f"{host_state.name} – {name}"
        self.setWindowTitle(f"{name.replace('[*]', '[*][*]')}[*] – nnviz")
        if self.isWindowModified() != (is_unsaved := state.is_unsaved or state.deck.is_unsaved):
            self.setWindowModified(is_unsaved)

    def set_presentation_mode(self, is_presenting: bool) -> None:
        if is_presenting:
            self._previous_window_state = self.windowState()
        self._close_presentation()
        with self.session.changes.batch_changes():
            self.session.view_options.set_presenting(is_presenting)
        self.setWindowState(Qt.WindowState.WindowFullScreen if is_presenting else self._previous_window_state)
        self._mount_workspace()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Paste):  # not consumed by a table or text field
            self.session.actions["paste"].trigger()
        elif event.key() == Qt.Key.Key_Escape:  # not a shortcut, so that it can also cancel an edit
            self._on_escape()
        else:
            super().keyPressEvent(event)

    def _on_escape(self) -> None:
        session = self.session
        if session.view_options.is_presenting:
            self.set_presentation_mode(False)
        elif session.view_options.maximized_pane:
            session.view_options.set_maximized_pane(None)
        elif session.selection.element or session.notifications.notice:
            session.selection.set_element(None)
            session.notifications.dismiss_notice()
        else:
            session.stepper.reset_cursor()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self._accept_as_copy(event)

    def dropEvent(self, event: QDropEvent) -> None:
        opening.open_mime_data(self.session, self, event.mimeData())
        self._accept_as_copy(event)

    @staticmethod
    def _accept_as_copy(event: QDropEvent) -> None:
        """Accept `event` as a copy. A move would let the source delete the dragged data."""
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()

    def _is_returned_to_caller(self, state: State) -> bool:
        """Return whether `state` is current and has the origin and data that the caller passed in."""
        initial_state = self.caller_state
        if initial_state is None or state is not self.session.document.state:
            return False
        return state.origin is initial_state.origin and state.project.data == initial_state.project.data

    def _close_and_discard(self, states: list[State]) -> None:
        """Close the window without prompting again for `states`."""
        self._discarded_states = states
        self.close()
        self._discarded_states = []

    def closeEvent(self, event: QCloseEvent) -> None:
        session = self.session
        session.training.pause_training()
        unsaved_states = [
            state
            for state in session.document.get_unsaved_states()
            if not (self._is_returned_to_caller(state) or state in self._discarded_states)
        ]
        if not saving.confirm_close(
            session.document,
            session.jobs,
            self,
            unsaved_states,
            lambda states: QTimer.singleShot(0, self, lambda: self._close_and_discard(states)),
        ):
            event.ignore()
            return
        if session.view_options.is_presenting:
            self.set_presentation_mode(False)
        self.workspace.save_layout()
        preferences.set_preference("layout/window", self.saveGeometry())
        session.close()
        self.recovery.close()
        self.closed.emit()
