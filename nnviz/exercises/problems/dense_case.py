"""A small dense network with examples: how it is drawn, and its propagation."""

from dataclasses import replace
from functools import cached_property
from random import Random

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset
from nnviz.errors import InputError
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.problems.numbers import build_given_line, build_item, draw_tenths
from nnviz.exercises.variant import Givens
from nnviz.i18n import _
from nnviz.nn.activations import ACTIVATIONS, Activation
from nnviz.nn.architecture import Architecture
from nnviz.nn.network import Network
from nnviz.nn.parameters import add_bias_column
from nnviz.nn.propagation import Propagation
from nnviz.nn.regularization import Penalty
from nnviz.nn.settings import Settings
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.notations import get_notation
from nnviz.notation.symbols import Quantity, Symbol, parse_formula
from nnviz.project.project import Project
from nnviz.steps.parameters import build_parameter_items
from nnviz.steps.sequence import StepSequence
from nnviz.steps.step import Line, Matrix, Step, StepKey, orient_matrix

MAX_WEIGHTS, MAX_WEIGHT_LAYERS, MAX_UNITS = 60, 3, 6
MIN_ABS_Z = 0.1
_MAX_ABS_Z = {"sigmoid": 2.2, "tanh": 1.4, "softmax": 2.2}  # beyond these, g′ is below about 0.1 or 0.2
_MAX_UNBOUNDED_Z = 3.0
_MAX_UNIT_ATTEMPTS = 200


class DenseCase:
    """The network, examples and hyperparameters in `givens`, after both passes. Examples are columns."""

    def __init__(self, givens: Givens) -> None:
        self.notation = get_notation()
        self.network = Network(givens["theta"], givens["activation"], givens["output"], givens["cost"])
        self.architecture, self.theta, self.L = self.network.architecture, self.network.theta, self.network.L
        self.X, self.Y = (np.atleast_2d(np.asarray(givens[key], float)) for key in ("x", "y"))
        self.m = len(self.X)
        self.settings = Settings(alpha=givens["alpha"], lam=givens["lambda"], penalty=givens["penalty"])
        weights = self.network.weights
        self.penalty = Penalty(weights, self.network.sizes, self.settings.lam, self.m, self.settings.penalty)
        self.propagation = Propagation(weights, self.architecture, self.m)
        self.propagation.forward(add_bias_column(self.X).T)
        self.propagation.backward(self.Y.T)

    def build_project(self) -> Project:
        data = Dataset.from_arrays(
            self.X, self.Y, "values" if self.architecture.output == "linear" else "bits"
        )
        return Project(self.network, data, self.settings, notation=self.notation.id)

    @cached_property
    def step_sequence(self) -> StepSequence:
        return StepSequence(self.build_project()).with_notation(self.notation)

    def build_steps(self, l: int, *kinds: StepKind, line_index: int | None = None) -> list[Step]:
        """Return the steps of `kinds` in layer `l` for every example; with `line_index`, only that line."""
        sequence, keys = self.step_sequence, [StepKey(kind, l) for kind in kinds]
        steps = [sequence[index] for index in range(len(sequence)) if sequence.locate_step(index)[1] in keys]
        return steps if line_index is None else [replace(s, lines=[s.lines[line_index]]) for s in steps]

    def get_activation(self, l: int) -> Activation:
        return ACTIVATIONS[self.architecture.get_activation(l)]

    def get_name(self, quantity: Quantity, l: int | None = None) -> str:
        return self.notation.format_identifier(quantity, l)

    def to_answer(self, values: Array) -> Array:
        """Convert units × examples to a vector, or to the notation's matrix if both exceed 1."""
        return np.array(values.ravel() if 1 in values.shape else self.notation.orient_batch(values))

    def from_answer(self, answer: Array) -> Array:
        """Invert `to_answer`."""
        return self.notation.orient_batch(answer) if answer.ndim == 2 else answer.reshape(-1, self.m)

    def build_example_item(self, quantity: Quantity, rows: Array) -> Matrix:
        if self.m == 1:
            return orient_matrix(Matrix(rows.T, quantity))
        return Matrix(self.notation.orient_batch(rows.T), self.get_name(quantity))

    def build_given_lines(self, *quantities: Quantity) -> list[Line]:
        """Return lines with the weights, the inputs, `quantities` (y, λ, α, m) and each g."""
        settings, notation = self.settings, self.notation
        scalars = {
            Quantity.REGULARIZATION: settings.lam * notation.get_scale(Quantity.REGULARIZATION, self.m),
            Quantity.LEARNING_RATE: settings.alpha,
            Quantity.EXAMPLE_COUNT: self.m,
        }
        examples = [self.build_example_item(Quantity.INPUT, self.X)] + [
            build_item(q, scalars[q]) if q in scalars else self.build_example_item(q, self.Y)
            for q in quantities
        ]
        lines: list[Line] = [
            build_given_line(*build_parameter_items(notation, Quantity.WEIGHT, l, theta))
            for l, theta in self.theta.items()
        ]
        lines.append(build_given_line(*examples))
        g, z = Quantity.ACTIVATION_FUNCTION, Quantity.WEIGHTED_INPUT
        formulas = {l: self.get_activation(l).formula for l in range(2, self.L + 1)}
        if len(set(formulas.values())) == 1:
            return [*lines, [t"{g}({z}) = {parse_formula(formulas[2])}"]]
        for l, formula in formulas.items():
            a_l, z_l = Symbol(Quantity.ACTIVATION, l), Symbol(z, l)
            lines.append([t"{a_l} = {g}({z_l}),\u2003{g}({z}) = {parse_formula(formula)}"])
        return lines

    def describe_layout(self) -> str:
        notation = self.notation
        if not notation.has_bias_vector:
            text = _("Each row of @weight holds one unit’s weights, with its bias first.")
        elif notation.is_source_index_first:
            text = _("Each column of @weight holds one unit’s weights.")
        else:
            text = _("Each row of @weight holds one unit’s weights.")
        if self.m > 1:
            text += " " + (
                _("Each example is a column.")
                if notation.has_example_columns
                else _("Each example is a row.")
            )
        return text


