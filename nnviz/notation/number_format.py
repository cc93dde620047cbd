"""Numbers as plain text and as markup."""

import re
from functools import lru_cache

from nnviz.notation.hidden_values import HIDDEN_TEXT, is_hidden
from nnviz.notation.markup import SUPERSCRIPTS

_E_NOTATION = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?)e([+-]\d+)(?![A-Za-z\d])", re.ASCII)
_TO_SUPERSCRIPT = str.maketrans(SUPERSCRIPTS | {"-": "⁻"})


def typeset_exponents(text: str) -> str:
    """Replace each number in E notation in `text`, such as 4.5e-05, by its typeset form, 4.5×10⁻⁵."""
    return _E_NOTATION.sub(
        lambda match: f"{match[1]}×10{str(int(match[2])).translate(_TO_SUPERSCRIPT)}", text
    )


def format_number(value: float, digits: int = 4) -> str:
    """Format `value` for display with `digits` significant digits, such as −0.25 or 4.5×10⁻⁵."""
    return HIDDEN_TEXT if is_hidden(value) else _format_text(value, digits)


@lru_cache(maxsize=2048)
def _format_text(value: float, digits: int) -> str:
    return typeset_exponents(_round_to_digits(value, digits)).replace("-", "−")


def _round_to_digits(value: float, digits: int) -> str:
    """Return `value` in float() syntax with `digits` significant digits.

    With `digits` >= 4, a value that would round to ±1 gets up to seven digits.
    """
    text = f"{value + 0.0:.{digits}g}"
    while digits >= 4 and digits < 7 and text in ("1", "-1") and abs(value) != 1:
        digits += 1
        text = f"{value:.{digits}g}"
    if "e+" in text and abs(value) < 1e5:
        text = f"{value:.0f}"
    return text


def format_compact_number(value: float) -> str:
    """Format `value` in about five characters, for an edge or neuron label."""
    magnitude = abs(value)
    return format_number(value, 3 if magnitude >= 1 else 2 if magnitude >= 0.01 else 1)


def format_number_markup(value: float, digits: int = 4) -> str:
    """Return `format_number(value, digits)` as markup, with the exponent as a power of ten."""
    return HIDDEN_TEXT if is_hidden(value) else _format_markup(value, digits)


@lru_cache(maxsize=2048)
def _format_markup(value: float, digits: int) -> str:
    markup = _E_NOTATION.sub(
        lambda match: f"{match[1]}×10^{{{int(match[2])}}}", _round_to_digits(value, digits)
    )
    return markup.replace("-", "−")


def format_cost(J: float) -> str:
    """Format `J` with six decimals, or with a power of ten outside [1e-3, 1e6)."""
    if is_hidden(J):
        return HIDDEN_TEXT
    return f"{J:.6f}" if 1e-3 <= J < 1e6 or J == 0 else typeset_exponents(f"{J:.4e}")


def format_full_number(value: float) -> str:
    """Format `value` for a tooltip, with all the digits that identify it."""
    return HIDDEN_TEXT if is_hidden(value) else typeset_exponents(repr(float(value)))
