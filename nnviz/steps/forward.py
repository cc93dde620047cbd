"""The forward propagation steps for one example, from its inputs to its cost."""

import numpy as np

from nnviz.i18n import _
from nnviz.nn.activations import ACTIVATIONS
from nnviz.nn.objective import ignore_float_errors
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.notations import get_notation
from nnviz.notation.symbols import Quantity, Symbol, parse_formula
from nnviz.steps.parameters import build_parameter_items, build_weight_value
from nnviz.steps.step import (
    ActivationCurve,
    FormulaItem,
    Matrix,
    Step,
    StepKey,
    Trace,
    Value,
    build_product_sum,
    build_vector_item,
    format_output_alias,
    order_factors,
    orient_matrix,
    to_factor,
)


def build_input_step(trace: Trace, step_key: StepKey) -> Step:
    explanation = _("The first layer computes nothing: it holds the example’s inputs.")
    a = Symbol(Quantity.ACTIVATION, 1)
    line: list[FormulaItem] = [t"{a} = ", build_input_item(trace)]
    formula = t"{a} = {Quantity.INPUT}" if get_notation().has_input_layer else a
    return Step(step_key, _("Take the inputs"), formula, [line], explanation)


def build_input_item(trace: Trace) -> Matrix:
    return orient_matrix(
        Matrix(trace.get_activations(1), Quantity.INPUT, lambda row, _column: Unit(1, row + 1))
    )


def build_source_item(trace: Trace, l: int) -> Matrix:
    """Return a⁽ˡ⁾ as the weights multiply it: with the bias unit, unless the notation has a bias vector."""
    first_index = get_notation().first_unit_index
    item = build_vector_item(Quantity.ACTIVATION, l, trace.a[l][first_index:], first_index=first_index)
    assert isinstance(item, Matrix)
    return item


def build_bias_step(trace: Trace, step_key: StepKey) -> Step:
    l = step_key.l
    explanation = _("A unit that is always 1 lets column 0 of Θ shift z up or down, whatever the inputs are.")
    line: list[FormulaItem] = [
        t"{Symbol(Quantity.ACTIVATION, l)} = ",
        build_vector_item(Quantity.ACTIVATION, l, trace.a[l], first_index=0),
    ]
    return Step(
        step_key, _("Add the bias unit"), t"{Symbol(Quantity.ACTIVATION, l, 0)} = 1", [line], explanation
    )


def build_z_line(trace: Trace, l: int, j: int | None) -> list[FormulaItem]:
    notation, theta, a = get_notation(), trace.theta[l - 1], trace.a[l - 1]
    z = build_vector_item(Quantity.WEIGHTED_INPUT, l, trace.z[l], j)
    if j is None:
        weights, *bias = build_parameter_items(notation, Quantity.WEIGHT, l - 1, theta)
        left, right = order_factors(weights, build_source_item(trace, l - 1))
        bias_term: list[FormulaItem] = [" + ", bias[0]] if bias else []
        return [left, "·", right, *bias_term, " = ", z]
    first_index = notation.first_unit_index

    def get_factors(k: int) -> tuple[Value, Value]:
        i = k + first_index
        source = Value(a[i, 0], Symbol(Quantity.ACTIVATION, l - 1, i), Unit(l - 1, i))
        return order_factors(build_weight_value(theta, Weight(l - 1, j, i)), source)

    terms = build_product_sum((theta[j - 1] * a[:, 0])[first_index:], get_factors)
    if notation.has_bias_vector:
        terms += [" + ", to_factor(build_weight_value(theta, Weight(l - 1, j, 0)))]
    return [t"{z.name} = ", *terms, " = ", z]


def build_z_step(trace: Trace, step_key: StepKey) -> Step:
    (_kind, l, j), notation = step_key, get_notation()
    z, i = Symbol(Quantity.WEIGHTED_INPUT, l, j), "i" if j else None
    left, right = order_factors(Symbol(Quantity.WEIGHT, l - 1, j, i), Symbol(Quantity.ACTIVATION, l - 1, i))
    alias = format_output_alias(trace, Quantity.WEIGHTED_INPUT, l, j)
    formula = t"{alias}{z} = {'Σ_{i} ' if j else ''}{left} {right}"
    explanation = _("Each unit multiplies the activations before it by its row of Θ, and adds them up.")
    if notation.has_bias_vector:
        formula += t" + {Symbol(Quantity.BIAS, l - 1, j)}"
        explanation = (
            _("Each unit multiplies the activations before it by its column of @weight, and adds its bias.")
            if notation.is_source_index_first
            else _("Each unit multiplies the activations before it by its row of @weight, and adds its bias.")
        )
    return Step(step_key, _("Weigh and add"), formula, [build_z_line(trace, l, j)], explanation)


