"""Paragraphs and formula lines as measured blocks, and their distribution over pages."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from nnviz.figures.shapes import LEFT, Shape, Text
from nnviz.figures.step_card import LayoutItem, measure_item
from nnviz.figures.theme import Color, Theme
from nnviz.figures.typesetting import wrap_text
from nnviz.notation.notations import get_notation
from nnviz.steps.step import FormulaItem, Line, Matrix, Value

FORMULA_SIZE, MIN_FORMULA_SIZE = 15, 9
MAX_MATRIX_LENGTH, CAPTION_HEIGHT = 16, 18
_BREAK_PREFIXES = ("+", "=", ",")  # a line can break before an item that starts with one of these


class Block(NamedTuple):
    """A part of a page that is never split. `draw(x, y)` takes its top left corner."""

    width: float
    height: float
    draw: Callable[[float, float], Iterable[Shape]]
    keeps_with_next: bool = False
    caption_height: float = 0  # of the part at the bottom that is excluded from vertical centering


def create_gap(height: float) -> Block:
    return Block(0, height, lambda x, y: ())


def create_paragraph(
    text: str, width: float, color: Color, size: int = 13, *, is_bold: bool = False
) -> Block:
    """Wrap the plain `text`. A word that is wider than `width` is elided."""
    lines = wrap_text(" ".join(text.split()), size, int(width * (0.94 if is_bold else 1))) if text else ()
    line_height = round(1.4 * size)

    def draw_lines(x: float, y: float) -> Iterator[Shape]:
        for index, line in enumerate(lines):
            yield Text(x, y + line_height * (index + 0.5), line, color, size, LEFT, is_bold, int(width) + 2)

    return Block(width, line_height * len(lines), draw_lines)


def stack_blocks(blocks: Sequence[Block], indent: float = 0) -> Block:
    """Join `blocks` from top to bottom."""

    def draw_stack(x: float, y: float) -> Iterator[Shape]:
        for block in blocks:
            yield from block.draw(x + indent, y)
            y += block.height

    width = indent + max((block.width for block in blocks), default=0)
    caption_height = blocks[0].caption_height if len(blocks) == 1 else 0
    return Block(width, sum(block.height for block in blocks), draw_stack, caption_height=caption_height)


def arrange_rows(blocks: Iterable[Block], width: float, gap: float, vertical_alignment: float) -> list[Block]:
    """Arrange `blocks` in rows of at most `width`. `vertical_alignment` is 0 for the top, 0.5 for centers."""
    rows: list[list[Block]] = []
    for block in blocks:
        if not rows or sum(other.width + gap for other in rows[-1]) + block.width > width + 0.5:
            rows.append([])
        rows[-1].append(block)

    def draw_row(row: list[Block], height: float, x: float, y: float) -> Iterator[Shape]:
        caption_height = max(block.caption_height for block in row)
        for block in row:
            free_height = height - caption_height - (block.height - block.caption_height)
            yield from block.draw(x, y + vertical_alignment * max(0, free_height))
            x += block.width + gap

    heights = [max(block.height for block in row) for row in rows]
    return [
        Block(sum(block.width + gap for block in row) - gap, height, partial(draw_row, row, height))
        for row, height in zip(rows, heights)
    ]


def create_formula(line: Line, width: float, theme: Theme, *, has_captions: bool = False) -> Block:
    """Typeset `line` in rows of at most `width`, at the largest font size at which its terms fit."""
    notation, terms = get_notation(), _split_terms(line)
    for size in range(FORMULA_SIZE, MIN_FORMULA_SIZE - 1, -1):
        limits = size, MAX_MATRIX_LENGTH, MAX_MATRIX_LENGTH
        measured_terms = [
            [measure_item(item, theme, notation, *limits, has_caption=has_captions) for item in term]
            for term in terms
        ]
        if all(sum(item.width for item in term) <= width for term in measured_terms):
            break
    rows: list[list[LayoutItem]] = []
    for term in measured_terms:
        if not rows or sum(item.width for item in (*rows[-1], *term)) > width:
            rows.append([])
        rows[-1] += term
    return stack_blocks([_create_formula_row(row) for row in rows])


def _split_terms(line: Line) -> list[list[FormulaItem]]:
    terms: list[list[FormulaItem]] = []
    for item in line:
        markup = "" if isinstance(item, Matrix | Value) else get_notation().format_markup(item)
        if not terms or markup.lstrip().startswith(_BREAK_PREFIXES):
            terms.append([])
        terms[-1].append(item)
    return terms


def _create_formula_row(items: Sequence[LayoutItem]) -> Block:
    height = max(item.height for item in items) + 4
    caption_height = CAPTION_HEIGHT * any(item.has_caption for item in items)

    def draw_row(x: float, y: float) -> Iterator[Shape]:
        for item in items:
            yield from item.draw(x, y + (height - caption_height) / 2)
            x += item.width

    return Block(sum(item.width for item in items), height, draw_row, caption_height=caption_height)


def split_pages(blocks: Iterable[Block], page_height: float) -> list[Block]:
    """Return one block for each page. A block with `keeps_with_next` is never the last on its page."""
    pages: list[list[Block]] = [[]]
    group: list[Block] = []
    for block in blocks:
        group.append(block)
        if not block.keeps_with_next:
            if pages[-1] and sum(other.height for other in (*pages[-1], *group)) > page_height:
                pages.append([])
            pages[-1] += group
            group = []
    return [stack_blocks(page) for page in pages]
