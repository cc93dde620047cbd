"""Removal of the rows that are not examples: blank lines, comments, repeated headers and summaries."""

from dataclasses import replace

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import _, ngettext
from nnviz.io.read_options import Alternative, AmbiguousInputError, ReadOptions, parse_row_ranges
from nnviz.io.tables.layout import create_no_rows_error
from nnviz.io.tables.summary_rows import find_summary_rows
from nnviz.io.tables.table import Table
from nnviz.text.cells import to_category_key
from nnviz.text.matching import format_list


def remove_non_data_rows(table: Table, options: ReadOptions, delimited_mask: Array | None) -> Table:
    """Return `table` with only its data rows, and a note that lists the skipped rows.

    `delimited_mask` is True for each row that is not a blank line; None unless `options.keep_all_rows`.
    """
    empty_mask, comment_mask = _find_empty_and_comment_rows(table, delimited_mask)
    keep_mask = parse_row_ranges(options.keep_rows, table.line_numbers)
    data_mask = (
        ~empty_mask & (~comment_mask | keep_mask) & ~parse_row_ranges(options.skip_rows, table.line_numbers)
    )
    if data_mask.any() and not options.keep_all_rows:
        candidates = table.select_rows(data_mask)
        summary_mask, ambiguous_mask = find_summary_rows(candidates)
        if (ambiguous_mask := ambiguous_mask & ~keep_mask[data_mask]).any():
            raise _create_summary_error(candidates.select_rows(ambiguous_mask), options)
        data_mask[np.flatnonzero(data_mask)[summary_mask & ~keep_mask[data_mask]]] = False
    if not data_mask.any():
        raise create_no_rows_error()
    data = table.select_rows(data_mask)
    skipped_mask = ~data_mask & (
        ~empty_mask
        | ((table.line_numbers > data.line_numbers[0]) & (table.line_numbers < data.line_numbers[-1]))
    )
    if not skipped_mask.any():
        return data
    note = _("Rows that are empty, or hold a remark, a header or totals, are skipped: {rows}.")
    return replace(data, notes=(*data.notes, note.format(rows=format_list(table.line_numbers[skipped_mask]))))


def _find_empty_and_comment_rows(table: Table, delimited_mask: Array | None) -> tuple[Array, Array]:
    number_counts, string_counts, name_counts = np.zeros((3, len(table)), np.int32)
    for column in table.columns:
        number_counts += column.number_mask
        if column.strings:
            string_counts += column.string_mask
            name_counts += column.match_keys([to_category_key(column.name)])
    cell_counts, first_column = number_counts + string_counts, table.columns[0]
    empty_mask = cell_counts == 0
    median_count = 0 if empty_mask.all() else np.median(cell_counts[~empty_mask])
    comment_mask = (
        (cell_counts == 1)
        & first_column.string_mask
        & (median_count >= (2 if first_column.is_numeric else 3))
    )
    if delimited_mask is not None:
        empty_mask &= ~delimited_mask
        comment_mask &= ~delimited_mask | first_column.is_numeric
    comment_mask |= (name_counts > 1) & (name_counts == string_counts)
    if first_column.codes is not None:
        comment_mask |= np.array([text.startswith(("# ", "```")) for text in first_column.strings] + [False])[
            first_column.codes
        ]
    return empty_mask, comment_mask


def _create_summary_error(rows: Table, options: ReadOptions) -> AmbiguousInputError:
    numbers = ",".join(map(str, rows.line_numbers))
    skip_rows, keep_rows = (
        f"{existing},{numbers}" if existing else numbers
        for existing in (options.skip_rows, options.keep_rows)
    )
    question = ngettext(
        "Row {rows} ({cells}) may be a total or statistic, or an example.",
        "Rows {rows} (the first is {cells}) may be totals or statistics, or examples.",
        len(rows),
    )
    return AmbiguousInputError(
        question.format(
            rows=format_list(rows.line_numbers),
            cells=format_list((c.format_cell(0)[:40] for c in rows.columns), 5),
        ),
        _("Pass --skip-rows {skip} or --keep-rows {keep}.").format(skip=skip_rows, keep=keep_rows),
        (
            Alternative(_("Skip as totals or statistics"), {"skip_rows": skip_rows}),
            Alternative(_("Keep as examples"), {"keep_rows": keep_rows}),
        ),
    )
