"""The examples of one iteration as training sees them, in a network with dropout or batch normalization."""

from dataclasses import replace

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.layers import Mode
from nnviz.nn.mistakes import get_backpropagation_rules
from nnviz.nn.objective import get_max_batch_size, ignore_float_errors
from nnviz.nn.parameters import add_bias_column
from nnviz.nn.propagation import Propagation
from nnviz.nn.regularization import Penalty
from nnviz.project.evaluation import Evaluation
from nnviz.project.project import Project
from nnviz.steps.step import Trace


def get_stepped_batch_size(project: Project) -> int:
    """Return the number of examples that share one propagation: the training batch, as far as it fits."""
    architecture, m = project.network.architecture, project.data.m
    return min(project.settings.batch_size or m, m, get_max_batch_size(architecture))


class TrainingBatches:
    """Splits the training rows into consecutive batches, each with its own masks and statistics.

    A single batch has the masks that the trainer draws in `iteration`, so its D is the one that is descended.
    """

    def __init__(self, project: Project, iteration: int) -> None:
        self.project, self.iteration = project, iteration
        self.batch_size = get_stepped_batch_size(project)
        self._cached_batch: tuple[int, Propagation] | None = None
        self._cached_Delta = 0, np.zeros_like(project.network.weights)

    @ignore_float_errors
    def _propagate_batch(self, batch_index: int) -> Propagation:
        project, start = self.project, batch_index * self.batch_size
        network, data = project.network, project.data
        rows = data.train_rows[start : start + self.batch_size]
        seed = [project.settings.seed, self.iteration, *([batch_index] if batch_index else [])]
        mode = Mode(np.random.default_rng(seed))
        propagation = Propagation(network.weights, network.architecture, len(rows), project.mistakes, mode)
        propagation.forward(add_bias_column(data.get_inputs(rows)).T)
        propagation.backward(data.Y[rows].T)
        return propagation

    def get_trace(self, example_index: int) -> Trace:
        batch_index, column = divmod(example_index, self.batch_size)
        if not self._cached_batch or self._cached_batch[0] != batch_index:
            self._cached_batch = batch_index, self._propagate_batch(batch_index)
        y = self.project.data.Y[self.project.data.train_rows[example_index]]
        return Trace.from_batch(self.project, self._cached_batch[1], column, y)

    @ignore_float_errors
    def accumulate_examples(self, example_count: int) -> Array:
        """Return the packed Δ of the first `example_count` examples."""
        batch_count, column_count = divmod(example_count, self.batch_size)
        start, total = self._cached_Delta
        if start > batch_count:
            start, total = 0, np.zeros_like(total)
        for batch_index in range(start, batch_count):
            total = total + self._propagate_batch(batch_index).packed_Delta
        self._cached_Delta = batch_count, total
        if not column_count:
            return total
        return np.asarray(total + self._propagate_batch(batch_count).accumulate_examples(column_count))

    def with_training_gradient(self, evaluation: Evaluation) -> Evaluation:
        """Return `evaluation` with the Δ and D of these batches, in place of those of inference."""
        project, m = self.project, self.project.data.m
        network, settings, Delta = project.network, project.settings, self.accumulate_examples(m)
        penalty = Penalty(network.weights, network.sizes, settings.lam, m, settings.penalty)
        D = get_backpropagation_rules(project.mistakes).compute_gradient(
            network.weights, network.sizes, Delta, m, penalty, np.empty_like(Delta)
        )
        return replace(evaluation, Delta=Delta, D=D)
