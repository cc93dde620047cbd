"""Bound the memory that an .xlsx workbook needs: calamine allocates each sheet's whole bounding rectangle."""

import io
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from functools import cache, reduce
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from nnviz.io.streams import ProgressCallback
from nnviz.io.workbooks.sheet import MAX_COLUMN_GAP, MAX_ROW_GAP, find_table_extent
from nnviz.limits import check_cell_count

_START_TAG = rb'<(?:\w+:)?c (?:[^>]*? )??r="([A-Z]{1,3})(\d{1,7})"[^>/]*>'
_CELL_START, _CELL = re.compile(_START_TAG), re.compile(_START_TAG + rb".*?</(?:\w+:)?c>", re.DOTALL)
_LAST_CELL_END = re.compile(rb".*</(?:\w+:)?c>", re.DOTALL)
_BLOCK_BYTES = 2**20


def remove_isolated_cells(
    archive: ZipFile, on_progress: ProgressCallback
) -> tuple[io.BytesIO | None, list[str]]:
    """Check the cell limit. Return a copy without the isolated cells, if any, and their references."""
    extents, cell_count = {}, 0
    for name in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            row_counts, column_counts = _count_cells(archive.open(name), on_progress)
            rows = find_table_extent(row_counts, MAX_ROW_GAP)
            columns = find_table_extent(column_counts, MAX_COLUMN_GAP)
            cell_count += len(rows) * len(columns)
            check_cell_count(cell_count)
            if any(row not in rows for row in row_counts) or any(c not in columns for c in column_counts):
                extents[name] = rows, columns
    if not extents:
        return None, []
    buffer, references = io.BytesIO(), []
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as copy:
        for name in dict.fromkeys(archive.namelist()):
            on_progress(0.0)
            with archive.open(name) as source, copy.open(name, "w") as destination:
                if name in extents:
                    references += _copy_extent(source, destination, *extents[name])
                else:
                    shutil.copyfileobj(source, destination)
    return buffer, references


def _count_cells(sheet: IO[bytes], on_progress: ProgressCallback) -> tuple[Counter[int], Counter[int]]:
    """Count the non-empty cells by row number and by column number."""
    row_counts, column_counts = Counter[int](), Counter[int]()
    for block in _read_blocks(sheet):
        on_progress(0.0)
        references = _CELL_START.findall(block)
        row_counts.update(int(row) for _letters, row in references)
        column_counts.update(_parse_column(letters) for letters, _row in references)
    return row_counts, column_counts


def _copy_extent(source: IO[bytes], destination: IO[bytes], rows: range, columns: range) -> list[str]:
    """Copy the sheet without the cells outside `rows` and `columns`, and return those cells' references."""
    references = []

    def filter_cell(cell: re.Match[bytes]) -> bytes:
        if int(cell[2]) in rows and _parse_column(cell[1]) in columns:
            return cell[0]
        references.append((cell[1] + cell[2]).decode())
        return b""

    for block in _read_blocks(source):
        destination.write(_CELL.sub(filter_cell, block))
    return references


def _read_blocks(sheet: IO[bytes]) -> Iterator[bytes]:
    """Yield the XML in blocks that do not split a cell shorter than `_BLOCK_BYTES`."""
    remainder = b""
    while block := sheet.read(_BLOCK_BYTES):
        block = remainder + block
        end = match.end() if (match := _LAST_CELL_END.match(block)) else len(remainder)
        yield block[:end]
        remainder = block[end:]
    yield remainder


@cache
def _parse_column(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)
