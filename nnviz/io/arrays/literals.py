"""Parse and format numbers and matrices as typed, pasted or printed text."""

import math
import re
import unicodedata
from typing import Literal

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _, ngettext
from nnviz.io.arrays.containers import flatten_dicts, split_array_list
from nnviz.limits import check_cell_count
from nnviz.text.cells import SIGN_TRANSLATION

_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")
_POWER_OF_TEN = re.compile("×10(⁻?[⁰¹²³⁴-⁹]+)")
_DECIMALS = re.compile(r"[.,](\d+)(?:[eE]([+-]?\d{1,2})\b)?")
_NAME = re.compile(
    r"(?:^|(?<=[;,]))[ \t]*+([^\W\d][\w.{}⁽⁾^]*+(?:\(\w+\)|\[-?\d+\])?)[ \t]*+[=:≈]", re.MULTILINE
)
_PROMPT = re.compile(r"^[ \t]*+(?:>>>?|octave:\d+>|In \[\d+\]:)(.*)", re.MULTILINE)
_IGNORED_TEXT = re.compile(
    r"(?<!\S)%.*|(?<=[];])%.*|#(?![A-Z/0]+[!?]|N/A).*"  # comments, but not a spreadsheet's errors
    r"|^```.*|^Out\[\d+\]:|^sep=.$|^import .*|^Parameter containing:"
    r"|,\s*+(?:dtype|requires_grad|grad_fn|device|shape)=(?:\([^()]*+\)|[^,()]*+)",
    re.MULTILINE,
)
_ARRAY_CALL = re.compile(r"(?:\w+\.)*+(?:array|asarray|matrix|tensor)\((.*)\)", re.DOTALL)
_SCALAR = re.compile(r"(?:np|numpy)\.(?:float|int)\d+\(([^()]*+)\)")
_COLUMN_GROUP_HEADING = re.compile(
    r"Columns? \d+(?: (?:through|and) \d+)?:?|[列第]? ?\d+(?: [至到] \d+)? 列|列 \d+.*"
)
_SCALE_FACTOR = re.compile(r"(?<!\S)(\S+) +\*|Common scale factor is (\S+)")
_CAPTION = re.compile(r"Diagonal Matrix|\d+[×x]\d+ [a-z\d ]+")


def parse_number(text: str) -> float:
    """Parse a finite number with a decimal point or a decimal comma. It may be typeset, as 4.5×10⁻⁵."""
    e_notation = _POWER_OF_TEN.sub(lambda match: "e" + unicodedata.normalize("NFKC", match[1]), text)
    normalized = e_notation.translate(SIGN_TRANSLATION).strip()
    if _NUMBER.fullmatch(normalized) and math.isfinite(number := float(normalized.replace(",", "."))):
        return number
    raise InputError(
        _("“{text}” is not a number. Write one such as -30, 0.5 or 1e-3.").format(text=text.strip()[:40])
    )


def parse_matrix(text: str) -> Array:
    """Parse spreadsheet cells, or one matrix in Octave, MATLAB, Python or numpy syntax."""
    variables = parse_variables(text)
    if len(variables) > 1:
        raise InputError(
            _("This text holds several matrices: {names}. Give one at a time.").format(
                names=", ".join(name or "?" for name in variables)
            )
        )
    return next(iter(variables.values()))


def parse_variables(text: str) -> dict[str, Array]:
    """Parse each `name = value` as a matrix. An unnamed matrix has the key ""."""
    return {name: _parse_matrix_body(body) for name, body in _split_assignments(text).items()}


def parse_written_units(text: str) -> dict[str, float]:
    """Return the coarsest last-digit unit among each variable's decimal numbers: 0.0001 for `0.2990`."""
    return {
        name: max(10.0 ** (int(exponent or 0) - len(decimals)) for decimals, exponent in numbers)
        for name, body in _split_assignments(text).items()
        if (numbers := _DECIMALS.findall(body)) and not _SCALE_FACTOR.search(body)
    }


def list_variable_names(text: str) -> list[str]:
    """Return the names that `text` assigns to, without parsing their values."""
    return _NAME.findall(flatten_dicts(_IGNORED_TEXT.sub("", "\n".join(text.splitlines()))))


def _split_assignments(text: str) -> dict[str, str]:
    text = "\n".join(text.translate(SIGN_TRANSLATION).splitlines())
    text = _PROMPT.sub(lambda line: line[1] if "=" in line[1] else "", text)
    first, *names_and_bodies = _NAME.split(flatten_dicts(_IGNORED_TEXT.sub("", text)))
    bodies = {"": first} if first.strip() or not names_and_bodies else {}
    for name, body in zip(names_and_bodies[::2], names_and_bodies[1::2]):
        if name in bodies:
            _check_same_value(name, bodies[name], body)
        bodies |= split_array_list(name, body)
    return bodies


def _check_same_value(name: str, first_body: str, second_body: str) -> None:
    """Raise `InputError` if two values of `name` differ. A transcript has a typed and a printed value."""
    try:
        first, second = _parse_matrix_body(first_body), _parse_matrix_body(second_body)
    except InputError:  # an expression, followed by its printed value
        return
    if first.size != second.size or not np.allclose(first.ravel(), second.ravel(), 1e-4, 5e-5):
        raise InputError(
            _("“{name}” is given twice, with different values. Keep one, or join them in one matrix.").format(
                name=name
            )
        )


