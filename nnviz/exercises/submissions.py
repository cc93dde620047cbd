"""Read what students handed in: a directory or a zip archive of files, or one spreadsheet.

Archives are read in memory, so their member names never become paths.
"""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from nnviz.errors import InputError
from nnviz.exercises.roster import MissingHeaderError, parse_student_table, read_table_text
from nnviz.i18n import _
from nnviz.io.archive import ZIP_SIGNATURES, detect_zip_format
from nnviz.io.streams import create_read_error, detect_encoding, translate_decode_errors

MAX_FILE_COUNT = 100_000
MAX_ANSWER_BYTES, MAX_CODE_BYTES, MAX_TOTAL_BYTES = 100_000, 20_000_000, 1_000_000_000
CODE_SUFFIXES = (".py", ".ipynb", ".m")
# A few symbols such as δ are too little evidence to choose among all legacy encodings.
_ANSWER_ENCODINGS = (
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "gb18030",
    "cp1252",
)
_DOCUMENT_SUFFIX = re.compile(
    r"\.(?:pdf|docx?|odt|rtf|pages|xlsx?|ods|jpe?g|png|heic|html?|zip|rar|7z)", re.IGNORECASE
)
_METADATA = re.compile(r"(?:^|/)(?:__MACOSX/|__pycache__/|\.|~\$|Thumbs\.db$|desktop\.ini$)|/$")
_READ_ERRORS = (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


class ReadOptions(NamedTuple):
    reads_code: bool = False
    id_column: str | None = None  # of a spreadsheet
    encoding: str | None = None  # of a spreadsheet, or of the answer files that are not Unicode


@dataclass(frozen=True)
class Submission:
    """One file or one row. It has `text`, `code`, `cells` or an `error`."""

    source: str  # the relative path with forward slashes, or a description of the row
    text: str = ""
    code: bytes | None = None
    header: tuple[str, ...] = ()
    cells: tuple[str, ...] = ()
    row_id: str | None = None  # the identifier in a spreadsheet row
    error: str = ""
    guessed_encoding: str = ""  # of `text`, if it is not Unicode and no encoding was given


def read_submissions(path: Path, options: ReadOptions) -> list[Submission]:
    """Read every submission in `path`. A file that cannot be read gives a submission with an `error`."""
    if options.encoding:
        with translate_decode_errors(options.encoding):
            b" ".decode(options.encoding, "replace")
    try:
        if path.is_dir():
            submissions = _iterate_directory(path, options)
        elif _is_archive(path):
            submissions = _iterate_archive(path, "", options)
        else:
            return _read_single_file(path, options)
        if options.id_column:
            raise InputError(_("“{path}” is not a spreadsheet. Leave out --id-column.").format(path=path))
        return _collect_within_limits(submissions, path)
    except InputError:
        raise
    except _READ_ERRORS as error:
        raise create_read_error(path, getattr(error, "strerror", None) or error) from None


def _collect_within_limits(submissions: Iterator[Submission], path: Path) -> list[Submission]:
    results, byte_count = list[Submission](), 0
    for submission in submissions:
        results.append(submission)
        byte_count += len(submission.text) + len(submission.code or b"")
        if len(results) > MAX_FILE_COUNT or byte_count > MAX_TOTAL_BYTES:
            raise InputError(
                _(
                    "“{path}” holds more than {count:,} files or {size:,} MB. Give only the submissions."
                ).format(path=path, count=MAX_FILE_COUNT, size=MAX_TOTAL_BYTES // 10**6)
            )
    return sorted(results, key=lambda submission: submission.source)


def _open_binary(path: Path) -> IO[bytes]:
    return path.open("rb")


def _is_archive(path: Path) -> bool:
    with path.open("rb") as file:
        if file.read(4) not in ZIP_SIGNATURES:
            return False
        with zipfile.ZipFile(file) as archive:
            return detect_zip_format(archive) != "workbook"


def _read_single_file(path: Path, options: ReadOptions) -> list[Submission]:
    if path.suffix.lower() not in CODE_SUFFIXES:
        try:
            table = parse_student_table(read_table_text(path, options.encoding), options.id_column)
        except MissingHeaderError:
            if options.id_column or path.suffix.lower() != ".txt":
                raise
        else:
            return [
                Submission(
                    _("row {row}").format(row=number), "", None, tuple(table.header), tuple(cells), row_id
                )
                for number, row_id, cells in table.rows
            ]
    return [_read_file(path.name, partial(_open_binary, path), options)]


def _iterate_directory(directory: Path, options: ReadOptions) -> Iterator[Submission]:
    for parent, _directories, names in directory.walk():
        for path in (parent / name for name in names):
            source = path.relative_to(directory).as_posix().encode(errors="replace").decode()
            if _METADATA.search(source):
                continue
            if not path.is_file() or path.is_symlink():
                yield Submission(source, error=_("It is a link or a device, not a regular file."))
            else:
                yield from _iterate_file(source, partial(_open_binary, path), options)


def _iterate_archive(file: Path | IO[bytes], prefix: str, options: ReadOptions) -> Iterator[Submission]:
    """Yield the members of an archive. In a nested one, which has a `prefix`, no archive is opened."""
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            name = member.filename.replace("\\", "/").removeprefix("./")
            if _METADATA.search(name.replace("../", "")):
                continue
            if prefix:
                yield _read_file(prefix + name, partial(archive.open, member), options)
            else:
                yield from _iterate_file(name, partial(archive.open, member), options)


def _iterate_file(
    source: str, open_file: Callable[[], IO[bytes]], options: ReadOptions
) -> Iterator[Submission]:
    if not source.lower().endswith(".zip"):
        yield _read_file(source, open_file, options)
        return
    try:
        yield from _iterate_archive(io.BytesIO(_read_bytes(open_file, MAX_CODE_BYTES)), f"{source}/", options)
    except _READ_ERRORS as error:
        yield Submission(source, error=_describe_read_error(error))


def _read_file(source: str, open_file: Callable[[], IO[bytes]], options: ReadOptions) -> Submission:
    suffix = PurePosixPath(source).suffix.lower()
    try:
        if suffix in CODE_SUFFIXES and options.reads_code:
            return Submission(source, code=_read_bytes(open_file, MAX_CODE_BYTES))
        if suffix in CODE_SUFFIXES:
            return Submission(source, error=_("It is code, and running code was not allowed."))
        if _DOCUMENT_SUFFIX.fullmatch(suffix):
            return Submission(source, error=_("It is not plain text."))
        return _decode_answers(source, _read_bytes(open_file, MAX_ANSWER_BYTES), options.encoding)
    except _READ_ERRORS as error:
        return Submission(source, error=_describe_read_error(error))


def _decode_answers(source: str, content: bytes, legacy_encoding: str | None) -> Submission:
    try:
        encoding = detect_encoding([content], require_confidence=False, candidates=_ANSWER_ENCODINGS)
    except InputError:
        return Submission(source, error=_("It is not plain text."))
    if content.isascii() or encoding.startswith("utf"):
        return Submission(source, text=content.decode(encoding, "replace"))
    text = content.decode(legacy_encoding or encoding, "replace")
    return Submission(source, text=text, guessed_encoding="" if legacy_encoding else encoding)


def _read_bytes(open_file: Callable[[], IO[bytes]], max_bytes: int) -> bytes:
    with open_file() as file:
        content = file.read(max_bytes + 1)
    if len(content) > max_bytes:
        raise InputError(_("It is larger than {limit:,} kB.").format(limit=max_bytes // 1000))
    return content


def _describe_read_error(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    return _("It could not be read: {reason}.").format(reason=getattr(error, "strerror", None) or error)
