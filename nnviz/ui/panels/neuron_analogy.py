"""A biological neuron above the selected unit."""

from PySide6.QtCore import QPointF

from nnviz.figures.shapes import Shape
from nnviz.i18n import _
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import create_column
from nnviz.ui.widgets.page_view import PageView


class NeuronAnalogyPane(Pane):
    needs_dense = True
    refresh_interval, refresh_phase = 12, 7

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        from nnviz.figures.neuron_analogy import PAGE_HEIGHT, PAGE_WIDTH

        super().__init__(session, spec)
        page_sizes = [(PAGE_WIDTH, PAGE_HEIGHT)]
        self.view = PageView(_(spec.title), self.theme, page_sizes, self._draw_page, lambda key: False)
        self.view.setObjectName("neuron_analogy")
        self.view.hovered.connect(self.selection.set_hover)
        self.view.clicked.connect(self.selection.set_element)
        self.setLayout(create_column(self.view))

    def get_dependencies(self) -> tuple[object, ...]:
        return self.selection.trace, self.selection.element

    def refresh_view(self) -> None:
        self.view.invalidate_shapes()

    def _draw_page(self, width: float, height: float) -> list[Shape]:
        from nnviz.figures.neuron_analogy import (
            PAGE_HEIGHT,
            PAGE_WIDTH,
            draw_neuron_analogy,
            get_analogy_unit,
        )

        self.view.offset = QPointF(width - PAGE_WIDTH, height - PAGE_HEIGHT) * self.view.scale / 2
        return draw_neuron_analogy(self.selection.trace, get_analogy_unit(self.selection.element), self.theme)
