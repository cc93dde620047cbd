"""The ways in which code may expect a network's weights, inputs and labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import product
from typing import Any

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.probe import Probe, add_ones_column
from nnviz.i18n import N_, _

EXAMPLE_COUNT = 7  # differs from every layer size below, so that a wrong axis shows
_INPUT_SIZE = 4
_HIDDEN_SIZES = (6, 8, 9, 12, 13, 14)


class Layout(StrEnum):
    ROWS = N_("examples in rows")
    COLUMNS = N_("examples in columns")
    VECTOR = N_("one example as a vector")


class Labels(StrEnum):
    TARGETS = N_("y as one value for each output")
    FROM_0 = N_("labels that count from 0")
    FROM_1 = N_("labels that count from 1")


class Bias(StrEnum):
    COLUMN = N_("b as a column")
    FLAT = N_("b as a vector")
    ROW = N_("b as a row")
    SCALAR = N_("b as a number")
    MERGED = N_("the bias as each unit’s first weight")
    NONE = N_("no biases")


class Packing(StrEnum):
    SEPARATE = ""
    LIST = N_("the weights in a list")
    DICT = N_("the weights in a dict")
    BY_COLUMNS = N_("the weights unrolled column by column")
    BY_ROWS = N_("the weights unrolled row by row")
    VECTOR = N_("the weights as a vector")


@dataclass(frozen=True)
class Convention:
    """One hypothesis about how to call the code.

    is_flat_y             y has one dimension
    is_inputs_first       a weight matrix is inputs × units
    supplied_activations  those with which nnviz computes a cache or prediction that no function returns
    is_cost_last          of two unnamed numbers in the result, J is the last
    has_fixed_m           the code may rely on `m`, so that every probe has it
    """

    sizes: tuple[int, ...]
    m: int = EXAMPLE_COUNT
    layout: Layout = Layout.ROWS
    labels: Labels = Labels.TARGETS
    is_flat_y: bool = False
    is_inputs_first: bool = False
    bias: Bias = Bias.FLAT
    packing: Packing = Packing.SEPARATE
    has_ones: bool = False
    supplied_activations: tuple[str, ...] = ()
    is_cost_last: bool = False
    has_fixed_m: bool = False

    @property
    def has_bias_arrays(self) -> bool:
        return self.bias not in (Bias.MERGED, Bias.NONE)

    @property
    def unrolling_order(self) -> Any:
        """numpy's `order`, or None if the weights are not unrolled."""
        return {Packing.BY_COLUMNS: "F", Packing.BY_ROWS: "C"}.get(self.packing)

    def encode_rows(self, rows: Array) -> Array:
        """Return a copy of m × n values in this layout."""
        return np.array(
            rows[0] if self.layout is Layout.VECTOR else rows.T if self.layout is Layout.COLUMNS else rows
        )

    def encode_inputs(self, probe: Probe) -> Array:
        return self.encode_rows(add_ones_column(probe.X) if self.has_ones else probe.X)

    def encode_outputs(self, rows: Array) -> Array:
        is_flat = self.is_flat_y and rows.shape[1] == 1
        return rows.flatten() if is_flat else self.encode_rows(rows)

    def encode_labels(self, probe: Probe) -> Any:
        if self.labels is Labels.TARGETS:
            return self.encode_outputs(probe.Y)
        labels = self.encode_outputs(probe.Y.argmax(axis=1)[:, None] + (self.labels is Labels.FROM_1))
        return int(labels[0]) if self.layout is Layout.VECTOR else labels

    def encode_weight(self, theta: Array) -> Array:
        matrix = theta if self.bias is Bias.MERGED else theta[:, 1:]
        if self.packing is Packing.VECTOR:
            return matrix.flatten()
        return (matrix.T if self.is_inputs_first else matrix).copy()

    def encode_bias(self, theta: Array) -> Any:
        if self.bias is Bias.SCALAR:
            return float(theta[0, 0])
        return theta[:, 0].reshape({Bias.COLUMN: (-1, 1), Bias.ROW: (1, -1)}.get(self.bias, (-1,))).copy()

    def encode_parameters(self, thetas: Sequence[Array], keys: tuple[str, str] = ("W", "b")) -> Any:
        """Return all weights as one argument. `keys` are the prefixes of a dict's keys."""
        arrays: dict[Any, Any] = {}
        for l, theta in enumerate(thetas, 1):
            arrays[f"{keys[0]}{l}" if keys[0] else l] = self.encode_weight(theta)
            if self.has_bias_arrays:
                arrays[f"{keys[1]}{l}"] = self.encode_bias(theta)
        if self.unrolling_order:
            return np.concatenate([np.ravel(array, self.unrolling_order) for array in arrays.values()])
        if self.packing is Packing.DICT:
            return arrays
        return list(arrays.values()) if self.packing is Packing.LIST else next(iter(arrays.values()))

    def describe_parts(self) -> list[str]:
        is_matrix = self.packing is not Packing.VECTOR
        orientation = _("W as inputs × outputs") if self.is_inputs_first else _("W as outputs × inputs")
        parts = [
            _(self.layout),
            orientation if is_matrix else "",
            _(self.bias),
            _(self.packing),
            _(self.labels),
        ]
        return [part for part in [*parts, _("X with a column of ones") if self.has_ones else ""] if part]


def create_sizes(depth: int, output_count: int) -> tuple[int, ...]:
    """Return distinct layer sizes for `depth` weight matrices."""
    hidden_sizes = [_HIDDEN_SIZES[index % len(_HIDDEN_SIZES)] for index in range(depth - 1)]
    return (_INPUT_SIZE, *hidden_sizes, output_count)


def list_conventions(
    sizes: tuple[int, ...],
    layouts: Sequence[tuple[Layout, int]],
    packings: Sequence[Packing],
    biases: Sequence[Bias],
) -> Iterator[Convention]:
    """Yield the plausible combinations, most common first. `layouts` holds (layout, m)."""
    is_one_unit = len(sizes) == 2 and sizes[-1] == 1
    label_forms = [(Labels.TARGETS, False), (Labels.TARGETS, True)]
    if sizes[-1] > 1:
        label_forms[1:] = [
            (labels, flat) for flat in (True, False) for labels in (Labels.FROM_0, Labels.FROM_1)
        ]
    if is_one_unit and Packing.SEPARATE in packings:
        packings = [*packings, Packing.VECTOR]
    for (layout, m), packing, bias in product(layouts, packings, biases):
        is_columns, is_merged = layout is Layout.COLUMNS, bias is Bias.MERGED
        is_unrolled = packing in (Packing.BY_COLUMNS, Packing.BY_ROWS)
        if (
            (bias is Bias.SCALAR and not is_one_unit)
            or (bias is Bias.COLUMN and not is_columns)
            or (bias is Bias.ROW and layout is not Layout.ROWS)
            or (bias is Bias.NONE and is_unrolled)
        ):
            continue
        is_usually_inputs_first = is_one_unit or (layout is Layout.ROWS and not is_merged)
        orientations = [is_usually_inputs_first, not is_usually_inputs_first][
            : 1 if packing is Packing.VECTOR or is_unrolled else 2
        ]
        for is_inputs_first, has_ones, (labels, is_flat_y) in product(
            orientations, (False, True)[: 1 + is_merged], label_forms
        ):
            yield Convention(sizes, m, layout, labels, is_flat_y, is_inputs_first, bias, packing, has_ones)
