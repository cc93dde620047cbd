"""Read CSV and other delimited text in chunks."""

import csv
import io
import os
import re
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, BinaryIO, TextIO

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.source_layout import TextFormat
from nnviz.io.read_options import ReadOptions
from nnviz.io.streams import ProgressCallback, detect_encoding, read_blocks, translate_decode_errors
from nnviz.io.tables.layout import WHITESPACE_DELIMITER, Layout, create_malformed_row_error, detect_layout
from nnviz.io.tables.number_format import resolve_percentages
from nnviz.io.tables.row_filter import remove_non_data_rows
from nnviz.io.tables.table import (
    Table,
    TableColumn,
    convert_boolean_table,
    downcast_array,
    format_default_column_name,
)
from nnviz.limits import check_cell_count
from nnviz.text.cells import MISSING_MARKERS, clean_text, is_missing, parse_number

_CHUNK_CELLS, _CHUNK_ROWS = 4_000_000, 100_000
_BLOCK_CHARACTERS = 7_000_000  # characters
_FIRST_LINES, _FIRST_CHARACTERS = 40, 2**17
_EMBEDDED_DELIMITER = re.compile("[,;，；]")


def read_delimited(
    file: BinaryIO, options: ReadOptions, on_progress: ProgressCallback, delimiter: str | None = None
) -> Table:
    table = _parse_table(file, options, on_progress, delimiter)
    column, *others = table.columns
    if (
        others
        or options.delimiter
        or column.codes is None
        or not (column.string_mask.mean() > 0.9 and _EMBEDDED_DELIMITER.search(column.strings[-1]))
    ):
        return table
    # Each row is in one cell: it was pasted into a spreadsheet's first column, or has full-width commas.
    lines = np.full(table.line_numbers[-1], "", object)
    lines[table.line_numbers - 1] = [column.format_cell(row) for row in range(len(table))]
    if table.has_column_names:
        lines[table.line_numbers[0] - 2] = column.name
    text = "\n".join(lines).replace("，", ",").replace("；", ";")
    split_table = _parse_table(
        io.BytesIO(text.encode()), replace(options, encoding="utf-8"), on_progress, None
    )
    return replace(split_table, encoding=table.encoding)


def _parse_table(
    file: BinaryIO, options: ReadOptions, on_progress: ProgressCallback, delimiter: str | None
) -> Table:
    line_counts: list[int] = []
    scanned_blocks = _scan_blocks(file, line_counts, on_progress)
    encoding = options.encoding or detect_encoding(scanned_blocks)
    for _block in scanned_blocks:
        pass
    file.seek(0)
    with translate_decode_errors(encoding), io.TextIOWrapper(file, encoding) as text:
        layout = detect_layout(_read_first_lines(text), text, options, delimiter)
        row_count = max(1, sum(line_counts) - layout.data_start)
        check_cell_count((row_count - 1) * layout.column_count)
        _seek_line(text, layout.data_start)
        columns = _read_columns(
            text,
            layout,
            lambda parsed_row_count: on_progress(min(1.0, 0.05 + 0.95 * parsed_row_count / row_count)),
        )
        delimited_mask = None
        if options.keep_all_rows:
            _seek_line(text, layout.data_start)
            delimited_mask = _find_delimited_records(text, layout, len(columns[0]))
    line_numbers = np.arange(len(columns[0]), dtype=np.int32) + layout.data_start + 1
    text_format = TextFormat(
        encoding, " " if layout.delimiter == WHITESPACE_DELIMITER else layout.delimiter, layout.decimal
    )
    table = Table(
        columns,
        line_numbers,
        layout.header is not None,
        layout.notes,
        encoding,
        text_format=text_format,
        decimal=layout.decimal,
    )
    table = _assign_column_names(
        remove_non_data_rows(table, options, delimited_mask), options.keep_empty_columns
    )
    return convert_boolean_table(resolve_percentages(table, options.percent))


def _seek_line(text: TextIO, line_index: int) -> None:
    text.seek(0)
    if text.read(1) != "\ufeff":
        text.seek(0)
    for _line in range(line_index):
        text.readline()


