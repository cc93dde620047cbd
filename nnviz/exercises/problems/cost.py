"""The cost of several examples, with its penalty."""

from collections.abc import Callable
from functools import partial
from random import Random

import numpy as np

from nnviz.arrays import Array
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.problems.dense_case import DenseCase, draw_dense_givens
from nnviz.exercises.problems.forward import build_forward_questions, list_layer_names, read_layer
from nnviz.exercises.problems.numbers import create_constant_formula
from nnviz.exercises.variant import Formula, Givens, Question, Values, Variant
from nnviz.grading.answer_names import COST_NAMES
from nnviz.i18n import _
from nnviz.nn.mistakes import ALL_MISTAKES
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.symbols import Expression, Quantity, Symbol
from nnviz.steps.step import FormulaItem, Step, StepKey, Value
from nnviz.steps.update import build_penalty_formula

DEFAULT_SIZES, EXAMPLE_COUNT = (2, 2, 1), 3
_LAMBDAS = (0.3, 0.6, 0.9, 1.2, 1.5)  # λ/m has one decimal


def draw_cost_givens(rng: Random, options: ExerciseOptions) -> Givens | None:
    givens = draw_dense_givens(rng, options, DEFAULT_SIZES, EXAMPLE_COUNT)
    return givens and givens | {"lambda": givens["lambda"] or rng.choice(_LAMBDAS)}


def build_cost_variant(givens: Givens) -> Variant:
    case = DenseCase(givens)
    quantities = Quantity.TARGET, Quantity.REGULARIZATION, Quantity.EXAMPLE_COUNT
    costs = _build_example_costs_question(case)
    return Variant(
        type_id="cost",
        givens=givens,
        statement=f"{_('Compute the regularised cost of the network on these examples.')} "
        f"{case.describe_layout()} {describe_penalty(case)}",
        given_lines=[
            *case.build_given_lines(*quantities),
            [t"{Quantity.EXAMPLE_COST} = {build_loss_formula(case)}"],
            [_build_mean_formula(case)],
        ],
        questions=[
            *build_forward_questions(case),
            costs,
            _build_penalty_question(case),
            _build_total_question(case, costs),
        ],
        build_project=case.build_project,
    )


def describe_penalty(case: DenseCase) -> str:
    return _("The penalty leaves out the biases.") if case.settings.lam else ""


def build_loss_formula(case: DenseCase) -> Expression:
    """Return the cost of one example, in terms of the output layer's activations."""
    row = "k" if case.network.sizes[-1] > 1 else None
    a, y = Symbol(Quantity.ACTIVATION, case.L, row), Symbol(Quantity.TARGET, row=row)
    total = "Σ_{k} " if row else ""
    if case.architecture.loss == "squared":
        return rt"\frac{{1}}{{2}} {total}({a} − {y})^{{2}}"
    if case.architecture.output == "softmax":
        return t"−{total}{y} ln {a}"
    return t"−{total}[{y} ln {a} + (1 − {y}) ln(1 − {a})]"


def create_loss_formulas(case: DenseCase) -> tuple[Formula, dict[str, Formula]]:
    """Return the cost of each example given the outputs, and the same with each mistake."""
    loss, is_softmax = case.architecture.loss, case.architecture.output == "softmax"

    def compute_costs(values: Values, y: Array = case.Y.T, factor: float = 1.0) -> Array:
        h = read_layer(case, values, Quantity.ACTIVATION, case.L)
        if loss == "squared":
            costs = np.square(h - y) / 2
        else:
            costs = -np.log(np.where(y == 1, h, 1.0 if is_softmax else 1 - h))
        return np.asarray(factor * costs.sum(axis=0))

    mistakes: dict[str, Formula] = {
        name: partial(compute_costs, factor=ALL_MISTAKES[name].data_cost_factor(case.m))
        for name in ("cost-error-not-halved", "cost-log10", "cost-sign-flipped")
        if ALL_MISTAKES[name].is_for_loss(loss)
    }
    if loss != "squared" and not is_softmax:
        mistakes["cost-target-swapped"] = partial(compute_costs, y=1 - case.Y.T)
    return compute_costs, mistakes


def compute_wrong_penalties(case: DenseCase) -> dict[str, float]:
    """Return the penalty with each mistake that changes it, other than omitting it."""
    penalty, weights = case.penalty, case.network.weights
    correct_penalty = penalty.compute_cost(weights)
    terms = np.abs(weights) if penalty.kind == "l1" else np.square(weights) / 2
    penalties = {"cost-bias-regularized": penalty.lam / case.m * float(terms.sum())}
    if penalty.kind == "l2":
        penalties["cost-penalty-not-halved"] = 2 * correct_penalty
    if case.m > 1:
        penalties["cost-lambda-not-divided-by-m"] = case.m * correct_penalty
    return penalties


def compute_example_costs(case: DenseCase) -> Array:
    return np.asarray(case.propagation.compute_costs(case.Y.T).sum(axis=0))


