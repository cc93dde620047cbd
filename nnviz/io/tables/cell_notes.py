"""Notes for the user about invalid, missing and merged values in a table."""

from collections.abc import Iterator, Sequence

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import _, ngettext
from nnviz.io.tables.table import Table, TableColumn
from nnviz.text.matching import format_list

_MAX_NOTES_PER_KIND = 5


def describe_invalid_numbers(table: Table, numeric_columns: Sequence[TableColumn]) -> Iterator[str]:
    """Yield notes on the strings in `numeric_columns`, which are treated as missing values."""
    invalid_columns = [
        column for column in numeric_columns if column.strings and len(column.invalid_number_rows)
    ]
    invalid_cells = [
        (column, int(row))
        for column in invalid_columns[:_MAX_NOTES_PER_KIND]
        for row in column.invalid_number_rows[:_MAX_NOTES_PER_KIND]
    ][:_MAX_NOTES_PER_KIND]
    for column, row in invalid_cells:
        yield _("Row {row}, column “{name}”: “{text}” is not a number, and counts as missing.").format(
            row=table.line_numbers[row], name=column.name, text=column.format_cell(row)[:40]
        )
    if remaining_count := sum(len(column.invalid_number_rows) for column in invalid_columns) - len(
        invalid_cells
    ):
        yield ngettext(
            "{count} more cell is not a number, and counts as missing.",
            "{count} more cells are not numbers, and count as missing.",
            remaining_count,
        ).format(count=remaining_count)


def describe_merged_spellings(categorical_columns: Sequence[TableColumn]) -> Iterator[str]:
    merged_spellings = [
        " = ".join(f"“{column.strings[index]}”" for index in indices[:3])
        for column in categorical_columns
        for indices in column.spellings.values()
        if len(indices) > 1
    ]
    if merged_spellings:
        yield _("These spellings count as the same: {spellings}.").format(
            spellings=format_list(merged_spellings, _MAX_NOTES_PER_KIND)
        )


def describe_unlabelled_rows(table: Table, labelled_mask: Array) -> Iterator[str]:
    if not labelled_mask.all():
        yield _("Rows without a label are left out ({count}): {rows}.").format(
            count=np.count_nonzero(~labelled_mask), rows=format_list(table.line_numbers[~labelled_mask])
        )


def describe_imputation(missing_count: int) -> Iterator[str]:
    if missing_count:
        yield _(
            "Missing cells ({count}) are filled with the training rows’ mean or commonest category."
        ).format(count=missing_count)


def describe_rare_classes(class_counts: dict[str, int]) -> Iterator[str]:
    rare_names = [f"“{name}”" for name, count in class_counts.items() if count == 1]
    if rare_names and max(class_counts.values()) >= 10:
        yield _("These classes have a single row, and may be misspelled: {names}.").format(
            names=format_list(rare_names)
        )
