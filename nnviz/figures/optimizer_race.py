"""The optimizers' paths on the cost surface, and the table of their costs."""

from collections.abc import Iterator, Sequence

from nnviz.analysis.optimizer_race import OptimizerPath
from nnviz.figures.axes import Axes
from nnviz.figures.shapes import LEFT, RIGHT, Circle, Path, Rect, Shape, Text
from nnviz.figures.theme import Color, Theme
from nnviz.i18n import _
from nnviz.nn.optimizers import OPTIMIZERS
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import Quantity

_ROW_HEIGHT = 13
RACE_TABLE_HEIGHT = 6 * _ROW_HEIGHT + 2


def _list_colors(theme: Theme) -> list[Color]:
    return [theme.text_color, *theme.class_colors[:4]]


def draw_race_paths(axes: Axes, paths: Sequence[OptimizerPath], step: int, theme: Theme) -> Iterator[Shape]:
    """Draw each of `paths` up to `step`."""
    heads = []
    for path, color in reversed(list(zip(paths, _list_colors(theme)))):
        x, y = path.points[: step + 1].T
        points = axes.to_page(x.clip(*axes.x_range), y.clip(*axes.y_range))
        yield Path(points, color, 1.5)
        heads.append(Circle(float(points[-1, 0]), float(points[-1, 1]), 4, color, theme.surface))
    yield Circle(*axes.to_page_point(*paths[0].points[0]), 4, theme.surface, theme.text_color, 1.5)
    yield from heads


def draw_race_table(
    rect: Rect, paths: Sequence[OptimizerPath], step: int, m: int, theme: Theme
) -> Iterator[Shape]:
    """Draw each optimizer's α, and its J at `step`. The lowest J is bold. `m` counts the training rows."""
    notation, width = get_notation(), min(rect.w, 300)
    left, y = rect.x + (rect.w - width) / 2, rect.y + _ROW_HEIGHT / 2
    alpha_x, cost_x = left + 0.68 * width, left + width
    yield Text(left + 13, y, _("step {number}").format(number=step), theme.muted, 10, LEFT)
    yield Text(alpha_x, y, notation.format_text(Quantity.LEARNING_RATE), theme.muted, 11, RIGHT)
    yield Text(cost_x, y, notation.format_text(Quantity.COST), theme.muted, 11, RIGHT)
    lowest_cost = min((path.costs[step] for path in paths if step < len(path.costs)), default=None)
    for path, color in zip(paths, _list_colors(theme)):
        y += _ROW_HEIGHT
        cost = float(path.costs[step]) if step < len(path.costs) else None
        alpha = path.settings.alpha * notation.get_scale(Quantity.LEARNING_RATE, m, path.settings)
        yield Circle(left + 4, y, 4, color)
        yield Text(left + 13, y, _(OPTIMIZERS[path.settings.optimizer].title), theme.text_color, 11, LEFT)
        yield Text(alpha_x, y, format_number(alpha), theme.muted, 11, RIGHT)
        cost_text = _("diverged") if cost is None else format_number(cost, 5)
        yield Text(cost_x, y, cost_text, theme.text_color, 11, RIGHT, bool(step and cost == lowest_cost))
