"""The expected value of every quantity that an answer may contain, with or without classic mistakes."""

from dataclasses import replace
from enum import Enum, auto
from functools import cached_property

import numpy as np

from nnviz.analysis.cost_surface import ProgressCallback
from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.grading.cost_mistakes import compute_cost_with_mistakes
from nnviz.grading.rounding import RoundingBounds
from nnviz.i18n import _
from nnviz.nn.mistakes import MISTAKES
from nnviz.nn.propagation import Propagation
from nnviz.notation.hyperparameters import get_course_value
from nnviz.notation.notations import THETA, Notation
from nnviz.project.project import Project

MAX_HAND_PRODUCTS = 1000  # m × weight count, above which a calculation is not assumed to be by hand
DELTA_BIAS_ROWS = 3
MAX_EXAMPLE_GRADIENT_SIZE = 10**6  # m × weight count, up to which single examples' gradients are checked
type Mistakes = tuple[str, ...]

_PASS_MISTAKES = frozenset(mistake.id for mistake in MISTAKES.values() if mistake.needs_pass)


class Quantity(Enum):
    """Per-example quantities have one column for each example. Per-weight quantities are packed."""

    COST = auto()
    Z = auto()  # after a row of ones
    ACTIVATION = auto()  # after a row of ones
    DELTA = auto()  # after DELTA_BIAS_ROWS rows: the bias entry of Θᵀδ times 0, g′(1) and 1
    ACCUMULATOR = auto()  # layer 0 is the sum, and layer 1 has a column for each example
    GRADIENT = auto()
    UPDATE = auto()  # Θ − αD with the project's locks, and then without
    THETA = auto()
    INPUT = auto()  # after a row of ones; layer 0 is the network's input, and layer 1 the unscaled table
    TARGET = auto()  # layer 0 is the network's target, and layer 1 the unscaled table
    LABEL = auto()  # three rows: counted from 1, counted from 0, and the numeric class name
    SETTING = auto()  # λ, α, m, L, and then the layer sizes


PROBLEM_QUANTITIES = frozenset(
    {Quantity.THETA, Quantity.INPUT, Quantity.TARGET, Quantity.LABEL, Quantity.SETTING}
)


