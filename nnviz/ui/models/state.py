"""The immutable State that the undo stack stores, and its Origin."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from nnviz.analysis.sweeps import describe_differences
from nnviz.arrays import Array
from nnviz.i18n import _
from nnviz.nn.optimizers import OptimizerState
from nnviz.notation.notations import NOTATIONS, use_notation
from nnviz.presets import get_display_title
from nnviz.project.evaluation import Evaluation
from nnviz.project.history import Checkpoint, History
from nnviz.project.project import Project
from nnviz.project.slides import Slide


@dataclass(eq=False)
class Origin:
    """The identity of an opened project, shared by all states derived from it."""

    saved_project: Project | None  # as opened or last saved; None for a recovered project
    path: Path | None = None
    is_disposable: bool = False  # changes need no save prompt, as in a lesson
    is_read_only: bool = False  # edits are refused, as in practice
    digest: bytes | None = None  # of the file at `path` when it was opened or last saved
    slide: Slide | None = None  # the slide that was opened, if any
    host_state: State | None = None  # with `slide`: the state whose file stores the slides
    notation: str | None = None  # the ID of the chosen notation, which overrides `project.notation`


@dataclass(frozen=True, eq=False)
class Deck:
    """The slides of a State. They are independent of its Origin: they persist when a preset is opened."""

    slides: tuple[Slide, ...] = ()
    # The slides in each file. All versions of a deck share this dict, so its identity identifies the deck.
    saved_slides: dict[Path, tuple[Slide, ...]] = field(default_factory=dict)

    @property
    def is_unsaved(self) -> bool:
        return self.slides not in (self.saved_slides.values() or [()])


@dataclass(frozen=True, eq=False)
class State:
    project: Project
    origin: Origin
    iteration: int = 0
    optimizer_state: OptimizerState = field(default_factory=dict)
    history: History = field(default_factory=History)
    previous_weights: Array | None = None  # the weights before they last changed
    deck: Deck = field(default_factory=Deck)  # `project.slides` is always empty

    @classmethod
    def from_project(cls, project: Project, origin: Origin) -> State:
        """Return the state of a newly opened `project`, with its slides moved to `deck`."""
        deck = Deck(project.slides, {origin.path: project.slides} if origin.path else {})
        return cls(replace(project, slides=()) if project.slides else project, origin, deck=deck)

    @property
    def stored_project(self) -> Project:
        """`project` with the slides of `deck` and the chosen notation, as it is written to a file."""
        notation = self.origin.notation or self.project.notation
        if self.deck.slides or notation != self.project.notation:
            return replace(self.project, slides=self.deck.slides, notation=notation)
        return self.project

    @property
    def is_unsaved(self) -> bool:
        return not self.origin.is_disposable and self.project != self.origin.saved_project

    @property
    def name(self) -> str:
        return self.origin.path.name if self.origin.path else get_display_title(self.project)

    @cached_property
    def weight_change(self) -> Array:
        """`weights - previous_weights`, or zeros if there are no previous weights."""
        weights = self.project.network.weights
        with np.errstate(all="ignore"):
            return np.subtract(weights, weights if self.previous_weights is None else self.previous_weights)

    def _get_previous_weights(self, project: Project) -> Array | None:
        old_network, new_network = self.project.network, project.network
        return (
            None
            if old_network.sizes != new_network.sizes
            else self.previous_weights
            if old_network is new_network
            else old_network.weights
        )

    def with_edit(self, project: Project, *, resets_run: bool = False) -> State:
        """Return the state after a manual edit. `resets_run` or new layer sizes clear the history."""
        old_project = self.project
        if resets_run or project.network.sizes != old_project.network.sizes:
            return State(
                project, self.origin, previous_weights=self._get_previous_weights(project), deck=self.deck
            )
        optimizer = project.settings.optimizer
        has_same_parameters = project.network is old_project.network and project.locks == old_project.locks
        keeps_optimizer_state = (
            has_same_parameters
            and optimizer == old_project.settings.optimizer
            and not old_project.settings.has_line_search
        )
        return replace(
            self,
            project=project,
            optimizer_state=self.optimizer_state if keeps_optimizer_state else {},
            previous_weights=self._get_previous_weights(project),
        )

    def with_training_result(
        self,
        project: Project,
        iteration: int,
        optimizer_state: OptimizerState,
        costs: Array,
        evaluation: Evaluation,
    ) -> State:
        """Return the state at `iteration`. `costs` holds J from `self.iteration` to it, inclusive."""
        history = self.history.with_costs(self.iteration, costs).with_checkpoint(
            Checkpoint.from_evaluation(iteration, project, optimizer_state, evaluation)
        )
        return State(
            project,
            self.origin,
            iteration,
            optimizer_state,
            history,
            self._get_previous_weights(project),
            self.deck,
        )

    def with_start_checkpoint(self, evaluation: Evaluation | None) -> State:
        """Return the state with a checkpoint at `iteration`, labelled with the changes since the last one."""
        history = self.history
        checkpoint_project = (
            history.find_nearest_checkpoint(self.iteration).project if history.checkpoints else self.project
        )
        if evaluation and (checkpoint_project is not self.project or not history.checkpoints):
            history = history.with_checkpoint(
                Checkpoint.from_evaluation(self.iteration, self.project, self.optimizer_state, evaluation)
            )
        if labels := _describe_change(checkpoint_project, self.project):
            history = history.with_annotation(self.iteration, labels)
        return replace(self, history=history)

    def with_restored_checkpoint(self, checkpoint: Checkpoint) -> State:
        """Return the state at `checkpoint`, with the history unchanged."""
        project = checkpoint.project
        return State(
            project,
            self.origin,
            checkpoint.iteration,
            checkpoint.optimizer_state,
            self.history,
            self._get_previous_weights(project),
            self.deck,
        )


def _describe_change(old_project: Project, new_project: Project) -> dict[str, str]:
    """Return the description of the change by notation ID, or an empty dictionary if there is none."""
    labels: dict[str, str] = {}
    if old_project is new_project:
        return labels
    is_edited = old_project.network != new_project.network
    for notation in NOTATIONS.values():
        with use_notation(notation):
            labels[notation.id] = describe_differences([old_project, new_project])[1] or (
                _("@parameters edited") if is_edited else ""
            )
    return labels if any(labels.values()) else {}
