"""The chain rule: a graph from one weight to the cost, above a table of its paths.

Each factor in the table is directly below the edge that it belongs to.
"""

from collections.abc import Iterator
from itertools import accumulate, pairwise

from nnviz.figures.derivation.common import (
    MARGIN,
    MIN_WIDTH,
    ResizableFigure,
    draw_notes,
    format_factor,
    list_mistake_notes,
    measure_notes_height,
)
from nnviz.figures.shapes import (
    LEFT,
    RIGHT,
    Box,
    Circle,
    HitRegion,
    Line,
    Math,
    Rect,
    Shape,
    Text,
    draw_arrow,
)
from nnviz.figures.theme import Theme
from nnviz.figures.typesetting import typeset_formula
from nnviz.i18n import _, ngettext
from nnviz.nn.parameters import get_flat_index
from nnviz.notation.notations import Notation
from nnviz.notation.number_format import format_number_markup
from nnviz.notation.symbols import Expression, Quantity
from nnviz.project.evaluation import Evaluation
from nnviz.project.project import Project
from nnviz.steps.derivation.chain_rule import ChainRule
from nnviz.steps.derivation.local_derivatives import format_example_error

MAX_DRAWN_NODES = 4  # per stage
_NODE_HEIGHT, _NODE_PITCH, _ROW_HEIGHT, _HEADING_HEIGHT = 46, 72, 23, 40
_TABLE_HEADER_HEIGHT, _SUMMARY_ROW_HEIGHT = 52, 42


def _format_change(value: float) -> str:
    return ("+" if value > 0 else "") + format_number_markup(value, 3)


def _measure_markup(markup: str, size: int) -> float:
    return typeset_formula(markup, size).width


