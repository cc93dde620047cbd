"""The description of a dataset's columns and targets, without its rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset, Task
from nnviz.datasets.image_shape import ImageShape
from nnviz.datasets.preprocessing import Column, Preprocessor, format_subscript
from nnviz.datasets.source_layout import Role, SourceLayout
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.text.matching import (
    CategoryIndex,
    find_name_indices,
    format_list,
    parse_value,
    require_name_indices,
)


@dataclass(frozen=True)
class Schema:
    """Each field is the `Dataset` field of the same name."""

    preprocessor: Preprocessor
    task: Task
    outputs: tuple[Column, ...]
    classes: tuple[str, ...] = ()
    label: str = "y"
    image_shape: ImageShape | None = None
    source: SourceLayout | None = None

    @classmethod
    def from_dataset(cls, data: Dataset) -> Self:
        return cls(**{field.name: getattr(data, field.name) for field in fields(cls)})

    def create_dataset(self, values: Array, targets: Array, test: Array | None = None) -> Dataset:
        """Return these raw rows as a dataset. By default all of them are training rows."""
        test = np.zeros(len(values), bool) if test is None else test
        schema_fields = {field.name: getattr(self, field.name) for field in fields(self)}
        return Dataset(values=values, targets=targets, test=test, **schema_fields)

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.preprocessor.columns)

    @cached_property
    def has_column_names(self) -> bool:
        """False if the inputs are only numbered x₁, x₂, …."""
        return any(name != format_subscript("x", k) for k, name in enumerate(self.column_names, 1))

    def unscale_outputs(self, h: Array) -> Array:
        """Convert the m × K outputs of the network to the label's units."""
        offset, scale = np.transpose([(output.offset, output.scale) for output in self.outputs])
        return np.asarray(h * scale + offset)

    def find_inputs_by_name(self, names: Sequence[str]) -> list[int] | None:
        """Return the index in `names` of each input column, or None if the columns must be taken in order."""
        if not self.has_column_names and None in find_name_indices(self.column_names, names):
            return None
        return require_name_indices(self.column_names, names)

    def list_layouts(self, column_count: int) -> list[tuple[Role, ...]]:
        """Return the roles that `column_count` unnamed columns can have, the likeliest first.

        They are the columns of the training file: all of them, or without the label, without the ignored
        columns, or without both.
        """
        roles: Sequence[Role] = self.source.roles if self.source else ()
        if roles.count("feature") != len(self.column_names):
            roles = ["feature" for _name in self.column_names]
        omissions = ((), ("label",), ("ignored",), ("label", "ignored"))
        layouts = (tuple(role for role in roles if role not in omitted) for omitted in omissions)
        return [layout for layout in dict.fromkeys(layouts) if len(layout) == column_count]

    def create_column_count_error(self, column_count: int) -> InputError:
        return InputError(
            _(
                "The model’s input columns are {names} ({expected} in all), but the number of columns in "
                "these data is {actual}. Give just those columns, or a header that names them."
            ).format(
                expected=len(self.column_names), names=format_list(self.column_names), actual=column_count
            )
        )


def encode_values(column: Column, values: Sequence[object]) -> Array:
    """Convert raw values of `column` to its stored numbers.

    A missing value becomes NaN. A category becomes its index, or −1 if it is unknown. Text in a numeric
    column becomes infinity, which the caller must handle.
    """
    numbers = [parse_value(value) for value in values]
    if not column.categories:
        return np.array([math.inf if number is None else number for number in numbers], float)
    index = CategoryIndex(column.categories)
    codes = np.array([index.find_index(value) for value in values], float)
    codes[(codes < 0) & np.array([number is not None and math.isnan(number) for number in numbers], bool)] = (
        math.nan
    )
    return codes


def create_non_numeric_error(column: Column, value: object) -> InputError:
    return InputError(
        _("The model needs numbers in “{name}”, but these data have “{text}” there.").format(
            name=column.name, text=str(value)[:40]
        )
    )


def describe_unknown_categories(names: Sequence[str]) -> str:
    text = _("Categories that the model has never seen leave all their inputs at 0: {names}.")
    return text.format(names=format_list(names))
