"""Call Python functions that together compute a network's output, cost, gradient or update."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from nnviz.code_check.convention import Convention, Packing
from nnviz.code_check.instance import decode_instance, find_slots
from nnviz.code_check.probe import PROBE_LEARNING_RATE, Probe, Structure
from nnviz.code_check.program import Program, Unit
from nnviz.code_check.results import (
    COST_KEY,
    OUTPUT_KEY,
    ConventionError,
    Leaf,
    Observation,
    add_missing_gradients,
    compute_update_step,
    decode_output,
    decode_result,
    list_leaves,
)
from nnviz.code_check.roles import Role, infer_role, parse_layer_number, sort_by_layer
from nnviz.code_check.training_loop import WEIGHT_ROLES, has_weight_update

_GLOBAL_ROLES = (*WEIGHT_ROLES, Role.X, Role.Y, Role.EXAMPLE_COUNT, Role.LAMBDA)
_ATTRIBUTE_ROLES = (Role.LAMBDA, Role.LEARNING_RATE, Role.EPOCHS)
_MISSING = object()


@dataclass
class _CallState:
    convention: Convention
    probe: Probe
    instance: Any = None
    weights: dict[str, Any] = field(default_factory=dict)  # the arguments that hold weights, by name
    forward_values: dict[str, Any] = field(default_factory=dict)  # the forward function's results, by name
    prediction: Any = _MISSING
    cache: Any = _MISSING
    hidden_size_count: int = 0


@dataclass(eq=False)
class Pipeline:
    """`forward` feeds `cost` and `main`. `main` returns J, a gradient or both, or updates the weights."""

    program: Program
    main: Unit | None = None
    forward: Unit | None = None
    cost: Unit | None = None

    @cached_property
    def stages(self) -> list[Unit]:
        return [unit for unit in (self.forward, self.cost, self.main) if unit]

    @cached_property
    def owner(self) -> type | None:
        return next((unit.owner for unit in self.stages[::-1] if unit.needs_instance), None)

    @cached_property
    def constructor(self) -> Unit | None:
        return next(
            (u for u in self.program.units if u.owner is self.owner and u.short_name == "__init__"), None
        )

    @cached_property
    def units(self) -> list[Unit]:
        return self.program.list_reachable(self.stages)

    @cached_property
    def text(self) -> str:
        return "\n".join(unit.text for unit in self.units)

    @cached_property
    def global_roles(self) -> dict[str, Role]:
        """The top-level variables that stand in for parameters."""
        own_roles = {
            unit.get_role(p.name) for unit in self.stages if not unit.is_loop for p in unit.parameters
        }
        defined = self.program.namespace.keys() | self.program.skipped.keys()
        return {
            name: role
            for unit in self.units
            for name in unit.global_names
            if name in defined and not callable(self.program.namespace.get(name))
            if (role := infer_role(name)) in _GLOBAL_ROLES and role and role not in own_roles
        }

    @cached_property
    def roles(self) -> dict[str, Role | None]:
        units = [*filter(None, [self.constructor]), *self.stages]
        return {p.name: unit.get_role(p.name) for unit in units for p in unit.parameters} | self.global_roles

    @cached_property
    def weight_names(self) -> dict[Role, list[str]]:
        names = {
            role: sort_by_layer([name for name in self.roles if self.roles[name] is role])
            for role in WEIGHT_ROLES
        }
        for role in (Role.WEIGHT, Role.BIAS):  # without a forward function, the first layers may be absent
            numbers = [parse_layer_number(name) or 0 for name in names[role]]
            if numbers and numbers[0] > 1 and self.needs_supplied_values:
                names[role][:0] = [f"{role.name[0]}{l}" for l in range(1, numbers[0])]
        return names

    @cached_property
    def keys_by_name(self) -> dict[str, str]:
        return {
            name.lower(): f"{letter}{l}"
            for role, letter in ((Role.WEIGHT, "W"), (Role.BIAS, "b"))
            if len(self.weight_names[role]) > 1
            for l, name in enumerate(self.weight_names[role], 1)
        }

    @cached_property
    def needs_supplied_values(self) -> bool:
        return not self.forward and bool(
            {Role.CACHE, Role.PREDICTION, Role.INTERMEDIATE} & {*self.roles.values()}
        )

    @cached_property
    def is_updating(self) -> bool:
        return self.main is not None and (
            self.main.is_loop or any(has_weight_update(u.node) for u in self.units)
        )

    @cached_property
    def dict_keys(self) -> tuple[str, str]:
        """The prefixes of the keys under which the code looks up its weights and biases."""
        strings = re.findall(r"""['"]([A-Za-z_]+)(?:\d|%d|\{|['"] \+)""", self.text)
        return (
            next((text for text in strings if infer_role(text + "1") is Role.WEIGHT), ""),
            next((text for text in strings if infer_role(text + "1") is Role.BIAS), "b"),
        )

    def _create_argument(self, name: str, role: Role | None, state: _CallState) -> Any:
        convention, probe = state.convention, state.probe
        if name in state.forward_values and role not in (Role.X, Role.Y):
            return state.forward_values[name]
        match role:
            case Role.X:
                return convention.encode_inputs(probe)
            case Role.Y:
                return convention.encode_labels(probe)
            case Role.BATCH:
                return [(x[:, None].copy(), y[:, None].copy()) for x, y in zip(probe.X, probe.Y)]
            case Role.WEIGHT | Role.BIAS | Role.PARAMETERS:
                if name not in state.weights:
                    state.weights[name] = self._encode_weights(name, role, convention, probe)
                return state.weights[name]
            case Role.HIDDEN_SIZE:
                state.hidden_size_count += 1
                return probe.sizes[1 + (state.hidden_size_count - 1) % max(len(probe.sizes) - 2, 1)]
            case Role.PREDICTION | Role.INTERMEDIATE | Role.CACHE:
                return self._get_forward_value(name, role, state)
        return {
            Role.INPUT_SIZE: probe.sizes[0],
            Role.HIDDEN_SIZES: list(probe.sizes[1:-1]),
            Role.OUTPUT_SIZE: probe.sizes[-1],
            Role.SIZES: list(probe.sizes),
            Role.EXAMPLE_COUNT: probe.m,
            Role.LAMBDA: probe.lam,
            Role.LEARNING_RATE: PROBE_LEARNING_RATE,
            Role.EPOCHS: 2 if self.stages[-1].is_loop else 1,
            None: np.float64 if name == "dtype" else _MISSING,
        }.get(role, _MISSING)

    def _encode_weights(self, name: str, role: Role, convention: Convention, probe: Probe) -> Any:
        if role is Role.PARAMETERS:
            default_key = "W" if convention.has_bias_arrays else ""
            return convention.encode_parameters(
                probe.thetas, (self.dict_keys[0] or default_key, self.dict_keys[1])
            )
        encode = convention.encode_weight if role is Role.WEIGHT else convention.encode_bias
        names = self.weight_names[role]
        if len(names) == 1 and convention.packing is Packing.LIST:
            return [encode(theta) for theta in probe.thetas]
        if len(names) != len(probe.thetas):
            raise ConventionError
        return encode(probe.thetas[names.index(name)])

    def _get_forward_value(self, name: str, role: Role, state: _CallState) -> Any:
        """Return the forward function's value, or else the reference value, of the parameter `name`."""
        convention, probe = state.convention, state.probe
        if self.forward:
            return state.cache if role is Role.CACHE else state.prediction
        layers = probe.compute_solution(Structure(convention.supplied_activations, "squared")).layers
        values = {"A0": convention.encode_inputs(probe)}
        for l, (layer, theta) in enumerate(zip(layers, probe.thetas), 1):
            values |= {f"Z{l}": convention.encode_rows(layer.z), f"A{l}": convention.encode_rows(layer.a)}
            values |= {f"W{l}": convention.encode_weight(theta), f"b{l}": convention.encode_bias(theta)}
        if role is not Role.CACHE:
            is_output = role is Role.PREDICTION or self.main is None
            return (
                convention.encode_outputs(layers[-1].a) if is_output else values.get(name.upper(), _MISSING)
            )
        if unpacking := re.search(rf"^\(?((?:\w+, )+\w+)\)? = {name}$", self.text, re.MULTILINE):
            values = {key.lower(): value for key, value in values.items()}
            if len(layers) == max(parse_layer_number(key) or 0 for key in unpacking[1].split(", ")):
                return tuple(values.get(key.lower()) for key in unpacking[1].split(", "))
            raise ConventionError
        if name.endswith("s"):
            numbers = range(1, len(layers) + 1)
            return [
                ((values[f"A{l - 1}"], values[f"W{l}"], values[f"b{l}"]), values[f"Z{l}"]) for l in numbers
            ]
        return values | {key.lower(): value for key, value in values.items()}

    def _call_unit(self, unit: Unit, state: _CallState, function: Any = None) -> Any:
        arguments = [state.instance] if unit.needs_instance and not function else []
        keywords, state.hidden_size_count = {}, 0
        for parameter in unit.parameters:
            value = self._create_argument(parameter.name, unit.get_role(parameter.name), state)
            if value is _MISSING and parameter.default is parameter.empty:
                raise ConventionError(parameter.name)
            if parameter.kind is parameter.POSITIONAL_ONLY:
                arguments.append(parameter.default if value is _MISSING else value)
            elif value is not _MISSING:
                keywords[parameter.name] = value
        return (function or unit.function)(*arguments, **keywords)

    def create_instance(self, convention: Convention, probe: Probe) -> Any:
        assert self.owner is not None
        if self.constructor is None:
            return self.owner()
        return self._call_unit(self.constructor, _CallState(convention, probe), self.owner)

    def _prepare_instance(self, state: _CallState) -> None:
        convention, probe = state.convention, state.probe
        state.instance = self.create_instance(convention, probe)
        for role, encode in ((Role.WEIGHT, convention.encode_weight), (Role.BIAS, convention.encode_bias)):
            slots = find_slots(state.instance, role)
            is_needed = role is Role.WEIGHT and not any(self.weight_names.values())
            if (slots or (is_needed and self.main)) and len(slots) != len(probe.thetas):
                raise ConventionError
            for slot, theta in zip(slots, probe.thetas):
                slot.container[slot.key] = encode(theta)
        for name, value in vars(state.instance).items():
            if infer_role(name) in _ATTRIBUTE_ROLES and isinstance(value, int | float):
                setattr(state.instance, name, self._create_argument(name, infer_role(name), state))

    @contextmanager
    def _replace_globals(self, state: _CallState) -> Iterator[None]:
        namespace = self.program.namespace
        originals = {name: namespace[name] for name in self.global_roles if name in namespace}
        try:
            namespace |= {
                name: self._create_argument(name, role, state) for name, role in self.global_roles.items()
            }
            yield
        finally:
            for name in self.global_roles.keys() - originals.keys():
                namespace.pop(name, None)
            namespace |= originals

    def run_probe(self, convention: Convention, probe: Probe) -> Observation:
        state, output, cost = _CallState(convention, probe), None, None
        with self._replace_globals(state):
            if self.owner:
                self._prepare_instance(state)
            if self.forward:
                output = self._run_forward(self.forward, state)
            if self.cost:
                cost = next(list_leaves(self._call_unit(self.cost, state), self.cost.return_names), None)
            observation = self._run_main(self.main, state) if self.main else Observation()
        if cost and COST_KEY not in observation.leaves:
            observation.add_cost(cost._replace(name=cost.name or "J"))
        observation.output = decode_output(output, convention, probe) if output else None
        if output and self.stages == [self.forward]:
            observation.leaves[OUTPUT_KEY], observation.shapes[OUTPUT_KEY] = (
                output,
                convention.encode_rows(probe.Y).shape,
            )
            observation.values = (
                {} if observation.output is None else {OUTPUT_KEY: observation.output.ravel()}
            )
        if not observation.leaves:
            raise ConventionError
        return observation

    def _run_forward(self, forward: Unit, state: _CallState) -> Leaf | None:
        result, names = self._call_unit(forward, state), forward.return_names
        items = list(result) if isinstance(result, tuple) else [result]
        names = names if isinstance(names, tuple) and len(names) == len(items) else ("",) * len(items)
        state.forward_values = {name: item for name, item in zip(names, items) if name}
        containers = [item for item in items if isinstance(item, dict | list | tuple)]
        state.cache = containers[-1] if containers else result
        leaves = list(list_leaves(result, forward.return_names))
        outputs = [leaf for leaf in leaves if decode_output(leaf, state.convention, state.probe) is not None]
        direct = [leaf for leaf in outputs if any(leaf.source is item for item in items)] or outputs
        output = next((leaf for leaf in direct[::-1] if not leaf.name.lower().startswith("z")), None)
        output = output or next(iter(direct or leaves), None)
        state.prediction = output.source if output else _MISSING
        return output

    def _run_main(self, main: Unit, state: _CallState) -> Observation:
        convention, probe, result = state.convention, state.probe, self._call_unit(main, state)
        names = main.return_names
        if main.is_loop:
            result, names = (
                {k: v for k, v in (result or {}).items() if k in state.weights or infer_role(k) is Role.COST},
                "",
            )
            items = result
        else:
            is_tuple = isinstance(result, tuple) and isinstance(names, tuple) and len(names) == len(result)
            items = dict(zip(names, result)) if is_tuple else {names: result}
        updated = {name: item for name, item in items.items() if name in state.weights and self.is_updating}
        observation = decode_result(list(list_leaves(result, names)), convention, probe, self.keys_by_name)
        if (
            observation.gradient_keys
            and not updated
            and (len(observation.values) > 1 or not self.is_updating)
        ):
            add_missing_gradients(observation, convention, probe)
            return observation
        cost = observation.leaves.get(COST_KEY)
        if self.is_updating:
            changed_globals = {
                name: self.program.namespace[name] for name in self.global_roles if name in state.weights
            }
            weights = state.weights | changed_globals | updated
            step = compute_update_step(self._decode_arrays(state, weights, False), probe)
            if any(value.any() for value in step.values.values()):
                is_nielsen = [p.name for p in main.parameters] == ["mini_batch", "eta", "lmbda", "n"]
                observation = replace(step, decay_ratio=probe.lam if is_nielsen else None)
        if not observation.gradient_keys and state.instance is not None:
            observation = self._decode_arrays(state, {}, True)
        if cost and (not observation.is_update or infer_role(cost.name) is Role.COST):
            observation.add_cost(cost)
        return observation

    def _decode_arrays(self, state: _CallState, weights: dict[str, Any], is_gradient: bool) -> Observation:
        """Return the arrays in `weights`, or the instance's weights or stored gradients."""
        convention, probe = state.convention, state.probe
        if state.instance is None:
            return decode_result(list(list_leaves(weights)), convention, probe, self.keys_by_name)
        return decode_instance(state.instance, convention, probe, is_gradient)
