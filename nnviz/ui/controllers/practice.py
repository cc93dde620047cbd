"""Practice: a fresh exercise whose steps are marked one at a time.

As with a lesson, a `PracticeAttempt` is keyed by the Origin of its project, so Undo suspends and resumes it.
"""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal

from nnviz.i18n import _, get_language
from nnviz.notation.hidden_values import HiddenValues, create_hidden_values
from nnviz.notation.notations import Notation, get_notation
from nnviz.project.evaluation import evaluate_project
from nnviz.project.examples import create_blank_project
from nnviz.steps.step import Matrix, Value
from nnviz.ui.models.document import Document
from nnviz.ui.models.notifications import Notifications
from nnviz.ui.models.state import Origin, State
from nnviz.ui.models.view_options import ViewOptions

if TYPE_CHECKING:
    from nnviz.exercises.variant import Question, Variant


@dataclass(frozen=True, eq=False)
class PracticeAttempt:
    variant: Variant
    notation: Notation  # of `variant`
    language: str
    return_state: State  # restored on leaving
    results: tuple[bool, ...] = ()  # for each finished question, whether the student found its answer
    feedback: str = ""  # on the current question
    is_feedback_error: bool = False

    @property
    def question(self) -> Question | None:
        """The current question; None when all are finished."""
        return next(iter(self.variant.questions[len(self.results) :]), None)

    @property
    def has_network(self) -> bool:
        """Whether the open project is the exercise's network."""
        return self.variant.has_weights and self.variant.project is not None

    @cached_property
    def hidden_values(self) -> HiddenValues:
        """The unfinished answers, and J, which would reveal the output even where it is not asked for."""
        variant, finished_count = self.variant, len(self.results)
        if not (self.question and self.has_network and variant.project):
            return ()
        values = [value for q in variant.questions[finished_count:] for value in q.expected.flat]
        visible_values = [value for q in variant.questions[:finished_count] for value in q.expected.flat]
        for item in (item for line in variant.given_lines for item in line):
            if isinstance(item, Matrix | Value):
                visible_values += [*item.values.flat] if isinstance(item, Matrix) else [item.value]
        return create_hidden_values([*values, evaluate_project(variant.project).J], visible_values)


def create_variant_id() -> str:
    return os.urandom(8).hex()


class PracticeController(QObject):
    changed = Signal()

    def __init__(self, document: Document, view_options: ViewOptions, notifications: Notifications) -> None:
        super().__init__(document)
        self._document, self._view_options, self._notifications = document, view_options, notifications
        self._attempts: WeakKeyDictionary[Origin, PracticeAttempt] = WeakKeyDictionary()
        document.state_changed.connect(self._update_allowed_panes)
        view_options.quantity_changed.connect(self._reset_quantity)

    @property
    def attempt(self) -> PracticeAttempt | None:
        """The attempt of the open project, in the active language and notation."""
        attempt = self._attempts.get(self._document.state.origin)
        if attempt and (attempt.notation, attempt.language) != (get_notation(), get_language()):
            from nnviz.exercises.registry import EXERCISE_TYPES

            variant = EXERCISE_TYPES[attempt.variant.type_id].build_variant(attempt.variant.givens)
            # Another notation has other questions.
            results = attempt.results if attempt.notation is get_notation() else ()
            attempt = PracticeAttempt(variant, get_notation(), get_language(), attempt.return_state, results)
            self._attempts[self._document.state.origin] = attempt
        return attempt

    def start_exercise(self, type_id: str) -> None:
        """Open a new variant of `type_id`. The open project is kept, for `stop_practice` and Undo."""
        from nnviz.exercises.options import ExerciseOptions
        from nnviz.exercises.registry import generate_variant, get_exercise_title

        options = ExerciseOptions(type_id)
        variant = generate_variant(options, create_variant_id())
        return_state = self.attempt.return_state if self.attempt else self._document.state
        attempt = PracticeAttempt(variant, get_notation(), get_language(), return_state)
        project = variant.project if attempt.has_network and variant.project else create_blank_project((1, 1))
        project = replace(project, title=get_exercise_title(options), notation=None)
        origin = Origin(project, is_disposable=True, is_read_only=True)
        self._attempts[origin] = attempt
        self._document.open_project(project, origin)

    def stop_practice(self) -> None:
        if self.attempt:
            self._notifications.dismiss_notice()
            self._document.restore_state(_("Stop practising"), self.attempt.return_state)

    def submit_answer(self, text: str) -> None:
        """Finish the current question if `text` is right, and otherwise say why it is not."""
        from nnviz.exercises.answer_values import describe_shape
        from nnviz.exercises.feedback import describe_mark
        from nnviz.exercises.marking import MarkStatus, mark_answer

        if not ((attempt := self.attempt) and (question := attempt.question)):
            return
        mark = mark_answer(attempt.variant, question, text)
        if mark.has_credit:
            self._finish_question(attempt, is_solved=True)
            return
        feedback = describe_mark(mark)
        if mark.status is MarkStatus.MISSING:
            feedback = _("Type {shape}.").format(shape=describe_shape(question.shape))
        elif mark.status is MarkStatus.WRONG:
            feedback = _("Not quite. {advice}").format(advice=feedback)
        self._set_attempt(replace(attempt, feedback=feedback, is_feedback_error=True))

    def show_hint(self) -> None:
        if (attempt := self.attempt) and attempt.question:
            self._set_attempt(replace(attempt, feedback=attempt.question.hint, is_feedback_error=False))

    def show_solution(self) -> None:
        if (attempt := self.attempt) and attempt.question:
            self._finish_question(attempt, is_solved=False)

    def _finish_question(self, attempt: PracticeAttempt, *, is_solved: bool) -> None:
        self._set_attempt(replace(attempt, results=(*attempt.results, is_solved), feedback=""))

    def _set_attempt(self, attempt: PracticeAttempt) -> None:
        self._attempts[self._document.state.origin] = attempt
        self.changed.emit()

    def _update_allowed_panes(self) -> None:
        """Allow only one table. The other panes would show the answers as curves, colors or factors."""
        attempt, panes = self.attempt, None
        if attempt:
            name = "examples" if len(self._document.project.data) > 1 else "weights"
            panes = frozenset([name] if attempt.has_network else ())
            self._view_options.set_maximized_pane(None)
        self._view_options.set_allowed_panes(panes)

    def _reset_quantity(self) -> None:
        if self.attempt and self.attempt.question:
            self._view_options.set_quantity("Θ")
