"""Reduce the courses' variable names, such as grads.W1, dJ_dW1 or nabla_w[0], to a common key."""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

from nnviz.notation.notation import Notation
from nnviz.notation.symbols import Quantity

_LIST_ELEMENT = re.compile(r"(.+)\[(-?\d{1,3})\]")
_LIST_STEMS = {"weights": "w", "biases": "b", "nablaw": "nablaw", "nablab": "nablab"}  # Nielsen's lists
_MATRIX_LIST_STEM = re.compile(r"(?:d|grads?)?(?:w|b|theta|)")
_DERIVATIVE_PREFIX = re.compile(r"^(?:d[jlc]d(?=[wbz])|grads(?=\d))")
_MATRIX_KEY = re.compile(r"((?:sum)?(?:d|grad|nabla|new)?[wb])(\d{1,2})([a-z]*)")


class AnswerKey(NamedTuple):
    """A normalized name, in which a matrix has its stored number. A list element counts from 0."""

    text: str
    is_list_element: bool = False


def normalize_name(name: str) -> str:
    """Convert D_1, D(1), D[1] and D⁽¹⁾ to d1, J(Θ) to j, and δ3 to delta3."""
    text = re.sub(r"\((θ|theta)\)|[_(){}\[\]^]", "", unicodedata.normalize("NFKC", name).casefold())
    return text.replace("θ", "theta").replace("δ", "delta").replace("ŷ", "yhat")


def parse_answer_names(names: Collection[str], notation: Notation, L: int) -> dict[str, AnswerKey]:
    """Return the key of each of `names`, for a network of `L` layers, the input layer included."""
    keys = {name: _parse_name(name, names, notation, L) for name in names}
    matches = {
        name: match
        for name, key in keys.items()
        if not key.is_list_element and (match := _MATRIX_KEY.fullmatch(key.text))
    }
    numbers = {int(match[2]) for match in matches.values()}
    # Nielsen numbers a matrix by its destination, so that he has no w1.
    has_destination_numbers = 1 not in numbers and (
        notation.matrix_layer_offset
        or any(m[1].startswith("nabla") and m[2] == str(L) for m in matches.values())
    )
    if has_destination_numbers:
        keys |= {name: AnswerKey(f"{m[1]}{int(m[2]) - 1}{m[3]}") for name, m in matches.items()}
    return keys


def _parse_name(name: str, names: Collection[str], notation: Notation, L: int) -> AnswerKey:
    container, _dot, leaf = name.rpartition(".")
    if element := _LIST_ELEMENT.fullmatch(leaf):
        stem, index = normalize_name(element[1]), int(element[2])
        stem = stem.removeprefix("delta") if stem.startswith("deltanabla") else stem
        has_first_element = f"{name.rpartition('[')[0]}[0]" in names
        if stem in _LIST_STEMS or (has_first_element and _MATRIX_LIST_STEM.fullmatch(stem)):
            stem = _LIST_STEMS.get(stem, stem).replace("grads", "grad")
            return AnswerKey(f"{stem}{max(0, L + index) if index < 0 else index + 1}", is_list_element=True)
    text = _DERIVATIVE_PREFIX.sub("d", normalize_name(leaf))
    if "grad" in container.casefold() and re.fullmatch(r"[wb]\d*", text):
        return AnswerKey("d" + text)
    course_keys = {notation.letters[Quantity.COST]: "j", notation.letters[Quantity.EXAMPLE_COUNT]: "m"}
    return AnswerKey(course_keys.get(leaf, text))  # L and n depend on the course
