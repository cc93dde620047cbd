"""Common errors in backpropagation and in J. Each is one `Mistake` record."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import N_
from nnviz.nn.activations import Activation
from nnviz.nn.parameters import count_weights, pack_matrices, split_layers
from nnviz.nn.regularization import Penalty
from nnviz.nn.rules import BackpropagationRules
from nnviz.nn.step_kinds import PHASE_BY_STEP_KIND, Phase, StepKind


@dataclass(frozen=True)
class FormulaTerms:
    """The parts of the formulas that a mistake can change. The defaults are the correct formulas.

    A str is in the syntax of `notation.symbols.parse_formula`. Steps list mistakes in field order.
    """

    is_error_negated: bool = False  # y − a
    has_extra_output_derivative: bool = False
    has_hidden_derivative: bool = True
    is_derivative_of_activation: bool = False  # g′(a)
    drops_last_entry: bool = False  # of Θᵀδ
    mean_factor: str = r"\frac{1}{$example_count} "
    penalty_factor: str = r"\frac{$regularization}{$example_count} "
    is_bias_penalized: bool = False
    has_penalty: bool = True
    gradient_relation: str = " = "  # between the sum of D's terms and D


@dataclass(frozen=True, eq=False, kw_only=True)
class Mistake:
    """A mistake in backpropagation has `rules`. A mistake in J has none, and scales J's terms instead."""

    id: str
    title: str
    fix: str
    step_kind: StepKind  # the first step whose result is wrong
    formula: Mapping[str, Any] = field(default_factory=dict)  # the wrong values of `FormulaTerms` fields
    rules: type[BackpropagationRules] | None = None
    data_cost_factor: Callable[[int], float] = lambda m: 1
    penalty_cost_factor: Callable[[int], float] = lambda m: 1
    concerns_penalty: bool = False  # if so, it has no effect with λ = 0
    penalty_kind: str | None = None  # None means any penalty
    is_for_squared_loss: bool | None = None  # False means the cross-entropy, and None any loss

    @property
    def needs_pass(self) -> bool:
        """Whether it changes δ and Δ, so that reproducing it takes a pass over the examples."""
        return PHASE_BY_STEP_KIND[self.step_kind] is Phase.BACKWARD

    def is_for_loss(self, loss: str) -> bool:
        return self.is_for_squared_loss in (None, loss == "squared")


class LambdaNotDividedByM(BackpropagationRules):
    def compute_penalty_coefficient(self, penalty: Penalty) -> float:
        return super().compute_penalty_coefficient(penalty) * penalty.m


class BiasRegularized(BackpropagationRules):
    def compute_penalty_derivative(self, weights: Array, penalty: Penalty) -> Array:
        return penalty.compute_derivative(weights)


class NoRegularization(BackpropagationRules):
    def compute_penalty_coefficient(self, penalty: Penalty) -> float:
        return 0.0


class NotDividedByM(BackpropagationRules):
    def compute_mean_gradient(self, Delta: Array, example_count: int, out: Array) -> None:
        super().compute_mean_gradient(Delta, 1, out)


class ExtraOutputDerivative(BackpropagationRules):
    def compute_output_delta(
        self, activation: Activation, loss: str, h: Array, y: Array, derivative: Array, out: Array
    ) -> None:
        super().compute_output_delta(activation, loss, h, y, derivative, out)
        out *= activation.derivative(h, derivative)


class MissingHiddenDerivative(BackpropagationRules):
    def compute_hidden_derivative(self, activation: Activation, a: Array, out: Array) -> Array:
        out.fill(1.0)
        return out


class DerivativeOfA(BackpropagationRules):
    def compute_hidden_derivative(self, activation: Activation, a: Array, out: Array) -> Array:
        return activation.derivative(activation.g(a, np.empty_like(a)), out)


class WrongBiasEntryDropped(BackpropagationRules):
    def drop_bias_row(self, weighted_delta: Array) -> Array:
        return weighted_delta[:-1]


class SignFlipped(BackpropagationRules):
    def compute_output_delta(
        self, activation: Activation, loss: str, h: Array, y: Array, derivative: Array, out: Array
    ) -> None:
        super().compute_output_delta(activation, loss, h, y, derivative, out)
        np.negative(out, out)


