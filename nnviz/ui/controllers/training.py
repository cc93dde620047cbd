"""Interactive training: rate-limited, undoable, with notices for divergence and stagnation."""

import math
import time
from dataclasses import fields, replace
from itertools import count

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from nnviz.analysis import advice
from nnviz.datasets.dataset import Dataset
from nnviz.i18n import _
from nnviz.logic.gates import needs_hidden_layer
from nnviz.nn.early_stopping import describe_best_iteration
from nnviz.nn.initializers import INITIALIZERS
from nnviz.notation.hyperparameters import describe_lambda_choice
from nnviz.project.editing import add_unit
from nnviz.project.lambda_selection import resolve_lambda
from nnviz.project.project import Project
from nnviz.ui.controllers.jobs import Job, JobRunner
from nnviz.ui.controllers.stepper import FRAME_INTERVAL_MS, Stepper
from nnviz.ui.models.changes import ChangeNotifier
from nnviz.ui.models.document import Document
from nnviz.ui.models.notifications import Notice, Notifications
from nnviz.ui.models.state import State
from nnviz.ui.models.view_options import ViewOptions
from nnviz.workers import training
from nnviz.workers.process import ChildProcess

# Iterations per second. At 0, every step of every iteration is animated.
MIN_UNPACED_IMAGE_COUNT = 1000
SPEEDS = (0, 1, 3, 10, 30, 120, 500, 2000, math.inf)


def get_default_speed(project: Project) -> float:
    """Return the highest speed up to 120 iterations per second at which the run lasts 3 s, else 1.

    A pass of a convolutional network over many images is slow enough to watch, so it has no limit.
    """
    if project.network.architecture.has_feature_maps and project.data.m >= MIN_UNPACED_IMAGE_COUNT:
        return math.inf
    return max(speed for speed in SPEEDS[1:6] if speed == 1 or project.settings.iterations / speed >= 3)


