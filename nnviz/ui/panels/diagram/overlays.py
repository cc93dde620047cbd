"""Interactive additions to the diagram: resize buttons, unit previews and keyboard navigation."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

from nnviz.figures.diagram.layout import Layout
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.diagram.unit_maps import has_unit_maps, render_unit_maps
from nnviz.figures.images import render_weight_images
from nnviz.figures.shapes import Box, Circle, HitRegion, Image, Line, Math, Rect, Shape, Text
from nnviz.figures.theme import Theme
from nnviz.figures.typesetting import measure_text_width
from nnviz.i18n import _
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import format_number_markup
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.project.editing import can_resize
from nnviz.ui.actions import edits
from nnviz.ui.models.document import Document
from nnviz.ui.models.selection import NetworkElement


def build_resize_buttons(document: Document, layout: Layout, theme: Theme) -> Iterator[Shape]:
    def build_button(
        x: float, y: float, is_plus: bool, on_click: Callable[[], None], tooltip: str
    ) -> Iterator[Shape]:
        yield Circle(x, y, 8.5, theme.surface, theme.blend_with_surface(theme.muted, 0.45))
        yield Line(x - 4, y, x + 4, y, theme.muted, 1.3)
        if is_plus:
            yield Line(x, y - 4, x, y + 4, theme.muted, 1.3)
        yield HitRegion(Rect.from_center(x, y, 20), on_click, tooltip)

    for l, column in layout.columns.items():
        unit_count = layout.sizes[l - 1]
        if can_resize(document.project, l):
            if unit_count > 1 or 1 < l < len(layout.sizes):
                tooltip = _("Remove a unit") if unit_count > 1 else _("Remove this layer")
                yield from build_button(
                    column.x - 11,
                    35,
                    False,
                    partial(edits.remove_unit, document, Unit(l, unit_count)),
                    tooltip,
                )
            yield from build_button(
                column.x + 11, 35, True, partial(edits.add_unit, document, l), _("Add a unit")
            )
    label_text = _("+ layer")
    for l, (left, right) in enumerate(pairwise(layout.columns.values()), 1):
        x, add_layer, width = (
            (left.x + right.x) / 2,
            partial(edits.add_layer, document, l),
            measure_text_width(label_text, 11) + 16,
        )
        if right.x - left.x > width + 70:
            yield Box(Rect.from_center(x, 35, width, 18), theme.surface, theme.border, 9)
            yield Text(x, 35, label_text, theme.muted, 11)
            yield HitRegion(Rect.from_center(x, 35, width, 20), add_layer, _("Add a hidden layer here"))
        elif right.x - left.x > 60:
            yield Text(x, 15, "+", theme.muted, 14)
            yield HitRegion(Rect.from_center(x, 15, 18), add_layer, _("Add a hidden layer here"))


def build_unit_preview(scene: Scene, layout: Layout, unit: Unit) -> Iterator[Shape]:
    """Yield an enlarged activation map or weight image of `unit`, positioned beside it."""
    project, theme, centre, column = (
        scene.project,
        scene.theme,
        layout.get_unit_center(unit),
        layout.columns[unit.l],
    )
    if not (centre and unit.j and (column.is_tiled or has_unit_maps(project))):
        return
    image = (
        render_weight_images(project, [unit.j], theme)[0]
        if column.is_tiled
        else render_unit_maps(project, theme, {unit.l: [unit.j]}, 56)[unit.l][0]
    )
    image_size, margin = 150, column.r + 14
    x = (
        centre[0] + margin
        if centre[0] + margin + image_size < layout.width - 8
        else centre[0] - margin - image_size
    )
    rect = Rect(
        x, max(8, min(centre[1] - image_size / 2, layout.height - image_size - 34)), image_size, image_size
    )
    yield Box(rect._replace(h=image_size + 22).with_margin(5), theme.surface, theme.accent, 6)
    yield Image(rect, image)
    value = format_number_markup(scene.trace.get_activations(unit.l)[unit.j - 1, 0])
    yield Math(
        x + image_size / 2,
        rect.y + image_size + 14,
        f"{get_notation().format_markup(Symbol(Quantity.ACTIVATION, *unit))} = {value}",
        theme.text_color,
        15,
    )


def find_neighbor(sizes: Sequence[int], selection: NetworkElement, dx: int, dy: int) -> NetworkElement:
    """Return the target that an arrow key selects, starting from `selection`.

    `dx` (±1) moves between layers, alternating units and edges. `dy` (±1) moves within a layer.
    """
    if selection is None:
        return Unit(1, 1)
    first_index = get_notation().first_unit_index
    if isinstance(selection, Weight):
        l, j, i = selection
        if dx:
            return Unit(l + 1, j) if dx > 0 else Unit(l, max(first_index, i))
        row, i = divmod(
            ((j - 1) * (sizes[l - 1] + 1) + i + dy) % (sizes[l] * (sizes[l - 1] + 1)), sizes[l - 1] + 1
        )
        return Weight(l, row + 1, i)
    l, j = selection
    if dx > 0 and l < len(sizes):
        return Weight(l, max(1, min(j, sizes[l])), j)
    if dx < 0 and l > 1 and j:
        return Weight(l - 1, j, min(j, sizes[l - 2]))
    return Unit(l, max(int(l == len(sizes)), first_index, min(j + dy, sizes[l - 1])))
