"""The steps of convolution and pooling."""

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import _
from nnviz.nn.layers import AveragePooling, Convolution, MaxPooling, Pooling, Window
from nnviz.nn.layers.pooling import PoolingBuffers
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.symbols import Expression, Quantity, Symbol
from nnviz.steps.layers.maps import (
    build_unit_value,
    get_activation_gradient,
    get_shape,
    get_unit_at,
    locate_unit,
    select_unit,
    to_maps,
)
from nnviz.steps.parameters import build_weight_value
from nnviz.steps.step import (
    MAX_TERMS,
    FormulaItem,
    Matrix,
    Step,
    StepKey,
    Trace,
    Value,
    build_product_sum,
    group_factor,
    to_factor,
)


def _get_padded_inputs(trace: Trace, l: int, window: Window, padding_value: float = 0.0) -> Array:
    """Return the C × H × W inputs of layer `l`, with the padding of `window`."""
    maps = to_maps(trace, l - 1, trace.get_activations(l - 1))
    return np.pad(maps, ((0, 0), *window.padding), constant_values=padding_value)


def _get_patch_index(trace: Trace, window: Window, unit: Unit) -> tuple[slice, slice]:
    """Return the rows and columns of the padded inputs that `unit` covers."""
    top, left = np.multiply(locate_unit(trace, unit)[1:], window.stride).tolist()
    return slice(top, top + window.size[0]), slice(left, left + window.size[1])


def _build_patch(trace: Trace, window: Window, unit: Unit, channel: int, values: Array) -> Matrix:
    """Return `values`, whose entries are the inputs of `unit` in `channel`."""
    l, (rows, columns) = unit.l - 1, _get_patch_index(trace, window, unit)
    top, left = rows.start - window.padding[0][0], columns.start - window.padding[1][0]
    return Matrix(
        values,
        Symbol(Quantity.ACTIVATION, l),
        lambda row, column: get_unit_at(trace, l, (channel, top + row, left + column)),
    )


def _build_kernel(quantity: Quantity, window: Window, first_weight: Weight, matrix: Array) -> Matrix:
    """Return the kernel for one filter and channel, which starts at `first_weight` of `matrix`."""
    (l, j, i), (height, width) = first_weight, window.size
    return Matrix(
        matrix[j - 1, i : i + height * width].reshape(height, width),
        Symbol(quantity, l),
        lambda row, column: Weight(l, j, i + row * width + column),
    )


def _format_size_formula(trace: Trace, l: int, window: Window) -> Expression:
    """Return ⌊(n + 2p − f)/s⌋ + 1 in numbers, for the rows."""
    n, padding = get_shape(trace, l - 1)[1], sum(window.padding[0])
    quotient = f"({n} + {padding} − {window.size[0]})/{window.stride[0]}"
    return f"⌊(n + 2p − f)/s⌋ + 1 = ⌊{quotient}⌋ + 1 = {get_shape(trace, l)[1]}"


def build_convolution_step(
    trace: Trace, step_key: StepKey, layer: Convolution, weight: Weight | None = None
) -> Step:
    """Build z of one unit. It shows the input channel of `weight`, else the one with the largest sum."""
    (_kind, l, j), window = step_key, layer.window
    unit, theta = select_unit(l, j, trace.z[l]), trace.theta[l - 1]
    filter_number = locate_unit(trace, unit)[0] + 1
    patches = _get_padded_inputs(trace, l, window)[:, *_get_patch_index(trace, window, unit)]
    channel_sums = (patches * theta[filter_number - 1, 1:].reshape(patches.shape)).sum(axis=(1, 2))
    channel = (weight.i - 1) // patches[0].size if weight and weight.i else int(np.abs(channel_sums).argmax())
    first_weight = Weight(l - 1, filter_number, 1 + channel * patches[0].size)
    product: list[FormulaItem] = [
        "Σ ",
        _build_patch(trace, window, unit, channel, patches[channel]),
        " ⊙ ",
        _build_kernel(Quantity.WEIGHT, window, first_weight, theta),
    ]
    z = build_unit_value(trace, Quantity.WEIGHTED_INPUT, trace.z[l], unit)
    total: list[FormulaItem] = [
        " + ",
        to_factor(build_weight_value(theta, first_weight._replace(i=0))),
        " = ",
        z,
    ]
    explanation = _(
        "Each filter slides over the image. At every position it multiplies, adds, and adds its bias."
    )
    if len(patches) == 1:
        lines = [[t"{z.name} = ", *product, *total]]
    else:
        terms = [Value(value, f"S_{{{k}}}") for k, value in enumerate(channel_sums, 1)]
        displayed_term = terms[channel]
        if len(terms) > MAX_TERMS:
            terms = [
                displayed_term,
                Value(np.delete(channel_sums, channel).sum(), f"Σ_{{c≠{channel + 1}}} S_{{c}}"),
            ]
        term_items = [item for term in terms[1:] for item in (" + ", to_factor(term))]
        lines = [
            [t"{displayed_term.name} = ", *product, " = ", displayed_term],
            [t"{z.name} = ", terms[0], *term_items, *total],
        ]
        explanation = _(
            "A filter has a kernel for each input channel, and adds up their sums S and its bias."
        )
    formula = (
        t"{Symbol(Quantity.WEIGHTED_INPUT, l)} = {Symbol(Quantity.WEIGHT, l - 1)} ∗ "
        t"{Symbol(Quantity.ACTIVATION, l - 1)} + {Symbol(Quantity.BIAS, l - 1)},\u2003"
        t"{_format_size_formula(trace, l, window)}"
    )
    return Step(step_key, _("Slide the kernels"), formula, lines, explanation, unit=unit)


