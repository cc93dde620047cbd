"""Compare variables with the solution, and search for the mistakes that reproduce them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np

from nnviz.arrays import Array
from nnviz.grading.answer_names import Binding
from nnviz.grading.answers import Variable
from nnviz.grading.precision import COARSE_UNIT, FLOAT_TOLERANCE, infer_units
from nnviz.grading.solution import PROBLEM_QUANTITIES, Mistakes, Quantity, Solution

MIN_SIGNAL_RATIO = 3  # minimum of expected value / tolerance for a match to be evidence
MAX_PRINT_ERROR = 2  # in units of the last digit; up to this error, no closer explanation is searched


@dataclass(frozen=True, eq=False)
class Comparison:
    """One variable against the expected values of one binding."""

    variable: Variable
    binding: Binding
    expected: Array
    float_tolerance: float
    tolerance: Array

    @cached_property
    def errors(self) -> Array:
        return np.asarray(np.nan_to_num(np.abs(self.variable.values - self.expected), nan=np.inf))

    @cached_property
    def mismatches(self) -> Array:
        return np.asarray(self.errors > self.tolerance)

    @property
    def is_match(self) -> bool:
        return not self.mismatches.any()

    @property
    def is_exact(self) -> bool:
        return bool((self.errors <= self.float_tolerance).all())

    @property
    def is_coarse_match(self) -> bool:
        """Whether the values are nonzero, and are the expected ones rounded to one or two digits."""
        values = self.variable.values
        return bool(values.any() and (self.errors <= infer_units(values, 0) / 2 + self.tolerance).all())

    @property
    def print_error(self) -> float:
        """The largest error, in units of the last digit."""
        return float((self.errors / (self.variable.precision.units + self.float_tolerance)).max())


@dataclass(frozen=True, eq=False)
class Finding:
    """The result of the mistake search for one group of variables.

    explanations           the smallest sets of mistakes that reproduce the values, closest first
    undetectable_mistakes  the mistakes whose effect is within the tolerance
    """

    comparisons: list[Comparison]
    explanations: list[Mistakes] = field(default_factory=list)
    undetectable_mistakes: list[str] = field(default_factory=list)

    @property
    def is_match(self) -> bool:
        return all(comparison.is_match for comparison in self.comparisons)


def compare_variable(variable: Variable, solution: Solution, mistakes: Mistakes = ()) -> Comparison:
    """Compare `variable` with its closest binding, as computed with `mistakes`."""
    comparisons = (_compare_binding(variable, binding, solution, mistakes) for binding in variable.bindings)
    return min(comparisons, key=lambda item: (not item.is_match, item.errors.max()))


def _compare_binding(
    variable: Variable, binding: Binding, solution: Solution, mistakes: Mistakes
) -> Comparison:
    quantity, layer, indices, _is_single = binding
    units, step_unit = variable.precision.units, variable.precision.step_unit
    values = solution.compute_values(quantity, layer, mistakes)
    expected = values.ravel()[indices]
    scale = values if quantity in (Quantity.GRADIENT, Quantity.ACCUMULATOR) else np.nan_to_num(expected)
    float_tolerance = FLOAT_TOLERANCE * float(np.abs(scale).max()) + 1e-13
    bounds = np.broadcast_to(
        solution.compute_error_bounds(quantity, layer, mistakes, step_unit), values.shape
    )
    tolerance = np.maximum(units, bounds.flat[indices] + (units - step_unit).clip(0) / 2) + float_tolerance
    return Comparison(variable, binding, expected, float_tolerance, tolerance)


def list_coarse_matches(comparisons: Sequence[Comparison], solution: Solution) -> list[str]:
    """Return the names of mismatches that rounding explains, if every result is a multiple of COARSE_UNIT."""
    results = [item for item in comparisons if item.variable.quantity not in PROBLEM_QUANTITIES]
    values = np.concatenate([item.variable.values for item in results])
    if not values.any() or infer_units(values, 0).min() < COARSE_UNIT / 2:
        return []
    names = []
    for item in results:
        quantity, layer, indices, _is_single = item.binding
        shape = solution.compute_values(quantity, layer).shape
        bounds = np.broadcast_to(solution.compute_error_bounds(quantity, layer, (), COARSE_UNIT), shape)
        is_confirmable = item.is_match and item.variable.values.any()
        if not is_confirmable and (item.errors <= bounds.flat[indices]).all():
            names.append(item.variable.name)
    return names


def has_signal(comparison: Comparison, solution: Solution) -> bool:
    """Return whether a match is evidence: 0, the opposite sign or twice the value would not match too."""
    variable, binding = comparison.variable, comparison.binding
    signal = np.abs(comparison.expected)
    if binding.quantity is Quantity.UPDATE:
        weights = solution.objective.weights
        signal = np.abs(comparison.expected - weights[binding.indices % weights.size])
    elif binding.quantity in (Quantity.Z, Quantity.ACTIVATION):
        signal = signal * (binding.indices >= solution.objective.m)  # the bias entry is a constant
    has_two_digits = signal >= 9.5 * variable.precision.written_unit
    is_exact = comparison.errors <= 1e-12 * signal
    return bool(((has_two_digits | is_exact) & (signal > MIN_SIGNAL_RATIO * comparison.tolerance)).any())


def search_mistakes(variables: Sequence[Variable], solution: Solution, names: Sequence[str]) -> Finding:
    """Search subsets of `names` of size 0 to 2. A larger subset must have under a third of the error."""

    def compare_variables(mistakes: Mistakes) -> list[Comparison]:
        return [compare_variable(variable, solution, mistakes) for variable in variables]

    baseline = compare_variables(())
    undetectable_mistakes = [
        name
        for name in names
        if all(
            (
                np.abs(mistaken.expected - base.expected)
                <= base.tolerance + mistaken.tolerance * base.is_match
            ).all()
            for base in baseline
            for mistaken in [_compare_binding(base.variable, base.binding, solution, (name,))]
        )
    ]
    explanations: list[Mistakes] = []
    best_error = np.inf
    for mistake_count in range(3):
        errors = {
            mistakes: max(item.print_error for item in comparisons)
            for mistakes in combinations(names, mistake_count)
            for comparisons in [compare_variables(mistakes)]
            if all(item.is_match for item in comparisons)
        }
        if errors and min(errors.values()) < best_error / 3:
            explanations, best_error = sorted(errors, key=errors.__getitem__), min(errors.values())
        if best_error <= MAX_PRINT_ERROR or (mistake_count == 1 and explanations == [()]):
            break
    return Finding(baseline, [mistakes for mistakes in explanations if mistakes], undetectable_mistakes)
