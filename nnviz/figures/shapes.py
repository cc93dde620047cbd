"""Drawing primitives. The y axis points down, and sizes are in logical pixels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from nnviz.arrays import Array
from nnviz.figures.theme import Color

LEFT, CENTER, RIGHT = 0.0, 0.5, 1.0
HAIRLINE = 0.0  # pen width for one device pixel; four times faster to draw than other widths


class Rect(NamedTuple):
    x: float
    y: float
    w: float
    h: float

    @classmethod
    def from_center(cls, x: float, y: float, w: float, h: float | None = None) -> Rect:
        h = w if h is None else h
        return cls(x - w / 2, y - h / 2, w, h)

    def contains(self, x: float, y: float) -> bool:
        return self.x <= x <= self.x + self.w and self.y <= y <= self.y + self.h

    def intersects(self, other: Rect) -> bool:
        x, y, w, h = other
        return self.x < x + w and x < self.x + self.w and self.y < y + h and y < self.y + self.h

    def fit_aspect_ratio(self, width: float, height: float) -> Rect:
        """Return the largest centered rectangle inside this one with the ratio `width` : `height`."""
        if width * self.h == height * self.w:
            return self
        scale = min(self.w / width, self.h / height)
        return Rect.from_center(self.x + self.w / 2, self.y + self.h / 2, scale * width, scale * height)

    def with_margin(self, margin: float) -> Rect:
        return Rect(self.x - margin, self.y - margin, self.w + 2 * margin, self.h + 2 * margin)


class Line(NamedTuple):
    x1: float
    y1: float
    x2: float
    y2: float
    color: Color
    width: float = 1.0
    is_dashed: bool = False


class Path(NamedTuple):
    points: Array | Sequence[tuple[float, float]]
    color: Color | None
    width: float = 1.0
    fill: Color | None = None
    is_dashed: bool = False


class Circle(NamedTuple):
    x: float
    y: float
    r: float
    fill: Color | None
    stroke: Color | None = None
    width: float = 1.0


class Box(NamedTuple):
    rect: Rect
    fill: Color | None
    stroke: Color | None = None
    radius: float = 0.0
    width: float = 1.0


class Dots(NamedTuple):
    """Identical markers, one at each row of `points` (n × 2)."""

    points: Array
    r: float
    fill: Color
    stroke: Color
    is_square: bool = False


class Text(NamedTuple):
    """Plain text, never parsed as markup. `y` is its vertical center; it is elided to `max_width`."""

    x: float
    y: float
    text: str
    color: Color
    size: int = 12
    align: float = CENTER
    is_bold: bool = False
    max_width: int | None = None


class Math(NamedTuple):
    """A formula in `notation.markup` syntax. `y` is the math axis, on which minus signs lie."""

    x: float
    y: float
    markup: str
    color: Color
    size: int = 16
    align: float = CENTER


class Image(NamedTuple):
    rect: Rect
    pixels: Array  # rows × columns of 0xAARRGGBB
    is_smooth: bool = True


class HitRegion(NamedTuple):
    """An invisible rectangle that maps hover and click positions to `target`."""

    rect: Rect
    target: Any = None
    tooltip: str = ""


class Group(NamedTuple):
    """Shapes that a view may cache as an image while `key` is unchanged.

    `key[0]` determines their geometry. While it is unchanged, a view under load may show a stale image.
    """

    key: tuple[Any, ...]
    build_shapes: Callable[[], Iterable[Shape]]
    bounds: Rect | None = None  # bounding box of the shapes; None means the entire page


Shape = Line | Path | Circle | Box | Dots | Text | Math | Image | HitRegion | Group


def flatten_shapes(shapes: Iterable[Shape]) -> Iterator[Shape]:
    for shape in shapes:
        if isinstance(shape, Group):
            yield from flatten_shapes(shape.build_shapes())
        else:
            yield shape


def draw_arrow(x1: float, y1: float, x2: float, y2: float, color: Color, width: float = 1.3) -> list[Shape]:
    tip, direction = complex(x2, y2), complex(x2 - x1, y2 - y1)
    head_vector = (4 + 2 * width) * direction / (abs(direction) or 1)
    head = [(p.real, p.imag) for p in (tip, tip - head_vector * (1 + 0.45j), tip - head_vector * (1 - 0.45j))]
    return [
        Line(x1, y1, (tip - head_vector).real, (tip - head_vector).imag, color, width),
        Path(head, None, fill=color),
    ]