def build_convolution_back_step(trace: Trace, step_key: StepKey, layer: Convolution) -> Step:
    """Build ∂cost/∂a⁽ˡ⁾, where `layer` is layer l + 1."""
    l, window, theta = step_key.l, layer.window, trace.theta[step_key.l]
    gradient, errors = get_activation_gradient(trace, l), trace.get_errors(l + 1)
    unit = select_unit(l, None, np.abs(gradient))
    channel, *position = locate_unit(trace, unit)
    pairs = []  # each weight that multiplied `unit`, and the unit that took the product
    for offset, kernel_position in enumerate(np.ndindex(window.size)):
        start = np.add(position, [before for before, _after in window.padding]) - kernel_position
        output_position, remainder = np.divmod(start, window.stride)
        if (
            not remainder.any()
            and ((output_position >= 0) & (output_position < get_shape(trace, l + 1)[1:])).all()
        ):
            i = 1 + channel * window.size[0] * window.size[1] + offset
            pairs += [
                (Weight(l, k + 1, i), get_unit_at(trace, l + 1, (k, *output_position)))
                for k in range(layer.filter_count)
            ]
    products = np.array([theta[weight.j - 1, weight.i] * errors[output.j - 1, 0] for weight, output in pairs])
    terms = build_product_sum(
        products,
        lambda k: (
            build_weight_value(theta, pairs[k][0]),
            build_unit_value(trace, Quantity.ERROR, errors, pairs[k][1]),
        ),
    )
    result = build_unit_value(trace, Quantity.ACTIVATION_GRADIENT, gradient, unit)
    formula = (
        t"{Symbol(Quantity.ACTIVATION_GRADIENT, l)} = Σ_{{filters}} Σ_{{positions}} "
        t"{Symbol(Quantity.WEIGHT, l)} {group_factor(Symbol(Quantity.ERROR, l + 1))}"
    )
    explanation = _("A pixel takes a share of the error at every position where a kernel covered it.")
    line = [t"{result.name} = ", *(terms or ["0"]), " = ", result]
    return Step(step_key, _("Send the error back"), formula, [line], explanation, unit=unit)


def build_kernel_accumulation_step(
    trace: Trace, step_key: StepKey, layer: Convolution, previous_Delta: Array
) -> Step:
    """Build the step that adds one example to the Δ⁽ˡ⁾ of the filters of `layer`."""
    (_kind, l, j), window = step_key, layer.window
    increments, previous = trace.propagation.Delta[l] * trace.error_scale, previous_Delta * trace.error_scale
    magnitudes: Array = abs(increments[:, 1:])
    j = j or 1 + int(magnitudes.argmax()) // magnitudes.shape[1]
    weight = Weight(l, j, 1 + int(magnitudes[j - 1].argmax()))
    channel, row, column = map(int, np.unravel_index(weight.i - 1, (get_shape(trace, l)[0], *window.size)))
    first_weight = weight._replace(i=weight.i - row * window.size[1] - column)
    rows, columns = (window.list_slices(get_shape(trace, l), axis)[k] for axis, k in enumerate((row, column)))
    pixels = _get_padded_inputs(trace, l + 1, window)[channel, rows, columns]
    errors = to_maps(trace, l + 1, trace.get_errors(l + 1))[j - 1]

    def get_factors(k: int) -> tuple[Value, Value]:
        output = get_unit_at(trace, l + 1, (j - 1, *divmod(k, errors.shape[1])))
        patch = _build_patch(trace, window, output, channel, pixels)
        assert patch.target
        pixel = Value(pixels.flat[k], patch.name, patch.target(row, column))
        return build_unit_value(trace, Quantity.ERROR, trace.get_errors(l + 1), output), pixel

    delta, a = group_factor(Symbol(Quantity.ERROR, l + 1)), Symbol(Quantity.ACTIVATION, l)
    increment = t"Σ_{{positions}} {delta} {a}"
    sum_line: list[FormulaItem] = [
        t"{increment} = ",
        *build_product_sum((errors * pixels).ravel(), get_factors),
        " = ",
        Value(increments[j - 1, weight.i], increment, weight),
    ]
    before, change, after = (
        _build_kernel(Quantity.ACCUMULATOR, window, first_weight, matrix)
        for matrix in (previous, increments, previous + increments)
    )
    bias = Symbol(Quantity.BIAS_ACCUMULATOR, l)
    formula = t"{before.name} ← {before.name} + {increment},\u2003{bias} ← {bias} + Σ_{{positions}} {delta}"
    explanation = _("The same weight was used at every position, so its gradient adds up all of them.")
    lines: list[list[FormulaItem]] = [
        sum_line,
        [before, " + ", change._replace(name=increment), " = ", after],
    ]
    unit = get_unit_at(trace, l + 1, (j - 1, *divmod(int(np.abs(errors * pixels).argmax()), errors.shape[1])))
    return Step(step_key, _("Sum over the positions"), formula, lines, explanation, unit=unit)


