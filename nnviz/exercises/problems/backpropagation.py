"""One step of gradient descent on one example: both passes, the gradient and the update."""

from collections.abc import Iterator
from functools import partial
from random import Random

import numpy as np

from nnviz.arrays import Array
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.problems import cost
from nnviz.exercises.problems.dense_case import DenseCase, draw_dense_givens
from nnviz.exercises.problems.forward import (
    build_forward_questions,
    has_nonlinear_source,
    list_layer_names,
    list_output_aliases,
    read_layer,
)
from nnviz.exercises.variant import Formula, Givens, Question, Values, Variant
from nnviz.grading.answer_names import COST_NAMES
from nnviz.i18n import _
from nnviz.nn.mistakes import get_backpropagation_rules
from nnviz.nn.optimizers import apply_gradient_descent
from nnviz.nn.parameters import LayerArrays, add_bias_column, split_layers
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.symbols import BIAS_QUANTITIES, Expression, Quantity, Symbol
from nnviz.steps.step import Step
from nnviz.steps.update import build_penalty_formula

DEFAULT_SIZES = (2, 2, 1)
_MIN_OUTPUT_ERROR = 0.3  # of |h − y|, so that the gradient of the first layer does not vanish


def draw_backpropagation_givens(rng: Random, options: ExerciseOptions) -> Givens | None:
    if givens := draw_dense_givens(rng, options, DEFAULT_SIZES):
        case = DenseCase(givens)
        if np.abs(case.propagation.a[case.L] - case.Y.T).max() >= _MIN_OUTPUT_ERROR:
            return givens
    return None


def build_backpropagation_variant(givens: Givens) -> Variant:
    case = DenseCase(givens)
    weights, propagation = case.network.weights, case.propagation
    D = propagation.compute_gradient(propagation.packed_Delta, 1, case.penalty, np.empty_like(weights))
    updated_weights = weights.copy()
    apply_gradient_descent(updated_weights, D, case.settings.alpha, {}, case.settings.betas)
    gradients, updates = (split_layers(flat, case.network.sizes) for flat in (D, updated_weights))
    parts = [(l, part) for l in case.theta for part in range(1 + case.notation.has_bias_vector)]
    quantities = [Quantity.TARGET, Quantity.LEARNING_RATE] + [Quantity.REGULARIZATION] * bool(
        case.settings.lam
    )
    sentences = (
        _("Make one step of gradient descent on this single example."),
        case.describe_layout(),
        cost.describe_penalty(case),
    )
    return Variant(
        type_id="backprop",
        givens=givens,
        statement=" ".join(filter(None, sentences)),
        given_lines=[*case.build_given_lines(*quantities), [_build_cost_formula(case)]],
        questions=[
            *build_forward_questions(case),
            _build_cost_question(case),
            _build_output_error_question(case),
            *(_build_hidden_error_question(case, l) for l in range(case.L - 1, 1, -1)),
            *(_build_gradient_question(case, gradients, l, part) for l, part in parts),
            *(_build_update_question(case, updates, l, part) for l, part in parts),
        ],
        build_project=case.build_project,
    )


def _build_cost_formula(case: DenseCase) -> Expression:
    formula = t"{Quantity.COST} = {cost.build_loss_formula(case)}"
    if not case.settings.lam:
        return formula
    return t"{formula} + {build_penalty_formula(case.penalty.kind)},\u2003{Quantity.EXAMPLE_COUNT} = 1"


def _build_cost_question(case: DenseCase) -> Question:
    compute_costs, wrong_costs = cost.create_loss_formulas(case)
    penalty = case.penalty.compute_cost(case.network.weights)

    def create_formula(data_cost: Formula, penalty_cost: float) -> Formula:
        return lambda values: np.asarray(data_cost(values)[0] + penalty_cost)

    def build_steps() -> Iterator[Step]:
        yield from case.build_steps(case.L, StepKind.COST)
        if penalty:
            yield cost.build_penalty_step(case)
            yield cost.build_total_cost_step(case, _build_cost_formula(case))

    mistakes = {name: create_formula(formula, penalty) for name, formula in wrong_costs.items()}
    if penalty:
        wrong_penalties = cost.compute_wrong_penalties(case) | {"cost-no-regularization": 0.0}
        mistakes |= {name: create_formula(compute_costs, value) for name, value in wrong_penalties.items()}
    return Question(
        name=case.get_name(Quantity.COST),
        symbol=Quantity.COST,
        prompt=_("The cost @cost"),
        hint=_("Put the output and the target into the formula of @cost."),
        expected=np.asarray(cost.compute_example_costs(case)[0] + penalty),
        build_steps=lambda: list(build_steps()),
        dependencies=list_layer_names(case, case.L, Quantity.ACTIVATION),
        compute=create_formula(compute_costs, penalty),
        mistakes=mistakes,
        rounding_count=case.network.sizes[-1] + 1,
        aliases=(*COST_NAMES, case.notation.letters[Quantity.COST]),
    )


