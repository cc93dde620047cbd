"""The question bank, parsed and marked by the rules of Moodle's importer and numerical question type."""

import base64
import html
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtGui import QImage

from nnviz.exercises.creation import Assignment, create_exercises
from nnviz.exercises.mistakes import describe_mistake
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.registry import EXERCISE_TYPES, generate_variant
from nnviz.exercises.students import create_students
from nnviz.export.exercises import moodle
from nnviz.export.exercises.rendering import render_exercises

FIELD = re.compile(r"\{(\d+):NUMERICAL:(.*?)(?<!\\)\}", re.DOTALL)
ALTERNATIVE = re.compile(r"(=|%0%)(-?\d+\.\d+):(\d+\.\d+)(?:#(.*))?", re.DOTALL)


def parse_fields(text):
    """Return (weight, [(is_right, value, tolerance, feedback as displayed), …]) for each field."""
    return [
        (
            int(weight),
            [
                (
                    match[1] == "=",
                    float(match[2]),
                    float(match[3]),
                    html.unescape(html.unescape(match[4] or "")),
                )
                for match in map(ALTERNATIVE.fullmatch, re.split(r"(?<!\\)~", alternatives))
            ],
        )
        for weight, alternatives in FIELD.findall(text)
    ]


def mark_response(alternatives, response):
    matches = (
        (is_right, text)
        for is_right, value, tolerance, text in alternatives
        if abs(response - value) <= tolerance
    )
    return next(matches, (False, ""))


def format_question(type_id):
    variant = generate_variant(ExerciseOptions(type_id), "s1")
    assignment = Assignment(create_students([("s1", "")])[0], variant)
    return variant, ElementTree.fromstring(moodle.format_question(assignment, "Title", None, 0))


@pytest.mark.parametrize("type_id", [type_id for type_id in EXERCISE_TYPES if type_id != "gate"])
def test_fields_accept_the_tolerance_and_name_classic_mistakes(type_id):
    variant, element = format_question(type_id)
    text = element.findtext("questiontext/text")
    assert element.get("type") == "cloze" and not set("{}") & set(FIELD.sub("", text))
    fields, total_weights = parse_fields(text), set()
    for question in variant.questions:
        own_fields, fields = fields[: question.expected.size], fields[question.expected.size :]
        total_weights.add(sum(weight for weight, _alternatives in own_fields))
        tolerance = variant.tolerances[question.name]
        for (_weight, alternatives), expected in zip(own_fields, question.expected.flat, strict=True):
            assert all(mark_response(alternatives, expected + sign * tolerance)[0] for sign in (-1, 1))
            assert not mark_response(alternatives, expected + tolerance + 0.001)[0]
        for mistake_id, values in variant.list_wrong_answers(question):
            results = [mark_response(field[1], value) for field, value in zip(own_fields, np.ravel(values))]
            assert any(
                not is_right and describe_mistake(mistake_id).fix in text for is_right, text in results
            )
    assert not fields and len(total_weights) == 1


def test_gate_is_an_essay_whose_solution_only_the_grader_sees():
    variant, element = format_question("gate")
    solution = " ".join(f"{weight:g}" for weight in variant.questions[0].expected)
    assert element.get("type") == "essay" and solution in element.findtext("graderinfo/text")
    assert all(
        solution not in element.findtext(f"{tag}/text") for tag in ("questiontext", "responsetemplate")
    )


def test_feedback_with_cloze_syntax_stays_text(monkeypatch):
    fix = r"a < b & {1:SA:=x} ~ #2 \} &amp;" + "\\"
    monkeypatch.setattr(moodle, "describe_mistake", lambda mistake_id: ("T", fix))
    variant, element = format_question("forward")
    fields = parse_fields(element.findtext("questiontext/text"))
    assert len(fields) == sum(question.expected.size for question in variant.questions)
    assert fields[0][1][1][3].startswith(f"T: {fix}")


def test_bank_has_one_category_and_an_embedded_picture_for_each_student(qapp, tmp_path):
    students = create_students([("<a>&]]>", ""), ("学生", "")])
    create_exercises(students, ExerciseOptions(seed=7, title="1/2 <b>\x0b"), tmp_path, render_exercises)
    category, *questions = ElementTree.parse(tmp_path / "moodle.xml").getroot()
    names = re.split("(?<!/)/(?!/)", category.findtext("category/text"))
    assert names == ["$course$", "top", "nnviz: 1//2 &lt;b&gt;\ufffd (7)"]
    for student, question in zip(students, questions, strict=True):
        assert html.unescape(question.findtext("name/text")).endswith(student.id)
        file = question.find("questiontext/file")
        assert f'src="@@PLUGINFILE@@/{file.get("name")}"' in question.findtext("questiontext/text")
        assert QImage.fromData(base64.b64decode(file.text)).width() > 600
