"""A figure view that scales a page of a minimum size to the widget."""

from collections.abc import Callable, Iterable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from nnviz.figures.shapes import Shape
from nnviz.figures.theme import Theme
from nnviz.ui.widgets.shape_view import FigureView


class PageView(FigureView):
    """Uses the largest scale at which one of `page_sizes` fits.

    `on_key(key)` returns whether it handled the key.
    """

    def __init__(
        self,
        accessible_name: str,
        theme: Theme,
        page_sizes: Sequence[tuple[int, int]],
        draw_page: Callable[[float, float], Iterable[Shape]],
        on_key: Callable[[Qt.Key], bool],
    ) -> None:
        super().__init__(accessible_name, theme, self._build_page)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._page_sizes, self._draw_page, self._on_key = page_sizes, draw_page, on_key

    def _build_page(self, _width: float, _height: float) -> Iterable[Shape]:
        width, height = max(1, self.width()), max(1, self.height())
        self.scale = max(min(width / w, height / h) for w, h in self._page_sizes)
        return self._draw_page(width / self.scale, height / self.scale)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self._on_key(Qt.Key(event.key())):
            super().keyPressEvent(event)
