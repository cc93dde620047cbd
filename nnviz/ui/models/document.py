"""The document: the current State, its undo stack and its evaluation."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.digest import compute_digest
from nnviz.project.evaluation import Evaluation, evaluate_project
from nnviz.project.project import Project
from nnviz.project.slides import MAX_SLIDE_COUNT, Slide
from nnviz.ui.background import BackgroundExecutor
from nnviz.ui.models.changes import ChangeNotifier
from nnviz.ui.models.notifications import Notice, Notifications
from nnviz.ui.models.state import Origin, State
from nnviz.ui.models.undo_stack import Change, UndoStack

# Rows × operations. Above it, an evaluation takes more than one or two frames.
MAX_SYNCHRONOUS_WORKLOAD = 80_000_000
REPAINT_DELAY_SECONDS = 0.03


def _evaluate_after_repaint(project: Project) -> Evaluation:
    """Wait first, because the many small numpy calls of a convolution would slow the edit's repaint."""
    time.sleep(REPAINT_DELAY_SECONDS * project.network.architecture.has_feature_maps)
    return evaluate_project(project)


class Document(QObject):
    state_changed = Signal(object)  # carries the previous State; emitted inside a batch of changes
    evaluation_finished = Signal()  # a background evaluation has set `evaluation`
    saved = Signal()

    def __init__(
        self,
        project: Project,
        path: Path | None,
        notifications: Notifications,
        changes: ChangeNotifier,
        parent: QObject | None = None,
    ) -> None:
        super().__init__(parent)
        self._notifications, self._changes = notifications, changes
        self._state = State.from_project(project, Origin(project, path, digest=compute_digest(path)))
        self._evaluation: Evaluation | None = None
        self._training_gesture: object = None
        self._recovered_states: dict[Origin, State] = {}  # the latest state of each restored recovery copy
        self.undo_stack = UndoStack()
        self.executor = BackgroundExecutor(self)
        self.update_evaluation()

    @property
    def state(self) -> State:
        return self._state

    @property
    def evaluation(self) -> Evaluation | None:
        """The evaluation of `project`, or None while it is computed in the background."""
        return self._evaluation

    @property
    def training_gesture(self) -> object:
        """The undo gesture of the active training run, or None. Drags during the run merge into it."""
        return self._training_gesture

    @property
    def project(self) -> Project:
        return self.state.project

    @property
    def is_expensive(self) -> bool:
        return (
            len(self.project.data) * self.project.network.architecture.operation_count
            > MAX_SYNCHRONOUS_WORKLOAD
        )

    def apply_edit(
        self,
        text: str,
        transform: Callable[[Project], Project],
        gesture: object = None,
        *,
        resets_run: bool = False,
    ) -> bool:
        """Apply `transform` as an undoable change, or show its InputError and return False.

        `resets_run` clears the iteration count, the optimizer state and the history.
        """
        try:
            if self.state.origin.is_read_only:
                raise InputError(_("The numbers of an exercise are fixed. Leave it to edit a network."))
            project = transform(self.project)
        except InputError as error:
            self._notifications.show_error(error)
            return False
        with self._changes.batch_changes():
            self._notifications.dismiss_notice()
            if project == self.project:
                self._changes.notify_change()  # the edited control must display the unchanged value
            else:
                self.commit_state(text, self.state.with_edit(project, resets_run=resets_run), gesture)
        return True

    def open_project(self, project: Project, origin: Origin | None = None) -> None:
        """Open `project` as an undoable change, so that Undo restores the previous one.

        The current slides are kept, unless `project` comes from a file or has slides.
        """
        state, deck = State.from_project(project, origin or Origin(project)), self.state.deck
        if not (project.slides or state.origin.path):
            state = replace(state, deck=deck)
        is_deck_replaced = state.deck is not deck
        actions: list[tuple[str, Callable[[], object]]] = [
            (_("Go back to it"), partial(self.restore_state, _("Open"), self.state))
        ]
        if is_deck_replaced and deck.slides:
            actions.append((_("Add its scenes here"), partial(self._append_slides, deck.slides)))
        with self._changes.batch_changes():
            self._notifications.set_welcome_visible(False)
            if self.state.is_unsaved or (is_deck_replaced and deck.is_unsaved):
                text = _("Your unsaved work is kept: Undo brings it back.")
                self._notifications.show_notice(
                    Notice(text, tuple(actions), has_optional_actions=len(actions) == 1)
                )
            elif is_deck_replaced and deck.slides and deck.saved_slides.keys() != {state.origin.path}:
                text = _("The previous project’s scenes are in its own file.")
                self._notifications.show_notice(Notice(text, tuple(actions)))
            else:
                self._notifications.dismiss_notice()
            self.commit_state(_("Open"), state)

    def restore_state(self, text: str, state: State) -> None:
        """Commit the earlier `state` again, with the newest version of its deck."""
        deck = self._get_deck_states().get(id(state.deck.saved_slides), state).deck
        self.commit_state(text, state if deck is state.deck else replace(state, deck=deck))

    def set_slides(self, text: str, slides: tuple[Slide, ...]) -> None:
        """Replace the slides as an undoable change named `text`."""
        if len(slides) > MAX_SLIDE_COUNT:
            self._notifications.show_error(
                _("A project holds up to {limit} scenes. Delete some, or start another project.").format(
                    limit=MAX_SLIDE_COUNT
                )
            )
        elif slides != self.state.deck.slides:
            self.commit_state(text, replace(self.state, deck=replace(self.state.deck, slides=slides)))

    def _append_slides(self, slides: tuple[Slide, ...]) -> None:
        self.set_slides(_("Add scenes"), self.state.deck.slides + slides)

    def mark_saved(self, state: State, path: Path) -> None:
        """Record that the project of `state` has been written to `path`."""
        origin = state.origin
        origin.saved_project, origin.path, origin.is_disposable = state.project, path, False
        origin.digest, origin.host_state = compute_digest(path), None
        state.deck.saved_slides[path] = state.deck.slides
        self._notifications.dismiss_notice()
        self.saved.emit()

    def set_training_gesture(self, gesture: object) -> None:
        self._training_gesture = gesture

    def commit_state(
        self, text: str, state: State, gesture: object = None, evaluation: Evaluation | None = None
    ) -> None:
        previous_state, self._state = self._state, state
        self.undo_stack.push(
            Change(text, previous_state, state, gesture and (self.training_gesture or gesture))
        )
        self._handle_transition(previous_state, evaluation)

    def undo(self) -> None:
        if self.undo_stack.undo_changes:
            self._restore_state(self.undo_stack.undo())

    def redo(self) -> None:
        if self.undo_stack.redo_changes:
            self._restore_state(self.undo_stack.redo())

    def _restore_state(self, state: State) -> None:
        with self._changes.batch_changes():
            self._notifications.dismiss_notice()
            previous_state, self._state = self._state, state
            self._handle_transition(previous_state, None)

    def _get_open_states(self) -> dict[Origin, State]:
        """Return the newest state of each origin that is current or reachable by Undo, newest first."""
        newest_states: dict[Origin, State] = {}
        for state in [
            self.state,
            *(change.before for change in reversed(self.undo_stack.undo_changes)),
        ]:
            newest_states.setdefault(state.origin, state)
        return newest_states

    def _get_deck_states(self) -> dict[int, State]:
        """Return the newest state of each deck that is current or reachable by Undo."""
        states = [*(change.before for change in self.undo_stack.undo_changes), self.state]
        return {id(state.deck.saved_slides): state for state in states}

    def get_detached_states(self) -> list[State]:
        """Return the recovered states that were never saved and whose Restore was undone."""
        open_states = self._get_open_states()
        return [
            state
            for origin, state in self._recovered_states.items()
            if origin.saved_project is None and origin not in open_states
        ]

    def discard_detached_states(self) -> None:
        for state in self.get_detached_states():
            del self._recovered_states[state.origin]

    def get_unsaved_states(self) -> list[State]:
        """Return the newest state of each origin, and of each deck, that has unsaved changes.

        A project without a file is omitted if a slide holds it, because it is saved with the slide's deck.
        """
        deck_states = self._get_deck_states().values()
        slide_project_ids = {id(slide.project) for state in deck_states for slide in state.deck.slides}
        origin_states = [
            state
            for state in (*self._get_open_states().values(), *self.get_detached_states())
            if (state.origin.path or id(state.project) not in slide_project_ids) and state.is_unsaved
        ]
        return list(
            dict.fromkeys([*(state for state in deck_states if state.deck.is_unsaved), *origin_states])
        )

    def _handle_transition(self, previous_state: State, evaluation: Evaluation | None) -> None:
        project, previous_project = self.project, previous_state.project
        if self.state.origin.saved_project is None:
            self._recovered_states[self.state.origin] = self.state
        if project.data is not previous_project.data:
            previous_project.data.clear_input_cache()
        if evaluation:
            self.executor.cancel_task("evaluation")
            self._evaluation = evaluation
        elif project is not previous_project:
            self.update_evaluation()
        with self._changes.batch_changes():
            self.state_changed.emit(previous_state)

    def update_evaluation(self) -> None:
        project = self.project
        self.executor.cancel_task("evaluation")
        self._evaluation = None if self.is_expensive else evaluate_project(project)
        if self.evaluation is None:
            self.executor.submit_task(
                "evaluation", partial(_evaluate_after_repaint, project), self._on_evaluated
            )

    def _on_evaluated(self, evaluation: Evaluation) -> None:
        self._evaluation = evaluation
        self.evaluation_finished.emit()
