"""Histograms of each layer's activations and gradients, with the two settings that shape them."""

from collections.abc import Iterable

from nnviz.analysis.layer_statistics import sample_layers
from nnviz.analysis.sweeps import DISPLAY_NAMES
from nnviz.figures.histograms import draw_layer_histograms
from nnviz.figures.shapes import Shape
from nnviz.i18n import _
from nnviz.nn.activations import HIDDEN_ACTIVATIONS
from nnviz.nn.initializers import INITIALIZERS
from nnviz.project.editing import with_functions
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import KeyedComboBox, create_column, create_row
from nnviz.ui.widgets.shape_view import FigureView


class HistogramPane(Pane):
    refresh_interval, refresh_phase = 6, 4

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self.view = FigureView(_("Histograms of activations and gradients"), self.theme, self._build_shapes)
        self.view.setObjectName("histograms")
        init_labels = {name: _(DISPLAY_NAMES[name]) for name in INITIALIZERS}
        self.init_combo = KeyedComboBox(_("New weights"), self._select_initializer, init_labels, "quiet")
        self.init_combo.setObjectName("histogram_init")
        self.activation_combo = KeyedComboBox(_("Hidden units"), self._select_activation, role="quiet")
        self.activation_combo.setObjectName("histogram_activation")
        controls = create_row(None, self.activation_combo, self.init_combo, None)
        self.setLayout(create_column(self.view, controls, spacing=0))

    def _select_initializer(self, init: str) -> None:
        self.document.apply_edit(
            _("New weights"), lambda p: p.reinitialize_weights(init=init), resets_run=True
        )

    def _select_activation(self, activation: str) -> None:
        self.document.apply_edit(_("Change a setting"), lambda p: with_functions(p, activation=activation))

    def get_dependencies(self) -> tuple[object, ...]:
        return self.document.project, self.document.evaluation

    def refresh_view(self) -> None:
        project = self.document.project
        activation = project.network.architecture.shared_activation
        self.init_combo.set_selection(project.settings.init)
        self.activation_combo.set_selection(
            activation, {name: _(DISPLAY_NAMES[name]) for name in HIDDEN_ACTIVATIONS}
        )
        self.activation_combo.setVisible(project.network.L > 2 and activation is not None)
        self.view.invalidate_shapes()

    def _build_shapes(self, width: float, height: float) -> Iterable[Shape]:
        project, evaluation = self.document.project, self.document.evaluation
        return (
            draw_layer_histograms(sample_layers(project, evaluation.D), width, height, self.theme)
            if evaluation
            else ()
        )
