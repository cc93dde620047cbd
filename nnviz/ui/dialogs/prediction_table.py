"""The read-only table of answers in the prediction dialog."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PySide6.QtGui import QResizeEvent

from nnviz.figures.images import render_image
from nnviz.figures.shapes import LEFT, Box, Image, Line, Rect, Shape, Text
from nnviz.figures.theme import Theme
from nnviz.figures.typesetting import measure_text_width
from nnviz.i18n import _
from nnviz.io.predictions import Cell, PredictionTable, create_prediction_header
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import Quantity
from nnviz.ui.widgets.controls import escape_tooltip
from nnviz.ui.widgets.table import Role, ShapeTable

MIN_COLUMN_WIDTH_PX, MAX_COLUMN_WIDTH_PX, ROW_HEADER_WIDTH_PX = 72, 170, 52


class PredictionView(ShapeTable):
    def __init__(self, theme: Theme, predictions: PredictionTable) -> None:
        super().__init__(_("Predictions"), theme)
        self.setObjectName("predictions")
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.verticalHeader().setFixedWidth(ROW_HEADER_WIDTH_PX)
        self.set_predictions(predictions)

    def set_predictions(self, predictions: PredictionTable) -> None:
        self.predictions, schema = predictions, predictions.schema
        names = create_prediction_header(schema, get_notation().format_text(Quantity.OUTPUT))
        self._header = [_("prediction") if name == "prediction" else name for name in names]
        self._header += predictions.header[len(names) :]
        self._answer_count = 1 if schema.task == "classes" else len(schema.outputs)
        self._column_widths = [_compute_column_width(name) for name in self._header]
        self._column_widths[0] = max(map(_compute_column_width, (self._header[0], *schema.classes[:30])))
        if predictions.file_names:  # the file is listed beside its answer, so that both are visible
            self._header.insert(self._answer_count, _("file"))
            self._header.pop()
            self._column_widths.insert(self._answer_count, MAX_COLUMN_WIDTH_PX)
            self._column_widths.pop()
        self._cached_row: tuple[int, list[Cell]] = (-1, [])
        self.table_model.set_shape(len(predictions), len(self._header))
        self._fit_columns()
        self.viewport().update()

    def _fit_columns(self) -> None:
        stretch = max(1.0, (self.viewport().width() - 1) / sum(self._column_widths))
        for column, width in enumerate(self._column_widths):
            self.setColumnWidth(column, int(width * stretch))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _get_cell(self, row: int, column: int) -> Cell:
        if self._cached_row[0] != row:
            cells = next(self.predictions.iterate_rows(slice(row, row + 1)))
            if self.predictions.file_names:
                cells.insert(self._answer_count, "/".join(Path(str(cells.pop())).parts[-2:]))
            self._cached_row = row, cells
        return self._cached_row[1][column]

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        if role == Role.ToolTipRole:
            return escape_tooltip(str(self._get_cell(row, column)))
        return self._get_cell(row, column) if role in (Role.DisplayRole, Role.EditRole) else None

    def get_header_text(self, section: int, is_horizontal: bool) -> str:
        return self._header[section] if is_horizontal else str(section + 1)

    def build_header_shapes(self, section: int, is_horizontal: bool, rect: Rect) -> Iterator[Shape]:
        text, bottom = self.get_header_text(section, is_horizontal), rect.y + rect.h - 0.5
        yield Text(
            rect.x + rect.w / 2, rect.y + rect.h / 2, text, self.theme.muted, 12, max_width=round(rect.w - 4)
        )
        if is_horizontal:
            yield Line(rect.x, bottom, rect.x + rect.w, bottom, self.theme.border)

    def build_cell_shapes(self, row: int, column: int, rect: Rect) -> Iterator[Shape]:
        theme, cell, is_answer = self.theme, self._get_cell(row, column), column < self._answer_count
        if is_answer:
            yield Box(rect, theme.blend_with_surface(theme.accent, 0.1))
        image_shape = self.predictions.schema.image_shape
        if image_shape and column == self._answer_count and self.predictions.file_names:
            values = self.predictions.values[row].astype(float)
            size = rect.h - 4
            image_rect = Rect(rect.x + 6, rect.y + 2, size, size)
            pixels = render_image(image_shape, values, theme)
            yield Image(image_rect.fit_aspect_ratio(image_shape.width, image_shape.height), pixels)
            x = image_rect.x + size + 6
            yield Text(
                x,
                rect.y + rect.h / 2,
                str(cell),
                theme.text_color,
                12,
                LEFT,
                False,
                round(rect.w - size - 14),
            )
            return
        yield Text(
            rect.x + rect.w / 2,
            rect.y + rect.h / 2,
            (cell or "?") if isinstance(cell, str) else format_number(cell, 6 if is_answer else 4),
            theme.text_color,
            12,
            is_bold=is_answer,
            max_width=round(rect.w - 4),
        )


def _compute_column_width(text: str) -> float:
    return min(MAX_COLUMN_WIDTH_PX, max(MIN_COLUMN_WIDTH_PX, measure_text_width(text[:40], 12) + 18))
