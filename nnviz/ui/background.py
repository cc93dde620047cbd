"""A worker thread for tasks that release the GIL, such as large matrix products.

Other long tasks run in a child process, through `JobRunner`.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal


class BackgroundExecutor(QObject):
    _finished = Signal(object, str, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._executor = ThreadPoolExecutor(1)
        self._futures: dict[str, Future[Any]] = {}
        self._finished.connect(self._on_task_finished, Qt.ConnectionType.QueuedConnection)

    def submit_task(self, key: str, task: Callable[[], Any], on_success: Callable[[Any], None]) -> None:
        """Run `task` in the worker thread and pass its result to `on_success` in the GUI thread.

        An earlier task with the same `key` is cancelled, or its result is discarded.
        """
        self.cancel_task(key)
        future = self._futures[key] = self._executor.submit(task)
        future.add_done_callback(
            lambda finished_future: self._finished.emit(finished_future, key, on_success)
        )

    def cancel_task(self, key: str) -> None:
        if future := self._futures.pop(key, None):
            future.cancel()

    def _on_task_finished(self, future: Future[Any], key: str, on_success: Callable[[Any], None]) -> None:
        if self._futures.get(key) is future:
            del self._futures[key]
            on_success(future.result())

    def close(self) -> None:
        self._futures.clear()
        self._executor.shutdown(cancel_futures=True)