def format_matrix(matrix: Array, style: Literal["cells", "octave", "python"]) -> str:
    rows = [[format_exact_number(cell) for cell in row] for row in np.atleast_2d(matrix).tolist()]
    if style == "cells":
        return "\n".join("\t".join(row) for row in rows)
    if style == "octave":
        return "[" + "; ".join(" ".join(row) for row in rows) + "]"
    return "[" + ", ".join("[" + ", ".join(row) + "]" for row in rows) + "]"


def format_exact_number(number: float) -> str:
    """Return the shortest text that parses to exactly `number`."""
    return repr(float(number)).removesuffix(".0")


def _parse_matrix_body(body: str) -> Array:
    body = _SCALAR.sub(r"\1", body).rstrip(" \t\n;,").lstrip("\n")
    stripped = body.strip().removesuffix(".T").removesuffix("'").removesuffix(".")
    call = _ARRAY_CALL.fullmatch(stripped)
    inner = call[1].strip() if call else stripped
    if not (inner.startswith("[") and inner.endswith("]")):
        return _parse_printed_matrix(inner if call else body)
    matrix = _parse_rows(_split_bracketed_rows(inner[1:-1], is_python=bool(call)))
    return matrix if stripped == body.strip() else matrix.T


def _split_bracketed_rows(content: str, is_python: bool) -> list[list[str]]:
    if "[" not in content:
        content = re.sub(r"\.\.\.[ \t]*+\n", " ", content)  # Octave's continuation
    if "..." in content:
        raise InputError(_("Some numbers are left out where it says “...”. Print the whole matrix."))
    if "[" in content:
        segments = re.split(r"\[([^\[\]]*+)\]", content)
        for separator in segments[::2]:
            if separator.strip(" \t\n,;"):
                parse_number("[" + separator.strip())
        rows = segments[1::2]
    elif ";" not in content and (is_python or _is_wrapped(content.splitlines())):
        rows = [content]
    else:
        rows = re.split(r"[;\n]", content)
    return [re.split(r"\s*+,\s*+|\s++", row.strip().removesuffix(",").strip()) for row in rows if row.strip()]


def _is_wrapped(lines: list[str]) -> bool:
    """Return whether `lines` are one wrapped row: Python wraps after commas, numpy at 75 characters."""
    leading_lines = [line for line in lines if line.strip()][:-1]
    return all(line.rstrip().endswith(",") for line in leading_lines) or (
        all(57 <= len(line) <= 75 and "," not in line for line in leading_lines)
        and all(line.startswith(" ") for line in lines[1:])
    )


def _parse_printed_matrix(text: str) -> Array:
    """Parse rows without brackets, with an optional common scale factor and optional column groups."""
    scale, groups = 1.0, list[list[str]]([[]])
    for line in text.splitlines():
        stripped = line.strip()
        if factor := _SCALE_FACTOR.fullmatch(stripped):
            scale = parse_number(factor[1] or factor[2])
        elif _COLUMN_GROUP_HEADING.fullmatch(stripped):
            groups.append([])
        elif stripped.strip(",;\t") and not _CAPTION.fullmatch(stripped):
            groups[-1].append(re.sub(r'"([^"]*+)"', lambda cell: cell[1].replace(",", "."), line))
    parts = [_parse_rows(_split_cells(lines)) for lines in [lines for lines in groups if lines] or [[]]]
    _check_equal_lengths([len(part) for part in parts])
    with np.errstate(over="ignore"):
        matrix = np.hstack(parts) * scale
    parse_number(str(np.abs(matrix).max()))  # the factor may have overflowed
    return np.asarray(matrix)


def _split_cells(lines: list[str]) -> list[list[str]]:
    text = "\n".join(lines)
    if "\t" in text.strip():
        # An empty cell is an error, but leading tabs common to all rows are indentation.
        indent = min(len(line) - len(line.lstrip("\t")) for line in lines)
        return [line[indent:].rstrip().split("\t") for line in lines]
    lines = [line.strip().rstrip(";,") for line in lines]
    if any(";" in line for line in lines):
        if len(lines) > 1 or all(_NUMBER.fullmatch(cell.strip()) for cell in lines[0].split(";")):
            return [line.split(";") for line in lines]
        return _split_bracketed_rows(lines[0], is_python=False)
    token_rows = [line.split() for line in lines]
    if "," not in text:
        return token_rows
    if not all(_NUMBER.fullmatch(token) and token[-1] != "," for row in token_rows for token in row):
        return [line.split(",") for line in lines]
    if len(token_rows) > 1 and all(len(row) == 1 and "," in row[0] for row in token_rows):
        raise InputError(
            _(
                "“{text}” could be one number or two. Use a decimal point, or put a space after the comma."
            ).format(text=token_rows[0][0][:40])
        )
    return token_rows


def _parse_rows(rows: list[list[str]]) -> Array:
    if not any(rows):
        raise InputError(_("There are no numbers here. Give a matrix such as [-30 20 20; 10 -20 -20]."))
    check_cell_count(sum(map(len, rows)))
    numbers = [[parse_number(cell) for cell in row] for row in rows]
    _check_equal_lengths([len(row) for row in rows])
    return np.array(numbers)


def _check_equal_lengths(lengths: list[int]) -> None:
    for row, length in enumerate(lengths, 1):
        if length != lengths[0]:
            raise InputError(
                ngettext(
                    "Row {row} has {count} entry, where {needed} are expected. Make the rows equally long.",
                    "Row {row} has {count} entries, where {needed} are expected. Make the rows equally long.",
                    length,
                ).format(row=row, count=length, needed=lengths[0])
            )
