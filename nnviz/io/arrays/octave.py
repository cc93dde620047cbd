"""Octave's default text format: what `save` writes without options."""

import math
import re
from collections.abc import Iterator

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.arrays.nested_values import OpaqueObject, Value, create_string_array
from nnviz.limits import check_cell_count

_NAME = re.compile(r"^[#%] name: (.*)\n", re.MULTILINE)
_HEADER = re.compile(r"[#%] ([^:\n]*)(?::(.*))?\n")
_NUMERIC_TYPE = re.compile(
    r"(?:(?:u?int\d+|float|bool|sparse|diagonal) )*(?:matrix|scalar|bool)|(?:double_)?range"
)


def parse_octave(text: str) -> dict[str, Value]:
    segments = _NAME.split(text.replace("\r\n", "\n").replace("\r", "\n") + "\n")
    parser = _Parser(zip(map(str.strip, segments[1::2]), segments[2::2]))
    variables: dict[str, Value] = {}
    for name, block in parser.blocks:
        try:
            variables[name] = parser.parse_block(block)
        except InputError:
            raise
        except ValueError, LookupError, ArithmeticError, StopIteration, RecursionError:
            raise InputError(
                _("The variable {name} is damaged or cut short. Save the file again.").format(name=name)
            ) from None
    return variables


class _Parser:
    """Consume (name, text) blocks. A cell array's or struct's block precedes those of its elements."""

    def __init__(self, blocks: Iterator[tuple[str, str]]) -> None:
        self.blocks = blocks
        self.cell_count = 0

    def parse_block(self, block: str) -> Value:
        header, offset = {}, 0
        while line := _HEADER.match(block, offset):
            header[line[1].strip()], offset = (line[2] or "").strip(), line.end()
        type_name, body = header.get("type", "").removeprefix("global "), block[offset:]
        if _NUMERIC_TYPE.fullmatch(type_name):
            array = _parse_numeric_block(type_name, header, body)
            self.cell_count += array.size
            check_cell_count(self.cell_count)
            return array
        if type_name.endswith("string"):
            return create_string_array(re.findall(r"^[#%] length: \d+[ \t]*\n(.*)", block, re.MULTILINE))
        if type_name == "cell":
            shape = body.split() if "ndims" in header else (header["rows"], header["columns"])
            return [self.parse_block(next(self.blocks)[1]) for _index in range(math.prod(map(int, shape)))]
        length = re.search(r"^[#%] length: (\d+)", block, re.MULTILINE)
        fields: dict[str, Value] = {}
        for _index in range(int(length[1]) if length else 0):
            name, field_block = next(self.blocks)
            fields[name] = self.parse_block(field_block)
        if type_name == "class":
            return OpaqueObject(header["classname"])
        if type_name == "struct":  # a struct array, whose fields are cell arrays
            return {name: v[0] if isinstance(v, list) and len(v) == 1 else v for name, v in fields.items()}
        return fields if type_name == "scalar struct" else {}


def _parse_numeric_block(type_name: str, header: dict[str, str], body: str) -> Array:
    body = re.sub(r"[#%].*", "", body).replace("NA", "nan").strip()
    numbers = np.concatenate([np.array(line.split(), float) for line in body.split("\n")])
    if type_name.endswith("range"):
        first, last, step = numbers.tolist()[:3]
        count = math.floor((last - first) / step + 1e-10) + 1
        check_cell_count(count)
        return np.asarray(first + step * np.arange(count))[None]
    if not type_name.endswith("matrix"):
        return numbers.reshape(1, 1)
    if "ndims" in header:
        ndims = int(header["ndims"])
        return numbers[ndims:].reshape([int(size) for size in numbers[:ndims].tolist()], order="F")
    shape = int(header["rows"]), int(header["columns"])
    check_cell_count(math.prod(shape))
    if "sparse" not in type_name and "diagonal" not in type_name:
        return numbers.reshape(shape)
    matrix = np.zeros(shape)
    if "diagonal" in type_name:
        matrix[np.diag_indices(min(shape))] = numbers
    else:
        for row, column, value in numbers.reshape(int(header["nnz"]), 3).tolist():
            matrix[int(row) - 1, int(column) - 1] = value
    return matrix
