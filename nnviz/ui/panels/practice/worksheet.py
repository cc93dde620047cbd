"""The given values of the exercise in practice, and the worked solution of its last finished step."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QScrollArea

from nnviz.figures.shapes import Shape
from nnviz.figures.worksheet.blocks import Block, create_gap, create_paragraph, stack_blocks
from nnviz.figures.worksheet.sections import create_given_blocks, create_solution_blocks
from nnviz.i18n import _
from nnviz.notation.notations import get_notation
from nnviz.steps.step import FormulaItem, Matrix, Value
from nnviz.ui.panel import Panel
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import create_column, set_properties
from nnviz.ui.widgets.shape_view import FigureView

MARGIN, MIN_WIDTH, MAX_SCALE = 16, 680, 1.7


def _describe_item(item: FormulaItem) -> str:
    if isinstance(item, Matrix):
        return "[" + "; ".join(" ".join(f"{value:g}" for value in row) for row in item.values) + "]"
    return f"{item.value:g}" if isinstance(item, Value) else get_notation().format_text(item)


class WorksheetPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._content: Block = create_gap(0)
        self.view = FigureView(_("Given values"), self.theme, self._build_shapes)
        self.view.setObjectName("worksheet")
        self.view.hovered.connect(self.selection.set_hover)
        self.scroll_area = set_properties(
            QScrollArea(widgetResizable=True),
            widget=self.view,
            focusPolicy=Qt.FocusPolicy.TabFocus,
            horizontalScrollBarPolicy=Qt.ScrollBarPolicy.ScrollBarAlwaysOff,
        )
        self.setLayout(create_column(self.scroll_area))

    def get_dependencies(self) -> tuple[object, ...]:
        return (self.session.practice.attempt,)

    def _build_shapes(self, width: float, height: float) -> Iterable[Shape]:
        return self._content.draw(MARGIN, MARGIN / 2)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh_view()

    def refresh_view(self) -> None:
        if not (attempt := self.session.practice.attempt):
            return
        variant, theme = attempt.variant, self.theme
        scale = self.view.scale = max(1.0, min(MAX_SCALE, self.width() / MIN_WIDTH, self.height() / 330))
        width = max(200.0, self.width() / scale - 2 * MARGIN - 10)
        blocks = [
            create_paragraph(_("Given values"), width, theme.text_color, is_bold=True),
            *create_given_blocks(variant, width, theme),
        ]
        if attempt.results:
            blocks += create_solution_blocks(
                variant, variant.questions[len(attempt.results) - 1], width, theme
            )
        self._content = stack_blocks(blocks)
        self.view.setMinimumHeight(round(scale * (self._content.height + MARGIN)))
        self.view.setAccessibleDescription(
            ". ".join("".join(map(_describe_item, line)) for line in variant.given_lines)
        )
        self.view.invalidate_shapes()
