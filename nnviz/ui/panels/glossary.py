"""The glossary. Pointing at a symbol, or ↑ and ↓, highlights its objects on the diagram."""

from collections.abc import Iterator

from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QFrame, QScrollArea

from nnviz.figures.shapes import Rect, Shape
from nnviz.i18n import _
from nnviz.project.glossary_keys import GLOSSARY_KEYS
from nnviz.steps.glossary import build_glossary
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import create_column, set_properties
from nnviz.ui.widgets.page_view import PageView

MAX_TABLE_WIDTH = 400


class GlossaryPane(Pane):
    needs_dense = True
    refresh_interval, refresh_phase = 12, 3

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        from nnviz.figures.glossary import MIN_WIDTH, TABLE_HEIGHT

        super().__init__(session, spec)
        self.view = PageView(
            _(spec.title), self.theme, [(MIN_WIDTH, TABLE_HEIGHT)], self._draw_page, self._on_key
        )
        set_properties(self.view, objectName="glossary", minimumHeight=TABLE_HEIGHT)
        self.view.hovered.connect(self._select_entry)
        self.view.clicked.connect(self._select_entry)
        self.scroll_area = set_properties(
            QScrollArea(widgetResizable=True),
            widget=self.view,
            frameShape=QFrame.Shape.NoFrame,
            focusPolicy=Qt.FocusPolicy.NoFocus,
        )
        self.setLayout(create_column(self.scroll_area))

    def get_dependencies(self) -> tuple[object, ...]:
        selection = self.selection
        return selection.trace, selection.element, self.document.evaluation, self.view_options.glossary_key

    def refresh_view(self) -> None:
        self.view.invalidate_shapes()

    def _select_entry(self, key: str | None) -> None:
        if key:
            self.view_options.set_glossary_key(key)

    def _draw_page(self, width: float, height: float) -> Iterator[Shape]:
        from nnviz.figures.glossary import TABLE_HEIGHT, draw_glossary

        entries = build_glossary(self.selection.trace, self.document.evaluation, self.selection.element)
        rect = Rect(0, 0, min(width, MAX_TABLE_WIDTH), min(height, 1.25 * TABLE_HEIGHT))
        self.view.offset = QPointF((width - rect.w) * self.view.scale / 2, 0)
        return draw_glossary(entries, self.view_options.glossary_key, rect, self.theme)

    def _on_key(self, key: Qt.Key) -> bool:
        if key not in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            return False
        current_key, step = self.view_options.glossary_key, 1 if key == Qt.Key.Key_Down else -1
        index = (GLOSSARY_KEYS.index(current_key) + step) % len(GLOSSARY_KEYS) if current_key else 0
        self._select_entry(GLOSSARY_KEYS[index])
        self.scroll_area.ensureVisible(
            0, round(self.view.height() * (index + 0.5) / len(GLOSSARY_KEYS)), 0, 30
        )
        return True
