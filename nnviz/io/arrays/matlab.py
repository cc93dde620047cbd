"""MATLAB's .mat files, versions 4 to 7."""

import math
import zlib
from typing import Any, BinaryIO, Literal

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatlabFunction, MatlabObject, MatlabOpaque

from nnviz.io.arrays.nested_values import OpaqueObject, Value, check_array_sizes
from nnviz.limits import check_cell_count

_COMPRESSED_TAG = 15


def read_mat(file: BinaryIO) -> dict[str, Value]:
    headers = read_mat_headers(file)
    cell_count = sum(math.prod(shape) for _name, shape, _class_name in headers or ())
    check_array_sizes([(cell_count, _count_uncompressed_bytes(file))])
    file.seek(0)
    variables = loadmat(file)
    return {name: _convert_value(value) for name, value in variables.items() if not name.startswith("__")}


def read_mat_headers(file: BinaryIO) -> list[tuple[str, tuple[int, ...], str]] | None:
    """Return each variable's name, shape and class, or None if a `classdef` object prevents listing them."""
    try:
        return list(whosmat(file))
    except TypeError:  # the header of such an object has no shape
        return None


def _count_uncompressed_bytes(file: BinaryIO) -> int:
    """Sum the byte counts in the variables' tags. Unlike shapes, they include cell and struct contents."""
    file.seek(126)
    endian_indicator, byte_count = file.read(2), 0
    byte_order: Literal["little", "big"] = "little" if endian_indicator == b"IM" else "big"
    while endian_indicator in (b"IM", b"MI") and len(tag := file.read(8)) == 8:
        end = file.tell() + int.from_bytes(tag[4:], byte_order)
        if int.from_bytes(tag[:4], byte_order) == _COMPRESSED_TAG:
            tag = zlib.decompressobj().decompress(file.read(min(1024, end - file.tell())), 8)
        byte_count += int.from_bytes(tag[4:], byte_order)
        file.seek(end)
    return byte_count


def _convert_value(value: Any) -> Value:
    if hasattr(value, "toarray"):
        check_cell_count(math.prod(value.shape))
        value.check_format()
        return np.asarray(value.toarray())
    if isinstance(value, MatlabOpaque):
        return OpaqueObject(str(value["_Class"].flat[0]))
    if isinstance(value, MatlabObject):
        return OpaqueObject(value.classname)
    if isinstance(value, MatlabFunction) or not isinstance(value, np.ndarray):
        return {}
    if fields := value.dtype.names:
        structs: list[Value] = [
            {field: _convert_value(struct[field]) for field in fields} for struct in value.flat
        ]
        return structs[0] if len(structs) == 1 else structs
    return [_convert_value(element) for element in value.flat] if value.dtype.kind == "O" else value
