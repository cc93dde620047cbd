"""`Notation`: how one course writes the symbols, arrays and hyperparameters of a network."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.settings import Settings
from nnviz.notation.latex import to_latex
from nnviz.notation.markup import to_plain_text
from nnviz.notation.symbols import (
    BIAS_QUANTITIES,
    MATRIX_QUANTITIES,
    Expression,
    Quantity,
    Symbol,
    flatten_expression,
    parse_placeholders,
)

_SUM_QUANTITIES = (
    Quantity.ERROR,
    Quantity.ACTIVATION_GRADIENT,
    Quantity.ACCUMULATOR,
    Quantity.BIAS_ACCUMULATOR,
)


@dataclass(frozen=True, eq=False)
class Notation:
    """The conventions of one course. The defaults are those of the stored values."""

    id: str
    title: str  # untranslated
    letters: dict[Quantity, str]  # markup for every Quantity
    identifiers: dict[Quantity, str]  # the variable name of every Quantity
    array_letters: Mapping[Quantity, str] = field(default_factory=dict)  # overrides for a whole layer
    output_aliases: Mapping[Quantity, str] = field(default_factory=dict)  # other names in the last layer

    layer_offset: int = 0  # added to the layer of a unit, where the input layer is 1
    matrix_layer_offset: int = 0  # added to the layer of a matrix, which is its source layer
    layer_format: str = "^{(#)}"  # markup, with # for the layer number
    has_input_layer: bool = True  # if false, the activations of the first layer are written as the input

    has_bias_vector: bool = False  # whether b is separate, not column 0 of the matrix
    is_source_index_first: bool = False  # whether W is inputs × units, so that activations are row vectors
    has_example_columns: bool = False  # whether X and b are columns in code; else X has rows and b is flat

    is_error_averaged: bool = False  # whether 1/m enters at the output error, not at the gradient
    is_penalty_averaged: bool = True  # (λ/2m) ΣW², not ½ reg ΣW²
    # "sum": v ← βv + g, step −αv. "average": v ← βv + (1 − β)g, step −αv. "step": v ← βv − αg, step +v.
    momentum_form: Literal["sum", "average", "step"] = "sum"
    # "norm_of_sum": ‖a − b‖/‖a + b‖. "sum_of_norms": ‖a − b‖/(‖a‖ + ‖b‖).
    # "max_entry": the largest |a − b|/max(1e-8, |a| + |b|).
    check_ratio: Literal["norm_of_sum", "sum_of_norms", "max_entry"] = "norm_of_sum"
    check_epsilon: float = 1e-4
    check_threshold: float = 1e-9  # the ratio below which the course calls a gradient right

    @property
    def first_unit_index(self) -> int:
        """The index of the first displayed unit of an input or hidden layer: 0 if it has a bias unit."""
        return int(self.has_bias_vector)

    def format_markup(self, expression: Expression) -> str:
        return "".join(
            part if isinstance(part, str) else self._format_symbol(part)
            for part in flatten_expression(expression)
        )

    def format_text(self, expression: Expression) -> str:
        return to_plain_text(self.format_markup(expression))

    def format_latex(self, expression: Expression) -> str:
        return to_latex(self.format_markup(expression))

    def format_identifier(self, quantity: Quantity, layer: int | None = None) -> str:
        """Return the variable name for `quantity`, or for its stored `layer`, such as D1 or dW1."""
        return (
            f"{self.identifiers[quantity]}{'' if layer is None else self.get_layer_number(quantity, layer)}"
        )

    def expand_text(self, prose: str) -> str:
        """Replace each placeholder in `prose`, such as @cost or @weight[1,2,0], by plain text."""
        return "".join(p if isinstance(p, str) else self.format_text(p) for p in parse_placeholders(prose))

    def expand_latex(self, latex: str) -> str:
        """Replace each placeholder in the LaTeX formula `latex` by a LaTeX group."""
        parts = parse_placeholders(latex)
        return "".join(p if isinstance(p, str) else f"{{{self.format_latex(p)}}}" for p in parts)

    @cached_property
    def prose_symbols(self) -> dict[str, str]:
        """The plain text of each placeholder without indices, for `i18n.set_symbols`."""
        symbols = {quantity.name.lower(): self.format_text(quantity) for quantity in Quantity}
        weight, error = symbols["weight"], symbols["error"]
        output_error = self.format_text(Symbol(Quantity.ERROR, "L"))
        output = Quantity.OUTPUT if self.output_aliases else Symbol(Quantity.ACTIVATION, "L")
        return symbols | {
            "output_activation": self.format_text(output),
            "output_error": self.output_aliases.get(Quantity.ERROR, output_error),
            "weighted_error": f"{error}·{weight}ᵀ" if self.is_source_index_first else f"{weight}ᵀ{error}",
        }

    def get_layer_number(self, quantity: Quantity, layer: int) -> int:
        """Return the displayed number of the stored `layer` in a symbol of `quantity`."""
        return layer + (self.matrix_layer_offset if quantity in MATRIX_QUANTITIES else self.layer_offset)

    def split_matrix(self, matrix: Array) -> tuple[Array, Array | None]:
        """Return views of the course's W and b in `matrix`, shaped like Θ. b is None if it is in W."""
        if not self.has_bias_vector:
            return matrix, None
        W = matrix[:, 1:].T if self.is_source_index_first else matrix[:, 1:]
        return W, matrix[:, :1] if self.has_example_columns else matrix[:, 0]

    def join_matrix(self, W: Array, b: Array | None) -> Array:
        """Invert `split_matrix`. `b` may be a row, a column or flat."""
        return W if b is None else np.column_stack([b.ravel(), W.T if self.is_source_index_first else W])

    def to_named_arrays(self, quantity: Quantity, matrices: Mapping[int, Array]) -> dict[str, Array]:
        """Return {"W1": …, "b1": …, …} for the `matrices` of the weights or the gradient, by stored layer."""
        return {
            self.format_identifier(part_quantity, l): part
            for l, matrix in matrices.items()
            for part_quantity, part in zip((quantity, BIAS_QUANTITIES[quantity]), self.split_matrix(matrix))
            if part is not None
        }

    def from_named_arrays(self, quantity: Quantity, arrays: Mapping[str, Array]) -> dict[int, Array]:
        """Invert `to_named_arrays`, up to the first missing matrix. Raise KeyError for a missing bias."""
        matrices: dict[int, Array] = {}
        while (name := self.format_identifier(quantity, l := len(matrices) + 1)) in arrays:
            bias_name = self.format_identifier(BIAS_QUANTITIES[quantity], l)
            matrices[l] = self.join_matrix(arrays[name], arrays[bias_name] if self.has_bias_vector else None)
        return matrices

    def orient_batch(self, values: Array) -> Array:
        """Convert between units × examples, as `Propagation` stores `values`, and the course's layout."""
        return values if self.has_example_columns else values.T

    def get_scale(self, quantity: Quantity, m: int, settings: Settings | None = None) -> float:
        """Return the course's value of `quantity` divided by the stored value, for `m` training examples.

        Only the learning rate needs `settings`.
        """
        if quantity in _SUM_QUANTITIES and self.is_error_averaged:
            return 1 / m
        if quantity == Quantity.REGULARIZATION and not self.is_penalty_averaged:
            return 1 / m
        if quantity == Quantity.LEARNING_RATE and self.momentum_form == "average":
            assert settings
            return round(1 / (1 - settings.beta1), 12) if settings.optimizer == "momentum" else 1.0
        return 1.0

    def _format_symbol(self, symbol: Symbol) -> str:
        """Return the markup of `symbol`. A comma separates its row and column if either exceeds 9."""
        quantity, layer, row, column = symbol
        if self.has_bias_vector and column == 0 and quantity in BIAS_QUANTITIES:
            quantity, column = BIAS_QUANTITIES[quantity], None
        elif not self.has_bias_vector and quantity in BIAS_QUANTITIES.values():
            row, column = row or "j", 0
        elif not self.has_input_layer and (quantity, layer) == (Quantity.ACTIVATION, 1):
            quantity, layer = Quantity.INPUT, None
        letter, subscript = self.letters[quantity], ""
        if indices := [index for index in (row, column) if index is not None]:
            if self.is_source_index_first:
                indices.reverse()
                if column is None and quantity in BIAS_QUANTITIES:  # the weights of one unit are a column
                    indices.insert(0, ":,")
            has_long_index = any(isinstance(index, int) and index > 9 for index in indices)
            separator = "," if has_long_index and column is not None else ""
            subscript = f"_{{{separator.join(map(str, indices))}}}"
        elif layer is not None:
            letter = self.array_letters.get(quantity, letter)
        if layer is None:
            return letter + subscript
        layer_markup = self._format_layer(quantity, layer)
        return letter + (subscript + layer_markup if layer_markup[0] == "^" else layer_markup + subscript)

    def _format_layer(self, quantity: Quantity, layer: int | str) -> str:
        """Return the markup of `layer`. A variable, as in "l" or "L−1", counts layers as the course does."""
        if isinstance(layer, int):
            return self.layer_format.replace("#", str(self.get_layer_number(quantity, layer)))
        variable, *offsets = re.findall(r"[A-Za-z]+|[+-]\d+", layer.replace("−", "-"))
        offset = self.get_layer_number(quantity, sum(map(int, offsets))) - self.layer_offset
        layer_format = self.layer_format if self.layer_format[0] == "^" else "^{(#)}"
        return layer_format.replace("#", f"{variable}{offset:+}".replace("-", "−") if offset else variable)
