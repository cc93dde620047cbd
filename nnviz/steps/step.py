"""One step of the algorithm: its symbolic formula, numeric lines and explanation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import N_, _
from nnviz.nn.layers import Dense
from nnviz.nn.mistakes import MISTAKES, get_formula_terms
from nnviz.nn.objective import ignore_float_errors
from nnviz.nn.parameters import Unit, Weight
from nnviz.nn.propagation import Propagation
from nnviz.nn.step_kinds import Phase, StepKind
from nnviz.notation.mistake_texts import get_mistake_fix, get_mistake_title
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import format_number_markup
from nnviz.notation.symbols import Expression, Quantity, Symbol
from nnviz.project.project import Project

PHASES = {
    Phase.FORWARD: N_("Forward"),
    Phase.COST: N_("Cost"),
    Phase.BACKWARD: N_("Backward"),
    Phase.GRADIENT: N_("Gradient"),
    Phase.UPDATE: N_("Update"),
}
MAX_TERMS = 5  # a longer sum shows only its largest terms


class StepKey(NamedTuple):
    """Identifies a step by `kind`, layer `l` and unit `j` (None for all)."""

    kind: StepKind
    l: int = 0
    j: int | None = None


class Value(NamedTuple):
    """A scalar in a formula. `name` is its symbol, and `target` is the weight or unit to highlight."""

    value: float
    name: Expression
    target: Weight | Unit | None = None
    needs_parentheses: bool = False  # applies if the value is negative or has an exponent

    @property
    def markup(self) -> str:
        text = format_number_markup(self.value)
        return f"({text})" if self.needs_parentheses and (self.value < 0 or "×" in text) else text


class Matrix(NamedTuple):
    """A matrix in a formula. `target(row, column)` returns the weight or unit to highlight."""

    values: Array
    name: Expression
    target: Callable[[int, int], Weight | Unit] | None = None
    dropped_row: int | None = None  # index of the row to strike through


type FormulaItem = Expression | Value | Matrix
Line = Sequence[FormulaItem]


class ActivationCurve(NamedTuple):
    """The `z` values to mark on the graph of an activation function or of its derivative."""

    activation: str
    z: Array
    is_derivative: bool = False


@dataclass(frozen=True)
class Step:
    step_key: StepKey
    title: str
    formula: Expression
    lines: Sequence[Line]
    explanation: str
    curve: ActivationCurve | None = None
    unit: Unit | None = None  # in a layer that is not dense, the unit whose numbers are shown


class Trace:
    """The forward pass of one example, and its backward pass unless `y` is None. Vectors are columns."""

    @ignore_float_errors
    def __init__(self, project: Project, x: Array, y: Array | None) -> None:
        network = project.network
        propagation = Propagation(network.weights, network.architecture, 1, project.mistakes)
        propagation.forward(np.concatenate([[1.0], x])[:, None])
        if y is not None:
            propagation.backward(y[:, None])
        self._read_results(project, propagation, y, is_training=False)

    @ignore_float_errors
    def _read_results(
        self, project: Project, propagation: Propagation, y: Array | None, *, is_training: bool
    ) -> None:
        self.project, self.propagation, self.is_training = project, propagation, is_training
        self.architecture, self.L, self.theta = propagation.architecture, propagation.L, project.network.theta
        self.terms = get_formula_terms(project.mistakes)
        self.z, self.a, self.delta = propagation.z, propagation.a, propagation.delta
        self.h, self.y = self.a[self.L], None if y is None else y[:, None]
        if self.y is not None:
            self.cost = float(propagation.compute_costs(self.y).sum())

    @classmethod
    @ignore_float_errors
    def from_batch(cls, project: Project, batch: Propagation, column: int, y: Array) -> Trace:
        """Trace one example of a training `batch`, with that batch's dropout masks and statistics."""
        trace = object.__new__(cls)
        trace._read_results(project, batch.extract_example(column), y, is_training=True)
        return trace

    @classmethod
    def from_row(cls, project: Project, row: int, probe: Array | None = None) -> Trace:
        """Trace `row` of the dataset or, if it is passed, the unpreprocessed input `probe` with no target."""
        if probe is not None:
            return cls(project, project.data.preprocessor.transform_rows(probe[None])[0], None)
        return cls(project, project.data.get_inputs([row])[0], project.data.Y[row])

    def get_activations(self, l: int) -> Array:
        """Return a⁽ˡ⁾ without its bias unit."""
        return self.a[l] if l == self.L else self.a[l][1:]

    @property
    def error_scale(self) -> float:
        """The displayed error divided by `delta`: 1/m in a notation that averages at the output error."""
        return get_notation().get_scale(Quantity.ERROR, self.project.data.m)

    def get_errors(self, l: int) -> Array:
        """Return δ⁽ˡ⁾ as the active notation defines it."""
        return self.delta[l] * self.error_scale

    def is_dense(self, l: int) -> bool:
        """Return whether layer `l`, for l = 2 … L, is fully connected."""
        return isinstance(self.architecture.layers[l - 2], Dense)

    def get_activation_name(self, l: int) -> str:
        return self.architecture.get_activation(l)


