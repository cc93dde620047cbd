"""The editable table of β and γ of a batch normalization."""

from collections.abc import Iterator

from nnviz.figures.diagram.scene import Scene
from nnviz.figures.shapes import RIGHT, Math, Rect, Shape, Text
from nnviz.i18n import _
from nnviz.nn.parameters import Weight
from nnviz.notation.grid import create_grid
from nnviz.ui.panels.weights.table import ThetaTable


class NormalizationTable(ThetaTable):
    """A row for each channel or unit, in every notation."""

    def _set_scene(self, scene: Scene) -> None:
        self.scene, self.values = scene, scene.edge_values[self.l]
        self.grid = create_grid(self.notation, scene.trace.architecture, self.l)

    def _get_inner_rect(self, weight: Weight, rect: Rect) -> Rect:
        return rect.with_margin(-1)

    def get_header_text(self, section: int, is_horizontal: bool) -> str:
        if is_horizontal:
            return "βγ"[section]
        has_maps = len(self.scene.trace.architecture.shapes[self.l]) == 3
        return (_("channel {number}") if has_maps else _("unit {number}")).format(number=section + 1)

    def build_header_shapes(self, section: int, is_horizontal: bool, rect: Rect) -> Iterator[Shape]:
        text, y = self.get_header_text(section, is_horizontal), rect.y + rect.h / 2
        if is_horizontal:
            yield Math(rect.x + rect.w / 2, y, text, self.theme.muted, 15)
        else:
            yield Text(rect.w - 6, y, text, self.theme.muted, 11, RIGHT)
