"""Matching users' raw values to a model's column names, categories and numbers."""

import math
from collections.abc import Iterable, Sequence
from numbers import Real

import numpy as np

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.text.cells import is_missing, parse_number, to_category_key, to_name_key

_BOOLEANS = {"true": 1.0, "t": 1.0, "false": 0.0, "f": 0.0}


def parse_value(value: object) -> float | None:
    """Return `value` as a number: NaN if it is missing, 1 or 0 for a Boolean, None for other text."""
    if isinstance(value, Real | np.bool_):
        return float(value)
    text = str(value)
    if value is None or text == "NaT" or is_missing(text):
        return math.nan
    return _BOOLEANS.get(to_category_key(text), parse_number(text))


class CategoryIndex:
    """Finds a value among `names`: by exact text, then ignoring case and spacing, then by numeric value."""

    def __init__(self, names: Sequence[str]) -> None:
        pairs = list(enumerate(names))[::-1]  # so that the first of equal keys wins
        self._by_text = {name: index for index, name in pairs}
        self._by_key = {to_category_key(name): index for index, name in pairs}
        self._by_number = {number: i for i, name in pairs if (number := parse_value(name)) is not None}

    def find_index(self, value: object) -> int:
        """Return the index of `value`, or −1."""
        text = str(value)
        if (index := self._by_text.get(text, self._by_key.get(to_category_key(text)))) is not None:
            return index
        number = parse_value(value)
        return -1 if number is None else self._by_number.get(float(f"{number:.15g}"), -1)


def find_name_indices(expected: Sequence[str], available: Sequence[str]) -> list[int | None]:
    """Return the index in `available` of each `expected` name, or None. Ignores case and punctuation."""
    index_by_name = {name: index for index, name in enumerate(available)}
    expected_names = set(expected)
    index_by_key = {
        to_name_key(name): i for i, name in list(enumerate(available))[::-1] if name not in expected_names
    }
    return [
        index_by_name[name] if name in index_by_name else index_by_key.pop(to_name_key(name), None)
        for name in expected
    ]


def require_name_indices(expected: Sequence[str], available: Sequence[str]) -> list[int]:
    """Like `find_name_indices`, but raise `InputError` if a name is absent."""
    indices = find_name_indices(expected, available)
    if missing := [name for name, index in zip(expected, indices) if index is None]:
        raise InputError(
            _("The model needs columns that these data lack: {missing}. The data have: {names}.").format(
                missing=format_list(missing), names=format_list(available, 20)
            )
        )
    return [index for index in indices if index is not None]


def format_list(items: Iterable[object], max_count: int = 8) -> str:
    texts = [str(item) for item, _count in zip(items, range(max_count + 1))]
    return ", ".join(texts[:max_count]) + (", …" if len(texts) > max_count else "")