def _get_pooling_divisor(trace: Trace, layer: AveragePooling, unit: Unit) -> int:
    buffers = trace.propagation.buffers[unit.l]
    assert isinstance(buffers, PoolingBuffers)
    return int(np.broadcast_to(layer.get_divisor(buffers), buffers.z_maps.shape).flat[unit.j - 1])


def _build_pooling_window(trace: Trace, layer: Pooling, unit: Unit) -> Matrix:
    channel, window = locate_unit(trace, unit)[0], layer.window
    maps = _get_padded_inputs(trace, unit.l, window, layer.padding_value)
    return _build_patch(trace, window, unit, channel, maps[channel, *_get_patch_index(trace, window, unit)])


def build_pooling_step(trace: Trace, step_key: StepKey, layer: Pooling) -> Step:
    _kind, l, j = step_key
    unit = select_unit(l, j, trace.z[l])
    z = build_unit_value(trace, Quantity.WEIGHTED_INPUT, trace.z[l], unit)
    if isinstance(layer, AveragePooling):
        title, operator = _("Average each window"), "avg"
        explanation = _("Each window becomes its mean. There are no weights to learn.")
        numeric_operator = rf"\frac{{1}}{{{_get_pooling_divisor(trace, layer, unit)}}} Σ "
    else:
        title, operator, numeric_operator = _("Keep each window’s maximum"), "max", "max "
        explanation = _("Each window keeps its largest value, wherever it is. There are no weights to learn.")
    formula = (
        t"{Symbol(Quantity.WEIGHTED_INPUT, l)} = {operator}_{{window}} {Symbol(Quantity.ACTIVATION, l - 1)},"
        t"\u2003{_format_size_formula(trace, l, layer.window)}"
    )
    line: list[FormulaItem] = [
        t"{z.name} = {numeric_operator}",
        _build_pooling_window(trace, layer, unit),
        " = ",
        z,
    ]
    return Step(step_key, title, formula, [line], explanation, unit=unit)


def build_pooling_back_step(trace: Trace, step_key: StepKey, layer: Pooling) -> Step:
    """Build what one unit of `layer`, which is layer l + 1, adds to ∂cost/∂a⁽ˡ⁾."""
    l, errors = step_key.l, trace.get_errors(step_key.l + 1)
    scores = np.abs(errors * trace.z[l + 1])  # a window of zeros would have no visible maximum
    unit, buffers = select_unit(l + 1, None, scores), trace.propagation.buffers[l + 1]
    error, window = (
        build_unit_value(trace, Quantity.ERROR, errors, unit),
        _build_pooling_window(trace, layer, unit),
    )
    delta, name = group_factor(Symbol(Quantity.ERROR, l + 1)), Symbol(Quantity.ACTIVATION_GRADIENT, l)
    if isinstance(layer, MaxPooling) and isinstance(buffers, PoolingBuffers):
        masks = layer.find_maxima(buffers).reshape(*layer.window.size, -1)
        factors: Array = masks[:, :, unit.j - 1].astype(float)
        title, formula = (
            _("Route the error to the maximum"),
            t"{name} = Σ_{{windows}} {delta} [{window.name} = max]",
        )
        explanation = _(
            "Only the largest value of a window reached the output, so it takes all of the error."
        )
    else:
        assert isinstance(layer, AveragePooling)
        divisor = _get_pooling_divisor(trace, layer, unit)
        factors = np.full(layer.window.size, 1 / divisor)
        title, formula = _("Spread the error"), t"{name} = Σ_{{windows}} {delta} / {divisor}"
        explanation = _("Every value of a window counted equally, so each takes an equal part of the error.")
    line: list[FormulaItem] = [
        window,
        " → ",
        to_factor(error),
        "·",
        window._replace(values=factors, name=""),
        " = ",
        window._replace(values=error.value * factors + 0.0, name=name),
    ]
    return Step(step_key, title, formula, [line], explanation, unit=unit)
