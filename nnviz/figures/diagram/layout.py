"""Page positions of a network's units, edges and weight labels, and hit testing."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.figures.shapes import Rect
from nnviz.nn.parameters import Unit, Weight, count_weights

TOP_MARGIN, BOTTOM_MARGIN = 50, 32  # pixels for the layer titles and the legend
MIN_SPACING = 30
MIN_OUTPUT_SPACING, MAX_UNELIDED_OUTPUTS = 16, 10  # so that all ten digits are visible in a low diagram
LABEL_WIDTH, LABEL_HEIGHT = 40, 16
SYMBOL_WIDTH, SYMBOL_HEIGHT = 32, 23
BIAS_LABEL_WIDTH = 52
CAPTION_WIDTH = 130
MAX_TILES = 36


class Column(NamedTuple):
    """The geometry of one layer. `units` maps the index of each visible unit to its center."""

    x: float
    units: dict[int, tuple[float, float]]
    r: float
    spacing: float
    ellipsis_y: float | None = None  # y of the "⋮" that replaces elided units
    image_rect: Rect | None = None  # bounds of the image that replaces the input units
    is_tiled: bool = False  # units are drawn as images of their weights

    @property
    def is_compact(self) -> bool:
        """Whether the gap between units is too small for a caption."""
        return self.spacing - 2 * self.r < 20


class Edges(NamedTuple):
    """The visible edges of one Θ."""

    j: Array
    i: Array
    endpoints: Array  # x₁, y₁, x₂, y₂ for each


@dataclass(frozen=True)
class Layout:
    sizes: tuple[int, ...]
    width: int
    height: int
    margins: tuple[int, int]  # left and right, for the input and output names
    has_image_input: bool = False
    has_captions: bool = False  # captions go beside the units if the column is compact
    required_units: tuple[Unit, ...] = ()  # visible even if their layer is elided
    has_symbols: bool = False  # edge labels are symbols
    has_bias_units: bool = True  # if false, each bias is a short edge that starts beside its unit

    @cached_property
    def columns(self) -> dict[int, Column]:
        L, available_height = len(self.sizes), self.height - TOP_MARGIN - BOTTOM_MARGIN
        left, right = self.margins[0] + 30.0, self.width - self.margins[1] - 30.0
        if not self.has_image_input:
            padding = max(0.0, right - left - 300 * (L - 1)) / 2
            xs = np.linspace(left + padding, right - padding, L).tolist()
            max_radius = min(28.0, (xs[1] - xs[0]) * 0.24)
            return {l: self._build_column(l, x, available_height, max_radius) for l, x in enumerate(xs, 1)}
        side = min(0.17 * self.width, 0.5 * available_height)
        center_y = TOP_MARGIN + available_height / 2
        x = 20 + side / 2
        bias_units = {0: (x, center_y - side / 2 - 20)} if self.has_bias_units else {}
        image_column = Column(x, bias_units, 18, 0, image_rect=Rect.from_center(x, center_y, side))
        if L == 2:
            return {
                1: image_column,
                2: self._build_column(2, right, available_height, 24)._replace(is_tiled=True),
            }
        grid_size = min(available_height - 56, 0.38 * self.width * (1 if L == 3 else 0.8))
        tiled_column = self._build_tiled_column(side + 60 + grid_size / 2, center_y, grid_size)
        xs = np.linspace(tiled_column.x + grid_size / 2, right, L - 1).tolist()[1:]
        return {1: image_column, 2: tiled_column} | {
            l: self._build_column(l, x, available_height, 24) for l, x in enumerate(xs, 3)
        }

    def _build_column(self, l: int, x: float, available_height: float, max_radius: float) -> Column:
        first_index = int(l == len(self.sizes) or not self.has_bias_units)
        unit_indices: list[int | None] = list(range(first_index, self.sizes[l - 1] + 1))
        capacity = max(5, int(available_height // MIN_SPACING))
        if l == len(self.sizes):
            capacity = max(capacity, min(MAX_UNELIDED_OUTPUTS, int(available_height // MIN_OUTPUT_SPACING)))
        if len(unit_indices) > capacity:
            capacity = max(5, int(available_height // (MIN_SPACING + 8)))
            required_indices = (
                sorted(
                    {
                        j
                        for layer, j in self.required_units
                        if layer == l and j not in unit_indices[: capacity - 2]
                    }
                )
                or unit_indices[-1:]
            )
            unit_indices = [*unit_indices[: capacity - 1 - len(required_indices)], None, *required_indices]
        spacing = min(available_height / len(unit_indices), 124.0 if self.has_bias_units else 150.0)
        ys = (
            TOP_MARGIN + available_height / 2 + spacing * (k - (len(unit_indices) - 1) / 2)
            for k in range(len(unit_indices))
        )
        y_by_unit = dict(zip(unit_indices, ys))
        units = {j: (x, y) for j, y in y_by_unit.items() if j is not None}
        if self.has_captions and spacing >= 52:  # reduce the radius so that captions fit
            max_radius = min(max_radius, spacing / 2 - 10)
        return Column(x, units, max(4.0, min(max_radius, 0.42 * spacing)), spacing, y_by_unit.get(None))

    def _build_tiled_column(self, x: float, y: float, grid_size: float) -> Column:
        count = min(self.sizes[1], MAX_TILES)
        column_count = math.ceil(math.sqrt(count))
        row_count, tile_spacing = math.ceil(count / column_count), min(grid_size / column_count, 110.0)
        unit_indices = list(range(1, count + 1))
        unit_indices[-1] = next((j for l, j in self.required_units if l == 2 and j > count), count)
        units = {
            j: (
                x + tile_spacing * (k % column_count - (column_count - 1) / 2),
                y + tile_spacing * (k // column_count - (row_count - 1) / 2),
            )
            for k, j in enumerate(unit_indices)
        }
        bias_center = x + tile_spacing * (column_count - 1) / 2, y - tile_spacing * row_count / 2 - 14
        bias_units = {0: bias_center} if self.has_bias_units else {}
        return Column(x, bias_units | units, 0.45 * tile_spacing, tile_spacing, is_tiled=True)

    @cached_property
    def edges(self) -> dict[int, Edges]:
        edges = {}
        for l in range(1, len(self.sizes)):
            sources, targets = (
                {} if self.columns[l].image_rect else self.columns[l].units,
                self.columns[l + 1].units,
            )
            pairs = [(j, i, *start, *end) for j, end in targets.items() if j for i, start in sources.items()]
            if sources and not self.has_bias_units:
                pairs += [
                    (j, 0, *self._get_bias_position(Unit(l + 1, j)), *end) for j, end in targets.items()
                ]
            table = np.array(pairs).reshape(-1, 6)
            edges[l] = Edges(table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2:])
        return edges

    def is_bias_stub(self, weight: Weight) -> bool:
        return weight.i == 0 and not self.has_bias_units

    def _get_bias_position(self, unit: Unit) -> tuple[float, float]:
        """Return the start of the edge of the bias of `unit`: above it and to its left."""
        column = self.columns[unit.l]
        x, y = column.units[unit.j]
        if column.is_compact:
            return x - column.r - 8, y - 0.45 * column.spacing
        half_gap, top = column.spacing / 2 - column.r, y - column.r
        half_height = self.label_size[1] / 2
        start_y = max(TOP_MARGIN - 4 + half_height, top - min(17, half_gap))  # below the layer titles
        if start_y + half_height + 1 > top:  # the label fits only beside the unit
            return x - column.r - 19, start_y
        # In a narrow gap, start to the left of the caption of the unit above.
        return x - (0.8 * column.r + 5 if half_gap >= 23 else column.r + 8), start_y

    def get_start_offset(self, weight: Weight, gap: float) -> float:
        """Return the distance from the start of the edge of `weight` to `gap` beyond its source's outline."""
        return 0.0 if self.is_bias_stub(weight) else self.columns[weight.l].r + gap

    def get_label_rect(self, weight: Weight) -> Rect:
        """Return the area that is reserved for `weight`, which is a key of `labels`."""
        width, height = self.label_size
        is_wide = self.is_bias_stub(weight) and not self.has_symbols
        return Rect.from_center(*self.labels[weight], BIAS_LABEL_WIDTH if is_wide else width, height)

    @property
    def label_size(self) -> tuple[int, int]:
        return (SYMBOL_WIDTH, SYMBOL_HEIGHT) if self.has_symbols else (LABEL_WIDTH, LABEL_HEIGHT)

    @cached_property
    def labels(self) -> dict[Weight, tuple[float, float]]:
        """The positions of the edge labels, which overlap neither labels nor units.

        Values appear only if all those of a Θ fit. Symbols appear wherever they fit.
        """
        labels: dict[Weight, tuple[float, float]] = {}
        for l, edges in self.edges.items():
            if (
                0 < len(edges.j) <= 24
                and not self.columns[l].is_tiled
                and count_weights(self.sizes[l - 1 : l + 1]) == len(edges.j)
            ):
                start, end = self.columns[l], self.columns[l + 1]
                start_padding = CAPTION_WIDTH * (self.has_captions and l > 1 and start.is_compact)
                end_padding = CAPTION_WIDTH * (
                    self.has_captions and l + 1 == len(self.sizes) and end.is_compact
                )
                stub_indices = np.flatnonzero((edges.i == 0) & (not self.has_bias_units)).tolist()
                positions = _compute_label_positions(
                    edges.endpoints,
                    start.r + start_padding,
                    end.r + end_padding,
                    self.label_size,
                    {k: (edges.endpoints[k, 0] - 8, edges.endpoints[k, 1]) for k in stub_indices},
                )
                if self.has_symbols or len(positions) == len(edges.j):
                    labels |= {Weight(l, int(edges.j[k]), int(edges.i[k])): p for k, p in positions.items()}
        return labels

    def get_unit_center(self, unit: Unit) -> tuple[float, float] | None:
        return self.columns[unit.l].units.get(unit.j)

    def get_endpoints(self, weight: Weight) -> tuple[float, float, float, float] | None:
        start, end = (
            self.get_unit_center(Unit(weight.l, weight.i)),
            self.get_unit_center(Unit(weight.l + 1, weight.j)),
        )
        if end and self.is_bias_stub(weight):
            start = self._get_bias_position(Unit(weight.l + 1, weight.j))
        return (*start, *end) if start and end and not self.columns[weight.l].image_rect else None

    def get_label_position(self, weight: Weight) -> tuple[float, float] | None:
        """Return the label position of `weight`, or its hover position if it has no permanent label."""
        endpoints = self.get_endpoints(weight)
        if endpoints and self.is_bias_stub(weight):
            return endpoints[0] - 8, endpoints[1]
        return endpoints and self.labels.get(
            weight, (0.6 * endpoints[0] + 0.4 * endpoints[2], 0.6 * endpoints[1] + 0.4 * endpoints[3])
        )

    def hit_test(self, x: float, y: float) -> Unit | Weight | None:
        for l, column in self.columns.items():
            for j, (cx, cy) in column.units.items():
                if math.hypot(x - cx, y - cy) <= column.r * (1.2 if column.is_tiled else 1) + 2:
                    return Unit(l, j)
        for weight in self.labels:
            rect = self.get_label_rect(weight)
            if rect._replace(x=rect.x + 3, w=rect.w - 6).contains(x, y):
                return weight
        for l, column in self.columns.items() if not self.has_bias_units else ():
            for j in column.units if l > 1 and len(self.edges[l - 1].j) else ():
                if math.dist((x, y), self._get_bias_position(Unit(l, j))) <= 6:
                    return Weight(l - 1, j, 0)
        for l, edges in self.edges.items():
            distances = _compute_edge_distances(np.array([[x, y]]), edges.endpoints)[0]
            if len(distances) and distances.min() <= 6:
                return Weight(l, int(edges.j[distances.argmin()]), int(edges.i[distances.argmin()]))
        return None


