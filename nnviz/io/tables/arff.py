"""Weka's ARFF format. Its header declares each column's name and type, so neither is inferred."""

import io
import re

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.tables.table import Table, TableColumn, downcast_array
from nnviz.limits import check_cell_count, check_column_count
from nnviz.text.cells import clean_text, parse_number

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = re.compile(rf"{_QUOTED}|%.*|[^\s,]+")


def parse_arff(text: str) -> Table:
    lines = ((number, line.strip()) for number, line in enumerate(io.StringIO(text, None), 1))
    lines = ((number, line) for number, line in lines if line and not line.startswith("%"))
    attributes: list[tuple[str, str]] = []
    for _number, line in lines:
        if line.lower().startswith("@data"):
            break
        if match := _ATTRIBUTE.match(line):
            attributes.append((clean_text(_remove_quotes(match[1])), match[2].lower()))
    check_column_count(len(attributes))
    codes: dict[str, int] = {}  # by the text of a value, which is converted once however often it occurs
    rows: list[Array] = []
    line_numbers = []
    for number, line in lines:
        check_cell_count((len(rows) + 1) * len(attributes))
        values = _split_row(line, number, len(attributes))
        rows.append(np.array([codes.setdefault(value, len(codes)) for value in values], np.int32))
        line_numbers.append(number)
    if not rows or len(dict(attributes)) != len(attributes):
        raise InputError(_("An ARFF file needs @attribute lines with distinct names, and rows after @data."))
    strings = [clean_text(_remove_quotes(value)) for value in codes]
    columns = (
        _create_column(*attribute, column, strings) for attribute, column in zip(attributes, np.array(rows).T)
    )
    return Table(tuple(columns), np.array(line_numbers), has_column_names=True)


def _split_row(line: str, line_number: int, column_count: int) -> list[str]:
    if line.startswith("{"):
        raise InputError(
            _("Line {line} is a sparse ARFF row, which nnviz does not read. Save the data as CSV.").format(
                line=line_number
            )
        )
    values = [value for value in _VALUE.findall(line) if value[0] != "%"]
    if len(values) != column_count:
        raise InputError(
            _(
                "The number of values in line {line} is {count}, but the number of @attribute lines is "
                "{expected}. Quote values that contain spaces, and write ? for a missing value."
            ).format(line=line_number, count=len(values), expected=column_count)
        )
    return values


def _remove_quotes(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if value[0] in "'\"" and value[-1] == value[0] else value


def _create_column(name: str, declared_type: str, codes: Array, all_strings: list[str]) -> TableColumn:
    """Create a column. A nominal attribute is categorical even if numeric, unless it has only 0 and 1."""
    unique_codes, indices = np.unique(codes, return_inverse=True)
    strings = tuple(all_strings[code] for code in unique_codes.tolist())
    is_numeric = not declared_type.startswith("{") or set(strings) <= {"0", "1", "?"}
    numbers = np.array([parse_number(string) if is_numeric else None for string in strings], float)
    is_text = np.isnan(numbers) & np.array([string not in ("?", "") for string in strings])
    if not is_text.any():
        return TableColumn(name, downcast_array(numbers[indices]))
    return TableColumn(
        name, numbers[indices], np.where(is_text, np.arange(len(strings)), -1)[indices], strings
    )
