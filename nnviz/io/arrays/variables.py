"""Named matrices from MATLAB, Octave, HDF5 and numpy files. Nothing is ever unpickled."""

import math
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, BinaryIO

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.archive import list_files
from nnviz.io.arrays.hdf5 import read_hdf5
from nnviz.io.arrays.idx import read_idx
from nnviz.io.arrays.literals import list_variable_names, parse_matrix, parse_variables, parse_written_units
from nnviz.io.arrays.nested_values import OpaqueObject, Value, check_array_sizes, flatten_value
from nnviz.io.arrays.octave import parse_octave
from nnviz.io.formats import create_model_error, create_pickle_error, detect_format
from nnviz.io.streams import create_read_error, open_bytes, read_text

_NESTED_FORMATS = ("mat", "hdf5", "octave")
_MODEL_CLASS = re.compile(r".*network|Keras|(?:Compact)?(?:Classification|Regression).*", re.IGNORECASE)


@dataclass(frozen=True)
class ArrayFile:
    """The variables of a file, by dotted path, such as `train.X`."""

    arrays: Mapping[str, Array]  # real numbers or strings, with at least 2 axes; a vector is a row
    object_classes: Mapping[str, str] = field(default_factory=dict)  # the class of each other variable
    is_column_major: bool = False
    vector_names: frozenset[str] = frozenset()  # the arrays that have fewer than 2 axes in the file

    def find_model_class(self) -> str | None:
        return next(filter(_MODEL_CLASS.fullmatch, self.object_classes.values()), None)


def read_variables(path: Path) -> dict[str, Array]:
    """Return the numeric variables of `read_arrays` as floats."""
    arrays = read_arrays(path)
    return {name: array.astype(float) for name, array in arrays.items() if array.dtype.kind != "U"}


def read_variables_and_units(path: Path) -> tuple[dict[str, Array], dict[str, float]]:
    """Return `read_variables`, and `parse_written_units` if the file is typed text."""
    variables = read_variables(path)
    is_typed = detect_format(path) not in ("npy", "npz", "workbook", *_NESTED_FORMATS)
    return variables, parse_written_units(read_text(path)) if is_typed else {}


def read_arrays(path: Path) -> dict[str, Array]:
    """Return each variable as a matrix of numbers or strings. A file's only unnamed matrix has the key "".

    The key of a struct field or an HDF5 dataset is its own name if that is unique, and otherwise its path.
    """
    return extract_matrices(read_array_file(path), path)


def extract_matrices(array_file: ArrayFile, path: Path) -> dict[str, Array]:
    """Return `read_arrays(path)`, given the file's contents."""
    matrices = {name: reshape_to_matrix(array) for name, array in array_file.arrays.items()}
    if not matrices and (model_class := array_file.find_model_class()):
        raise create_model_error(model_class)
    if detect_format(path) not in _NESTED_FORMATS:
        return matrices
    counts = Counter(map(get_leaf_name, matrices))
    return {leaf if counts[leaf := get_leaf_name(name)] == 1 else name: m for name, m in matrices.items()}


def read_array_file(path: Path, encoding: str | None = None) -> ArrayFile:
    root, is_column_major = _read_root(path, encoding)
    arrays, object_classes, vector_names = {}, {}, set()
    for name, value in flatten_value("", root):
        if isinstance(value, OpaqueObject):
            object_classes[name] = value.class_name
        elif value.size and value.dtype.kind in "biufSU":
            is_bytes = value.dtype.kind == "S"
            arrays[name] = np.atleast_2d(np.char.decode(value, "utf-8", "replace") if is_bytes else value)
            if value.ndim < 2:
                vector_names.add(name)
    return ArrayFile(arrays, object_classes, is_column_major, frozenset(vector_names))


