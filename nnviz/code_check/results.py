"""Find J, the output and the gradient in whatever the code returns."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.convention import Bias, Convention, Layout
from nnviz.code_check.probe import Probe
from nnviz.code_check.roles import Role, infer_role, parse_layer_number, strip_gradient_affixes

COST_KEY, OUTPUT_KEY = "J", "h"  # the other keys are "W1", "b1", "W2", …


class ConventionError(Exception):
    """The convention does not apply to the code. This is no fault of the code."""


class Leaf(NamedTuple):
    """One array in a result. `source` is the code's own object, by which a trace identifies it."""

    name: str
    value: Array
    source: Any


@dataclass
class Observation:
    """What one call computed, by key.

    values     flat arrays in the order of the Θ layout; an array of the wrong shape is missing
    leaves     the same, as the code returned them
    shapes     the expected shape of each leaf
    is_update  the gradient is a change of the weights, so it includes an unknown positive factor
    """

    values: dict[str, Array] = field(default_factory=dict)
    leaves: dict[str, Leaf] = field(default_factory=dict)
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    is_update: bool = False
    decay_ratio: float | None = None  # λ, if the step must be that of the mean cost with (λ/2m) ΣW²
    output: Array | None = None  # of the code's own forward pass, m × outputs

    @property
    def gradient_keys(self) -> list[str]:
        return [key for key in self.leaves if key not in (COST_KEY, OUTPUT_KEY)]

    def add_cost(self, leaf: Leaf) -> None:
        self.leaves[COST_KEY], self.shapes[COST_KEY] = leaf, ()
        if leaf.value.size == 1:
            self.values[COST_KEY] = leaf.value.ravel()

    def add_gradient(self, key: str, leaf: Leaf, shape: tuple[int, ...], convention: Convention) -> None:
        """Add the gradient of the parameter `key`, whose own shape is `shape`."""
        leaves = {key: leaf}
        values = {}
        if _drop_unit_axes(leaf.value.shape) == _drop_unit_axes(shape):
            array = leaf.value.reshape(shape)
            values[key] = array.T if convention.is_inputs_first else array
        if key[0] == "W" and convention.bias is Bias.MERGED:
            leaves[f"b{key[1:]}"] = leaf
            if values:
                theta = np.atleast_2d(values[key])
                values = {key: theta[:, 1:], f"b{key[1:]}": theta[:, 0]}
        self.leaves |= leaves
        self.shapes |= dict.fromkeys(leaves, shape)
        self.values |= {name: value.ravel() for name, value in values.items()}


def _drop_unit_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def list_leaves(result: Any, names: Any = "") -> Iterator[Leaf]:
    """Yield the numeric arrays in `result`. `names` is a name, or a nested tuple that mirrors `result`."""
    if isinstance(result, Mapping):
        for key, item in result.items():
            yield from list_leaves(
                item, key if isinstance(key, str) else names if isinstance(names, str) else ""
            )
    elif isinstance(result, list | tuple) and not _is_number_list(result):
        is_mirrored = isinstance(names, tuple) and len(names) == len(result)
        for index, item in enumerate(result):
            yield from list_leaves(
                item, names[index] if is_mirrored else names if isinstance(names, str) else ""
            )
    elif result is not None and not isinstance(result, str):
        try:
            value = np.array(result.detach() if hasattr(result, "detach") else result, float)
        except TypeError, ValueError:
            return
        yield Leaf(names if isinstance(names, str) else "", value, result)


def _is_number_list(items: Sequence[Any]) -> bool:
    rows = items if all(isinstance(row, list) for row in items) else [items]
    return (
        isinstance(items, list) and bool(items) and all(type(x) in (int, float) for row in rows for x in row)
    )


def get_parameter_shapes(convention: Convention, probe: Probe) -> dict[str, tuple[int, ...]]:
    shapes = {}
    for l, theta in enumerate(probe.thetas, 1):
        shapes[f"W{l}"] = convention.encode_weight(theta).shape
        if convention.has_bias_arrays:
            shapes[f"b{l}"] = np.shape(convention.encode_bias(theta))
    return shapes


def decode_output(leaf: Leaf, convention: Convention, probe: Probe) -> Array | None:
    """Return `leaf` as m × outputs, or None if it has another shape."""
    is_columns = convention.layout is Layout.COLUMNS
    if _drop_unit_axes(leaf.value.shape) != _drop_unit_axes(probe.Y.shape[:: -1 if is_columns else 1]):
        return None
    return (leaf.value.T if is_columns else leaf.value).reshape(probe.Y.shape)


