"""A row of widgets that wraps at its width."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

COLUMN_GAP_PX, ROW_GAP_PX = 10, 4


class FlowRow(QWidget):
    """Call `arrange_items` after showing or hiding an item."""

    def __init__(self) -> None:
        super().__init__()
        self._items: list[QWidget] = []

    def add_item(self, item: QWidget, after: QWidget | None = None) -> None:
        item.setParent(self)
        self._items.insert(self._items.index(after) + 1 if after else len(self._items), item)

    def arrange_items(self) -> None:
        """Position the items that are not hidden, aligned at the bottom of each row, and set the height."""
        rows: list[list[QWidget]] = [[]]
        x = 0
        for item in self._items:
            if not item.isHidden():
                item.adjustSize()
                if rows[-1] and x + item.width() > self.width():
                    rows.append([])
                    x = 0
                item.move(x, 0)
                rows[-1].append(item)
                x += item.width() + COLUMN_GAP_PX
        bottom = -ROW_GAP_PX
        for row in rows:
            bottom += ROW_GAP_PX + max((item.height() for item in row), default=0)
            for item in row:
                item.move(item.x(), bottom - item.height())
        self.setFixedHeight(bottom)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self.arrange_items()
