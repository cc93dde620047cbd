"""One worksheet of any workbook format, and the rules for merged cells and for isolated cells."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

MAX_ROW_GAP, MAX_COLUMN_GAP = 1000, 100
MAX_ISOLATED_CELLS = 100

type Coordinates = tuple[int, int]  # row index and column index, from 0
type CellRange = tuple[Coordinates, Coordinates]  # first and last cell


class Sheet(NamedTuple):
    name: str
    cell_count: int  # of the bounding rectangle
    row_count: int
    rows: Iterable[list[str]]  # of equal length, from the first row of the sheet
    first_column: int  # the column index of each row's first element
    merged_ranges: list[CellRange]


def fill_merged_cells(sheet: Sheet) -> Iterator[list[str]]:
    """Copy each merged cell's value to its whole range, unless it is alone in its row, as a title is."""
    ranges_by_row = defaultdict(list)
    for (first_row, first_column), (last_row, last_column) in sheet.merged_ranges:
        start, stop = first_column - sheet.first_column, last_column + 1 - sheet.first_column
        ranges_by_row[first_row].append((last_row, start, stop))
    active_ranges: list[tuple[int, int, int, str]] = []
    for index, row in enumerate(sheet.rows):
        active_ranges = [merged_range for merged_range in active_ranges if merged_range[0] >= index]
        if index in ranges_by_row and (active_ranges or sum(map(bool, row)) > 1):
            active_ranges += [
                (last_row, start, min(stop, len(row)), row[start])
                for last_row, start, stop in ranges_by_row[index]
                if 0 <= start < len(row)
            ]
        filled_row = list(row) if active_ranges else row
        for _last_row, start, stop, value in active_ranges:
            filled_row[start:stop] = [value] * (stop - start)
        yield filled_row


def find_table_extent(cell_counts: Counter[int], max_gap: int) -> range:
    """Return the row or column indices to read, given the number of non-empty cells at each index.

    More than `max_gap` empty indices separate two blocks. The result is the block with the most cells if the
    others have at most `MAX_ISOLATED_CELLS` in total, and otherwise spans all blocks.
    """
    indices = sorted(cell_counts)
    if not indices:
        return range(0)
    starts = [k for k in range(1, len(indices)) if indices[k] - indices[k - 1] > max_gap + 1]
    blocks = [indices[start:stop] for start, stop in pairwise([0, *starts, len(indices)])]
    sizes = [sum(cell_counts[index] for index in block) for block in blocks]
    block = blocks[sizes.index(max(sizes))] if sum(sizes) - max(sizes) <= MAX_ISOLATED_CELLS else indices
    return range(block[0], block[-1] + 1)


def format_cell_reference(row: int, column: int) -> str:
    """Format indices from 0 as a reference such as `BE7`."""
    letters, remaining = "", column + 1
    while remaining:
        remaining, letter = divmod(remaining - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row + 1}"


def format_number(number: float) -> str:
    """Format 1.234 as 1.2340, so that the point cannot be read as a thousands separator."""
    text = repr(number).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and "e" not in text else text
