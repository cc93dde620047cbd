"""The layout of the file that a dataset was read from, so that later files of its kind are read alike."""

from dataclasses import dataclass
from typing import Literal

type Role = Literal["feature", "label", "ignored"]


@dataclass(frozen=True)
class TextFormat:
    """How a delimited text file is written. `delimiter` is " " for any run of whitespace."""

    encoding: str = "utf-8"
    delimiter: str = ","
    decimal: str = "."


@dataclass(frozen=True)
class SourceLayout:
    """`roles` has an entry for each column of the file. `text_format` is None unless it is text."""

    roles: tuple[Role, ...]
    text_format: TextFormat | None = None
