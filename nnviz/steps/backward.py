"""The backpropagation steps for one example.

Formulas reflect the active mistakes, so that they always agree with the computed values.
"""

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import _
from nnviz.nn.activations import ACTIVATIONS
from nnviz.nn.mistakes import MISTAKES, get_formula_terms, list_step_mistakes
from nnviz.nn.parameters import Unit, Weight
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.notations import get_notation
from nnviz.notation.symbols import Expression, Quantity, Symbol, join_expressions, parse_formula
from nnviz.steps.forward import build_activation_curve, build_input_item, build_source_item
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
    describe_active_mistakes,
    format_output_alias,
    get_item_expression,
    group_factor,
    order_factors,
    to_factor,
    transpose_matrix,
)


def _with_name(item: Value | Matrix, name: Expression) -> Value | Matrix:
    return item._replace(name=name)


def _get_derivative_item(trace: Trace, l: int, j: int | None) -> Value | Matrix:
    is_of_activation = l < trace.L and trace.terms.is_derivative_of_activation
    argument = Symbol(Quantity.ACTIVATION if is_of_activation else Quantity.WEIGHTED_INPUT, l, j)
    return _with_name(
        build_vector_item(Quantity.WEIGHTED_INPUT, l, trace.propagation.derivative[l], j),
        t"{Quantity.ACTIVATION_FUNCTION}′({argument})",
    )


def build_output_delta_line(trace: Trace, j: int | None) -> tuple[Expression, list[FormulaItem]]:
    """Return the symbolic formula for δ⁽ᴸ⁾ and its numeric line, for unit `j` or (None) all units."""
    assert trace.y is not None
    L, terms, is_squared_loss = trace.L, trace.terms, trace.architecture.loss == "squared"
    a, delta = (
        build_vector_item(Quantity.ACTIVATION, L, trace.h, j),
        build_vector_item(Quantity.ERROR, L, trace.get_errors(L), j),
    )
    y = _with_name(build_vector_item(Quantity.TARGET, L, trace.y, j), Symbol(Quantity.TARGET, row=j))
    left, right = (y, a) if terms.is_error_negated else (a, y)
    items: list[FormulaItem] = [left, " − ", to_factor(right)]
    product_operator = "·" if j else " ⊙ "
    is_coupled = is_squared_loss and trace.architecture.output == "softmax"
    if is_coupled:
        error = (trace.y - trace.h) if left is y else (trace.h - trace.y)
        h_k, y_k = Symbol(Quantity.OUTPUT, row="k"), Symbol(Quantity.TARGET, row="k")
        difference = t"{y_k} − {h_k}" if left is y else t"{h_k} − {y_k}"
        weighted_error = Value(float((error * trace.h).sum()), t"Σ_{{k}} ({difference}) {h_k}")
        items += [" − ", to_factor(weighted_error)]
    factors = [a] * is_coupled + [_get_derivative_item(trace, L, j)] * (
        (is_squared_loss and not is_coupled) + terms.has_extra_output_derivative
    )
    if factors:
        items = [
            "(",
            *items,
            ")",
            *(item for factor_item in factors for item in (product_operator, to_factor(factor_item))),
        ]
    if get_notation().is_error_averaged:
        m = Value(trace.project.data.m, Quantity.EXAMPLE_COUNT)
        items = [*(items if factors else ["(", *items, ")"]), " / ", m]
    formula = join_expressions(*map(get_item_expression, items))
    alias = format_output_alias(trace, Quantity.ERROR, L, j)
    return t"{alias}{delta.name} = {formula}", [*([t"{delta.name} = "] if j else []), *items, " = ", delta]


def build_output_delta_step(trace: Trace, step_key: StepKey) -> Step:
    formula, line = build_output_delta_line(trace, step_key.j)
    is_squared_loss = trace.architecture.loss == "squared"
    if get_notation().is_error_averaged:
        explanation = _(
            "@cost is the mean of @example_count costs, so 1/@example_count enters here, "
            "and every earlier gradient inherits it."
        )
    elif is_squared_loss and trace.architecture.output == "softmax":
        explanation = _(
            "Under softmax each z moves every output, so each @error takes in the errors of all the outputs."
        )
    elif is_squared_loss and trace.architecture.output == "linear":
        explanation = _("A linear output has slope 1, so its @error is just how far it is from its target.")
    elif is_squared_loss:
        explanation = _(
            "The squared error has nothing to cancel the slope of @activation_function, so that slope "
            "stays in @error."
        )
    elif trace.architecture.output == "softmax":
        explanation = _(
            "There is no @activation_function′ here: the logarithm in the cost undoes the exponential "
            "in softmax."
        )
    else:
        explanation = _(
            "There is no @activation_function′ here: ∂@example_cost/∂a = (a − y) / (a(1 − a)), and "
            "@activation_function′ = a(1 − a) cancels its denominator."
        )
    explanation = describe_active_mistakes(trace.project, *list_step_mistakes(step_key.kind)) or explanation
    has_derivative = is_squared_loss or trace.terms.has_extra_output_derivative
    activation_curve = build_activation_curve(trace, trace.L, step_key.j, is_derivative=has_derivative)
    return Step(step_key, _("The output’s error"), formula, [line], explanation, activation_curve)


