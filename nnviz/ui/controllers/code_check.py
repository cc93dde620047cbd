"""The student's code file that is open, and its check. Only `start_check` permits the code to run."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal

from nnviz.errors import InputError
from nnviz.ui.models.document import Document
from nnviz.ui.models.state import State
from nnviz.ui.models.view_options import ViewOptions

if TYPE_CHECKING:
    from nnviz.code_check.child import CheckJob
    from nnviz.code_check.report import Finding, Report
    from nnviz.code_check.source import Source

PANE_NAME = "code"
SAVE_DEBOUNCE_MS = 200  # an editor may write a file in several steps


class CodeCheckController(QObject):
    """Reloads the file when it is saved, and checks it again while `is_checked_on_save`.

    That permission ends when a file is opened, the check is stopped, or the pane is closed.
    """

    changed = Signal()

    def __init__(self, document: Document, view_options: ViewOptions) -> None:
        super().__init__(document)
        self._document, self._view_options = document, view_options
        self.source: Source | None = None
        self.report: Report | None = None
        self.read_error = ""  # of the last reload; `source` is then the last readable version
        self.function_names: list[str] = []  # of all reports on this file
        self.function: str | None = None
        self.cost: str | None = None
        self.finding_index = 0
        self.is_fix_visible = self.is_checked_on_save = False
        self._job: CheckJob | None = None
        self._watcher: QFileSystemWatcher | None = None
        self._poll_timer = QTimer(self, interval=25)
        self._poll_timer.timeout.connect(self._poll_job)
        self._reload_timer = QTimer(self, interval=SAVE_DEBOUNCE_MS, singleShot=True)
        self._reload_timer.timeout.connect(self._on_file_changed)
        view_options.panes_changed.connect(self._on_panes_changed)
        document.state_changed.connect(self._on_state_changed)

    @property
    def is_running(self) -> bool:
        return self._job is not None

    @property
    def findings(self) -> list[Finding]:
        return [] if self.report is None else self.report.findings  # a Report is false if the code is wrong

    @property
    def finding(self) -> Finding | None:
        return self.findings[self.finding_index] if self.findings else None

    def open_file(self, path: Path) -> None:
        """Show the text of `path` without running it. Raise InputError if it cannot be read."""
        from nnviz.code_check.source import read_source

        source = read_source(path.absolute())
        self.stop_watching()
        self.source, self.report, self.read_error = source, None, ""
        self.function_names, self.function, self.cost = [], None, None
        self._watcher = QFileSystemWatcher(self)
        self._watcher.fileChanged.connect(self._schedule_reload)
        self._watcher.directoryChanged.connect(self._schedule_reload)
        self._register_file()
        self.changed.emit()
        self.show_pane()

    def show_pane(self) -> None:
        self._view_options.show_pane(PANE_NAME)
        self._view_options.set_maximized_pane(PANE_NAME)

    def start_check(self) -> None:
        """Run the file's code in a child process, now and after each save."""
        from nnviz.code_check.child import CheckJob
        from nnviz.code_check.report import CheckOptions

        if self.source is None:
            return
        self._close_job()
        self._reload_source()
        self.is_checked_on_save = True
        if not self.read_error:
            self._job = CheckJob(self.source.path, CheckOptions(function=self.function, cost=self.cost))
            self._poll_timer.start()
        self.report = None
        self.changed.emit()

    def stop_checking(self) -> None:
        self._close_job()
        self.is_checked_on_save = False
        self.changed.emit()

    def set_function(self, function: str | None) -> None:
        self.function = function
        self._restart_check()

    def set_cost(self, cost: str | None) -> None:
        self.cost = cost
        self._restart_check()

    def select_finding(self, index: int) -> None:
        self.finding_index, self.is_fix_visible = index, False
        self.changed.emit()

    def show_fix(self) -> None:
        self.is_fix_visible = True
        self.changed.emit()

    def stop_watching(self) -> None:
        self._close_job()
        self._reload_timer.stop()
        self.is_checked_on_save = False
        if self._watcher:
            self._watcher.blockSignals(True)
            self._watcher.deleteLater()
            self._watcher = None

    def _restart_check(self) -> None:
        self.report = None
        if self.is_checked_on_save:
            self.start_check()
        else:
            self.changed.emit()

    def _close_job(self) -> None:
        self._poll_timer.stop()
        if self._job:
            self._job.stop_process()
            self._job = None

    def _poll_job(self) -> None:
        report = self._job.poll_report() if self._job else None
        if report is None or self.source is None:
            return
        self._close_job()
        if report.source and report.source != self.source.text:  # saved after the check started
            self.source = replace(self.source, text=report.source)
            self._schedule_reload()
        self.report = report
        self.function_names = list(dict.fromkeys(self.function_names + report.functions + report.unchecked))
        self.select_finding(0)

    def _register_file(self) -> None:
        """Watch the directory too: an editor that replaces the file ends the watch on the file."""
        assert self.source and self._watcher
        path = self.source.path.resolve()
        self._watcher.addPaths([str(path), str(path.parent)])

    def _schedule_reload(self) -> None:
        if not self._reload_timer.isActive():  # a busy directory must not postpone the reload forever
            self._reload_timer.start()

    def _reload_source(self) -> bool:
        """Read the file again, and return whether its code or `read_error` changed."""
        from nnviz.code_check.source import read_source

        assert self.source
        previous = (self.source, self.read_error)
        try:
            self.source, self.read_error = read_source(self.source.path), ""
        except InputError as error:
            self.read_error = str(error)
        return (self.source, self.read_error) != previous

    def _on_file_changed(self) -> None:
        self._register_file()
        if self._reload_source():
            self._restart_check()

    def _on_panes_changed(self) -> None:
        if self.is_checked_on_save and PANE_NAME not in self._view_options.panes:
            self.stop_checking()

    def _on_state_changed(self, previous_state: State) -> None:
        if self._document.state.origin is not previous_state.origin:
            self._view_options.show_pane(PANE_NAME, is_visible=False)  # it would cover the new project
