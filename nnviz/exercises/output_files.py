"""Write a set of files so that a failure or a cancellation leaves the destination unchanged."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nnviz.errors import InputError
from nnviz.i18n import _

_STAGING_NAME = ".nnviz-partial"


class OutputExistsError(InputError):
    """The output exists. After confirmation, call again with `overwrite=True`."""


def check_absent(paths: Iterable[Path]) -> None:
    """Raise `OutputExistsError` if one of `paths` exists, unless it is an empty directory."""
    for path in paths:
        if path.exists(follow_symlinks=False) and not (path.is_dir() and not any(path.iterdir())):
            raise OutputExistsError(_("“{path}” already exists.").format(path=path))


def remove_staging_directory(directory: Path) -> None:
    """Clean up after a process that was killed inside `open_staging_directory(directory)`."""
    shutil.rmtree(directory / _STAGING_NAME, ignore_errors=True)


@contextmanager
def open_staging_directory(directory: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield an empty directory, whose files move into `directory` if the block raises no exception."""
    staging_directory, is_new = directory / _STAGING_NAME, not directory.exists()
    try:
        remove_staging_directory(directory)
        staging_directory.mkdir(parents=True)
        yield staging_directory
        paths = [
            path.relative_to(staging_directory) for path in staging_directory.rglob("*") if path.is_file()
        ]
        if not overwrite:
            check_absent(directory / path for path in paths)
        for parent in {path.parent for path in paths}:
            (directory / parent).mkdir(parents=True, exist_ok=True)
        for path in paths:
            (staging_directory / path).replace(directory / path)
    except OSError as error:
        raise InputError(
            _("“{path}” could not be written: {reason}. Choose a writable directory with free space.").format(
                path=directory, reason=error.strerror or error
            )
        ) from None
    finally:
        remove_staging_directory(directory)
        if is_new:
            with suppress(OSError):  # it is removed only if it is empty
                directory.rmdir()
