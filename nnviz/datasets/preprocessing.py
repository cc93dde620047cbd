"""Conversion of a table's raw columns to a network's inputs."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.limits import check_cell_count

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def format_subscript(letter: str, number: int) -> str:
    return letter + str(number).translate(_SUBSCRIPTS)


@dataclass(frozen=True)
class Column:
    """One raw column, and how it becomes inputs.

    A number becomes (value − offset) / scale. A category, stored as its index, becomes one 0-or-1 input for
    each of `categories`; an index of −1, for an unknown category, leaves them all 0. NaN becomes `fill`.
    """

    name: str
    categories: tuple[str, ...] = ()
    fill: float = 0.0
    offset: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True)
class Preprocessor:
    """Maps raw rows to inputs: the encoded `columns`, then `products`, then sin(πx) for each of `sines`."""

    columns: tuple[Column, ...]
    is_standardized: bool = False  # whether fitting sets each column's offset and scale
    products: tuple[tuple[int, ...], ...] = ()  # (0, 0) is x₁², and (0, 1) is x₁x₂
    sines: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        input_indices = [*self.sines, *(index for product in self.products for index in product)]
        parameters = np.array(
            [(column.fill, column.offset, column.scale) for column in self.columns]
        ).reshape(-1, 3)
        if (
            not self.columns
            or not all(self.products)
            or any(not 0 <= k < self.base_input_count for k in input_indices)
        ):
            raise InputError(_("The inputs are not described properly: there must be at least one column."))
        invalid_mask = ~np.isfinite(parameters).all(axis=1) | (parameters[:, 2] == 0)
        if invalid_mask.any():
            column = self.columns[int(invalid_mask.argmax())]
            raise InputError(
                _(
                    "The numbers in column “{name}” are too large to scale: offset={offset:g}, "
                    "scale={scale:g}. Divide them by a power of ten."
                ).format(name=column.name, offset=column.offset, scale=column.scale)
            )

    @classmethod
    def from_column_count(cls, column_count: int, scale: float = 1.0) -> Preprocessor:
        return cls(tuple(Column(format_subscript("x", k + 1), scale=scale) for k in range(column_count)))

    @cached_property
    def base_input_count(self) -> int:
        return sum(len(column.categories) or 1 for column in self.columns)

    @property
    def input_count(self) -> int:
        """n, the number of inputs."""
        return self.base_input_count + len(self.products) + len(self.sines)

    @cached_property
    def input_names(self) -> tuple[str, ...]:
        """The name of each input."""
        base_names = [
            f"{column.name} = {category}" if column.categories else column.name
            for column in self.columns
            for category in column.categories or [""]
        ]

        def format_power(k: int, exponent: int) -> str:
            return format_subscript("x", k + 1) + (
                str(exponent).translate(_SUPERSCRIPTS) if exponent > 1 else ""
            )

        products = [
            "".join(format_power(*factor) for factor in Counter(term).items()) for term in self.products
        ]
        return (*base_names, *products, *(f"sin π{format_power(k, 1)}" for k in self.sines))

    @cached_property
    def _column_parameters(self) -> Array:
        return np.array([(column.fill, column.offset, column.scale) for column in self.columns]).T

    def transform_rows(self, values: Array) -> Array:
        """Convert the raw rows `values`, m × columns, to X, m × n."""
        check_cell_count(len(values) * self.input_count)
        fill, offset, scale = self._column_parameters
        X = np.where(np.isnan(values), fill, values)
        X -= offset
        X /= scale
        if any(column.categories for column in self.columns):
            X = np.column_stack([
                X[:, [k]] == np.arange(len(column.categories)) if column.categories else X[:, k]
                for k, column in enumerate(self.columns)
            ]).astype(float)  # fmt: skip
        derived_inputs = [X[:, term].prod(axis=1) for term in self.products] + [
            np.sin(np.pi * X[:, k]) for k in self.sines
        ]
        return np.column_stack([X, *derived_inputs]) if derived_inputs else X

    def fit_columns(self, training_rows: Array) -> Preprocessor:
        """Return a copy with fills, and if `is_standardized` offsets and scales, from `training_rows`."""
        columns = zip(self.columns, training_rows.T)
        return replace(
            self, columns=tuple(fit_column(c, values, self.is_standardized) for c, values in columns)
        )


def fit_column(column: Column, values: Array, is_standardized: bool) -> Column:
    non_missing_values = values[~np.isnan(values)].astype(float)
    if column.categories:
        return replace(
            column,
            fill=float(
                np.bincount(non_missing_values[non_missing_values >= 0].astype(int), minlength=1).argmax()
            ),
        )
    if not len(non_missing_values):
        return column
    with np.errstate(all="ignore"):
        mean = float(non_missing_values.mean())
        if not is_standardized:
            return replace(column, fill=mean)
        return replace(
            column,
            fill=mean,
            offset=mean,
            scale=float(non_missing_values.std()) if np.ptp(non_missing_values) else 1.0,
        )


def list_polynomial_terms(input_count: int, degree: int) -> tuple[tuple[int, ...], ...]:
    """Return the input indices of every monomial of degree 2 to `degree`."""
    return tuple(
        term
        for power in range(2, degree + 1)
        for term in combinations_with_replacement(range(input_count), power)
    )
