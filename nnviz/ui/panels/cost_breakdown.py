"""The cost of each output and each example. A click on a bar, or ← and →, selects an example."""

from typing import TYPE_CHECKING

import numpy as np
import shiboken6
from PySide6.QtCore import Qt

from nnviz.figures.shapes import Shape
from nnviz.i18n import _
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import create_column
from nnviz.ui.widgets.page_view import PageView

if TYPE_CHECKING:
    from nnviz.analysis.example_costs import ExampleCosts

MAX_SYNCHRONOUS_OPERATIONS = 2_000_000  # examples × weights


class CostBreakdownPane(Pane):
    refresh_interval, refresh_phase = 6, 4

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        from nnviz.figures.cost_breakdown import PAGE_SIZES

        super().__init__(session, spec)
        self.costs: ExampleCosts | None = None
        self._is_computing = False
        self.view = PageView(_(spec.title), self.theme, PAGE_SIZES, self._draw_page, self._on_key)
        self.view.setObjectName("cost_breakdown")
        self.view.clicked.connect(session.stepper.select_example)
        self.setLayout(create_column(self.view))

    def get_dependencies(self) -> tuple[object, ...]:
        return (self.selection.trace,)

    def refresh_view(self) -> None:
        from nnviz.analysis.example_costs import compute_example_costs

        project = self.document.project
        if not (self.costs and self.costs.project is project):
            if project.data.m * project.network.architecture.operation_count <= MAX_SYNCHRONOUS_OPERATIONS:
                self.costs = compute_example_costs(project)
            elif not self._is_computing:
                self._is_computing = True
                self.document.executor.submit_task(
                    "example_costs", lambda: compute_example_costs(project), self._on_costs_computed
                )
        self.view.invalidate_shapes()

    def _on_costs_computed(self, costs: ExampleCosts) -> None:
        self.costs, self._is_computing = costs, False
        if shiboken6.isValid(self) and self.isVisible():
            self.view.invalidate_shapes()
            if not self.session.training.is_running:  # in training, `refresh_interval` limits the rate
                self.refresh_view()

    def _draw_page(self, width: float, height: float) -> list[Shape]:
        from nnviz.figures.cost_breakdown import draw_cost_breakdown
        from nnviz.steps.step import Trace

        costs, row, probe = self.costs, self.selection.example_row, self.selection.probe
        if not costs or costs.project.data is not self.document.project.data:
            return []
        trace = Trace.from_row(costs.project, row, probe)  # `costs` may lag behind the document
        return draw_cost_breakdown(costs, trace, row if probe is None else None, width, height, self.theme)

    def _on_key(self, key: Qt.Key) -> bool:
        rows = [region.target for region in self.view.hit_regions]
        if key not in (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Home, Qt.Key.Key_End) or not rows:
            return False
        index = rows.index(self.selection.example_row) if self.selection.example_row in rows else -1
        indices = {Qt.Key.Key_Left: index - 1, Qt.Key.Key_Right: index + 1, Qt.Key.Key_Home: 0}
        self.session.stepper.select_example(rows[np.clip(indices.get(key, len(rows)), 0, len(rows) - 1)])
        return True
