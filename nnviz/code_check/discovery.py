"""Find the pipelines of a program: which functions compute a network, and which feed which."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from nnviz.code_check.harness import Pipeline
from nnviz.code_check.program import Program, Unit
from nnviz.code_check.roles import Role, infer_role
from nnviz.code_check.training_loop import WEIGHT_ROLES, find_epoch_loop, has_weight_update, list_loop_units

_IGNORED_NAMES = (
    r"^_*(predict|plot|show|draw|print|test|load|save|init|eval|score|get_pred|make_pred)"
    r"|accura|check|numeric|_test$|^__"
)
_FORWARD_NAMES = r"forward|feed|think|hypothesis|query"
_COST_NAMES = r"cost|loss|entropy|mse|objective"
_GRADIENT_NAMES = r"grad|back|propagat|nabla"
_FORWARD_ROLES = {Role.CACHE, Role.PREDICTION, Role.INTERMEDIATE}


class Subject(NamedTuple):
    """Alternative pipelines around `unit`. Unless required, it is dropped if it cannot be checked."""

    unit: Unit
    pipelines: list[Pipeline]
    is_required: bool


def assign_positional_roles(unit: Unit) -> None:
    """Give roles to the parameters of a function that is known to take weights, X, y and perhaps λ."""
    names = [p.name for p in unit.parameters if p.default is p.empty or infer_role(p.name)]
    roles = [infer_role(name) for name in names]
    if Role.X not in roles and not unit.owner and not _FORWARD_ROLES & {*roles[:1]} and 3 <= len(names) <= 7:
        sizes = [Role.PARAMETERS, Role.INPUT_SIZE, Role.HIDDEN_SIZE, Role.OUTPUT_SIZE]
        weights = sizes if len(names) > 5 else [Role.WEIGHT] * 2 if len(names) == 5 else [Role.PARAMETERS]
        if Role.CACHE not in roles and Role.Y not in roles[1:]:
            unit.roles |= dict(zip(names, [*weights, Role.X, Role.Y, Role.LAMBDA]))
            return
    is_step_size_last = Role.LAMBDA not in roles and roles[-2:] == [Role.Y, Role.LEARNING_RATE]
    if is_step_size_last and Role.HIDDEN_SIZE in roles and not has_weight_update(unit.node):
        unit.roles[names[-1]] = Role.LAMBDA  # a widely copied solution of exercise 4 names λ so
        return
    missing = [] if {*WEIGHT_ROLES} & {*roles} or unit.owner else [Role.PARAMETERS]
    missing += [role for role in (Role.X, Role.Y, Role.LAMBDA) if role not in roles]
    unknown = [name for name, role in zip(names, roles) if role is None]
    if not _FORWARD_ROLES & {*roles} and len(unknown) <= len(missing):
        unit.roles |= dict(zip(unknown, missing))


class _Classifier:
    def __init__(self, program: Program, units: Sequence[Unit]) -> None:
        self.program = program
        self.forwards = [unit for unit in units if self._is_forward(unit)]
        self.costs = [unit for unit in units if self._is_cost(unit)]

    def get_roles(self, unit: Unit) -> set[Role | None]:
        pipeline = Pipeline(self.program, unit)
        return {unit.get_role(parameter.name) for parameter in unit.parameters} | {
            *pipeline.global_roles.values()
        }

    def _is_forward(self, unit: Unit) -> bool:
        is_named = bool(re.search(_FORWARD_NAMES, unit.short_name.lower()))
        if is_named and unit.owner and len(unit.parameters) == 1:
            unit.roles[unit.parameters[0].name] = Role.X
        roles = self.get_roles(unit)
        has_weights = unit.needs_instance or bool(roles & {*WEIGHT_ROLES})
        if unit.needs_instance and is_named and not unit.parameters:
            return True
        is_other = re.search(f"{_COST_NAMES}|grad|back|update", unit.short_name.lower())
        return Role.X in roles and Role.Y not in roles and has_weights and not is_other and not unit.is_loop

    def _is_cost(self, unit: Unit) -> bool:
        name = (unit.name if unit.short_name in ("fn", "forward") else unit.short_name).lower()
        is_named = re.search(_COST_NAMES, name) and not re.search(
            f"{_GRADIENT_NAMES}|deriv|prime|delta|^d_", name
        )
        return (
            bool(is_named)
            and Role.Y in self.get_roles(unit)
            and not isinstance(unit.return_names, tuple)
            and not unit.is_loop
        )

    def is_main(self, unit: Unit) -> bool:
        roles = self.get_roles(unit)
        if unit in self.forwards or unit in self.costs or unit.is_static:
            return False
        if unit.needs_instance:
            is_named = re.search(
                f"{_GRADIENT_NAMES}|{_COST_NAMES}|train|fit|step|update|learn", unit.short_name.lower()
            )
            has_data = bool(roles & {Role.Y, Role.BATCH}) or "self.y" in unit.text
            return bool(is_named) and has_data and not re.search("deriv|prime", unit.short_name)
        return Role.Y in roles and bool(roles & {*WEIGHT_ROLES, Role.CACHE})

    def needs_forward(self, unit: Unit) -> bool:
        roles = self.get_roles(unit)
        if unit.needs_instance:
            reachable = self.program.list_reachable([unit])
            is_reading_state = any(
                {*re.findall(r"self\.(\w+) =", forward.text)} & unit.referenced_names
                for forward in self.forwards
                if forward.owner is unit.owner
            )
            return not any(forward in reachable for forward in self.forwards) and (
                is_reading_state or bool(roles & _FORWARD_ROLES)
            )
        unknown = {p.name for p in unit.parameters if p.default is p.empty and unit.get_role(p.name) is None}
        return bool(roles & _FORWARD_ROLES) or any(
            unknown & {*forward.return_names} for forward in self.forwards
        )

    def has_lambda(self, unit: Unit) -> bool:
        required = [parameter.name for parameter in unit.parameters if parameter.default is parameter.empty]
        return any(unit.get_role(name) is Role.LAMBDA for name in (*unit.referenced_names, *required))

    def list_pipelines(self, main: Unit) -> Iterator[Pipeline]:
        def sort_partners(units: Sequence[Unit]) -> list[Unit]:
            partners = [unit for unit in units if unit.owner is main.owner or not unit.needs_instance]
            return sorted(partners, key=lambda unit: -SequenceMatcher(None, unit.name, main.name).ratio())[:3]

        forwards = [
            unit
            for unit in sort_partners(self.forwards)
            if unit.owner is main.owner and not _has_unknown_parameter(unit)
        ]
        needs_forward = self.needs_forward(main)
        returns_cost = any(
            infer_role(str(name)) is Role.COST
            for name in main.return_names
            if isinstance(main.return_names, tuple)
        )
        costs = [unit for unit in sort_partners(self.costs) if self.has_lambda(unit) == self.has_lambda(main)]
        if returns_cost or main.is_loop or Role.BATCH in self.get_roles(main):
            costs = []
        pipelines = [
            Pipeline(self.program, main, forward, cost)
            for cost in costs
            for forward in (forwards if needs_forward or self.needs_forward(cost) else [None])
        ]
        yield from pipelines
        if not pipelines:
            yield from (
                Pipeline(self.program, main, forward) for forward in (forwards if needs_forward else [])
            )
            if not (needs_forward and forwards):
                yield from (Pipeline(self.program, main, None, cost) for cost in [*costs, None][:1])


def _has_unknown_parameter(unit: Unit) -> bool:
    return any(
        p.name == "keep_prob" or (p.default is p.empty and not unit.get_role(p.name)) for p in unit.parameters
    )


def list_subjects(program: Program, excluded: Sequence[Unit], selected: Sequence[Unit]) -> Iterator[Subject]:
    """Yield the gradients first, then the training loops, the costs and the forward passes.

    `excluded` functions belong to a family. `selected` ones are checked whatever their names are.
    """
    looping = [unit for unit in program.units if find_epoch_loop(unit, program)]
    units = [
        unit
        for unit in (*(unit for unit in program.units if unit not in looping), *list_loop_units(program))
        if unit not in excluded
        and (unit in selected or not re.search(_IGNORED_NAMES, unit.short_name.lower()))
        and not any(other.is_stub or other in looping for other in program.list_reachable([unit]))
    ]
    for unit in units:
        is_named = re.search(f"{_GRADIENT_NAMES}|{_COST_NAMES}", unit.short_name.lower())
        has_weights = any(infer_role(parameter.name) in WEIGHT_ROLES for parameter in unit.parameters)
        if (
            not unit.is_loop
            and not re.search(_FORWARD_NAMES, unit.name)
            and (unit in selected or (is_named and has_weights))
        ):
            assign_positional_roles(unit)
    classifier = _Classifier(program, units)
    mains = [unit for unit in units if classifier.is_main(unit)]
    for unit in sorted(mains, key=lambda unit: (unit.is_loop, len(program.list_reachable([unit])))):
        is_driver = any(other in mains for other in program.list_reachable([unit])[1:])
        is_named = re.search(f"{_GRADIENT_NAMES}|{_COST_NAMES}", unit.short_name.lower())
        is_required = not is_driver and (bool(is_named) or unit.is_loop or has_weight_update(unit.node))
        yield Subject(unit, list(classifier.list_pipelines(unit)), is_required or unit in selected)
    for unit in classifier.costs:
        forwards = [forward for forward in classifier.forwards if unit.owner and forward.owner is unit.owner]
        forward = next(iter(forwards), None) if classifier.needs_forward(unit) else None
        yield Subject(unit, [Pipeline(program, None, forward, unit)], unit in selected)
    for unit in classifier.forwards:
        if not _has_unknown_parameter(unit):
            yield Subject(unit, [Pipeline(program, forward=unit)], unit in selected)
