"""The base class of the derivation panes: a row of controls above a figure that scales to fit."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QEvent, QObject, Qt, QVariantAnimation
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QScrollArea

from nnviz.figures.shapes import Shape
from nnviz.i18n import _
from nnviz.nn.parameters import Unit, Weight
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import KeyedComboBox, create_column, create_row, set_properties
from nnviz.ui.widgets.shape_view import FigureView

if TYPE_CHECKING:
    from nnviz.figures.derivation.common import ResizableFigure

MIN_SCALE, MAX_SCALE = 0.7, 2.2  # a figure that does not fit at MIN_SCALE scrolls
MAX_LISTED_OPTIONS = 200  # a combo box lists this many, and the selected one
ANIMATION_DURATION_MS = 2500
_ROW_OFFSETS: dict[int, int] = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}


class DerivationPane(Pane):
    """A subclass implements `build_figure`, and adds its controls to `controls_layout`."""

    needs_dense = True
    refresh_interval, refresh_phase = 12, 7

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self.figure: ResizableFigure | None = None
        self.view = FigureView(_(spec.title), self.theme, self._build_shapes)
        set_properties(self.view, objectName=f"{spec.name}_figure", focusPolicy=Qt.FocusPolicy.StrongFocus)
        self.view.clicked.connect(self._on_target_clicked)
        self.view.hovered.connect(self._on_target_hovered)
        self.view.installEventFilter(self)
        self.scroll_area = set_properties(
            QScrollArea(),
            widget=self.view,
            widgetResizable=True,
            frameShape=QFrame.Shape.NoFrame,
            focusPolicy=Qt.FocusPolicy.NoFocus,
        )
        self.setFocusProxy(self.view)
        self.controls_layout = create_row(margins=(10, 2, 8, 0))
        self.setLayout(create_column(self.controls_layout, self.scroll_area, spacing=4))
        self.animation = QVariantAnimation(self)
        set_properties(self.animation, startValue=0.0, endValue=1.0, duration=ANIMATION_DURATION_MS)
        self.animation.valueChanged.connect(self._on_animation_frame)

    @abstractmethod
    def build_figure(self) -> ResizableFigure:
        """Update the controls and return the figure for the current session state."""

    def select_row(self, index: int, *, is_relative: bool = False) -> None:
        """Highlight row `index` of the figure's table, if it has one."""

    def set_progress(self, fraction: float) -> None:
        """Set the progress of the figure's animation, if it has one."""

    def update_options(self, **changes: Any) -> None:
        self.view_options.set_derivation(self.view_options.derivation._replace(**changes))

    def create_example_combo(self) -> KeyedComboBox:
        combo = KeyedComboBox(_("Example"), self.session.stepper.select_example)
        return set_properties(combo, objectName=f"{self.spec.name}_example")

    def update_example_combo(self, combo: KeyedComboBox) -> None:
        row, row_count = self.selection.example_row, len(self.document.project.data)
        rows = sorted({*range(min(row_count, MAX_LISTED_OPTIONS)), row})
        combo.set_selection(row, {index: _("Row {number}").format(number=index + 1) for index in rows})

    def get_dependencies(self) -> tuple[object, ...]:
        selection, document = self.selection, self.document
        options = self.view_options.derivation
        return document.project, document.evaluation, selection.element, selection.example_row, options

    def refresh_view(self) -> None:
        figure = self.figure = self.build_figure()
        self.view.setAccessibleDescription(figure.description)
        self.view.setMinimumSize(round(MIN_SCALE * figure.min_width), round(MIN_SCALE * figure.min_height))
        self._update_scale()

    def _update_scale(self) -> None:
        if figure := self.figure:
            scale = min(self.view.width() / figure.min_width, self.view.height() / figure.min_height)
            self.view.scale = max(MIN_SCALE, min(scale, MAX_SCALE))
        self.view.invalidate_shapes()

    def _build_shapes(self, width: float, height: float) -> Iterable[Shape]:
        figure = self.figure
        return figure.draw(max(width, figure.min_width), max(height, figure.min_height)) if figure else ()

    def _on_animation_frame(self, fraction: float) -> None:
        self.set_progress(fraction)
        self.view.invalidate_shapes()

    def _on_target_clicked(self, target: Weight | Unit | int) -> None:
        if isinstance(target, int):
            self.select_row(target)
        else:
            self.selection.set_element(target)

    def _on_target_hovered(self, target: Weight | Unit | int | None) -> None:
        self.selection.set_hover(None if isinstance(target, int) else target)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._update_scale()
        elif (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.KeyPress
            and event.key() in _ROW_OFFSETS
        ):
            self.select_row(_ROW_OFFSETS[event.key()], is_relative=True)
            return True
        return False
