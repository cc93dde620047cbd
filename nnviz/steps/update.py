"""The steps after the last example: D, the update, and J before and after."""

import numpy as np

from nnviz.i18n import _
from nnviz.nn.mistakes import FormulaTerms, get_formula_terms, list_step_mistakes
from nnviz.nn.optimizers import OPTIMIZERS
from nnviz.nn.parameters import LayerArrays, split_layers
from nnviz.nn.regularization import Penalty
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import (
    Expression,
    Quantity,
    Symbol,
    flatten_expression,
    join_expressions,
    parse_formula,
)
from nnviz.project.evaluation import Evaluation
from nnviz.project.project import Project
from nnviz.steps.parameters import build_parameter_items
from nnviz.steps.step import (
    FormulaItem,
    Step,
    StepKey,
    Trace,
    Value,
    describe_active_mistakes,
    group_factor,
)
from nnviz.steps.training_batches import get_stepped_batch_size
from nnviz.steps.update_settings import describe_update_settings

_MEAN_COST = rt"\frac{{1}}{{{Quantity.EXAMPLE_COUNT}}} Σ {Quantity.EXAMPLE_COST}"
_MOMENTUM_FORMULAS = {
    "average": "v ← β_{1} v + (1 − β_{1}) $gradient,\u2003$weight ← $weight − $learning_rate v",
    "step": "v ← β_{1} v − $learning_rate $gradient,\u2003$weight ← $weight + v",
}
type GradientTerms = tuple[Expression, Expression, LayerArrays, LayerArrays]


def compute_gradient_terms(trace: Trace, evaluation: Evaluation) -> GradientTerms:
    """Return D's two coefficients, then its data and penalty terms, with active mistakes."""
    project, propagation = trace.project, trace.propagation
    network, m = project.network, project.data.m
    penalty = Penalty(network.weights, network.sizes, project.settings.lam, m, project.settings.penalty)
    data_gradient = np.empty_like(evaluation.Delta)
    propagation.rules.compute_mean_gradient(evaluation.Delta, m, data_gradient)
    penalty_gradient = propagation.rules.compute_penalty_derivative(
        network.weights, penalty
    ) * propagation.rules.compute_penalty_coefficient(penalty)
    average_factor = parse_formula(trace.terms.mean_factor)
    penalty_factor = parse_formula(trace.terms.penalty_factor) if trace.terms.has_penalty else t"0·"
    # In these notations the sums, or the regularization strength, already contain 1/m.
    notation, m_symbol = get_notation(), Quantity.EXAMPLE_COUNT
    if notation.is_error_averaged:
        average_factor = t"" if trace.terms.mean_factor else t"{m_symbol}·"
    if not notation.is_penalty_averaged and trace.terms.has_penalty:
        is_correct = trace.terms.penalty_factor == FormulaTerms.penalty_factor
        penalty_factor = (t"" if is_correct else t"{m_symbol}·") + t"{Quantity.REGULARIZATION}·"
    if penalty.kind == "l1":
        penalty_factor += t"sign "
    return (
        average_factor,
        penalty_factor,
        split_layers(data_gradient, network.sizes),
        split_layers(penalty_gradient, network.sizes),
    )


def build_gradient_step(
    project: Project, step_key: StepKey, evaluation: Evaluation, terms: GradientTerms
) -> Step:
    (_kind, l, j), notation = step_key, get_notation()
    average_factor, penalty_factor, data_gradient, penalty_gradient = terms
    formula_terms = get_formula_terms(project.mistakes)
    parts = zip(
        build_parameter_items(notation, Quantity.ACCUMULATOR, l, data_gradient[l], j),
        build_parameter_items(notation, Quantity.WEIGHT, l, penalty_gradient[l], j),
        build_parameter_items(
            notation, Quantity.GRADIENT, l, split_layers(evaluation.D, project.network.sizes)[l], j
        ),
    )
    formula, lines = t"", list[list[FormulaItem]]()
    for is_bias, (sums, weights, D) in enumerate(parts):
        data_term = sums._replace(name=t"{average_factor}{sums.name}")
        formula += t"{',\u2003' * is_bias}{D.name} = {data_term.name}"
        line: list[FormulaItem] = [data_term]
        if not is_bias or formula_terms.is_bias_penalized:
            penalty_term = weights._replace(name=t"{penalty_factor}{weights.name}")
            formula += t" + {penalty_term.name}"
            line += [" + ", penalty_term]
        lines.append([*line, formula_terms.gradient_relation, D])
    is_bias_spared = formula_terms.has_penalty and not formula_terms.is_bias_penalized
    if project.settings.lam and is_bias_spared and not notation.has_bias_vector:
        bias_D, bias_Delta = (
            Symbol(quantity, l, j or "j", 0) for quantity in (Quantity.GRADIENT, Quantity.ACCUMULATOR)
        )
        formula += t",\u2003{bias_D} = {average_factor}{bias_Delta}"
    formula += t",\u2003{Quantity.EXAMPLE_COUNT} = {project.data.m}"
    explanation = describe_active_mistakes(project, *list_step_mistakes(step_key.kind))
    if l in project.network.statistics:
        explanation += " " * bool(explanation) + _(
            "These are the gradients of β and γ, which have no penalty."
        )
    return Step(
        step_key, _("The gradient @gradient"), formula, lines, explanation or _explain_gradient(project)
    )


