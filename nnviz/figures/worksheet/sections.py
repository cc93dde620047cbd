"""The sections of an exercise: the given values, the answer boxes and the worked solution."""

import math
from collections.abc import Iterator

import numpy as np

from nnviz.exercises.answer_values import format_answer
from nnviz.exercises.mistakes import describe_mistake
from nnviz.exercises.variant import Question, Variant
from nnviz.figures.shapes import LEFT, Box, Math, Rect, Shape, Text
from nnviz.figures.theme import Theme
from nnviz.figures.typesetting import measure_text_width, typeset_formula
from nnviz.figures.worksheet.blocks import (
    Block,
    arrange_rows,
    create_formula,
    create_gap,
    create_paragraph,
    stack_blocks,
)
from nnviz.i18n import _
from nnviz.notation.notations import get_notation

BOX_WIDTH, BOX_HEIGHT, SINGLE_BOX_WIDTH = 52, 28, 84
COLUMN_COUNT, MIN_COLUMN_SPAN, COLUMN_GAP = 6, 2, 12
SOLUTION_INDENT = 18


def create_given_blocks(variant: Variant, width: float, theme: Theme) -> list[Block]:
    formulas = [create_formula(line, width, theme) for line in variant.given_lines]
    return arrange_rows(formulas, width, 34, 0.5)


def create_answer_blocks(variant: Variant, width: float, theme: Theme) -> list[Block]:
    """Return rows of numbered questions, each with an empty box for every entry of its answer."""
    cells = [
        _create_answer_cell(number, question, width, theme)
        for number, question in enumerate(variant.questions, 1)
    ]
    return arrange_rows(cells, width, COLUMN_GAP, 0)


def _create_answer_cell(number: int, question: Question, width: float, theme: Theme) -> Block:
    markup = f"{get_notation().format_markup(question.symbol)} ="
    label_width = 7 + max(typeset_formula(markup, 15).width, measure_text_width(question.name, 9))
    row_count, column_count = np.atleast_2d(question.expected).shape
    box_gap = 18 * question.is_shape  # holds the × between two dimensions
    box_width = min(
        SINGLE_BOX_WIDTH if question.expected.size == 1 else BOX_WIDTH,
        (width - label_width) / column_count - box_gap,
    )
    column_pitch = (width + COLUMN_GAP) / COLUMN_COUNT
    content_width = label_width + column_count * (box_width + box_gap) - box_gap
    # The boxes may shrink by a tenth, if that saves a column of the page.
    span = math.ceil((content_width - 0.1 * column_count * box_width + COLUMN_GAP) / column_pitch)
    cell_width = min(max(span, MIN_COLUMN_SPAN), COLUMN_COUNT) * column_pitch - COLUMN_GAP
    box_width -= max(0, content_width - cell_width) / column_count
    boxes_height = row_count * BOX_HEIGHT

    def draw_boxes(x: float, y: float) -> Iterator[Shape]:
        center_y = y + boxes_height / 2
        yield Math(x, center_y - 3, markup, theme.text_color, 15, LEFT)
        yield Text(x, center_y + 16, question.name, theme.muted, 9, LEFT)
        for row, column in np.ndindex(row_count, column_count):
            left, top = x + label_width + column * (box_width + box_gap), y + row * BOX_HEIGHT
            yield Box(Rect(left, top, box_width, BOX_HEIGHT), None, theme.muted, 0, 0.8)
            if box_gap and column:
                yield Math(left - box_gap / 2, top + BOX_HEIGHT / 2, "×", theme.text_color, 15)

    prompt = create_paragraph(f"{number}. {question.prompt}", cell_width, theme.text_color, 11)
    return stack_blocks([prompt, create_gap(4), Block(cell_width, boxes_height + 20, draw_boxes)])


def create_solution_blocks(
    variant: Variant, question: Question, width: float, theme: Theme, *, is_for_marking: bool = False
) -> list[Block]:
    """Return the worked solution. `is_for_marking` adds the tolerance and the classic wrong answers."""
    number, inner_width = variant.questions.index(question) + 1, width - SOLUTION_INDENT
    heading = create_paragraph(f"{number}. {question.prompt}", width, theme.text_color, 13, is_bold=True)
    blocks = [stack_blocks([create_gap(12), heading])._replace(keeps_with_next=True)]
    previous_formula = ""
    for step in question.build_steps():
        formula = get_notation().format_markup(step.formula)
        lines = [*([[formula]] if formula not in ("", previous_formula) else []), *step.lines]
        parts = [create_formula(line, inner_width, theme, has_captions=True) for line in lines if line]
        blocks.append(stack_blocks(arrange_rows(parts, inner_width, 34, 0.5), SOLUTION_INDENT))
        previous_formula = formula
    blocks[-1] = blocks[-1]._replace(keeps_with_next=True)
    result = f"{question.name} = {format_answer(question, question.expected)}"
    if is_for_marking and question.rounding_count and not question.find_fault:
        result += f" (± {math.ceil(variant.tolerances[question.name] * 1e4 - 1e-6) / 1e4:g})"
    paragraphs = [create_paragraph(result, inner_width, theme.text_color, 12, is_bold=True)]
    notes = _list_marking_notes(variant, question) if is_for_marking else []
    paragraphs += [create_paragraph(note, inner_width, theme.muted, 10) for note in notes]
    return [*blocks, stack_blocks(paragraphs, SOLUTION_INDENT)]


def _list_marking_notes(variant: Variant, question: Question) -> list[str]:
    if question.find_fault:
        return [_("This is one of many right answers.")]
    return [
        _("{heading}: {title}").format(
            heading=describe_mistake(mistake_id).title, title=format_answer(question, value)
        )
        for mistake_id, value in variant.list_wrong_answers(question)
    ]
