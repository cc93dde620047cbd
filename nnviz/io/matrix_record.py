"""The stored form of a matrix: a list of rows if it is small, and compressed bytes otherwise."""

import base64
import math
import zlib
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from nnviz.arrays import Array
from nnviz.limits import check_cell_count

_MAX_READABLE_CELLS = 5000
_CHUNK_BYTES = 2**21  # encoded at a time, so that saving does not copy the whole matrix

_Length = Annotated[int, msgspec.Meta(ge=1)]


class PackedMatrix(msgspec.Struct):
    """A matrix's little-endian bytes in row-major order, in zlib-compressed, base64-encoded chunks."""

    type: Literal["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "b1"]
    shape: tuple[_Length, _Length]
    pieces: list[bytes]


MatrixRecord = list[list[float | None]] | PackedMatrix


def encode_matrix(matrix: Array) -> Iterator[list[float | None]] | dict[str, Any]:
    """Return the stored form, with iterators in place of its long lists."""
    if matrix.size <= _MAX_READABLE_CELLS:
        return ([None if math.isnan(cell) else cell for cell in row] for row in matrix.astype(float).tolist())
    matrix = np.ascontiguousarray(matrix, matrix.dtype.newbyteorder("<"))
    raw_bytes = matrix.reshape(-1).view(np.uint8)
    chunks = (
        _encode_chunk(raw_bytes[start : start + _CHUNK_BYTES].data)
        for start in range(0, len(raw_bytes), _CHUNK_BYTES)
    )
    return {"type": matrix.dtype.str[1:], "shape": matrix.shape, "pieces": chunks}


def _encode_chunk(chunk: memoryview) -> str:
    # Floating-point measurements compress poorly, and zlib level 1 is ten times slower than level 0.
    is_compressible = len(zlib.compress(chunk[:16384], 1)) < 12000
    return base64.b64encode(zlib.compress(chunk, int(is_compressible))).decode()


def decode_matrix(record: MatrixRecord) -> Array:
    if isinstance(record, list):
        if len(row_lengths := {len(row) for row in record}) != 1:
            raise ValueError(f"a matrix is empty, or its rows differ in length: {sorted(row_lengths)[:5]}")
        return np.array(record, float)
    check_cell_count(math.prod(record.shape))
    matrix = np.empty(record.shape, "<" + record.type)
    remaining_buffer = matrix.reshape(-1).view(np.uint8)
    description = f"a matrix with shape={record.shape} and type={record.type} needs {matrix.nbytes} bytes"
    for chunk in record.pieces:
        decompressor = zlib.decompressobj()
        raw_bytes = decompressor.decompress(chunk, len(remaining_buffer) + 1)
        if len(raw_bytes) > len(remaining_buffer) or not decompressor.eof:
            raise ValueError(f"{description}, but has more or a truncated piece")
        remaining_buffer[: len(raw_bytes)] = np.frombuffer(raw_bytes, np.uint8)
        remaining_buffer = remaining_buffer[len(raw_bytes) :]
    if len(remaining_buffer):
        raise ValueError(f"{description}, but has {matrix.nbytes - len(remaining_buffer)}")
    return matrix