class TrainingController(QObject):
    changed = Signal()  # `is_running` or `speed`
    frame_finished = Signal(int)  # carries the frame number; emitted during a run

    def __init__(
        self,
        document: Document,
        view_options: ViewOptions,
        notifications: Notifications,
        changes: ChangeNotifier,
        stepper: Stepper,
        jobs: JobRunner,
    ) -> None:
        super().__init__(document)
        self.document, self.stepper = document, stepper
        self._view_options, self._notifications = view_options, notifications
        self._changes, self._jobs = changes, jobs
        self._lambda_job: Job | None = None
        self.child: ChildProcess | None = None
        self._selected_speed: float | None = None
        self._sent_data: Dataset | None = None
        self._run_id = 0  # incremented at each start, to identify stale reports
        self._child_state: State | None = None  # the state from which the child process trains
        # Differs from `document.state` after an external change.
        self._expected_state: State | None = None
        self._iteration_limit, self._last_tick_time, self._is_report_requested = 0.0, 0.0, False
        self.is_applying_report = False  # true while a report is committed to the document
        self._frame_counter = count()
        self._already_fitted_notice: Notice | None = None
        self._stuck_notice: Notice | None = None
        self._timer = QTimer(self, timerType=Qt.TimerType.PreciseTimer, interval=FRAME_INTERVAL_MS)
        self._timer.timeout.connect(self._on_tick)
        document.state_changed.connect(self._on_state_changed)
        self._prestart_child()

    @property
    def is_running(self) -> bool:
        return (
            self._timer.isActive() or self.stepper.is_looping or self._lambda_job in self._jobs.running_jobs
        )

    @property
    def speed(self) -> float:
        return (
            get_default_speed(self.document.project) if self._selected_speed is None else self._selected_speed
        )

    def set_speed(self, speed: float) -> None:
        changes_mode = self.is_running and (speed == 0) != (self.speed == 0)
        self._selected_speed = speed
        if changes_mode:
            self.pause_training()
            self.start_training()
        self.changed.emit()

    def toggle_training(self) -> None:
        document = self.document
        is_notice_visible = (
            self._notifications.notice is not None
            and self._notifications.notice is self._already_fitted_notice
        )
        if self.is_running:
            self.pause_training()
        elif (
            document.evaluation
            and advice.is_already_fitted(document.project, document.evaluation)
            and not is_notice_visible
        ):
            text = _("These weights already get every example right, so there is little left to learn.")
            self._already_fitted_notice = Notice(
                text,
                (
                    (_("Start from random weights"), self.restart_training),
                    (_("Train anyway"), self.start_training),
                ),
            )
            self._notifications.show_notice(self._already_fitted_notice)
        else:
            self.start_training()

    def initialize_weights(self, init: str | None = None) -> None:
        """Reinitialize with `init`: by default the project's initializer if it is random, else "random"."""
        current_init = self.document.project.settings.init
        name = init or (current_init if INITIALIZERS[current_init].is_random else "random")

        def reinitialize_project(project: Project) -> Project:
            reinitialized = project.reinitialize_weights(init=name)
            # Use the project's seed, unless it produced the current weights or training has started.
            is_seed_used = self.document.state.iteration or reinitialized.network == project.network
            return (
                project.reinitialize_weights(init=name, seed=project.settings.seed + 1)
                if is_seed_used and INITIALIZERS[name].is_random
                else reinitialized
            )

        self.document.apply_edit(_("New weights"), reinitialize_project, resets_run=True)

    def restart_training(self) -> None:
        self.initialize_weights()
        self.start_training()

    def _add_unit_and_restart(self) -> None:
        self.document.apply_edit(_("Add a unit"), lambda project: add_unit(project, 2))
        self.restart_training()

    def start_training(self) -> None:
        document = self.document
        self._notifications.dismiss_notice()
        if document.project.settings.auto_lambda:
            self._choose_lambda()
            return
        if self.speed == 0:
            if self.stepper.step_sequence.held_out_trace:
                self.stepper.select_example(int(document.project.data.train_rows[0]))
            self.stepper.start_playback(is_looping=True)
            return
        self._expected_state, self._stuck_notice, self._last_tick_time = None, None, time.perf_counter()
        document.set_training_gesture(object())
        self._timer.start()
        self.stepper.reset_cursor()
        self._on_tick()

    def _choose_lambda(self) -> None:
        """Cross-validate in a child process, then train with the result."""
        document, data = self.document, self.document.project.data

        def start_with_lambda(resolved: Project) -> None:
            is_current = document.project.settings.auto_lambda and document.project.data is data
            if is_current:
                document.apply_edit(
                    _("Change a setting"), lambda project: project.with_settings(lam=resolved.settings.lam)
                )
            self.start_training()
            if is_current:
                self._notifications.show_notice(Notice(describe_lambda_choice(resolved)))

        self._jobs.cancel_job(self._lambda_job)
        self._lambda_job = self._jobs.start_job(
            _("Choosing @regularization…"), resolve_lambda, document.project, on_success=start_with_lambda
        )
        self.changed.emit()

    def pause_training(self) -> None:
        """Pause at the displayed Θ, and discard any later iterations of the child process."""
        self._jobs.cancel_job(self._lambda_job)
        if self._timer.isActive():
            self._suspend_child()
        self.stepper.pause_playback()

    def _suspend_child(self) -> None:
        self._timer.stop()
        self.document.set_training_gesture(None)
        if self.child:
            self.child.send("pause")
        if self.document.project.settings.precision == "single":
            self.document.update_evaluation()

    def close(self) -> None:
        self._timer.stop()
        if self.child:
            self.child.close()
        self.child = self._sent_data = None
        self.document.set_training_gesture(None)

    def _on_state_changed(self, previous_state: State) -> None:
        """Pause after Open or Undo. After any other change, training continues from the new state."""
        document = self.document
        if document.project.data is not previous_state.project.data:
            self._prestart_child()
        if self.is_running and (
            document.state.origin is not previous_state.origin or document.undo_stack.redo_changes
        ):
            self.pause_training()

    def _prestart_child(self) -> None:
        """Start the process early for a run without a speed limit, whose first pass would wait for it."""
        if not self.child and get_default_speed(self.document.project) == math.inf:
            self.child = ChildProcess(training.serve_training)

    def _send_start_request(self) -> None:
        """Restart the child's training loop from `document.state`."""
        state = self._expected_state = self.document.state
        self._child_state, self._run_id = (
            state.with_start_checkpoint(self.document.evaluation),
            self._run_id + 1,
        )
        self._iteration_limit, self._is_report_requested = state.iteration + 1, False
        self.child = self.child or ChildProcess(training.serve_training)
        project_fields = {field.name: getattr(state.project, field.name) for field in fields(Project)}
        if state.project.data is self._sent_data:
            del project_fields["data"]
        self._sent_data = state.project.data
        self.child.send(
            training.StartRequest(self._run_id, project_fields, state.iteration, state.optimizer_state)
        )

    def _on_tick(self) -> None:
        if self.stepper.cursor is not None:  # the user started stepping
            self._suspend_child()
            self.changed.emit()
            return
        if self.document.state is not self._expected_state:
            self._send_start_request()
        while self.child and not self.child.inbox.empty():
            kind, payload = self.child.inbox.get()
            if kind != "reports":
                self.close()
                text = _(
                    "The training process stopped unexpectedly. @weight is as it was last shown; "
                    "press Train to go on."
                )
                self._notifications.show_error(f"{text} {payload or ''}")
            elif payload[0].run_id == self._run_id:
                self._apply_reports(payload)
        if self._timer.isActive():
            self._request_report()
            self.frame_finished.emit(next(self._frame_counter))

    def _get_final_iteration(self, iteration: int) -> int:
        run_length = max(1, self.document.project.settings.iterations)
        return (iteration // run_length + 1) * run_length

    def _request_report(self) -> None:
        assert self.child
        now, iteration = time.perf_counter(), self.document.state.iteration
        paced_limit = self._iteration_limit + self.speed * max(1e-6, now - self._last_tick_time)
        self._iteration_limit, self._last_tick_time = (
            min(paced_limit, iteration + 1 + self.speed / 4, self._get_final_iteration(iteration)),
            now,
        )
        if not self._is_report_requested and self._iteration_limit >= iteration + 1:
            self._is_report_requested = True
            self.child.send(int(self._iteration_limit))

    def _apply_reports(self, reports: list[training.TrainingReport]) -> None:
        assert self._child_state
        document, previous_state = self.document, self._child_state
        state = previous_state
        for report in reports:
            project = state.project.with_trained_weights(report.weights)
            state = state.with_training_result(
                project, report.iteration, report.optimizer_state, report.costs, report.evaluation
            )
        if report.best_iteration is not None:
            label = _("best")
            state = replace(state, history=state.history.with_annotation(report.best_iteration, label))
        self._child_state = self._expected_state = state
        self._is_report_requested = False
        has_ended = bool(report.stop_reason) or report.iteration >= self._get_final_iteration(
            previous_state.iteration
        )
        is_stuck = advice.is_stalled(
            project, report.evaluation, state.history, has_ended=report.stop_reason == "converged"
        )
        self.is_applying_report = True
        with self._changes.batch_changes():
            self._update_notice(project, report.stop_reason, is_stuck=is_stuck, has_ended=has_ended)
            if report.best_iteration is not None:
                self._notifications.show_notice(Notice(describe_best_iteration(report.best_iteration)))
            document.commit_state(
                _("Train"), state, gesture=document.training_gesture, evaluation=report.evaluation
            )
            # On a linear axis, a diverging J would flatten the rest of the curve.
            if 1e4 * (1 + state.history.costs[0]) < report.evaluation.J:
                self._view_options.set_log_scale(True)
        self.is_applying_report = False
        if has_ended:
            self.pause_training()

    def _update_notice(
        self, project: Project, stop_reason: str | None, *, is_stuck: bool, has_ended: bool
    ) -> None:
        notifications = self._notifications
        if stop_reason == "diverged":
            undo_action = (_("Undo the run"), self.document.undo)
            notifications.show_notice(
                Notice(advice.explain_divergence(project), (undo_action,), is_error=True)
            )
        elif is_stuck and not needs_hidden_layer(project):
            self._show_stuck_notice(project, has_ended)
        elif notifications.notice is self._stuck_notice:
            self._stuck_notice = None
            notifications.dismiss_notice()
        if stop_reason == "converged" and not notifications.notice:
            notifications.show_notice(
                Notice(_("Training has converged: further steps would hardly change @cost."))
            )

    def _show_stuck_notice(self, project: Project, has_ended: bool) -> None:
        if self._stuck_notice is None or has_ended:
            actions = [
                (_("Try another start"), self.restart_training),
                (_("Add a hidden unit"), self._add_unit_and_restart),
            ]
            self._stuck_notice = Notice(
                advice.explain_stall(project),
                tuple(actions[: project.network.L - 1 if project.network.architecture.is_dense else 1]),
                is_advice=True,
            )
            self._notifications.show_notice(self._stuck_notice)