def _build_back_product(l: int) -> Expression:
    weights, error = t"({Symbol(Quantity.WEIGHT, l)})^{{T}}", group_factor(Symbol(Quantity.ERROR, l + 1))
    left, right = order_factors(weights, error)
    return t"{left} {right}"


def _build_back_expression(l: int, i: int | None = None) -> Expression:
    """Return the name of Θᵀδ or of its entry `i`. Without a bias entry, it is the gradient of a⁽ˡ⁾."""
    if get_notation().has_bias_vector:
        return Symbol(Quantity.ACTIVATION_GRADIENT, l, i)
    return _build_back_product(l) if i is None else t"[{_build_back_product(l)}]_{{{i}}}"


def _build_back_sum(trace: Trace, l: int, i: int) -> list[FormulaItem]:
    theta, delta = trace.theta[l], trace.get_errors(l + 1)

    def get_factors(k: int) -> tuple[Value, Value]:
        error = Value(delta[k, 0], Symbol(Quantity.ERROR, l + 1, k + 1), Unit(l + 1, k + 1))
        return order_factors(build_weight_value(theta, Weight(l, k + 1, i)), error)

    return build_product_sum(theta[:, i] * delta[:, 0], get_factors)


def build_back_step(trace: Trace, step_key: StepKey) -> Step:
    (_kind, l, i), notation = step_key, get_notation()
    first_index = notation.first_unit_index
    values = trace.propagation.weighted_delta[l][first_index:] * trace.error_scale
    back_item = _with_name(
        build_vector_item(Quantity.ERROR, l, values, i, first_index), _build_back_expression(l, i)
    )
    formula, line = _build_back_product(l), list[FormulaItem]()
    if i is None:
        weights = transpose_matrix(build_parameter_items(notation, Quantity.WEIGHT, l, trace.theta[l])[0])
        errors = build_vector_item(Quantity.ERROR, l + 1, trace.get_errors(l + 1))
        left, right = order_factors(weights, errors)
        line += [left, "·", right]
        if notation.has_bias_vector:
            formula = t"{back_item.name} = {formula}"
    else:
        first, second = order_factors(
            Symbol(Quantity.WEIGHT, l, "j", i), group_factor(Symbol(Quantity.ERROR, l + 1, "j"))
        )
        formula = t"{back_item.name} = Σ_{{j}} {first} {second}"
        line += _build_back_sum(trace, l, i)
    explanation = _(
        "Each unit takes a share of the errors after it, through the same weights that carried it forward."
    )
    return Step(step_key, _("Send the error back"), formula, [[*line, " = ", back_item]], explanation)


def _get_back_without_bias(trace: Trace, l: int, j: int | None) -> Value | Matrix:
    propagation = trace.propagation
    drops_last_entry = trace.terms.drops_last_entry
    unit_count = trace.project.network.sizes[l - 1]
    name: Expression
    if get_notation().has_bias_vector or not trace.is_dense(l + 1):
        name = Symbol(Quantity.ACTIVATION_GRADIENT, l, j)
        name = t"shift({name})" if drops_last_entry else group_factor(name)
    elif j:
        name = _build_back_expression(l, j - drops_last_entry)
    else:
        name = t"[{_build_back_expression(l)}]_{{{1 - drops_last_entry}…{unit_count - drops_last_entry}}}"
    values = propagation.rules.drop_bias_row(propagation.weighted_delta[l]) * trace.error_scale
    return _with_name(build_vector_item(Quantity.ERROR, l, values, j), name)


def build_drop_bias_step(trace: Trace, step_key: StepKey) -> Step:
    l, back = step_key.l, trace.propagation.weighted_delta[step_key.l]
    dropped_row = len(back) - 1 if trace.terms.drops_last_entry else 0
    without_bias = _get_back_without_bias(trace, l, None)
    line: list[FormulaItem] = [
        Matrix(back, _build_back_expression(l), lambda i, _column: Unit(l, i), dropped_row),
        " → ",
        without_bias,
    ]
    explanation = _("No weight leads into a bias unit, so there is nothing to blame for its error.")
    explanation = describe_active_mistakes(trace.project, *list_step_mistakes(step_key.kind)) or explanation
    return Step(
        step_key,
        _("Drop the bias entry"),
        t"{_build_back_expression(l)} → {without_bias.name}",
        [line],
        explanation,
    )


def build_hidden_delta_line(trace: Trace, l: int, j: int | None) -> tuple[Expression, list[FormulaItem]]:
    """Return the formula for a hidden δ⁽ˡ⁾ and its numeric line, for unit `j` or (None) all units."""
    delta = build_vector_item(Quantity.ERROR, l, trace.get_errors(l), j)
    items: list[FormulaItem] = [_get_back_without_bias(trace, l, j)]
    if trace.terms.has_hidden_derivative:
        items += ["·" if j else " ⊙ ", to_factor(_get_derivative_item(trace, l, j))]
    formula = join_expressions(*map(get_item_expression, items))
    return t"{delta.name} = {formula}", [*([t"{delta.name} = "] if j else []), *items, " = ", delta]