def _describe_error(case: DenseCase, l: int) -> str:
    return _("The errors ∂@cost/∂z of layer {number}").format(number=l + case.notation.layer_offset)


def _build_output_error_question(case: DenseCase) -> Question:
    L, architecture = case.L, case.architecture

    def compute_error(values: Values, *mistakes: str, loss: str = architecture.loss) -> Array:
        h = read_layer(case, values, Quantity.ACTIVATION, L)
        rules, delta = get_backpropagation_rules(frozenset(mistakes)), np.empty_like(h)
        rules.compute_output_delta(case.get_activation(L), loss, h, case.Y.T, np.empty_like(h), delta)
        return delta.ravel()

    is_squared_loss = architecture.loss == "squared"
    mistakes: dict[str, Formula] = {"sign-flipped": lambda values: compute_error(values, "sign-flipped")}
    hint = _("Subtract the target from the output.")
    if not is_squared_loss:
        mistakes["extra-output-derivative"] = lambda values: compute_error(values, "extra-output-derivative")
    elif architecture.output != "linear":
        mistakes["missing-output-derivative"] = partial(compute_error, loss="cross-entropy")
        hint = _("Subtract the target from the output, and apply the chain rule to @activation_function.")
    return Question(
        name=case.get_name(Quantity.ERROR, L),
        symbol=Symbol(Quantity.ERROR, L),
        prompt=_describe_error(case, L),
        hint=hint,
        expected=case.to_answer(case.propagation.delta[L]),
        build_steps=partial(case.build_steps, L, StepKind.OUTPUT_DELTA),
        dependencies=list_layer_names(case, L, Quantity.ACTIVATION),
        compute=compute_error,
        mistakes=mistakes,
        rounding_count=2 + case.network.sizes[-1] if is_squared_loss else 1,
        aliases=list_output_aliases(case, Quantity.ERROR, L),
    )


def _build_hidden_error_question(case: DenseCase, l: int) -> Question:
    activation = case.get_activation(l)

    def create_formula(*mistakes: str) -> Formula:
        rules = get_backpropagation_rules(frozenset(mistakes))

        def compute_error(values: Values) -> Array:
            a = read_layer(case, values, Quantity.ACTIVATION, l)
            weighted_delta = case.theta[l].T @ read_layer(case, values, Quantity.ERROR, l + 1)
            derivative = rules.compute_hidden_derivative(activation, a, np.empty_like(a))
            return case.to_answer(rules.drop_bias_row(weighted_delta) * derivative)

        return compute_error

    is_applicable = {
        "missing-hidden-derivative": has_nonlinear_source(case, l),
        "derivative-of-a": has_nonlinear_source(case, l) and not activation.has_kink,
        "wrong-bias-entry-dropped": not case.notation.has_bias_vector,
    }
    max_slope = 0.25 if case.architecture.get_activation(l) == "sigmoid" else 1
    return Question(
        name=case.get_name(Quantity.ERROR, l),
        symbol=Symbol(Quantity.ERROR, l),
        prompt=_describe_error(case, l),
        hint=_(
            "Send the next layer’s errors back through its weights, and multiply by @activation_function′(z)."
        ),
        expected=case.to_answer(case.propagation.delta[l]),
        build_steps=partial(
            case.build_steps, l, StepKind.WEIGHTED_DELTA, StepKind.DROP_BIAS, StepKind.HIDDEN_DELTA
        ),
        dependencies=(case.get_name(Quantity.ERROR, l + 1), case.get_name(Quantity.ACTIVATION, l)),
        compute=create_formula(),
        mistakes={name: create_formula(name) for name, is_used in is_applicable.items() if is_used},
        rounding_count=3 + max_slope * case.network.sizes[l],
        bias_entry="any",
    )


