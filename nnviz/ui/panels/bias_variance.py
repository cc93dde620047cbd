"""The training and validation error against m and against λ. A click on the second chart sets λ."""

from collections.abc import Iterator
from functools import partial

import shiboken6
from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent

from nnviz.analysis.learning_curves import (
    CURVE_PARAMETERS,
    CurvePoint,
    LearningCurve,
    compute_learning_curve,
    has_learning_curves,
)
from nnviz.figures.learning_curves import draw_learning_curve, split_chart_area
from nnviz.figures.shapes import Shape, Text
from nnviz.i18n import _
from nnviz.project.project import Project
from nnviz.ui.controllers.jobs import Job
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import KeyedComboBox, create_button, create_column, create_label, create_row
from nnviz.ui.widgets.keyboard_pointer import KeyboardPointer
from nnviz.ui.widgets.shape_view import FigureView

type CurveKey = tuple[object, ...]


def _get_curve_key(project: Project, parameter: str) -> CurveKey:
    """Return all that the curve of `parameter` depends on. That excludes the unlocked weights."""
    settings, network = project.settings, project.network
    return (
        project.data,
        network.architecture,
        settings.with_changes(lam=0.0 if parameter == "lambda" else settings.lam, early_stopping=None),
        {weight: network[weight] for weight in project.locks},
        project.mistakes,
    )


class BiasVariancePane(Pane):
    refresh_interval, refresh_phase = 30, 5

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self.view = FigureView(_(spec.title), self.theme, self._build_shapes)
        self.view.setObjectName("bias_variance")
        self.view.clicked.connect(self._apply_lambda)
        KeyboardPointer(self.view)
        options = {"cost": _("@cost without the penalty"), "rate": _("Share misclassified")}
        self.error_combo = KeyedComboBox(
            _("Which error to plot"), lambda key: self.refresh_view(), options, "quiet"
        )
        self.error_combo.setObjectName("error_measure")
        self.compute_button = create_button(_("Compute"), self._restart_jobs, "quiet")
        hint = _("Both high: bias. A wide gap: variance.")
        hint_label = create_label(hint, "muted", wrap=True)
        controls = create_row(hint_label, self.compute_button, self.error_combo, margins=(8, 0, 2, 2))
        controls.setStretch(0, 1)
        self.setLayout(create_column(self.view, controls, spacing=0))
        self._results: dict[str, tuple[CurveKey, LearningCurve]] = {}
        self._requested_keys: dict[str, CurveKey] = {}  # so that a cancelled job does not restart by itself
        self._job: Job | None = None
        self._debounce_timer = QTimer(self, singleShot=True, interval=150)
        self._debounce_timer.timeout.connect(self._start_next_job)
        session.jobs.changed.connect(self._update_compute_button)

    @staticmethod
    def is_applicable(project: Project) -> bool:
        return has_learning_curves(project)

    def get_curve(self, parameter: str) -> LearningCurve | None:
        """Return the curve of `parameter`, unless it is missing or belongs to other data or settings."""
        key, curve = self._results.get(parameter, ((), None))
        return curve if key == _get_curve_key(self.document.project, parameter) else None

    def _list_unrequested_parameters(self) -> list[str]:
        return [
            parameter
            for parameter in CURVE_PARAMETERS
            if not self.get_curve(parameter)
            and self._requested_keys.get(parameter) != _get_curve_key(self.document.project, parameter)
        ]

    @property
    def _is_computing(self) -> bool:
        return self._debounce_timer.isActive() or self._job in self.session.jobs.running_jobs

    def refresh_view(self) -> None:
        if self._list_unrequested_parameters():
            self._debounce_timer.start()
        self.error_combo.setVisible(self.document.project.data.task != "values")
        self._update_compute_button()
        self.view.invalidate_shapes()

    def _update_compute_button(self) -> None:
        is_incomplete = not self._is_computing and not all(map(self.get_curve, CURVE_PARAMETERS))
        if is_incomplete == self.compute_button.isHidden():
            self.compute_button.setVisible(is_incomplete)
            self.view.invalidate_shapes()

    def _restart_jobs(self) -> None:
        self._requested_keys.clear()
        self.refresh_view()

    def _start_next_job(self) -> None:
        """Request every missing curve, and start the job of the first. Its success starts the next."""
        project, jobs = self.document.project, self.session.jobs
        jobs.cancel_job(self._job)
        parameters = [parameter for parameter in CURVE_PARAMETERS if not self.get_curve(parameter)]
        self._requested_keys = {parameter: _get_curve_key(project, parameter) for parameter in parameters}
        if parameters:
            on_success = partial(self._show_curve, self._requested_keys[parameters[0]])
            label = _("Training the runs to compare…")
            self._job = jobs.start_job(
                label, compute_learning_curve, project, parameters[0], on_success=on_success
            )
        self.refresh_view()

    def _show_curve(self, key: CurveKey, curve: LearningCurve) -> None:
        if shiboken6.isValid(self) and self.isVisible():
            self._results[curve.parameter] = key, curve
            self._start_next_job()

    def _apply_lambda(self, point: CurvePoint) -> None:
        self.document.apply_edit(_("Change a setting"), lambda project: project.with_settings(lam=point.lam))

    def hideEvent(self, event: QHideEvent) -> None:
        self._debounce_timer.stop()
        self._requested_keys.clear()
        self.session.jobs.cancel_job(self._job)

    def _build_shapes(self, width: float, height: float) -> Iterator[Shape]:
        uses_error_rate = self.error_combo.current_key == "rate" and not self.error_combo.isHidden()
        for parameter, area in zip(CURVE_PARAMETERS, split_chart_area(width, height)):
            if curve := self.get_curve(parameter):
                yield from draw_learning_curve(curve, area, self.theme, uses_error_rate=uses_error_rate)
            elif self._is_computing:
                yield Text(area.x + area.w / 2, area.y + area.h / 2, _("Updating…"), self.theme.muted)
