"""The runs that the plot of J compares: pinned runs and parameter sweeps."""

from PySide6.QtCore import QObject, Signal

from nnviz.analysis.sweeps import PinnedRun, build_sweep, run_sweep
from nnviz.i18n import _
from nnviz.ui.controllers.jobs import JobRunner
from nnviz.ui.models.document import Document
from nnviz.ui.models.state import State
from nnviz.ui.models.view_options import ViewOptions

MAX_PINNED_RUNS = 8


class ComparisonController(QObject):
    changed = Signal()

    def __init__(self, document: Document, view_options: ViewOptions, jobs: JobRunner) -> None:
        super().__init__(document)
        self._document, self._view_options, self._jobs = document, view_options, jobs
        self._pinned_runs: tuple[PinnedRun, ...] = ()
        document.state_changed.connect(self._on_state_changed)

    @property
    def pinned_runs(self) -> tuple[PinnedRun, ...]:
        return self._pinned_runs

    def _set_pinned_runs(self, runs: tuple[PinnedRun, ...]) -> None:
        self._pinned_runs = runs
        self.changed.emit()

    def pin_run(self) -> None:
        """Pin the current run, if there is one. Only the last MAX_PINNED_RUNS are kept."""
        history = self._document.state.history
        if len(history.costs):
            run = PinnedRun(self._document.project, history.iterations, history.costs)
            self._set_pinned_runs((*self._pinned_runs, run)[-MAX_PINNED_RUNS:])

    def clear_runs(self) -> None:
        self._set_pinned_runs(())

    def run_sweep(self, setting_name: str) -> None:
        """Train variants of `setting_name` from the run's initial weights, and pin their cost curves."""
        state = self._document.state
        initial_project = state.history.checkpoints[0].project if state.history.checkpoints else state.project
        variants = build_sweep(state.project.with_weights(initial_project.network.weights), setting_name)

        def show_runs(runs: list[PinnedRun]) -> None:
            if self._document.state.origin is state.origin:
                self._view_options.set_log_scale(True)
                self._set_pinned_runs(tuple(runs))
                self._view_options.show_pane("cost")

        self._jobs.start_job(_("Training the runs to compare…"), run_sweep, variants, on_success=show_runs)

    def _on_state_changed(self, previous_state: State) -> None:
        if self._document.state.origin is not previous_state.origin:
            self.clear_runs()
