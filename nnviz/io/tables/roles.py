"""Infer which columns are labels and which are ignored as inputs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from nnviz.datasets.dataset import MAX_GATE_INPUTS
from nnviz.datasets.images import infer_image_side
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.tables.table import Table, TableColumn, format_default_column_name
from nnviz.text.cells import NUMERIC_MISSING_MARKERS, to_name_key
from nnviz.text.matching import format_list

MAX_CATEGORIES = 50
_MAX_NUMBERED_CLASSES = 30
_CLASS_NAMES = ("label", "labels", "classlabel", "标签", "class", "classes", "类别", "分类")
_DEFINITE_LABEL_NAMES = (*_CLASS_NAMES[:4], "target", "y", "outcome", "output", "survived")
# In order of preference. The names after the definite ones are also common for features.
LABEL_NAMES = (*_DEFINITE_LABEL_NAMES, *_CLASS_NAMES[4:], "species", "diagnosis", "digit")
_RESULT_NAMES = ("price", "score", "grade", "result", "sales", "价格", "成绩")
_IDENTIFIER = re.compile(
    r"(?i:id|idx|index|no\.?|nr\.?|#|row|rownames?|unnamed: ?0|.*[ _.-]id|id[ _.-].*)"
    r"|.*[a-z](?:Id|ID)|.*[编序学]号"
)
# These are also the endings of quantities (atomic number, amount paid), so the values must confirm them.
_POSSIBLE_IDENTIFIER = re.compile(
    r"(?!.*(?:paid|bid|acid|oid|lipid)$).*(?:id|number|num|no|nr|code|key|account|phone|serial|zip)"
)
_TIME_NAME = re.compile(r"ts|.*(?:time|date|stamp|epoch|created|updated|时间).*")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?:[a-z]+day,? |[a-z]{3},? )?(?:\d{1,4}([-/.])\d{1,2}\1\d{1,4}|\d{4}年\d+月(?:\d+日)?"
    rf"|\d{{1,2}}[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d{{1,2}},? \d{{4}})(?:[ t,].*)?"
)


def find_column(table: Table, text: str) -> TableColumn:
    """Return the column that `text` identifies: by exact name, position from 1, or normalized name."""
    matches = [column for column in table.columns if column.name == text]
    if not matches and text.strip().isdecimal() and 1 <= float(text) <= len(table.columns):
        return table.columns[int(text) - 1]
    matches = matches or [column for column in table.columns if to_name_key(column.name) == to_name_key(text)]
    if not matches:
        raise InputError(
            _("There is no column “{name}”. Give a position from 1 to {count}, or one of: {names}.").format(
                name=text,
                count=len(table.columns),
                names=format_list((column.name for column in table.columns), 20),
            )
        )
    return matches[0]


def find_columns(table: Table, text: str) -> list[TableColumn]:
    """Return the columns that `text` identifies: one name, or a comma-separated list."""
    is_single_name = any(to_name_key(column.name) == to_name_key(text) for column in table.columns)
    parts = [text] if is_single_name else text.split(",")
    return list(dict.fromkeys(find_column(table, part) for part in parts))


def find_ignored_columns(table: Table) -> dict[TableColumn, str]:
    """Map each column that is unsuitable as an input to the reason."""
    reasons = {column: reason for column in table.columns if (reason := _find_ignore_reason(column, table))}
    if len(table.columns) - len(reasons) < 2:  # keep numeric columns: 1, 2, 3, … may be the only input
        return {
            column: reason
            for column, reason in reasons.items()
            if not (column.is_numeric and len(column.non_missing_values))
        }
    return reasons


def _find_ignore_reason(column: TableColumn, table: Table) -> str:
    m = len(column)
    if column.is_numeric and not len(column.non_missing_values):
        return _("empty")
    if table.label_names:
        return ""
    is_unnamed = (
        table.has_column_names and column is table.columns[0] and column.name == format_default_column_name(1)
    )
    is_integer = (
        column.is_numeric
        and not (column.non_missing_values[:100] % 1).any()
        and not (column.non_missing_values % 1).any()
    )
    if (is_unnamed or _IDENTIFIER.fullmatch(column.name)) and 2 * column.unique_count > m:
        return _("identifiers") if is_integer or not column.is_numeric else ""
    if column.is_numeric:
        return _classify_integer_column(column, table) if is_integer else ""
    if all(_DATE.fullmatch(text) for text in column.spellings):
        return _("dates")
    unique_count = column.unique_count
    if unique_count == 1 < m:
        return _("always the same")
    has_too_many_categories = (
        unique_count > MAX_CATEGORIES
        or unique_count > max(8, column.string_mask.sum() / 2)
        or unique_count == m > 4
    )
    return _("free text or identifiers") if has_too_many_categories else ""


def _classify_integer_column(column: TableColumn, table: Table) -> str:
    """Return why a column of integers is ignored, or "" if it is a quantity."""
    name, is_first = to_name_key(column.name), column is table.columns[0]
    if not re.fullmatch(r"[xyt]\d*", name) and _is_row_number_column(column, is_first):
        return _("row numbers")
    if (
        len(column.non_missing_values) < 4
        or column.non_missing_values.min() < 0
        or column.non_missing_values.max() < 1000
    ):
        return ""
    values = column.non_missing_values.astype(float)
    minimum, maximum = values.min(), values.max()
    if minimum >= 1900_01_01 and maximum <= 2100_12_31:
        months, days = np.divmod(values % 10_000, 100)
        if ((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all():
            return _("dates")
    if any(9e8 * scale <= minimum and maximum <= 2.2e9 * scale for scale in (1, 1e3, 1e6, 1e9)):
        is_sequence = column is not table.columns[-1] and (
            not table.has_column_names or (np.diff(values) >= 0).all()
        )
        if is_sequence or _TIME_NAME.fullmatch(name):
            return _("timestamps")
    if table.has_column_names:
        is_candidate = bool(_POSSIBLE_IDENTIFIER.fullmatch(name)) and column is not table.columns[-1]
    else:
        is_candidate = is_first and np.median(values) >= 100_000 and (values % 100 != 0).mean() > 0.5
    return _("identifiers") if is_candidate and column.unique_count >= 0.75 * len(values) else ""


def _is_row_number_column(column: TableColumn, is_first: bool) -> bool:
    numbers, m = column.numbers, len(column)
    if (
        m < (4 if is_first else 20)
        or float(numbers.max()) - float(numbers.min()) != m - 1
        or numbers.min() not in (0, 1)
    ):
        return False
    sorted_numbers = np.sort(numbers) if m >= 20 else numbers
    return bool((np.diff(sorted_numbers.astype(float)) == 1).all())


def is_class_column(column: TableColumn) -> bool:
    """Return whether the label `column` contains classes rather than regression targets."""
    if not column.is_numeric:
        return True
    values = np.unique(column.non_missing_values).astype(float)
    unique_count, m = len(values), len(column.non_missing_values)
    if unique_count <= 2:
        return unique_count == 2 or (unique_count == 1 and values[0] in (0, 1))
    if (values % 1).any():
        return False
    if to_name_key(column.name) in _CLASS_NAMES:
        return True
    is_consecutive = values[0] in (0, 1) and values[-1] - values[0] == unique_count - 1
    if is_consecutive:
        return (
            unique_count <= max(3, m / 2)
            if unique_count <= _MAX_NUMBERED_CLASSES
            else unique_count <= min(100, m / 20)
        )
    return unique_count <= min(10, m / 2) or (
        unique_count <= min(_MAX_NUMBERED_CLASSES, m / 5) and np.ptp(values) < 1.5 * unique_count
    )


def _has_multiple_classes(column: TableColumn) -> bool:
    return is_class_column(column) and column.unique_count >= 2


def infer_labels(
    table: Table, candidates: Sequence[TableColumn], ignore_reasons: Mapping[TableColumn, str]
) -> list[TableColumn]:
    """Return the most plausible label column, or one column per output for a multi-output table."""
    return find_labels(table, candidates, ignore_reasons)[0]


def find_labels(
    table: Table, candidates: Sequence[TableColumn], ignore_reasons: Mapping[TableColumn, str]
) -> tuple[list[TableColumn], TableColumn | None]:
    """Return the label columns, and another column that is as plausible a label, or None."""
    if declared_labels := [column for column in candidates if column.name in table.label_names]:
        return declared_labels, None
    usable_columns = [column for column in candidates if column not in ignore_reasons]
    usable_columns = [
        column for column in usable_columns if (column.number_mask | column.string_mask).mean() > 0.3
    ] or usable_columns
    named_labels = _find_labels_by_name(
        [column for column in candidates if len(column.non_missing_values) or column.string_mask.any()]
    )
    if not usable_columns:
        return named_labels, None
    first, last = usable_columns[0], usable_columns[-1]
    is_last_result = to_name_key(last.name) in _RESULT_NAMES
    if named_labels:
        is_definite = len(named_labels) > 1 or to_name_key(named_labels[0].name) in _DEFINITE_LABEL_NAMES
        has_classes = _has_multiple_classes(last) and not (
            last.is_numeric and last.non_missing_values.min() >= 1000
        )  # years
        is_alternative = not is_definite and last not in named_labels and (has_classes or is_last_result)
        return named_labels, last if is_alternative else None
    if outputs := _find_truth_table_outputs(usable_columns):
        return outputs, None
    if (
        infer_image_side(len(usable_columns) - 1)
        and _has_multiple_classes(first)
        and _compute_mode_fraction(last) > 0.9 > _compute_mode_fraction(first)
    ):
        return [first], None  # MNIST's label comes first, and its last pixel is nearly always 0
    price_column = next(
        (column for column in usable_columns if to_name_key(column.name) in ("price", "价格")), None
    )
    if price_column is not None and not is_last_result and last.is_numeric and last.unique_count > 2:
        return [last], price_column
    if _has_multiple_classes(last) or is_last_result or to_name_key(last.name) in LABEL_NAMES:
        return [last], None
    class_columns = list(islice(filter(_has_multiple_classes, usable_columns), 2))
    is_alternative = len(class_columns) == 1 and (
        class_columns[0] is first or not class_columns[0].is_numeric
    )
    return [last], class_columns[0] if is_alternative else None


def promote_string_classes(column: TableColumn, task: str | None = None) -> TableColumn:
    """Return the label `column`, with the strings among its class numbers as classes.

    They remain missing values if each occurs only once, unless `task` is "classes".
    """
    if (
        column.codes is None
        or not column.is_numeric
        or task == "values"
        or not len(column.invalid_number_rows)
    ):
        return column
    if task != "classes" and not (
        np.bincount(column.codes[column.invalid_number_rows]).max() > 1 and is_class_column(column)
    ):
        return column
    return replace(
        column,
        codes=np.where(column.match_keys(NUMERIC_MISSING_MARKERS), -1, column.codes),
        is_categorical=True,
    )


def _compute_mode_fraction(column: TableColumn) -> float:
    return float(np.bincount(column.categories[1] + 1).max() / len(column))


def _find_labels_by_name(columns: Sequence[TableColumn]) -> list[TableColumn]:
    columns_by_name = {to_name_key(column.name): column for column in columns}
    if (
        "x" in columns_by_name
        and "y" in columns_by_name
        and columns_by_name["y"] is not columns[-1]
        and not is_class_column(columns_by_name["y"])
    ):
        del columns_by_name["y"]  # a coordinate
    if name := next((name for name in LABEL_NAMES if name in columns_by_name), None):
        return [columns_by_name[name]]
    numbered_outputs = [
        column
        for name, column in columns_by_name.items()
        if re.fullmatch(r"(?:y|out|output|target)\d+", name)
    ]
    return (
        numbered_outputs
        if numbered_outputs == list(columns[len(columns) - len(numbered_outputs) :]) != list(columns)
        else []
    )


def _find_truth_table_outputs(columns: Sequence[TableColumn]) -> list[TableColumn]:
    """Return the remaining columns if the first n enumerate all 2ⁿ bit patterns, and otherwise []."""
    m = len(columns[0]) if columns else 0
    n = m.bit_length() - 1
    if m != 2**n or not 1 <= n <= min(MAX_GATE_INPUTS, len(columns) - 1):
        return []
    if not all(np.isin(column.numbers, (0, 1)).all() for column in columns):
        return []
    return (
        list(columns[n:]) if len(set(zip(*(column.numbers.tolist() for column in columns[:n])))) == m else []
    )
