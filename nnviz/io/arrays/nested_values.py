"""Flatten the structs, groups and cell arrays of a file to arrays with dotted names."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from nnviz.arrays import Array
from nnviz.io.streams import check_byte_count
from nnviz.limits import MAX_CELLS, check_cell_count

MAX_ARRAY_BYTES = 9 * MAX_CELLS  # uncompressed: 8 bytes for each cell, and 1 for headers


@dataclass(frozen=True)
class OpaqueObject:
    """A value that is not an array, such as a MATLAB `table` or `network`."""

    class_name: str


# A dict is a struct or an HDF5 group, and a list is a cell array or a struct array.
type Value = Array | OpaqueObject | dict[str, Value] | list[Value]


def flatten_value(name: str, value: Value) -> Iterator[tuple[str, Array | OpaqueObject]]:
    """Yield field `f` of struct `s` as `s.f`, and the elements of cell array `c` as `c1`, `c2`, …

    A cell array of two or more strings or scalars is one vector.
    """
    if isinstance(value, dict):
        for field, child in value.items():
            yield from flatten_value(f"{name}.{field}" if name else field, child)
    elif not isinstance(value, list):
        yield name, value
    elif len(scalars := [e for e in value if isinstance(e, np.ndarray) and e.size <= 1]) == len(value) > 1:
        yield name, _concatenate_scalars(scalars)
    else:
        for index, element in enumerate(value, 1):
            yield from flatten_value(f"{name}{index}", element)


def check_array_sizes(sizes: Iterable[tuple[int, int]]) -> None:
    """Refuse arrays whose (cell count, byte count) pairs add up to more than the limits."""
    sizes = list(sizes)
    check_cell_count(sum(cell_count for cell_count, _byte_count in sizes))
    check_byte_count(sum(byte_count for _cell_count, byte_count in sizes), MAX_ARRAY_BYTES)


def create_string_array(strings: list[str]) -> Array:
    """Check the size first, because numpy pads every string to the longest, at 4 bytes per character."""
    check_array_sizes([(len(strings), 4 * len(strings) * max(map(len, strings), default=0))])
    return np.array(strings, str)


def _concatenate_scalars(scalars: list[Array]) -> Array:
    if any(scalar.dtype.kind == "U" for scalar in scalars):
        return create_string_array([str(scalar.item()) if scalar.size else "" for scalar in scalars])
    return np.array([scalar.item() if scalar.size else np.nan for scalar in scalars])
