"""Read a `Table` from a file of any supported format, or from pasted text."""

import io
import re
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.arrays.literals import parse_variables
from nnviz.io.arrays.variable_names import parse_variable_name
from nnviz.io.arrays.variables import ArrayFile, format_array_shapes, read_array_file, reshape_to_matrix
from nnviz.io.formats import ARRAY_FORMATS, detect_format, has_assignments
from nnviz.io.label_files import find_label_file
from nnviz.io.read_options import ReadOptions
from nnviz.io.streams import ProgressCallback, open_bytes, read_text
from nnviz.io.tables.arff import parse_arff
from nnviz.io.tables.array_table import create_array_table, create_label_columns
from nnviz.io.tables.delimited import read_delimited
from nnviz.io.tables.image_directory import read_directory_table
from nnviz.io.tables.roles import find_ignored_columns, infer_labels
from nnviz.io.tables.table import Table, TableColumn
from nnviz.io.tables.variable_selection import is_one_hot
from nnviz.io.workbooks.workbook import read_sheet_text


def read_table(
    source: Path | str,
    options: ReadOptions = ReadOptions(),
    on_progress: ProgressCallback = lambda done: None,
) -> Table:
    """Read `source`, with the columns of its label file if it has one."""
    file_format = detect_format(source) if isinstance(source, Path) else "text"
    if isinstance(source, Path) and file_format == "directory":
        return read_directory_table(source, options, on_progress)
    if isinstance(source, Path) and file_format in ARRAY_FORMATS:
        on_progress(0.0)
        return _read_array_table(source, options)
    table = _read_cell_table(source, options, on_progress)
    if not options.labels:
        return table
    name = options.labels.name if any(column.name == "y" for column in table.columns) else "y"
    labels = _read_label_columns(options.labels, name, [len(table)])
    return replace(table, columns=(*table.columns, *labels), label_names=tuple(c.name for c in labels))


def _read_array_table(path: Path, options: ReadOptions) -> Table:
    array_file, notes = read_array_file(path, options.encoding), []
    is_searched = (
        not (options.labels or options.label or options.keep_all_rows) and len(array_file.arrays) == 1
    )
    if label_path := find_label_file(path) if is_searched else options.labels:
        notes = [_("The labels are from “{name}”.").format(name=label_path.name)] * is_searched
    elif (
        detect_format(path) == "idx"
        and len(array_file.arrays.get("", ())) == 1 == array_file.arrays[""].ndim - 1
    ):
        raise InputError(_("“{path}” holds only labels. Open the file of their images.").format(path=path))
    table = create_array_table(
        array_file, options, partial(_read_label_columns, label_path, "y") if label_path else None
    )
    return replace(table, notes=(*notes, *table.notes))


def _read_label_columns(path: Path, name: str, row_counts: Collection[int]) -> tuple[TableColumn, ...]:
    """Read one label, or one row of labels, for each example. Their count must be among `row_counts`."""
    if detect_format(path) in ARRAY_FORMATS:
        arrays = read_array_file(path).arrays
        candidates = [
            a for key, a in arrays.items() if len(arrays) == 1 or parse_variable_name(key).role == "label"
        ]
        for y, axis in product(candidates, (0, -1)):
            if y.ndim == 2 and y.shape[axis] in row_counts:
                return create_label_columns(name, reshape_to_matrix(y, axis))
        contents = format_array_shapes(arrays)
    else:
        table = _read_cell_table(path, ReadOptions(header=False), lambda fraction: None)
        if len(table) not in row_counts and len(table) - 1 in row_counts:
            table = _read_cell_table(path, ReadOptions(header=True), lambda fraction: None)
        Y = np.column_stack([column.numbers for column in table.columns])
        if len(table) in row_counts:
            if Y.shape[1] > 1 and is_one_hot(Y):
                return create_label_columns(name, Y)
            columns = [column for column in table.columns if not column.is_empty]
            labels = (
                infer_labels(table, columns, find_ignored_columns(table)) if len(columns) > 1 else columns
            )
            return (replace(labels[0], name=name),) if len(labels) == 1 else tuple(labels)
        if len(table) == 1 and len(table.columns) in row_counts:
            return create_label_columns(name, np.array([[column.format_cell(0)] for column in table.columns]))
        contents = format_array_shapes({"": Y})
    raise InputError(
        _(
            "The label file “{path}” holds {contents}, which is not one label for each of the {count:,} "
            "examples. Name the matching file with --labels."
        ).format(path=path, contents=contents, count=next(iter(row_counts)))
    )


def _read_cell_table(source: Path | str, options: ReadOptions, on_progress: ProgressCallback) -> Table:
    on_progress(0.0)
    if isinstance(source, str):
        raw_bytes = source.encode(errors="replace")
        if has_assignments(raw_bytes[:4096]) or re.match(r"\s*(?:\[\s*[-−\[\d]|(?:np\.)?array\()", source):
            return create_array_table(ArrayFile(parse_variables(source)), options)
        table = read_delimited(io.BytesIO(raw_bytes), replace(options, encoding="utf-8"), on_progress)
        return replace(table, encoding=None, text_format=None)
    file_format = detect_format(source)
    if file_format == "image":
        raise InputError(
            _(
                "“{path}” is one image, with no label. Use “nnviz predict”, or give a directory with one "
                "subdirectory of images for each class."
            ).format(path=source)
        )
    if options.inputs:
        raise InputError(
            _("--inputs “{name}” names a variable, but “{path}” is a table. Leave out --inputs.").format(
                name=options.inputs, path=source
            )
        )
    if file_format == "arff":
        return parse_arff(read_text(source, options.encoding, require_confidence=True))
    if file_format == "workbook":
        text, notes = read_sheet_text(source, ";", lambda fraction: on_progress(0.7 * fraction))
        table = read_delimited(
            io.BytesIO(text.encode()),
            replace(options, encoding="utf-8"),
            lambda fraction: on_progress(0.7 + 0.3 * fraction),
            ";",
        )
        return replace(table, notes=notes + table.notes, encoding=None, text_format=None)
    if file_format == "project":
        raise InputError(
            _("“{path}” is a project or other JSON, not a table. Give the data as CSV.").format(path=source)
        )
    with open_bytes(source) as file:
        return read_delimited(file, options, on_progress)
