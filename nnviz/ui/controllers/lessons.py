"""The active lesson and the record of finished lessons.

An Attempt is keyed by the Origin of the lesson's project. Opening another project suspends it, and
restoring that origin, for example by Undo, resumes it.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.notation.hidden_values import HiddenValues
from nnviz.notation.notations import Notation, get_notation
from nnviz.ui import preferences
from nnviz.ui.controllers.gradient_check import GradientCheckController
from nnviz.ui.controllers.jobs import Job, JobRunner
from nnviz.ui.controllers.stepper import Stepper
from nnviz.ui.models.changes import ChangeNotifier
from nnviz.ui.models.document import Document
from nnviz.ui.models.notifications import Notifications
from nnviz.ui.models.selection import Selection
from nnviz.ui.models.state import Origin, State
from nnviz.ui.models.view_options import ViewOptions

if TYPE_CHECKING:
    from nnviz.lessons.goals import GoalContext
    from nnviz.lessons.markup import Formula
    from nnviz.lessons.schema import Goal, Lesson, PreparedLesson

_FINISHED_KEY = "lessons/finished"


@dataclass(frozen=True)
class Attempt:
    source: Lesson  # as in the file
    path: Path
    return_state: State  # restored on leaving the lesson
    completed_goal_count: int = 0
    is_hint_visible: bool = False  # for the current goal
    notation: Notation = field(default_factory=get_notation)

    @cached_property
    def lesson(self) -> Lesson:
        """`source` as it is displayed in `notation`."""
        from nnviz.lessons.schema import adapt_lesson

        return adapt_lesson(self.source, self.notation)

    @property
    def goal(self) -> Goal | None:
        return (
            self.lesson.goals[self.completed_goal_count]
            if self.completed_goal_count < len(self.lesson.goals)
            else None
        )


class LessonController(QObject):
    changed = Signal()

    def __init__(
        self,
        document: Document,
        selection: Selection,
        view_options: ViewOptions,
        notifications: Notifications,
        changes: ChangeNotifier,
        stepper: Stepper,
        jobs: JobRunner,
        gradient_check: GradientCheckController,
    ) -> None:
        super().__init__(document)
        self.document, self._selection, self._view_options = document, selection, view_options
        self._notifications, self._stepper, self._jobs = notifications, stepper, jobs
        self._gradient_check = gradient_check
        self.formulas: dict[str, Formula | None] = {}
        self._attempts: WeakKeyDictionary[Origin, Attempt] = WeakKeyDictionary()
        # (panes, granularity) before the lesson.
        self._saved_view: tuple[frozenset[str], str] | None = None
        self._load_job: Job | None = None
        self.document.state_changed.connect(self._on_state_changed)
        changes.changed.connect(self._check_goals)
        view_options.notation_changed.connect(self._sync_notation)

    @property
    def attempt(self) -> Attempt | None:
        return self._attempts.get(self.document.state.origin)

    @property
    def controls(self) -> tuple[str, ...] | None:
        """The names of the only settings to display, or None if no lesson restricts them."""
        return self.attempt.lesson.controls if self.attempt else None

    @property
    def has_unmet_goal(self) -> bool:
        return self.attempt is not None and self.attempt.goal is not None

    def find_hidden_values(self) -> HiddenValues:
        """Return the values that the current goal asks for."""
        goal = self.attempt.goal if self.attempt else None
        if goal is None or goal.answer is None:
            return ()
        from nnviz.lessons.goals import find_hidden_values

        return find_hidden_values(goal.answer, self._create_goal_context())

    def start_lesson(self, path: Path) -> None:
        from nnviz.lessons.schema import adapt_lesson, prepare_lesson, read_lesson

        try:
            lesson = read_lesson(path)
        except InputError as error:
            self._notifications.show_error(error)
            return
        formulas = adapt_lesson(lesson, get_notation()).collect_formulas()
        missing_formulas, jobs = formulas - self.formulas.keys(), self._jobs
        jobs.cancel_job(self._load_job)
        self._load_job = jobs.start_job(
            _("Opening the lesson…"),
            prepare_lesson,
            lesson,
            path,
            missing_formulas,
            on_success=lambda prepared: self._on_lesson_prepared(lesson, path, prepared),
        )

    def _on_lesson_prepared(self, lesson: Lesson, path: Path, prepared: PreparedLesson) -> None:
        from nnviz.lessons.markup import localize_text

        self.formulas |= prepared.formulas
        project = replace(prepared.project, title=localize_text(lesson.title))
        origin = Origin(project, is_disposable=True)
        self._attempts[origin] = Attempt(
            lesson, path, self.attempt.return_state if self.attempt else self.document.state
        )
        self.document.open_project(project, origin)

    def _sync_notation(self) -> None:
        """Display the current attempt in the active notation, and typeset the formulas that it lacks."""
        if not (attempt := self.attempt):
            return
        from nnviz.lessons.markup import typeset_formulas

        if attempt.notation is not get_notation():
            attempt = self._attempts[self.document.state.origin] = replace(attempt, notation=get_notation())
            self.changed.emit()
        if missing_formulas := attempt.lesson.collect_formulas() - self.formulas.keys():
            self._jobs.start_job("", typeset_formulas, missing_formulas, on_success=self._add_formulas)

    def _add_formulas(self, formulas: dict[str, Formula | None]) -> None:
        self.formulas |= formulas
        if self.attempt:  # the panel redraws for a new Attempt
            self._attempts[self.document.state.origin] = replace(self.attempt)
            self.changed.emit()

    def leave_lesson(self) -> None:
        self._jobs.cancel_job(self._load_job)
        if self.attempt:
            self._notifications.dismiss_notice()
            self.document.restore_state(_("Leave the lesson"), self.attempt.return_state)

    def _on_state_changed(self, previous_state: State) -> None:
        """Apply the lesson's panes on entering a lesson, and restore `_saved_view` on leaving it."""
        attempt = self.attempt
        if self.document.state.origin is previous_state.origin:
            return
        self._sync_notation()
        if attempt:
            self._saved_view = self._saved_view or (
                self._view_options.window_panes,
                self._stepper.granularity,
            )
            panes, granularity = frozenset(attempt.lesson.panes), "layer"
        elif self._saved_view:
            (panes, granularity), self._saved_view = self._saved_view, None
        else:
            return
        self._view_options.set_maximized_pane(None)
        self._view_options.set_panes(panes)
        if granularity != self._stepper.granularity:
            self._stepper.set_granularity(granularity)

    def _create_goal_context(self) -> GoalContext:
        from nnviz.lessons.goals import GoalContext

        document, step, gradient_check = (
            self.document,
            self._stepper.step,
            self._gradient_check.current_result,
        )
        return GoalContext(
            document.project,
            document.evaluation,
            self._selection.trace,
            self._selection.example_row if self._selection.probe is None else None,
            document.state.iteration,
            step.step_key if step else None,
            self._selection.element,
            gradient_check.passed if gradient_check else None,
            has_symbols=self._view_options.has_symbols,
            glossary_key=self._view_options.glossary_key,
        )

    def _check_goals(self) -> None:
        while (attempt := self.attempt) and attempt.goal and attempt.goal.check:
            from nnviz.lessons.goals import evaluate_conditions

            if not evaluate_conditions(attempt.goal.check, self._create_goal_context()):
                return
            self._complete_goal(attempt)

    def _complete_goal(self, attempt: Attempt) -> None:
        attempt = replace(
            attempt, completed_goal_count=attempt.completed_goal_count + 1, is_hint_visible=False
        )
        self._attempts[self.document.state.origin] = attempt
        if not attempt.goal:
            preferences.set_preference(
                _FINISHED_KEY,
                sorted({*preferences.get_preference(_FINISHED_KEY, []), _get_lesson_key(attempt.path)}),
            )

    def submit_answer(self, actual: float) -> bool:
        from nnviz.lessons.goals import is_correct_answer

        attempt = self.attempt
        if not (attempt and (goal := attempt.goal) and goal.answer is not None):
            return False
        is_correct = is_correct_answer(actual, goal.answer, goal.tolerance, self._create_goal_context())
        if is_correct:
            self._complete_goal(attempt)
            self.changed.emit()
        return is_correct

    def has_sign_error(self, actual: float) -> bool:
        """Return whether −`actual` is the answer to the current goal."""
        from nnviz.lessons.goals import is_correct_answer

        goal = self.attempt.goal if self.attempt else None
        if goal is None or goal.answer is None:
            return False
        return is_correct_answer(-actual, goal.answer, goal.tolerance, self._create_goal_context())

    def show_hint(self) -> None:
        if self.attempt:
            self._attempts[self.document.state.origin] = replace(self.attempt, is_hint_visible=True)
            self.changed.emit()


def _get_lesson_key(path: Path) -> str:
    """Return the stem of a built-in lesson, which survives reinstallation, else the absolute path."""
    from nnviz.lessons.schema import load_builtin_lessons

    return path.stem if path in load_builtin_lessons() else str(path.absolute())


def is_lesson_finished(path: Path) -> bool:
    return _get_lesson_key(path) in preferences.get_preference(_FINISHED_KEY, [])
