"""Detection of the rows that hold totals or statistics of other rows."""

import re
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.io.tables.table import Table, TableColumn

_CAPTION = re.compile(
    r"(?:\S+ ){0,3}?(?:(?P<sum>(?:sub-?)?total[es]?|sum|somme|(?:zwischen)?summe|gesamt"
    r"|\w*[合总小]计|\w*汇总)"
    r"|(?P<mean>mean|average|avg|mittelwert|moyenne|\w*平均值?))(?:[ :].{0,30})?"
    r"|(?:median|min(?:imum)?|max(?:imum)?|count|sd|st\.?d\.? ?(?:d?ev)?|standard deviation|var(?:iance)?"
    r"|标准差|中位数|最[大小]值):?"
)
_FOOTER_ROWS = 10
_MAX_COMPARED_COLUMNS = 20
_RELATIVE_TOLERANCE = 0.002


class _Caption(NamedTuple):
    column: TableColumn
    text: str
    statistic: str | None  # "sum", "mean", or None for one that is not recomputed
    rows: Array


class _PrefixSums:
    """Prefix sums of the numeric columns, so that each comparison takes constant time."""

    def __init__(self, table: Table) -> None:
        columns = [column.numbers for column in table.columns if column.is_numeric][:_MAX_COMPARED_COLUMNS]
        self.values = np.array(columns, float).reshape(-1, len(table)).T
        self.sums, self.counts = (
            np.cumulative_sum(terms, axis=0, include_initial=True)
            for terms in (np.nan_to_num(self.values), np.isfinite(self.values))
        )

    def is_statistic(self, row: int, statistic: str | None, start: int, stop: int) -> bool:
        """Return whether `row` holds `statistic` of the rows in range(`start`, `stop`).

        Half of the non-zero numbers suffice for a sum of several rows, since a rate is not summed.
        """
        nonzero_mask = np.nan_to_num(self.values[row]) != 0
        actual, expected = self.values[row, nonzero_mask], (self.sums[stop] - self.sums[start])[nonzero_mask]
        if not statistic or not nonzero_mask.any() or stop - start < (2 if statistic == "mean" else 1):
            return False
        tolerance = _RELATIVE_TOLERANCE * np.abs(actual)
        if statistic == "sum":
            required_fraction = 0.5 if stop - start > 2 else 1
            return bool((np.abs(actual - expected) <= tolerance).mean() >= required_fraction)
        expected /= (self.counts[stop] - self.counts[start])[nonzero_mask]
        rounding = [0.5 / 10 ** len(f"{value:.7g}".partition(".")[2]) for value in actual]
        return bool((np.abs(actual - expected) <= np.maximum(tolerance, rounding)).all())


@np.errstate(all="ignore")
def find_summary_rows(table: Table) -> tuple[Array, Array]:
    """Return two masks: the summary rows, and the rows that may be either summaries or examples."""
    summary_mask, ambiguous_mask = np.zeros((2, len(table)), bool)
    if captions := _find_captions(table):
        _classify_captioned_rows(_PrefixSums(table), captions, summary_mask, ambiguous_mask)
    data_rows = np.flatnonzero(~summary_mask)
    if len(data_rows) > 4 and _is_sum_row(table, int(data_rows[-1]), data_rows[:-1]):
        summary_mask[data_rows[-1]] = True
    return summary_mask, ambiguous_mask & ~summary_mask


def _find_captions(table: Table) -> list[_Caption]:
    captions = []
    for column in table.columns:
        matches_by_text = {
            text: match
            for text in column.string_keys
            if len(text) <= 60 and (match := _CAPTION.fullmatch(text))
        }
        if not matches_by_text or column.codes is None:
            continue
        rows_by_text: dict[str, list[int]] = {}
        rows = np.flatnonzero(column.match_keys(matches_by_text))
        for row, code in zip(rows.tolist(), column.codes[rows].tolist()):
            rows_by_text.setdefault(column.string_keys[code], []).append(row)
        for text, indices in rows_by_text.items():
            statistic = matches_by_text[text].lastgroup
            if statistic or indices[0] >= len(table) - _FOOTER_ROWS:
                captions.append(_Caption(column, text, statistic, np.array(indices)))
    return captions


def _classify_captioned_rows(
    prefix_sums: _PrefixSums, captions: list[_Caption], summary_mask: Array, ambiguous_mask: Array
) -> None:
    row_count, has_several_numbers = len(summary_mask), prefix_sums.values.shape[1] > 1
    uncaptioned_mask = np.ones(row_count, bool)
    uncaptioned_mask[np.concatenate([caption.rows for caption in captions])] = False
    # For each row, the nearest block of uncaptioned rows above it is range(starts[row], stops[row]).
    stops = np.maximum.accumulate(np.where(uncaptioned_mask, np.arange(row_count) + 1, 0))
    starts = np.maximum.accumulate(np.where(uncaptioned_mask, 0, np.arange(row_count) + 1))[stops - 1]

    def is_category(caption: _Caption) -> bool:
        if len(caption.rows) == 1 or caption.column.is_numeric:
            return False
        if caption.statistic != "sum" and not has_several_numbers:
            return True
        matches = [
            prefix_sums.is_statistic(r, caption.statistic, starts[r], stops[r]) for r in caption.rows[:20]
        ]
        return bool(np.mean(matches) < (0.5 if caption.statistic == "sum" else 1))

    captions_by_row = {
        int(row): caption for caption in captions if not is_category(caption) for row in caption.rows
    }
    footer_start = row_count
    while footer_start - 1 in captions_by_row:
        footer_start -= 1
    start = 0
    for row, (column, text, statistic, rows) in sorted(captions_by_row.items()):
        is_name_column = column.unique_count == row_count > 6
        stop = next(
            (s for s in (row, int(stops[row])) if prefix_sums.is_statistic(row, statistic, start, s)),
            None,
        )
        if stop is not None and (statistic == "sum" or has_several_numbers or is_name_column):
            summary_mask[stop : row + 1] = True
            if len(rows) == 1 and " " not in text and row >= row_count - _FOOTER_ROWS:
                ambiguous_mask[row:] = True  # statistics with other captions may follow
        elif column.is_numeric or (start == row > 0 and (row >= footer_start or statistic)):
            summary_mask[row] = True
        elif len(rows) > 1 or row >= footer_start:
            is_refuted = statistic and stop is None and len(rows) == 1 and footer_start == row_count - 1
            ambiguous_mask[row] |= is_name_column or not is_refuted
        if summary_mask[row]:
            start = row + 1


def _is_sum_row(table: Table, row: int, other_rows: Array) -> bool:
    """Return whether each number in `row` is its column's sum, and one exceeds 1.5 times the maximum."""
    is_large = False
    for column in table.columns:
        if not np.isnan(value := float(column.numbers[row])):
            others = np.nan_to_num(column.numbers[other_rows].astype(float))
            if abs(value - others.sum()) > _RELATIVE_TOLERANCE * abs(value):
                return False
            is_large |= bool(abs(value) > 1.5 * np.abs(others).max())
    return is_large
