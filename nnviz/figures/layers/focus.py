"""What the current step and the selection make the layer diagram show."""

import math
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.figures.diagram.scene import Scene
from nnviz.nn.architecture import Architecture
from nnviz.nn.layers import Pooling
from nnviz.nn.parameters import Unit, Weight
from nnviz.nn.step_kinds import PHASE_BY_STEP_KIND, Phase, StepKind
from nnviz.steps.step import StepKey, Trace
from nnviz.steps.windows import create_index_maps, extract_patches, get_window, locate_unit, to_upright


class Operation(Enum):
    FORWARD = auto()  # z and a, from the layer before
    DELTA = auto()  # δ, from ∂cost/∂a
    BACKWARD = auto()  # ∂cost/∂a of the layer before, from δ
    GRADIENT = auto()  # Δ, from δ and the layer before


class Detail(NamedTuple):
    """The unit whose arithmetic is displayed. `weight` is one of its weights, which must be visible."""

    unit: Unit
    operation: Operation
    weight: Weight | None = None


def get_step_operation(step_key: StepKey | None) -> tuple[int, Operation] | None:
    """Return the layer that performs the step, and its operation. None if no single layer does."""
    match step_key:
        case StepKey(StepKind.WEIGHTED_INPUT | StepKind.ACTIVATION | StepKind.COST, l):
            return l, Operation.FORWARD
        case StepKey(StepKind.OUTPUT_DELTA | StepKind.HIDDEN_DELTA, l):
            return l, Operation.DELTA
        case StepKey(StepKind.WEIGHTED_DELTA, l):
            return l + 1, Operation.BACKWARD
        case StepKey(StepKind.ACCUMULATION, l):
            return l + 1, Operation.GRADIENT
    return None


def has_sliding_window(architecture: Architecture, step_key: StepKey | None) -> bool:
    """Return whether the step applies a window at every position of a map."""
    operation = get_step_operation(step_key)
    if not (step_key and operation) or step_key.kind in (StepKind.ACTIVATION, StepKind.COST):
        return False
    return operation[1] is not Operation.DELTA and get_window(architecture, operation[0]) is not None


def list_active_layers(scene: Scene) -> range:
    """Return the layers that the current step reads or computes. The others are dimmed."""
    if scene.step_key is None or not scene.has_focus:
        return range(1, scene.trace.L + 1)
    kind, l, _j = scene.step_key
    if kind is StepKind.WEIGHTED_INPUT:
        return range(l - 1, l + 1)
    is_pair = kind in (StepKind.WEIGHTED_DELTA, StepKind.ACCUMULATION, StepKind.GRADIENT, StepKind.UPDATE)
    return range(l, l + 1 + is_pair)


def get_layer_values(scene: Scene, l: int) -> tuple[Array | None, bool]:
    """Return the values that column `l` displays, None if not yet computed, and whether they are errors."""
    trace = scene.trace
    if scene.step_key:
        kind, step_layer, _j = scene.step_key
        phase = PHASE_BY_STEP_KIND[kind]
        if phase is Phase.FORWARD and kind is not StepKind.EXAMPLE and l > step_layer:
            return None, False
        if kind is StepKind.WEIGHTED_INPUT and l == step_layer:
            return trace.z[l][:, 0], False
        if trace.y is not None and (phase is Phase.BACKWARD or kind is StepKind.ACCUMULATION):
            if kind is StepKind.WEIGHTED_DELTA and l == step_layer > 1:
                return trace.propagation.weighted_delta[l][1:, 0], True
            if l > 1 and l >= step_layer + (phase is not Phase.BACKWARD):
                return trace.delta[l][:, 0], True
    return trace.get_activations(l)[:, 0], False


def list_positions(trace: Trace, l: int, channel: int) -> Array:
    """Return the indices of the units in one map of layer `l`, in the order in which the window slides."""
    shape = trace.architecture.shapes[l - 1]
    first_map = (
        to_upright(trace.project, create_index_maps(shape[1:])) if len(shape) == 3 else np.zeros(1, int)
    )
    return np.asarray(channel * first_map.size + first_map.ravel())


def select_detail(
    scene: Scene, target: Unit | Weight | None, previous: Unit | None = None, fraction: float | None = None
) -> Detail:
    """Return the detail of `target`, else of the current step, else of the first sliding window.

    A weight keeps the position of the `previous` unit, or else of the step's. `fraction` is the progress of
    the step's window.
    """
    trace, step_operation = scene.trace, get_step_operation(scene.step_key)
    shapes = trace.architecture.shapes

    def get_operation(l: int) -> Operation:
        is_available = step_operation and step_operation[0] == l and trace.y is not None
        return step_operation[1] if step_operation and is_available else Operation.FORWARD

    if isinstance(target, Unit) and target.l > 1 and target.j:
        return Detail(target, get_operation(target.l))
    if isinstance(target, Weight):
        l, map_size = target.l + 1, math.prod(shapes[target.l][1:])
        unit = next(
            (candidate for candidate in (previous, scene.step_unit) if candidate and candidate.l == l), None
        ) or _find_typical_unit(trace, l, get_operation(l))
        return Detail(
            Unit(l, (target.j - 1) * map_size + (unit.j - 1) % map_size + 1), get_operation(l), target
        )
    window_layers = (l for l in range(2, trace.L) if get_window(trace.architecture, l))
    l = step_operation[0] if step_operation else next(window_layers, trace.L)
    unit = _get_step_unit(scene, l) or _find_typical_unit(trace, l, get_operation(l))
    if fraction is not None and has_sliding_window(trace.architecture, scene.step_key):
        positions = list_positions(trace, l, locate_unit(shapes[l - 1], unit.j)[0])
        unit = Unit(l, int(positions[min(int(fraction * len(positions)), len(positions) - 1)]) + 1)
    return Detail(unit, get_operation(l))


def _get_step_unit(scene: Scene, l: int) -> Unit | None:
    """Return the unit of layer `l` whose numbers the current step shows, if there is one."""
    if not scene.step_key:
        return None
    if scene.step_unit and scene.step_unit.l == l:
        return scene.step_unit
    kind, _l, j = scene.step_key
    is_unit_number = kind is not StepKind.ACCUMULATION or len(scene.trace.architecture.shapes[l - 1]) == 1
    is_layer_step = get_step_operation(scene.step_key) and kind is not StepKind.WEIGHTED_DELTA
    return Unit(l, j) if j and is_layer_step and is_unit_number else None


@lru_cache(maxsize=1)  # each movement of the pointer needs it again
def _find_typical_unit(trace: Trace, l: int, operation: Operation) -> Unit:
    """Return the unit with the largest δ or a. Going forward, a window is where its inputs vary most."""
    window, architecture = get_window(trace.architecture, l), trace.architecture
    if operation is not Operation.FORWARD:
        scores = np.abs(trace.delta[l])
    elif window:
        maps = trace.get_activations(l - 1).reshape(architecture.shapes[l - 2])
        if not isinstance(architecture.layers[l - 2], Pooling):
            maps = maps.mean(axis=0, keepdims=True)
        variances = extract_patches(window, maps[:1])[0].var(axis=(2, 3))
        # Prefer the middle of the map, where the subject of an image is.
        scores = (variances + 1e-9) * np.outer(
            *(np.hanning(size + 2)[1:-1] for size in variances.shape)
        ) ** 0.5
    else:
        scores = trace.get_activations(l)
    return Unit(l, int(scores.argmax()) + 1)
