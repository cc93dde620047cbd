"""The process's arguments, standard streams and exit status, with the same behaviour on every system."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import click

from nnviz.errors import InputError, describe_memory_error
from nnviz.i18n import _


def get_arguments() -> list[str]:
    """Return sys.argv[1:], with `~` expanded only before a path separator, which Windows shells leave undone.

    Given no list, click would also expand the `~a` and `a*b` of a Boolean expression on Windows.
    """
    prefixes = ("~/", "~\\") if sys.platform == "win32" else ()
    return [str(Path(text).expanduser()) if text.startswith(prefixes) else text for text in sys.argv[1:]]


def configure_streams() -> None:
    """Write UTF-8 to files and pipes. A terminal keeps its encoding, and shows `?` for what that lacks."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # under pythonw, or with the descriptor closed
            setattr(sys, name, stream := Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")


def describe_error(error: InputError | MemoryError | OSError) -> str:
    match error:
        case MemoryError():
            return describe_memory_error()
        case OSError(filename=None, errno=int()):  # the standard streams have no file name
            return _(
                "The output is incomplete: {reason}. "
                "Redirect it to a device with free space, or to a program that reads all of it."
            ).format(reason=error.strerror)
    return str(error)


@contextmanager
def report_errors() -> Iterator[None]:
    """Turn an expected error into a message and exit status 2, and Ctrl-C into exit status 130."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except (InputError, MemoryError, OSError) as error:
        _exit_with_message(describe_error(error))
    except KeyboardInterrupt:
        raise click.exceptions.Exit(130) from None


def _exit_with_message(message: str) -> NoReturn:
    with suppress(OSError):
        click.echo(f"nnviz: {message}", err=True)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Python would flush it again at exit, print the error and change the status to 120
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    raise click.exceptions.Exit(2)
