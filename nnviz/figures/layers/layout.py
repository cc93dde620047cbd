"""The geometry of the layer diagram, and its hit testing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache
from itertools import product

from nnviz.figures.shapes import Rect
from nnviz.nn.layers import Shape
from nnviz.nn.parameters import Unit, Weight
from nnviz.steps.windows import Region, locate_unit

HEADER_HEIGHT, FOOTER_HEIGHT, SIDE_MARGIN = 46, 36, 10
MIN_COLUMN_WIDTH, MIN_GAP, TILE_GAP = 74, 26, 4
MIN_TILE_SIDE, MAX_VISIBLE_MAPS = 22, 48
BARS_WIDTH, MAX_BAR_COUNT = 112, 16
MAX_STRIP_WIDTH, LABELED_CELL_SIZE = 66, (46, 24)


class ColumnKind(Enum):
    MAPS = auto()  # a tile for each visible channel
    PICTURE = auto()  # one tile for all three colour channels
    STRIP = auto()  # one tile, with the units in columns of `row_count` cells
    BARS = auto()  # one tile, with a row for each unit


@dataclass(frozen=True)
class Column:
    kind: ColumnKind
    shape: Shape  # as the network stores it
    is_transposed: bool
    rect: Rect  # the bounds of `tiles` and `stack`
    tiles: tuple[Rect, ...]
    row_count: int = 0
    stack: Rect | None = None  # stands for the maps that have no tile
    first_channel: int = 0

    @property
    def x(self) -> float:
        return self.rect.x + self.rect.w / 2

    @property
    def width(self) -> float:
        """The width with the labels above and below."""
        return max(self.rect.w, MIN_COLUMN_WIDTH)

    @property
    def channels(self) -> range:
        """The channel in each of `tiles`."""
        return range(self.first_channel, self.first_channel + len(self.tiles))

    @property
    def grid_size(self) -> tuple[int, int]:
        """The rows and columns of cells in a tile."""
        if len(self.shape) == 1:
            return self.row_count, -(-self.shape[0] // self.row_count)
        return (self.shape[2], self.shape[1]) if self.is_transposed else (self.shape[1], self.shape[2])

    def get_tile(self, channel: int) -> Rect | None:
        if self.kind is not ColumnKind.MAPS:
            return self.tiles[0]
        return self.tiles[channel - self.first_channel] if channel in self.channels else None

    def get_region_rect(self, tile: Rect, region: Region) -> Rect:
        rows, columns = region[::-1] if self.is_transposed and len(self.shape) == 3 else region
        dy, dx = tile.h / self.grid_size[0], tile.w / self.grid_size[1]
        return Rect(tile.x + columns.start * dx, tile.y + rows.start * dy, len(columns) * dx, len(rows) * dy)

    def get_unit_rect(self, j: int) -> Rect | None:
        channel, row, column = locate_unit(self.shape, j)
        if len(self.shape) == 1:
            column, row = divmod(channel, self.row_count)
        tile = self.get_tile(channel) if j else None
        return tile and self.get_region_rect(tile, Region(range(row, row + 1), range(column, column + 1)))

    def find_unit_number(self, x: float, y: float) -> int | None:
        row_count, column_count = self.grid_size
        for channel, tile in zip(self.channels, self.tiles):
            if tile.contains(x, y):
                row = min(int((y - tile.y) / tile.h * row_count), row_count - 1)
                column = min(int((x - tile.x) / tile.w * column_count), column_count - 1)
                is_column_major = self.is_transposed or len(self.shape) == 1
                offset = column * row_count + row if is_column_major else row * column_count + column
                j = 1 + channel * row_count * column_count + offset
                return j if j <= math.prod(self.shape) else None
        return None

    def move_by(self, dx: float, dy: float) -> Column:
        def move_rect(rect: Rect) -> Rect:
            return rect._replace(x=rect.x + dx, y=rect.y + dy)

        stack = self.stack and move_rect(self.stack)
        return replace(self, rect=move_rect(self.rect), tiles=tuple(map(move_rect, self.tiles)), stack=stack)


@dataclass(frozen=True, eq=False)
class LayerLayout:
    width: int
    height: int
    columns: dict[int, Column]
    target_column: Column | None  # shows y beside an output of feature maps
    detail_rect: Rect  # for the arithmetic of one unit

    @property
    def bottom(self) -> float:
        """The lower edge of the tallest column."""
        return max(column.rect.y + column.rect.h for column in self.columns.values())

    def get_unit_center(self, unit: Unit) -> tuple[float, float] | None:
        rect = self.columns[unit.l].get_unit_rect(unit.j)
        return rect and (rect.x + rect.w / 2, rect.y + rect.h / 2)

    def get_label_position(self, weight: Weight) -> tuple[float, float]:
        """Return the middle of the arrow that stands for the matrix of `weight`."""
        left, right = self.columns[weight.l].rect, self.columns[weight.l + 1].rect
        return (left.x + left.w + right.x) / 2, left.y + left.h / 2

    def hit_test(self, x: float, y: float) -> Unit | None:
        for l, column in (*self.columns.items(), (len(self.columns), self.target_column)):
            if column and column.rect.contains(x, y) and (j := column.find_unit_number(x, y)):
                return Unit(l, j)
        return None


def get_min_width(shapes: Sequence[Shape]) -> int:
    """Return the width below which the columns of `shapes` would overlap."""
    last_width = BARS_WIDTH if len(shapes[-1]) == 1 else 2 * MIN_COLUMN_WIDTH + MIN_GAP
    return 2 * SIDE_MARGIN + (len(shapes) - 1) * (MIN_COLUMN_WIDTH + MIN_GAP) + last_width


def compute_page_scale(shapes: Sequence[Shape], width: float, height: float) -> float:
    """Return the zoom factor at which the diagram fills `width` × `height`. It is below 1 if it must be."""
    min_width = get_min_width(shapes)
    return max(min(width / max(720, min_width), height / 430), min(1.0, width / min_width, height / 380))


def get_detail_height(page_height: float) -> int:
    return round(min(150, max(124, 0.3 * page_height)))


@lru_cache(maxsize=16)
def compute_layer_layout(
    shapes: tuple[Shape, ...], is_transposed: bool, width: int, height: int, page: tuple[int, int] | None
) -> LayerLayout:
    """Lay out a column for each of `shapes`. `page` is the (layer, channel) of a map that must be visible."""
    L, detail_height = len(shapes), get_detail_height(height)
    content_height = max(60, height - HEADER_HEIGHT - FOOTER_HEIGHT - detail_height)
    all_shapes = (*shapes, shapes[-1]) if len(shapes[-1]) == 3 else shapes
    max_side = max((max(shape[1:]) for shape in shapes if len(shape) == 3), default=1)
    # Large tiles come first. Maps are folded only if tiles of the minimum size do not fit.
    sides = [content_height * 0.94**k for k in range(60) if content_height * 0.94**k >= 2 * MIN_TILE_SIDE]
    for side, max_grid_columns in (*product(sides, [6]), *product([2 * MIN_TILE_SIDE], [4, 3, 2, 1])):
        columns = [
            _create_vector_column(shape, content_height, is_output=l == L)
            if len(shape) == 1
            else _create_map_column(
                shape,
                is_transposed,
                max(MIN_TILE_SIDE, side * (max(shape[1:]) / max_side) ** 0.45),
                content_height,
                max_grid_columns,
                page[1] if page and page[0] == min(l, L) else 0,
                is_input=l == 1,
            )
            for l, shape in enumerate(all_shapes, 1)
        ]
        free_width = width - 2 * SIDE_MARGIN - sum(column.width for column in columns)
        is_complete = all(not column.stack or column.shape[0] > MAX_VISIBLE_MAPS for column in columns)
        if free_width >= MIN_GAP * (len(columns) - 1) and (is_complete or side < 2.2 * MIN_TILE_SIDE):
            break
    gap = min(110, free_width / (len(columns) - 1))
    x, placed_columns = SIDE_MARGIN + (free_width - gap * (len(columns) - 1)) / 2, []
    for column in columns:
        dx, dy = x + (column.width - column.rect.w) / 2, HEADER_HEIGHT + (content_height - column.rect.h) / 2
        placed_columns.append(column.move_by(round(dx), round(dy)))
        x += column.width + gap
    return LayerLayout(
        width,
        height,
        dict(enumerate(placed_columns[:L], 1)),
        placed_columns[L] if len(columns) > L else None,
        Rect(0, height - detail_height, width, detail_height),
    )


def _create_vector_column(shape: Shape, height: float, *, is_output: bool) -> Column:
    (count,), (cell_width, cell_height) = shape, LABELED_CELL_SIZE
    if is_output and count <= MAX_BAR_COUNT:
        kind, row_count, size = ColumnKind.BARS, count, (BARS_WIDTH, min(height, 26 * count))
    elif 14 * count <= height:
        kind, row_count, size = ColumnKind.STRIP, count, (cell_width, min(height, cell_height * count))
    else:
        column_count = max(1, min(math.ceil(7 * count / height), round((count / 3) ** 0.5)))
        kind, row_count = ColumnKind.STRIP, -(-count // column_count)
        size = min(MAX_STRIP_WIDTH, 14 * column_count), height
    rect = Rect(0, 0, *size)
    return Column(kind, shape, False, rect, (rect,), row_count)


def _create_map_column(
    shape: Shape,
    is_transposed: bool,
    side: float,
    height: float,
    max_grid_columns: int,
    required_channel: int,
    *,
    is_input: bool,
) -> Column:
    is_picture = is_input and shape[0] == 3
    count = 1 if is_picture else shape[0]
    if count == 1:  # a single map has the room to be larger
        side = max(side, min(height, MIN_COLUMN_WIDTH, 1.7 * side))
    map_height, map_width = shape[:0:-1] if is_transposed else shape[1:]
    tile_width, tile_height = (max(6, int(side * size / max(shape[1:]))) for size in (map_width, map_height))
    max_row_count = max(2, int((height + TILE_GAP) // (tile_height + TILE_GAP)))
    slot_count = min(count, MAX_VISIBLE_MAPS, max_row_count * max_grid_columns)
    column_count = -(-slot_count // max_row_count)
    row_count = -(-slot_count // column_count)
    dx, dy = tile_width + TILE_GAP, tile_height + TILE_GAP
    slots = [
        Rect(k % column_count * dx, k // column_count * dy, tile_width, tile_height)
        for k in range(slot_count)
    ]
    stack = slots.pop() if slot_count < count else None
    # The channels are shown in pages. The last page ends at the last channel.
    first_channel = min(required_channel - required_channel % len(slots), count - len(slots))
    rect = Rect(0, 0, column_count * dx - TILE_GAP, row_count * dy - TILE_GAP)
    kind = ColumnKind.PICTURE if is_picture else ColumnKind.MAPS
    return Column(kind, shape, is_transposed, rect, tuple(slots), stack=stack, first_channel=first_channel)
