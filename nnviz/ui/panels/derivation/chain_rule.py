"""The pane that nudges one weight and lists the paths from it to the cost."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSlider

from nnviz.i18n import _
from nnviz.nn.parameters import get_weight_at
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.ui.panel import PanelSpec
from nnviz.ui.panels.derivation.base import MAX_LISTED_OPTIONS, DerivationPane
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import KeyedComboBox, create_button, create_label, create_row, set_properties

if TYPE_CHECKING:
    from nnviz.figures.derivation.chain_rule import ChainRuleFigure
    from nnviz.figures.derivation.common import ResizableFigure

NUDGES = (-1.0, -0.5, -0.2, -0.1, -0.01, -0.001, 0.001, 0.01, 0.1, 0.2, 0.5, 1.0)


class ChainRulePane(DerivationPane):
    chain_figure: ChainRuleFigure

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self.weight_combo = KeyedComboBox(_("Weight"), self.selection.set_element)
        self.weight_combo.setObjectName("chain_weight")
        self.example_combo, self.nudge_label = self.create_example_combo(), create_label()
        self.nudge_label.setMinimumWidth(48)
        self.nudge_slider = set_properties(
            QSlider(Qt.Orientation.Horizontal),
            objectName="nudge",
            accessibleName=_("The size of the nudge"),
            maximum=len(NUDGES) - 1,
            pageStep=1,
            maximumWidth=160,
        )
        self.nudge_slider.valueChanged.connect(lambda index: self.update_options(nudge=NUDGES[index]))
        nudge_button = create_button(_("Nudge"), self.animation.start)
        self.controls_layout.addLayout(
            create_row(
                self.weight_combo, self.example_combo, None, nudge_button, self.nudge_slider, self.nudge_label
            )
        )

    def build_figure(self) -> ResizableFigure:
        from nnviz.figures.derivation.builders import build_chain_rule_figure

        project, selection, options = self.document.project, self.selection, self.view_options.derivation
        self.chain_figure = build_chain_rule_figure(
            project, selection.example_row, selection.element, options, self.document.evaluation, self.theme
        )
        network, selected_weight = project.network, self.chain_figure.chain.weight
        indices = range(min(len(network.weights), MAX_LISTED_OPTIONS))
        weights = sorted({selected_weight, *(get_weight_at(index, network.sizes) for index in indices)})
        self.weight_combo.set_selection(
            selected_weight,
            {weight: get_notation().format_text(Symbol(Quantity.WEIGHT, *weight)) for weight in weights},
        )
        self.update_example_combo(self.example_combo)
        self.nudge_label.setText("+" * (options.nudge > 0) + format_number(options.nudge))
        self.nudge_slider.blockSignals(True)
        self.nudge_slider.setValue(NUDGES.index(options.nudge))
        self.nudge_slider.blockSignals(False)
        return self.chain_figure.create_figure()

    def select_row(self, index: int, *, is_relative: bool = False) -> None:
        index += self.chain_figure.path_index * is_relative
        self.update_options(path_index=index % len(self.chain_figure.chain.paths))

    def set_progress(self, fraction: float) -> None:
        self.chain_figure.progress = fraction
