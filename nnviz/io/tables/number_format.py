"""The two conventions that change a number's magnitude: the decimal separator and the percent sign."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from nnviz.i18n import _
from nnviz.io.read_options import Alternative, AmbiguousInputError
from nnviz.io.tables.table import Table, TableColumn, format_cell_number
from nnviz.text.cells import clean_text, detect_decimal_separator, is_ambiguous_number, parse_number


def detect_decimal(rows: Sequence[list[str]], delimiter: str | None) -> tuple[str, tuple[str, ...]]:
    """Return the decimal separator of `rows`, and notes. `delimiter` is None for a workbook.

    Raise AmbiguousInputError if nothing determines whether a cell such as 1,250 is 1.25 or 1250.
    """
    columns = [
        [cell for cell in cells if "." in cell or "," in cell] for cells in zip_longest(*rows, fillvalue="")
    ]
    counts_by_column = [Counter(filter(None, map(detect_decimal_separator, cells))) for cells in columns]
    file_counts = sum(counts_by_column, Counter[str]())
    decimals: set[str | None] = set()
    notes: tuple[str, ...] = ()
    for cells, column_counts in zip(columns, counts_by_column):
        for sign, cell in {
            "," if "," in cell else ".": cell for cell in cells[::-1] if is_ambiguous_number(cell)
        }.items():
            decimal = _resolve_sign(sign, set(column_counts), set(file_counts), delimiter)
            decimals.add(decimal)
            if decimal is None or len(decimals) > 1:
                raise _create_decimal_error(clean_text(cell))
            if decimal != sign and not column_counts:
                note = _(
                    "Numbers such as “{text}” are read as {value}. --decimal sets the decimal separator."
                )
                notes = (
                    note.format(
                        text=clean_text(cell), value=format_cell_number(parse_number(cell, decimal) or 0)
                    ),
                )
    return next(iter(decimals), None) or max(".,", key=file_counts.__getitem__), notes


def _resolve_sign(
    sign: str, column_signs: set[str], file_signs: set[str], delimiter: str | None
) -> str | None:
    """Return the decimal separator for an ambiguous cell that contains `sign`, or None.

    `column_signs` and `file_signs` are the decimal separators of the unambiguous cells.
    """
    if sign in column_signs or (sign == "." and delimiter is None):
        return sign
    if column_signs:
        return next(iter(column_signs))
    if file_signs == {sign}:
        return sign
    if "," not in file_signs and (delimiter == "," or (delimiter, sign) == (" ", ".")):
        return "."
    return "," if (delimiter, file_signs) == (";", {","}) else None


def _create_decimal_error(text: str) -> AmbiguousInputError:
    values = {decimal: format_cell_number(parse_number(text, decimal) or 0) for decimal in ".,"}
    return AmbiguousInputError(
        _("“{text}” is {point} with a decimal point, but {comma} with a decimal comma.").format(
            text=text, point=values["."], comma=values[","]
        ),
        _("Pass --decimal point or --decimal comma."),
        (
            Alternative(
                _("“{text}” is {value}: the decimal separator is a point").format(
                    text=text, value=values["."]
                ),
                {"decimal": "."},
            ),
            Alternative(
                _("“{text}” is {value}: the decimal separator is a comma").format(
                    text=text, value=values[","]
                ),
                {"decimal": ","},
            ),
        ),
    )


def resolve_percentages(table: Table, percent: str | None) -> Table:
    """Apply `ReadOptions.percent` to each column in which only some numbers have a percent sign."""

    def resolve_column(column: TableColumn) -> TableColumn:
        if (
            percent == "marked"
            or column.percent_mask is None
            or not column.percent_mask.any()
            or not column.is_numeric
        ):
            return column
        unmarked_mask = column.number_mask & ~column.percent_mask & (column.numbers != 0)
        if percent == "all" or not unmarked_mask.any():
            return replace(column, numbers=column.numbers / np.where(unmarked_mask, 100.0, 1.0))
        row = int(unmarked_mask.argmax())
        text = column.format_cell(row)
        raise AmbiguousInputError(
            _("Column “{name}” has percentages, but {text} in row {row} has no percent sign.").format(
                name=column.name, text=text, row=table.line_numbers[row]
            ),
            _("Pass --percent all to read it as {text}%, or --percent marked to read it as {text}.").format(
                text=text
            ),
            (
                Alternative(
                    _("All are percentages: {text} means {text}%").format(text=text), {"percent": "all"}
                ),
                Alternative(
                    _("Only marked cells are percentages: {text} stays {text}").format(text=text),
                    {"percent": "marked"},
                ),
            ),
        )

    return replace(table, columns=tuple(map(resolve_column, table.columns)))
