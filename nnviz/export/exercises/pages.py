"""The pages of a student's sheet and key. Their content fits on both A4 and Letter paper."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from nnviz.exercises.creation import Assignment, describe_precision
from nnviz.exercises.students import Student
from nnviz.figures.shapes import LEFT, RIGHT, Line, Shape, Text
from nnviz.figures.theme import LIGHT
from nnviz.figures.typesetting import fit_font_size, measure_text_width
from nnviz.figures.worksheet.blocks import Block, create_gap, create_paragraph, split_pages
from nnviz.figures.worksheet.network import draw_blank_network
from nnviz.figures.worksheet.sections import create_answer_blocks, create_given_blocks, create_solution_blocks
from nnviz.i18n import _

PAGE_WIDTH, PAGE_HEIGHT = 794, 1123  # A4 at 96 pixels per inch; Letter is 816 × 1056
MARGIN, BODY_TOP, BODY_BOTTOM = 56, 104, 1030
BODY_WIDTH = PAGE_WIDTH - 2 * MARGIN
# Every color is dark enough for a monochrome printer. Dashes and minus signs also mark negative weights.
PRINT_THEME = replace(LIGHT, text_color="#000000", muted="#3d434d", positive="#174a96", negative="#9c4a00")
_FORMULA_THEME = replace(PRINT_THEME, positive="#000000", negative="#000000", delta="#000000")


class Diagram(NamedTuple):
    shapes: list[Shape]
    height: int


class Page(NamedTuple):
    shapes: list[Shape]
    diagram: Diagram | None = None  # drawn with its origin at `diagram_y` on the left margin
    diagram_y: float = 0


def build_diagram(assignment: Assignment) -> Diagram | None:
    variant = assignment.variant
    return Diagram(*draw_blank_network(variant, BODY_WIDTH, PRINT_THEME)) if variant.project else None


def build_sheet_pages(assignment: Assignment, title: str, diagram: Diagram | None) -> list[Page]:
    student, variant = assignment
    statement = create_paragraph(f"{variant.statement} {describe_precision(variant)}", BODY_WIDTH, "#000000")
    blocks = [
        statement,
        create_gap(diagram.height + 8 if diagram else 14),
        *create_given_blocks(variant, BODY_WIDTH, _FORMULA_THEME),
        Block(BODY_WIDTH, 26, partial(_draw_rule, 10), keeps_with_next=True),
        *create_answer_blocks(variant, BODY_WIDTH, PRINT_THEME),
    ]
    first_page, *other_pages = _build_pages(blocks, title, student, "")
    return [first_page._replace(diagram=diagram, diagram_y=BODY_TOP + statement.height + 4), *other_pages]


def build_key_pages(assignment: Assignment, title: str) -> list[Page]:
    student, variant = assignment
    blocks = [
        create_paragraph(variant.statement, BODY_WIDTH, "#000000"),
        create_gap(8),
        *create_given_blocks(variant, BODY_WIDTH, _FORMULA_THEME),
        Block(BODY_WIDTH, 12, partial(_draw_rule, 10)),
    ]
    for question in variant.questions:
        blocks += create_solution_blocks(variant, question, BODY_WIDTH, _FORMULA_THEME, is_for_marking=True)
    return _build_pages(blocks, title, student, _("Key"))


def build_calculation_page(student: Student, title: str) -> Page:
    """Return the empty back of a sheet with an odd page count."""
    return Page(list(_draw_header(title, student, _("Your calculation"))))


def _build_pages(blocks: list[Block], title: str, student: Student, label: str) -> list[Page]:
    bodies, pages = split_pages(blocks, BODY_BOTTOM - BODY_TOP), []
    for number, body in enumerate(bodies, 1):
        page_number = f"{number} / {len(bodies)}" if len(bodies) > 1 else ""
        header = _draw_header(title, student, " · ".join(filter(None, (label, page_number))))
        pages.append(Page([*header, *body.draw(MARGIN, BODY_TOP)]))
    return pages


def _draw_rule(offset: float, x: float, y: float) -> list[Shape]:
    return [Line(x, y + offset, x + BODY_WIDTH, y + offset, PRINT_THEME.muted, 0.6)]


def _draw_header(title: str, student: Student, label: str) -> Iterator[Shape]:
    right, color = PAGE_WIDTH - MARGIN, PRINT_THEME.text_color
    title_width = BODY_WIDTH - measure_text_width(label, 13, True) - 16
    yield _draw_fitted_text(MARGIN, 50, title, 20, title_width, LEFT, is_bold=True)
    yield Text(right, 52, label, color, 13, RIGHT, True)
    id_width = min(measure_text_width(student.id, 14, True), BODY_WIDTH * (0.45 if student.name else 1))
    yield _draw_fitted_text(MARGIN, 77, student.name, 14, BODY_WIDTH - id_width - 20, LEFT)
    yield _draw_fitted_text(right, 77, student.id, 14, id_width, RIGHT, is_bold=True)
    yield Line(MARGIN, 92, right, 92, color, 1.2)


def _draw_fitted_text(
    x: float, y: float, text: str, size: int, width: float, align: float, *, is_bold: bool = False
) -> Text:
    """Reduce the font `size` until `text` fits in `width`, and elide it if 8 pixels are too large."""
    size = max(8, fit_font_size(text, size, width + 0.01, is_bold))
    return Text(x, y, text, PRINT_THEME.text_color, size, align, is_bold, int(width) + 2)
