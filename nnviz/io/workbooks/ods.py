"""OpenDocument spreadsheets. Repeated rows and cells are expanded only after the cell limit is checked."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import repeat
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element, iterparse

from nnviz.io.streams import ProgressCallback
from nnviz.io.workbooks.sheet import (
    MAX_COLUMN_GAP,
    MAX_ROW_GAP,
    CellRange,
    Sheet,
    find_table_extent,
    format_cell_reference,
    format_number,
)
from nnviz.limits import check_cell_count, check_column_count

_MAX_ROWS = 2**24  # LibreOffice's limit


class _RowRun(NamedTuple):
    """Identical consecutive rows, with the text of their non-empty cells by column index."""

    indices: range
    cells: dict[int, str]


def read_ods(content: IO[bytes], on_progress: ProgressCallback) -> tuple[list[Sheet], list[str]]:
    """Return the visible sheets of `content.xml`, and the references of the isolated cells."""
    sheets, hidden_styles = [], set()
    references: list[str] = []
    runs: list[_RowRun] = []
    merged_ranges: list[CellRange] = []
    row_index = cell_count = 0
    for _event, element in iterparse(content):
        tag = _get_local_name(element.tag)
        if tag == "style" and any(_get_attributes(child).get("display") == "false" for child in element):
            hidden_styles.add(_get_attributes(element).get("name"))
        elif tag == "table-row":
            on_progress(0.0)
            indices = range(
                row_index, row_index + int(_get_attributes(element).get("number-rows-repeated", 1))
            )
            if cells := _read_row(element, row_index, merged_ranges):
                cell_count += len(indices) * len(cells)
                check_cell_count(cell_count)
                if indices.stop > _MAX_ROWS:
                    raise ValueError(f"row {indices.stop} > {_MAX_ROWS}")
                runs.append(_RowRun(indices, cells))
            row_index = indices.stop
            element.clear()
        elif tag == "table":
            attributes = _get_attributes(element)
            if runs and attributes.get("style-name", "") not in hidden_styles:
                sheets.append(_create_sheet(attributes.get("name", ""), runs, merged_ranges, references))
            runs, merged_ranges, row_index = [], [], 0
    return sheets, references


def _read_row(row: Element, row_index: int, merged_ranges: list[CellRange]) -> dict[int, str]:
    """Return the non-empty cells of `row`, and append its merged cells to `merged_ranges`."""
    cells: dict[int, str] = {}
    column = 0
    for cell in row:
        attributes = _get_attributes(cell)
        stop = column + int(attributes.get("number-columns-repeated", 1))
        if text := _format_cell(cell, attributes):
            check_column_count(stop)
            cells |= dict.fromkeys(range(column, stop), text)
            height, width = (int(attributes.get(f"number-{axis}-spanned", 1)) for axis in ("rows", "columns"))
            if height * width > 1:
                merged_ranges.append(((row_index, column), (row_index + height - 1, column + width - 1)))
        column = stop
    return cells


def _format_cell(cell: Element, attributes: dict[str, str]) -> str:
    if "value" in attributes and attributes.get("value-type") not in ("string", "error"):
        return format_number(float(attributes["value"]))
    if "boolean-value" in attributes:
        return attributes["boolean-value"].capitalize()
    if "date-value" in attributes:
        return attributes["date-value"].replace("T", " ")
    if attributes.get("value-type") == "error":
        return ""
    paragraphs = ("".join(_iterate_text(child)) for child in cell if _get_local_name(child.tag) == "p")
    return attributes.get("string-value") or "\n".join(paragraphs)


def _iterate_text(element: Element) -> Iterator[str]:
    yield " " if _get_local_name(element.tag) in ("s", "tab", "line-break") else element.text or ""
    for child in element:
        yield from _iterate_text(child)
        yield child.tail or ""


def _create_sheet(
    name: str, runs: list[_RowRun], merged_ranges: list[CellRange], references: list[str]
) -> Sheet:
    """Create the sheet without its isolated cells, and append their references to `references`."""
    row_counts, column_counts = Counter[int](), Counter[int]()
    for indices, cells in runs:
        row_counts.update(dict.fromkeys(indices, len(cells)))
        column_counts.update(dict.fromkeys(cells, len(indices)))
    rows, columns = (
        find_table_extent(row_counts, MAX_ROW_GAP),
        find_table_extent(column_counts, MAX_COLUMN_GAP),
    )
    for indices, cells in runs:
        isolated = [column for column in cells if indices.start not in rows or column not in columns]
        references += (format_cell_reference(row, column) for column in isolated for row in indices)

    def expand_rows() -> Iterator[list[str]]:
        next_index = 0
        for indices, cells in runs:
            if indices.start in rows:
                yield from repeat([""] * len(columns), indices.start - next_index)
                yield from repeat([cells.get(column, "") for column in columns], len(indices))
                next_index = indices.stop

    return Sheet(name, len(rows) * len(columns), rows.stop, expand_rows(), columns.start, merged_ranges)


def _get_attributes(element: Element) -> dict[str, str]:
    return {_get_local_name(name): value for name, value in element.items()}


@cache
def _get_local_name(qualified_name: str) -> str:
    return qualified_name.rpartition("}")[2]
