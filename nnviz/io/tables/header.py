"""Distinguish a table's header row from title rows, unit rows and data rows."""

import re
from itertools import pairwise

import numpy as np

from nnviz.i18n import _
from nnviz.io.read_options import Alternative, AmbiguousInputError
from nnviz.io.tables.roles import LABEL_NAMES
from nnviz.text.cells import NUMERIC_MISSING_MARKERS, clean_text, is_missing, parse_number, to_category_key
from nnviz.text.matching import format_list

Row = list[str]
_LONG_LABEL_NAMES = set(LABEL_NAMES) - {"y"}  # identify a header row; "y" may mean "yes"


class _RowSample:
    """A table's first rows, by line index. A cell's kind is "n" (number), "w" (string) or " " (missing)."""

    def __init__(self, rows: dict[int, Row], column_count: int) -> None:
        self.rows, self.column_count = rows, column_count
        self.cell_kinds = {
            line: "".join(map(_classify_cell, row[:column_count])).ljust(column_count)
            for line, row in rows.items()
        }
        lower_half_kinds = list(zip(*list(self.cell_kinds.values())[len(rows) // 2 :]))
        self.numeric_indices = [
            k for k, kinds in enumerate(lower_half_kinds) if kinds.count("n") > kinds.count("w")
        ]
        self.non_empty_column_count = sum(bool("".join(kinds).strip()) for kinds in lower_half_kinds)

    def count_cells(self, line: int, kind: str) -> int:
        """Count the cells of `kind` in the numeric columns of `line`."""
        return sum(self.cell_kinds[line][k] == kind for k in self.numeric_indices)

    def is_mostly_filled(self, line: int) -> bool:
        return 2 * sum(bool(cell.strip()) for cell in self.rows[line]) > self.non_empty_column_count

    def is_comment(self, line: int) -> bool:
        first_cell = self.rows[line][0].strip()
        return first_cell.startswith("#") and not re.fullmatch(
            r"#[A-Z/0]+[!?]?", first_cell
        )  # #DIV/0! is a cell

    def get_rows_below(self, line: int) -> list[Row]:
        return [row for later_line, row in self.rows.items() if later_line > line and row != self.rows[line]]

    def find_name_candidates(self, line: int) -> tuple[set[str], int]:
        """Return the strings in `line` that could be column names, and how many recur in their columns."""
        rows_below = self.get_rows_below(line)
        strings = {
            k: to_category_key(cell)
            for k, cell in enumerate(self.rows[line][: self.column_count])
            if self.cell_kinds[line][k] == "w"
        }
        repeated_indices = {
            k
            for k, string in strings.items()
            if any(k < len(row) and to_category_key(row[k]) == string for row in rows_below)
        }
        names = {
            string
            for k, string in strings.items()
            if k not in repeated_indices and string.strip("-=:")[:1] not in "(["
        }
        return names, len(repeated_indices)

    def is_data(self, line: int) -> bool:
        """Return whether `line` may be a data row, even with missing or invalid cells."""
        return not self.is_comment(line) and bool(
            self.count_cells(line, "n") or self.find_name_candidates(line)[1]
        )


def _classify_cell(cell: str) -> str:
    if cell.isdecimal():
        return "n"
    return (
        "n"
        if parse_number(cell) is not None
        else " "
        if is_missing(cell) or to_category_key(cell) in NUMERIC_MISSING_MARKERS
        else "w"
    )


def find_header_and_data_start(
    rows: dict[int, Row], column_count: int, has_header: bool | None
) -> tuple[int | None, int]:
    """Return the line index of the header (None if absent) and of the first data row."""
    sample, lines = _RowSample(rows, column_count), list(rows)
    filled_lines = [line for line in lines if sample.is_mostly_filled(line)] or lines

    def find_next_line(line: int) -> int:
        return next((later_line for later_line in lines if later_line > line), line + 1)

    if not sample.numeric_indices:
        names, repeated_count = sample.find_name_candidates(filled_lines[0])
        has_header = len(names) > repeated_count if has_header is None else has_header
        return (filled_lines[0], find_next_line(filled_lines[0])) if has_header else (None, filled_lines[0])
    numeric_lines = (
        line
        for line in filled_lines
        if sample.count_cells(line, "n") > sample.count_cells(line, "w") and not sample.is_comment(line)
    )
    first_data_line = next(numeric_lines, lines[-1])
    # Among group, name and unit rows, the name row has the most distinct strings.
    scores = {
        line: len(sample.find_name_candidates(line)[0])
        for line in filled_lines
        if line < first_data_line and sample.count_cells(line, "w")
    }
    header_candidates = [
        line
        for line, score in scores.items()
        if 2 * score > sample.non_empty_column_count or not sample.is_data(line)
    ]
    if header_candidates:
        header_line = max(header_candidates, key=lambda line: (scores[line], line))
        if has_header is False:
            return None, header_line
        return header_line, next(
            line for line in lines if line == first_data_line or (line > header_line and sample.is_data(line))
        )
    if has_header or (has_header is None and _is_numeric_header(sample, first_data_line)):
        return first_data_line, find_next_line(first_data_line)
    return None, next(
        line
        for line in lines
        if line == first_data_line or (len(rows[line]) >= column_count and sample.is_data(line))
    )


def is_consecutive(cells: Row) -> bool:
    is_integer_row = len(cells) >= 3 and all(cell.isdecimal() for cell in cells)
    return is_integer_row and all(float(b) - float(a) == 1 for a, b in pairwise(cells))


def _is_numeric_header(sample: _RowSample, line: int) -> bool:
    """Return whether a row that is mostly numbers names the columns, as “400, 410, 420, type” does."""
    row, body = sample.rows[line][: sample.column_count], sample.get_rows_below(line)
    if sample.find_name_candidates(line)[0] & _LONG_LABEL_NAMES:
        return True
    if not body or sample.find_name_candidates(line)[1]:
        return False
    numbers = {k: number for k, cell in enumerate(row) if (number := parse_number(cell)) is not None}
    columns = [[other[k].strip() for other in body[:100] if k < len(other)] for k in range(len(row))]
    string_columns = [columns[k] for k in range(len(row)) if sample.cell_kinds[line][k] == "w"]
    if is_consecutive([row[k].strip() for k in numbers]) and not is_consecutive(
        [columns[k][0] for k in numbers if columns[k]]
    ):
        is_integer_table = all(cell.isdecimal() for column in columns for cell in column)
        if string_columns or len(numbers) >= 8 or (min(numbers.values()) == 0 and not is_integer_table):
            return True
    differences = np.diff(list(numbers.values()))
    is_sorted = len(differences) > 0 and bool((differences > 0).all() or (differences < 0).all())
    has_new_string = len(body) >= 4 and any(
        2 * len(set(column)) <= len(column) or _classify_cell(column[0]) == "n"
        for column in string_columns
        if column
    )
    if not (is_sorted or has_new_string):
        return False
    has_outliers = 2 * sum(_is_outlier(number, columns[k]) for k, number in numbers.items()) > len(numbers)
    if is_sorted + has_new_string + has_outliers < 2:
        return False
    if is_sorted and has_outliers and (has_new_string or len(numbers) >= 4):
        return True
    raise AmbiguousInputError(
        _("Row {row} ({cells}) may be a header or an example.").format(
            row=line + 1, cells=format_list(map(clean_text, row), 6)
        ),
        _("Pass --header or --no-header."),
        (Alternative(_("A header"), {"header": True}), Alternative(_("An example"), {"header": False})),
    )


def _is_outlier(number: float, column: Row) -> bool:
    """Return whether `number` is outside the range of `column` by more than the length of that range."""
    values = [value for cell in column if (value := parse_number(cell)) is not None]
    return len(values) >= 4 and not 2 * min(values) - max(values) <= number <= 2 * max(values) - min(values)
