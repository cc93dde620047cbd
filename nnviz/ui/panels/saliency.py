"""The saliency map of the displayed image, and a slider that perturbs the image until its class changes."""

from collections.abc import Iterable

import numpy as np
import shiboken6
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSlider

from nnviz.analysis.saliency import Saliency, compute_displayed_saliency, get_epsilon, has_saliency
from nnviz.figures.saliency import draw_saliency
from nnviz.figures.shapes import Shape
from nnviz.i18n import _
from nnviz.project.perturbation import EPSILON_STEP_COUNT, Perturbation
from nnviz.project.project import Project
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import create_button, create_column, create_label, create_row, set_properties
from nnviz.ui.widgets.shape_view import FigureView


class SaliencyPane(Pane):
    """The perturbed image becomes the selection's probe, so that every layer of the diagram shows it."""

    refresh_interval, refresh_phase = 12, 9

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self.saliency: Saliency | None = None
        self.view = set_properties(
            FigureView(_(spec.title), self.theme, self._build_shapes), objectName="saliency"
        )
        self.slider = set_properties(
            QSlider(Qt.Orientation.Horizontal),
            maximum=EPSILON_STEP_COUNT,
            objectName="perturbation",
            accessibleName=_("Size of the perturbation"),
        )
        self.slider.valueChanged.connect(self._on_slider_moved)
        self.epsilon_label = set_properties(create_label("", "muted"), minimumWidth=62)
        flip_button = create_button(
            _("Flip"), self._search_flip, tooltip=_("Find the smallest ε that changes the answer")
        )
        controls = create_row(self.epsilon_label, self.slider, flip_button, margins=(8, 0, 6, 4))
        self.setLayout(create_column(self.view, controls))

    @staticmethod
    def is_applicable(project: Project) -> bool:
        return has_saliency(project)

    def get_dependencies(self) -> tuple[object, ...]:
        return (self.selection.trace,)

    def refresh_view(self) -> None:
        project, selection = self.document.project, self.selection
        self.slider.blockSignals(True)
        self.slider.setValue(selection.perturbation.step if selection.perturbation else 0)
        self.slider.blockSignals(False)
        self.saliency = (
            compute_displayed_saliency(
                project, selection.example_row, selection.probe, selection.perturbation
            )
            if has_saliency(project)
            else None
        )
        self.epsilon_label.setText(f"ε = {get_epsilon(self.slider.value()):.3f}")
        self.view.invalidate_shapes()

    def _build_shapes(self, width: float, height: float) -> Iterable[Shape]:
        epsilon = get_epsilon(self.slider.value())
        return draw_saliency(self.saliency, epsilon, width, height, self.theme) if self.saliency else ()

    def _on_slider_moved(self, step: int) -> None:
        selection, stepper = self.selection, self.session.stepper
        original_probe = selection.perturbation.original_probe if selection.perturbation else selection.probe
        if self.saliency and step:
            probe = self.saliency.compute_perturbed_values(get_epsilon(step))
            stepper.select_example(selection.example_row, probe, Perturbation(step, original_probe))
        else:
            stepper.select_example(selection.example_row, original_probe)

    def _search_flip(self) -> None:
        def show_step(step: int | None) -> None:
            if (
                shiboken6.isValid(self)
                and self.saliency
                and saliency
                and np.array_equal(self.saliency.values, saliency.values)
            ):
                self.slider.setValue(step or EPSILON_STEP_COUNT)
                if step is None:
                    self.notifications.show_error(
                        _("No step along this gradient changes the answer. Try another image.")
                    )

        if saliency := self.saliency:
            self.document.executor.submit_task("flip", saliency.find_flip_step, show_step)
