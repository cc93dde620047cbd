"""The printed sheets and keys, read back with poppler."""

import re

import pytest

from nnviz.exercises.answer_values import format_answer
from nnviz.exercises.creation import create_exercises
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.registry import EXERCISE_TYPES, generate_variant
from nnviz.exercises.students import create_students
from nnviz.export.exercises import pages
from nnviz.export.exercises.rendering import render_exercises
from nnviz.figures.shapes import Box, Math, Text
from nnviz.figures.typesetting import measure_text_width, typeset_formula
from nnviz.nn.architecture import Architecture
from nnviz.notation.notations import NOTATIONS, use_notation
from tests.support.viewers import run_program

NAMES = {"s1": "马小黄", "s2": "<b>O’Brien</b> & $x_{1}$", "s3": "Wolfeschlegelsteinhausenbergerdorff " * 3}
LARGE_ARCHITECTURE = Architecture.from_sizes((3, 4, 3, 2), "tanh", "sigmoid", "cross-entropy")


def create_files(directory, options, names=NAMES):
    create_exercises(create_students(list(names.items())), options, directory, render_exercises)


def read_pages(path):
    return run_program("pdftotext", "-layout", path, "-").split("\f")[:-1]


def test_sheet_has_name_and_no_answer_and_key_has_every_answer(qapp, tmp_path):
    options = ExerciseOptions(seed=1)
    create_files(tmp_path, options)
    for student_id, name in NAMES.items():
        sheet_path, variant = tmp_path / f"sheets/{student_id}.pdf", generate_variant(options, student_id)
        (sheet,), key = read_pages(sheet_path), " ".join(read_pages(tmp_path / f"keys/{student_id}.pdf"))
        assert name.strip() in sheet
        # Every given value has one decimal; the diagram pads the inputs to two.
        assert not re.search(r"\d\.\d[1-9]", sheet + run_program("pdfinfo", sheet_path).split("Producer")[0])
        for question in variant.questions:
            assert f"{question.name} = {format_answer(question, question.expected)}" in key


@pytest.mark.parametrize("architecture", [None, LARGE_ARCHITECTURE])
def test_each_student_starts_on_a_front_page_of_the_combined_file(qapp, tmp_path, architecture):
    create_files(tmp_path, ExerciseOptions(architecture=architecture), {"first": "", "second": ""})
    owners = [re.search("first|second", page)[0] for page in read_pages(tmp_path / "all-sheets.pdf")]
    assert owners == ["first", "first", "second", "second"]


def get_right_edge(shape):
    if isinstance(shape, Text):
        return shape.x + (1 - shape.align) * measure_text_width(
            shape.text.rstrip(), shape.size, shape.is_bold
        )
    if isinstance(shape, Math):
        return shape.x + (1 - shape.align) * typeset_formula(shape.markup, shape.size).width
    return shape.rect.x + shape.rect.w


@pytest.mark.parametrize("notation_id", NOTATIONS)
@pytest.mark.parametrize("type_id", EXERCISE_TYPES)
def test_pages_stay_inside_margins_with_a_box_for_each_number(qapp, type_id, notation_id):
    with use_notation(NOTATIONS[notation_id]):
        variant = generate_variant(ExerciseOptions(type_id), "s1")
        assignment = pages.Assignment(create_students([("s1", "Ada")])[0], variant)
        sheet_pages = pages.build_sheet_pages(assignment, "Title", pages.build_diagram(assignment))
        key_pages = pages.build_key_pages(assignment, "Title")
    boxes = [shape for page in sheet_pages for shape in page.shapes if isinstance(shape, Box)]
    assert len(boxes) == sum(question.expected.size for question in variant.questions)
    assert not any(a.rect.with_margin(-0.1).intersects(b.rect) for a in boxes for b in boxes if a is not b)
    for shape in (shape for page in (*sheet_pages, *key_pages) for shape in page.shapes):
        if isinstance(shape, Text | Math | Box):
            assert get_right_edge(shape) <= pages.PAGE_WIDTH - pages.MARGIN + 2, shape
            assert (shape.rect.y if isinstance(shape, Box) else shape.y) < pages.BODY_BOTTOM


def test_cancellation_while_rendering_leaves_no_file(qapp, tmp_path):
    def cancel_after_half(fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        students = create_students(list(NAMES.items()))
        create_exercises(
            students, ExerciseOptions(), tmp_path / "out", render_exercises, False, cancel_after_half
        )
    assert not list(tmp_path.iterdir())
