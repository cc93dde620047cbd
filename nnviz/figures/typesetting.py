"""Fonts and formula layout.

Formulas change in every frame and each number needs a hit region, so they are laid out directly, which
takes microseconds. Only subscripts, superscripts and fractions are supported.
"""

import re
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontDatabase, QFontMetricsF, QTextLayout

from nnviz.notation.markup import Fraction, Nodes, parse_markup
from nnviz.resources import get_resource_path

MATH_AXIS_EM = 0.26  # the height of a minus sign above the baseline, in ems
# Unicode has no superscript square brackets, so `to_plain_text` writes a layer number as ^[1].
_LAYER_SUPERSCRIPT_PATTERN = re.compile(r"\^(\[(?:\d+|[lL](?:[+−]\d+)?)\])")
_MATH_GLYPHS = (
    {chr(ord("a") + k): chr(0x1D44E + k) for k in range(26)}
    | {chr(ord("A") + k): chr(0x1D434 + k) for k in range(26)}
    | {chr(ord("α") + k): chr(0x1D6FC + k) for k in range(25)}
    | {"h": "ℎ", "∂": "𝜕", "Σ": "∑", "·": "\u2009⋅\u2009"}
)


@cache
def _load_font_families() -> tuple[str, str]:
    """Register the fonts and return the (text, math) family names. The math font ships with ziamath."""
    ziamath = find_spec("ziamath")
    assert ziamath and ziamath.origin
    files = [
        *sorted(get_resource_path("fonts").glob("*.otf")),
        Path(ziamath.origin).parent / "fonts/STIXTwoMath-Regular.ttf",
    ]
    names = [
        QFontDatabase.applicationFontFamilies(QFontDatabase.addApplicationFont(str(file))) for file in files
    ]
    for family in (
        names[0][0],
        names[-1][0],
    ):  # neither font has Chinese glyphs, and Qt's default fallback may be a calligraphic font
        QFont.insertSubstitutions(family, ["PingFang SC", "Microsoft YaHei UI", "Noto Sans CJK SC"])
    return names[0][0], names[-1][0]


@cache
def get_font(size: int, is_bold: bool = False, is_math: bool = False) -> QFont:
    new_font = QFont(_load_font_families()[is_math])
    new_font.setPixelSize(size)
    new_font.setWeight(QFont.Weight.DemiBold if is_bold else QFont.Weight.Normal)
    new_font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)  # widths independent of zoom
    new_font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    for feature in (
        "calt",
        "tnum",
    ):  # their glyphs cannot be copied out of a PDF, and calt turns -> into an arrow
        new_font.setFeature(QFont.Tag(feature), 0)
    return new_font


@cache
def _get_font_metrics(size: int, is_bold: bool, is_math: bool) -> QFontMetricsF:
    return QFontMetricsF(get_font(size, is_bold, is_math))


@lru_cache(maxsize=8192)
def measure_text_width(text: str, size: int, is_bold: bool = False, is_math: bool = False) -> float:
    return sum(
        _get_font_metrics(run_size, is_bold, is_math).horizontalAdvance(run_text)
        for run_text, run_size, _rise in split_text_runs(text, size)
    )


def split_text_runs(text: str, size: int) -> list[tuple[str, int, float]]:
    """Return (text, font size, height above the baseline) for the layer superscripts and the other parts."""
    if "^[" not in text:
        return [(text, size, 0.0)]
    return [
        (part, max(1, round(0.72 * size)), 0.36 * size) if index % 2 else (part, size, 0.0)
        for index, part in enumerate(_LAYER_SUPERSCRIPT_PATTERN.split(text))
        if part
    ]


@lru_cache(maxsize=4096)
def fit_font_size(text: str, size: int, max_width: float, is_bold: bool = False) -> int:
    """Return the largest font size from 1 to `size` at which `text` is at most `max_width` wide."""
    return max(1, min(size, int(size * max_width / (measure_text_width(text, size, is_bold) or 1))))


@lru_cache(maxsize=1024)
def elide_text(text: str, size: int, is_bold: bool, max_width: int) -> str:
    text = " ".join(text[:200].split())
    if "^[" in text and measure_text_width(text, size, is_bold) <= max_width:
        return text
    return _get_font_metrics(size, is_bold, False).elidedText(text, Qt.TextElideMode.ElideRight, max_width)


@lru_cache(maxsize=256)
def wrap_text(text: str, size: int, max_width: int) -> tuple[str, ...]:
    """Split `text` into lines of at most `max_width` pixels. Chinese can break between any characters."""
    layout, lines = QTextLayout(text, get_font(size)), []
    code_units = text.encode("utf-16-le", "replace")  # Qt's positions count UTF-16 code units
    layout.beginLayout()
    while (line := layout.createLine()).isValid():
        line.setLineWidth(max_width)
        start, end = 2 * line.textStart(), 2 * (line.textStart() + line.textLength())
        lines.append(code_units[start:end].decode("utf-16-le"))
    layout.endLayout()
    return tuple(lines)


class FormulaLayout(NamedTuple):
    """A formula's width, its runs (x, baseline, text, size) and its fraction bars (x, y, length)."""

    width: float
    runs: tuple[tuple[float, float, str, int], ...]
    bars: tuple[tuple[float, float, float], ...]


@lru_cache(maxsize=4096)
def typeset_formula(markup: str, size: int) -> FormulaLayout:
    return _typeset_nodes(parse_markup(markup), size)


def _typeset_nodes(nodes: Nodes, size: int) -> FormulaLayout:
    runs: list[tuple[float, float, str, int]] = []
    bars: list[tuple[float, float, float]] = []
    x, pending_text = 0.0, ""

    def flush_text() -> None:
        nonlocal x, pending_text
        if pending_text:
            runs.append((x, 0.0, pending_text, size))
            x, pending_text = x + measure_text_width(pending_text, size, is_math=True), ""

    def append_layout(part: FormulaLayout, dx: float, dy: float) -> None:
        runs.extend((px + dx, py + dy, text, s) for px, py, text, s in part.runs)
        bars.extend((px + dx, py + dy, length) for px, py, length in part.bars)

    for node in nodes:
        if isinstance(node, Fraction):
            flush_text()
            numerator, denominator = (_typeset_nodes(part, round(0.82 * size)) for part in node)
            length = max(numerator.width, denominator.width) + 0.25 * size
            has_scripts = any(
                run[1] for run in (*numerator.runs, *denominator.runs)
            )  # scripts need extra spacing
            append_layout(numerator, x + (length - numerator.width) / 2, -(0.46 + 0.08 * has_scripts) * size)
            append_layout(denominator, x + (length - denominator.width) / 2, (0.5 + 0.2 * has_scripts) * size)
            bars.append((x, -MATH_AXIS_EM * size, length))
            x += length + 0.08 * size
            continue
        pending_text += _MATH_GLYPHS.get(node.text, node.text)
        if node.subscript or node.superscript:
            flush_text()
            sub, sup = (
                _typeset_nodes(part, max(8, round(0.68 * size)))
                for part in (node.subscript, node.superscript)
            )
            append_layout(sub, x, (0.3 if node.superscript or node.text == "Σ" else 0.2) * size)
            append_layout(sup, x + 0.04 * size, -0.42 * size)
            x += max(sub.width, sup.width) + 0.07 * size
    flush_text()
    return FormulaLayout(x, tuple(runs), tuple(bars))
