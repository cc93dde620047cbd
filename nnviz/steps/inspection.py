"""Explanations of the selected neuron or weight, as `Step` objects."""

from dataclasses import replace

import numpy as np

from nnviz.i18n import _
from nnviz.nn.mistakes import MISTAKES, list_step_mistakes
from nnviz.nn.objective import ignore_float_errors
from nnviz.nn.parameters import Unit, Weight, get_flat_index
from nnviz.nn.step_kinds import PHASE_BY_STEP_KIND, Phase, StepKind
from nnviz.notation.notations import Notation, get_notation
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import Expression, Quantity, Symbol
from nnviz.project.evaluation import Evaluation
from nnviz.steps import forward
from nnviz.steps.backward import build_hidden_delta_line, build_output_delta_line
from nnviz.steps.layers.dispatch import explain_layer_unit, explain_layer_weight
from nnviz.steps.step import (
    MAX_TERMS,
    FormulaItem,
    Line,
    Step,
    StepKey,
    Trace,
    Value,
    build_product_sum,
    build_vector_item,
    describe_active_mistakes,
    group_factor,
    to_factor,
)
from nnviz.steps.update import compute_gradient_terms

_MAX_EXAMPLE_TERMS = 4  # with more examples, only the first two terms are displayed


def _build_error_definition(notation: Notation) -> Expression:
    cost = Quantity.COST if notation.is_error_averaged else Quantity.EXAMPLE_COST
    derivative = t"∂{cost}/∂{Quantity.WEIGHTED_INPUT}"
    is_own_definition = notation.format_text(derivative) == notation.format_text(Quantity.ERROR)
    return derivative if is_own_definition else t"{Quantity.ERROR} = {derivative}"


@ignore_float_errors
def explain_unit(
    trace: Trace, unit: Unit, *, include_delta: bool = True, notation: Notation | None = None
) -> Step:
    (l, j), notation = unit, notation or get_notation()
    step_key, name = StepKey(StepKind.UNIT, l, j), notation.format_text(Symbol(Quantity.ACTIVATION, l, j))
    if j == 0:
        explanation = _(
            "A bias unit is always 1. Its weights are column 0 of Θ, which J’s penalty leaves out."
        )
        return Step(
            step_key,
            _("Bias unit {name}").format(name=name),
            "",
            [[t"{Symbol(Quantity.ACTIVATION, l, 0)} = 1"]],
            explanation,
        )
    if l == 1:
        line: Line = [
            (t"{Symbol(Quantity.ACTIVATION, 1, j)} = " if notation.has_input_layer else t"")
            + t"{Symbol(Quantity.INPUT, row=j)} = ",
            build_vector_item(Quantity.ACTIVATION, 1, trace.get_activations(1), j),
        ]
        title = _("Input {name}").format(name=trace.project.data.preprocessor.input_names[j - 1])
        return Step(
            step_key, title, "", [line], _("An input is given, not computed, so it has no z and no @error.")
        )
    if not trace.is_dense(l):
        return explain_layer_unit(trace, unit)
    lines: list[Line] = [forward.build_z_line(trace, l, j), forward.build_activation_line(trace, l, j)]
    explanation = _(
        "Click any neuron or weight to see its numbers, or press Play to watch the whole algorithm."
    )
    if include_delta and trace.y is not None:
        _formula, delta_items = (
            build_output_delta_line(trace, j) if l == trace.L else build_hidden_delta_line(trace, l, j)
        )
        lines.append(delta_items)
        explanation = _(
            "z is the weighted sum, a = @activation_function(z) is the activation, and {error} is this "
            "unit’s error."
        ).format(error=notation.format_text(_build_error_definition(notation)))
        hidden_kinds = (StepKind.DROP_BIAS, StepKind.HIDDEN_DELTA) * (l < trace.L)
        mistakes = list_step_mistakes(StepKind.OUTPUT_DELTA, *hidden_kinds)
        explanation = describe_active_mistakes(trace.project, *mistakes) or explanation
    return Step(
        step_key,
        _("Neuron {name}").format(name=name),
        "",
        lines,
        explanation,
        forward.build_activation_curve(trace, l, j),
    )


@ignore_float_errors
def explain_weight_effect(
    trace: Trace, weight: Weight, notation: Notation | None = None, *, unit: Unit | None = None
) -> Step:
    """Explain the term that `weight` contributes to z of its unit, and the resulting activation.

    If the units of a feature map share `weight`, `unit` selects one of them.
    """
    (l, j, i), notation = weight, notation or get_notation()
    if not trace.is_dense(l + 1):
        return replace(
            explain_layer_weight(trace, weight, unit), title=_format_weight_title(trace, weight, notation)
        )
    theta, source = Symbol(Quantity.WEIGHT, *weight), Symbol(Quantity.ACTIVATION, l, i)
    z, a = Symbol(Quantity.WEIGHTED_INPUT, l + 1, j), Symbol(Quantity.ACTIVATION, l + 1, j)
    row, activations = trace.theta[l][j - 1], trace.a[l][:, 0]
    z_line = forward.build_z_line(trace, l + 1, j)
    is_separate_bias = notation.has_bias_vector and i == 0
    term, ellipsis = (theta, "") if is_separate_bias else (t"{theta} {source}", " + ⋯")
    if len(row) > MAX_TERMS and not is_separate_bias:  # the abbreviated sum could omit `weight`
        other_terms = t"{z} − {theta} {source}"
        z_line = [
            t"{z} = ",
            Value(row[i], theta, weight),
            "·",
            to_factor(Value(activations[i], source, Unit(l, i))),
            " + ",
            to_factor(Value(np.delete(row * activations, i).sum(), other_terms)),
            " = ",
            z_line[-1],
        ]
    if activations[i]:
        incremented_project = trace.project.with_weight_values({weight: row[i] + 1})
        incremented_trace = Trace(incremented_project, trace.get_activations(1)[:, 0], None)
        template = (
            _("Adding 1 to this bias changes z by {change}, and takes a from {old} to {new}.")
            if is_separate_bias
            else _("Adding 1 to this weight changes z by {change}, and takes a from {old} to {new}.")
        )
        effect = template.format(
            change=format_number(activations[i]),
            old=format_number(trace.get_activations(l + 1)[j - 1, 0]),
            new=format_number(incremented_trace.get_activations(l + 1)[j - 1, 0]),
        )
    else:
        effect = _("This weight multiplies 0 in this example, so it has no effect on z or a.")
    return Step(
        StepKey(StepKind.WEIGHT, l, j),
        _format_weight_title(trace, weight, notation),
        t"{z} = ⋯ + {term}{ellipsis},\u2003{a} = {Quantity.ACTIVATION_FUNCTION}({z})",
        [z_line, forward.build_activation_line(trace, l + 1, j)],
        f"{effect} {_('Type, scroll or drag to change it.')}",
        forward.build_activation_curve(trace, l + 1, j),
    )