class RowMajorUnrolling(BackpropagationRules):
    def compute_gradient(
        self,
        weights: Array,
        sizes: Sequence[int],
        Delta: Array,
        example_count: int,
        penalty: Penalty,
        out: Array,
    ) -> Array:
        row_major_gradient = super().compute_gradient(weights, sizes, Delta, example_count, penalty, out)
        matrices = split_layers(row_major_gradient, sizes, column_major=True)
        out[: count_weights(sizes)] = pack_matrices(matrices.values())
        return out


_RECORDS = (
    Mistake(
        id="lambda-not-divided-by-m",
        title=N_("@regularization is not divided by @example_count"),
        fix=N_(
            "Add (@regularization/@example_count)@weight to @accumulator/@example_count, not "
            "@regularization@weight. A lecture slide has this slip, and many notes copy it."
        ),
        step_kind=StepKind.GRADIENT,
        rules=LambdaNotDividedByM,
        formula={"penalty_factor": "$regularization "},
        concerns_penalty=True,
    ),
    Mistake(
        id="bias-regularized",
        title=N_("The bias is regularised"),
        fix=N_(
            "Leave the bias column of @weight, the first one, out of the term "
            "(@regularization/@example_count)@weight."
        ),
        step_kind=StepKind.GRADIENT,
        rules=BiasRegularized,
        formula={"is_bias_penalized": True},
        concerns_penalty=True,
    ),
    Mistake(
        id="no-regularization",
        title=N_("The gradient is not regularised"),
        fix=N_(
            "Add the slope of the penalty, (@regularization/@example_count)@weight, to every column"
            " of @gradient but the bias column."
        ),
        step_kind=StepKind.GRADIENT,
        rules=NoRegularization,
        formula={"has_penalty": False},
        concerns_penalty=True,
    ),
    Mistake(
        id="not-divided-by-m",
        title=N_("@accumulator is not divided by @example_count"),
        fix=N_(
            "@accumulator is a sum over the examples and @cost is their mean, so divide "
            "@accumulator by @example_count."
        ),
        step_kind=StepKind.GRADIENT,
        rules=NotDividedByM,
        formula={"mean_factor": ""},
    ),
    Mistake(
        id="extra-output-derivative",
        title=N_("An extra @activation_function′ in the output’s @error"),
        fix=N_(
            "With the cross-entropy, @output_error is just @output_activation − y: "
            "@activation_function′ has already cancelled. Drop the extra factor."
        ),
        step_kind=StepKind.OUTPUT_DELTA,
        rules=ExtraOutputDerivative,
        formula={"has_extra_output_derivative": True},
        is_for_squared_loss=False,
    ),
    Mistake(
        id="missing-hidden-derivative",
        title=N_("No @activation_function′ in the hidden @error"),
        fix=N_("In each hidden layer, multiply @weighted_error by @activation_function′(z), entry by entry."),
        step_kind=StepKind.HIDDEN_DELTA,
        rules=MissingHiddenDerivative,
        formula={"has_hidden_derivative": False},
    ),
    Mistake(
        id="derivative-of-a",
        title=N_("@activation_function′ is applied to a in place of z"),
        fix=N_(
            "Pass z to @activation_function′, because a has been through @activation_function "
            "already. For the sigmoid, @activation_function′(z) = a(1 − a)."
        ),
        step_kind=StepKind.HIDDEN_DELTA,
        rules=DerivativeOfA,
        formula={"is_derivative_of_activation": True},
    ),
    Mistake(
        id="wrong-bias-entry-dropped",
        title=N_("The wrong entry of @weighted_error is dropped"),
        fix=N_("The bias unit comes first, so drop the first entry of @weighted_error, not the last."),
        step_kind=StepKind.DROP_BIAS,
        rules=WrongBiasEntryDropped,
        formula={"drops_last_entry": True},
    ),
    Mistake(
        id="sign-flipped",
        title=N_("The sign of @error is flipped"),
        fix=N_("Subtract the target from the output: @output_activation − y, not y − @output_activation."),
        step_kind=StepKind.OUTPUT_DELTA,
        rules=SignFlipped,
        formula={"is_error_negated": True},
    ),
    Mistake(
        id="row-major-unrolling",
        title=N_("Rows and columns are mixed up in unrolling"),
        fix=N_('Unroll and reshape column by column, as Octave does. In numpy, pass order="F" to both.'),
        step_kind=StepKind.GRADIENT,
        rules=RowMajorUnrolling,
        formula={"gradient_relation": " → "},
    ),
    Mistake(
        id="cost-bias-regularized",
        title=N_("@cost’s penalty includes the bias"),
        fix=N_("Leave the bias column of each @weight, the first one, out of the penalty’s sum."),
        step_kind=StepKind.TOTAL_COST,
        formula={"is_bias_penalized": True},
        concerns_penalty=True,
    ),
    Mistake(
        id="cost-no-regularization",
        title=N_("@cost has no penalty"),
        fix=N_(
            "Add the penalty to @cost: (@regularization/2@example_count) Σ @weight², or "
            "(@regularization/@example_count) Σ |@weight| for L1, without the bias columns."
        ),
        step_kind=StepKind.TOTAL_COST,
        penalty_cost_factor=lambda m: 0,
        concerns_penalty=True,
    ),
    Mistake(
        id="cost-penalty-not-halved",
        title=N_("@cost’s penalty lacks its ½"),
        fix=N_(
            "Multiply Σ @weight² by @regularization/(2@example_count), not by @regularization/@example_count."
        ),
        step_kind=StepKind.TOTAL_COST,
        penalty_cost_factor=lambda m: 2,
        concerns_penalty=True,
        penalty_kind="l2",
    ),
    Mistake(
        id="cost-lambda-not-divided-by-m",
        title=N_("@cost’s penalty is not divided by @example_count"),
        fix=N_("Divide the penalty by @example_count, as you do the sum over the examples."),
        step_kind=StepKind.TOTAL_COST,
        penalty_cost_factor=lambda m: m,
        concerns_penalty=True,
    ),
    Mistake(
        id="cost-not-divided-by-m",
        title=N_("@cost is a sum, not a mean"),
        fix=N_("Divide the sum over the examples by @example_count."),
        step_kind=StepKind.TOTAL_COST,
        data_cost_factor=lambda m: m,
    ),
    Mistake(
        id="cost-error-not-halved",
        title=N_("The squared error lacks its ½"),
        fix=N_("The cost of an output is ½(@output − y)², so that its slope is @output − y."),
        step_kind=StepKind.TOTAL_COST,
        data_cost_factor=lambda m: 2,
        is_for_squared_loss=True,
    ),
    Mistake(
        id="cost-log10",
        title=N_("@cost uses log₁₀"),
        fix=N_("Use the natural logarithm: ln on a calculator, and log in Octave and numpy."),
        step_kind=StepKind.TOTAL_COST,
        data_cost_factor=lambda m: 1 / math.log(10),
        is_for_squared_loss=False,
    ),
    Mistake(
        id="cost-sign-flipped",
        title=N_("@cost lacks its minus sign"),
        fix=N_("The logarithm of a probability is negative, so put a minus sign before the whole sum."),
        step_kind=StepKind.TOTAL_COST,
        data_cost_factor=lambda m: -1,
        is_for_squared_loss=False,
    ),
)
ALL_MISTAKES = {mistake.id: mistake for mistake in _RECORDS}
# The mistakes in backpropagation, which a project can enable.
MISTAKES = {mistake.id: mistake for mistake in _RECORDS if mistake.rules}


def list_step_mistakes(*step_kinds: StepKind) -> list[str]:
    """Return the IDs of the backpropagation mistakes in `step_kinds`, ordered by the term they change."""
    mistake_ids = (
        mistake.id
        for term in fields(FormulaTerms)
        for mistake in MISTAKES.values()
        if mistake.step_kind in step_kinds and term.name in mistake.formula
    )
    return list(dict.fromkeys(mistake_ids))


@cache
def get_formula_terms(mistakes: frozenset[str]) -> FormulaTerms:
    """Return the formula terms with all of `mistakes` at once."""
    terms = FormulaTerms()
    for mistake in _RECORDS:
        if mistake.id in mistakes:
            terms = replace(terms, **mistake.formula)
    return terms


@cache
def get_backpropagation_rules(mistakes: frozenset[str]) -> BackpropagationRules:
    """Return the rules that make all of `mistakes` at once."""
    variants = tuple(mistake.rules for mistake in _RECORDS if mistake.rules and mistake.id in mistakes)
    rules: BackpropagationRules = type("CombinedRules", (*variants, BackpropagationRules), {})()
    return rules
