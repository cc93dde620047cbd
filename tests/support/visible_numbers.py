"""Collects the numbers that a window displays: in labels, figures, tables, tooltips and accessible text."""

import re
from decimal import Decimal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QTableView, QWidget

from nnviz.figures.shapes import HitRegion, Math, Rect, Text, flatten_shapes
from nnviz.ui.widgets.shape_view import FigureView
from nnviz.ui.widgets.table import ShapeTable

TABLE_ROLES = (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.EditRole, Qt.ItemDataRole.ToolTipRole)


def iterate_shape_texts(shapes):
    attribute_names = {Text: "text", Math: "markup", HitRegion: "tooltip"}
    for shape in flatten_shapes(shapes):
        if type(shape) in attribute_names:
            yield getattr(shape, attribute_names[type(shape)])


def iterate_visible_texts(window):
    for widget in filter(QWidget.isVisible, window.findChildren(QWidget)):
        yield from (widget.toolTip(), widget.accessibleName(), widget.accessibleDescription())
        if isinstance(widget, QLabel):
            yield widget.text()
        elif isinstance(widget, FigureView):
            yield from iterate_shape_texts([*widget.shapes, *widget.build_overlay()])
        elif isinstance(widget, QTableView):
            model = widget.model()
            for row in range(min(model.rowCount(), 20)):
                for column in range(model.columnCount()):
                    yield from (str(model.index(row, column).data(role)) for role in TABLE_ROLES)
                    if isinstance(widget, ShapeTable):
                        rect = Rect(0, 0, 60, 20)
                        yield from iterate_shape_texts(widget.build_cell_shapes(row, column, rect))


def find_roundings(window, value, min_digit_count=2):
    """Return the texts with a decimal of at least `min_digit_count` digits that rounds abs(`value`)."""
    return [
        text
        for text in iterate_visible_texts(window)
        for number in map(Decimal, re.findall(r"\d+\.\d+", text))
        if len(number.as_tuple().digits) >= min_digit_count
        and abs(float(number) - abs(value)) <= 0.5 * 10.0 ** number.as_tuple().exponent + 1e-12
    ]
