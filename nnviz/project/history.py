"""The costs and checkpoints of a training run, subsampled to bound memory."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.optimizers import OPTIMIZERS, OptimizerState
from nnviz.nn.parameters import split_layers
from nnviz.project.evaluation import Evaluation
from nnviz.project.project import Project

MAX_COST_COUNT = 4096
MAX_CHECKPOINT_COUNT = 512
MAX_CHECKPOINT_BYTES = 48_000_000

type AnnotationText = str | dict[str, str]  # one text for all notations, or the text for each notation ID


class Checkpoint(NamedTuple):
    """A restorable state of a training run, with its costs and scores."""

    iteration: int
    project: Project
    optimizer_state: OptimizerState
    J: float
    test_cost: float | None
    score: float | None
    test_score: float | None
    gradient_rms: tuple[float, ...]  # the root mean square of each D⁽ˡ⁾
    validation_cost: float | None = None
    validation_score: float | None = None

    @classmethod
    def from_evaluation(
        cls, iteration: int, project: Project, optimizer_state: OptimizerState, evaluation: Evaluation
    ) -> Checkpoint:
        with np.errstate(all="ignore"):
            layers = split_layers(evaluation.D, project.network.sizes).values()
            gradient_rms = tuple(float(np.linalg.norm(D)) / D.size**0.5 for D in layers)
        return cls(
            iteration,
            project,
            optimizer_state,
            evaluation.J,
            evaluation.test_cost,
            evaluation.score,
            evaluation.test_score,
            gradient_rms,
            evaluation.validation_cost,
            evaluation.validation_score,
        )


@dataclass(frozen=True, eq=False)
class History:
    """J at every `stride`-th iteration, and checkpoints at least `min_checkpoint_interval` apart.

    Both always include the latest entry.
    """

    iterations: Array = field(default_factory=lambda: np.empty(0, int))
    costs: Array = field(default_factory=lambda: np.empty(0))
    stride: int = 1
    checkpoints: tuple[Checkpoint, ...] = ()
    min_checkpoint_interval: int = 1
    annotations: tuple[tuple[int, AnnotationText], ...] = ()  # (iteration, text) of each settings change

    def with_costs(self, first_iteration: int, costs: Array) -> History:
        """Return a copy in which `costs` replaces all entries from `first_iteration` on."""
        retained_count = np.searchsorted(self.iterations, first_iteration)
        iterations = np.concatenate(
            [self.iterations[:retained_count], np.arange(first_iteration, first_iteration + len(costs))]
        )
        stride = self.stride
        while (iterations[-1] - iterations[0]) // stride > MAX_COST_COUNT:
            stride *= 2
        keep_mask = iterations % stride == 0
        keep_mask[[0, -1]] = True
        costs = np.concatenate([self.costs[:retained_count], costs])
        return replace(self, iterations=iterations[keep_mask], costs=costs[keep_mask], stride=stride)

    def with_checkpoint(self, checkpoint: Checkpoint) -> History:
        """Return a copy that ends with `checkpoint`. Later checkpoints are discarded."""
        checkpoints, min_interval = (
            [existing for existing in self.checkpoints if existing.iteration < checkpoint.iteration],
            self.min_checkpoint_interval,
        )
        if len(checkpoints) > 1 and checkpoints[-1].iteration - checkpoints[-2].iteration < min_interval:
            checkpoints.pop()
        settings = checkpoint.project.settings
        checkpoint_bytes = checkpoint.project.network.weights.nbytes * (
            1 + OPTIMIZERS[settings.optimizer].state_array_count + bool(settings.early_stopping)
        )
        if len(checkpoints) >= min(MAX_CHECKPOINT_COUNT, max(4, MAX_CHECKPOINT_BYTES // checkpoint_bytes)):
            checkpoints = checkpoints[::2]
            min_interval = max(
                2 * min_interval, (checkpoint.iteration - checkpoints[0].iteration) // len(checkpoints)
            )
        annotations = tuple(
            annotation for annotation in self.annotations if annotation[0] < checkpoint.iteration
        )
        return replace(
            self,
            checkpoints=(*checkpoints, checkpoint),
            min_checkpoint_interval=min_interval,
            annotations=annotations,
        )

    def with_annotation(self, iteration: int, text: AnnotationText) -> History:
        return replace(self, annotations=(*self.annotations[-49:], (iteration, text)))

    def format_annotations(self, notation_id: str) -> tuple[tuple[int, str], ...]:
        return tuple(
            (iteration, text if isinstance(text, str) else text.get(notation_id, ""))
            for iteration, text in self.annotations
        )

    def find_nearest_checkpoint(self, iteration: float) -> Checkpoint:
        return min(self.checkpoints, key=lambda checkpoint: abs(checkpoint.iteration - iteration))
