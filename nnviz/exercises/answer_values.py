"""Parse the text of one answer as students type it, and format values for them."""

import re

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.exercises.variant import Question
from nnviz.i18n import _, ngettext
from nnviz.io.arrays.literals import parse_matrix
from nnviz.text.cells import SIGN_TRANSLATION

MAX_ANSWER_LENGTH = 4000
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])([-+]?\d+),(\d+)(?![\d.]|,\d)")
_FRACTION = re.compile(r"(?<![\d./])(\d+(?:\.\d+)?) ?/ ?([1-9]\d*)(?![\d./])")
_UNSPACED_DECIMAL_COMMA = re.compile(r"(?<![\d.])(\d),(\d{2,}+)(?!\.)")  # as in 0,625,0,401
_KEYWORD_ARGUMENT = re.compile(r",\s*+(?:dtype|requires_grad|grad_fn|device)=[^,()]*+")
# A delimited comment may contain “=” and digits. Without a delimiter, it may contain neither.
_DELIMITED_COMMENT = re.compile(
    r"""(?<=[\d\]])(?:
        \s++\((?=[^\W\d]|[=≈])[^()]*+\)
        | \s*+(?://|--(?!\s*+\d)|<-|←).*+
        | (?:\s*+[,;]|\.\s)\s*+(?![^()]*+\))[^\W\d]{2}[^\[\]\n]*+  # but not a function's next argument
    )\s*+$""",
    re.VERBOSE,
)
_TRAILING_WORDS = re.compile(r"(?<=[\d\]])\s++(?:[^\W\d]{2}|[✓✔])[^\d\[\]]*+$")
_LEADING_PLACEHOLDER = re.compile(r"^(?:\[[?\s;]++\]|\?|~)\s*+")
_TRAILING_PERIODS = re.compile(r"(?<=\d)(?:\.{3}|…)(?![ \t]*+\n)|(?<=\d)[.。]$|(?<=\])。$")
_SPACED_MINUS = re.compile(r"-[ ]++(?=\d)")
_SEMICOLON_IN_ROW = re.compile(r";(?=[^\[\]]*+\])")
_TRANSPOSE_MARK = re.compile(r"(?:\^T|ᵀ|’|′|T)$")
_TO_SQUARE_BRACKETS = str.maketrans("({【⟨<)}】⟩>、—|", "[[[[[]]]]],-;")
_GROUPED_INTEGER = re.compile(r"\d{1,3}(?:[ ,.'’]\d{3})+")


def is_blank_answer(text: str) -> bool:
    """Return whether `text` holds only the placeholders of a blank answer file."""
    return not re.sub(r"[\s\[\]();,?_×]", "", text)


def extract_value_text(text: str) -> str:
    """Return `text` without formulas, comments and a leftover placeholder: 0.62 of “g(z) = 0.62 (y = 1)”."""
    text = _DELIMITED_COMMENT.sub("", _KEYWORD_ARGUMENT.sub("", text.translate(SIGN_TRANSLATION)))
    text = _TRAILING_WORDS.sub("", re.split("[=≈]", text)[-1].strip())
    return _TRAILING_PERIODS.sub("", _LEADING_PLACEHOLDER.sub("", text))


def parse_answer(question: Question, text: str) -> list[Array]:
    """Return each reading of `text` that has the shape of `question`, most likely first.

    Raise `InputError` if there is none.
    """
    if len(text) > MAX_ANSWER_LENGTH:
        raise InputError(_("The answer is longer than {limit:,} characters.").format(limit=MAX_ANSWER_LENGTH))
    text = extract_value_text(text)
    if question.is_shape:
        text = re.sub(r"[x×*X]|by", " ", text)
    elif not question.rounding_count and not question.shape and _GROUPED_INTEGER.fullmatch(text):
        return [
            np.asarray(float(re.sub(r"\D", "", text))),
            *_parse_readings(question, text, is_optional=True),
        ]
    return _parse_readings(question, text)


def _parse_readings(question: Question, text: str, *, is_optional: bool = False) -> list[Array]:
    if "array(" not in text and "tensor(" not in text and "np." not in text:
        text = _TRANSPOSE_MARK.sub("'", text.translate(_TO_SQUARE_BRACKETS))
    if question.expected.size > 1 or text.startswith(("-", "[-")):  # otherwise “1 - 0.6” is a subtraction
        text = _SPACED_MINUS.sub("-", text)
    if text.count("[") > 1:
        text = _SEMICOLON_IN_ROW.sub(" ", text)
    spellings = [_DECIMAL_COMMA.sub(r"\1.\2", text), text]
    if question.rounding_count:
        spellings.append(_UNSPACED_DECIMAL_COMMA.sub(r"\1.\2", text))
    if question.shape and text.count("[") != 1:  # bare entries, or one pair of brackets for each row
        spellings += [f"[{spelling}]" for spelling in spellings]
    matrices, errors = [], []
    for spelling in dict.fromkeys(spellings):
        try:
            matrices.append(parse_matrix(_FRACTION.sub(_evaluate_fraction, spelling)))
        except InputError as error:
            errors.append(error)
    readings = [reading for matrix in matrices for reading in _fit_shape(question, matrix)]
    readings += [reading for matrix in matrices for reading in _drop_bias_entry(question, matrix)]
    if readings or is_optional:
        return readings
    if not matrices:
        raise errors[0]
    raise InputError(
        _("Expected {expected}, but found {actual}.").format(
            expected=describe_shape(question.shape), actual=describe_shape(matrices[0].squeeze().shape)
        )
    )


def _evaluate_fraction(match: re.Match[str]) -> str:
    return repr(float(match[1]) / float(match[2]))


def _fit_shape(question: Question, matrix: Array) -> list[Array]:
    """Return `matrix` in the question's shape. It may be transposed unless it is square, or be unrolled."""
    shape = question.shape
    if matrix.size != question.expected.size:
        return []
    if matrix.shape == shape:
        return [matrix]
    if 1 in matrix.shape:
        return [matrix.reshape(shape), matrix.reshape(shape, order="F")]
    return [matrix.T] if matrix.T.shape == shape else []


def _drop_bias_entry(question: Question, matrix: Array) -> list[Array]:
    is_vector = 1 in matrix.shape and matrix.size == question.expected.size + 1
    if is_vector and (question.bias_entry == "any" or (question.bias_entry == "one" and matrix.flat[0] == 1)):
        return [matrix.ravel()[1:]]
    return []


def describe_shape(shape: tuple[int, ...]) -> str:
    if len(shape) == 2:
        return _("a {0}×{1} matrix").format(*shape)
    count = shape[0] if shape else 1
    return ngettext("{count} number", "{count} numbers", count).format(count=count)


def format_answer(question: Question, value: Array, decimals: int = 4) -> str:
    """Format `value` in the syntax of an answer file, such as [0.6225 0.4013]."""
    rows = [
        [f"{round(number, decimals) + 0.0:.12g}" for number in row] for row in np.atleast_2d(value).tolist()
    ]
    return _join_entries(question, rows)


def format_placeholder(question: Question) -> str:
    """Return the question's shape with a question mark for each number, such as [? ?; ? ?]."""
    return _join_entries(question, [["?"] * len(row) for row in np.atleast_2d(question.expected)])


def _join_entries(question: Question, rows: list[list[str]]) -> str:
    if question.is_shape:
        return " × ".join(rows[0])
    text = "; ".join(" ".join(row) for row in rows)
    return f"[{text}]" if question.expected.size > 1 else text
