"""A hash of a file's contents, to detect that another program has modified the file."""

import hashlib
from contextlib import suppress
from pathlib import Path


def compute_digest(path: Path | None) -> bytes | None:
    """Return the SHA-256 of the file at `path`, or None if there is no readable regular file."""
    if path and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    return None