def _format_weight_title(trace: Trace, weight: Weight, notation: Notation) -> str:
    is_separate_bias = notation.has_bias_vector and weight.i == 0
    return (_("Bias {name} = {value}") if is_separate_bias else _("Weight {name} = {value}")).format(
        name=notation.format_text(Symbol(Quantity.WEIGHT, *weight)),
        value=format_number(trace.project.network[weight], 7),
    )


@ignore_float_errors
def explain_weight(
    trace: Trace, weight: Weight, evaluation: Evaluation, notation: Notation | None = None
) -> Step:
    """Explain the gradient of `weight`: its Δ over all examples, and its D."""
    project, (l, j, i), notation = trace.project, weight, notation or get_notation()
    if not trace.is_dense(l + 1):
        return explain_weight_effect(trace, weight, notation)
    is_separate_bias = notation.has_bias_vector and i == 0
    data, flat_index, name = (
        project.data,
        get_flat_index(weight, project.network.sizes),
        Symbol(Quantity.WEIGHT, *weight),
    )
    traces = [
        Trace.from_row(project, row)
        for row in data.train_rows[: _MAX_EXAMPLE_TERMS if data.m <= _MAX_EXAMPLE_TERMS else 2]
    ]
    a, delta = Symbol(Quantity.ACTIVATION, l, i), Symbol(Quantity.ERROR, l + 1, j)
    pairs = [
        (
            Value(example_trace.a[l][i, 0], a, Unit(l, i)),
            Value(example_trace.get_errors(l + 1)[j - 1, 0], delta, Unit(l + 1, j)),
        )
        for example_trace in traces
    ]
    terms = build_product_sum(np.ones(len(pairs)), pairs.__getitem__)
    if is_separate_bias:
        terms = [pairs[0][1], *(item for _a, error in pairs[1:] for item in (" + ", to_factor(error)))]
    Delta_value = evaluation.Delta[flat_index] * trace.error_scale
    average_factor, penalty_factor, _average, penalty_gradient = compute_gradient_terms(trace, evaluation)
    Delta, D = Symbol(Quantity.ACCUMULATOR, *weight), Symbol(Quantity.GRADIENT, *weight)
    Delta_line: list[FormulaItem] = [
        t"{Delta} = ",
        *terms,
        " + ⋯" * (len(pairs) < data.m) + " = ",
        Value(Delta_value, Delta, weight),
    ]
    D_line: list[FormulaItem] = [t"{D} = "]
    if bool(trace.terms.mean_factor) != notation.is_error_averaged:
        D_line.append(rf"\frac{{1}}{{{data.m}}}·" if trace.terms.mean_factor else f"{data.m}·")
    D_line.append(to_factor(Value(Delta_value, Delta, weight)))
    if i or trace.terms.is_bias_penalized:
        D_line += [" + ", to_factor(Value(penalty_gradient[l][j - 1, i], t"{penalty_factor}{name}"))]
    D_line += [
        trace.terms.gradient_relation,
        Value(evaluation.D[flat_index], D, weight),
    ]
    left_side = D if project.mistakes else rt"\frac{{∂{Quantity.COST}}}{{∂{name}}}"
    term = delta if is_separate_bias else t"{a} {group_factor(delta)}"
    formula = t"{left_side} = {average_factor}Σ {term}"
    if i or trace.terms.is_bias_penalized:
        formula += t" + {penalty_factor}{name}"
    explanation = _(
        "Type a number, scroll or drag to change this weight. Its gradient is a·@error, averaged "
        "over examples."
    )
    if is_separate_bias or notation.is_error_averaged:
        explanation = (
            _("Each example adds one term to the gradient.") + " " + _("Type, scroll or drag to change it.")
        )
    explanation = describe_active_mistakes(project, *MISTAKES) or explanation
    title = _format_weight_title(trace, weight, notation)
    return Step(StepKey(StepKind.WEIGHT, l, j), title, formula, [Delta_line, D_line], explanation)


def is_gradient_displayed(step: Step | None, quantity: str) -> bool:
    """Return whether `step` is in the backward pass or later, or the displayed `quantity` is Δ or D."""
    phase = PHASE_BY_STEP_KIND[step.step_key.kind] if step else Phase.FORWARD
    return phase not in (Phase.FORWARD, Phase.COST) or quantity in ("Δ", "D")