def build_penalty_step(case: DenseCase) -> Step:
    is_l1, penalty = case.penalty.kind == "l1", case.penalty.compute_cost(case.network.weights)
    weights = case.network.weights[case.penalty.mask > 0]
    total = float((np.abs(weights) if is_l1 else np.square(weights)).sum())
    total_name = t"Σ |{Quantity.WEIGHT}|" if is_l1 else t"Σ {Quantity.WEIGHT}^{{2}}"
    terms: list[FormulaItem] = [t"{total_name} = "]
    for index, weight in enumerate(weights.tolist()):
        opening, closing = ("|", "|") if is_l1 else ("(", ")^{2}")
        terms += [" + " * bool(index) + opening, Value(weight, Quantity.WEIGHT), closing]
    formula = build_penalty_formula(case.penalty.kind)
    lines: list[list[FormulaItem]] = [
        [*terms, " = ", Value(total, total_name)],
        [Value(penalty / total, "factor"), "·", Value(total, total_name), " = ", Value(penalty, "penalty")],
    ]
    return Step(StepKey(StepKind.TOTAL_COST), _("The penalty"), formula, lines, describe_penalty(case))


def build_total_cost_step(case: DenseCase, formula: Expression) -> Step:
    costs, penalty = compute_example_costs(case), case.penalty.compute_cost(case.network.weights)
    line: list[FormulaItem] = [t"{Quantity.COST} = {'(' * (case.m > 1)}"]
    for index, cost in enumerate(costs.tolist()):
        line += [*[" + "] * bool(index), Value(cost, Quantity.EXAMPLE_COST)]
    line += [f") / {case.m} + " if case.m > 1 else " + ", Value(penalty, "penalty")]
    line += [" = ", Value(float(costs.mean()) + penalty, Quantity.COST)]
    return Step(StepKey(StepKind.TOTAL_COST), _("The cost @cost"), formula, [line], "")


def _build_mean_formula(case: DenseCase) -> Expression:
    mean = rt"\frac{{1}}{{{Quantity.EXAMPLE_COUNT}}} Σ {Quantity.EXAMPLE_COST}"
    return t"{Quantity.COST} = {mean} + {build_penalty_formula(case.penalty.kind)}"


def _build_example_costs_question(case: DenseCase) -> Question:
    compute, mistakes = create_loss_formulas(case)
    return Question(
        name="losses",
        symbol=Quantity.EXAMPLE_COST,
        prompt=_("The cost of each example"),
        hint=_("Put each example’s output and target into the formula of the cost."),
        expected=compute_example_costs(case),
        build_steps=partial(case.build_steps, case.L, StepKind.COST),
        dependencies=list_layer_names(case, case.L, Quantity.ACTIVATION),
        compute=compute,
        mistakes=mistakes,
        rounding_count=case.network.sizes[-1] + 1,
        aliases=("costs",),
    )


def _build_penalty_question(case: DenseCase) -> Question:
    return Question(
        name="penalty",
        symbol=build_penalty_formula(case.penalty.kind),
        prompt=_("The penalty"),
        hint=_("Sum over the weights of every layer, without the biases, and then apply the factor."),
        expected=np.asarray(case.penalty.compute_cost(case.network.weights)),
        build_steps=lambda: [build_penalty_step(case)],
        mistakes={
            name: create_constant_formula(value) for name, value in compute_wrong_penalties(case).items()
        },
        rounding_count=_count_penalty_roundings(case),
    )


def _count_penalty_roundings(case: DenseCase) -> float:
    """Return the `rounding_count` of the penalty, whose factor λ/2m may itself be rounded."""
    factor = case.settings.lam / case.m / (1 if case.penalty.kind == "l1" else 2)
    total = case.penalty.compute_cost(case.network.weights) / factor
    return 2 if round(factor, 3) == round(factor, 9) else 2 + total


def _build_total_question(case: DenseCase, costs: Question) -> Question:
    def create_formula(reduce: Callable[[Array], float], penalty_factor: int = 1) -> Formula:
        return lambda values: np.asarray(reduce(values[costs.name]) + penalty_factor * values["penalty"])

    return Question(
        name=case.get_name(Quantity.COST),
        symbol=Quantity.COST,
        prompt=_("The cost @cost"),
        hint=_("Average the costs of the examples, and add the penalty."),
        expected=np.asarray(costs.expected.mean() + case.penalty.compute_cost(case.network.weights)),
        build_steps=lambda: [build_total_cost_step(case, _build_mean_formula(case))],
        dependencies=(costs.name, "penalty"),
        compute=create_formula(np.mean),
        mistakes={
            "cost-not-divided-by-m": create_formula(np.sum),
            "cost-no-regularization": create_formula(np.mean, 0),
        },
        rounding_count=case.m,
        aliases=(*COST_NAMES, case.notation.letters[Quantity.COST]),
    )
