"""A parsed table, before roles are assigned to its columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import MAX_GATE_INPUTS
from nnviz.datasets.source_layout import TextFormat
from nnviz.i18n import _
from nnviz.io.images.stack import ImageStack
from nnviz.text.cells import NUMERIC_MISSING_MARKERS, to_category_key

_BOOLEAN_STRINGS = ("true", "t", "false", "f")


@dataclass(frozen=True, eq=False)
class TableColumn:
    """One column. Each cell is a number, a string, or missing.

    numbers          NaN where a cell is a string or missing
    codes            each cell's index in `strings`, or −1; None if no cell is a string
    percent_mask     True where a number had a percent sign; None where none had
    is_categorical   whether the strings are categories even if most cells are numbers
    """

    name: str
    numbers: Array
    codes: Array | None = None
    strings: tuple[str, ...] = ()
    percent_mask: Array | None = None
    is_categorical: bool = False

    def __len__(self) -> int:
        return len(self.numbers)

    def select_rows(self, rows: Array) -> TableColumn:
        codes, percent_mask = (
            None if array is None else array[rows] for array in (self.codes, self.percent_mask)
        )
        return replace(self, numbers=self.numbers[rows], codes=codes, percent_mask=percent_mask)

    @property
    def string_mask(self) -> Array:
        return np.zeros(len(self), bool) if self.codes is None else np.asarray(self.codes >= 0)

    @property
    def number_mask(self) -> Array:
        return np.asarray(self.numbers == self.numbers)

    @property
    def is_empty(self) -> bool:
        return not self.number_mask.any() and not self.string_mask.any()

    @property
    def non_missing_values(self) -> Array:
        """The numbers of the column, without NaN."""
        return self.numbers[self.number_mask] if self.numbers.dtype.kind == "f" else self.numbers

    @cached_property
    def string_keys(self) -> tuple[str, ...]:
        return tuple(map(to_category_key, self.strings))

    def match_keys(self, keys: Iterable[str]) -> Array:
        """Return a mask of the cells whose normalized string is in `keys`."""
        key_set = set(keys)
        if self.codes is None:
            return self.string_mask
        return np.asarray(
            np.array([string_key in key_set for string_key in self.string_keys] + [False])[self.codes]
        )

    @cached_property
    def invalid_number_rows(self) -> Array:
        """The indices of the rows whose string is neither a number nor a missing-value marker."""
        return np.flatnonzero(self.string_mask & ~self.match_keys(NUMERIC_MISSING_MARKERS))

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the column is numeric, allowing for a small fraction of invalid cells."""
        if self.codes is None or not self.string_mask.any():
            return True
        if self.is_categorical:
            return False
        invalid_codes, values = self.codes[self.invalid_number_rows], self.non_missing_values
        if len(invalid_codes) <= 1:
            return len(values) > len(invalid_codes)
        # A frequent string among few unique numbers, such as “3+” with 0, 1 and 2, is a category.
        has_ordinal_categories = (
            len(invalid_codes) >= 5 * len(np.unique(invalid_codes)) and len(np.unique(values)) <= 10
        )
        return len(values) >= 3 * len(invalid_codes) and not has_ordinal_categories

    @cached_property
    def categories(self) -> tuple[tuple[str, ...], Array]:
        """The sorted unique values, numbers first, and each cell's index among them (−1 if missing)."""
        numbers, number_codes = np.unique(self.non_missing_values, return_inverse=True)
        names, codes = (
            [format_cell_number(number) for number in numbers.tolist()],
            np.full(len(self), -1, np.int32),
        )
        codes[self.number_mask] = number_codes
        if self.codes is not None and not self.is_numeric:
            spellings = self.spellings
            code_by_key = {string_key: len(names) + k for k, string_key in enumerate(sorted(spellings))}
            category_codes = np.array([code_by_key.get(string_key, -1) for string_key in self.string_keys])
            names += [self.strings[spellings[string_key][0]] for string_key in code_by_key]
            codes[self.string_mask] = category_codes[self.codes[self.string_mask]]
        return tuple(names), codes

    @cached_property
    def unique_count(self) -> int:
        """The number of categories. Faster than `categories` for a free-text column."""
        used_codes = (
            () if self.codes is None or self.is_numeric else np.unique(self.codes[self.string_mask]).tolist()
        )
        return len(np.unique(self.non_missing_values)) + len(
            {self.string_keys[index] for index in used_codes}
        )

    @cached_property
    def spellings(self) -> dict[str, list[int]]:
        """For each string key in use, the indices of its spellings in `strings`, most frequent first."""
        indices_by_key: dict[str, list[int]] = {}
        if self.codes is not None:
            counts = np.bincount(self.codes[self.string_mask])
            for index in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
                indices_by_key.setdefault(self.string_keys[index], []).append(index)
        return indices_by_key

    def format_cell(self, row: int) -> str:
        if self.codes is not None and self.codes[row] >= 0:
            return self.strings[int(self.codes[row])]
        return "" if np.isnan(self.numbers[row]) else format_cell_number(self.numbers[row])


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length.

    line_numbers      each row's number in the file, from 1
    has_column_names  whether the file names its columns
    label_names       the columns that the file declares as y
    test_mask         True for the rows of the file's own test set; None if the file has no split
    decimal           the decimal separator with which the cells were parsed; None for arrays
    images            the inputs, if they are images; `columns` then holds only the labels
    class_names       the names of the labels 0, 1, …, if the source lists them
    """

    columns: tuple[TableColumn, ...]
    line_numbers: Array
    has_column_names: bool
    notes: tuple[str, ...] = ()
    encoding: str | None = None
    label_names: tuple[str, ...] = ()
    is_column_major: bool = False
    test_mask: Array | None = None
    text_format: TextFormat | None = None
    decimal: str | None = None
    images: ImageStack | None = None
    class_names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.line_numbers)

    def select_rows(self, row_mask: Array) -> Table:
        """Return a table with the rows where `row_mask` is True."""
        if row_mask.all():
            return self
        columns = tuple(column.select_rows(row_mask) for column in self.columns)
        test_mask = None if self.test_mask is None else self.test_mask[row_mask]
        images = self.images and self.images.select_rows(row_mask)
        line_numbers = self.line_numbers[row_mask]
        return replace(self, columns=columns, line_numbers=line_numbers, test_mask=test_mask, images=images)


def convert_boolean_table(table: Table) -> Table:
    """Convert true and false to 1 and 0 if `table` is a truth table with no other values."""
    if len(table) > 2**MAX_GATE_INPUTS or not all(
        column.match_keys(_BOOLEAN_STRINGS).all() for column in table.columns
    ):
        return table
    columns = (
        TableColumn(column.name, column.match_keys(_BOOLEAN_STRINGS[:2]).astype(np.uint8))
        for column in table.columns
    )
    return replace(table, columns=tuple(columns))


def format_cell_number(number: float) -> str:
    return f"{float(number) + 0.0:.15g}"


def format_default_column_name(position: int) -> str:
    return _("column {position}").format(position=position)


def downcast_array(numbers: Array) -> Array:
    """Return `numbers` in the smallest dtype that represents them exactly."""
    if not numbers.size or numbers.dtype == np.uint8:
        return numbers
    minimum, maximum = float(numbers.min()), float(numbers.max())
    integer_dtypes = [
        t for t in (np.uint8, np.int8, np.int16) if np.iinfo(t).min <= minimum and maximum <= np.iinfo(t).max
    ]
    for dtype in (*integer_dtypes[:1], np.float32):
        # Test the first 64 rows first, which rejects most dtypes without copying the array.
        with np.errstate(over="ignore"):
            if _has_equal_values(numbers[:64].astype(dtype), numbers[:64]) and _has_equal_values(
                converted := numbers.astype(dtype), numbers
            ):
                return converted
    return numbers.astype(float, copy=False)


def _has_equal_values(a: Array, b: Array) -> bool:
    return bool(((a == b) | (b != b)).all())


def stack_columns(columns: Sequence[Array]) -> Array:
    """Stack n `columns` of length m into a row-major matrix of shape (m, n)."""
    dtype = np.result_type(*{column.dtype for column in columns})
    matrix = np.empty((len(columns[0]), len(columns)), dtype)
    for start in range(0, len(matrix), 5000):  # a block of 5000 rows fits in the CPU cache
        matrix[start : start + 5000] = np.array([column[start : start + 5000] for column in columns]).T
    return downcast_array(matrix)
