"""A grid of image examples. Misclassified examples show the predicted class."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from PySide6.QtGui import QResizeEvent

from nnviz.arrays import Array
from nnviz.datasets.dataset import predict_classes
from nnviz.figures.gallery import TILE_SIZE_PX, compute_ranks_in_class, draw_tile
from nnviz.figures.images import render_example_image
from nnviz.figures.shapes import Rect, Shape
from nnviz.i18n import _
from nnviz.project.project import Project
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import create_column, create_label, create_row, escape_tooltip
from nnviz.ui.widgets.row_filter import RowFilterComboBox
from nnviz.ui.widgets.score_text import format_score
from nnviz.ui.widgets.table import Role, ShapeTable


class _TileGrid(ShapeTable):
    def __init__(self, session: Session) -> None:
        super().__init__(_("Examples"), session.view_options.theme)
        self.setObjectName("gallery")
        self.session = session
        self.row_indices: Array = np.empty(0, int)
        self._image_cache: dict[int, Array] = {}
        self._data: object = None
        self.setSelectionMode(self.SelectionMode.NoSelection)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.hide()
            header.setDefaultSectionSize(TILE_SIZE_PX)
        self.pressed.connect(self._select_example)

    def refresh_view(self, row_indices: Array) -> None:
        data = self.session.document.project.data
        if data is not self._data or len(self._image_cache) > 2000:
            self._data, self._image_cache = data, {}
            # Files are often sorted by class. Interleave the classes so that the first page shows all.
            self._rank_in_class = compute_ranks_in_class(data.class_indices)
        self.row_indices = row_indices[np.argsort(self._rank_in_class[row_indices], kind="stable")]
        self._reshape_grid()
        self.viewport().update()

    def _reshape_grid(self) -> None:
        column_count = max(1, (self.width() - 10) // TILE_SIZE_PX)
        self.table_model.set_shape(-(-len(self.row_indices) // column_count), column_count)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._reshape_grid()

    def _get_example_index(self, row: int, column: int) -> int | None:
        tile_index = row * self.table_model.shape[1] + column
        is_valid = (
            0 <= tile_index < len(self.row_indices) and self._data is self.session.document.project.data
        )
        return int(self.row_indices[tile_index]) if is_valid else None

    def _get_prediction(self, example_index: int) -> str:
        data, evaluation = self.session.document.project.data, self.session.document.evaluation
        return (
            data.classes[predict_classes(evaluation.h[[example_index]])[0]]
            if evaluation and data.classes
            else ""
        )

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        example_index, data = self._get_example_index(row, column), self.session.document.project.data
        if example_index is None or role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        true_class = data.classes[data.class_indices[example_index]] if data.classes else ""
        description = _("Row {row}: {truth}, read as {answer}").format(
            row=example_index + 1, truth=true_class, answer=self._get_prediction(example_index)
        )
        return escape_tooltip(description) if role == Role.ToolTipRole else description

    def build_cell_shapes(self, row: int, column: int, rect: Rect) -> Iterator[Shape]:
        example_index, theme = self._get_example_index(row, column), self.theme
        if example_index is None:
            return
        data, prediction = self.session.document.project.data, self._get_prediction(example_index)
        if example_index not in self._image_cache:
            self._image_cache[example_index] = render_example_image(
                data, data.get_inputs([example_index])[0], theme
            )
        is_wrong = prediction and prediction != data.classes[data.class_indices[example_index]]
        selection = self.session.selection
        is_selected = example_index == selection.example_row and selection.probe is None
        pixels = self._image_cache[example_index]
        yield from draw_tile(rect, pixels, prediction if is_wrong else "", theme, is_selected=is_selected)

    def _select_example(self, index: Any) -> None:
        if (example_index := self._get_example_index(index.row(), index.column())) is not None:
            self.session.stepper.select_example(example_index)

    def currentChanged(self, current: Any, previous: Any) -> None:
        super().currentChanged(current, previous)
        if previous.isValid():
            self._select_example(current)


class GalleryPane(Pane):
    refresh_interval, refresh_phase = 12, 7

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self.tiles, self.row_filter, self.score_label = (
            _TileGrid(session),
            RowFilterComboBox(self.document, self.view_options, self.refresh_view),
            create_label("", "muted"),
        )
        self.score_label.setMinimumWidth(10)
        self.setLayout(
            create_column(
                self.tiles,
                create_row(self.row_filter, None, self.score_label, margins=(4, 2, 6, 2)),
                spacing=2,
            )
        )

    @staticmethod
    def is_applicable(project: Project) -> bool:
        return project.data.image_shape is not None

    def get_dependencies(self) -> tuple[object, ...]:
        document = self.document
        example = self.selection.example_row, self.selection.probe is None
        return document.project.data, document.evaluation, *example, self.view_options.row_filter

    def refresh_view(self) -> None:
        self.tiles.refresh_view(self.row_filter.apply_filter())
        self.score_label.setText(format_score(self.document.project.data, self.document.evaluation))
