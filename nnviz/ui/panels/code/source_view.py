"""A read-only view of source code, with syntax colors, line numbers and marked lines."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextCharFormat,
    QTextCursor,
    QTextFormat,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from nnviz.figures.theme import Color, Theme
from nnviz.figures.typesetting import get_font
from nnviz.i18n import _
from nnviz.ui.widgets.controls import set_properties

if TYPE_CHECKING:
    from nnviz.code_check.source import Source

MAX_HIGHLIGHTED_CHARACTERS = 60_000  # highlighting more would delay the window
_ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def create_code_font(size: int) -> QFont:
    font = QFont(["Cascadia Mono", "Consolas", "Menlo", "DejaVu Sans Mono"])
    font.setFamilies(
        [*font.families(), QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()]
    )
    font.setPixelSize(size)
    return font


def _highlight_source(source: Source, theme: Theme) -> Iterator[tuple[str, Color]]:
    """Yield the text of `source` as (fragment, color)."""
    from pygments.lexers import get_lexer_by_name
    from pygments.token import Token, is_token_subtype

    colors = {
        Token.Comment: theme.muted,
        Token.String.Doc: theme.muted,
        Token.String: theme.success,
        Token.Keyword: theme.delta,
        Token.Operator.Word: theme.delta,
        Token.Number: theme.positive,
        Token.Name.Function: theme.accent,
        Token.Name.Class: theme.accent,
    }
    lexer = get_lexer_by_name("octave" if source.path.suffix.lower() == ".m" else "python")
    text = source.text.replace("\u2029", " ")  # Qt would start a new line at a paragraph separator
    for _index, token, fragment in lexer.get_tokens_unprocessed(text[:MAX_HIGHLIGHTED_CHARACTERS]):
        yield (
            fragment,
            next(
                (color for kind, color in colors.items() if is_token_subtype(token, kind)), theme.text_color
            ),
        )
    yield text[MAX_HIGHLIGHTED_CHARACTERS:], theme.text_color


class _Gutter(QWidget):
    def __init__(self, view: SourceView) -> None:
        super().__init__(view)
        self._view = view

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._view.paint_gutter(painter, self.width())


class SourceView(QPlainTextEdit):
    def __init__(self, theme: Theme) -> None:
        super().__init__(readOnly=True, tabChangesFocus=True, undoRedoEnabled=False)
        set_properties(self, objectName="source", accessibleName=_("Your code"), acceptDrops=False)
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self._theme, self._gutter = theme, _Gutter(self)
        self._source: Source | None = None
        self.marked_line: int | None = None
        self._other_lines: frozenset[int] = frozenset()
        self.updateRequest.connect(lambda rect, dy: self._gutter.update())
        self.set_font_size(13)

    def set_font_size(self, size: int) -> None:
        self.setFont(create_code_font(size))
        self.setTabStopDistance(4 * self.fontMetrics().horizontalAdvance(" "))
        self._update_gutter_geometry()

    def set_source(self, source: Source) -> None:
        """Display `source`. The scroll position is kept if it is another version of the same file."""
        if source == self._source:
            return
        is_same_file = self._source is not None and self._source.path == source.path
        scroll_position, self._source = self.verticalScrollBar().value() * is_same_file, source
        self.mark_lines(None, frozenset())
        self.clear()
        cursor, text_format = QTextCursor(self.document()), QTextCharFormat()
        cursor.beginEditBlock()
        for fragment, color in _highlight_source(source, self._theme):
            text_format.setForeground(QColor(color))
            cursor.insertText(fragment, text_format)
        cursor.endEditBlock()
        self.moveCursor(QTextCursor.MoveOperation.Start)
        self.verticalScrollBar().setValue(scroll_position)
        self._update_gutter_geometry()

    def mark_lines(self, line: int | None, other_lines: frozenset[int]) -> None:
        """Tint `line` and scroll to it. `other_lines` are marked in the gutter only."""
        self._other_lines = other_lines
        self._gutter.update()
        if line == self.marked_line:
            return
        self.marked_line, selections = line, []
        if line is not None:
            selection = QTextEdit.ExtraSelection()
            selection.cursor = QTextCursor(self.document().findBlockByNumber(line - 1))
            selection.format.setBackground(QColor(self._theme.blend_with_surface(self._theme.error, 0.14)))
            selection.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
            selections.append(selection)
            self.setTextCursor(selection.cursor)
            self.centerCursor()
        self.setExtraSelections(selections)

    def _iterate_visible_lines(self) -> Iterator[tuple[int, QRectF]]:
        block = self.firstVisibleBlock()
        while block.isValid():
            rect = self.blockBoundingGeometry(block).translated(self.contentOffset())
            if rect.top() > self.viewport().height():
                return
            yield block.blockNumber() + 1, QRectF(0, rect.top(), 0, self.fontMetrics().height())
            block = block.next()

    def paint_gutter(self, painter: QPainter, width: int) -> None:
        """Paint the line numbers. In a notebook they start at 1 in each cell."""
        painter.setFont(self.font())
        for line, rect in self._iterate_visible_lines():
            number = (self._source and self._source.locate_line(line)[1]) or line
            is_faulty = line == self.marked_line or line in self._other_lines
            painter.setPen(QColor(self._theme.error if is_faulty else self._theme.muted))
            painter.drawText(rect.adjusted(0, 0, width - 10, 0), _ALIGN_RIGHT, str(number))
            if is_faulty:
                painter.fillRect(rect.adjusted(0, 0, 3, 0), QColor(self._theme.error))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        cell_numbers = {line: cell for cell, line in self._source.cells} if self._source else {}
        with QPainter(self.viewport()) as painter:
            painter.setFont(get_font(11))
            painter.setPen(QColor(self._theme.muted))
            for line, rect in self._iterate_visible_lines():
                if line in cell_numbers:
                    rect.setWidth(self.viewport().width() - 6)
                    painter.fillRect(QRectF(0, rect.top(), rect.width(), 1), QColor(self._theme.border))
                    painter.drawText(rect, _ALIGN_RIGHT, _("Cell {cell}").format(cell=cell_numbers[line]))

    def _update_gutter_geometry(self) -> None:
        width = self.fontMetrics().horizontalAdvance("0" * max(2, len(str(self.blockCount())))) + 20
        self.setViewportMargins(width, 0, 0, 0)
        viewport = self.viewport().geometry()
        self._gutter.setGeometry(QRect(viewport.left() - width, viewport.top(), width, viewport.height()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._update_gutter_geometry()
        if self.marked_line == self.textCursor().blockNumber() + 1:
            self.ensureCursorVisible()