def check_architecture(architecture: Architecture) -> None:
    """Raise `InputError` unless `architecture` is dense and small enough for hand calculation."""
    if (
        not architecture.is_dense
        or len(architecture.layers) > MAX_WEIGHT_LAYERS
        or architecture.weight_count > MAX_WEIGHTS
        or max(architecture.sizes) > MAX_UNITS
    ):
        raise InputError(
            _(
                "The {sizes} network is too large for hand calculation. Use dense layers only: up to "
                "{layers} hidden layers, {units} units in a layer, and {weights} weights."
            ).format(
                sizes="-".join(map(str, architecture.sizes)),
                layers=MAX_WEIGHT_LAYERS - 1,
                units=MAX_UNITS,
                weights=MAX_WEIGHTS,
            )
        )


def draw_dense_givens(
    rng: Random, options: ExerciseOptions, default_sizes: tuple[int, ...], m: int = 1
) -> Givens | None:
    """Draw the weights and `m` examples. Return None if a unit cannot avoid saturation on these inputs."""
    architecture = options.architecture or Architecture.from_sizes(
        default_sizes, "sigmoid", "sigmoid", "cross-entropy"
    )
    check_architecture(architecture)
    X = draw_tenths(rng, (m, architecture.sizes[0]), 4, 15)
    if len(np.unique(np.abs(X))) < min(X.size, 4):  # equal inputs would hide a mix-up of indices
        return None
    a, thetas = X, []
    for l, unit_count in enumerate(architecture.sizes[1:], 2):
        name, inputs = architecture.get_activation(l), add_bias_column(a)
        # In every variant, one unit of each ReLU layer is inactive on the first example.
        inactive_index = rng.randrange(unit_count) if unit_count > 1 else None
        rows = [_draw_unit(rng, inputs, name, is_inactive=j == inactive_index) for j in range(unit_count)]
        if len(valid_rows := [row for row in rows if row is not None]) < unit_count:
            return None
        thetas.append(np.array(valid_rows))
        z = thetas[-1] @ inputs.T
        a = ACTIVATIONS[name].g(z, np.empty_like(z)).T
        if name == "softmax" and (a.min() < 0.25 / unit_count or z.max(axis=0).min() < 0):
            return None
    Y = _draw_targets(rng, architecture, m)
    return {
        "theta": [theta.tolist() for theta in thetas],
        "x": (X[0] if m == 1 else X).tolist(),
        "y": (Y[0] if m == 1 else Y).tolist(),
        "alpha": options.alpha or rng.choice((0.2, 0.3, 0.4, 0.5, 0.6, 0.8)),
        "lambda": round((options.lam or 0.0) / get_notation().get_scale(Quantity.REGULARIZATION, m), 12),
        "penalty": options.penalty,
        "activation": list(architecture.hidden_activations),
        "output": architecture.output,
        "cost": architecture.loss,
    }


def _draw_unit(rng: Random, inputs: Array, activation: str, *, is_inactive: bool) -> Array | None:
    """Draw one row of Θ whose z is neither near 0 nor saturated on any row of `inputs`."""
    for _attempt in range(_MAX_UNIT_ATTEMPTS):
        row = draw_tenths(rng, (inputs.shape[1],), 3, 15)
        z = inputs @ row
        magnitudes = np.abs(z)
        is_in_range = magnitudes.min() >= MIN_ABS_Z and magnitudes.max() <= _MAX_ABS_Z.get(
            activation, _MAX_UNBOUNDED_Z
        )
        if is_in_range and not (ACTIVATIONS[activation].has_kink and (z[0] < 0) != is_inactive):
            return row
    return None


def _draw_targets(rng: Random, architecture: Architecture, m: int) -> Array:
    """Return m × K targets: values, one-hot rows, or bits of which both occur if m > 1."""
    output_count = architecture.sizes[-1]
    if architecture.output == "linear":
        return draw_tenths(rng, (m, output_count))
    class_count = max(2, output_count)
    classes = rng.sample(range(class_count), 2) + rng.choices(range(class_count), k=m)
    return np.eye(class_count, dtype=int)[rng.sample(classes[:m], m), -output_count:]
