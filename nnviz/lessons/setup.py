"""The project that a lesson starts from."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert

from nnviz.datasets.synthetic import generate_dataset
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.limits import MAX_LAYERS
from nnviz.logic.gates import compute_gate_targets
from nnviz.nn.network import Network
from nnviz.nn.settings import Settings
from nnviz.presets import load_preset
from nnviz.project.editing import with_data, with_features, with_functions
from nnviz.project.project import Project
from nnviz.validation import check_choice


class GeneratorOverrides(Struct, frozen=True, forbid_unknown_fields=True):
    """Overrides for the generator configuration of a preset's dataset."""

    size: int | None = None
    noise: float | None = None
    seed: int | None = None
    test: Annotated[float, Meta(ge=0, le=0.9)] = 0.25


class StartSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The keys of a lesson's `settings` table. None keeps the preset's value."""

    optimizer: str | None = None
    alpha: float | None = None
    lam: float | None = None
    penalty: str | None = None
    batch_size: int | None = None
    iterations: int | None = None
    until_converged: bool | None = None
    precision: str | None = None
    init: str | None = None
    epsilon: float | None = None
    beta1: float | None = None
    beta2: float | None = None
    decay: float | None = None
    schedule: str | None = None
    decay_interval: int | None = None
    early_stopping: int | None = None
    shift: int | None = None
    flip: bool | None = None
    seed: int | None = None


class StartConfig(Struct, frozen=True, forbid_unknown_fields=True):
    """A preset or a project file, and the overrides to apply to it."""

    preset: str = ""
    project: str = ""
    points: GeneratorOverrides | None = None
    target: str = ""
    degree: int | None = None
    hidden: Annotated[list[int], Meta(max_length=MAX_LAYERS)] | None = None
    activation: str = ""
    output: str = ""
    cost: str = ""
    settings: dict[str, Any] = {}
    weights: list[list[list[float]]] | None = None
    mistakes: list[str] = []

    def validate_fields(self) -> None:
        if bool(self.preset) == bool(self.project):
            raise InputError(_('Name either a preset or a project, such as preset = "xnor".'))
        if self.project and not re.fullmatch(r"[^/\\:\0]+\.nnviz", self.project):
            raise InputError(
                _(
                    "Got project = {name!r}. Put the .nnviz file beside the lesson, and give only its name."
                ).format(name=self.project[:80])
            )
        for name in self.settings:
            check_choice(_("setting"), name, StartSettings.__struct_fields__)
        Settings(**self.parse_settings())

    def parse_settings(self) -> dict[str, Any]:
        try:
            settings = convert(self.settings, StartSettings)
        except ValidationError as error:
            raise InputError(str(error).replace("`$.", "`settings.")) from None
        return {name: getattr(settings, name) for name in self.settings}


def build_start_project(start: StartConfig, directory: Path) -> Project:
    project = _with_data_overrides(_load_base_project(start, directory), start).with_settings(
        **start.parse_settings()
    )
    if functions := {
        name: value for name in ("activation", "output", "cost") if (value := getattr(start, name))
    }:
        project = with_functions(project, **functions)
    network = project.network
    if start.hidden is not None:
        project = replace(project, network=network.with_hidden_sizes(start.hidden), locks=frozenset())
    if start.weights is not None:
        hidden_sizes = [len(theta) for theta in start.weights[:-1]]
        options = network.with_hidden_sizes(hidden_sizes).function_options
        project = replace(project, network=Network(start.weights, **options))
    elif start.hidden is not None or start.settings.keys() & {"init", "seed", "epsilon"}:
        project = project.reinitialize_weights()
    return replace(project, mistakes=project.mistakes | set(start.mistakes)).validate_targets()


def _load_base_project(start: StartConfig, directory: Path) -> Project:
    from nnviz.io.project_file import read_project

    return load_preset(start.preset) if start.preset else read_project(directory / start.project)


def _with_data_overrides(project: Project, start: StartConfig) -> Project:
    if points := start.points:
        if not project.data.generator_config:
            raise InputError(_('“points” needs generated points, such as preset = "circle".'))
        changes = {name: v for name in ("size", "noise", "seed") if (v := getattr(points, name)) is not None}
        project = with_data(
            project, generate_dataset(replace(project.data.generator_config, **changes), points.test)
        )
    if start.target:
        gates = compute_gate_targets(project.data) if len(project.data.outputs) == 1 else {}
        if not gates:
            raise InputError(_('“target” needs a truth table with one output, such as preset = "and".'))
        check_choice(_("gate"), start.target, list(gates))
        project = replace(project, data=replace(project.data, targets=gates[start.target][:, None]))
    return project if start.degree is None else with_features(project, start.degree)
