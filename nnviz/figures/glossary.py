"""The glossary's table, and the highlight of an entry's objects on the network diagram."""

from collections.abc import Iterator, Mapping

from nnviz.figures.diagram.layout import Layout
from nnviz.figures.diagram.neurons import draw_unit_outline
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.shapes import HAIRLINE, LEFT, RIGHT, Box, HitRegion, Line, Math, Rect, Shape, Text
from nnviz.figures.theme import Theme
from nnviz.figures.typesetting import typeset_formula
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.notations import Notation, get_notation
from nnviz.project.glossary_keys import GLOSSARY_KEYS
from nnviz.steps.glossary import GlossaryEntry

ROW_HEIGHT, MIN_WIDTH = 27, 290
TABLE_HEIGHT = ROW_HEIGHT * len(GLOSSARY_KEYS)
HALO_ALPHA = "50"  # hexadecimal; the edge and its label remain visible through the halo
MAX_WIDE_EDGES = 40  # per layer; more are drawn as hairlines


def draw_glossary(
    entries: Mapping[str, GlossaryEntry],
    current_key: str,
    rect: Rect,
    theme: Theme,
    notation: Notation | None = None,
) -> Iterator[Shape]:
    """Draw one row for each of `entries`. Hit regions target their keys."""
    notation = notation or get_notation()
    symbols = {key: notation.format_markup(entry.symbol) for key, entry in entries.items()}
    symbol_width = max(54, *(typeset_formula(symbol, 16).width + 10 for symbol in symbols.values()))
    for index, (key, entry) in enumerate(entries.items()):
        row_rect = Rect(rect.x, rect.y + index * rect.h / len(entries), rect.w, rect.h / len(entries))
        y, is_current = row_rect.y + row_rect.h / 2, key == current_key
        if is_current:
            yield Box(row_rect, theme.blend_with_surface(theme.accent, 0.14), None, 6)
        color = theme.accent if is_current else theme.text_color
        max_width = round(rect.w - symbol_width - 12 - typeset_formula(entry.value, 13).width)
        yield Math(rect.x + symbol_width / 2, y, symbols[key], color, 16)
        yield Text(rect.x + symbol_width + 2, y, entry.meaning, color, 12, LEFT, max_width=max_width)
        yield Math(
            rect.x + rect.w - 6, y, entry.value, theme.accent if is_current else theme.muted, 13, RIGHT
        )
        yield HitRegion(row_rect, key, entry.meaning)


def draw_entry_highlight(entry: GlossaryEntry, scene: Scene, layout: Layout) -> Iterator[Shape]:
    """Draw the visible units and edges that `entry` denotes in the accent colour."""
    accent = scene.theme.accent
    for l, edges in layout.edges.items():
        weights = [Weight(l, j, i) for j, i in zip(edges.j.tolist(), edges.i.tolist())]
        is_sparse = sum(map(entry.includes_weight, weights)) <= MAX_WIDE_EDGES
        color, width = (f"#{HALO_ALPHA}{accent[1:]}", 13.0) if is_sparse else (accent, HAIRLINE)
        for weight, (x1, y1, x2, y2) in zip(weights, edges.endpoints.tolist()):
            if entry.includes_weight(weight):
                yield _draw_edge(layout, weight, complex(x1, y1), complex(x2, y2), color, width)
    for l, column in layout.columns.items():
        if column.image_rect and entry.includes_unit(Unit(l, 1)):
            yield Box(column.image_rect.with_margin(3), None, accent, 4, 3.5)
        for j in column.units:
            # A tile is the image of its unit's weights, which have no edges.
            is_tile_included = column.is_tiled and j > 0 and entry.includes_weight(Weight(l - 1, j, 1))
            if is_tile_included or entry.includes_unit(Unit(l, j)):
                yield from draw_unit_outline(scene, layout, Unit(l, j), accent, 3.5)


def _draw_edge(
    layout: Layout, weight: Weight, start: complex, end: complex, color: str, width: float
) -> Line:
    """Draw the edge from center `start` to center `end`, between the borders of its units."""
    direction = (end - start) / abs(end - start)
    start += direction * layout.get_start_offset(weight, 2)
    end -= direction * (layout.columns[weight.l + 1].r + 2)
    return Line(start.real, start.imag, end.real, end.imag, color, width)
