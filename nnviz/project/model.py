"""A model: a network together with the meaning of its inputs and outputs."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import predict_classes
from nnviz.datasets.image_axes import convert_flat_rows, flatten_images, list_axis_orders
from nnviz.datasets.image_shape import ImageShape
from nnviz.datasets.preprocessing import Column
from nnviz.datasets.schema import Schema, create_non_numeric_error, describe_unknown_categories, encode_values
from nnviz.errors import InputError
from nnviz.i18n import _, ngettext
from nnviz.nn.arguments import check_theta_columns
from nnviz.nn.network import Network
from nnviz.nn.objective import MAX_BLOCK_ROWS, ignore_float_errors
from nnviz.validation import to_finite_array

_PACKAGE_DIRECTORY = str(Path(__file__).parents[1])


@dataclass(frozen=True)
class Model:
    """A network and its schema, as exported, imported and applied to new rows."""

    network: Network
    schema: Schema

    def __post_init__(self) -> None:
        check_network_shape(self.network, self.schema.preprocessor.input_count, len(self.schema.outputs))

    def predict(self, rows: Any) -> Array:
        """Return the prediction for each raw row: a class name, a value in the label's units, or 0 or 1.

        `rows` is an array or a list of rows, with the input columns in order, or a DataFrame or a dict of
        columns, matched by name. The result has shape (m,), or (m, K) if there are several labels.
        """
        h = self.predict_outputs(rows)
        if self.schema.task == "classes":
            return np.asarray(np.array(self.schema.classes)[predict_classes(h)])
        predictions = h if self.schema.task == "values" else (h >= 0.5).astype(int)
        return predictions[:, 0] if predictions.shape[1] == 1 else predictions

    def predict_outputs(self, rows: Any) -> Array:
        """Return the m × K outputs h for raw rows, in the label's units."""
        blocks = list(self.iterate_outputs(self.encode_rows(rows)))
        return np.concatenate(blocks or [np.empty((0, len(self.schema.outputs)))])

    def encode_rows(self, rows: Any) -> Array:
        """Convert raw `rows` to stored numbers: a category to its index, a missing value to NaN."""
        schema = self.schema
        if schema.image_shape and not (hasattr(rows, "keys") or hasattr(rows, "columns")):
            pixels = _encode_pixels(rows, schema.image_shape)
            if pixels is not None:
                return pixels
        names, columns = _split_columns(rows, len(schema.column_names))
        indices = schema.find_inputs_by_name(names) if names else None
        if indices is None:
            if len(columns) != len(schema.column_names):
                raise schema.create_column_count_error(len(columns))
            indices = list(range(len(columns)))
        if len(lengths := {len(columns[index]) for index in indices}) > 1:
            raise InputError(
                _(
                    "The columns of “rows” differ in length, from {minimum} to {maximum}. Give one value "
                    "for each row."
                ).format(minimum=min(lengths), maximum=max(lengths))
            )
        pairs = zip(schema.preprocessor.columns, indices)
        values = np.column_stack([_encode_column(column, columns[index]) for column, index in pairs])
        return convert_flat_rows(values, schema.image_shape)

    def iterate_outputs(self, values: Array) -> Iterator[Array]:
        """Yield h, in the label's units, for successive blocks of encoded rows."""
        for start in range(0, len(values), MAX_BLOCK_ROWS):
            yield self._compute_outputs(values[start : start + MAX_BLOCK_ROWS])

    @ignore_float_errors
    def _compute_outputs(self, values: Array) -> Array:
        X = to_finite_array(self.schema.preprocessor.transform_rows(values), "X")
        return self.schema.unscale_outputs(self.network.predict(X))


def check_network_shape(network: Network, input_count: int, output_count: int) -> None:
    if network.architecture.is_dense:
        check_theta_columns(1, network.theta[1], input_count)
    elif network.sizes[0] != input_count:
        raise InputError(
            _(
                "The network takes inputs of {shape}, but the data have {count:,} values in each row. "
                "Use data of that shape."
            ).format(shape="×".join(map(str, network.architecture.input_shape)), count=input_count)
        )
    if network.sizes[-1] != output_count:
        raise InputError(
            ngettext(
                "The network has {outputs} output, but the data need {needed}. "
                "The last Theta needs one row for each.",
                "The network has {outputs} outputs, but the data need {needed}. "
                "The last Theta needs one row for each.",
                network.sizes[-1],
            ).format(outputs=network.sizes[-1], needed=output_count)
        )


def _encode_pixels(images: Any, shape: ImageShape) -> Array | None:
    """Return rows for numeric `images`, flat or not, in their own dtype; None for any other input."""
    try:
        array = np.asarray(images)
    except ValueError:
        return None
    if array.dtype.kind not in "iuf":
        return None
    if array.ndim == 2 and array.shape[1] == shape.value_count:
        return convert_flat_rows(array, shape)
    return flatten_images(array, shape) if array.ndim > 2 or array.shape in list_axis_orders(shape) else None


def _split_columns(rows: Any, input_count: int) -> tuple[list[str], list[Array]]:
    """Return the column names, if `rows` has any, and the columns."""
    if isinstance(rows, list) and rows and all(isinstance(row, Mapping) for row in rows):
        rows = {name: [row.get(name) for row in rows] for name in {n: None for row in rows for n in row}}
    if hasattr(rows, "keys") or hasattr(rows, "columns"):
        labels = list(rows.columns if hasattr(rows, "columns") else rows.keys())
        names = labels if all(isinstance(label, str) for label in labels) else []
        return names, [_to_array(rows[label]).ravel() for label in labels]
    table = _to_array(rows)
    if table.ndim < 2:
        table = table.reshape((-1, input_count) if input_count == 1 or not table.size else (1, -1))
    return [], list(table.reshape(len(table), int(np.prod(table.shape[1:]))).T)


def _to_array(values: Any) -> Array:
    """Convert to an array without turning the numbers of a mixed list into strings."""
    return np.asarray(values, object if isinstance(values, list | tuple) else None)


def _encode_column(column: Column, values: Array) -> Array:
    if not column.categories and values.dtype.kind in "biuf":
        codes = values.astype(float)
    else:
        first_row_by_value: dict[str, int] = {}
        inverse = np.array(
            [first_row_by_value.setdefault(repr(value), row) for row, value in enumerate(values)], int
        )
        codes = np.empty(len(values))
        codes[list(first_row_by_value.values())] = encode_values(
            column, [values[row] for row in first_row_by_value.values()]
        )
        codes = codes[inverse]
    if np.isinf(codes).any():
        raise create_non_numeric_error(column, values[np.isinf(codes).argmax()])
    if column.categories and (codes == -1).any():
        unknown_categories = [
            f"{column.name} = {value}" for value in dict.fromkeys(map(str, values[codes == -1]))
        ]
        warnings.warn(
            describe_unknown_categories(unknown_categories),
            skip_file_prefixes=(_PACKAGE_DIRECTORY,),
            stacklevel=1,
        )
    return codes
