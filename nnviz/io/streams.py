"""Read a file's bytes and text within the limits, from a gzip or zip archive too."""

import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.archive import ZIP_SIGNATURES, detect_zip_format, find_data_member
from nnviz.io.read_options import Alternative, AmbiguousInputError
from nnviz.limits import MAX_CELLS

MAX_FILE_BYTES = 26 * MAX_CELLS  # every cell written out at full precision
MAX_TEXT_BYTES = 2**28  # for text that is loaded into memory completely
MAX_LINE_BYTES = 2**26
_BLOCK_BYTES, _ENCODING_SAMPLE_BYTES = 2**20, 50_000
_NUL_OR_NON_ASCII = re.compile(rb"[\0\x80-\xff]")
_MIN_ENCODING_CONFIDENCE = 0.06  # chardet's confidence is low for tables, which are mostly digits
_COMMON_ENCODINGS = ("gb18030", "big5", "cp932", "cp949", "cp1252", "cp1250", "cp1251")

ProgressCallback = Callable[[float], None]


def create_read_error(path: Path | str, reason: object) -> InputError:
    return InputError(
        _("“{path}” could not be read: {reason}. Check the name, or save the file again.").format(
            path=path, reason=str(reason).strip().rstrip(".")
        )
    )


def check_byte_count(byte_count: int, max_bytes: int = MAX_FILE_BYTES) -> None:
    if byte_count > max_bytes:
        raise InputError(
            _(
                "This file holds more than the {limit:,} MB that nnviz takes of its kind. "
                "Use fewer rows or columns."
            ).format(limit=max_bytes // 10**6)
        )


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Open the file's contents, decompressed if it is gzipped or the only data file in a zip archive."""
    try:
        with ExitStack() as stack:
            file: BinaryIO = stack.enter_context(path.open("rb"))
            if _peek_signature(file) in ZIP_SIGNATURES:
                file = _open_zip_member(path, file, stack)
            is_gzip = _peek_signature(file).startswith(b"\x1f\x8b")
            yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if is_gzip else file
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise create_read_error(path, getattr(error, "strerror", None) or error) from None


def _peek_signature(file: BinaryIO) -> bytes:
    file.seek(0)
    signature = file.read(4)
    file.seek(0)
    return signature


def _open_zip_member(path: Path, file: BinaryIO, stack: ExitStack) -> BinaryIO:
    """Open the archive's data file. Return `file` itself for a zip-based format such as .xlsx."""
    try:
        archive = stack.enter_context(zipfile.ZipFile(file))
        if detect_zip_format(archive):
            return file
        name = find_data_member(archive)
        check_byte_count(archive.getinfo(name).file_size)
        return cast(BinaryIO, stack.enter_context(archive.open(name)))
    except (RuntimeError, UnicodeError) as error:  # encryption, an unknown compression method, a bad name
        raise create_read_error(path, error) from None


def read_prefix(path: Path, byte_count: int = 4096) -> bytes:
    with open_bytes(path) as file:
        return file.read(byte_count)


def read_blocks(file: BinaryIO, max_bytes: int = MAX_FILE_BYTES) -> Iterator[bytes]:
    """Yield the remainder of `file` in blocks that end at line boundaries, up to `max_bytes` in total."""
    byte_count = 0
    while block := file.read(_BLOCK_BYTES):
        line_remainder = file.readline(MAX_LINE_BYTES)
        check_byte_count(len(line_remainder) + 1, MAX_LINE_BYTES)
        byte_count += len(block) + len(line_remainder)
        check_byte_count(byte_count, max_bytes)
        yield block + line_remainder


def detect_encoding(
    blocks: Iterable[bytes], *, require_confidence: bool = True, candidates: Iterable[str] | None = None
) -> str:
    """Detect the encoding from the lines of `blocks` that are not ASCII, among `candidates` if given.

    With `require_confidence`, a result below `_MIN_ENCODING_CONFIDENCE` raises `AmbiguousInputError`, unless
    it gives the same text as cp1252, which is chardet's default.
    """
    import chardet

    sample = bytearray()
    for block in blocks:
        if len(sample) < _ENCODING_SAMPLE_BYTES and (not block.isascii() or b"\0" in block):
            sample += b"".join(filter(_NUL_OR_NON_ASCII.search, re.findall(rb"[^\n]*\n|[^\n]+", block)))
    detection = chardet.detect(
        sample,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
        include_encodings=candidates,
        max_bytes=_ENCODING_SAMPLE_BYTES,
    )
    if (encoding := detection["encoding"]) is None:
        raise InputError(
            _("This file is not text, a workbook, or a MATLAB or numpy file. Save the data as CSV.")
        )
    is_uncertain = require_confidence and detection["confidence"] < _MIN_ENCODING_CONFIDENCE
    if is_uncertain and sample.decode(encoding, "replace") != sample.decode("cp1252", "replace"):
        raise _create_ambiguous_encoding_error(bytes(sample), encoding)
    return encoding


def _create_ambiguous_encoding_error(sample: bytes, detected_encoding: str) -> AmbiguousInputError:
    """Offer each common encoding in which `sample` is valid, with a preview of the text."""
    encodings: dict[str, str] = {}  # by preview
    for encoding in (*_COMMON_ENCODINGS, detected_encoding):
        with suppress(UnicodeError):
            values = [
                value for value in re.split(r"[\0- ,;]", sample.decode(encoding)) if not value.isascii()
            ]
            encodings.setdefault(" ".join(dict.fromkeys(values))[:30], encoding)
    options = "; ".join(f"--encoding {encoding} ({preview})" for preview, encoding in encodings.items())
    return AmbiguousInputError(
        _("The encoding of this file cannot be detected reliably. Which text is correct?"),
        _("Give one of: {options}.").format(options=options or "--encoding utf-8"),
        tuple(Alternative(f"{preview} ({name})", {"encoding": name}) for preview, name in encodings.items()),
    )


@contextmanager
def translate_decode_errors(encoding: str) -> Iterator[None]:
    """Raise `InputError` if `encoding` is unknown or the block raises `UnicodeError`."""
    try:
        "".encode(encoding)
    except LookupError, ValueError:
        raise _create_decode_error(encoding) from None
    try:
        yield
    except UnicodeError:
        raise _create_decode_error(encoding) from None


def _create_decode_error(encoding: str) -> InputError:
    return InputError(
        _(
            "This file cannot be read in the encoding “{encoding}”. "
            "Choose another, such as utf-8, gbk or cp1252, or save the file as UTF-8."
        ).format(encoding=encoding)
    )


def read_text(path: Path, encoding: str | None = None, *, require_confidence: bool = False) -> str:
    with open_bytes(path) as file:
        blocks = list(read_blocks(file, MAX_TEXT_BYTES))
    encoding = encoding or detect_encoding(blocks, require_confidence=require_confidence)
    with translate_decode_errors(encoding):
        return b"".join(blocks).decode(encoding)
