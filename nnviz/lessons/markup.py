"""Localize lesson text, and parse it into paragraphs, formulas and control names."""

import re
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from nnviz.i18n import _, get_language

LocalizedText = str | dict[str, str]  # a string, or a string per language code

FORMULA_SIZE_PIXELS = 15  # per em; visually matches the 13 px text font
MAX_FORMULA_LENGTH = 400
# As in Pandoc, a formula has no space just inside its dollars, so that “$5 or $6” stays text.
_MARKUP_PATTERN = re.compile(
    r"\\\$|\$(?! )(?P<formula>(?:\\.|[^$\\])+)(?<! )\$(?![0-9])|\[\[(?P<control>[^][]+)\]\]"
)
# A sign after an opening bracket, a comma, a relation or an operator. ziamath would space it as binary.
_UNARY_SIGN_PATTERN = re.compile(r"((?:[(\[,=<>]|\\(?:approx|[lgn]eq?|times|cdot|to))\s*)([-+])")
_CJK_CHARACTER = "[\u2e80-\u9fff\uff00-\uffef]"


class TextSpan(NamedTuple):
    kind: Literal["text", "formula", "control"]
    text: str


class Formula(NamedTuple):
    """A formula as black SVG, with its extent in pixels from the start of its baseline."""

    svg: str
    width: float
    ascent: float
    descent: float


def localize_text(localized_text: LocalizedText) -> str:
    """Return the text in the current language, or else in English, or else the first non-empty one."""
    if isinstance(localized_text, str):
        return localized_text
    return (
        localized_text.get(get_language())
        or localized_text.get("en")
        or next(filter(None, localized_text.values()), "")
    )


def list_translations(localized_text: LocalizedText) -> list[str]:
    return [localized_text] if isinstance(localized_text, str) else list(localized_text.values())


def parse_paragraphs(text: str) -> list[list[TextSpan]]:
    """Split `text` at blank lines. Other line breaks become spaces, or are removed between CJK characters."""
    blocks = (
        re.sub(rf"(?<={_CJK_CHARACTER})\n(?={_CJK_CHARACTER})", "", block)
        for block in re.split(r"\n[ \t\r]*\n", text)
    )
    return [_parse_spans(" ".join(block.split())) for block in blocks if block.strip()]


def _parse_spans(text: str) -> list[TextSpan]:
    spans, offset = [], 0
    for match in _MARKUP_PATTERN.finditer(text):
        spans.append(TextSpan("text", text[offset : match.start()]))
        if match["formula"]:
            spans.append(TextSpan("formula", match["formula"]))
        else:
            spans.append(TextSpan("control", match["control"]) if match["control"] else TextSpan("text", "$"))
        offset = match.end()
    return [span for span in (*spans, TextSpan("text", text[offset:])) if span.text]


def replace_spans(
    text: str, replace_text: Callable[[str], str], replace_formula: Callable[[str], str]
) -> str:
    """Apply the functions to the prose and to the formulas of `text`. Control names are kept."""
    parts, offset = [], 0
    for match in _MARKUP_PATTERN.finditer(text):
        parts.append(replace_text(text[offset : match.start()]))
        parts.append(f"${replace_formula(match['formula'])}$" if match["formula"] else match[0])
        offset = match.end()
    return "".join([*parts, replace_text(text[offset:])])


def translate_control_name(english_name: str) -> str:
    """Return the translated label of a button or menu. Menu names are looked up with their "&" mnemonic."""
    name = _(english_name) if _(english_name) != english_name else _("&" + english_name).removeprefix("&")
    return re.sub(r"\(&.\)", "", name)


def typeset_formulas(sources: Iterable[str]) -> dict[str, Formula | None]:
    """Map each source to its formula, or None on failure. Run in a child process: ziamath loads in 0.3 s."""
    return {source: _typeset_formula(source) for source in sources}


def _typeset_formula(source: str) -> Formula | None:
    import ziamath

    if len(source) > MAX_FORMULA_LENGTH or re.search(_CJK_CHARACTER, source):  # its font has no Chinese
        return None
    ziamath.config.svg2 = False  # Qt cannot draw SVG 2's symbols
    try:
        drawing = ziamath.Latex(
            _UNARY_SIGN_PATTERN.sub(r"\1{\2}", source), size=FORMULA_SIZE_PIXELS, inline=True
        )
        _left, top, width, height = map(float, drawing.svgxml().get("viewBox").split())
        svg = drawing.svg()
    except Exception:  # ziamath and its parser raise many exception types
        return None
    return Formula(svg, width, -top, top + height) if 0 < width < 2000 and 0 < height < 300 else None
