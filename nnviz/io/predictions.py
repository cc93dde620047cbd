"""Predictions as a table: the columns that `nnviz predict` and the window write."""

import csv
import io
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import predict_classes
from nnviz.datasets.preprocessing import Column
from nnviz.datasets.schema import Schema
from nnviz.io.atomic import atomic_write
from nnviz.io.csv_escaping import escape_formula
from nnviz.project.model import Model

type Cell = str | float


def create_prediction_header(schema: Schema, symbol: str = "h") -> list[str]:
    names = [output.name for output in schema.outputs]
    if schema.task == "classes":
        return ["prediction", *(f"{symbol}({name})" for name in schema.classes[-len(names) :])]
    prediction_names = ["prediction"] if len(names) == 1 else names
    return (
        prediction_names
        if schema.task == "values"
        else [*prediction_names, *(f"{symbol}({name})" for name in names)]
    )


def iterate_prediction_rows(schema: Schema, h: Array) -> Iterator[list[Cell]]:
    """Yield one row per example: the prediction, followed by `h` unless the task is regression."""
    if schema.task == "values":
        yield from h.tolist()
    elif schema.task == "classes":
        yield from (
            [schema.classes[code], *row] for code, row in zip(predict_classes(h).tolist(), h.tolist())
        )
    else:
        yield from ([int(output >= 0.5) for output in row] + row for row in h.tolist())


def escape_row(row: list[Cell]) -> list[Cell]:
    return [escape_formula(cell) if isinstance(cell, str) else cell for cell in row]


def _decode_value(column: Column, value: float) -> Cell:
    """Return the category or number that `value` encodes, or "" if it is missing or an unknown category."""
    if math.isnan(value) or (column.categories and value < 0):
        return ""
    return column.categories[int(value)] if column.categories else value


@dataclass(frozen=True, eq=False)
class PredictionTable:
    """Encoded input rows `values` and their outputs `h`. A row lists its prediction, then its inputs."""

    schema: Schema
    values: Array
    h: Array
    file_names: tuple[str, ...] = ()  # one for each row, if the rows are image files

    @classmethod
    def from_model(cls, model: Model, values: Array, file_names: tuple[str, ...] = ()) -> Self:
        blocks = [np.empty((0, len(model.schema.outputs))), *model.iterate_outputs(values)]
        return cls(model.schema, values, np.concatenate(blocks), file_names)

    def __len__(self) -> int:
        return len(self.h)

    @property
    def input_columns(self) -> tuple[Column, ...]:
        """The listed input columns. Pixels are omitted."""
        return () if self.schema.image_shape else self.schema.preprocessor.columns

    @property
    def header(self) -> list[str]:
        input_names = ["file"] if self.file_names else [column.name for column in self.input_columns]
        return [*create_prediction_header(self.schema), *input_names]

    def iterate_rows(self, rows: slice = slice(None)) -> Iterator[list[Cell]]:
        columns = self.input_columns
        predictions = iterate_prediction_rows(self.schema, self.h[rows])
        if self.file_names:
            yield from ([*cells, name] for cells, name in zip(predictions, self.file_names[rows]))
            return
        for cells, values in zip(predictions, self.values[rows]):
            yield cells + list(map(_decode_value, columns, values[: len(columns)].tolist()))

    def format_text(self, delimiter: str) -> str:
        buffer = io.StringIO()
        writer = csv.writer(buffer, delimiter=delimiter, lineterminator="\n")
        writer.writerow(map(escape_formula, self.header))
        writer.writerows(map(escape_row, self.iterate_rows()))
        return buffer.getvalue()


def write_predictions(table: PredictionTable, path: Path) -> None:
    """Write `table` as CSV. The byte order mark makes Excel decode it as UTF-8."""
    with atomic_write(path) as file:
        file.write(table.format_text(",").encode("utf-8-sig"))
