"""Find the weights inside an object of the code's own network class."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from nnviz.code_check.convention import Convention
from nnviz.code_check.probe import Probe
from nnviz.code_check.results import Observation, get_parameter_shapes, list_leaves
from nnviz.code_check.roles import Role, infer_role, sort_by_layer, strip_gradient_affixes

_MAX_DEPTH = 4


class Slot(NamedTuple):
    """`container[key]` holds an array. `name` is the nearest attribute name or dict key."""

    container: Any
    key: Any
    name: str

    @property
    def value(self) -> Any:
        return self.container[self.key]


def _list_slots(value: Any, name: str = "", depth: int = 0) -> Iterator[Slot]:
    is_own_object = (
        hasattr(value, "__dict__") and not callable(value) and type(value).__module__ != "builtins"
    )
    container = vars(value) if is_own_object or not depth else value
    if depth < _MAX_DEPTH and isinstance(container, dict | list):
        for key, item in container.items() if isinstance(container, dict) else enumerate(container):
            item_name = key if isinstance(key, str) else name
            if isinstance(item, np.ndarray | int | float) or (item is None and not depth):
                yield Slot(container, key, item_name)
            elif "grad" not in item_name:
                yield from _list_slots(item, item_name, depth + 1)


def find_slots(instance: Any, role: Role, is_gradient: bool = False) -> list[Slot]:
    """Return the slots of the weights or of the biases, or of their gradients, in layer order."""

    def has_role(name: str) -> bool:
        found = infer_role((strip_gradient_affixes(name) or "") if is_gradient else name)
        return found is role or (role is Role.WEIGHT and found is Role.PARAMETERS)

    slots = [
        slot for slot in _list_slots(instance) if has_role(slot.name) and not isinstance(slot.value, bool)
    ]
    names = sort_by_layer([slot.name for slot in slots])
    return sorted(slots, key=lambda slot: names.index(slot.name))


def decode_instance(instance: Any, convention: Convention, probe: Probe, is_gradient: bool) -> Observation:
    """Return the weights of `instance`, or the gradients that it stores."""
    observation, shapes = Observation(), get_parameter_shapes(convention, probe)
    for role, letter in ((Role.WEIGHT, "W"), (Role.BIAS, "b")):
        slots = find_slots(instance, role, is_gradient)
        keys: Sequence[str] = [key for key in shapes if key[0] == letter and len(slots) == len(probe.thetas)]
        for key, slot in zip(keys, slots):
            for leaf in list_leaves(slot.value, slot.name):
                observation.add_gradient(key, leaf, shapes[key], convention)
    return observation