def describe_active_mistakes(project: Project, *mistakes: str) -> str:
    """Return the explanation of those `mistakes` that are active in `project`, or "" if none is."""
    active_mistakes = [MISTAKES[name] for name in mistakes if name in project.mistakes]
    sentences = [
        _("Switched on: {title}.").format(title=get_mistake_title(mistake.id)) for mistake in active_mistakes
    ]
    if len(active_mistakes) == 1 and active_mistakes[0].is_for_loss(project.network.architecture.loss):
        sentences.append(get_mistake_fix(active_mistakes[0].id))
    return " ".join(sentences)


def get_item_expression(item: FormulaItem) -> Expression:
    """Return the symbolic form of `item`."""
    return item.name if isinstance(item, Value | Matrix) else item


def transpose_matrix(matrix: Matrix, name: Expression | None = None) -> Matrix:
    """Return the transpose of `matrix`. Its default `name` is that of `matrix` with a superscript T."""
    target = matrix.target
    return Matrix(
        matrix.values.T,
        t"({matrix.name})^{{T}}" if name is None else name,
        target and (lambda row, column: target(column, row)),
    )


def orient_matrix(matrix: Matrix) -> Matrix:
    """Transpose `matrix`, which has a row for each unit, if the active notation writes row vectors."""
    return transpose_matrix(matrix, matrix.name) if get_notation().is_source_index_first else matrix


def order_factors[T](left: T, right: T) -> tuple[T, T]:
    """Return the factors of a product of column vectors, reversed if the notation writes row vectors."""
    return (right, left) if get_notation().is_source_index_first else (left, right)


def group_factor(expression: Expression) -> Expression:
    """Parenthesize `expression` if the active notation writes it as a quotient, such as ∂J/∂W."""
    is_quotient = isinstance(expression, Symbol | Quantity) and "/" in get_notation().format_markup(
        expression
    )
    return t"({expression})" if is_quotient else expression


def format_output_alias(trace: Trace, quantity: Quantity, l: int, j: int | None) -> str:
    """Return the markup "scores = " if the course has such a name for `quantity` of layer `l`, or ""."""
    alias = get_notation().output_aliases.get(quantity)
    return f"{alias}{f'_{{{j}}}' if j else ''} = " if alias and l == trace.L else ""


def build_vector_item(
    quantity: Quantity, l: int, values: Array, j: int | None = None, first_index: int = 1
) -> Value | Matrix:
    """Return the vector of layer `l`, or its entry for unit `j`. Row 0 is unit `first_index`."""
    if j is None:
        return orient_matrix(
            Matrix(values, Symbol(quantity, l), lambda row, _column: Unit(l, row + first_index))
        )
    return Value(float(values[j - first_index, 0]), Symbol(quantity, l, j), Unit(l, j))


def build_weight_matrix(name: Expression, l: int, values: Array, j: int | None = None) -> Matrix:
    """Return `values`, shaped like Θ⁽ˡ⁾, as a formula item; with `j`, only the row of unit j."""
    rows = values if j is None else values[j - 1 : j]
    return Matrix(rows, name, lambda row, i: Weight(l, row + (j or 1), i))


def to_factor(item: Value | Matrix) -> Value | Matrix:
    return item._replace(needs_parentheses=True) if isinstance(item, Value) else item


def build_product_sum(
    products: Array, get_factors: Callable[[int], tuple[Value, Value]]
) -> list[FormulaItem]:
    """Return the items of a·b + c·d + …, where `get_factors(k)` returns the factors of `products[k]`."""
    visible_indices = np.arange(len(products))
    if len(products) > MAX_TERMS:
        visible_indices = np.sort(np.argsort(-np.abs(products), kind="stable")[: MAX_TERMS - 2])
    items: list[FormulaItem] = []
    for k in visible_indices:
        left, right = get_factors(int(k))
        items += [" + ", to_factor(left)] if items else [left]
        items += ["·", to_factor(right)]
    if len(visible_indices) < len(products):
        items += [" + ⋯"]
    return items


def elide_indices(count: int, max_count: int) -> list[int | None]:
    """Return at most `max_count` entries of range(`count`), with None marking the omitted indices."""
    return list(range(count)) if count <= max_count else [*range(max_count - 2), None, count - 1]