def _find_delimited_records(text: TextIO, layout: Layout, row_count: int) -> Array:
    """Return a mask that is True for a record and False for a blank line; pandas parses both as rows.

    With one column, only the blank lines after the last record are False.
    """
    mask = np.zeros(row_count, bool)
    lines = (line if line.strip(" \n") else "\n" for line in text)
    records = csv.reader(lines, delimiter=layout.delimiter, quotechar=layout.quote, skipinitialspace=True)
    index = 0
    try:
        for index, record in zip(range(row_count), records):
            mask[index] = len(record) >= min(2, layout.column_count)
    except csv.Error:
        raise create_malformed_row_error(layout.data_start + index + 2) from None
    return mask if layout.column_count > 1 else np.logical_or.accumulate(mask[::-1])[::-1]


def _scan_blocks(file: BinaryIO, line_counts: list[int], on_progress: ProgressCallback) -> Iterator[bytes]:
    """Yield blocks and append to `line_counts`, to reject a table over the cell limit before parsing."""
    line_count = cell_count = 0
    for block in read_blocks(file):
        on_progress(0.0)
        line_counts.append(block.count(b"\n") or block.count(b"\r"))
        sample = block[:65536]
        delimiter_count = max(map(sample.count, (b",", b";", b"\t")))
        line_count, cell_count = (
            line_count + line_counts[-1],
            cell_count + delimiter_count * len(block) // len(sample),
        )
        check_cell_count(max(line_count, cell_count // 2))  # halved, since not every comma is a delimiter
        yield block


def _read_first_lines(text: TextIO) -> list[str]:
    lines = list(islice(text, _FIRST_LINES)) + text.readlines(_FIRST_CHARACTERS)
    return [line.lstrip("\ufeff") or "\n" for line in lines]


class _ColumnBuilder:
    """Accumulate the cells of one column, chunk by chunk."""

    def __init__(self, decimal: str) -> None:
        self.decimal = decimal
        self.numbers: list[Array] = []
        self.codes: dict[int, Array] = {}  # by chunk
        self.percent_masks: dict[int, Array] = {}  # by chunk
        self.string_codes: dict[str, int] = {}

    def append_strings(self, series: Any) -> None:
        indices, values = series.factorize()
        numbers, codes = np.full(len(values) + 1, np.nan), np.full(len(values) + 1, -1, np.int32)
        percent_mask = np.zeros(len(numbers), bool)
        for k, value in enumerate(values.tolist()):
            text = value if isinstance(value, str) else str(value).replace(".", self.decimal)
            if (number := parse_number(text, self.decimal)) is not None:
                numbers[k], percent_mask[k] = number, "%" in text or "％" in text
            elif not is_missing(text):
                codes[k] = self.string_codes.setdefault(clean_text(text), len(self.string_codes))
        self.codes[len(self.numbers)] = codes[indices]
        if percent_mask.any():
            self.percent_masks[len(self.numbers)] = percent_mask[indices]
        self.numbers.append(downcast_array(numbers[indices]))

    def build_column(self, name: str) -> TableColumn:
        codes = self._join_chunks(self.codes, np.int32(-1)) if self.string_codes else None
        percent_mask = self._join_chunks(self.percent_masks, np.False_) if self.percent_masks else None
        numbers, self.numbers = np.concatenate(self.numbers or [np.empty(0)]), []
        return TableColumn(name, numbers, codes, tuple(self.string_codes), percent_mask)

    def _join_chunks(self, chunks: dict[int, Array], default: np.generic) -> Array:
        return np.concatenate(
            [chunks.get(k, np.full(len(part), default)) for k, part in enumerate(self.numbers)]
        )


def _read_columns(text: TextIO, layout: Layout, on_progress: ProgressCallback) -> tuple[TableColumn, ...]:
    builders, parsed_row_count = [_ColumnBuilder(layout.decimal) for _k in range(layout.column_count)], 0
    for frame in _read_frames(text, layout):
        overflow_mask = (
            frame.iloc[:, layout.column_count :]
            .replace(r"^\s*$", np.nan, regex=True)
            .notna()
            .any(axis=1)
            .to_numpy()
        )
        comment_mask = (
            frame[0].astype(str).str.startswith("#").to_numpy(bool) if overflow_mask.any() else overflow_mask
        )
        if (overflow_mask & ~comment_mask).any():
            raise create_malformed_row_error(
                layout.data_start + parsed_row_count + int((overflow_mask & ~comment_mask).argmax()) + 1
            )
        kinds = [dtype.kind for dtype in frame.dtypes.iloc[: layout.column_count]]
        numeric_indices = set()
        for kind in "if":
            indices = [k for k in range(layout.column_count) if kinds[k] == kind]
            block = frame.iloc[:, indices].to_numpy().T
            for k, numbers, has_infinity in zip(
                indices, downcast_array(block), np.isinf(block).any(axis=1) if indices else ()
            ):
                if not has_infinity:
                    builders[k].numbers.append(numbers)
                    numeric_indices.add(k)
        for k in set(range(layout.column_count)) - numeric_indices:
            builders[k].append_strings(frame[k])
        parsed_row_count += len(frame)
        on_progress(parsed_row_count)
    names = (layout.header or []) + [""] * layout.column_count
    return tuple(builder.build_column(name) for builder, name in zip(builders, names))


def _read_frames(text: TextIO, layout: Layout) -> Iterator[Any]:
    import pandas as pd

    parse_csv = partial(
        pd.read_csv,
        sep=r"\s+" if layout.delimiter == WHITESPACE_DELIMITER else layout.delimiter,
        quotechar=layout.quote,
        decimal="." if layout.delimiter == "," else layout.decimal,
        header=None,
        names=range(layout.max_field_count + 1),  # one extra, or pandas truncates a long first row
        index_col=False,
        na_values=list(MISSING_MARKERS),
        keep_default_na=False,
        skipinitialspace=True,
        skip_blank_lines=False,  # so that rows keep their numbers
        low_memory=False,
    )
    line_index = layout.data_start
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.ParserWarning):
            for frame in _map_in_threads(parse_csv, _read_line_blocks(text, layout)):
                line_index += len(frame)
                yield frame
            yield from parse_csv(
                text, chunksize=min(_CHUNK_ROWS, max(100, _CHUNK_CELLS // layout.max_field_count))
            )
    except pd.errors.EmptyDataError:
        return
    except pd.errors.ParserError as error:
        location_match = re.search(r"(line|row) (\d+)", str(error))
        raise create_malformed_row_error(
            line_index + int(location_match[2]) + (location_match[1] == "row") if location_match else "?"
        ) from None


def _read_line_blocks(text: TextIO, layout: Layout) -> Iterator[io.BytesIO]:
    """Yield blocks of complete lines that can be parsed independently, and leave the remainder unread.

    Stop at a quote, because a quoted cell may contain a newline, and at a block of more than
    `_CHUNK_CELLS` cells, because short lines under a wide header would exhaust memory.
    """
    while True:
        start, block = text.tell(), text.read(_BLOCK_CHARACTERS) + text.readline()
        cell_count = block.count("\n") * layout.max_field_count
        if (
            len(block) < _BLOCK_CHARACTERS
            or layout.quote in block
            or block.isspace()
            or cell_count > _CHUNK_CELLS
        ):
            text.seek(start)
            return
        yield io.BytesIO(block.encode())


def _map_in_threads(function: Callable[[Any], Any], items: Iterator[Any]) -> Iterator[Any]:
    """Yield `function(item)` in order, with a bounded number of pending items. pandas releases the GIL."""
    thread_count = min(4, os.cpu_count() or 1)
    with ThreadPoolExecutor(thread_count) as pool:
        pending = deque(pool.submit(function, item) for item in islice(items, thread_count))
        while pending:
            pending.extend(pool.submit(function, item) for item in islice(items, 1))
            yield pending.popleft().result()


def _assign_column_names(table: Table, keep_empty_columns: bool) -> Table:
    """Give each column a unique name. Drop empty unnamed columns, which come from extra delimiters."""
    columns: list[TableColumn] = []
    name_counts = Counter[str]()
    for column in table.columns:
        if column.name or not column.is_empty or (keep_empty_columns and not table.has_column_names):
            name = base = column.name or format_default_column_name(len(columns) + 1)
            while name_counts[name]:
                name_counts[base] += 1
                name = f"{base} ({name_counts[base]})"
            name_counts[name] += 1
            columns.append(replace(column, name=name))
    return replace(table, columns=tuple(columns))
