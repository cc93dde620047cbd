"""Check a file in a child process that has a limit on time and on memory."""

import os
import signal
import sys
import time
import traceback
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread, main_thread
from typing import Any

from nnviz.analysis.verdict import Verdict
from nnviz.code_check.memory_limit import set_memory_limit
from nnviz.code_check.report import CheckOptions, Report
from nnviz.code_check.source import Source, read_source
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.workers.process import EXIT_MESSAGE, ChildProcess, Send

CPU_SECONDS = 8
WALL_SECONDS = 30
_KILL_SECONDS = WALL_SECONDS + 5  # for code that never releases the GIL
MEMORY_BYTES = 2 * 2**30


def _describe_timeout() -> str:
    return _("The code did not finish within the time limit. Look for an endless loop.")


def _wait_for_timeout(source: Source, send: Send) -> None:
    """Report the line that is running when the time is up, and end the process."""
    start, start_cpu = time.monotonic(), time.process_time()
    while time.process_time() - start_cpu < CPU_SECONDS and time.monotonic() - start < WALL_SECONDS:
        time.sleep(0.2)
    frames = traceback.walk_stack(sys._current_frames()[main_thread().ident or 0])
    lines = [line for frame, line in frames if frame.f_code.co_filename == str(source.path) and line]
    prefix = f"{source.describe_line(lines[0])}: " if lines else ""
    send(("done", Report(Verdict.INCONCLUSIVE, prefix + _describe_timeout(), source=source.text)))
    os._exit(0)


def _check_path(path: Path, options: CheckOptions, send: Send) -> Report:
    from nnviz.code_check.engine import check_source

    source = read_source(path)
    Thread(target=_wait_for_timeout, args=(source, send), daemon=True).start()
    set_memory_limit(MEMORY_BYTES)
    with Path(os.devnull).open("w", encoding="utf-8") as sink, redirect_stdout(sink), redirect_stderr(sink):
        if path.suffix.lower() == ".m":
            from nnviz.code_check.octave.engine import check_octave_source

            return check_octave_source(source, options)
        return check_source(source, options)


def _send_report(path: Path, options: CheckOptions, send: Send) -> None:
    try:
        send(("done", _check_path(path, options, send)))
    except InputError as error:
        send(("failed", str(error)))
    except Exception as error:
        message = _("nnviz failed on this code: {error!r}. Select one function with --function.")
        send(("failed", message.format(error=error)))


def handle_request(inbox: SimpleQueue[Any], send: Send) -> None:
    path, options = inbox.get()
    _send_report(path, options, send)


def _create_report(kind: str, payload: Report | str | None) -> Report:
    """Convert the child's last message."""
    if kind == "gone":
        payload = _(
            "The code ended its process before the check was complete. It may have run out of memory."
        )
    return payload if isinstance(payload, Report) else Report(Verdict.INCONCLUSIVE, str(payload))


class CheckJob:
    """Starts the check at once. Call `stop_process` in any case; it cancels a check that still runs."""

    def __init__(self, path: Path, options: CheckOptions) -> None:
        self._child = ChildProcess(handle_request)
        self._child.send((path, options))
        self._deadline = time.monotonic() + _KILL_SECONDS

    def poll_report(self, timeout: float = 0.0) -> Report | None:
        try:
            kind, payload = self._child.inbox.get(timeout=timeout)
        except Empty:
            return (
                Report(Verdict.INCONCLUSIVE, _describe_timeout())
                if time.monotonic() > self._deadline
                else None
            )
        return _create_report(kind, payload)

    def stop_process(self) -> None:
        self._child.close()


def check_file(path: Path, options: CheckOptions | None = None) -> Report:
    job = CheckJob(path, options or CheckOptions())
    try:
        while (report := job.poll_report(0.5)) is None:
            pass
        return report
    finally:
        job.stop_process()


def check_file_in_fork(path: Path, options: CheckOptions) -> Report:
    """Like `check_file`, for a process without threads. On Linux it saves importing numpy a second time."""
    if sys.platform != "linux":
        return check_file(path, options)
    import multiprocessing

    receiver, sender = multiprocessing.Pipe(duplex=False)

    def run_child() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent process handles Ctrl-C
        for descriptor in (0, 1):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        _send_report(path, options, sender.send)

    process = multiprocessing.get_context("fork").Process(target=run_child)
    process.start()
    sender.close()
    try:
        return _create_report(
            *receiver.recv() if receiver.poll(_KILL_SECONDS) else ("failed", _describe_timeout())
        )
    except EOFError:
        return _create_report(*EXIT_MESSAGE)
    finally:
        process.kill()
        process.join()
