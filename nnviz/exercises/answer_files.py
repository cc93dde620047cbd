"""Split an answer file or a spreadsheet row into the answers to each question."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.exercises.answer_values import MAX_ANSWER_LENGTH, extract_value_text, is_blank_answer, parse_answer
from nnviz.exercises.variant import Question, Variant
from nnviz.grading.course_names import normalize_name
from nnviz.text.cells import SIGN_TRANSLATION, clean_text

_NAME = r"(?:new )?\(?[^\W\d][\w^(){}\[\]⁽⁾'.]{0,30}+(?:[ -](?:new|\(new\)|hat|shape|updated)| \d| \(\d\))*+"
_LIST_MARKER = r"(?:\(?(?:\d{1,2}|[a-z])[.)]\s++|[-*•>]++\s*+)?"
_ASSIGNMENT = re.compile(rf"\s*+{_LIST_MARKER}\"?({_NAME})\"? *+(?::=|\t*+[=:≈~]|\t)(.*)", re.IGNORECASE)
# A separator inside parentheses belongs to a comment or to an argument list.
_NEXT_ASSIGNMENT = re.compile(
    rf"(?:[;,]|(?<=[\d\]])(?:\t|  ))(?=\s*+{_NAME}\s*+=)(?![^()]{{0,200}}+\))", re.IGNORECASE
)
_MARKDOWN = re.compile(r"[`$]|(?<![\w)])\*\*(?=[^\W\d])|(?<=\S)\*\*(?=\s*+(?:[=:]|$))|\\(?=[A-Za-z])")
_ID_LINE = re.compile(r"^[ \t]*+(?:(?:student ?)?id|学号)[ \t]*+[=:：](.*)", re.IGNORECASE | re.MULTILINE)
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]).*|(?<!\S)%.*|(?<=[];])%.*")  # #DIV/0! is a value
_VALUE_START = re.compile(r"\s*+[-+\[\]().,;\d?]")
_NON_VALUE_LINE = re.compile(
    r"\(?\d{1,2}[.)]|\d{1,4}([-./])\d\d?\1\d{1,4}|[-=.+]++"
)  # item number, date, rule
_WORD = re.compile(r"[^\W\d]{2}")
_MAX_VALUE_LINES = 100
_ELEMENT_NAME = re.compile(r"(.{1,40}?)([ _]\d{1,3}(?:_\d{1,3})?|[(\[]\d{1,3}(?:, ?\d{1,3})?[)\]])")


class Entry(NamedTuple):
    """A name and its value, as they were typed."""

    name: str
    text: str


class Answers(NamedTuple):
    texts: dict[str, str]  # by question name; none is blank
    conflicts: dict[str, str]  # the differing texts of each question that was answered more than once
    unknown_names: list[str]


def find_declared_id(text: str) -> str:
    """Return the identifier on the line “id = …”, or "" if there is none."""
    match = _ID_LINE.search(text.replace("\r", "\n").removeprefix("\ufeff"))
    return clean_text(match[1]) if match else ""


def has_non_ascii_values(text: str) -> bool:
    """Return whether a line with a decimal number has a character other than ASCII, outside its comment."""
    lines = (_COMMENT.sub("", line) for line in text.splitlines())
    return any(not line.isascii() and re.search(r"\d[.,]\d", line) for line in lines)


def split_entries(text: str) -> list[Entry]:
    """Return each “name = value”. A value continues on the following lines that start like a number."""
    entries: list[tuple[str, list[str]]] = []
    is_open = False
    for line in _ID_LINE.sub("", "\n".join(text.translate(SIGN_TRANSLATION).splitlines())).splitlines():
        for part in _NEXT_ASSIGNMENT.split(_MARKDOWN.sub("", _COMMENT.sub("", line))):
            if match := _ASSIGNMENT.match(part):
                entries.append((match[1], [match[2]]))
                is_open = True
            elif is_open and _is_continuation(part, entries[-1][1]):
                entries[-1][1].append(part)
            elif part.strip():
                is_open = False
    return [Entry(name, "\n".join(lines).strip()) for name, lines in entries]


def _is_continuation(line: str, value_lines: Sequence[str]) -> bool:
    """Return whether `line` continues a value, as numbers, as another row in brackets or after “=”."""
    if len(value_lines) > _MAX_VALUE_LINES:
        return False
    if re.match(r"\s*+[=≈][^=]", line):
        return True
    if not _VALUE_START.match(line):
        return False
    value = "".join(value_lines)
    if value.count("[") > value.count("]"):
        return True
    if _WORD.search(line) or _NON_VALUE_LINE.fullmatch(line.strip()):
        return False
    return "]" not in value or is_blank_answer(value) or line.lstrip().startswith("[")


def _to_key(name: str) -> str:
    """Return a comparison key that is equal for Theta1_new, new Θ(1) and Theta_new1."""
    key = re.sub(r"[ .-]", "", normalize_name(name))
    return key.replace("new", "") + "new" * ("new" in key)


def _build_question_index(variant: Variant) -> dict[str, Question]:
    aliases = {_to_key(alias): question for question in variant.questions for alias in question.aliases}
    return aliases | {_to_key(question.name): question for question in variant.questions}


def match_entries(variant: Variant, entries: Iterable[Entry]) -> Answers:
    """Assign `entries` to questions. If z2 is not given, names such as z2_1 and z2(2) are its elements."""
    questions, answers = _build_question_index(variant), Answers({}, {}, [])
    entries_by_name: dict[str, list[Entry]] = {}
    elements_by_name: dict[str, list[Entry]] = {}
    for entry in entries:
        if question := questions.get(_to_key(entry.name)):
            entries_by_name.setdefault(question.name, []).extend([entry] * (not is_blank_answer(entry.text)))
        elif (match := _ELEMENT_NAME.fullmatch(entry.name)) and (
            question := questions.get(_to_key(match[1]))
        ):
            elements_by_name.setdefault(question.name, []).append(Entry(match[2], entry.text))
        else:
            answers.unknown_names.append(entry.name)
    for question in variant.questions:
        texts = _select_closest_spellings(question, entries_by_name.get(question.name, []))
        texts = texts or _join_elements(elements_by_name.get(question.name, []))
        if len(texts) > 1:
            texts = _select_distinct_texts(question, texts) or texts[-1:]
        if len(texts) > 1:
            answers.conflicts[question.name] = " | ".join(texts)
        elif texts:
            answers.texts[question.name] = texts[0]
    return answers


def _select_closest_spellings(question: Question, entries: Sequence[Entry]) -> list[str]:
    """Return the texts with the question's exact name, or else with its initial's case: δ2 is not Δ2."""
    exact_matches = [entry for entry in entries if entry.name == question.name]
    case_matches = [entry for entry in entries if entry.name[0].isupper() == question.name[0].isupper()]
    return list(dict.fromkeys(entry.text for entry in exact_matches or case_matches or entries))


def _join_elements(elements: Sequence[Entry]) -> list[str]:
    """Return one text of `elements`, whose names are subscripts, in index order; none if all are blank."""
    indexed_texts = {
        (tuple(map(int, re.findall(r"\d+", subscript))), extract_value_text(text[:MAX_ANSWER_LENGTH]))
        for subscript, text in elements
    }
    text = " ".join(text.rstrip(",;").replace(",", ".") or "?" for _index, text in sorted(indexed_texts))
    return [] if is_blank_answer(text) else [f"[{text}]"]


def _select_distinct_texts(question: Question, texts: Sequence[str]) -> list[str]:
    """Return the first readable text, and the first that differs from it by more than rounding."""
    selection: list[tuple[str, Array]] = []
    for text in texts:
        with suppress(InputError):  # a formula, whose value follows on another line
            value = parse_answer(question, text)[0]
            if not selection:
                selection.append((text, value))
            elif np.abs(value - selection[0][1]).max() > 0.001:
                return [selection[0][0], text]
    return [text for text, _value in selection]
