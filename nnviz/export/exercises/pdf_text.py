"""Make the Chinese text of a PDF file searchable.

Qt maps each glyph to the lowest code point that has it. Fonts share a glyph between an ideograph and its
radical, so a name with 马 (U+9A6C) would be extracted with ⻢ (U+2EE2), and a search would not find it.
"""

import mmap
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from PySide6.QtGui import QTextLayout

from nnviz.figures.typesetting import get_font

_RADICALS, _IDEOGRAPHS = range(0x2E80, 0x2FD6), range(0x4E00, 0xA000)
_UNICODE_MAP = re.compile(rb"beginbfrange\n[<>\[\]0-9A-Fa-f\s]*endbfrange")


@cache
def _get_glyph(character: str) -> tuple[object, ...]:
    layout = QTextLayout(character, get_font(13))
    layout.beginLayout()
    layout.createLine()
    layout.endLayout()
    return tuple((run.rawFont().familyName(), *run.glyphIndexes()) for run in layout.glyphRuns())


@cache
def _get_radicals_by_glyph() -> dict[tuple[object, ...], int]:
    return {_get_glyph(chr(code_point)): code_point for code_point in reversed(_RADICALS)}


def restore_ideographs(path: Path, characters: Iterable[str]) -> None:
    """In the ToUnicode maps of `path`, replace each radical that has the glyph of one of `characters`."""
    replacements = {
        b"<%04X>" % radical: b"<%04X>" % ord(character)
        for character in sorted(characters)
        if ord(character) in _IDEOGRAPHS and (radical := _get_radicals_by_glyph().get(_get_glyph(character)))
    }
    if not replacements:
        return
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        for start, end in [match.span() for match in _UNICODE_MAP.finditer(content)]:
            content[start:end] = re.sub(
                rb"<\w{4}>", lambda code: replacements.get(code[0].upper(), code[0]), content[start:end]
            )