class ChainRuleFigure:
    """`evaluation`, if given, adds the step from this example's cost to J. The example must be part of it."""

    def __init__(
        self,
        chain: ChainRule,
        project: Project,
        evaluation: Evaluation | None,
        path_index: int,
        theme: Theme,
        notation: Notation,
    ) -> None:
        self.chain, self.project, self.theme, self.notation = chain, project, theme, notation
        self.path_index = min(path_index, len(chain.paths) - 1)
        self.path = chain.paths[self.path_index]
        self.progress = 1.0  # the fraction of the stages that the nudge has reached
        self.drawn_nodes = [self._select_nodes(index) for index in range(len(chain.stages))]
        self.folded_count = chain.path_count - len(chain.paths)
        self.summary = list(self._list_summary_rows(None if project.mistakes else evaluation))
        self.notes = list_mistake_notes(project)
        if not chain.has_output_stage:
            note = _("The output activation and the cost are one step here, with derivative {error}.")
            self.notes.append(note.format(error=format_example_error(notation)))
        self.node_widths = [
            max(54, *(_measure_markup(format_number_markup(stage.values[k]), 13) + 12 for k in nodes))
            for stage, nodes in zip(chain.stages, self.drawn_nodes)
        ]
        self.gap_widths = [self._measure_gap(index) for index in range(1, len(chain.stages))]
        # The last column also holds the products, which extend to the right of its node.
        product_width = max(_measure_markup(format_number_markup(path.product), 15) for path in chain.paths)
        self.right_padding = max(0, product_width + 28 - self.node_widths[-1]) + 6
        self.natural_width = 2 * MARGIN + 6 + sum(self.node_widths + self.gap_widths) + self.right_padding
        self.slot_count = max(map(len, self.drawn_nodes))
        self.has_folded_nodes = any(len(stage.values) > MAX_DRAWN_NODES for stage in chain.stages)

    def create_figure(self) -> ResizableFigure:
        width = max(MIN_WIDTH, self.natural_width)
        graph_height = _NODE_PITCH * max(self.slot_count, 2) + 14 * self.has_folded_nodes
        description = " ".join(f"{label}: {self.notation.format_text(row)}." for label, row in self.summary)
        height = _HEADING_HEIGHT + graph_height + self._measure_lower_height(width)
        return ResizableFigure(width, height, self.draw_shapes, description)

    def _select_nodes(self, stage_index: int) -> list[int]:
        """Return the nodes to draw: that of the highlighted path, and then those of the other paths."""
        node_count = len(self.chain.stages[stage_index].values)
        path_nodes = [path.node_indices[stage_index] for path in (self.path, *self.chain.paths)]
        candidates = dict.fromkeys([*path_nodes, *range(min(node_count, MAX_DRAWN_NODES))])
        return sorted(list(candidates)[: MAX_DRAWN_NODES - (node_count > MAX_DRAWN_NODES)])

    def _list_edges(self, stage_index: int) -> Iterator[tuple[int, int, float]]:
        """Yield (source, destination, derivative) for the drawn edges that end in stage `stage_index`."""
        jacobian = self.chain.stages[stage_index].jacobian
        for source in self.drawn_nodes[stage_index - 1]:
            for destination in self.drawn_nodes[stage_index]:
                if jacobian.ndim == 2:
                    yield source, destination, float(jacobian[destination, source])
                elif source == destination:
                    yield source, destination, float(jacobian[source])

    def _has_crossing_edges(self, stage_index: int) -> bool:
        jacobian = self.chain.stages[stage_index].jacobian
        return jacobian.ndim == 2 and min(jacobian.shape) > 1

    def _measure_gap(self, stage_index: int) -> float:
        derivatives = [edge[2] for edge in self._list_edges(stage_index)]
        derivatives += [path.factors[stage_index - 1] for path in self.chain.paths]
        label_width = max(_measure_markup(format_number_markup(value, 3), 13) for value in derivatives)
        return 2 * label_width + 28 if self._has_crossing_edges(stage_index) else max(56, label_width + 26)

    def _measure_lower_height(self, width: float) -> float:
        table_height = _TABLE_HEADER_HEIGHT + _ROW_HEIGHT * (len(self.chain.paths) + bool(self.folded_count))
        summary_height = _SUMMARY_ROW_HEIGHT * len(self.summary)
        return table_height + 10 + summary_height + measure_notes_height(self.notes, width)

    def _list_summary_rows(self, evaluation: Evaluation | None) -> Iterator[tuple[str, Expression]]:
        chain, cost = self.chain, Quantity.EXAMPLE_COST
        weight, gradient = chain.stages[0].symbol, format_number_markup(chain.path_sum)
        yield _("The sum of all paths is the gradient"), rt"\frac{{∂{cost}}}{{∂{weight}}} = {gradient}"
        predicted = format_number_markup(chain.path_sum * chain.nudge)
        measured = format_number_markup(chain.stages[-1].changes[0])
        yield (
            _("Gradient × nudge predicts the measured change, {change}").format(
                change=self.notation.format_text(measured)
            ),
            f"{format_factor(chain.path_sum)} × {format_factor(chain.nudge)} = {predicted}",
        )
        if evaluation:
            index, m = get_flat_index(chain.weight, self.project.network.sizes), self.project.data.m
            Delta, D = float(evaluation.Delta[index]), float(evaluation.D[index])
            terms = rf"\frac{{1}}{{{m}}} ({gradient} + {format_factor(Delta - chain.path_sum)})"
            label, terms = (
                (_("@cost averages this example and the others"), terms)
                if m > 1
                else (_("@cost is the cost of the only example"), gradient)
            )
            has_penalty = bool(self.project.settings.lam and chain.weight.i)
            if has_penalty:
                label, terms = (
                    _("@cost averages the examples and adds the penalty"),
                    f"{terms} + {format_factor(D - Delta / m)}",
                )
            total = f" = {format_number_markup(D)}" * (m > 1 or has_penalty)
            yield label, rt"\frac{{∂{Quantity.COST}}}{{∂{weight}}} = {terms}{total}"

    def draw_shapes(self, width: float, height: float) -> Iterator[Shape]:
        theme, stages = self.theme, self.chain.stages
        extra_gap = (width - self.natural_width) / len(self.gap_widths)
        pitches = (node + gap + extra_gap for node, gap in zip(self.node_widths, self.gap_widths))
        lefts = list(accumulate(pitches, initial=MARGIN + 6.0))
        available_height = height - _HEADING_HEIGHT - self._measure_lower_height(width)
        graph_height = min(available_height, 100 * max(self.slot_count, 2))
        pitch = (graph_height - 14 * self.has_folded_nodes) / max(self.slot_count, 2)
        top = _HEADING_HEIGHT + (available_height - graph_height) / 3
        center_y = top + pitch * max(self.slot_count, 2) / 2 - 14
        rects = [
            {
                node: Rect(
                    left, center_y + pitch * (slot - (len(nodes) - 1) / 2) - 23, node_width, _NODE_HEIGHT
                )
                for slot, node in enumerate(nodes)
            }
            for left, node_width, nodes in zip(lefts, self.node_widths, self.drawn_nodes)
        ]
        heading = _("Each edge shows its local derivative. Below each node is its change after the nudge.")
        yield Text(MARGIN, 16, heading, theme.muted, 12, LEFT)
        for stage_index in range(1, len(stages)):
            yield from self._draw_edges(stage_index, rects[stage_index - 1], rects[stage_index])
        for stage_index, stage_rects in enumerate(rects):
            yield from self._draw_nodes(stage_index, stage_rects)
        yield from self._draw_table(lefts, top + graph_height, width)

    def _draw_edges(
        self, stage_index: int, sources: dict[int, Rect], destinations: dict[int, Rect]
    ) -> Iterator[Shape]:
        theme, is_crossing = self.theme, self._has_crossing_edges(stage_index)
        highlighted_edge = self.path.node_indices[stage_index - 1 : stage_index + 1]
        pulse_fraction = self.progress * (len(self.chain.stages) - 1) - (stage_index - 1)
        labels: list[Shape] = []
        for source, destination, derivative in sorted(
            self._list_edges(stage_index), key=lambda edge: edge[:2] == highlighted_edge
        ):
            start, end = sources[source], destinations[destination]
            x, y = start.x + start.w, start.y + start.h / 2
            dx, dy = end.x - x, end.y - start.y
            is_highlighted = (source, destination) == highlighted_edge
            color = theme.accent if is_highlighted else theme.blend_with_surface(theme.muted, 0.5)
            yield from draw_arrow(x, y, x + dx, y + dy, color, 1.9 if is_highlighted else 1.0)
            if 0 < pulse_fraction < 1:
                labels.append(Circle(x + pulse_fraction * dx, y + pulse_fraction * dy, 5, theme.accent))
            if is_crossing and len(destinations) > 3 and not is_highlighted:
                continue  # 16 labels do not fit; the table lists them
            markup, fraction = format_number_markup(derivative, 3), 0.26 if is_crossing else 0.46
            label_x, label_y = x + fraction * dx, y + fraction * dy
            label_rect = Rect.from_center(label_x, label_y, _measure_markup(markup, 13) + 6, 15)
            labels += [
                Box(label_rect, theme.surface, None, 4),
                Math(label_x, label_y, markup, theme.accent if is_highlighted else theme.muted, 13),
                HitRegion(label_rect, None, repr(derivative)),
            ]
        yield from labels

    def _draw_nodes(self, stage_index: int, rects: dict[int, Rect]) -> Iterator[Shape]:
        theme, stage = self.theme, self.chain.stages[stage_index]
        is_reached = self.progress * (len(self.chain.stages) - 1) >= stage_index
        for node, rect in rects.items():
            x, is_highlighted = rect.x + rect.w / 2, node == self.path.node_indices[stage_index]
            symbol, value, change = stage.get_node_symbol(node), stage.values[node], stage.changes[node]
            color = theme.accent if is_highlighted else theme.blend_with_surface(theme.muted, 0.5)
            yield Box(rect, theme.blend_with_surface(color, 0.09), color, 9, 1.5 if is_highlighted else 1.0)
            yield Math(x, rect.y + 15, self.notation.format_markup(symbol), theme.text_color, 16)
            yield Math(x, rect.y + 36, format_number_markup(value), theme.text_color, 13)
            yield HitRegion(rect, None, f"{float(value)!r} → {float(value + change)!r}")
            if is_reached:
                change_color = theme.get_sign_color(change) if change else theme.muted
                yield Math(x, rect.y + rect.h + 11, _format_change(change), change_color, 13)
        if hidden_count := len(stage.values) - len(rects):
            text = _("{count:,} more").format(count=hidden_count)
            yield Text(x, rect.y + rect.h + 30, text, theme.muted, 11)

    def _draw_table(self, lefts: list[float], top: float, width: float) -> Iterator[Shape]:
        theme, chain, right = self.theme, self.chain, width - MARGIN - 6
        gap_centers = [(left + w + end) / 2 for (left, end), w in zip(pairwise(lefts), self.node_widths)]
        for x, (source, destination) in zip(gap_centers, pairwise(chain.stages)):
            fraction = rt"\frac{{∂{destination.symbol}}}{{∂{source.symbol}}}"
            yield Math(x, top + 22, self.notation.format_markup(fraction), theme.text_color, 17)
        yield Text(right, top + 24, _("product"), theme.muted, 12, RIGHT)
        y = top + _TABLE_HEADER_HEIGHT + _ROW_HEIGHT / 2
        for index, path in enumerate(chain.paths):
            row_rect = Rect(MARGIN, y - _ROW_HEIGHT / 2, width - 2 * MARGIN, _ROW_HEIGHT)
            if index == self.path_index:
                yield Box(row_rect, theme.blend_with_surface(theme.accent, 0.12), None, 5)
            symbols = (stage.get_node_symbol(node) for stage, node in zip(chain.stages, path.node_indices))
            yield HitRegion(row_rect, index, " → ".join(map(self.notation.format_text, symbols)))
            yield Text(lefts[0], y, _("Path {number}").format(number=index + 1), theme.muted, 12, LEFT)
            for x, factor in zip(gap_centers, path.factors):
                yield Math(x, y, format_number_markup(factor, 3), theme.text_color, 15)
            for left, node_width in zip(lefts[1:-1], self.node_widths[1:]):
                yield Math(left + node_width / 2, y, "×", theme.muted, 15)
            yield Math(lefts[-1] + 6, y, "=", theme.muted, 15, LEFT)
            yield Math(right, y, format_number_markup(path.product), theme.text_color, 15, RIGHT)
            y += _ROW_HEIGHT
        if self.folded_count:
            text = ngettext(
                "{count:,} more path, no larger than these",
                "{count:,} more paths, none larger than these",
                self.folded_count,
            ).format(count=self.folded_count)
            yield Text(lefts[0], y, text, theme.muted, 12, LEFT)
            yield Math(right, y, format_number_markup(chain.folded_sum), theme.text_color, 15, RIGHT)
            y += _ROW_HEIGHT
        y += 6 - _ROW_HEIGHT / 2
        yield Line(MARGIN, y, width - MARGIN, y, theme.muted)
        for index, (label, formula) in enumerate(self.summary):
            row_y, is_sum = y + 4 + _SUMMARY_ROW_HEIGHT * (index + 0.5), index == 0
            yield Text(lefts[0], row_y, label, theme.text_color if is_sum else theme.muted, 12, LEFT, is_sum)
            color = theme.delta if is_sum else theme.text_color
            yield Math(right, row_y, self.notation.format_markup(formula), color, 17 if is_sum else 15, RIGHT)
            if is_sum:
                yield HitRegion(Rect(MARGIN, y, width - 2 * MARGIN, 42), None, repr(chain.path_sum))
        yield from draw_notes(self.notes, y + 8 + _SUMMARY_ROW_HEIGHT * len(self.summary), width, theme)
