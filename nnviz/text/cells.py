"""Parsing the text of a table cell as a number, a category or a missing value."""

import math
import re
import unicodedata

# Maps typographic dashes, spaces and full-width characters to ASCII. NFKC would also turn 10² into 102.
SIGN_TRANSLATION = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
    | dict.fromkeys("−–‐‑", "-")
    | dict.fromkeys("\xa0\u2009\u202f\u3000", " ")
    | dict.fromkeys("\ufeff\u200b\u200e\u200f\u202a\u202c\0\x1a", "")
)

MISSING_MARKERS = ("", "NA", "N/A", "NaN", "?", "NULL", "#N/A", "<NA>", "\\N")
_CASEFOLDED_MISSING_MARKERS = {word.casefold() for word in MISSING_MARKERS}
# Missing-value markers in a numeric column only. In a text column they can be categories.
NUMERIC_MISSING_MARKERS = {"-", "--", "—", ".", "none", "missing", "unknown", "n.a", "nil", "无"}

_INVISIBLE_PATTERN = re.compile(
    r"\x1b\[[\d;]*m|[\0-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u202a-\u202e\ufeff]"
)
_PLAIN_NUMBER_PATTERN = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")
_CURRENCY_PATTERN = re.compile(r"[$€£¥￥₹] ?| [$€£¥￥₹]")
_SPACE_GROUPED_PATTERN = re.compile(r"[+-]?\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?")
_AMBIGUOUS_NUMBER_PATTERN = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_COMMA_GROUPED_PATTERN = re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d+)?")
_POINT_GROUPED_PATTERN = re.compile(r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?")


def clean_text(text: str) -> str:
    """Return `text` in NFC form, without invisible characters and with whitespace collapsed."""
    if text.isascii() and text.isprintable():
        return " ".join(text.split())
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE_PATTERN.sub("", text)).split())


def to_category_key(text: str) -> str:
    """Return a comparison key for a category that ignores case, extra whitespace and a trailing period."""
    normalized = clean_text(unicodedata.normalize("NFKC", text)).casefold().replace("’", "'")
    return normalized.removesuffix(".") or normalized


def to_name_key(name: str) -> str:
    """Return a comparison key for a column name, equal for “Body Mass (g)” and “body_mass_g”."""
    return re.sub(r"[\s_()\[\]]|(?<=[^\W\d])[-.]", "", to_category_key(name))


def is_missing(text: str) -> bool:
    return clean_text(text).casefold() in _CASEFOLDED_MISSING_MARKERS


def is_ambiguous_number(text: str) -> bool:
    """Return whether the separator in `text` could be decimal or grouping, as in 1,234 or 1.234."""
    return bool(_AMBIGUOUS_NUMBER_PATTERN.fullmatch(_strip_number_format(text)))


def detect_decimal_separator(text: str) -> str | None:
    """Return the decimal separator that `text` implies, or None if `text` does not determine it."""
    stripped = _strip_number_format(text)
    if (
        is_ambiguous_number(stripped)
        or not ("," in stripped or "." in stripped)
        or parse_number(stripped, ".") is None
    ):
        return None
    if _COMMA_GROUPED_PATTERN.fullmatch(stripped):
        return "."
    return "," if "," in stripped or _POINT_GROUPED_PATTERN.fullmatch(stripped) else "."


def _strip_number_format(text: str) -> str:
    return _CURRENCY_PATTERN.sub("", clean_text(text).translate(SIGN_TRANSLATION)).lstrip("'").rstrip("% ")


def parse_number(text: str, decimal: str = ".") -> float | None:
    """Parse a spreadsheet-formatted number, or return None. `decimal` disambiguates 1,234 and 1.234."""
    if text[:1].isalpha():
        return None
    stripped = text if _PLAIN_NUMBER_PATTERN.fullmatch(text) else _strip_number_format(text)
    if stripped.startswith("(") and stripped.endswith(")"):  # accounting format for a negative number
        stripped = "-" + stripped[1:-1]
    elif stripped.endswith("-"):
        stripped = "-" + stripped[:-1]
    if _SPACE_GROUPED_PATTERN.fullmatch(stripped):
        stripped = re.sub("[ '’]", "", stripped)
    elif _AMBIGUOUS_NUMBER_PATTERN.fullmatch(stripped):
        stripped = stripped.replace("." if decimal == "," else ",", "")
    elif _COMMA_GROUPED_PATTERN.fullmatch(stripped):
        stripped = stripped.replace(",", "")
    elif _POINT_GROUPED_PATTERN.fullmatch(stripped):
        stripped = stripped.replace(".", "")
    stripped = stripped.replace(",", ".")
    if not _PLAIN_NUMBER_PATTERN.fullmatch(stripped) or not math.isfinite(number := float(stripped)):
        return None
    return number / 100 if text.rstrip().endswith(("%", "％")) else number
