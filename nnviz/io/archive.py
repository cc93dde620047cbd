"""Classify a zip archive by the names of its members."""

import re
from pathlib import PurePosixPath
from typing import Literal
from zipfile import ZipFile

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.text.matching import format_list

ZIP_SIGNATURES = (b"PK\3\4", b"PK\5\6")
_METADATA = re.compile(r"(?:^|/)(?:__MACOSX/|\.[^/]*$|Thumbs\.db$|desktop\.ini$)|/$")
_DOCUMENTATION = re.compile(r"(?:read_?me|licen[cs]e).*|index|.*\.(?:md|pdf|html|names|docx?)", re.IGNORECASE)


def detect_zip_format(archive: ZipFile) -> Literal["workbook", "npz", "keras", "pytorch"] | None:
    """Return the file format that uses `archive` as its container, or None for an ordinary archive."""
    names = list_files(archive)
    if {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}.intersection(names):
        return "workbook"
    if "model.weights.h5" in names:
        return "keras"
    if any(name.endswith("/data.pkl") for name in names) and any(name.endswith("/version") for name in names):
        return "pytorch"
    return "npz" if any(name.endswith(".npy") for name in names) else None


def find_data_member(archive: ZipFile) -> str:
    """Return the name of the only member that is neither documentation nor file system metadata."""
    names = [name for name in list_files(archive) if not _DOCUMENTATION.fullmatch(PurePosixPath(name).name)]
    if not names:
        raise InputError(_("This zip archive contains no data file. Open a table, such as a CSV file."))
    if len(names) > 1:
        raise InputError(
            _("This zip archive contains several files: {names}. Extract it, and open one of them.").format(
                names=format_list(names)
            )
        )
    return names[0]


def list_files(archive: ZipFile) -> list[str]:
    return [name for name in archive.namelist() if not _METADATA.search(name)]