def decode_result(
    leaves: Sequence[Leaf],
    convention: Convention,
    probe: Probe,
    keys_by_name: Mapping[str, str] | None = None,
) -> Observation:
    """Assign `leaves` to J and the gradients by name, then by shape, then by position.

    `keys_by_name` maps the code's lower-case names of its weights to keys.
    """
    observation, shapes, remaining = Observation(), get_parameter_shapes(convention, probe), []
    for leaf in leaves:
        key = _find_key(leaf.name, keys_by_name or {}, len(probe.thetas))
        if key in shapes and key not in observation.leaves and not convention.unrolling_order:
            observation.add_gradient(key, leaf, shapes[key], convention)
        elif infer_role(leaf.name) is Role.COST and COST_KEY not in observation.leaves:
            observation.add_cost(leaf)
        elif infer_role(leaf.name) not in (Role.INTERMEDIATE, Role.PREDICTION, Role.CACHE):
            remaining.append(leaf)

    def take_leaf(shape: tuple[int, ...], is_last: bool = False) -> Leaf | None:
        indices = [
            i
            for i, leaf in enumerate(remaining)
            if _drop_unit_axes(leaf.value.shape) == _drop_unit_axes(shape)
        ]
        return remaining.pop(indices[-is_last]) if indices else None

    total = sum(int(np.prod(shape)) for shape in shapes.values())
    if not observation.gradient_keys and len(shapes) > 1 and (vector := take_leaf((total,))):
        decode_vector(observation, vector, shapes, convention)
    missing_keys = [key for key in shapes if key not in observation.leaves]
    is_gradient_only = len(remaining) == len(missing_keys) > 1
    if (
        COST_KEY not in observation.leaves
        and not is_gradient_only
        and (cost := take_leaf((), convention.is_cost_last))
    ):
        observation.add_cost(cost)
    for key in missing_keys:
        if gradient := take_leaf(shapes[key]):
            observation.add_gradient(key, gradient, shapes[key], convention)
    missing_keys = [key for key in shapes if key not in observation.leaves]
    if (
        observation.gradient_keys
        and COST_KEY not in observation.leaves
        and len(remaining) == 1
        and not missing_keys
    ):
        if not remaining[0].name:  # J without its sum
            observation.add_cost(remaining[0])
    elif len(remaining) == len(missing_keys) and (observation.gradient_keys or len(remaining) > 1):
        for key, leaf in zip(missing_keys, remaining):
            observation.add_gradient(key, leaf, shapes[key], convention)
    elif not observation.gradient_keys:
        for leaf in [
            leaf
            for leaf in remaining
            if leaf.value.size > 2 and re.search("^$|^d|grad|nabla", leaf.name.lower())
        ][:1]:
            observation.leaves["W1"], observation.shapes["W1"] = (
                leaf,
                shapes["W1"] if len(shapes) == 1 else (total,),
            )
    return observation


def add_missing_gradients(observation: Observation, convention: Convention, probe: Probe) -> None:
    """Add an empty array for a gradient that is the only one of its kind to be absent."""
    shapes = get_parameter_shapes(convention, probe)
    missing = [key for key in shapes if key not in observation.leaves]
    if len(missing) == 1 and len(shapes) > 3:
        observation.add_gradient(
            missing[0], Leaf(missing[0], np.zeros(0), None), shapes[missing[0]], convention
        )


def decode_vector(
    observation: Observation, vector: Leaf, shapes: Mapping[str, tuple[int, ...]], convention: Convention
) -> None:
    """Add the gradients that are unrolled in `vector`."""
    parts = np.split(vector.value.ravel(), np.cumsum([int(np.prod(shape)) for shape in shapes.values()]))
    for (key, shape), part in zip(shapes.items(), parts):
        array = part.reshape(shape, order=convention.unrolling_order or "F")
        observation.add_gradient(key, vector._replace(value=array), shape, convention)


def _find_key(name: str, keys_by_name: Mapping[str, str], depth: int) -> str | None:
    stem = strip_gradient_affixes(name) or name
    if stem.lower() in keys_by_name:
        return keys_by_name[stem.lower()]
    letter = {Role.WEIGHT: "W", Role.BIAS: "b", None: ""}.get(infer_role(stem))
    number = parse_layer_number(stem) or (1 if depth == 1 else None)
    return f"{letter}{number}" if letter and number and not keys_by_name else None


def compute_update_step(after: Observation, probe: Probe) -> Observation:
    """Convert the weights after an update to the step, which is proportional to the gradient."""
    values = dict(after.values)
    for key in values.keys() - {COST_KEY}:
        theta = probe.thetas[int(key[1:]) - 1]
        values[key] = (theta[:, 1:] if key[0] == "W" else theta[:, 0]).ravel() - values[key]
    return replace(after, values=values, is_update=True)
