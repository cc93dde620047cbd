"""Plots of J, accuracy and gradient magnitude by iteration. Dragging restores a checkpoint."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QResizeEvent

from nnviz.figures.curves import build_cost_chart, build_gradient_chart, build_score_chart
from nnviz.figures.plot import Chart, Plot
from nnviz.i18n import _, expand_symbols
from nnviz.notation.number_format import format_number
from nnviz.project.history import Checkpoint
from nnviz.project.project import Project
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import (
    create_button,
    create_column,
    create_label,
    create_popup_menu,
    create_row,
)

MIN_WIDTH_FOR_COST_TERMS = 280  # pixels


class HistoryPlot(Plot):
    def __init__(self, session: Session, name: str) -> None:
        super().__init__(session.view_options.theme)
        self.setAccessibleName(name)
        self.session, self._gesture = session, object()

    def _begin_seek(self) -> None:
        """Start a seek gesture. Save edits made since the last checkpoint, so that they can be restored."""
        document, self._gesture = self.session.document, object()
        state = document.state
        if (
            state.history.checkpoints
            and state.history.find_nearest_checkpoint(state.iteration).project is not state.project
        ):
            document.commit_state(
                _("Go back in the run"), state.with_start_checkpoint(document.evaluation), self._gesture
            )

    def _restore_checkpoint(self, checkpoint: Checkpoint) -> None:
        document = self.session.document
        self.session.training.pause_training()
        if checkpoint.project is not document.project:
            document.commit_state(
                _("Go back in the run"), document.state.with_restored_checkpoint(checkpoint), self._gesture
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._begin_seek()
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        history = self.session.document.state.history
        self.viewport().setCursor(
            Qt.CursorShape.SplitHCursor if history.checkpoints else Qt.CursorShape.ArrowCursor
        )
        if history.checkpoints and event.buttons() & Qt.MouseButton.LeftButton:
            self._restore_checkpoint(
                history.find_nearest_checkpoint(self.get_iteration_at(event.position().x()))
            )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        event.accept()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        direction = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(event.key()))
        if direction and self.session.document.state.history.checkpoints:
            self._begin_seek()
            state = self.session.document.state
            checkpoints = state.history.checkpoints
            index = int(
                np.searchsorted([checkpoint.iteration for checkpoint in checkpoints], state.iteration)
            )
            self._restore_checkpoint(checkpoints[max(0, min(index + direction, len(checkpoints) - 1))])
        else:
            event.ignore()


class _CurvePane(Pane):
    refresh_interval, refresh_phase = 4, 1

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self.plot = HistoryPlot(session, _(spec.title))
        self.plot.setObjectName(f"{spec.name}_plot")
        self.body_layout = create_column(self.plot, spacing=0)
        self.setLayout(self.body_layout)

    def build_chart(self) -> Chart:
        return Chart(())

    def get_dependencies(self) -> tuple[object, ...]:
        return (
            self.document.state,
            self.document.evaluation,
            self.session.comparison.pinned_runs,
            self.view_options.is_log_scale,
        )

    def refresh_view(self) -> None:
        self.plot.show_chart(self.build_chart())


class CostPane(_CurvePane):
    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self.log_scale_button = create_button(
            _("log"),
            lambda: session.view_options.set_log_scale(self.log_scale_button.isChecked()),
            "quiet",
            _("A logarithmic scale for @cost"),
        )
        self.log_scale_button.setCheckable(True)
        compare_menu = create_popup_menu(self)
        compare_menu.addActions(
            [
                session.actions[name]
                for name in ("pin", "sweep_alpha", "sweep_lambda", "sweep_optimizer", "sweep_init", "unpin")
            ]
        )
        self.cost_terms_label = create_label("", "muted")
        self.cost_terms_label.setMinimumWidth(10)
        self.header_tools.setLayout(create_row(self.log_scale_button))
        self.body_layout.addLayout(
            create_row(
                self.cost_terms_label,
                None,
                create_button(_("Compare"), compare_menu, "quiet"),
                margins=(8, 0, 2, 0),
            )
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.cost_terms_label.setVisible(self.width() >= MIN_WIDTH_FOR_COST_TERMS)

    def build_chart(self) -> Chart:
        state, evaluation, session = self.document.state, self.document.evaluation, self.session
        if evaluation:
            template = _("data {data} + penalty {penalty}")
            self.cost_terms_label.setText(
                expand_symbols("@cost = ")
                + template.format(
                    data=format_number(evaluation.data_cost), penalty=format_number(evaluation.penalty_cost)
                )
            )
        self.log_scale_button.setChecked(session.view_options.is_log_scale)
        current_point = (state.iteration, evaluation.J) if evaluation else None
        return build_cost_chart(
            state.project, state.history, self.theme, session.comparison.pinned_runs, evaluation
        )._replace(current_point=current_point, is_log_scale=session.view_options.is_log_scale)


class ScorePane(_CurvePane):
    @staticmethod
    def is_applicable(project: Project) -> bool:
        return not project.data.has_boolean_inputs and project.data.m > 1

    def build_chart(self) -> Chart:
        state, evaluation = self.document.state, self.document.evaluation
        current_point = (
            (state.iteration, max(0.0, evaluation.score))
            if evaluation and evaluation.score is not None
            else None
        )
        return build_score_chart(state.project, state.history, self.theme, evaluation)._replace(
            current_point=current_point
        )


class GradientNormPane(_CurvePane):
    @staticmethod
    def is_applicable(project: Project) -> bool:
        return not project.data.has_boolean_inputs or project.network.L > 3

    def build_chart(self) -> Chart:
        return build_gradient_chart(self.document.state.history, self.theme)