def build_hidden_delta_step(trace: Trace, step_key: StepKey) -> Step:
    _kind, l, j = step_key
    formula, line = build_hidden_delta_line(trace, l, j)
    project, activation_curve = trace.project, build_activation_curve(trace, l, j, is_derivative=True)
    if not trace.terms.has_hidden_derivative:  # the mistakes inside g′ then have no effect
        omissions = [
            name for name in MISTAKES if not get_formula_terms(frozenset({name})).has_hidden_derivative
        ]
        explanation = describe_active_mistakes(project, *omissions)
        return Step(step_key, _("Leave out the slope"), formula, [line], explanation)
    if trace.terms.is_derivative_of_activation:
        explanation = describe_active_mistakes(project, *list_step_mistakes(step_key.kind))
        a = trace.get_activations(l)[:, 0]
        activation_curve = ActivationCurve(
            trace.get_activation_name(l), a[j - 1 : j] if j else a, is_derivative=True
        )
    else:
        derivative = parse_formula(ACTIVATIONS[trace.get_activation_name(l)].derivative_formula)
        formula = t"{formula},\u2003{Quantity.ACTIVATION_FUNCTION}′({Quantity.WEIGHTED_INPUT}) = {derivative}"
        explanation = _(
            "Where @activation_function is flat, a change in z changes nothing, so little of the error "
            "gets through."
        )
        if trace.get_activation_name(l) == "linear":
            explanation = _("A linear unit has slope 1 everywhere, so all of the error gets through.")
    if get_notation().has_bias_vector and trace.terms.drops_last_entry:  # it has no step of its own
        explanation = describe_active_mistakes(project, *list_step_mistakes(StepKind.DROP_BIAS))
    return Step(step_key, _("Multiply by the slope"), formula, [line], explanation, activation_curve)


def build_accumulation_step(trace: Trace, step_key: StepKey, previous_Delta: Array) -> Step:
    """Build the step that adds one example to `previous_Delta`, the Δ⁽ˡ⁾ of the preceding examples."""
    (_kind, l, j), notation = step_key, get_notation()
    delta = build_vector_item(Quantity.ERROR, l + 1, trace.get_errors(l + 1), j)
    previous_sums, sums = (
        build_parameter_items(notation, Quantity.ACCUMULATOR, l, Delta * trace.error_scale, j)
        for Delta in (previous_Delta, previous_Delta + trace.propagation.Delta[l])
    )
    left, right = order_factors(to_factor(delta), transpose_matrix(build_source_item(trace, l)))
    name = sums[0].name
    formula = t"{name} ← {name} + {group_factor(left.name)} {group_factor(right.name)}"
    lines: list[list[FormulaItem]] = [[previous_sums[0], " + ", left, "·", right, " = ", sums[0]]]
    if notation.has_bias_vector:
        formula += t",\u2003{sums[1].name} ← {sums[1].name} + {delta.name}"
        lines.append([previous_sums[1], " + ", to_factor(delta), " = ", sums[1]])
    explanation = _(
        "A weight’s share of the blame is the error where it ends times the activation where it starts."
    )
    return Step(step_key, _("Add to @accumulator"), formula, lines, explanation)


def build_example_step(trace: Trace, step_key: StepKey, Delta: Array | None) -> Step:
    """Build one step that summarizes both passes.

    `Delta` is the last Δ⁽ˡ⁾ including this example, or None for a held-out example.
    """
    L = trace.L
    line: list[FormulaItem] = [
        build_input_item(trace)._replace(target=None),
        " → ",
        build_vector_item(Quantity.ACTIVATION, L, trace.h),
    ]
    if trace.y is not None:
        line += [" → ", Matrix(np.array([[trace.cost]]), Quantity.EXAMPLE_COST)]
        line += [
            item
            for l in range(L, max(1, L - 2), -1)
            for item in (" → ", build_vector_item(Quantity.ERROR, l, trace.get_errors(l)))
        ]
    if Delta is not None:
        sums = build_parameter_items(
            get_notation(), Quantity.ACCUMULATOR, max(trace.theta), Delta * trace.error_scale
        )
        line += [" → ", sums[0]]
    formula = t"{Quantity.INPUT} → {Quantity.HYPOTHESIS}"
    if trace.y is not None:
        formula += t" → {Quantity.EXAMPLE_COST} → {Quantity.ERROR}"
    if Delta is not None:
        formula += t" → {Quantity.ACCUMULATOR}"
    explanation = _("Each example goes forward, comes back, and adds its share to every @accumulator.")
    if Delta is None:
        explanation = _("This example is only shown, not trained on, so it adds nothing to @accumulator.")
    return Step(step_key, _("One whole example"), formula, [line], explanation)