def _select_part(case: DenseCase, matrix: Array, part: int) -> Array:
    """Return Θ or W (`part` 0), or the vector b (`part` 1), of a `matrix` that is shaped like Θ."""
    W, b = case.notation.split_matrix(matrix)
    return np.array(b.ravel() if part and b is not None else W)


def _get_part_quantity(quantity: Quantity, part: int) -> Quantity:
    return BIAS_QUANTITIES[quantity] if part else quantity


def _build_gradient_question(case: DenseCase, gradients: LayerArrays, l: int, part: int) -> Question:
    quantity, lam = _get_part_quantity(Quantity.GRADIENT, part), case.settings.lam
    full_penalty = lam * case.penalty.compute_derivative(case.theta[l])
    penalty = full_penalty * split_layers(case.penalty.mask, case.network.sizes)[l]

    def create_formula(penalty_term: Array | float, source: Quantity = Quantity.ACTIVATION) -> Formula:
        def compute_gradient(values: Values) -> Array:
            inputs = add_bias_column(read_layer(case, values, source, l).T)
            delta = read_layer(case, values, Quantity.ERROR, l + 1)
            return _select_part(case, delta @ inputs + penalty_term, part)

        return compute_gradient

    mistakes = {}
    if not part and has_nonlinear_source(case, l):
        mistakes["gradient-uses-z"] = create_formula(penalty, Quantity.WEIGHTED_INPUT)
    if lam and not part:
        mistakes["no-regularization"] = create_formula(0.0)
    if lam and (part or not case.notation.has_bias_vector):
        mistakes["bias-regularized"] = create_formula(full_penalty)
    hint = _("Multiply the error where each weight ends by the activation where it starts.")
    if part:
        hint = _("A bias has the input 1, so its gradient is the error of its unit.")
    elif lam:
        hint += " " + _("Then add the slope of the penalty.")
    weight_quantity = _get_part_quantity(Quantity.WEIGHT, part)
    weight_name = case.get_name(weight_quantity, l)
    return Question(
        name=case.get_name(quantity, l),
        symbol=Symbol(quantity, l),
        prompt=_("The gradient of @cost with respect to {symbol}").format(
            symbol=case.notation.format_text(Symbol(weight_quantity, l))
        ),
        hint=hint,
        expected=_select_part(case, gradients[l], part),
        build_steps=partial(case.build_steps, l, StepKind.ACCUMULATION, StepKind.GRADIENT, line_index=part),
        dependencies=(
            case.get_name(Quantity.ERROR, l + 1),
            *list_layer_names(case, 1 if part else l, Quantity.ACTIVATION),
        ),
        compute=create_formula(penalty),
        mistakes=mistakes,
        aliases=(f"d{weight_name}", f"{weight_name}_grad", f"grad_{weight_name}"),
    )


def _build_update_question(case: DenseCase, updates: LayerArrays, l: int, part: int) -> Question:
    quantity, alpha = _get_part_quantity(Quantity.WEIGHT, part), case.settings.alpha
    name, gradient_name = (
        case.get_name(quantity, l),
        case.get_name(_get_part_quantity(Quantity.GRADIENT, part), l),
    )
    old_weights = _select_part(case, case.theta[l], part)

    def create_formula(step_size: float) -> Formula:
        return lambda values: old_weights - step_size * values[gradient_name]

    mistakes = {"update-sign-flipped": create_formula(-alpha)}
    if abs(alpha - 1) > 0.15:
        mistakes["learning-rate-omitted"] = create_formula(1.0)
    return Question(
        name=f"{name}_new",
        symbol=t"({Symbol(quantity, l)})_{{new}}",
        prompt=_("{symbol} after the step").format(symbol=case.notation.format_text(Symbol(quantity, l))),
        hint=_("Subtract @learning_rate times its gradient from each old value."),
        expected=_select_part(case, updates[l], part),
        build_steps=partial(case.build_steps, l, StepKind.UPDATE, line_index=part),
        dependencies=(gradient_name,),
        compute=create_formula(alpha),
        mistakes=mistakes,
        aliases=(f"new_{name}", f"{name}_updated", f"{name}'"),
    )
