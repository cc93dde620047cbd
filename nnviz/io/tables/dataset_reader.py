"""Read a `Dataset` from a file or pasted text, with a report on how each column was interpreted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from nnviz.datasets.dataset import Dataset
from nnviz.datasets.source_layout import SourceLayout
from nnviz.errors import InputError
from nnviz.i18n import _, ngettext
from nnviz.io.label_files import MissingLabelsError
from nnviz.io.read_options import Alternative, AmbiguousInputError, ReadOptions
from nnviz.io.streams import ProgressCallback
from nnviz.io.tables import cell_notes
from nnviz.io.tables.conversion import build_dataset, build_image_dataset, compute_mean, compute_valid_mask
from nnviz.io.tables.roles import (
    find_column,
    find_columns,
    find_ignored_columns,
    find_labels,
    is_class_column,
    promote_string_classes,
)
from nnviz.io.tables.table import Table, TableColumn
from nnviz.io.tables.table_reader import read_table
from nnviz.text.matching import format_list
from nnviz.validation import check_choice

_QUANTITY = re.compile(r"[+-]?\d[\d.,]* ?([^\d\s.,][^\d\s]{0,7})")
_MAX_UNIT_CATEGORIES = 8
ROLES = ("feature", "label", "ignored", "category")  # "category": a feature with numeric codes


@dataclass(frozen=True)
class ColumnReport:
    name: str
    role: Literal["feature", "label", "ignored"]
    kind: Literal["number", "category"]
    missing: int
    mean: float | None
    reason: str = ""  # why it is ignored


@dataclass(frozen=True, eq=False)
class ReadResult:
    table: Table = field(repr=False)
    columns: tuple[ColumnReport, ...]
    data: Dataset = field(repr=False)
    class_counts: dict[str, int]
    notes: tuple[str, ...]

    @property
    def row_count(self) -> int:
        return len(self.data)

    @property
    def label(self) -> str:
        return ",".join(column.name for column in self.columns if column.role == "label")

    @property
    def encoding(self) -> str | None:
        return self.table.encoding

    @property
    def summary(self) -> str:
        if self.data.task == "values":
            text = _("{size}; the label “{label}” is an amount (regression).")
        elif self.class_counts:
            text = ngettext(
                "{size}; the label “{label}” has {count} class.",
                "{size}; the label “{label}” has {count} classes.",
                len(self.class_counts),
            )
        else:
            text = _("{size}; the labels “{label}” are each 0 or 1.")
        feature_count = len(self.data.preprocessor.columns)
        rows = ngettext("{count:,} row", "{count:,} rows", self.row_count).format(count=self.row_count)
        size = ngettext("{rows}, {count:,} feature", "{rows}, {count:,} features", feature_count)
        size = size.format(rows=rows, count=feature_count)
        if self.table.images:
            size = ngettext("{count:,} image of {shape}", "{count:,} images of {shape}", self.row_count)
            size = size.format(count=self.row_count, shape=self.data.image_shape)
        return text.format(size=size, label=self.label, count=len(self.class_counts))

    def with_options(self, options: ReadOptions) -> ReadResult:
        """Return the result for another label or other roles. A different encoding requires `read_data`."""
        return build_read_result(self.table, options)


def read_data(
    source: Path | str, options: ReadOptions = ReadOptions(), on_progress: ProgressCallback | None = None
) -> ReadResult:
    """Read a path or pasted text (str). `on_progress` gets the fraction done and may raise to cancel."""
    report_progress = on_progress or (lambda fraction: None)
    table = read_table(source, options, lambda fraction: report_progress(0.9 * fraction))
    read_result = build_read_result(table, options)
    report_progress(1.0)
    return read_result


def build_read_result(source_table: Table, options: ReadOptions) -> ReadResult:
    if source_table.images:
        return _build_image_result(source_table, options)
    labels, ignore_reasons, categorical_names = _assign_roles(source_table, options)
    promoted_labels = {column: promote_string_classes(column, options.task) for column in labels}
    labels = list(promoted_labels.values())
    full_table = replace(
        source_table, columns=tuple(promoted_labels.get(column, column) for column in source_table.columns)
    )
    inputs = [
        column for column in full_table.columns if column not in labels and column not in ignore_reasons
    ]
    labelled_mask = np.logical_and.reduce([compute_valid_mask(column) for column in labels])
    if not labels or not inputs or not labelled_mask.any():
        raise InputError(
            _(
                "Data need a label and at least one more column of numbers or categories. "
                "Here there are: {names}."
            ).format(
                names=format_list(
                    f"{c.name} ({ignore_reasons[c]})" if c in ignore_reasons else c.name
                    for c in full_table.columns
                )
            )
        )
    for column in full_table.columns:
        if (
            not column.is_numeric
            and column.name not in categorical_names
            and ignore_reasons.get(column) != _("as chosen")
        ):
            _check_no_unit(column, full_table, options, is_label=column in labels)
    categorical_names |= {column.name for column in inputs if not column.is_numeric}
    if options.task == "values":
        categorical_names -= {column.name for column in labels}
    else:
        categorical_names |= {column.name for column in labels if options.task or is_class_column(column)}
    table = full_table.select_rows(labelled_mask)
    filtered_columns = dict(zip(full_table.columns, table.columns))
    data = build_dataset(
        table,
        [filtered_columns[column] for column in inputs],
        [filtered_columns[column] for column in labels],
        categorical_names,
        options,
    )
    column_reports = tuple(
        _create_column_report(column, "label", categorical_names)
        if column in labels
        else _create_column_report(
            filtered_columns[column],
            "ignored" if column in ignore_reasons else "feature",
            categorical_names,
            ignore_reasons.get(column, ""),
        )
        for column in full_table.columns
    )
    data = replace(
        data,
        source=SourceLayout(
            tuple(column_report.role for column_report in column_reports), full_table.text_format
        ),
    )
    class_counts, used_columns = _count_classes(data), [*inputs, *labels]
    notes = (
        *full_table.notes,
        *_describe_ignored_columns(column_reports),
        *cell_notes.describe_invalid_numbers(
            full_table, [column for column in used_columns if column.is_numeric]
        ),
        *cell_notes.describe_merged_spellings([column for column in used_columns if not column.is_numeric]),
        *cell_notes.describe_unlabelled_rows(full_table, labelled_mask),
        *cell_notes.describe_imputation(
            sum(column_report.missing for column_report in column_reports if column_report.role == "feature")
        ),
        *cell_notes.describe_rare_classes(class_counts),
    )
    if data.task == "values":
        notes += (_("The label holds amounts, not classes, so this is regression, with a linear output."),)
    return ReadResult(source_table, column_reports, data, class_counts, notes)


def _build_image_result(source_table: Table, options: ReadOptions) -> ReadResult:
    labels = source_table.columns
    labelled_mask = np.logical_and.reduce([compute_valid_mask(column) for column in labels])
    if not labels or not labelled_mask.any():
        raise MissingLabelsError
    data = build_image_dataset(source_table.select_rows(labelled_mask), options.task)
    missing_counts = np.isnan(data.values).sum(axis=0)
    sums = data.values.sum(axis=0, dtype=float, where=data.values == data.values)
    means = sums / np.maximum(1, len(data) - missing_counts)
    reports = [
        ColumnReport(column.name, "feature", "number", missing_count, mean)
        for column, missing_count, mean in zip(
            data.preprocessor.columns, missing_counts.tolist(), means.tolist()
        )
    ]
    categorical_names = {column.name for column in labels if data.task == "classes"}
    reports += [_create_column_report(column, "label", categorical_names) for column in labels]
    class_counts = _count_classes(data)
    notes = (
        *source_table.notes,
        *cell_notes.describe_unlabelled_rows(source_table, labelled_mask),
        *cell_notes.describe_imputation(int(missing_counts.sum())),
        *cell_notes.describe_rare_classes(class_counts),
    )
    return ReadResult(source_table, tuple(reports), data, class_counts, notes)


def _assign_roles(
    table: Table, options: ReadOptions
) -> tuple[list[TableColumn], dict[TableColumn, str], set[str]]:
    """Return the label columns, the reason for each ignored column, and the declared categorical names."""
    for role in options.roles.values():
        check_choice("role", role, ROLES)
    columns_by_name = {column.name: column for column in table.columns}
    roles = {
        columns_by_name.get(name) or find_column(table, name): role for name, role in options.roles.items()
    }
    for names, role in (
        (options.features, "feature"),
        (options.categories, "category"),
        (options.ignore, "ignored"),
    ):
        roles |= dict.fromkeys(find_columns(table, names) if names else (), role)
    ignore_reasons = find_ignored_columns(table)
    if options.label:
        labels = find_columns(table, options.label)
    elif not (labels := [column for column in table.columns if roles.get(column) == "label"]):
        labels, alternative_label = find_labels(
            table, [c for c in table.columns if c not in roles], ignore_reasons
        )
        if alternative_label is not None and options.task:  # the task excludes a candidate of the other kind
            matching_labels = [
                c for c in (labels[0], alternative_label) if is_class_column(c) == (options.task == "classes")
            ]
            labels, alternative_label = (
                (matching_labels, None) if len(matching_labels) == 1 else (labels, alternative_label)
            )
        if alternative_label is not None:
            raise _create_label_error(table, [labels[0], alternative_label])
    if options.features:
        roles = dict.fromkeys(table.columns, "ignored") | roles
    ignore_reasons = {
        column: reason
        for column, reason in ignore_reasons.items()
        if roles.get(column, "ignored") == "ignored"
    }
    ignore_reasons = {
        column: _("as chosen") for column, role in roles.items() if role == "ignored"
    } | ignore_reasons
    categorical_names = {column.name for column, role in roles.items() if role == "category"}
    return (
        labels,
        {column: reason for column, reason in ignore_reasons.items() if column not in labels},
        categorical_names,
    )


def _check_no_unit(column: TableColumn, table: Table, options: ReadOptions, *, is_label: bool) -> None:
    """Raise for quantities such as “63 kg”, unless `options` explicitly make them categories."""
    if len(column.strings) <= _MAX_UNIT_CATEGORIES or (is_label and options.task) or options.features:
        return
    units = {(match := _QUANTITY.fullmatch(text)) and match[1] for text in column.strings[:1000]}
    if len(units) > 1 or not all(units):
        return
    name = column.name if column.name.isidentifier() else table.columns.index(column) + 1
    option = "--task classes" if is_label else f"--categories {name}, --ignore {name}"
    roles = {"category": _("Read it as categories"), "ignored": _("Ignore the column")}
    raise AmbiguousInputError(
        _(
            "Column “{name}” holds numbers with a unit, such as “{text}”. To use it as numbers, remove the "
            "unit from its cells."
        ).format(name=column.name, text=column.strings[0]),
        _("Otherwise pass one of: {options}.").format(options=option),
        (Alternative(roles["category"], {"task": "classes"}),)
        if is_label
        else tuple(
            Alternative(text, {"roles": {**options.roles, column.name: r}}) for r, text in roles.items()
        ),
    )


def _create_label_error(table: Table, candidates: list[TableColumn]) -> AmbiguousInputError:
    def describe_candidate(column: TableColumn) -> str:
        text = (
            _("“{name}”, as classes: {values}")
            if is_class_column(column)
            else _("“{name}”, as amounts: {values}")
        )
        values = dict.fromkeys(column.format_cell(row)[:20] for row in range(min(len(column), 1000)))
        return text.format(name=column.name, values=format_list(filter(None, values), 4))

    first, second = (c.name if c.name.isidentifier() else table.columns.index(c) + 1 for c in candidates)
    return AmbiguousInputError(
        _("The label may be “{first}” or “{second}”.").format(
            first=candidates[0].name, second=candidates[1].name
        ),
        _("Pass --label {first} or --label {second}.").format(first=first, second=second),
        tuple(Alternative(describe_candidate(column), {"label": column.name}) for column in candidates),
    )


def _create_column_report(
    column: TableColumn,
    role: Literal["feature", "label", "ignored"],
    categorical_names: set[str],
    reason: str = "",
) -> ColumnReport:
    is_numeric = column.is_numeric and column.name not in categorical_names
    missing_count = len(column) - int(np.count_nonzero(compute_valid_mask(column)))
    return ColumnReport(
        column.name,
        role,
        "number" if is_numeric else "category",
        missing_count,
        compute_mean(column) if is_numeric else None,
        reason,
    )


def _describe_ignored_columns(columns: Sequence[ColumnReport]) -> Iterator[str]:
    if names := [f"{column.name} ({column.reason})" for column in columns if column.role == "ignored"]:
        yield _("Ignored columns: {names}.").format(names=format_list(names, 20))


def _count_classes(data: Dataset) -> dict[str, int]:
    names = ("0", "1") if data.task == "bits" and len(data.outputs) == 1 else data.classes
    counts = np.bincount(data.class_indices).tolist() if names else []
    return {name: count for name, count in zip(names, counts) if count}
