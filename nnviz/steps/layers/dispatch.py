"""The step builder of each layer type, for the steps that depend on it."""

from dataclasses import replace

from nnviz.arrays import Array
from nnviz.nn.layers import BatchNormalization, Convolution, Dense, Pooling
from nnviz.nn.parameters import Unit, Weight
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.symbols import Quantity
from nnviz.steps import backward, forward
from nnviz.steps.layers import elementwise, windows
from nnviz.steps.layers.maps import (
    build_map_item,
    build_unit_value,
    describe_excerpt,
    get_shape,
    locate_unit,
    select_unit,
    to_maps,
)
from nnviz.steps.step import Matrix, Step, StepKey, Trace


def _show_as_map(trace: Trace, step: Step, scores: Array) -> Step:
    """Return an elementwise `step` with one feature map in place of each vector, if its layer has maps."""
    _kind, l, j = step.step_key
    if j or len(get_shape(trace, l)) == 1:
        return step
    unit = select_unit(l, None, scores)
    lines = [
        [
            build_map_item(trace, item.name, item.values.reshape(-1, 1), unit)
            if isinstance(item, Matrix)
            else item
            for item in line
        ]
        for line in step.lines
    ]
    curve = step.curve and step.curve._replace(
        z=to_maps(trace, l, step.curve.z)[locate_unit(trace, unit)[0]].ravel()
    )
    explanation = step.explanation + describe_excerpt(trace, unit)
    return replace(step, lines=lines, explanation=explanation, curve=curve, unit=unit)


def build_input_step(trace: Trace, step_key: StepKey) -> Step:
    return _show_as_map(trace, forward.build_input_step(trace, step_key), trace.get_activations(1))


def build_activation_step(trace: Trace, step_key: StepKey) -> Step:
    return _show_as_map(trace, forward.build_activation_step(trace, step_key), trace.z[step_key.l])


def build_hidden_delta_step(trace: Trace, step_key: StepKey) -> Step:
    return _show_as_map(
        trace, backward.build_hidden_delta_step(trace, step_key), abs(trace.delta[step_key.l])
    )


def explain_layer_unit(trace: Trace, unit: Unit, weight: Weight | None = None) -> Step:
    """Explain z and a of `unit`, whose layer is not dense. A convolution shows the kernel of `weight`."""
    step = build_z_step(trace, StepKey(StepKind.UNIT, *unit), weight)
    if trace.get_activation_name(unit.l) in ("linear", "softmax"):
        return step
    z = build_unit_value(trace, Quantity.WEIGHTED_INPUT, trace.z[unit.l], unit)
    a = build_unit_value(trace, Quantity.ACTIVATION, trace.get_activations(unit.l), unit)
    return replace(step, lines=[*step.lines, [t"{a.name} = {Quantity.ACTIVATION_FUNCTION}(", z, ") = ", a]])


def explain_layer_weight(trace: Trace, weight: Weight, unit: Unit | None = None) -> Step:
    """Explain `unit`, or else the one with the highest z, among those that share `weight`."""
    if unit is None:
        z = to_maps(trace, weight.l + 1, trace.z[weight.l + 1])[weight.j - 1]
        unit = Unit(weight.l + 1, 1 + int(z.argmax()) + (weight.j - 1) * z.size)
    step = explain_layer_unit(trace, unit, weight)
    return replace(step, step_key=StepKey(StepKind.WEIGHT, weight.l, weight.j))


def build_z_step(trace: Trace, step_key: StepKey, weight: Weight | None = None) -> Step:
    match layer := trace.architecture.layers[step_key.l - 2]:
        case Dense():
            return forward.build_z_step(trace, step_key)
        case Convolution():
            return windows.build_convolution_step(trace, step_key, layer, weight)
        case Pooling():
            return windows.build_pooling_step(trace, step_key, layer)
        case BatchNormalization():
            return elementwise.build_normalization_step(trace, step_key, layer)
    return elementwise.build_scaling_step(trace, step_key, layer)


def build_back_step(trace: Trace, step_key: StepKey) -> Step:
    match layer := trace.architecture.layers[step_key.l - 1]:
        case Dense():
            return backward.build_back_step(trace, step_key)
        case Convolution():
            return windows.build_convolution_back_step(trace, step_key, layer)
        case Pooling():
            return windows.build_pooling_back_step(trace, step_key, layer)
        case BatchNormalization():
            return elementwise.build_normalization_back_step(trace, step_key, layer)
    return elementwise.build_scaling_back_step(trace, step_key, layer)


def build_accumulation_step(trace: Trace, step_key: StepKey, previous_Delta: Array) -> Step:
    match layer := trace.architecture.layers[step_key.l - 1]:
        case Convolution():
            return windows.build_kernel_accumulation_step(trace, step_key, layer, previous_Delta)
        case BatchNormalization():
            return elementwise.build_normalization_accumulation_step(trace, step_key, previous_Delta)
    return backward.build_accumulation_step(trace, step_key, previous_Delta)
