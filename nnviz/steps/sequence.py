"""One training iteration as a lazily built sequence of steps."""

from bisect import bisect_left
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import N_
from nnviz.nn.lazy_inputs import LazyInputs
from nnviz.nn.objective import Objective, ignore_float_errors
from nnviz.nn.optimizers import OptimizerState
from nnviz.nn.parameters import LayerArrays, split_layers
from nnviz.nn.step_kinds import PHASE_BY_STEP_KIND, Phase, StepKind
from nnviz.nn.training import Trainer
from nnviz.notation.notations import Notation, get_notation, use_notation
from nnviz.project.evaluation import Evaluation, evaluate_project
from nnviz.project.project import Project
from nnviz.steps import backward, forward, update
from nnviz.steps.keys import list_step_keys
from nnviz.steps.layers import dispatch
from nnviz.steps.step import Step, StepKey, Trace
from nnviz.steps.training_batches import TrainingBatches

GRANULARITIES = {"unit": N_("By unit"), "layer": N_("By layer"), "example": N_("By example")}
_EXAMPLE_STEP_BUILDERS: dict[StepKind, Callable[[Trace, StepKey], Step]] = {
    StepKind.INPUT: dispatch.build_input_step,
    StepKind.BIAS: forward.build_bias_step,
    StepKind.WEIGHTED_INPUT: dispatch.build_z_step,
    StepKind.ACTIVATION: dispatch.build_activation_step,
    StepKind.COST: forward.build_cost_step,
    StepKind.OUTPUT_DELTA: backward.build_output_delta_step,
    StepKind.WEIGHTED_DELTA: dispatch.build_back_step,
    StepKind.DROP_BIAS: backward.build_drop_bias_step,
    StepKind.HIDDEN_DELTA: dispatch.build_hidden_delta_step,
}


def _is_bias_unit_step(step_key: StepKey) -> bool:
    return step_key.kind in (StepKind.BIAS, StepKind.DROP_BIAS) or step_key.j == 0