class Solution:
    """Computes expected values for `project`, ignoring its mistakes. Use under `ignore_float_errors`."""

    def __init__(
        self, project: Project, on_progress: ProgressCallback | None = None, notation: Notation = THETA
    ) -> None:
        self.project, self.on_progress = replace(project, mistakes=frozenset()), on_progress
        self.notation = notation
        self.course_lambda = get_course_value(project, "lam", notation)
        self.objective = objective = self.project.create_objective()
        if not np.isfinite([objective.compute_cost(with_gradient=True), np.abs(objective.D).max()]).all():
            raise InputError(
                _("@cost or its gradient overflows, so nothing can be checked. Randomize, or scale the data.")
            )
        self._accumulators = {frozenset[str](): objective.Delta}
        self._propagations: dict[frozenset[str], Propagation] = {}
        self._bounds: dict[tuple[frozenset[str], float], RoundingBounds] = {}

    def compute_values(self, quantity: Quantity, layer: int = 0, mistakes: Mistakes = ()) -> Array:
        """Return the values of `quantity`, laid out as `Quantity` describes."""
        project, objective, data = self.project, self.objective, self.project.data
        match quantity:
            case Quantity.COST:
                return np.array([compute_cost_with_mistakes(objective, mistakes)])
            case Quantity.Z:
                return _prepend_rows(self._get_propagation(()).z[layer], 1.0)
            case Quantity.ACTIVATION:
                return _prepend_rows(self._get_propagation(()).a[layer][-objective.sizes[layer - 1] :], 1.0)
            case Quantity.DELTA:
                propagation = self._get_propagation(mistakes)
                bias = propagation.weighted_delta[layer][0] if layer in propagation.weighted_delta else 0.0
                activation = propagation.buffers[layer].activation
                slope = activation.derivative(activation.g(np.ones(1), np.empty(1)), np.empty(1))
                deltas = _prepend_rows(propagation.delta[layer], 0.0, bias * slope, bias)
                return deltas * self._get_error_scale(mistakes)
            case Quantity.ACCUMULATOR:
                sums = (
                    self._compute_example_gradients(mistakes)
                    if layer
                    else self._compute_accumulator(mistakes)
                )
                return np.asarray(sums * self._get_error_scale(mistakes))
            case Quantity.GRADIENT:
                return self._compute_gradient(self._compute_accumulator(mistakes), mistakes)
            case Quantity.UPDATE:
                step = project.settings.alpha * self.compute_values(Quantity.GRADIENT, 0, mistakes)
                return np.asarray(objective.weights - np.stack([step * ~project.lock_mask, step]))
            case Quantity.THETA:
                return objective.weights
            case Quantity.INPUT:
                return _prepend_rows(data.values[data.train_rows].T, 1.0) if layer else objective.inputs.T
            case Quantity.TARGET:
                return data.targets[data.train_rows].T if layer else objective.Y.T
            case Quantity.LABEL:
                codes = data.class_indices[data.train_rows]
                names = [
                    float(name) if name.removeprefix("-").isdecimal() else np.nan for name in data.classes
                ]
                return np.stack([codes + 1, codes, np.array(names)[codes] if names else codes])
            case Quantity.SETTING:
                alpha, sizes = get_course_value(project, "alpha", self.notation), objective.sizes
                L = len(sizes) + self.notation.layer_offset
                return np.array([self.course_lambda, alpha, objective.m, L, *sizes])

    def compute_error_bounds(self, quantity: Quantity, layer: int, mistakes: Mistakes, unit: float) -> Array:
        """Bound the error of `compute_values` when each step is rounded to `unit`. The result broadcasts."""
        objective, settings = self.objective, self.project.settings
        if not unit or quantity in PROBLEM_QUANTITIES or objective.m * objective.D.size > MAX_HAND_PRODUCTS:
            return np.zeros(1)
        key = _PASS_MISTAKES.intersection(mistakes), unit
        if key not in self._bounds:
            self._bounds[key] = RoundingBounds(self._get_propagation(mistakes), objective.Y.T, unit)
        bounds = self._bounds[key]
        match quantity:
            case Quantity.COST:
                return np.array([self._compute_cost_bound(bounds, mistakes)])
            case Quantity.Z:
                return _prepend_rows(bounds.z[layer], 0.0)
            case Quantity.ACTIVATION:
                return _prepend_rows(bounds.a[layer], 0.0)
            case Quantity.DELTA:
                bias = bounds.back[layer][0] + unit if layer in bounds.back else 0.0
                scale = self._get_error_scale(mistakes)
                errors = _prepend_rows(bounds.delta[layer], 0.0, bias, bias)
                return np.asarray(errors * scale + unit * (1 - scale))
            case Quantity.ACCUMULATOR:
                return bounds.Delta[:, None] if layer else bounds.Delta
        # D is linear in Δ, so the same steps carry the bound of Δ.
        error = self._compute_gradient(bounds.Delta, mistakes) - self._compute_gradient(
            0 * bounds.Delta, mistakes
        )
        rate = settings.lam / (1 if "lambda-not-divided-by-m" in mistakes else objective.m)
        error += unit / 2 * ((objective.m > 1) + (rate + 1 if rate else 0))
        return np.asarray(error if quantity is Quantity.GRADIENT else settings.alpha * error + unit)

    def _get_error_scale(self, mistakes: Mistakes) -> float:
        """Return 1/m if the notation's errors include that factor, and otherwise 1."""
        is_averaged = self.notation.is_error_averaged and "not-divided-by-m" not in mistakes
        return 1 / self.objective.m if is_averaged else 1.0

    def _compute_example_gradients(self, mistakes: Mistakes) -> Array:
        """Return the packed gradient of each example's cost, in a column."""
        deltas, m = self._get_propagation(mistakes).delta, self.objective.m
        return np.vstack(
            [
                (deltas[l + 1][:, None] * self.compute_values(source, l * (l > 1))).reshape(-1, m)
                for l in range(1, len(self.objective.sizes))
                for source in [Quantity.ACTIVATION if l > 1 else Quantity.INPUT]
            ]
        )

    def _compute_cost_bound(self, bounds: RoundingBounds, mistakes: Mistakes) -> float:
        objective, unit = self.objective, bounds.unit
        error = bounds.total_cost / (1 if "cost-not-divided-by-m" in mistakes else objective.m)
        rate = objective.penalty.lam / (1 if "cost-lambda-not-divided-by-m" in mistakes else objective.m)
        weight_errors = np.concatenate([matrix.ravel() for matrix in bounds.theta.values()])
        terms = (
            np.abs(objective.penalty.mask * objective.weights) * weight_errors
            + objective.penalty.mask * unit / 4
        )
        return float(error + (rate * terms.sum() + unit / 2 if rate else 0.0) + unit / 2)

    @cached_property
    def _pass_count(self) -> int:
        """The number of passes that no mistake, each mistake and each pair of mistakes need."""
        return 1 + len(_PASS_MISTAKES) * (len(_PASS_MISTAKES) + 1) // 2

    def _get_propagation(self, mistakes: Mistakes) -> Propagation:
        objective, key = self.objective, _PASS_MISTAKES.intersection(mistakes)
        if key not in self._propagations:
            propagation = Propagation(objective.weights, objective.architecture, objective.m, key)
            propagation.forward(objective.inputs.T)
            propagation.backward(objective.Y.T)
            self._propagations[key] = propagation
        return self._propagations[key]

    def _compute_accumulator(self, mistakes: Mistakes) -> Array:
        key = _PASS_MISTAKES.intersection(mistakes)
        if key not in self._accumulators:
            objective = replace(self.project, mistakes=key).create_objective()
            objective.compute_cost(with_gradient=True)
            self._accumulators[key] = objective.Delta
            if self.on_progress:
                self.on_progress(len(self._accumulators) / self._pass_count)
        return self._accumulators[key]

    def _compute_gradient(self, Delta: Array, mistakes: Mistakes) -> Array:
        objective = self.objective
        propagation = Propagation(objective.weights, objective.architecture, 1, frozenset(mistakes))
        return propagation.compute_gradient(Delta, objective.m, objective.penalty, np.empty_like(Delta))


def _prepend_rows(matrix: Array, *rows: Array | float) -> Array:
    return np.vstack([*(np.broadcast_to(row, matrix.shape[1]) for row in rows), matrix])
