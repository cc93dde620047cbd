"""Map a variable's name and shape to the quantities that it can denote."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.grading.course_names import parse_answer_names
from nnviz.grading.solution import DELTA_BIAS_ROWS, MAX_EXAMPLE_GRADIENT_SIZE, Quantity, Solution
from nnviz.i18n import _
from nnviz.nn.parameters import pack_matrices, split_layers, unroll_matrices
from nnviz.notation import symbols
from nnviz.notation.notation import Notation

COST_NAMES = ("j", "cost", "jval", "loss")
_UNROLLED_NAMES = ("grad", "gradient", "gradvec", "gradientvec", "dvec", "d")
_OUTPUT_NAMES = ("h", "hx", "htheta", "hthetax", "yhat", "al", "output", "fwb", "probs")
_LAST_LAYER_NAMES = {
    **dict.fromkeys(("zl", "scores", "logits"), Quantity.Z),
    **dict.fromkeys(("dzl", "dscores", "deltal"), Quantity.DELTA),
}
_SETTING_INDICES = {
    **dict.fromkeys(("lambda", "lam", "lambd", "lmbda", "λ"), 0),
    "reg": 0,
    **dict.fromkeys(("alpha", "α", "eta", "η", "lr", "learningrate"), 1),
    **{"m": 2, "l": 3, "n": 4, "inputlayersize": 4, "hiddenlayersize": 5, "k": -1, "numlabels": -1},
}
_COLUMN_SLICES = {"theta": slice(None), "w": slice(1, None), "b": slice(1)}
_UPDATE_AFFIX = re.compile(r"new|updated?|next|after")


class Binding(NamedTuple):
    """One interpretation of a variable: the flat index in `quantity` of each of its entries."""

    quantity: Quantity
    layer: int
    indices: Array
    is_single_example: bool = False  # `indices` are those of example 0


class NameResolver:
    """Resolves names to bindings. `layer_offset` is 1 if the first hidden layer is numbered 1, else 0."""

    def __init__(self, solution: Solution, variables: Mapping[str, Array], layer_offset: int) -> None:
        self.solution, self.layer_offset = solution, layer_offset
        self.sizes, self.m = solution.objective.sizes, solution.objective.m
        self.weight_indices = split_layers(np.arange(solution.objective.D.size), self.sizes)
        self.keys = parse_answer_names(variables.keys(), solution.notation, len(self.sizes))
        matrices = {self.keys[name].text: matrix for name, matrix in variables.items()}
        self.is_transposed = solution.notation.is_source_index_first or any(
            _is_transpose(matrices[f"w{l}"], theta[:, 1:])
            for l, theta in solution.project.network.theta.items()
            if f"w{l}" in matrices
        )

    def find_bindings(self, name: str, shape: tuple[int, ...]) -> list[Binding] | None:
        """Return the bindings that fit `shape`, most likely first, or None if `name` is unknown."""
        key, size = self.keys[name].text, shape[0] * shape[1]
        if key in COST_NAMES or (key in ("", "ans") and size == 1):
            if size > 1:
                message = _(
                    "@cost must be one number, but yours has {count:,}. Sum over the examples and outputs."
                )
                raise InputError(message.format(count=size))
            return [Binding(Quantity.COST, 0, np.zeros(1, int))]
        if key in (*_UNROLLED_NAMES, "", "ans"):
            return self._bind_unrolled_gradient(shape)
        if key in _OUTPUT_NAMES:
            return self._bind_units(Quantity.ACTIVATION, len(self.sizes), shape)
        if key in _LAST_LAYER_NAMES:
            return self._bind_units(_LAST_LAYER_NAMES[key], len(self.sizes), shape)
        if key == "reg" and self.solution.notation.is_penalty_averaged:  # reg is not this course's λ
            return None
        if key in ("dw", "db", "w", "b") and len(self.sizes) == 2:
            key += "1"
        if match := re.fullmatch(r"([a-z]+)(\d{1,2})([a-z]*)", key):
            return self._bind_layer(name, match[1] + match[3], int(match[2]), shape)
        return self._bind_problem(key, shape)

    def _bind_layer(self, name: str, stem: str, l: int, shape: tuple[int, ...]) -> list[Binding] | None:
        unit_layer = l + self.layer_offset
        if stem in ("z", "a", "dz"):
            quantity = {"z": Quantity.Z, "a": Quantity.ACTIVATION, "dz": Quantity.DELTA}[stem]
            return self._bind_units(quantity, unit_layer, shape)
        if stem == "delta":
            deltas = self._bind_units(Quantity.DELTA, unit_layer, shape)
            accumulators = self._bind_weights(Quantity.ACCUMULATOR, l, "theta", shape)
            return (accumulators or deltas) if name[0].isupper() else (deltas or accumulators)
        if match := re.fullmatch(r"sum(?:d|nabla)(w|b)", stem):
            return self._bind_weights(Quantity.ACCUMULATOR, l, match[1], shape)
        if stem in ("nablaw", "nablab"):
            return self._bind_nabla(l, stem[-1], shape)
        if match := re.fullmatch(r"(?:d|grad|nabla)(theta|w|b|)|(theta|w|b)grad(?:ient)?", stem):
            part = match[1] or match[2] or "theta"
            bindings = self._bind_weights(Quantity.GRADIENT, l, part, shape)
            if stem == "d" and name[0].islower():  # code often names δ⁽²⁾ and δ⁽³⁾ d2 and d3
                return bindings + self._bind_units(Quantity.DELTA, unit_layer, shape)
            if part == "theta" and not bindings:
                raise InputError(self._describe_gradient_shape(l, shape))
            return bindings
        if (part := _UPDATE_AFFIX.sub("", stem)) in _COLUMN_SLICES:
            updates = [
                binding._replace(indices=binding.indices + offset)
                for binding in self._bind_weights(Quantity.UPDATE, l, part, shape)
                for offset in (0, self.solution.objective.D.size)
            ]
            if part != stem:
                return updates
            # CS231n keys its gradients like its parameters.
            gradients = self._bind_weights(Quantity.GRADIENT, l, part, shape) if part != "theta" else []
            is_gradient_key = self.solution.notation.is_error_averaged
            return self._bind_weights(Quantity.THETA, l, part, shape) + updates + gradients * is_gradient_key
        if stem == "x":
            return self._bind_examples(Quantity.INPUT, 0, [[l]] if l <= self.sizes[0] else [], shape)
        return None

    def _bind_nabla(self, l: int, part: str, shape: tuple[int, ...]) -> list[Binding]:
        """Bind to the gradient. In Nielsen's code it is also one example's, or their sum, with no penalty."""
        bindings = self._bind_weights(Quantity.GRADIENT, l, part, shape)
        bindings += self._bind_weights(Quantity.ACCUMULATOR, l, part, shape)
        if bindings and 1 < self.m <= MAX_EXAMPLE_GRADIENT_SIZE / self.solution.objective.D.size:
            indices = bindings[0].indices * self.m
            bindings.append(Binding(Quantity.ACCUMULATOR, 1, indices, is_single_example=True))
        return bindings

    def _bind_problem(self, key: str, shape: tuple[int, ...]) -> list[Binding] | None:
        data, output_count = self.solution.project.data, self.sizes[-1]
        if key in _SETTING_INDICES:
            index = _SETTING_INDICES[key] % (4 + len(self.sizes))
            return [Binding(Quantity.SETTING, 0, np.array([index]))] if shape == (1, 1) else []
        if key == "nnparams":
            indices = unroll_matrices(self.weight_indices.values())
            return [Binding(Quantity.THETA, 0, indices)] if _is_vector(shape, indices.size) else []
        if key == "x":
            return [
                binding
                for layer, count in enumerate((self.sizes[0], data.values.shape[1]))
                for binding in self._bind_examples(
                    Quantity.INPUT, layer, [range(1, count + 1), range(count + 1)], shape
                )
            ]
        if key in ("y", "target"):
            rows = [range(output_count)]
            bindings = [item for k in (0, 1) for item in self._bind_examples(Quantity.TARGET, k, rows, shape)]
            if data.classes or (output_count > 1 and data.task != "values"):
                label_rows = [[0], [1], [2]] if output_count > 1 else [[2]]
                bindings += self._bind_examples(Quantity.LABEL, 0, label_rows, shape)
            return bindings
        return None

    def _bind_units(self, quantity: Quantity, l: int, shape: tuple[int, ...]) -> list[Binding]:
        if l == 1 and quantity is Quantity.ACTIVATION:
            return self._bind_problem("x", shape) or []
        if not 2 <= l <= len(self.sizes):
            return []
        bias_count = DELTA_BIAS_ROWS if quantity is Quantity.DELTA else 1
        rows = list(range(bias_count, bias_count + self.sizes[l - 1]))
        with_bias = [[bias, *rows] for bias in range(bias_count) if l < len(self.sizes)]
        return self._bind_examples(quantity, l, [rows, *with_bias], shape)

    def _bind_examples(
        self, quantity: Quantity, layer: int, row_sets: Iterable[Iterable[int]], shape: tuple[int, ...]
    ) -> list[Binding]:
        """Bind to all examples, in columns or in rows, or to a single example."""
        all_example_bindings, single_example_bindings = [], []
        for rows in row_sets:
            indices = np.array(list(rows))[:, None] * self.m + np.arange(self.m)
            all_example_bindings += [
                Binding(quantity, layer, v.ravel()) for v in (indices, indices.T) if v.shape == shape
            ]
            if self.m > 1 and _is_vector(shape, len(indices)):
                single_example_bindings.append(
                    Binding(quantity, layer, indices[:, 0], is_single_example=True)
                )
        return all_example_bindings + single_example_bindings

    def _bind_weights(self, quantity: Quantity, l: int, part: str, shape: tuple[int, ...]) -> list[Binding]:
        if l not in self.weight_indices:
            return []
        indices = self.weight_indices[l][:, _COLUMN_SLICES[part]]
        layouts = (
            [indices] if part != "w" else [indices.T, indices] if self.is_transposed else [indices, indices.T]
        )
        for layout in layouts:
            if layout.shape == shape:
                return [Binding(quantity, 0, layout.ravel())]
        return [Binding(quantity, 0, unroll_matrices([indices]))] if _is_vector(shape, indices.size) else []

    def _bind_unrolled_gradient(self, shape: tuple[int, ...]) -> list[Binding]:
        notation, indices = self.solution.notation, unroll_matrices(self.weight_indices.values())
        if notation.has_bias_vector:  # W1, b1, W2, …, each by rows
            parts = notation.to_named_arrays(symbols.Quantity.GRADIENT, self.weight_indices)
            indices = pack_matrices(parts.values())
        if _is_vector(shape, indices.size):
            return [Binding(Quantity.GRADIENT, 0, indices)]
        layers = [l for l, matrix in self.weight_indices.items() if matrix.shape == shape]
        if len(layers) == 1:
            return self._bind_weights(Quantity.GRADIENT, layers[0], "theta", shape)
        raise InputError(
            _(
                "This gradient is {shape}, but the network has {count:,} weights, biases included. "
                "Give them all in one row or column, or name the matrices {names}, …."
            ).format(shape=format_shape(shape), count=indices.size, names=format_gradient_names(notation))
        )

    def _describe_gradient_shape(self, l: int, shape: tuple[int, ...]) -> str:
        if l not in self.weight_indices:
            message = _(
                "This network has no D{l}. Number the gradient’s matrices like @weight, from 1 to {last}."
            )
            return message.format(l=l, last=len(self.weight_indices))
        return _(
            "D{l} is {shape}, but it must be {0}×{1} like Theta{l}: "
            "a row for each unit of the next layer, and the bias in the first column."
        ).format(*self.weight_indices[l].shape, l=l, shape=format_shape(shape))


def format_gradient_names(notation: Notation) -> str:
    """Return the names of the first two arrays of the gradient: "D1, D2" or "dW1, db1"."""
    second = (
        (symbols.Quantity.BIAS_GRADIENT, 1) if notation.has_bias_vector else (symbols.Quantity.GRADIENT, 2)
    )
    return (
        f"{notation.format_identifier(symbols.Quantity.GRADIENT, 1)}, {notation.format_identifier(*second)}"
    )


def format_shape(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))


def _is_vector(shape: tuple[int, ...], size: int) -> bool:
    return shape in ((1, size), (size, 1))


def _is_transpose(actual: Array, expected: Array) -> bool:
    """Return whether `actual` is a matrix, not a vector, closer to `expected.T` than to `expected`."""
    if min(expected.shape) == 1 or actual.shape != expected.T.shape:
        return False
    return (
        actual.shape != expected.shape or np.abs(actual - expected.T).sum() < np.abs(actual - expected).sum()
    )
