"""One Octave process on a pipe. resources/octave/runtime/nnviz_serve.m is the other end."""

import json
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from threading import Timer
from typing import Any, Self

import numpy as np

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.resources import get_resource_path

CALL_TIMEOUT_SECONDS = 8
_REPLY_PREFIX = b"nnviz reply "


class OctaveError(Exception):
    """An error that Octave raised. `identifier` is Octave's, such as "Octave:undefined-function"."""

    def __init__(self, message: str, identifier: str = "") -> None:
        super().__init__(message)
        self.identifier = identifier


class OctaveStopped(BaseException):
    """Octave is no longer running. It is no `Exception`, so that it is not taken for a fault in the code."""


def format_literal(value: Any) -> str:
    """Return the Octave expression for a string, a list (cell array), a dict (struct), a number or an array.

    A 1-dimensional array becomes a column.
    """
    if isinstance(value, str):
        return f"char([{' '.join(map(str, value.encode()))}])"
    if isinstance(value, list | tuple):
        return "{" + ",".join(map(format_literal, value)) + "}"
    if isinstance(value, dict):
        fields = (f"'{name}',{{{format_literal(item)}}}" for name, item in value.items())
        return f"struct({','.join(fields)})"
    array = np.asarray(value, dtype=float)
    rows = array.reshape(len(array) if array.ndim else 1, -1).tolist()
    return "[" + ";".join(",".join(map(repr, row)) for row in rows) + "]"


def _decode_value(value: Any) -> Any:
    match value:
        case [*items, None]:
            return [_decode_value(item) for item in items]
        case {"text": text}:
            return bytes.fromhex(text).decode(errors="replace")
        case {"fields": fields}:
            items = _decode_value(fields)
            return dict(zip(items[::2], items[1::2]))
        case {"shape": shape, "values": values}:
            array = np.array(values.replace("NA ", "NaN ").split(), dtype=float)
            array = array.reshape([int(size) for size in shape.split()], order="F")
            return array[0, 0] if array.shape == (1, 1) else array
    return None


class Interpreter:
    """Octave, working in `directory`. The course's helper functions are found last on its path."""

    def __init__(self, directory: Path) -> None:
        executable = shutil.which("octave-cli") or shutil.which("octave")
        if executable is None:
            raise InputError(
                _(
                    "Checking a .m file needs GNU Octave, and octave-cli is not on the PATH. "
                    "Install Octave from octave.org, and add its bin directory to the PATH."
                )
            )
        runtime, course = (
            format_literal(str(get_resource_path("octave", name))) for name in ("runtime", "course")
        )
        command = f"addpath({runtime}); addpath({course}, '-end'); nnviz_serve();"
        self._process = subprocess.Popen(
            [executable, "--norc", "--no-history", "--no-window-system", "--quiet", "--eval", command],
            cwd=directory,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    def evaluate_code(self, code: str) -> list[Any]:
        """Run `code` and return the cell array that it assigns to `results`, or raise OctaveError."""
        assert self._process.stdin and self._process.stderr
        request = code.encode()
        with suppress(OSError):  # if Octave has exited, stderr ends without a reply
            self._process.stdin.write(b"%010d%s" % (len(request), request))
            self._process.stdin.flush()
        timer = Timer(CALL_TIMEOUT_SECONDS, self._process.kill)
        try:
            timer.start()
            line = next((line for line in self._process.stderr if line.startswith(_REPLY_PREFIX)), None)
        except SystemExit:  # the check was cancelled
            self._process.kill()
            raise OctaveStopped from None
        finally:
            timer.cancel()
        if line is None:
            raise OctaveStopped(
                _("Octave exited or did not finish within the time limit. Look for an endless loop or exit.")
            )
        reply = json.loads(line.removeprefix(_REPLY_PREFIX))
        if "error" in reply:
            raise OctaveError(*_decode_value(reply["error"]))
        return list(_decode_value(reply["results"]))

    def call_function(self, name: str, arguments: list[Any], output_count: int) -> list[Any]:
        literals = ",".join(map(format_literal, arguments))
        return self.evaluate_code(f"[results{{1:{output_count}}}] = {name}({literals});")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.kill()
        self._process.communicate()
