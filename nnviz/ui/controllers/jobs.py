"""Long tasks that run in a child process, with progress reports and cancellation."""

from collections.abc import Callable
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.atomic import call_with_write_id, create_write_id, remove_temporary_file
from nnviz.ui.models.notifications import Notifications
from nnviz.workers.process import ChildProcess, serve_call

MAX_SYNCHRONOUS_FILE_BYTES = 150_000  # smaller files are read faster than a child process starts


def is_small_input(*paths: Path) -> bool:
    return all(path.is_file() and path.stat().st_size < MAX_SYNCHRONOUS_FILE_BYTES for path in paths)


class Job:
    def __init__(self, label: str, on_success: Callable[[Any], Any], on_error: Callable[[str], Any]) -> None:
        self.label, self.on_success, self.on_error = label, on_success, on_error
        self.progress_fraction: float | None = None
        self.output_path: Path | None = None
        self.write_id = create_write_id()
        self.child = ChildProcess(serve_call)


class JobRunner(QObject):
    changed = Signal()

    def __init__(self, notifications: Notifications, parent: QObject) -> None:
        super().__init__(parent)
        self._notifications = notifications
        self.running_jobs: list[Job] = []
        self._timer = QTimer(self, interval=25)
        self._timer.timeout.connect(self._poll_jobs)

    def start_job(
        self,
        label: str,
        function: Callable[..., Any],
        *arguments: Any,
        on_success: Callable[[Any], Any] = lambda result: None,
        on_error: Callable[[str], Any] | None = None,
        is_synchronous: bool = False,
        output_path: Path | None = None,
    ) -> Job | None:
        """Run `function(*arguments)` and pass its result to `on_success`, or its message to `on_error`.

        With `is_synchronous`, run it in this process and return None. An empty `label` hides the progress.
        """
        on_error = on_error or self._notifications.show_error
        for earlier_job in [
            job for job in self.running_jobs if output_path and job.output_path == output_path
        ]:
            self.cancel_job(earlier_job)  # it could finish last and overwrite the newer file
        if is_synchronous:
            try:
                result = function(*arguments)
            except InputError as error:
                on_error(str(error))
            else:
                on_success(result)
            return None
        job = Job(label, on_success, on_error)
        job.output_path = output_path
        task = partial(call_with_write_id, job.write_id, function)
        job.child.send((task, arguments, "on_progress" in signature(function).parameters))
        self.running_jobs.append(job)
        self._timer.start()
        self.changed.emit()
        return job

    def is_writing(self, path: Path) -> bool:
        return any(job.output_path == path for job in self.running_jobs)

    def call_after_write(self, on_success: Callable[[], Any]) -> bool:
        """Return whether a job is writing a file. If so, call `on_success` after that job succeeds."""
        job = next((job for job in self.running_jobs if job.output_path), None)
        if job:
            original_callback = job.on_success
            job.on_success = lambda result: (original_callback(result), on_success())
        return job is not None

    def cancel_job(self, job: Job | None) -> None:
        if job in self.running_jobs:
            self.running_jobs.remove(job)
            job.child.close()
            if job.output_path:  # a killed child runs no cleanup code
                remove_temporary_file(job.output_path, job.write_id)
            if not self.running_jobs:
                self._timer.stop()
            self.changed.emit()

    def close(self) -> None:
        for job in list(self.running_jobs):
            self.cancel_job(job)

    def _poll_jobs(self) -> None:
        for job in list(self.running_jobs):
            while job in self.running_jobs and not job.child.inbox.empty():
                kind, payload = job.child.inbox.get()
                if kind == "progress":
                    job.progress_fraction = payload
                    self.changed.emit()
                    continue
                self.cancel_job(job)
                if kind == "done":
                    job.on_success(payload)
                else:
                    job.on_error(
                        payload
                        or _(
                            "The work stopped unexpectedly, perhaps for lack of memory. Nothing was changed."
                        )
                    )
