"""The input of an export: a project and its view state."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from nnviz.analysis.sweeps import PinnedRun
from nnviz.arrays import Array
from nnviz.datasets.pixel_selection import PixelSelection
from nnviz.figures.theme import LIGHT, Theme
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.notations import Notation, get_notation
from nnviz.project.evaluation import evaluate_project
from nnviz.project.history import Checkpoint, History
from nnviz.project.lambda_selection import resolve_lambda
from nnviz.project.perturbation import Perturbation
from nnviz.project.project import Project
from nnviz.steps.derivation.options import DerivationOptions
from nnviz.steps.inspection import explain_unit
from nnviz.steps.step import Step, StepKey, Trace
from nnviz.steps.training_batches import TrainingBatches

ProgressCallback = Callable[[float], None]
CHECKPOINT_COUNT = 60  # for a training run started by an export


@dataclass(frozen=True, eq=False)
class ExportContext:
    project: Project
    theme: Theme = LIGHT
    example: int = 0
    probe: Array | None = None
    history: History = field(default_factory=History)
    pins: tuple[PinnedRun, ...] = ()
    is_log_scale: bool = False
    plane_columns: tuple[int, ...] = ()
    step_key: StepKey | None = None
    step: Step | None = None
    matrix_symbol: str = "Θ"
    values: Array | None = None
    notation: Notation = field(default_factory=get_notation)
    has_symbols: bool = False
    element: Unit | Weight | None = None  # the selection
    pixel_selection: PixelSelection = field(default_factory=PixelSelection)
    glossary_key: str = ""
    derivation: DerivationOptions = field(default_factory=DerivationOptions)
    step_trace: Trace | None = None  # replaces the inference pass, which has no dropout masks
    training_iteration: int | None = None  # if set, `example` is traced in its batch of that iteration
    step_unit: Unit | None = None  # the unit that the step card shows, in a layer that is not dense
    perturbation: Perturbation | None = None  # that produced `probe`

    @property
    def trace(self) -> Trace:
        if self.training_iteration is not None and not self.step_trace:
            example_index = int(np.searchsorted(self.project.data.train_rows, self.example))
            return TrainingBatches(self.project, self.training_iteration).get_trace(example_index)
        return self.step_trace or Trace.from_row(self.project, self.example, self.probe)

    @property
    def explanation(self) -> Step:
        return self.step or explain_unit(self.trace, Unit(self.project.network.L, 1), notation=self.notation)

    def with_training_history(self, on_progress: ProgressCallback) -> ExportContext:
        """Return `self` if `history` has costs; otherwise a copy trained with `project.settings`."""
        if len(self.history.costs):
            return self
        project, iteration_count = resolve_lambda(self.project), self.project.settings.iterations
        trainer = project.create_trainer()
        history = History().with_costs(0, np.array([trainer.J]))
        # Quadratic spacing: checkpoints are denser at the start, where J changes fastest.
        for end_iteration in np.unique(
            (iteration_count * np.linspace(0, 1, CHECKPOINT_COUNT) ** 2).round().astype(int)
        ).tolist():
            start_iteration, costs = trainer.iteration, [trainer.J]
            for J in trainer.run_passes(end_iteration - start_iteration):
                costs.append(J)
                on_progress(trainer.iteration / iteration_count)
            project = project.with_trained_weights(trainer.objective.weights)
            checkpoint = Checkpoint.from_evaluation(trainer.iteration, project, {}, evaluate_project(project))
            history = history.with_costs(start_iteration, np.array(costs)).with_checkpoint(checkpoint)
            if trainer.stop_reason:
                break
        return replace(self, project=project, history=history)