def read_variable_names(path: Path) -> list[str]:
    """Return the variables' names without their paths, from the headers where the format has them."""
    file_format = detect_format(path)
    if file_format == "octave":
        return re.findall(r"^[#%] name: ([\w{}]+)", read_text(path), re.MULTILINE)
    if file_format == "assignments":
        return list(map(get_leaf_name, list_variable_names(read_text(path))))
    if file_format == "npy":
        return [""]
    with open_binary(path) as file:
        if file_format == "npz":
            return list(_list_npz_members(zipfile.ZipFile(file)))
        if file_format == "mat":
            from nnviz.io.arrays.matlab import read_mat_headers

            headers = read_mat_headers(file)
            if headers and not any(class_name in ("struct", "cell") for *_rest, class_name in headers):
                return [name for name, *_rest in headers]
    return list(map(get_leaf_name, read_array_file(path).arrays))


def get_leaf_name(name: str) -> str:
    return name.rpartition(".")[2]


def format_array_shapes(arrays: Mapping[str, Array]) -> str:
    """Format the names and shapes of the first 20 `arrays` for a message."""
    shapes = [f"{name} ({'×'.join(map(str, array.shape))})".strip() for name, array in arrays.items()]
    return ", ".join(shapes[:20]) or _("no matrix of real numbers")


def get_default_example_axis(array: Array) -> int:
    """Return -1 for square images stacked along the last axis, as in MATLAB, and otherwise 0."""
    return -1 if array.ndim > 2 and array.shape[0] == array.shape[1] != array.shape[2] else 0


def reshape_to_matrix(array: Array, example_axis: int | None = None) -> Array:
    """Return one row for each index along `example_axis`."""
    axis = get_default_example_axis(array) if example_axis is None else example_axis
    return np.moveaxis(array, axis, 0).reshape(array.shape[axis], -1)


def _read_root(path: Path, encoding: str | None) -> tuple[Value, bool]:
    """Return the file's variables, and whether its format is column-major."""
    file_format = detect_format(path)
    if file_format == "octave":
        return parse_octave(read_text(path, encoding)), True
    if file_format == "workbook":
        from nnviz.io.workbooks.workbook import read_sheet_text

        return parse_matrix(read_sheet_text(path, "\t")[0]), False
    if file_format not in ("npy", "npz", "mat", "hdf5", "idx"):
        return dict(parse_variables(read_text(path, encoding))), False
    with open_binary(path) as file:
        if file_format == "mat":
            from nnviz.io.arrays.matlab import read_mat

            return read_mat(file), True
        if file_format == "idx":
            return {"": read_idx(file)}, False
        if file_format == "hdf5":
            return read_hdf5(file)
        if file_format == "npy":
            return _read_npy_files({"": file}), False
        with zipfile.ZipFile(file) as archive:
            members = {name: archive.open(member) for name, member in _list_npz_members(archive).items()}
            return _read_npy_files(members), False


@contextmanager
def open_binary(path: Path) -> Iterator[BinaryIO]:
    try:
        with open_bytes(path) as file, warnings.catch_warnings(action="ignore"):
            yield file
    except InputError:
        raise
    except Exception as error:  # scipy, h5py and zipfile raise almost anything on a damaged file
        raise create_read_error(path, str(error) or type(error).__name__) from None


def _list_npz_members(archive: zipfile.ZipFile) -> dict[str, str]:
    """Map each variable's name to the name of its member in `archive`."""
    return {member.removesuffix(".npy"): member for member in list_files(archive) if member.endswith(".npy")}


def _read_npy_files(files: Mapping[str, IO[bytes]]) -> dict[str, Value]:
    check_array_sizes(map(_read_npy_size, files.values()))
    return {name: np.lib.format.read_array(file, allow_pickle=False) for name, file in files.items()}


def _read_npy_size(file: IO[bytes]) -> tuple[int, int]:
    """Return the cell count and the byte count that the header declares."""
    is_version_1 = np.lib.format.read_magic(file) == (1, 0)
    shape, _order, dtype = (
        np.lib.format.read_array_header_1_0 if is_version_1 else np.lib.format.read_array_header_2_0
    )(file)
    if dtype.hasobject:
        raise create_pickle_error()
    file.seek(0)
    return math.prod(shape), math.prod(shape) * dtype.itemsize
