"""Recovery copies of unsaved projects, offered at the next start after an abnormal exit."""

import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer

from nnviz.errors import InputError
from nnviz.i18n import _, ngettext
from nnviz.project.project import Project
from nnviz.ui import preferences
from nnviz.ui.background import BackgroundExecutor
from nnviz.ui.models.document import Document
from nnviz.ui.models.notifications import Notice, Notifications
from nnviz.ui.models.state import Origin, State

COPY_DELAY_MS, LARGE_COPY_DELAY_MS = 1500, 20_000  # from a change until its copy is written


def _try_lock_directory(directory: Path) -> QLockFile | None:
    """Lock `directory` and return the lock, or None if a running window holds it."""
    lock = QLockFile(str(directory / "lock"))
    lock.setStaleLockTime(0)
    return lock if lock.tryLock(0) else None


class RecoveryController(QObject):
    def __init__(self, document: Document, notifications: Notifications) -> None:
        super().__init__(document)
        self.document, self._notifications = document, notifications
        self.directory = preferences.get_config_directory() / "recovery" / uuid.uuid4().hex
        self._lock: QLockFile | None = None
        self._written_copies: dict[Path, Project] = {}
        self._expected_copies: dict[
            Path, Project
        ] = {}  # replaced, never mutated: the background thread reads it
        self._offered_files: list[Path] = []
        self._executor = BackgroundExecutor(self)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.update_copies)
        document.saved.connect(self.schedule_copy)
        document.state_changed.connect(self.schedule_copy)
        document.state_changed.connect(self._on_state_changed)

    def schedule_copy(self) -> None:
        project = self.document.project
        if not self._timer.isActive():
            is_large = project.data.values.size + 20 * len(project.network.weights) > 200_000
            self._timer.start(LARGE_COPY_DELAY_MS if is_large else COPY_DELAY_MS)

    def _get_copy_path(self, origin: Origin) -> Path:
        return self.directory / f"{id(origin)}.nnviz"

    def _acquire_directory(self) -> bool:
        """Create and lock `directory` if necessary, and return whether the lock is held."""
        if not self._lock:
            with suppress(OSError):
                self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = _try_lock_directory(self.directory)
        return self._lock is not None

    def update_copies(self) -> None:
        self._expected_copies = {
            self._get_copy_path(state.origin): state.stored_project
            for state in self.document.get_unsaved_states()
        }
        if (self._expected_copies or self._lock) and self._acquire_directory():
            self._executor.submit_task("copy", self._write_copies, lambda _result: None)

    def _write_copies(self) -> None:
        from nnviz.io.project_file import save_project

        with suppress(InputError, OSError):  # a failed automatic copy must not interrupt the user
            for path in set(self._written_copies) - set(self._expected_copies):
                del self._written_copies[path]
                path.unlink()
            for path, project in self._expected_copies.items():
                if self._written_copies.get(path) is not project:
                    save_project(project, path)
                    self._written_copies[path] = project

    def _collect_orphaned_files(self) -> list[Path]:
        """Return the copies of terminated windows, oldest first, and remove directories without copies."""
        files: list[Path] = []
        for directory in filter(_try_lock_directory, self.directory.parent.glob("*")):
            files += (directory_files := list(directory.glob("*.nnviz")))
            if not directory_files:
                shutil.rmtree(directory, ignore_errors=True)
        return sorted(files, key=lambda file: file.stat().st_mtime)

    def prompt_for_recovery(self) -> None:
        self._offered_files = self._collect_orphaned_files()
        self._update_notice()

    def _on_state_changed(self, previous_state: State) -> None:
        if self.document.state.origin is not previous_state.origin:
            self._update_notice()

    def _update_notice(self) -> None:
        """Offer the copies of terminated windows, and the copies whose Restore was undone."""
        count = len(self._offered_files) + len(self.document.get_detached_states())
        text = ngettext(
            "nnviz did not close properly, and kept {count} unsaved project.",
            "nnviz did not close properly, and kept {count} unsaved projects.",
            count,
        ).format(count=count)
        actions = ((_("Restore"), self._restore_offered), (_("Discard"), self._discard_offered))
        self._notifications.set_persistent_notice(Notice(text, actions) if count else None)

    def _restore_offered(self) -> None:
        for state in self.document.get_detached_states():
            self.document.open_project(state.stored_project, state.origin)
        self._process_offered_files(self._restore_file)

    def _discard_offered(self) -> None:
        self.document.discard_detached_states()
        self.update_copies()
        self._process_offered_files(Path.unlink)

    def _process_offered_files(self, action: Callable[[Path], None]) -> None:
        """Apply `action` to the offered files only: another window may have terminated since the offer."""
        files = [file for file in self._collect_orphaned_files() if file in self._offered_files]
        self._offered_files, errors = [], []
        for file in files:
            try:
                action(file)
            except (InputError, OSError) as error:
                errors.append(str(error))
        self._collect_orphaned_files()
        self._update_notice()
        if errors:
            self._notifications.show_error(" ".join(errors))

    def _restore_file(self, file: Path) -> None:
        """Open `file` and move it to this window's directory, so that a copy exists at all times."""
        from nnviz.io.project_file import read_project

        project, origin = read_project(file), Origin(None)
        self.document.open_project(project, origin)
        if self._acquire_directory():
            self._expected_copies = self._expected_copies | {self._get_copy_path(origin): project}
            self._written_copies[file.replace(self._get_copy_path(origin))] = project

    def close(self) -> None:
        self._timer.stop()
        self._executor.close()
        if self._lock:
            self._lock.unlock()
            shutil.rmtree(self.directory, ignore_errors=True)
