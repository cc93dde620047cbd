"""Detect the delimiter, decimal separator, header and first data row from the first lines of a text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, compress, islice

import numpy as np

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.read_options import ReadOptions, parse_row_ranges
from nnviz.io.tables.header import Row, find_header_and_data_start, is_consecutive
from nnviz.io.tables.number_format import detect_decimal
from nnviz.limits import check_column_count
from nnviz.text.cells import clean_text, is_missing, parse_number
from nnviz.text.matching import format_list

WHITESPACE_DELIMITER = " "  # matches any run of spaces and tabs
_HEADER_SAMPLE_CELLS = 8000


@dataclass(frozen=True)
class Layout:
    delimiter: str
    quote: str
    decimal: str
    header: Row | None
    data_start: int  # index of the first data line
    column_count: int
    max_field_count: int  # over the sampled rows, including empty fields
    notes: tuple[str, ...]


def detect_layout(
    lines: list[str], later_lines: Iterable[str], options: ReadOptions, delimiter: str | None = None
) -> Layout:
    """Detect the layout from the first `lines` of a text. `delimiter` is set only for a workbook."""
    is_workbook, line_numbers = delimiter is not None, np.arange(len(lines)) + 1
    skip_mask = parse_row_ranges(options.skip_rows, line_numbers)
    lines = ["\n" if is_skipped else line for line, is_skipped in zip(lines, skip_mask)]
    if not any(map(clean_text, lines)):
        raise create_no_rows_error()
    if declaration := re.fullmatch(r'"?sep=(.)"?', lines[0].strip("\n\ufeff")):
        delimiter, lines = declaration[1], ["\n", *lines[1:]]
    lines = ["\n" if line.startswith("```") else line.replace("\0", "") for line in lines]
    delimiter = delimiter if is_workbook else options.delimiter or delimiter
    delimiter, quote = (delimiter, '"') if delimiter else _detect_dialect(lines)
    rows = _split_rows(lines, delimiter, quote)
    column_count = max(
        Counter(len(row) for row in rows.values()).items(), key=lambda item: item[0] * item[1]
    )[0]
    check_column_count(column_count)
    sample_rows = dict(list(rows.items())[: max(24, _HEADER_SAMPLE_CELLS // column_count)])
    header_line, data_start = find_header_and_data_start(sample_rows, column_count, options.header)
    kept_lines = compress(range(data_start), parse_row_ranges(options.keep_rows, line_numbers))
    data_start = next((line for line in kept_lines if header_line is None or line > header_line), data_start)
    if options.keep_all_rows:  # rows of missing cells directly above the first values are data too
        while (
            data_start > 0
            and data_start - 1 != header_line
            and all(map(is_missing, rows.get(data_start - 1, ())))
        ):
            data_start -= 1
    body = {line: row for line, row in rows.items() if line >= data_start}
    header = None if header_line is None else _parse_column_names(rows[header_line], column_count, delimiter)
    if (
        header_line is not None
        and header is not None
        and _has_unnamed_cells(list(body.values()), len(header), column_count)
    ):
        is_printed = lines[header_line].startswith(" ") or lines[data_start].startswith('"')
        if len(header) < column_count - 1 or not _is_row_name_column(
            [row[0] for row in body.values()], is_printed
        ):
            raise _create_short_header_error(header_line + 1, len(header), column_count)
        header = ["", *header]  # R and pandas print no name above the row numbers
    column_count = max(column_count, len(header or ()))
    notes: tuple[str, ...] = ()
    if not (decimal := options.decimal):
        sample = [row for line, row in sample_rows.items() if line >= data_start]
        if delimiter != ",":
            sample += _sample_later_rows(sample, chain(lines[max(sample_rows) + 1 :], later_lines), delimiter)
        decimal, notes = detect_decimal(sample, None if is_workbook else delimiter)
    if skipped_rows := [line + 1 for line in rows if line < data_start and line != header_line]:
        notes += (_("Rows above the data are skipped: {rows}.").format(rows=format_list(skipped_rows)),)
    most_common_lengths = Counter(map(len, body.values())).most_common(1)
    if short_rows := [
        line + 1 for line, row in body.items() if 1 < len(row) < min(most_common_lengths[0][0], column_count)
    ]:
        notes += (
            _("These rows are short, and their last cells count as missing: {rows}.").format(
                rows=format_list(short_rows)
            ),
        )
    return Layout(
        delimiter,
        quote,
        decimal,
        header,
        data_start,
        column_count,
        max([column_count, *map(len, body.values())]),
        notes,
    )


def create_no_rows_error() -> InputError:
    return InputError(_("There are no rows of data here. Give a table with one example in each row."))


def _detect_dialect(lines: list[str]) -> tuple[str, str]:
    from clevercsv import Detector

    # Sample the last lines, to exclude titles. A run of alignment spaces is one delimiter.
    content_lines = [line for line in lines if re.search(r"\w", line) and not line.startswith("#")][
        :200
    ] or lines
    sample = [
        re.sub(" +", " ", line[:2000]).strip(" \n")
        for line in content_lines[-max(3, 6000 // len(content_lines[-1])) :]
    ]
    text = re.sub(r" ?([,;\t|]) ?", r"\1", "\n".join(sample))
    dialect = Detector().detect(text, delimiters=[",", ";", "\t", "|", " "])
    delimiter = (dialect and dialect.delimiter) or max(",;\t| ", key=text.count)
    if (delimiter == "\t" and _has_alignment_tabs(content_lines)) or (
        delimiter == "," and _has_decimal_commas(sample)
    ):
        delimiter = WHITESPACE_DELIMITER
    return delimiter, "'" if dialect and dialect.quotechar == "'" and '"' not in text else '"'


def _has_decimal_commas(lines: list[str]) -> bool:
    """Return whether spaces delimit the cells and every comma is inside a number, as in “1,5 2,5”."""
    rows = [line.split() for line in lines]
    cells = (cell for row in rows for cell in row if "," in cell)
    return all(len(row) > 1 for row in rows) and all(
        re.fullmatch(r"[+-]?\d+,\d+(?:[eE][+-]?\d+)?", c) for c in cells
    )


def _has_alignment_tabs(lines: list[str]) -> bool:
    """Return whether tabs are padding: splitting on whitespace gives more consistent row lengths."""

    def count_most_common(counts: list[int]) -> int:
        return Counter(counts).most_common(1)[0][1]

    tab_consistency = count_most_common([line.count("\t") for line in lines])
    return tab_consistency < count_most_common([len(line.split()) for line in lines]) and any(
        re.search(r"\t\t\S|\d +\d|^\t", line) for line in lines
    )


def _split_rows(lines: list[str], delimiter: str, quote: str) -> dict[int, Row]:
    """Return the non-blank rows, keyed by the index of their first line."""
    if delimiter == WHITESPACE_DELIMITER:
        lines = [" ".join(re.split("[ \t]+", line.strip(" \t\n"))) + "\n" for line in lines]
    rows, start = {}, 0
    try:
        reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True)
        for row in reader:
            if any(map(clean_text, row)):
                rows[start] = row
            start = reader.line_num
    except csv.Error, ValueError:
        raise create_malformed_row_error(start + 1) from None
    if not rows:
        raise create_no_rows_error()
    return rows


def create_malformed_row_error(line: int | str) -> InputError:
    return InputError(
        _(
            "Row {row} has more cells than the others, or a quotation mark that is never closed. "
            "Correct that row; a cell that contains the delimiter needs quotation marks."
        ).format(row=line)
    )


def _parse_column_names(row: Row, column_count: int, delimiter: str) -> Row:
    names = [clean_text(cell) for cell in row]
    if names[0].startswith("#") and (
        names[0] != "#" or (delimiter == WHITESPACE_DELIMITER and len(names) > column_count)
    ):
        names[0] = names[0].lstrip("# ")  # numpy writes its header as a comment
        names = names if names[0] else names[1:]
    return names


def _has_unnamed_cells(body: list[Row], name_count: int, column_count: int) -> bool:
    """Return whether any row of `body` has a non-empty cell after the first `name_count` columns."""
    return any(clean_text(cell) for row in body for cell in row[name_count:column_count])


def _is_row_name_column(cells: Row, is_printed: bool) -> bool:
    """Return whether `cells` are unique row names. Integers must be consecutive unless `is_printed`."""
    cells = [clean_text(cell) for cell in cells]
    if len(set(cells)) < len(cells):
        return False
    if all(cell.isdecimal() for cell in cells):
        return is_printed or (cells[0] in ("0", "1") and is_consecutive(cells))
    return all(parse_number(cell) is None for cell in cells)


def _create_short_header_error(line: int, name_count: int, column_count: int) -> InputError:
    return InputError(
        _(
            "The header in row {row} names {names} columns, but the rows have {width} cells. "
            "Name every column; a number with a decimal comma needs quotation marks."
        ).format(row=line, names=name_count, width=column_count)
    )


def _sample_later_rows(sample: list[Row], later_lines: Iterable[str], delimiter: str) -> list[Row]:
    """Return the first 200 of `later_lines` that contain a point or a comma that `sample` lacks."""
    text = "".join(chain.from_iterable(sample))
    has_point, has_comma = "." in text, "," in text
    lines = (
        line for line in later_lines if (not has_comma and "," in line) or (not has_point and "." in line)
    )
    return [
        line.split(None if delimiter == WHITESPACE_DELIMITER else delimiter) for line in islice(lines, 200)
    ]
