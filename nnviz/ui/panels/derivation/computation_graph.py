"""The pane that draws one neuron as a computation graph."""

from itertools import islice
from typing import TYPE_CHECKING

from nnviz.i18n import _
from nnviz.nn.parameters import Unit
from nnviz.notation.notations import get_notation
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.ui.panel import PanelSpec
from nnviz.ui.panels.derivation.base import MAX_LISTED_OPTIONS, DerivationPane
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import KeyedComboBox, create_button, create_row

if TYPE_CHECKING:
    from nnviz.figures.derivation.common import ResizableFigure
    from nnviz.figures.derivation.computation_graph import NeuronGraphFigure


class ComputationGraphPane(DerivationPane):
    graph_figure: NeuronGraphFigure

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self.unit_combo = KeyedComboBox(_("Neuron"), self.selection.set_element)
        self.unit_combo.setObjectName("graph_unit")
        self.example_combo = self.create_example_combo()
        play_button = create_button(_("Forward, then backward"), self.animation.start)
        self.controls_layout.addLayout(create_row(self.unit_combo, self.example_combo, None, play_button))

    def build_figure(self) -> ResizableFigure:
        from nnviz.figures.derivation.builders import build_neuron_graph_figure

        project, selection = self.document.project, self.selection
        self.graph_figure = build_neuron_graph_figure(
            project, selection.example_row, selection.element, self.theme
        )
        layer_sizes, selected_unit = enumerate(project.network.sizes[1:], 2), self.graph_figure.graph.unit
        all_units = (Unit(l, j) for l, size in layer_sizes for j in range(1, size + 1))
        labels = {
            unit: _("Neuron {name}").format(
                name=get_notation().format_text(Symbol(Quantity.ACTIVATION, *unit))
            )
            for unit in sorted({selected_unit, *islice(all_units, MAX_LISTED_OPTIONS)})
        }
        self.unit_combo.set_selection(selected_unit, labels)
        self.update_example_combo(self.example_combo)
        return self.graph_figure.create_figure()

    def select_row(self, index: int, *, is_relative: bool = False) -> None:
        combo = self.unit_combo
        combo.setCurrentIndex((index + combo.currentIndex() * is_relative) % combo.count())

    def set_progress(self, fraction: float) -> None:
        self.graph_figure.progress = fraction
