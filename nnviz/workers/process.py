"""A child Python process and both ends of its message pipe. Neither end imports Qt.

Long tasks cannot run in the GUI process: a thread of small numpy calls starves painting of the GIL. The
child is started with `subprocess`, because `multiprocessing` would import the user's script again.
"""

import os
import pickle
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

from nnviz.errors import InputError, describe_memory_error
from nnviz.i18n import _, get_language, set_language
from nnviz.notation.notations import NOTATIONS, get_notation, set_notation

Send = Callable[[Any], None]
EXIT_MESSAGE = ("gone", None)  # put in the inbox after the child exits
_HANDSHAKE = b"\0nnviz child\n"  # precedes the first message; earlier bytes are start-up output

# Imports the nnviz in the directory argv[1], whatever else is installed. The directory goes last in sys.path,
# and -P omits the working directory, so that no file in either shadows a dependency.
_BOOTSTRAP = """
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
sys.path.append(sys.argv[1])
spec = PathFinder.find_spec("nnviz", [sys.argv[1]])
sys.modules["nnviz"] = module_from_spec(spec)
spec.loader.exec_module(sys.modules["nnviz"])
from nnviz.workers.process import main
main()
"""


def _write_message(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _read_messages(pipe: IO[bytes], inbox: SimpleQueue[Any]) -> None:
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            inbox.put(pickle.load(pipe))


class ChildProcess:
    """Runs `serve(inbox, send)` in a new process. Pipe I/O uses threads, so the caller never blocks."""

    def __init__(self, serve: Callable[[SimpleQueue[Any], Send], None]) -> None:
        # Reserve a core for the GUI process.
        thread_count = str(max(1, min(4, (os.cpu_count() or 2) // 2)))
        environment = os.environ | dict.fromkeys(
            ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "MKL_NUM_THREADS"), thread_count
        )
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOTSTRAP, str(Path(__file__).parents[2])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if sys.__stderr__ else subprocess.DEVNULL,  # pythonw has no stderr to inherit
            env=environment,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self.inbox: SimpleQueue[Any] = SimpleQueue()
        self._outbox: SimpleQueue[Any] = SimpleQueue()
        self.send = self._outbox.put
        self.send((serve, get_language(), get_notation().id))
        self._threads = [
            Thread(target=target, daemon=True) for target in (self._write_outbox, self._read_inbox)
        ]
        for thread in self._threads:
            thread.start()

    def _write_outbox(self) -> None:
        assert self.process.stdin
        with suppress(OSError), self.process.stdin as pipe:
            for message in iter(self._outbox.get, None):
                _write_message(pipe, message)

    def _read_inbox(self) -> None:
        assert self.process.stdout
        try:
            with self.process.stdout as pipe:
                if any(line.endswith(_HANDSHAKE) for line in pipe):
                    _read_messages(pipe, self.inbox)
        finally:
            self.inbox.put(EXIT_MESSAGE)

    def close(self) -> None:
        self.send(None)
        self.process.terminate()
        try:
            self.process.wait(0.05)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        for thread in self._threads:
            thread.join()


def _detach_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Move the pipes from descriptors 0 and 1 to private ones, and return them as (input, output).

    On Windows, loading a DLL such as scipy's blocks while another thread reads descriptor 0.
    Descriptor 1 becomes stderr, so that output from Python or C cannot corrupt a message.
    """
    input_pipe, output_pipe = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with Path(os.devnull).open("rb") as null_device:
        os.dup2(null_device.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    output_pipe.write(_HANDSHAKE)
    return input_pipe, output_pipe


def main() -> None:
    """Run the child process. It exits when its input pipe closes, even if the parent crashed."""
    inbox: SimpleQueue[Any] = SimpleQueue()
    input_pipe, output_pipe = _detach_pipes()

    def read_inbox() -> None:
        try:
            _read_messages(input_pipe, inbox)
        except Exception:  # a message could not be unpickled, so `serve` would wait for it forever
            traceback.print_exc()
            os._exit(1)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent process handles Ctrl-C
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # unwinding removes a partial output file
    Thread(target=read_inbox, daemon=True).start()
    try:
        serve, language_code, notation_id = inbox.get()
        set_language(language_code)
        set_notation(NOTATIONS[notation_id])
        serve(inbox, lambda message: _write_message(output_pipe, message))
    except SystemExit, BrokenPipeError:
        pass
    except MemoryError:
        _write_message(output_pipe, ("failed", describe_memory_error()))
    except Exception as error:
        _write_message(output_pipe, ("failed", str(error) if isinstance(error, InputError) else repr(error)))
    os._exit(0)


def serve_call(inbox: SimpleQueue[Any], send: Send) -> None:
    """Call the function received on `inbox` and send its result, and its progress if requested."""
    function, arguments, reports_progress = inbox.get()
    last_report_time = 0.0

    def on_progress(fraction: float) -> None:
        nonlocal last_report_time
        if time.monotonic() - last_report_time > 0.05:
            last_report_time = time.monotonic()
            send(("progress", fraction))

    send(
        (
            "done",
            function(*arguments, on_progress=on_progress) if reports_progress else function(*arguments),
        )
    )


def call_in_child_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Run `function(*arguments)` in a child process, block until it ends, and return its result."""
    child = ChildProcess(serve_call)
    try:
        child.send((function, arguments, False))
        kind, payload = child.inbox.get()
    finally:
        child.close()
    return unpack_result(kind, payload)


def unpack_result(kind: str, payload: Any) -> Any:
    """Return the `payload` of a child's last message, or raise `InputError` if the child failed or exited."""
    if kind == "gone":
        raise InputError(
            _(
                "The child process “{executable}” ended without a result. "
                "Check that memory is available, and that this Python can import nnviz."
            ).format(executable=sys.executable)
        )
    if kind != "done":
        raise InputError(payload)
    return payload