def _explain_gradient(project: Project) -> str:
    notation = get_notation()
    if notation.is_error_averaged:
        return _(
            "The sums already contain 1/@example_count. The penalty adds its pull to @gradient, "
            "and nothing to @bias_gradient."
        )
    if not project.settings.lam:
        return _(
            "@gradient is @accumulator averaged over the examples. With @regularization = 0, the "
            "penalty adds nothing."
        )
    if notation.has_bias_vector:
        return _(
            "@gradient is @accumulator averaged over the examples, plus the penalty’s pull, "
            "which spares @bias."
        )
    return _("D is Δ averaged over the examples, plus the penalty’s pull, which spares the bias column.")


def _build_optimizer_formula(name: str) -> Expression:
    """Return the update rule of the optimizer `name`, with momentum in the form of the active notation."""
    formula = OPTIMIZERS[name].formula
    if name == "momentum":
        formula = _MOMENTUM_FORMULAS.get(get_notation().momentum_form, formula)
    parts = flatten_expression(parse_formula(formula))
    return join_expressions(*map(group_factor, parts))


def build_update_step(
    before: Project,
    after: Project,
    step_key: StepKey,
    evaluation: Evaluation,
    lock_masks: LayerArrays,
    iteration: int,
) -> Step:
    """Build the update step of Θ⁽ˡ⁾ or of its row j. `lock_masks` is the lock mask of `before`, by layer."""
    (_kind, l, j), notation, settings = step_key, get_notation(), before.settings
    explanation = _(OPTIMIZERS[settings.optimizer].explanation)
    is_mini_batch = not settings.has_line_search and (settings.batch_size or before.data.m) < before.data.m
    has_gradient_term = False  # whether the change is −α times the displayed gradient
    if is_mini_batch:
        explanation = _(
            "One iteration makes this update once for each mini-batch; the change is their total."
        )
    elif settings.has_augmentation and before.image_layout:
        explanation = _("This update uses the gradient on randomly shifted or flipped images.")
    elif before.network.architecture.has_training_mode and get_stepped_batch_size(before) < before.data.m:
        explanation = _("This update uses the gradient of a training pass, with dropout or batch statistics.")
    else:
        has_gradient_term = settings.optimizer == "gd" and after is not before
    has_locks = bool(lock_masks[l][j - 1 if j else slice(None)].any())
    free_D = np.where(lock_masks[l], 0.0, split_layers(evaluation.D, before.network.sizes)[l])
    parts = zip(
        build_parameter_items(notation, Quantity.WEIGHT, l, before.network.theta[l], j),
        build_parameter_items(notation, Quantity.GRADIENT, l, free_D, j),
        build_parameter_items(notation, Quantity.WEIGHT, l, after.network.theta[l], j),
    )
    formula, lines = t"", list[list[FormulaItem]]()
    for is_bias, (old, D, new) in enumerate(parts):
        if has_gradient_term:
            D = D._replace(name=t"[{D.name}]_{{free}}") if has_locks else D
            formula += t"{',\u2003' * is_bias}{old.name} ← {old.name} − {Quantity.LEARNING_RATE} {D.name}"
            lines.append(
                [
                    old,
                    " − ",
                    Value(settings.compute_alpha(iteration), Quantity.LEARNING_RATE),
                    "·",
                    D,
                    " = ",
                    new,
                ]
            )
        else:
            formula = t"{_build_optimizer_formula(settings.optimizer)}"
            lines.append(
                [old, " + ", old._replace(name="change", values=new.values - old.values), " = ", new]
            )
    if after is before:
        explanation = _("This update would make @cost run away, so it is not made. Lower @learning_rate.")
    else:
        explanation += describe_update_settings(before, iteration)
        explanation += (" " + _("Locked weights stay as they are.")) * has_locks
        explanation += (" " + _("With a mistake switched on, @gradient may not be @cost’s gradient.")) * bool(
            before.mistakes
        )
    return Step(step_key, _("Move the weights"), formula, lines, explanation)


def build_penalty_formula(penalty_kind: str) -> Expression:
    weight, lam, m = Quantity.WEIGHT, Quantity.REGULARIZATION, Quantity.EXAMPLE_COUNT
    is_averaged = get_notation().is_penalty_averaged
    if penalty_kind == "l1":
        return rt"\frac{{{lam}}}{{{m}}} Σ |{weight}|" if is_averaged else t"{lam} Σ |{weight}|"
    factor = rt"\frac{{{lam}}}{{2{m}}}" if is_averaged else rt"\frac{{1}}{{2}} {lam}"
    return t"{factor} Σ {weight}^{{2}}"


def build_cost_formula(project: Project) -> Expression:
    penalty = build_penalty_formula(project.settings.penalty)
    return t"{Quantity.COST}({Quantity.PARAMETERS}) = {_MEAN_COST} + {penalty}"


def build_cost_change_step(
    project: Project, step_key: StepKey, before: Evaluation, after: Evaluation
) -> Step:
    lines: list[list[FormulaItem]] = [
        [
            t"{J} = ",
            Value(evaluation.data_cost, _MEAN_COST),
            " + ",
            Value(evaluation.penalty_cost, "penalty"),
            " = ",
            Value(evaluation.J, J),
        ]
        for J, evaluation in ((t"{Quantity.COST}_{{before}}", before), (t"{Quantity.COST}_{{after}}", after))
    ]
    if after.J < before.J:
        explanation = _("@cost went down by {change}. Training is this, over and over.")
    elif after.J > before.J:
        explanation = _("@cost went up by {change}: the step was too long, or the gradient is wrong.")
    else:
        explanation = _("@cost did not change: the weights moved too little to matter, or not at all.")
    return Step(
        step_key,
        _("@cost before and after"),
        build_cost_formula(project),
        lines,
        explanation.format(change=format_number(abs(after.J - before.J))),
    )