class StepSequence:
    """The steps of every training example in order, followed by those for D, the update and J.

    With `held_out_trace`, the sequence contains only the forward and backward pass of that example.
    `iteration` and `optimizer_state` initialize the trainer. `evaluation` avoids reevaluating `project`.
    The steps are in the notation that is active at construction. One with a bias vector omits the steps of
    the bias units, so a position that outlives a change of notation is kept as a stored index, which counts
    those steps too.
    """

    def __init__(
        self,
        project: Project,
        granularity: str = "layer",
        held_out_trace: Trace | None = None,
        iteration: int = 0,
        optimizer_state: OptimizerState | None = None,
        evaluation: Evaluation | None = None,
    ) -> None:
        self.project, self.granularity, self.held_out_trace = project, granularity, held_out_trace
        self._trainer_state, self._initial_evaluation = (iteration, optimizer_state), evaluation
        self.example_keys, self.final_keys = list_step_keys(project.network.architecture, granularity)
        self.m = project.data.m
        if held_out_trace:
            phases = (
                (Phase.FORWARD,) if held_out_trace.y is None else (Phase.FORWARD, Phase.COST, Phase.BACKWARD)
            )
            self.example_keys = [
                step_key for step_key in self.example_keys if PHASE_BY_STEP_KIND[step_key.kind] in phases
            ]
            self.final_keys, self.m = [], 1
        self._stored_keys = self.example_keys
        self._select_steps(get_notation())
        has_batches = project.network.architecture.has_training_mode and not held_out_trace
        self._batches = TrainingBatches(project, iteration) if has_batches else None
        self._cached_trace: tuple[int, Trace] | None = None
        self._cached_Delta = (0, np.zeros_like(project.network.weights))

    def _select_steps(self, notation: Notation) -> None:
        self.notation = notation
        self._stored_offsets = [
            offset
            for offset, step_key in enumerate(self._stored_keys)
            if not (notation.has_bias_vector and _is_bias_unit_step(step_key))
        ]
        self.example_keys = [self._stored_keys[offset] for offset in self._stored_offsets]
        self.example_step_count = self.m * len(self.example_keys)
        self.update_index = self.example_step_count + (len(self.final_keys) // 2 if self.final_keys else 1)

    def with_notation(self, notation: Notation) -> StepSequence:
        """Return the same iteration in `notation`. It shares the results that are already computed."""
        step_sequence = copy(self)
        step_sequence._select_steps(notation)
        vars(step_sequence).pop("_gradient_terms", None)  # its factors depend on the notation
        return step_sequence

    def to_stored_index(self, index: int) -> int:
        if index >= self.example_step_count:
            return index - self.example_step_count + self.m * len(self._stored_keys)
        example_index, offset = divmod(index, len(self.example_keys))
        return example_index * len(self._stored_keys) + self._stored_offsets[offset]

    def from_stored_index(self, stored_index: int) -> int:
        """Invert `to_stored_index`. An omitted step gives the index of the next step."""
        if stored_index >= (stored_count := self.m * len(self._stored_keys)):
            return stored_index - stored_count + self.example_step_count
        example_index, offset = divmod(stored_index, len(self._stored_keys))
        return example_index * len(self.example_keys) + bisect_left(self._stored_offsets, offset)

    def __len__(self) -> int:
        return self.example_step_count + len(self.final_keys)

    def locate_step(self, index: int) -> tuple[int, StepKey]:
        """Return the 0-based example index and the key of step `index`. Final steps use example m − 1."""
        if not 0 <= index < len(self):
            raise IndexError(index)
        if index >= self.example_step_count:
            return self.m - 1, self.final_keys[index - self.example_step_count]
        example_index, step_index = divmod(index, len(self.example_keys))
        return example_index, self.example_keys[step_index]

    def find_phase_start(self, phase: Phase, example_index: int) -> int | None:
        """Return the index of the first step of `phase`, in this example or else in the final steps."""
        for offset, step_keys in (
            (example_index * len(self.example_keys), self.example_keys),
            (self.example_step_count, self.final_keys),
        ):
            for step_index, step_key in enumerate(step_keys):
                if PHASE_BY_STEP_KIND[step_key.kind] == phase:
                    return offset + step_index
        return None

    def __getitem__(self, index: int) -> Step:
        example_index, step_key = self.locate_step(index)
        trace = self.get_trace(example_index)
        with np.errstate(all="ignore"), use_notation(self.notation):
            match step_key.kind:
                case StepKind.ACCUMULATION:
                    previous_Delta = split_layers(
                        self._accumulate_earlier_examples(example_index), self.project.network.sizes
                    )[step_key.l]
                    return dispatch.build_accumulation_step(trace, step_key, previous_Delta)
                case StepKind.EXAMPLE:
                    Delta = None if self.held_out_trace else self.compute_Delta(index)[max(trace.theta)]
                    return backward.build_example_step(trace, step_key, Delta)
                case StepKind.GRADIENT:
                    return update.build_gradient_step(
                        self.project, step_key, self.evaluation, self._gradient_terms
                    )
                case StepKind.UPDATE:
                    return update.build_update_step(
                        self.project,
                        self.updated_project,
                        step_key,
                        self.evaluation,
                        self._lock_masks,
                        self._trainer_state[0],
                    )
                case StepKind.TOTAL_COST:
                    return update.build_cost_change_step(
                        self.project, step_key, self.evaluation, self.updated_evaluation
                    )
            return _EXAMPLE_STEP_BUILDERS[step_key.kind](trace, step_key)

    def get_trace(self, example_index: int) -> Trace:
        if self.held_out_trace:
            return self.held_out_trace
        if not self._cached_trace or self._cached_trace[0] != example_index:
            trace = (
                self._batches.get_trace(example_index)
                if self._batches
                else Trace.from_row(self.project, self.project.data.train_rows[example_index])
            )
            self._cached_trace = example_index, trace
        return self._cached_trace[1]

    def compute_Delta(self, index: int) -> LayerArrays:
        """Return Δ, by layer, after step `index`."""
        if index >= self.example_step_count:
            return split_layers(self.evaluation.Delta, self.project.network.sizes)
        example_index, step_index = divmod(index, len(self.example_keys))
        sums = split_layers(
            self._accumulate_earlier_examples(example_index).copy(), self.project.network.sizes
        )
        increments = self.get_trace(example_index).propagation.Delta
        for kind, l, j in self.example_keys[: step_index + 1]:
            rows = slice(j - 1, j) if j else slice(None)
            for layer in sums if kind == StepKind.EXAMPLE else [l] if kind == StepKind.ACCUMULATION else []:
                sums[layer][rows] += increments[layer][rows]
        return sums

    @ignore_float_errors
    def _accumulate_earlier_examples(self, example_index: int) -> Array:
        """Return the packed Δ of the examples before `example_index`. It is cached: do not modify it."""
        if self._batches:
            return self._batches.accumulate_examples(example_index)
        accumulated_count, total = (
            self._cached_Delta
            if self._cached_Delta[0] <= example_index
            else (0, np.zeros_like(self._cached_Delta[1]))
        )
        network, data = self.project.network, self.project.data
        if accumulated_count < example_index:
            rows, inputs = slice(accumulated_count, example_index), data.get_objective_inputs("train")
            inputs = (
                replace(inputs, rows=inputs.rows[rows]) if isinstance(inputs, LazyInputs) else inputs[rows]
            )
            Y = data.Y[data.train_rows[rows]]
            objective = Objective(
                network.weights, network.architecture, inputs, Y, mistakes=self.project.mistakes
            )
            objective.compute_cost(with_gradient=True)
            total = total + objective.Delta
        self._cached_Delta = example_index, total
        return total

    @cached_property
    def _gradient_terms(self) -> update.GradientTerms:
        return update.compute_gradient_terms(self.get_trace(self.m - 1), self.evaluation)

    @cached_property
    def _lock_masks(self) -> LayerArrays:
        return split_layers(self.project.lock_mask, self.project.network.sizes)

    @cached_property
    def evaluation(self) -> Evaluation:
        """The evaluation before the update. With dropout or batch normalization, Δ and D are training's."""
        evaluation = self._initial_evaluation or evaluate_project(self.project)
        return self._batches.with_training_gradient(evaluation) if self._batches else evaluation

    @cached_property
    def trainer(self) -> Trainer:
        """The project's trainer after one iteration. Early stopping would discard it, so that is off."""
        trainer = self.project.with_settings(early_stopping=None).create_trainer(*self._trainer_state)
        trainer.step()
        return trainer

    @cached_property
    def updated_project(self) -> Project:
        """The project after the update, or `project` itself if the update diverges."""
        weights: Array = self.trainer.objective.weights
        return (
            self.project
            if self.trainer.stop_reason == "diverged"
            else self.project.with_trained_weights(weights)
        )

    @cached_property
    def updated_evaluation(self) -> Evaluation:
        return evaluate_project(self.updated_project)
