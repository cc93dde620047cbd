"""Validation of output paths before a command does any work, so that it cannot overwrite a user's data."""

from pathlib import Path

import click

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.atomic import check_writable
from nnviz.io.file_kind import detect_file_kind
from nnviz.io.formats import detect_format

_DATA_SUFFIXES = (
    ".csv .tsv .tab .txt .dat .data .arff .xls .xlsx .xlsm .xlsb .ods .mat .npy .npz .h5 .hdf5 .hdf .parquet "
    ".zip .gz .bz2 .xz"
)
_IMAGE_SUFFIXES = ".png .jpg .jpeg .gif .bmp .tif .tiff .webp .svg .pdf .eps"
_SOURCE_SUFFIXES = ".py .m .tex .tikz"
_NON_PROJECT_SUFFIXES = frozenset(f"{_DATA_SUFFIXES} {_IMAGE_SUFFIXES} {_SOURCE_SUFFIXES}".split())
_HISTORY_HEADER = b"iteration,J,"


def check_output(path: Path) -> None:
    """Raise InputError if `path` is not writable, or is an input of the command other than its project."""
    check_writable(path)
    parameters = click.get_current_context().params
    input_names = (parameters.get("source"), parameters.get("data"), *parameters.get("weights", ()))
    input_paths = [Path(name) for name in input_names if name]
    is_input = path.is_file() and any(other.exists() and other.samefile(path) for other in input_paths)
    if is_input and not (path.suffix.lower() == ".nnviz" and detect_format(path) == "project"):
        raise InputError(
            _("“{path}” is an input of this command. Write the result under another name.").format(path=path)
        )


def check_project_output(path: Path) -> None:
    """Raise InputError if `path` has the suffix of another format, or is an existing file but no project."""
    check_output(path)
    if path.suffix.lower() in _NON_PROJECT_SUFFIXES:
        raise InputError(
            _("-o saves a project, so end its name in .nnviz. “nnviz export” then writes other formats.")
        )
    if _has_content(path) and not _is_project(path):
        raise InputError(
            _(
                "“{path}” exists and is not a readable nnviz project, so -o does not replace it. "
                "Choose another name, or delete the file first."
            ).format(path=path)
        )


def check_export_output(path: Path) -> None:
    """Raise InputError if `path` is an existing data file. An earlier export may be replaced."""
    check_output(path)
    if _has_content(path) and _is_data_file(path):
        raise InputError(
            _(
                "“{path}” exists and may contain data, so the export does not replace it. "
                "Choose another name, or delete the file first."
            ).format(path=path)
        )


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _is_project(path: Path) -> bool:
    from nnviz.io.project_file import read_project

    try:
        return detect_format(path) == "project" and read_project(path) is not None
    except InputError:
        return False


def _is_data_file(path: Path) -> bool:
    """Return whether `path` is a .csv, .mat or .npz file that holds neither a history nor weights."""
    from nnviz.io.streams import read_prefix

    try:
        match path.suffix.lower():
            case ".csv":
                return not read_prefix(path).startswith(_HISTORY_HEADER)
            case ".mat" | ".npz":
                return detect_file_kind(path) != "weights"
    except InputError:
        return True
    return False
