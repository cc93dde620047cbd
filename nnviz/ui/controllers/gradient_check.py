"""Runs the gradient check and stores its latest result."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from nnviz.i18n import _
from nnviz.project.project import Project
from nnviz.ui.controllers.jobs import Job, JobRunner
from nnviz.ui.models.document import Document
from nnviz.ui.models.view_options import ViewOptions

if TYPE_CHECKING:
    from nnviz.analysis.gradient_check import GradientCheck


class GradientCheckController(QObject):
    changed = Signal()

    def __init__(self, document: Document, view_options: ViewOptions, jobs: JobRunner) -> None:
        super().__init__(document)
        self._document, self._view_options, self._jobs = document, view_options, jobs
        self._result: GradientCheck | None = None
        self._checked_project: Project | None = None
        self._job: Job | None = None
        view_options.notation_changed.connect(self._on_notation_changed)

    @property
    def result(self) -> GradientCheck | None:
        """The latest result, which may belong to an earlier project."""
        return self._result

    @property
    def current_result(self) -> GradientCheck | None:
        """`result`, or None if the project has changed since the check."""
        return self._result if self._checked_project is self._document.project else None

    def start_check(self, epsilon: float | None = None) -> None:
        """Check the gradient and show its pane. `epsilon` defaults to that of the previous check."""
        from nnviz.analysis.gradient_check import check_gradient

        project = self._document.project
        self._jobs.cancel_job(self._job)
        self._job = self._jobs.start_job(
            _("Checking the gradient…"),
            check_gradient,
            project,
            epsilon or (self._result.epsilon if self._result else None),
            on_success=partial(self._store_result, project),
            is_synchronous=project.network.architecture.operation_count <= 60 and project.data.m <= 64,
        )
        self._view_options.show_pane("check")

    def _on_notation_changed(self) -> None:
        """Discard the result, whose ε, ratio and verdict are the previous course's."""
        self._jobs.cancel_job(self._job)
        self._checked_project = self._result = None
        self.changed.emit()

    def _store_result(self, project: Project, result: GradientCheck) -> None:
        self._checked_project, self._result = project, result
        self.changed.emit()
