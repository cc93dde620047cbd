"""The steps of dropout and batch normalization."""

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import _
from nnviz.nn.layers import BatchNormalization, Dropout, Layer
from nnviz.nn.layers.batch_normalization import BatchNormalizationBuffers
from nnviz.nn.layers.dropout import DropoutBuffers
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.steps.layers.maps import (
    build_map_item,
    build_unit_value,
    describe_excerpt,
    get_activation_gradient,
    locate_unit,
    select_unit,
)
from nnviz.steps.step import FormulaItem, Step, StepKey, Trace, Value, group_factor, to_factor


def _get_factors(trace: Trace, l: int) -> Array:
    """Return what layer `l`, a dropout or a lone activation, multiplies each of its inputs by."""
    buffers = trace.propagation.buffers[l]
    return np.broadcast_to(buffers.factors if isinstance(buffers, DropoutBuffers) else 1.0, buffers.z.shape)


def build_scaling_step(trace: Trace, step_key: StepKey, layer: Layer) -> Step:
    """Build the forward step of a dropout, or of a layer that only holds an activation."""
    _kind, l, j = step_key
    unit, inputs = select_unit(l, j, np.abs(trace.z[l])), trace.get_activations(l - 1)
    a = build_map_item(trace, Symbol(Quantity.ACTIVATION, l - 1), inputs, unit._replace(l=l - 1))
    z = build_map_item(trace, Symbol(Quantity.WEIGHTED_INPUT, l), trace.z[l], unit)
    if not (isinstance(layer, Dropout) and trace.is_training):
        explanation = _("This layer passes its inputs on as they are.")
        if isinstance(layer, Dropout):
            explanation = _("Dropout acts only in training. Here it passes its inputs on as they are.")
        return Step(
            step_key, _("Pass the values on"), t"{z.name} = {a.name}", [[a, " = ", z]], explanation, unit=unit
        )
    mask = build_map_item(trace, "mask", np.sign(_get_factors(trace, l)), unit)
    line: list[FormulaItem] = [a, " ⊙ ", mask, " / ", Value(1 - layer.rate, "p_{keep}"), " = ", z]
    explanation = _("A random mask switches units off, and the others are scaled up to keep the same mean.")
    explanation += describe_excerpt(trace, unit)
    formula = t"{z.name} = {a.name} ⊙ mask / p_{{keep}}"
    return Step(step_key, _("Drop units at random"), formula, [line], explanation, unit=unit)


def build_scaling_back_step(trace: Trace, step_key: StepKey, layer: Layer) -> Step:
    """Build ∂cost/∂a⁽ˡ⁾, where `layer` is layer l + 1."""
    l, gradient = step_key.l, get_activation_gradient(trace, step_key.l)
    unit = select_unit(l + 1, None, np.abs(gradient))
    delta = build_map_item(trace, Symbol(Quantity.ERROR, l + 1), trace.get_errors(l + 1), unit)
    result = build_map_item(trace, Symbol(Quantity.ACTIVATION_GRADIENT, l), gradient, unit._replace(l=l))
    line: list[FormulaItem] = [delta]
    formula = t"{result.name} = {group_factor(delta.name)}"
    explanation = _("The values passed unchanged, and so does the error.")
    if isinstance(layer, Dropout) and trace.is_training:
        mask = build_map_item(trace, "mask", np.sign(_get_factors(trace, l + 1)), unit)
        line += [" ⊙ ", mask, " / ", Value(1 - layer.rate, "p_{keep}")]
        formula += t" ⊙ mask / p_{{keep}}"
        explanation = _("The same mask applies: a unit that was switched off takes none of the error.")
    explanation += describe_excerpt(trace, unit)
    return Step(step_key, _("Send the error back"), formula, [[*line, " = ", result]], explanation, unit=unit)


def _get_normalization(trace: Trace, unit: Unit) -> tuple[BatchNormalizationBuffers, int, Value, Value]:
    """Return the buffers of the layer of `unit`, and its channel, x̂ and γ."""
    buffers, channel = trace.propagation.buffers[unit.l], locate_unit(trace, unit)[0]
    assert isinstance(buffers, BatchNormalizationBuffers)
    gamma = Value(buffers.theta[channel, 1], "γ", Weight(unit.l - 1, channel + 1, 1))
    return buffers, channel, Value(buffers.normalized.flat[unit.j - 1], "u", unit), gamma


def _build_deviation(layer: BatchNormalization, variance: float) -> list[FormulaItem]:
    return [" / √(", Value(variance, "σ^{2}"), " + ", Value(layer.epsilon, "ε"), ")"]


