"""The examples pane: the data table, the target gate selector and the score."""

from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from nnviz.datasets.dataset import Dataset
from nnviz.i18n import _
from nnviz.logic.gates import compute_gate_targets
from nnviz.project.examples import is_editable
from nnviz.project.project import Project
from nnviz.ui.actions import edits
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.panels.examples.table import ExamplesTable
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import KeyedComboBox, create_button, create_column, create_label, create_row
from nnviz.ui.widgets.row_filter import RowFilterComboBox
from nnviz.ui.widgets.score_text import format_score

MAX_ROWS_WITH_BUTTONS = 50  # a longer table offers the row actions only in its context menu
MIN_WIDTH_FOR_HEADER_SCORE = 440  # pixels that the tabs, the row filter and the score need in one row
FOOTER_MARGIN_PX = 26  # the margins, and the gaps beside the score


def _is_truth_table(data: Dataset) -> bool:
    """Return whether `data` has 0-or-1 targets for two or more distinct rows of Boolean inputs."""
    return (
        data.task == "bits"
        and data.has_boolean_inputs
        and 1 < len(data) == len(np.unique(data.values, axis=0))
    )


class ExamplesPane(Pane):
    refresh_interval, refresh_phase = 12, 7

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self.table, self.row_filter = (
            ExamplesTable(session),
            RowFilterComboBox(self.document, self.view_options, self.refresh_view),
        )
        self.target_combo = KeyedComboBox(_("The gate that y is to be"), self._on_target_selected)
        self.target_combo.setObjectName("target")
        self.target_label = create_label(_("Target"), "muted")
        self.unit_columns_button = create_button(
            "z, a", self._toggle_unit_columns, "quiet", _("Show z and a for every unit")
        )
        self.unit_columns_button.setCheckable(True)
        self.row_buttons = [
            create_button(text, action.trigger, "quiet", action.text())
            for text, action in (
                (_("+ row"), self.table.add_row_action),
                (_("− row"), self.table.remove_row_action),
            )
        ]
        self.score_label = create_label("", "muted")
        self.score_label.setMinimumWidth(10)
        self.score_label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._header_row, self._score_row = create_row(self.unit_columns_button), create_row()
        self.header_tools.setLayout(self._header_row)
        self._edit_controls = [self.target_label, self.target_combo, *self.row_buttons]
        self._footer_row = create_row(
            create_row(*self._edit_controls), self.row_filter, None, self.score_label
        )
        self.footer = QWidget()
        self.footer.setLayout(
            create_column(self._footer_row, self._score_row, spacing=0, margins=(8, 2, 6, 2))
        )
        self.setLayout(create_column(self.table, self.footer, spacing=2))
        self._data: object = None
        self.document.state_changed.connect(self._on_state_changed)

    @staticmethod
    def is_applicable(project: Project) -> bool:
        return project.data.image_shape is None

    def _on_state_changed(self, previous_state: Any) -> None:
        """Refresh when the data or layer sizes change, even while hidden, so that no row is stale."""
        project, previous_project = self.document.project, previous_state.project
        if (
            project.data is not previous_project.data
            or project.network.sizes != previous_project.network.sizes
        ):
            self.refresh_view()

    def get_dependencies(self) -> tuple[object, ...]:
        document = self.document
        return document.project, document.evaluation, self.selection.trace, self.view_options.row_filter

    def refresh_view(self) -> None:
        data = self.document.project.data
        self.table.refresh_view(self.row_filter.apply_filter())
        self.score_label.setText(format_score(data, self.document.evaluation))
        if data is not self._data:
            self._data, gates = (
                data,
                compute_gate_targets(data) if data.task == "bits" and len(data.outputs) == 1 else {},
            )
            current_gate = next(
                (name for name, y in gates.items() if np.array_equal(y, data.targets[:, 0])), ""
            )
            options = (
                {name: _(name) for name in gates}
                | ({} if current_gate else {"": _("my own")})
                | {"…": _("Expression…")}
            )
            self.target_combo.set_selection(current_gate, options)
            is_truth_table = _is_truth_table(data)
            for widget in (self.target_combo, self.target_label):
                widget.setVisible(is_truth_table)
            for button in self.row_buttons:
                button.setVisible(
                    not is_truth_table and len(data) <= MAX_ROWS_WITH_BUTTONS and is_editable(data)
                )
            self.row_buttons[1].setEnabled(len(data) > 1)
            self.unit_columns_button.setVisible(data.has_boolean_inputs)
            self._arrange_footer()
        self.width_requested.emit(
            self.table.preferred_width + 24 if data.has_boolean_inputs or len(data) <= 16 else 0
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange_footer()

    def _arrange_footer(self) -> None:
        """Give a narrow pane's score its own row. A wide pane with no edit controls needs no footer."""
        edit_width = sum(
            widget.sizeHint().width() + 6 for widget in self._edit_controls if not widget.isHidden()
        )
        is_in_header = not edit_width and self.width() >= MIN_WIDTH_FOR_HEADER_SCORE
        filter_width = 0 if self.row_filter.isHidden() else self.row_filter.sizeHint().width()
        filter_row = score_row = self._header_row if is_in_header else self._footer_row
        score_width = self.score_label.sizeHint().width()
        if edit_width and edit_width + filter_width + score_width + FOOTER_MARGIN_PX > self.width():
            score_row = self._score_row
        for row, index, widget in ((filter_row, 1, self.row_filter), (score_row, -1, self.score_label)):
            if row.indexOf(widget) < 0:
                is_hidden = widget.isHidden() and widget is self.row_filter
                row.insertWidget(index, widget)
                widget.setVisible(not is_hidden)
        self._header_row.setContentsMargins(0, 0, 8 * is_in_header, 0)
        self.footer.setVisible(not is_in_header)

    def _on_target_selected(self, gate: str) -> None:
        self._data = None
        if gate == "…":
            self.refresh_view()
            self.session.actions["expression"].trigger()
        elif gate:
            edits.set_targets(self.document, compute_gate_targets(self.document.project.data)[gate][:, None])

    def _toggle_unit_columns(self) -> None:
        self.table.has_unit_columns = self.unit_columns_button.isChecked()
        self.refresh_view()
