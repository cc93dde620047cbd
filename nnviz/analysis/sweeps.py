"""Run parameter sweeps, and describe how the runs differ."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import N_, _, expand_symbols
from nnviz.nn.activations import ACTIVATIONS
from nnviz.nn.initializers import INITIALIZERS
from nnviz.nn.layer_syntax import format_layers
from nnviz.nn.objective import ignore_float_errors
from nnviz.nn.optimizers import OPTIMIZERS
from nnviz.notation.hyperparameters import format_hyperparameter
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import format_number
from nnviz.project.history import History
from nnviz.project.project import Project

_TEST_POINT_COUNT = 200  # test costs measured per run

# The display name of each setting value.
DISPLAY_NAMES = {
    **{name: initializer.title for name, initializer in INITIALIZERS.items()},
    **{name: optimizer.title for name, optimizer in OPTIMIZERS.items()},
    **{name: activation.title for name, activation in ACTIVATIONS.items()},
    "cross-entropy": N_("cross-entropy"), "squared": N_("squared error"), "l2": "L2", "l1": "L1",
    "double": N_("double precision"), "single": N_("single precision"),
    "inverse": N_("inverse time"), "exponential": N_("exponential"),
}  # fmt: skip


class PinnedRun(NamedTuple):
    """The cost curves of a finished run, and its project."""

    project: Project
    iterations: Array
    costs: Array
    test_points: Sequence[tuple[int, float]] = ()  # (iteration, test cost); empty without test rows

    @classmethod
    def from_history(cls, project: Project, history: History) -> Self:
        test_points = [(m.iteration, m.test_cost) for m in history.checkpoints if m.test_cost is not None]
        return cls(project, history.iterations, history.costs, test_points)


def _describe_configuration(project: Project) -> list[str]:
    settings, network = project.settings, project.network
    shared_activation = network.architecture.shared_activation
    activations = [shared_activation] if shared_activation else network.architecture.hidden_activations
    return [
        "-".join(map(str, network.sizes)) if network.architecture.is_dense else format_layers(network.layers),
        format_hyperparameter(project, "alpha"),
        format_hyperparameter(project, "lam"),
        *(
            _(DISPLAY_NAMES[name])
            for name in (settings.optimizer, settings.penalty, settings.init, settings.precision)
        ),
        "/".join(_(DISPLAY_NAMES[name]) for name in activations),
        _("{name} output").format(name=_(DISPLAY_NAMES[network.architecture.output])),
        _(DISPLAY_NAMES[network.architecture.loss]),
        _("batches of {size}").format(size=settings.batch_size) if settings.batch_size else _("no batches"),
        f"ε = {format_number(settings.epsilon)}" if settings.epsilon else _("usual ε"),
        f"β₁ = {format_number(settings.beta1)}",
        "" if settings.beta2 is None else f"β₂ = {format_number(settings.beta2)}",
        _("decay {rate}").format(rate=format_number(settings.decay)),
        _(DISPLAY_NAMES[settings.schedule]),
        _("decay every {count}").format(count=settings.decay_interval),
        _("early stopping {count}").format(count=settings.early_stopping) if settings.early_stopping else "",
        _("shift {pixels}").format(pixels=settings.shift),
        _("flips") if settings.flip else "",
        _("seed {seed}").format(seed=settings.seed),
        expand_symbols(f"@example_count = {project.data.m}"),
        _("locks: {count}").format(count=len(project.locks)),
        ", ".join(sorted(project.mistakes)) or _("no mistake"),
    ]


def describe_differences(projects: Sequence[Project]) -> list[str]:
    """Return, for each of `projects`, its values of the settings that vary among them."""
    configurations = [_describe_configuration(project) for project in projects]
    varying_mask = [len(set(values)) > 1 for values in zip(*configurations)]
    return [
        ", ".join(
            description
            for description, is_varying in zip(configuration, varying_mask)
            if is_varying and description
        )
        for configuration in configurations
    ]


def build_sweep(project: Project, parameter: str) -> list[Project]:
    """Return variants of `project` that differ in `parameter`: "alpha", "lam", "init" or "optimizer"."""
    settings = project.settings
    if parameter == "init":
        return [project.reinitialize_weights(init=init) for init in ("zero", "random")]
    if parameter == "optimizer":
        return [
            project.with_settings(optimizer=name)
            for name, optimizer in OPTIMIZERS.items()
            if not (optimizer.has_line_search and project.network.architecture.has_training_mode)
        ]
    if parameter == "alpha":
        return [project.with_settings(alpha=settings.alpha * factor) for factor in (0.1, 0.3, 1, 3, 10)]
    # A power of ten in the course's own number, which is λ or reg = λ/m.
    m, is_averaged = project.data.m, get_notation().is_penalty_averaged
    base_lam = settings.lam or (10.0 ** np.floor(np.log10(m / 500)) if is_averaged else 1e-3 * m)
    return [project.with_settings(lam=float(base_lam * factor)) for factor in (0, 0.1, 1, 10)]


@ignore_float_errors
def _record_run(project: Project, on_progress: Callable[[float], None]) -> PinnedRun:
    """Train `project`, recording J at every iteration and the test cost at regular intervals."""
    trainer, iteration_count = (
        project.with_settings(until_converged=False, early_stopping=None).create_trainer(),
        project.settings.iterations,
    )
    test_objective, interval = (
        project.create_objective(use_test_rows=True),
        max(1, iteration_count // _TEST_POINT_COUNT),
    )
    test_costs: dict[int, float] = {}

    def record_test_cost() -> None:
        if test_objective.m:
            test_objective.weights[:] = trainer.objective.weights
            test_costs[trainer.iteration] = test_objective.compute_cost()

    costs = [trainer.J]
    record_test_cost()
    for J in trainer.run_passes(iteration_count):
        costs.append(J)
        if trainer.iteration % interval == 0:
            record_test_cost()
        on_progress(trainer.iteration / iteration_count)
    record_test_cost()
    history = History().with_costs(0, np.array(costs))
    return PinnedRun(project, history.iterations, history.costs, list(test_costs.items()))


def run_sweep(
    projects: Sequence[Project], on_progress: Callable[[float], None] = lambda done: None
) -> list[PinnedRun]:
    def report_progress(fraction: float) -> None:
        on_progress((len(runs) + fraction) / len(projects))

    runs: list[PinnedRun] = []
    for project in projects:
        runs.append(_record_run(project, report_progress))
    return runs
