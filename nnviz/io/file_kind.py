"""Detect whether a file contains a project, data or weights."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from nnviz.io.arrays.variable_names import parse_variable_name
from nnviz.io.formats import ARRAY_FORMATS, THETA_NAME_PATTERN, UNROLLED_NAME_PATTERN, detect_format
from nnviz.io.model_formats import detect_model_format
from nnviz.io.parameter_names import has_separate_biases, parse_parameter_name

type FileKind = Literal["project", "data", "weights"]

_PARAMETER_FILE_PATTERN = re.compile(r"(?:.*[-_ ])?[wb]_?\d{1,2}", re.IGNORECASE)  # W1.npy, model_b2.csv

CODE_SUFFIXES = (".py", ".ipynb", ".m")
_PROGRAM_KEYWORD = re.compile(rb"^[ \t]*(?:def|class|function|for|while)\b", re.MULTILINE)


def is_code_file(path: Path) -> bool:
    """Return whether `path` is a program. A script that only assigns matrices holds data or weights."""
    from nnviz.io.streams import read_prefix

    if path.suffix.lower() not in CODE_SUFFIXES:
        return False
    if path.suffix.lower() == ".ipynb" or _PROGRAM_KEYWORD.search(read_prefix(path, 2**20)):
        return True
    return detect_format(path) not in ARRAY_FORMATS


def detect_file_kind(path: Path) -> FileKind:
    if (path.is_dir() and list_weight_files(path)) or detect_model_format(path):
        return "weights"
    file_format = detect_format(path)
    if file_format == "project":
        return "project"
    if file_format in ("workbook", "arff", "idx", "image", "directory"):
        return "data"
    names = [path.name.split(".")[0]]
    if file_format == "npy" and _PARAMETER_FILE_PATTERN.fullmatch(names[0]):
        return "weights"
    if file_format in ARRAY_FORMATS:
        from nnviz.io.arrays.variables import read_variable_names

        names = [name or names[0] for name in read_variable_names(path)]
    elif not THETA_NAME_PATTERN.search(names[0]) and "params" not in names[0].lower():
        return "data"  # a table named “weights” may contain physical weights
    if any(name.lower() == "x" for name in names):
        return "data"
    if has_separate_biases(names) and not any(parse_variable_name(name).role == "inputs" for name in names):
        return "weights"
    name_suffixes = (re.sub(r".*[-_. ](?=theta)", "", name, flags=re.IGNORECASE) for name in names)
    return (
        "weights"
        if any(
            THETA_NAME_PATTERN.fullmatch(name) or UNROLLED_NAME_PATTERN.fullmatch(name)
            for name in name_suffixes
        )
        else "data"
    )


def detect_file_kinds(paths: Sequence[Path]) -> dict[Path, FileKind]:
    """Detect the kinds of files that are opened together. W1.csv is weights only beside b1.csv."""
    parameter_paths = [path for path in paths if parse_parameter_name(path.stem)]
    if not has_separate_biases(path.stem for path in parameter_paths):
        parameter_paths = []
    return {path: "weights" if path in parameter_paths else detect_file_kind(path) for path in paths}


def is_weights_text(text: str) -> bool:
    """Return whether pasted `text` assigns Theta1, … or W1, b1, …, and no X."""
    from nnviz.io.arrays.literals import list_variable_names

    names = [name.rpartition(".")[2] for name in list_variable_names(text)]
    has_weights = has_separate_biases(names) or any(map(THETA_NAME_PATTERN.fullmatch, names))
    return has_weights and not any(name.lower() == "x" for name in names)


def list_weight_files(directory: Path) -> list[Path]:
    """Return the files in `directory` that are named W1, b1, … or else Theta1, Theta2, …"""
    paths = sorted(path for path in directory.glob("*.*") if not path.name.startswith("."))
    if has_separate_biases(path.stem for path in paths):
        return [path for path in paths if parse_parameter_name(path.stem)]
    return [path for path in paths if (match := THETA_NAME_PATTERN.fullmatch(path.stem)) and match[1]]
