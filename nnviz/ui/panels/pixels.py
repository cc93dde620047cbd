"""What a computer sees. A click or an arrow key moves the active pixel, and + and − zoom."""

from bisect import bisect_left
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent

from nnviz.datasets.pixel_selection import ZOOM_SIDES, PixelSelection, get_pixel_index, has_pixel_columns
from nnviz.figures.shapes import Shape
from nnviz.i18n import _
from nnviz.nn.parameters import Unit
from nnviz.project.project import Project
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import KeyedComboBox, create_column, create_label, create_row
from nnviz.ui.widgets.keyboard_pointer import ARROW_DIRECTIONS
from nnviz.ui.widgets.page_view import PageView

_ZOOM_STEPS = {Qt.Key.Key_Plus: 1, Qt.Key.Key_Equal: 1, Qt.Key.Key_Minus: -1}


class PixelsPane(Pane):
    def __init__(self, session: Session, spec: PanelSpec) -> None:
        from nnviz.figures.pixels import PAGE_SIZES, PIXEL_NAMES

        super().__init__(session, spec)
        self.view = PageView(_(spec.title), self.theme, PAGE_SIZES, self._draw_page, self._on_key)
        self.view.setObjectName("pixels")
        self.view.clicked.connect(self._move_active_pixel)
        pixel_options = {
            index: _("Move pixel {name}").format(name=name) for index, name in enumerate(PIXEL_NAMES)
        }
        self.pixel_combo = KeyedComboBox(
            _("The pixel that a click moves"), self._activate_pixel, pixel_options, "quiet"
        )
        self.class_combos = [
            KeyedComboBox(name, partial(self._select_class, index), role="quiet")
            for index, name in enumerate((_("First class"), _("Second class")))
        ]
        self.versus_label = create_label(_("against"), "muted")
        first_combo, second_combo = self.class_combos
        controls = create_row(self.pixel_combo, None, first_combo, self.versus_label, second_combo, spacing=4)
        self.setLayout(create_column(self.view, controls, spacing=0))

    @staticmethod
    def is_applicable(project: Project) -> bool:
        return has_pixel_columns(project.data)

    @property
    def pixel_selection(self) -> PixelSelection:
        return self.view_options.pixel_selection.resolve_defaults(self.document.project.data)

    def get_dependencies(self) -> tuple[object, ...]:
        selection = self.selection
        return (
            self.document.project.data,
            selection.example_row,
            selection.probe,
            self.view_options.pixel_selection,
        )

    def refresh_view(self) -> None:
        if not self.is_applicable(self.document.project):
            return
        selection, classes = self.pixel_selection, self.document.project.data.classes
        self.pixel_combo.set_selection(selection.active_index)
        self.class_combos[0].set_selection(selection.class_indices[0], dict(enumerate(classes)))
        self.class_combos[1].set_selection(
            selection.class_indices[1], dict([*enumerate(classes), (None, _("the rest"))])
        )
        for widget in (*self.class_combos, self.versus_label):
            widget.setVisible(len(classes) > 2)
        self.view.invalidate_shapes()

    def _draw_page(self, width: float, height: float) -> list[Shape]:
        from nnviz.figures.pixels import PixelFigure

        data, probe = self.document.project.data, self.selection.probe
        if not has_pixel_columns(data):
            return []
        values = data.values[self.selection.example_row] if probe is None else probe
        return PixelFigure(data, values, self.pixel_selection, self.theme).draw_page(width, height)

    def _activate_pixel(self, index: int) -> None:
        self.view_options.set_pixel_selection(self.pixel_selection._replace(active_index=index))

    def _move_active_pixel(self, position: tuple[int, int]) -> None:
        with self.session.changes.batch_changes():
            self.view_options.set_pixel_selection(self.pixel_selection.with_active_position(position))
            self.selection.set_element(Unit(1, get_pixel_index(self.document.project.data, position) + 1))

    def _select_class(self, combo_index: int, class_index: int | None) -> None:
        """Set one of the two classes. If it equals the other one, swap them."""
        first, second = self.pixel_selection.class_indices
        if combo_index == 0 and class_index is not None:
            first, second = class_index, first if class_index == second else second
        elif class_index != first:
            second = class_index
        else:
            first, second = int(first == 0) if second is None else second, first
        self.view_options.set_pixel_selection(self.pixel_selection._replace(class_indices=(first, second)))

    def _zoom_by(self, step_count: int) -> None:
        selection = self.view_options.pixel_selection
        index = min(max(0, bisect_left(ZOOM_SIDES, selection.zoom_side) - step_count), len(ZOOM_SIDES) - 1)
        self.view_options.set_pixel_selection(selection._replace(zoom_side=ZOOM_SIDES[index]))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom_by(round(event.angleDelta().y() / 120))

    def _on_key(self, key: Qt.Key) -> bool:
        selection, image_shape = self.pixel_selection, self.document.project.data.image_shape
        if key in ARROW_DIRECTIONS and image_shape:
            (dx, dy), (row, column) = ARROW_DIRECTIONS[key], selection.positions[selection.active_index]
            self._move_active_pixel(((row + dy) % image_shape.height, (column + dx) % image_shape.width))
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._activate_pixel(1 - selection.active_index)
        elif key in _ZOOM_STEPS:
            self._zoom_by(_ZOOM_STEPS[key])
        else:
            return False
        return True
