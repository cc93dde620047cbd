"""A word-wrapped label with inline formulas.

It uses QTextLayout instead of rich text, so that lesson text is never interpreted as HTML and each formula
is drawn as outlines aligned to the baseline.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QPainter,
    QPaintEvent,
    QTextCharFormat,
    QTextLayout,
    QTextOption,
)
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QSizePolicy, QWidget

from nnviz.figures.theme import Color
from nnviz.figures.typesetting import get_font, measure_text_width
from nnviz.lessons.markup import Formula, TextSpan, parse_paragraphs, translate_control_name

FONT_SIZE_PX, MIN_ASCENT_PX, MIN_DESCENT_PX, PARAGRAPH_GAP_PX = 13, 14.0, 5.0, 8.0
_FORMULA_PLACEHOLDER = "x"  # transparent, letter-spaced to the formula's width; wraps like a word


class _TextBlockLayout(NamedTuple):
    height: int
    layouts: list[QTextLayout]
    formulas: list[tuple[Formula, QRectF]]


def _count_utf16_units(text: str) -> int:
    """Return the length of `text` in UTF-16 code units, which Qt uses for text positions."""
    return len(text.encode("utf-16-le")) // 2


def _create_format_range(
    start: int, text: str, placeholder_width: float | None = None
) -> QTextLayout.FormatRange:
    """Return a bold format range, or a transparent one of `placeholder_width` pixels if specified."""
    span, char_format = QTextLayout.FormatRange(), QTextCharFormat()
    if placeholder_width is None:
        char_format.setFontWeight(QFont.Weight.DemiBold)
    else:
        char_format.setForeground(Qt.GlobalColor.transparent)
        char_format.setFontLetterSpacingType(QFont.SpacingType.AbsoluteSpacing)
        char_format.setFontLetterSpacing(placeholder_width - measure_text_width(text, FONT_SIZE_PX))
    span.start, span.length, span.format = start, _count_utf16_units(text), char_format
    return span


def _scale_to_fit(formula: Formula, width: int) -> Formula:
    scale = min(1.0, 0.96 * width / formula.width)
    return Formula(formula.svg, scale * formula.width, scale * formula.ascent, scale * formula.descent)


class FormulaLabel(QWidget):
    def __init__(
        self, text: str, formulas: Mapping[str, Formula | None], color: Color, scale: float = 1.0
    ) -> None:
        super().__init__()
        self.scale = scale
        self.paragraphs, self.formulas, self.color = parse_paragraphs(text), formulas, color
        self.setAccessibleName(
            " ".join("".join(map(self._to_plain_text, paragraph)) for paragraph in self.paragraphs)
        )
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self._layout_cache: dict[int, _TextBlockLayout] = {}
        self._svg_renderers: dict[str, QSvgRenderer] = {}

    @staticmethod
    def _to_plain_text(segment: TextSpan) -> str:
        if segment.kind == "control":
            return translate_control_name(segment.text)
        return f"${segment.text}$" if segment.kind == "formula" else segment.text

    def _layout_paragraph(
        self, segments: list[TextSpan], width: int
    ) -> tuple[QTextLayout, dict[int, Formula]]:
        text, spans, formulas_by_offset = "", [], {}
        for segment in segments:
            offset, segment_text = _count_utf16_units(text), self._to_plain_text(segment)
            if segment.kind == "formula" and (formula := self.formulas.get(segment.text)):
                formulas_by_offset[offset], segment_text = _scale_to_fit(formula, width), _FORMULA_PLACEHOLDER
                spans.append(_create_format_range(offset, segment_text, formulas_by_offset[offset].width))
            elif segment.kind == "control":
                spans.append(_create_format_range(offset, segment_text))
            text += segment_text
        is_display_formula = bool(formulas_by_offset) and len(segments) == 1
        option = QTextOption(
            Qt.AlignmentFlag.AlignHCenter if is_display_formula else Qt.AlignmentFlag.AlignLeft
        )
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        layout = QTextLayout(text, get_font(FONT_SIZE_PX))
        layout.setTextOption(option)
        layout.setFormats(spans)
        layout.setCacheEnabled(True)
        return layout, formulas_by_offset

    def _get_text_layout(self, width: int) -> _TextBlockLayout:
        if width not in self._layout_cache:
            y, layouts, formulas = -PARAGRAPH_GAP_PX, [], list[tuple[Formula, QRectF]]()
            for segments in self.paragraphs:
                layout, formulas_by_offset = self._layout_paragraph(segments, max(40, width))
                y = _break_lines(layout, formulas_by_offset, max(40, width), y + PARAGRAPH_GAP_PX)
                layouts.append(layout)
                formulas += _iter_formula_rects(layout, formulas_by_offset)
            self._layout_cache[width] = _TextBlockLayout(max(0, round(y)), layouts, formulas)
        return self._layout_cache[width]

    def heightForWidth(self, width: int) -> int:
        return math.ceil(self._get_text_layout(int(width / self.scale)).height * self.scale)

    def paintEvent(self, event: QPaintEvent) -> None:
        block_layout = self._get_text_layout(int(self.width() / self.scale))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.scale(self.scale, self.scale)
            painter.setPen(QColor(self.color))
            for layout in block_layout.layouts:
                layout.draw(painter, QPointF())
            for formula, rect in block_layout.formulas:
                if formula.svg not in self._svg_renderers:
                    colored_svg = formula.svg.replace('"black"', f'"{self.color}"')
                    self._svg_renderers[formula.svg] = QSvgRenderer(colored_svg.encode())
                self._svg_renderers[formula.svg].render(painter, rect)


def _break_lines(layout: QTextLayout, formulas_by_offset: dict[int, Formula], width: int, y: float) -> float:
    """Position the lines of `layout` from `y` downwards and return the bottom y coordinate.

    Line spacing is constant, except where a formula is taller than the text.
    """
    layout.beginLayout()
    while (line := layout.createLine()).isValid():
        line.setLineWidth(width)
        line_formulas = [
            formula
            for offset, formula in formulas_by_offset.items()
            if 0 <= offset - line.textStart() < line.textLength()
        ]
        y = round(y + max([MIN_ASCENT_PX, *(formula.ascent - 1 for formula in line_formulas)]))
        line.setPosition(QPointF(0, y - line.ascent()))
        y += max([MIN_DESCENT_PX, *(formula.descent - 1 for formula in line_formulas)])
    layout.endLayout()
    return y


def _iter_formula_rects(
    layout: QTextLayout, formulas_by_offset: dict[int, Formula]
) -> Iterator[tuple[Formula, QRectF]]:
    for offset, formula in formulas_by_offset.items():
        line = layout.lineForTextPosition(offset)
        x, baseline = line.cursorToX(offset)[0], line.y() + line.ascent()  # type: ignore[index]
        yield formula, QRectF(x, baseline - formula.ascent, formula.width, formula.ascent + formula.descent)
