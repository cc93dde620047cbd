"""Atomic file writes: the target is either replaced completely or left unchanged."""

import errno
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO

from nnviz.errors import InputError
from nnviz.i18n import _

_MAX_WINDOWS_NAME_LENGTH = 255
_write_id: ContextVar[str | None] = ContextVar("write_id", default=None)


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` when the block exits without an exception."""
    with _translate_os_errors(path):
        if _is_stream(path):
            with path.open("wb") as stream:
                yield stream
            return
        with _reserve_temporary_path(path) as (temporary_path, target):
            with temporary_path.open("xb") as file:
                if target.exists():
                    with suppress(OSError):  # FAT and network file systems may not support permissions
                        shutil.copymode(target, temporary_path)
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(target)


def check_writable(path: Path) -> None:
    """Raise the `InputError` that `atomic_write(path)` would raise, without modifying `path`."""
    with _translate_os_errors(path):
        if not _is_stream(path):
            with _reserve_temporary_path(path) as (temporary_path, _target):
                temporary_path.touch()


def create_write_id() -> str:
    """Return a random identifier for the name of a temporary file."""
    return os.urandom(6).hex()


def call_with_write_id(write_id: str, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Call `function`, with `write_id` in the name of the temporary file of each `atomic_write` in it."""
    with _write_id.set(write_id):
        return function(*arguments, **options)


def remove_temporary_file(path: Path, write_id: str) -> None:
    """Clean up after a process that was killed while it wrote `path` under `call_with_write_id`."""
    with suppress(OSError):
        _get_temporary_path(Path(os.path.realpath(path)), write_id).unlink()


def _get_temporary_path(target: Path, write_id: str) -> Path:
    return target.parent / f".nnviz-{write_id}.tmp"


def _is_stream(path: Path) -> bool:
    """Return whether `path` is a character device or a pipe, which must be written and never replaced."""
    return path.is_char_device() or path.is_fifo()


@contextmanager
def _reserve_temporary_path(path: Path) -> Iterator[tuple[Path, Path]]:
    """Yield a temporary path in the target's directory, and the target: `path` with symlinks resolved."""
    target = Path(os.path.realpath(path))
    with suppress(FileNotFoundError):
        target.stat()  # raises for an invalid name or a symlink loop, where `exists` returns False
    if os.name == "nt" and len(target.name) > _MAX_WINDOWS_NAME_LENGTH:  # `stat` reports it as not found
        raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))
    if target.is_dir():
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    # `replace` needs write permission only on the directory, so check the file's permission explicitly.
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    temporary_path = _get_temporary_path(target, _write_id.get() or create_write_id())
    try:
        yield temporary_path, target
    finally:
        with suppress(OSError):
            temporary_path.unlink()


@contextmanager
def _translate_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            _(
                "“{path}” could not be written: {reason}. Nothing was changed. "
                "Choose an existing, writable directory with enough free space."
            ).format(path=path, reason=error.strerror or error)
        ) from None
