"""The pane that lists the vectorized passes beside their code."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QApplication

from nnviz.figures.shapes import HitRegion
from nnviz.i18n import _
from nnviz.notation.notations import get_notation
from nnviz.steps.derivation.options import CODE_LANGUAGES
from nnviz.ui.panel import PanelSpec
from nnviz.ui.panels.derivation.base import DerivationPane
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import KeyedComboBox, create_button, create_row

if TYPE_CHECKING:
    from nnviz.figures.derivation.common import ResizableFigure
    from nnviz.steps.derivation.vectorized import VectorizedPasses


class VectorizedPane(DerivationPane):
    refresh_interval = 30

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self._passes: VectorizedPasses | None = None
        self.language_combo = KeyedComboBox(
            _("The language of the code"), lambda key: self.update_options(code_language=key), CODE_LANGUAGES
        )
        self.language_combo.setObjectName("code_language")
        copy_button = create_button(_("Copy the code"), self._copy_code)
        self.controls_layout.addLayout(create_row(None, self.language_combo, copy_button))

    @property
    def passes(self) -> VectorizedPasses:
        from nnviz.steps.derivation.vectorized import build_vectorized_passes

        if self._passes is None or self._passes.project is not self.document.project:
            self._passes = build_vectorized_passes(self.document.project)
        return self._passes

    def get_dependencies(self) -> tuple[object, ...]:
        return self.document.project, self.view_options.derivation

    def build_figure(self) -> ResizableFigure:
        from nnviz.figures.derivation.vectorized import VectorizedFigure

        options = self.view_options.derivation
        self.language_combo.set_selection(options.code_language)
        return VectorizedFigure(self.passes, options, self.theme, get_notation()).create_figure()

    def select_row(self, index: int, *, is_relative: bool = False) -> None:
        count = len(self.passes.statements)
        index = (index + min(self.view_options.derivation.statement_index, count - 1) * is_relative) % count
        self.update_options(statement_index=index)
        for shape in self.view.shapes:
            if isinstance(shape, HitRegion) and shape.target == index:
                # The matrices are below the row, so the visible range is centered 100 pixels below it.
                center = self.view.to_widget_point(0, shape.rect.y + 100).toPoint()
                self.scroll_area.ensureVisible(center.x(), center.y(), 0, round(140 * self.view.scale))

    def _copy_code(self) -> None:
        code = self.passes.format_code(self.view_options.derivation.code_language)
        QApplication.clipboard().setText(code)
