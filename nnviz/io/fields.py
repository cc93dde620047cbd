"""Parsing of one typed field of an example."""

from collections.abc import Sequence

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.arrays.literals import parse_number
from nnviz.text.matching import CategoryIndex, format_list


def parse_field(text: str, categories: Sequence[str]) -> float:
    """Return the index of `text` in `categories`, or its numeric value if there are no `categories`."""
    if not categories:
        return parse_number(text)
    index = CategoryIndex(categories).find_index(text)
    if index < 0:
        raise InputError(
            _("“{text}” is not a value of this column. Write one of: {names}.").format(
                text=text.strip()[:40], names=format_list(categories)
            )
        )
    return float(index)
