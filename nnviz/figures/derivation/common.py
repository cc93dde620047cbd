"""What the derivation figures share: a minimum size, a heading and footnotes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from nnviz.figures.shapes import LEFT, Shape, Text
from nnviz.figures.theme import Theme
from nnviz.figures.typesetting import wrap_text
from nnviz.i18n import _
from nnviz.notation.number_format import format_number_markup
from nnviz.project.project import Project

MARGIN, MIN_WIDTH = 16, 700
_NOTE_FONT_SIZE, _NOTE_LINE_HEIGHT = 12, 17


class ResizableFigure(NamedTuple):
    """`draw(width, height)` fills any page that is at least as large as the minimum."""

    min_width: float
    min_height: float
    draw: Callable[[float, float], Iterable[Shape]]
    description: str  # for screen readers


def format_factor(value: float, digits: int = 4) -> str:
    """Return `value` as markup, in parentheses if it is negative."""
    markup = format_number_markup(value, digits)
    return f"({markup})" if value < 0 else markup


def list_mistake_notes(project: Project) -> list[str]:
    note = _("A classic mistake is switched on. This figure shows the correct derivatives.")
    return [note] if project.mistakes else []


def _wrap_notes(notes: Sequence[str], width: float) -> list[str]:
    return [line for note in notes for line in wrap_text(note, _NOTE_FONT_SIZE, round(width - 2 * MARGIN))]


def measure_notes_height(notes: Sequence[str], width: float) -> float:
    return _NOTE_LINE_HEIGHT * len(_wrap_notes(notes, width)) + 10


def draw_notes(notes: Sequence[str], top: float, width: float, theme: Theme) -> Iterator[Shape]:
    for index, line in enumerate(_wrap_notes(notes, width)):
        yield Text(MARGIN, top + _NOTE_LINE_HEIGHT * (index + 0.5), line, theme.muted, _NOTE_FONT_SIZE, LEFT)