@lru_cache(maxsize=8)
def intern_layout(layout: Layout) -> Layout:
    """Return a cached layout equal to `layout`, so that its cached properties are reused."""
    return layout


def _compute_edge_distances(points: Array, endpoints: Array) -> Array:
    """Return the distance from each point to each edge segment, with shape (points, edges)."""
    start, direction = endpoints[:, :2], endpoints[:, 2:] - endpoints[:, :2]
    offset = points[:, None] - start
    t = ((offset * direction).sum(axis=2) / np.maximum((direction**2).sum(axis=1), 1e-9)).clip(0, 1)
    return np.asarray(np.linalg.norm(offset - t[..., None] * direction, axis=2))


def _compute_label_positions(
    endpoints: Array,
    r_start: float,
    r_end: float,
    label_size: tuple[int, int],
    fixed_positions: dict[int, tuple[float, float]],
) -> dict[int, tuple[float, float]]:
    """Return a position on each edge, far from the other edges, by edge index, where a label fits.

    The result includes `fixed_positions`.
    """
    t, (width, height) = np.linspace(0.14, 0.86, 37)[:, None], label_size
    positions = dict(fixed_positions)
    for k, edge in enumerate(endpoints):
        if k in fixed_positions:
            continue
        points = edge[:2] + t * (edge[2:] - edge[:2])
        valid_mask = (points[:, 0] - edge[0] > r_start + width / 2) & (
            edge[2] - points[:, 0] > r_end + width / 2
        )
        offsets = np.abs(points[:, None] - np.reshape(list(positions.values()), (-1, 2)))
        valid_mask &= (offsets >= [width, height + 1]).any(axis=2).all(axis=1)
        min_distances = _compute_edge_distances(points, np.delete(endpoints, k, axis=0)).min(
            axis=1, initial=20.0
        )
        scores = np.where(
            valid_mask & (min_distances > (8 if len(endpoints) <= 12 else 13)),
            min_distances - 12 * np.abs(t[:, 0] - 0.34),
            -np.inf,
        )
        if scores.max() > -np.inf:
            x, y = points[scores.argmax()].tolist()
            positions[k] = x, y
    return positions
