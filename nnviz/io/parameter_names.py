"""Recognize the names of separate weights and biases, such as W1 and b1."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

type Role = Literal["weights", "biases"]

_NAME_PATTERN = re.compile(
    r"(?:.*[-_. ])?(?:(?P<weights>w|weights?)|b|bias(?:es)?)[ _^]*[\[({]*(?P<number>\d{0,3})[\])}]*",
    re.IGNORECASE,
)
_GRADIENT_PREFIX = re.compile(r"(?:grad|nabla|delta|d[_.]|dj_)", re.IGNORECASE)


def parse_parameter_name(name: str) -> tuple[Role, int | None] | None:
    """Return the role and the layer number in `W1`, `b_2`, `weights[0]` or `model_W1`, or None."""
    match = _NAME_PATTERN.fullmatch(unicodedata.normalize("NFKC", name))
    if not match or _GRADIENT_PREFIX.match(name):
        return None
    return "weights" if match["weights"] else "biases", int(match["number"]) if match["number"] else None


def has_separate_biases(names: Iterable[str]) -> bool:
    """Return whether `names` include both a W and a b."""
    return len({parsed[0] for name in names if (parsed := parse_parameter_name(name))}) == 2