@ignore_float_errors
def build_activation_line(trace: Trace, l: int, j: int | None) -> list[FormulaItem]:
    z, a = (
        build_vector_item(Quantity.WEIGHTED_INPUT, l, trace.z[l], j),
        build_vector_item(Quantity.ACTIVATION, l, trace.get_activations(l), j),
    )
    if (
        j
        and trace.get_activation_name(l) == "softmax"
        and 0 < (total := float(np.exp(trace.z[l]).sum())) < np.inf
    ):
        return [
            t"{a.name} = exp(",
            z,
            ") / ",
            Value(total, t"Σ_{{k}} exp {Symbol(Quantity.WEIGHTED_INPUT, row='k')}", needs_parentheses=True),
            " = ",
            a,
        ]
    g = Quantity.ACTIVATION_FUNCTION
    return [t"{a.name} = {g}(", z, ") = ", a] if j else [t"{g} ", z, " = ", a]


def build_activation_curve(
    trace: Trace, l: int, j: int | None, *, is_derivative: bool = False
) -> ActivationCurve | None:
    """Return the activation curve of layer `l`, or None for softmax, which is not elementwise."""
    z = trace.z[l][:, 0]
    return (
        None
        if trace.get_activation_name(l) == "softmax"
        else ActivationCurve(trace.get_activation_name(l), z if j is None else z[j - 1 : j], is_derivative)
    )


def build_activation_step(trace: Trace, step_key: StepKey) -> Step:
    _kind, l, j = step_key
    activation = ACTIVATIONS[trace.get_activation_name(l)]
    a, z = Symbol(Quantity.ACTIVATION, l, j), Symbol(Quantity.WEIGHTED_INPUT, l, j)
    g, left_side = (
        Quantity.ACTIVATION_FUNCTION,
        t"{Quantity.HYPOTHESIS} = {a}" if l == trace.L and not j else a,
    )
    formula = (
        t"{left_side} = {g}({z}),\u2003{g}({Quantity.WEIGHTED_INPUT}) = {parse_formula(activation.formula)}"
    )
    return Step(
        step_key,
        _("Activate"),
        formula,
        [build_activation_line(trace, l, j)],
        _(activation.explanation),
        build_activation_curve(trace, l, j),
    )


def build_cost_step(trace: Trace, step_key: StepKey) -> Step:
    assert trace.y is not None
    is_squared_loss, is_softmax = trace.architecture.loss == "squared", trace.architecture.output == "softmax"
    costs = trace.propagation.compute_costs(trace.y)[:, 0]
    cost, h_k, y_k = Quantity.EXAMPLE_COST, Symbol(Quantity.OUTPUT, row="k"), Symbol(Quantity.TARGET, row="k")
    # With more than three outputs, show the two with the highest cost.
    visible_indices = sorted(
        sorted(range(len(costs)), key=lambda k: -costs[k])[: 3 if len(costs) <= 3 else 2]
    )
    line: list[FormulaItem] = [t"{cost} = "]
    for k in visible_indices:
        h = Value(trace.h[k, 0], Symbol(Quantity.ACTIVATION, trace.L, k + 1), Unit(trace.L, k + 1))
        y = Value(trace.y[k, 0], Symbol(Quantity.TARGET, row=k + 1))
        is_first = k == visible_indices[0]
        complement: list[FormulaItem] = ["1 − ", h]
        if h.value > 0.999:  # the displayed digits of h do not determine 1 − h
            complement = [Value(np.exp(-np.logaddexp(0, trace.z[trace.L][k, 0])), t"1 − {h.name}", h.target)]
        if is_squared_loss:
            line += [" + " * (not is_first) + r"\frac{1}{2}(", h, " − ", to_factor(y), ")^{2}"]
        elif is_softmax or y.value == 1:
            line += ["−" if is_first else " − ", y, "·ln(", h, ")"]
        elif y.value == 0:
            line += ["−(1 − " if is_first else " − (1 − ", y, ")·ln(", *complement, ")"]
        else:
            line += ["−" if is_first else " − ", y, "·ln(", h, ") − (1 − ", y, ")·ln(", *complement, ")"]
    line += [" + ⋯" * (len(visible_indices) < len(costs)) + " = ", Value(trace.cost, cost)]
    if is_squared_loss:
        formula = rt"{cost} = \frac{{1}}{{2}} Σ_{{k}} ({h_k} − {y_k})^{{2}}"
        explanation = _("The squared error grows with the distance between each output and its target.")
    else:
        term = t"{y_k} ln {h_k}" if is_softmax else t"[{y_k} ln {h_k} + (1 − {y_k}) ln(1 − {h_k})]"
        formula = t"{cost} = −Σ_{{k}} {term}"
        explanation = _(
            "The cost is least when @output equals y, and has no bound when @output is sure and wrong."
        )
    return Step(step_key, _("This example’s cost"), formula, [line], explanation)
