"""The cursor in the StepSequence of one iteration, and the timer that animates it."""

import time

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer, Signal

from nnviz.arrays import Array
from nnviz.figures.layers.focus import has_sliding_window
from nnviz.i18n import _
from nnviz.nn.parameters import pack_matrices
from nnviz.notation.notations import Notation
from nnviz.project.evaluation import Evaluation
from nnviz.project.perturbation import Perturbation
from nnviz.steps.sequence import StepSequence
from nnviz.steps.step import Step, Trace
from nnviz.ui.models.changes import ChangeNotifier
from nnviz.ui.models.document import Document
from nnviz.ui.models.selection import Selection
from nnviz.ui.models.state import State

FRAME_INTERVAL_MS = 16
PULSE_DURATION_SECONDS = 0.75
SLIDE_DURATION_SECONDS = 4.0  # of a window across a feature map
# Keyed by step kind. Other kinds last 1.1 seconds.
_STEP_DURATIONS_SECONDS = {"input": 0.7, "bias": 0.6, "drop": 0.9, "z": 1.3, "back": 1.3, "example": 1.6}
_FULL_BATCH_STEP_KINDS = ("Delta", "example", "D", "update", "J")


class Stepper(QObject):
    changed = Signal()
    pulse_changed = Signal()  # only `pulse_fraction` changed

    def __init__(self, document: Document, selection: Selection, changes: ChangeNotifier) -> None:
        super().__init__(document)
        self.document, self._selection, self._changes = document, selection, changes
        self.granularity, self.playback_rate = "layer", 1.0
        # None when not stepping: the complete forward pass is displayed.
        self.cursor: int | None = None
        self.step: Step | None = None
        self.is_playing = self.is_looping = False
        self.pulse_fraction: float | None = None  # position of the pulses along their edges, from 0 to 1
        self._step_sequence: StepSequence | None = None
        # The states before and after the weight update.
        self._update_states: tuple[State, State | None] = (document.state, None)
        self._animation_start_time, self._animated_example_index, self._is_applying_update = 0.0, 0, False
        self._has_selected_example = False  # whether the user chose the example at which stepping starts
        self._timer = QTimer(self, timerType=Qt.TimerType.PreciseTimer, interval=FRAME_INTERVAL_MS)
        self._timer.timeout.connect(self._on_tick)
        document.state_changed.connect(self._on_state_changed)

    @property
    def step_sequence(self) -> StepSequence:
        if self._step_sequence is None:
            document, state = self.document, self.document.state
            is_held_out = (
                self._selection.probe is not None or state.project.data.test[self._selection.example_row]
            )
            held_out_trace = self._selection.trace if is_held_out else None
            self._step_sequence = StepSequence(
                state.project,
                self.granularity,
                held_out_trace,
                state.iteration,
                state.optimizer_state,
                document.evaluation,
            )
            self._update_states = state, None
        return self._step_sequence

    @property
    def trace(self) -> Trace:
        """The displayed pass. Stepping through dropout or batch normalization shows that of training."""
        sequence, cursor = self._step_sequence, self.cursor
        is_example_step = sequence and cursor is not None and cursor < sequence.example_step_count
        if sequence and is_example_step and sequence.project.network.architecture.has_training_mode:
            return sequence.get_trace(sequence.locate_step(cursor or 0)[0])
        return self._selection.trace

    @property
    def evaluation(self) -> Evaluation | None:
        """The document's evaluation or, in the steps of D, the one that they show."""
        sequence = self._step_sequence
        is_gradient_step = (
            sequence and sequence.example_step_count <= (self.cursor or 0) < sequence.update_index
        )
        has_training_mode = self.document.project.network.architecture.has_training_mode
        return (
            sequence.evaluation
            if sequence and is_gradient_step and has_training_mode
            else self.document.evaluation
        )

    @property
    def initial_state(self) -> State:
        """The state from which `step_sequence` starts, or the current state when not stepping."""
        return self.document.state if self.cursor is None else self._update_states[0]

    @property
    def example_index(self) -> int:
        """The index of the displayed example among the training rows; 0 for a held-out example."""
        rows = self.document.project.data.train_rows
        return (
            0
            if self.step_sequence.held_out_trace
            else int(np.searchsorted(rows, self._selection.example_row))
        )

    @property
    def start_example_index(self) -> int:
        """The example to step through: the current or user-selected one, else the first, where Δ = 0."""
        return self.example_index if self.cursor is not None or self._has_selected_example else 0

    @property
    def position_text(self) -> str:
        """A label for the example that contains the cursor."""
        if self.step_sequence.held_out_trace:
            return _("Not a training example")
        if (self.cursor or 0) < self.step_sequence.example_step_count:
            return _("Example {number} of {m}").format(number=self.example_index + 1, m=self.step_sequence.m)
        return _("After the last example")

    def compute_partial_Delta(self) -> Array | None:
        """Return the packed Δ accumulated up to `cursor`, or None if it is unavailable or too expensive."""
        if (
            self.cursor is None
            or self.step_sequence.held_out_trace
            or self.cursor >= self.step_sequence.example_step_count
            or self.document.is_expensive
        ):
            return None
        return pack_matrices(self.step_sequence.compute_Delta(self.cursor).values())

    def set_cursor(self, index: int | None) -> None:
        if index is None:
            self.reset_cursor()
            return
        step_sequence = self.step_sequence
        index = max(0, min(index, len(step_sequence) - 1))
        if self.document.is_expensive and step_sequence.locate_step(index)[1].kind in _FULL_BATCH_STEP_KINDS:
            self._timer.stop()
            self.document.executor.submit_task(
                "step", lambda: step_sequence[index], lambda step: self._show_step(step_sequence, index, step)
            )
        else:
            self._show_step(step_sequence, index, step_sequence[index])

    def _show_step(self, step_sequence: StepSequence, index: int, step: Step) -> None:
        if step_sequence is not self._step_sequence:
            return
        with self._changes.batch_changes():
            self.cursor, self.step, self._has_selected_example = index, step, False
            if not step_sequence.held_out_trace and index < step_sequence.example_step_count:
                train_rows = step_sequence.project.data.train_rows
                self._selection.set_example(int(train_rows[step_sequence.locate_step(index)[0]]))
            self._start_animation()
            self._sync_weight_update(is_updated=index >= step_sequence.update_index)
            self.changed.emit()

    def _sync_weight_update(self, *, is_updated: bool) -> None:
        """Commit the weight update if `is_updated`, and undo it when the cursor moves back before it."""
        document, step_sequence, (before, after) = self.document, self.step_sequence, self._update_states
        self._is_applying_update = True
        if (
            is_updated
            and document.state is before
            and step_sequence.updated_project is not step_sequence.project
        ):
            trainer, evaluation = step_sequence.trainer, step_sequence.updated_evaluation
            costs = np.array([step_sequence.evaluation.J, evaluation.J])
            after = before.with_start_checkpoint(step_sequence.evaluation).with_training_result(
                step_sequence.updated_project, trainer.iteration, trainer.optimizer_state, costs, evaluation
            )
            self._update_states = before, after
            document.commit_state(_("Update the weights"), after, evaluation=evaluation)
        elif not is_updated and document.state is after:
            document.undo()
        self._is_applying_update = False

    def _on_state_changed(self, previous_state: State) -> None:
        """Recompute the current step after an external change, or reset the cursor if it is invalid."""
        if self._is_applying_update:
            return
        step_sequence, cursor, project = self._step_sequence, self.cursor, self.document.project
        self._step_sequence = None
        if project.data is not previous_state.project.data:
            self._has_selected_example = False
        if step_sequence is None or cursor is None:
            return
        if (
            project.data is not step_sequence.project.data
            or project.network.sizes != step_sequence.project.network.sizes
        ):
            self.reset_cursor()
        elif cursor < step_sequence.update_index or project is step_sequence.project:
            self.set_cursor(min(cursor, step_sequence.update_index - 1))
        elif not self.is_looping:
            self.reset_cursor()
        else:
            self.set_cursor(self.example_index * len(self.step_sequence.example_keys))

    def reset_cursor(self) -> None:
        self.cursor = self.step = self._step_sequence = self.pulse_fraction = None
        self.is_playing = self.is_looping = False
        self._timer.stop()
        self.changed.emit()

    def step_forward(self) -> None:
        self.is_playing = self.is_looping = False
        self._advance_cursor(None if self.cursor is None else self.cursor + 1)

    def _advance_cursor(self, index: int | None) -> None:
        with self._changes.batch_changes():
            if index is None or index >= len(self.step_sequence):
                self._step_sequence = None
                self._selection.set_element(None)
                # A loop animates each example in turn. Otherwise the next iteration starts with Δ = 0.
                example_index = self.start_example_index if index is None or self.is_looping else 0
                self._animated_example_index = example_index
                index = example_index * len(self.step_sequence.example_keys)
            self.set_cursor(index)

    def step_back(self) -> None:
        self.is_playing = self.is_looping = False
        self.set_cursor(self.cursor - 1 if self.cursor else None)

    def jump_to_step(self, index: int | None) -> None:
        with self._changes.batch_changes():
            self.is_playing = self.is_looping = False
            self._selection.set_element(None)
            self.set_cursor(index)

    def skip_examples(self) -> None:
        """Jump to the last step of the last example, where Δ is complete."""
        self.jump_to_step(self.step_sequence.example_step_count - 1)

    def start_playback(self, *, is_looping: bool = False) -> None:
        self.is_playing, self.is_looping, self._animated_example_index = True, is_looping, self.example_index
        self._advance_cursor(None if self.cursor is None else self.cursor + 1)

    def pause_playback(self) -> None:
        self.is_playing = self.is_looping = False
        self.changed.emit()

    def set_playback_rate(self, rate: float) -> None:
        self.playback_rate = rate
        self.changed.emit()

    def set_notation(self, notation: Notation) -> None:
        """Display the current step in `notation`, or the next step if `notation` omits it."""
        if (step_sequence := self._step_sequence) is None:
            return
        self._step_sequence = step_sequence.with_notation(notation)
        if self.cursor is not None:
            self.cursor = self._step_sequence.from_stored_index(step_sequence.to_stored_index(self.cursor))
            self.set_cursor(self.cursor)

    def set_granularity(self, granularity: str) -> None:
        step, self.granularity, self._step_sequence = self.step, granularity, None
        if step is None or step.step_key.kind in ("update", "J"):
            self.reset_cursor()
            return
        step_sequence = self.step_sequence
        start_index = self.example_index * len(step_sequence.example_keys)
        indexed_keys = [
            *enumerate(step_sequence.example_keys, start_index),
            *enumerate(step_sequence.final_keys, step_sequence.example_step_count),
        ]
        self.set_cursor(
            next(
                (index for index, step_key in indexed_keys if step_key[:2] == step.step_key[:2]), start_index
            )
        )

    def select_example(
        self, example_row: int, probe: Array | None = None, perturbation: Perturbation | None = None
    ) -> None:
        """Display `example_row`, or the raw input `probe`. While stepping, keep the same step offset."""
        with self._changes.batch_changes():
            document, step_sequence, cursor = self.document, self._step_sequence, self.cursor
            self._selection.set_example(example_row, probe, perturbation)
            if (
                probe is not None
                or document.project.data.test[example_row]
                or (step_sequence and step_sequence.held_out_trace)
            ):
                self._step_sequence = None
            if step_sequence is None or cursor is None or cursor >= step_sequence.example_step_count:
                self._has_selected_example = True
                self.reset_cursor()
                if document.project.network.architecture.is_dense:  # other diagrams have no pulses
                    self._start_animation()
            else:
                self._animated_example_index, steps_per_example = (
                    self.example_index,
                    len(self.step_sequence.example_keys),
                )
                self.set_cursor(
                    self.example_index * steps_per_example
                    + min(cursor % len(step_sequence.example_keys), steps_per_example - 1)
                )

    def _start_animation(self) -> None:
        self._animation_start_time, self.pulse_fraction = time.perf_counter(), 0.0
        self._timer.start()

    def _on_tick(self) -> None:
        kind = self.step.step_key.kind if self.step else "example"
        elapsed_seconds = (time.perf_counter() - self._animation_start_time) * self.playback_rate
        fraction = elapsed_seconds / PULSE_DURATION_SECONDS / (2 if self.step and kind == "example" else 1)
        is_animated, duration_seconds = (
            kind in ("z", "back", "example"),
            _STEP_DURATIONS_SECONDS.get(kind, 1.1),
        )
        if not (architecture := self.document.project.network.architecture).is_dense:
            is_animated = has_sliding_window(architecture, self.step.step_key if self.step else None)
            fraction = elapsed_seconds / SLIDE_DURATION_SECONDS
            duration_seconds += SLIDE_DURATION_SECONDS * is_animated
        previous_fraction = self.pulse_fraction
        self.pulse_fraction = fraction if fraction < 1 and is_animated else None
        if previous_fraction is not None:
            self.pulse_changed.emit()
        if self.is_playing and elapsed_seconds > duration_seconds:
            self._advance_playback()
        elif not self.is_playing and self.pulse_fraction is None:
            self._timer.stop()

    def _advance_playback(self) -> None:
        """Advance by one step within the animated example.

        Up to 3 remaining examples show only their Δ step. More than 3 are skipped.
        """
        step_sequence, index = self.step_sequence, (self.cursor or 0) + 1
        if index == len(step_sequence) and (
            not self.is_looping or step_sequence.updated_project is step_sequence.project
        ):
            self.pause_playback()
            return
        if (
            index < step_sequence.example_step_count
            and step_sequence.locate_step(index)[0] != self._animated_example_index
        ):
            has_few_remaining = step_sequence.m - self._animated_example_index <= 4
            index = (
                (index // len(step_sequence.example_keys) + 1) * len(step_sequence.example_keys) - 1
                if has_few_remaining
                else step_sequence.example_step_count
            )
        with self._changes.batch_changes():
            if index == len(step_sequence):
                next_index = (self._animated_example_index + 1) % step_sequence.m
                self._selection.set_example(
                    int(step_sequence.project.data.train_rows[next_index]), self._selection.probe
                )
            self._advance_cursor(index)
