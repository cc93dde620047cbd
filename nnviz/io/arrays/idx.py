"""Read the idx format of MNIST: a type code, big-endian dimensions, then big-endian values."""

import math
import struct
from typing import BinaryIO

import numpy as np

from nnviz.arrays import Array
from nnviz.io.arrays.nested_values import check_array_sizes

_DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def read_idx(file: BinaryIO) -> Array:
    type_code, axis_count = struct.unpack(">2xBB", file.read(4))
    shape = struct.unpack(f">{axis_count}I", file.read(4 * axis_count))
    dtype, cell_count = np.dtype(_DTYPES[type_code]), math.prod(shape)
    check_array_sizes([(cell_count, cell_count * dtype.itemsize)])
    content = file.read(cell_count * dtype.itemsize)
    if len(content) < cell_count * dtype.itemsize:
        raise EOFError(f"shape={shape} needs {cell_count * dtype.itemsize} bytes, got {len(content)}")
    return np.frombuffer(content, dtype).reshape(shape).astype(dtype.newbyteorder("="))
