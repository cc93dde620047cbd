"""The diagram's Scene and the step card's explanation, derived from the models and the stepper."""

from dataclasses import replace

import numpy as np

from nnviz.arrays import Array
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.layers.focus import Detail, select_detail
from nnviz.nn.architecture import Architecture
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.hidden_values import get_hidden_values
from nnviz.steps.inspection import explain_unit, explain_weight, explain_weight_effect, is_gradient_displayed
from nnviz.steps.step import Step
from nnviz.ui.controllers.stepper import Stepper
from nnviz.ui.models.document import Document
from nnviz.ui.models.selection import Selection
from nnviz.ui.models.view_options import ViewOptions


class SceneModel:
    def __init__(
        self, document: Document, selection: Selection, view_options: ViewOptions, stepper: Stepper
    ) -> None:
        self._document, self._selection = document, selection
        self._view_options, self._stepper = view_options, stepper
        self._scene_cache: tuple[tuple[object, ...], Scene] | None = None
        self._previous_unit: tuple[Architecture, Unit] | None = None

    @property
    def scene(self) -> Scene:
        trace, stepper, options = self._stepper.trace, self._stepper, self._view_options
        key = (
            trace,
            options.theme,
            options.notation,
            stepper.step,
            options.quantity,
            options.has_symbols,
            options.panes,
            self._document.evaluation,
            get_hidden_values(),
        )
        if not self._scene_cache or any(new is not old for new, old in zip(key, self._scene_cache[0])):
            step_key = stepper.step.step_key if stepper.step else None
            self._scene_cache = (
                key,
                Scene(
                    trace,
                    options.theme,
                    step_key,
                    options.quantity,
                    self._get_quantity_values(),
                    has_symbols=options.has_symbols,
                    has_gate_captions="neuron" not in options.panes,
                    step_unit=stepper.step.unit if stepper.step else None,
                ),
            )
        return self._scene_cache[1]

    def select_detail(self, target: Unit | Weight | None, fraction: float | None = None) -> Detail:
        """Return the layer diagram's detail of `target`. A weight stays at the last displayed position.

        While a weight is selected, other targets do not move that position, which the step card shares.
        """
        scene, element, previous = self.scene, self._selection.element, self._previous_unit
        previous_unit = previous[1] if previous and previous[0] == scene.trace.architecture else None
        detail = select_detail(scene, target, previous_unit, fraction)
        if target == element or not isinstance(element, Weight):
            self._previous_unit = scene.trace.architecture, detail.unit
        return detail

    def _get_quantity_values(self) -> Array | None:
        quantity = self._view_options.quantity
        if quantity == "Θ":
            return None
        evaluation = self._stepper.evaluation
        if quantity == "change":
            return self._document.state.weight_change
        if quantity == "Δ" and (partial_Delta := self._stepper.compute_partial_Delta()) is not None:
            return partial_Delta
        if evaluation is None:
            return np.full_like(self._document.project.network.weights, np.nan)
        return evaluation.D if quantity == "D" else evaluation.Delta

    @property
    def explanation(self) -> Step:
        """The Step on the step card: the selection, else the current step, else the output unit."""
        evaluation, trace = self._stepper.evaluation, self._stepper.trace
        selection = self._selection.element
        if isinstance(selection, Weight):
            if not trace.is_dense(selection.l + 1):
                return explain_weight_effect(trace, selection, unit=self.select_detail(selection).unit)
            if is_gradient_displayed(self._stepper.step, self._view_options.quantity) and evaluation:
                return explain_weight(trace, selection, evaluation)
            return explain_weight_effect(trace, selection)
        if isinstance(selection, Unit):
            return explain_unit(trace, selection)
        if self._stepper.step:
            return self._stepper.step
        unit = Unit(trace.L, int(trace.h.argmax()) + 1)
        if trace.L == 2 and trace.architecture.has_feature_maps:  # explain the pixel that the diagram shows
            unit = select_detail(self.scene, None).unit
        output_step = explain_unit(trace, unit, include_delta=False)
        # The explanation refers to controls that presentation mode hides.
        return replace(output_step, explanation="") if self._view_options.is_presenting else output_step
