"""Options for reading a data file, and the error that requests an option for ambiguous input."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.image_shape import ImageShape
from nnviz.errors import InputError
from nnviz.i18n import _


@dataclass(frozen=True)
class ReadOptions:
    """A field that is None is determined from the file."""

    label: str | None = None  # a column name, a position from 1 or a variable; comma-separated if several
    roles: Mapping[str, str] = field(default_factory=dict)  # by column name
    encoding: str | None = None
    inputs: str | None = None  # the variable that holds X, in a file of named arrays
    keep_all_rows: bool = False  # for prediction: one table row for each row of the file, even an empty one
    keep_empty_columns: bool = False  # for a model's rows: without a header, an empty column has a position
    delimiter: str | None = None  # one character; " " is any run of whitespace
    decimal: str | None = None  # "." or ","
    percent: str | None = None  # "all" or "marked": the percentages in a column where only some have a %
    header: bool | None = None
    skip_rows: str | None = None  # row numbers from 1, such as "1-3,8"
    keep_rows: str | None = None
    features: str | None = None  # the only input columns, in the notation of `label`
    ignore: str | None = None
    categories: str | None = None  # input columns whose numbers are category codes
    task: str | None = None  # "classes" or "values"
    image_order: str | None = None  # "rows", "columns", "channels-first", "channels-last" or "none"
    labels: Path | None = None  # the file that holds the labels, if the data file does not
    image_size: tuple[int, int] | None = None  # the height and width to which image files are resized
    pixel_max: float | None = None  # the value that white in an image file becomes
    model_image_shape: ImageShape | None = None  # for a model's rows: the shape to convert images to

    @property
    def selects_columns(self) -> bool:
        return bool(self.roles or self.features or self.ignore or self.categories)


def parse_row_ranges(ranges: str | None, row_numbers: Array) -> Array:
    """Return a mask of the `row_numbers`, in ascending order, that `ranges` lists, such as "1-3,8"."""
    mask = np.zeros(len(row_numbers), bool)
    for part in ranges.split(",") if ranges else ():
        match = re.fullmatch(r" *([0-9]{1,9})(?:-([0-9]{1,9}))? *", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last:
            raise InputError(
                _("--skip-rows and --keep-rows take row numbers from 1, such as 1-3,8; got “{text}”.").format(
                    text=part
                )
            )
        mask[np.searchsorted(row_numbers, first) : np.searchsorted(row_numbers, last, "right")] = True
    return mask


class Alternative(NamedTuple):
    """One interpretation of a file. `changes` maps `ReadOptions` fields to the values that select it."""

    description: str
    changes: Mapping[str, Any]


class AmbiguousInputError(InputError):
    """The file has several plausible interpretations.

    The message is `question` followed by `remedy`, which names the command-line option. The window shows
    `question` and offers the `alternatives`.
    """

    def __init__(self, question: str, remedy: str, alternatives: tuple[Alternative, ...]) -> None:
        super().__init__(question, remedy, alternatives)
        self.question, self.remedy, self.alternatives = question, remedy, alternatives

    def __str__(self) -> str:
        return f"{self.question} {self.remedy}"