def build_normalization_step(trace: Trace, step_key: StepKey, layer: BatchNormalization) -> Step:
    _kind, l, j = step_key
    unit = select_unit(l, j, trace.z[l])
    buffers, channel, normalized, gamma = _get_normalization(trace, unit)
    a = build_unit_value(trace, Quantity.ACTIVATION, trace.get_activations(l - 1), unit._replace(l=l - 1))
    z = build_unit_value(trace, Quantity.WEIGHTED_INPUT, trace.z[l], unit)
    mean = to_factor(Value(buffers.mean[channel, 0], "μ"))
    beta = to_factor(Value(buffers.theta[channel, 0], "β", Weight(l - 1, channel + 1, 0)))
    lines: list[list[FormulaItem]] = [
        [
            "u = (",
            a,
            " − ",
            mean,
            ")",
            *_build_deviation(layer, buffers.variance[channel, 0]),
            " = ",
            normalized,
        ],
        [t"{z.name} = ", gamma, "·", to_factor(normalized), " + ", beta, " = ", z],
    ]
    formula = (
        rt"u = \frac{{{Symbol(Quantity.ACTIVATION, l - 1)} − μ}}{{√(σ^{{2}} + ε)}},"
        t"\u2003{Symbol(Quantity.WEIGHTED_INPUT, l)} = γ u + β"
    )
    explanation = (
        _("μ and σ² are the mean and variance over this example’s batch. γ and β are learned.")
        if buffers.uses_batch
        else _("Outside training, μ and σ² are running averages of earlier batches. γ and β are learned.")
    )
    return Step(step_key, _("Normalize"), formula, lines, explanation, unit=unit)


def build_normalization_back_step(trace: Trace, step_key: StepKey, layer: BatchNormalization) -> Step:
    """Build ∂cost/∂a⁽ˡ⁾, where `layer` is layer l + 1."""
    l, gradient = step_key.l, get_activation_gradient(trace, step_key.l)
    unit = select_unit(l + 1, None, np.abs(gradient))
    buffers, channel, normalized, gamma = _get_normalization(trace, unit)
    error = build_unit_value(trace, Quantity.ERROR, trace.get_errors(l + 1), unit)
    result = build_unit_value(trace, Quantity.ACTIVATION_GRADIENT, gradient, unit._replace(l=l))
    delta = group_factor(Symbol(Quantity.ERROR, l + 1))
    factor, items = t"{delta}", list[FormulaItem]([to_factor(error)])
    explanation = _("μ and σ² are constants here, so the error is only scaled.")
    if buffers.uses_batch:
        names = t"avg({delta})", t"avg({delta} u)"
        mean, weighted_mean = map(Value, buffers.delta_means[channel] * trace.error_scale, names)
        factor = t"({delta} − {mean.name} − u {weighted_mean.name})"
        items = [
            "(",
            error,
            " − ",
            to_factor(mean),
            " − ",
            to_factor(normalized),
            "·",
            to_factor(weighted_mean),
            ")",
        ]
        explanation = _("Every example of the batch moves μ and σ², so their errors enter through two means.")
    line = [
        t"{result.name} = ",
        gamma,
        "·",
        *items,
        *_build_deviation(layer, buffers.variance[channel, 0]),
        " = ",
        result,
    ]
    formula = t"{Symbol(Quantity.ACTIVATION_GRADIENT, l)} = γ {factor} / √(σ^{{2}} + ε)"
    return Step(step_key, _("Send the error back"), formula, [line], explanation, unit=unit)


def build_normalization_accumulation_step(trace: Trace, step_key: StepKey, previous_Delta: Array) -> Step:
    """Build the step that adds one example to the sums of γ and β in Δ⁽ˡ⁾."""
    _kind, l, j = step_key
    increments, previous = trace.propagation.Delta[l] * trace.error_scale, previous_Delta * trace.error_scale
    j = j or 1 + int(abs(increments[:, 1]).argmax())
    delta, lines, formula = group_factor(Symbol(Quantity.ERROR, l + 1)), [], t""
    for i, letter, term in ((1, "γ", t"Σ {delta} u"), (0, "β", t"Σ {delta}")):
        weight, name = Weight(l, j, i), f"Σ_{{{letter}}}"
        before, increment = previous[j - 1, i], increments[j - 1, i]
        line: list[FormulaItem] = [f"{name} = ", Value(before, name, weight), " + "]
        lines.append(
            [*line, to_factor(Value(increment, term, weight)), " = ", Value(before + increment, name, weight)]
        )
        formula += t"{'' if i else ',\u2003'}{name} ← {name} + {term}"
    explanation = _("γ multiplies u, and β is added, like a weight and a bias. They are not penalized.")
    return Step(step_key, _("Add to the sums of γ and β"), formula, lines, explanation)
