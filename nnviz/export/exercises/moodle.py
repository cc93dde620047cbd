"""Variants as questions in Moodle's XML format.

A variant is an Embedded Answers (Cloze) question with a numerical field for each entry. One that has many
right answers is an essay question, because a Cloze field is compared with fixed values only.
"""

import base64
import math
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from nnviz.exercises.answer_values import format_answer, format_placeholder
from nnviz.exercises.creation import Assignment, describe_precision
from nnviz.exercises.html_format import escape_text, format_block, format_expression, format_grid, format_line
from nnviz.exercises.mistakes import describe_mistake
from nnviz.exercises.variant import Question, Variant
from nnviz.i18n import _

QUIZ_START, QUIZ_END = '<?xml version="1.0" encoding="UTF-8"?>\n<quiz>\n', "</quiz>\n"
IMAGE_NAME, DECIMAL_COUNT = "network.png", 5
MAX_TITLE_LENGTH = 100  # Moodle stores 255 characters of a name
_CLOZE_ENTITIES = str.maketrans({character: f"&#{ord(character)};" for character in "{}~\\"})


def format_category(title: str, seed: int) -> str:
    """Return the pseudo-question that puts the following questions in a category of their own."""
    name = escape_text(title[:MAX_TITLE_LENGTH]).replace("/", "//")  # a single slash separates categories
    element = Element("question", type="category")
    _add_text(element, "category", f"$course$/top/nnviz: {name} ({seed})")
    return tostring(element, "unicode") + "\n"


def format_question(assignment: Assignment, title: str, image: bytes | None, image_width: int) -> str:
    """Return the question element of `assignment`. `image` is its diagram as PNG."""
    student, variant = assignment
    is_essay = any(question.find_fault for question in variant.questions)
    element = Element("question", type="essay" if is_essay else "cloze")
    _add_text(element, "name", escape_text(f"{title[:MAX_TITLE_LENGTH]}: {student.id[:MAX_TITLE_LENGTH]}"))
    parts = [_format_paragraph(f"{variant.statement} {describe_precision(variant)}")]
    if image:
        description = _escape_cloze(_("Network diagram"))
        parts.append(
            f'<p><img src="@@PLUGINFILE@@/{IMAGE_NAME}" alt="{description}" width="{image_width}" '
            'style="max-width:100%"></p>'
        )
    parts += [format_line(line).translate(_CLOZE_ENTITIES) for line in variant.given_lines]
    parts += _format_essay_prompts(variant) if is_essay else _format_cloze_prompts(variant)
    text_element = _add_text(element, "questiontext", "\n".join(parts), format="html")
    if image:
        file_element = SubElement(text_element, "file", name=IMAGE_NAME, path="/", encoding="base64")
        file_element.text = base64.b64encode(image).decode()
    hints = "".join(f"<li>{escape_text(question.hint)}</li>" for question in variant.questions)
    _add_text(element, "generalfeedback", f"<ol>{hints}</ol>", format="html")
    if is_essay:
        _add_essay_fields(element, variant)
    return tostring(element, "unicode") + "\n"


def _add_text(parent: Element, tag: str, text: str, **attributes: str) -> Element:
    element = SubElement(parent, tag, attributes)
    SubElement(element, "text").text = text
    return element


def _escape_cloze(text: str) -> str:
    return escape_text(text).translate(_CLOZE_ENTITIES)


def _format_paragraph(text: str) -> str:
    return f"<p>{_escape_cloze(text)}</p>"


def _format_prompt(number: int, question: Question, answer: str) -> str:
    prompt = _escape_cloze(f"{number}. {question.prompt}")
    return format_block(f"{prompt}<br>{format_expression(question.symbol)} = {answer}")


def _format_essay_prompts(variant: Variant) -> Iterator[str]:
    for number, question in enumerate(variant.questions, 1):
        yield _format_prompt(number, question, format_placeholder(question))


def _add_essay_fields(element: Element, variant: Variant) -> None:
    for tag, value in (("defaultgrade", 1), ("responseformat", "monospaced"), ("responsefieldlines", 10)):
        SubElement(element, tag).text = str(value)
    solution = [f"{q.name} = {format_answer(q, q.expected)}" for q in variant.questions]
    grader_lines = [*solution, _("This is one of many right answers.")]
    _add_text(element, "graderinfo", "".join(map(_format_paragraph, grader_lines)), format="html")
    template = "\n".join(f"{q.name} = {format_placeholder(q)}" for q in variant.questions)
    _add_text(element, "responsetemplate", template, format="plain_text")


def _format_cloze_prompts(variant: Variant) -> Iterator[str]:
    # Field weights are integers. With these, each question has the same total, as in nnviz's own marking.
    total_weight = math.lcm(*(question.expected.size for question in variant.questions))
    for number, question in enumerate(variant.questions, 1):
        fields = _format_fields(variant, question, total_weight // question.expected.size)
        if question.is_shape or len(fields) == 1:
            yield _format_prompt(number, question, " × ".join(fields))
        else:
            rows = np.reshape(fields, np.atleast_2d(question.expected).shape).tolist()
            yield _format_prompt(number, question, format_grid(rows))


def _format_fields(variant: Variant, question: Question, weight: int) -> list[str]:
    """Return a field for each entry. The right value is first, as Moodle uses the first that matches."""
    scale = 10**DECIMAL_COUNT
    # The added unit covers the rounding of the alternatives' own values.
    tolerance = (math.floor(variant.tolerances[question.name] * scale) + 2) / scale
    wrong_answers = [
        (np.ravel(value).tolist(), _escape_feedback(mistake_id))
        for mistake_id, value in variant.list_wrong_answers(question)
    ]
    fields = []
    for index, expected in enumerate(question.expected.ravel().tolist()):
        feedback_by_value: dict[str, list[str]] = {}
        for values, feedback in wrong_answers:
            if abs(values[index] - expected) > tolerance:
                feedback_by_value.setdefault(_format_decimal(values[index]), []).append(feedback)
        suffix = f":{_format_decimal(tolerance)}"
        alternatives = [f"={_format_decimal(expected)}{suffix}"]
        alternatives += [
            f"%0%{value}{suffix}#{' '.join(texts)}" for value, texts in feedback_by_value.items()
        ]
        fields.append(f"{{{weight}:NUMERICAL:{'~'.join(alternatives)}}}")
    return fields


def _format_decimal(value: float) -> str:
    return f"{value:z.{DECIMAL_COUNT}f}"


def _escape_feedback(mistake_id: str) -> str:
    """Return the feedback with its entities escaped twice, because the Cloze parser decodes them once."""
    title, fix = describe_mistake(mistake_id)
    return _escape_cloze(_("{heading}: {title}").format(heading=title, title=fix)).replace("&", "&amp;")
