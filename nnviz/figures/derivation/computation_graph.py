"""One neuron as a computation graph, with the value above each edge and the gradient below it."""

from collections.abc import Iterator

from nnviz.figures.derivation.common import (
    MARGIN,
    MIN_WIDTH,
    ResizableFigure,
    draw_notes,
    list_mistake_notes,
    measure_notes_height,
)
from nnviz.figures.shapes import LEFT, RIGHT, Box, HitRegion, Line, Math, Rect, Shape, Text, draw_arrow
from nnviz.figures.theme import Theme
from nnviz.figures.typesetting import measure_text_width
from nnviz.i18n import _, ngettext
from nnviz.notation.notations import Notation
from nnviz.notation.number_format import format_number_markup
from nnviz.notation.symbols import Quantity
from nnviz.project.project import Project
from nnviz.steps.derivation.computation_graph import GraphEdge, NeuronGraph
from nnviz.steps.derivation.local_derivatives import compute_activation_jacobian, format_example_error

_EDGE_PITCH, _HEADING_HEIGHT, _NODE_RADIUS = 48, 40, 18


class NeuronGraphFigure:
    def __init__(self, graph: NeuronGraph, project: Project, theme: Theme, notation: Notation) -> None:
        self.graph, self.theme, self.notation = graph, theme, notation
        self.progress = 1.0  # the first half reveals the values, and the second half the gradients
        self.slot_count = 1 + 2 * len(graph.products) + bool(graph.folded_count)
        self.notes = [*self._list_notes(), *list_mistake_notes(project)]

    def create_figure(self) -> ResizableFigure:
        height = _HEADING_HEIGHT + _EDGE_PITCH * self.slot_count + measure_notes_height(self.notes, MIN_WIDTH)
        return ResizableFigure(MIN_WIDTH, height + 12, self.draw_shapes, " ".join(self.notes))

    def _list_notes(self) -> Iterator[str]:
        trace, (l, j), error = self.graph.trace, self.graph.unit, format_example_error(self.notation)
        yield _("Going backward, + copies the gradient, and × multiplies it by the value of its other input.")
        if self.graph.a is None:
            yield _("The output activation and the cost are one step here, with derivative {error}.").format(
                error=error
            )
        elif trace.get_activation_name(l) == "softmax":
            yield _("Softmax feeds z into every output, so the gradient of z sums over all the outputs.")
        else:
            derivative = format_number_markup(compute_activation_jacobian(trace, l)[j - 1])
            yield _(
                "@activation_function multiplies it by @activation_function′(z) = {derivative}. The "
                "gradient of z is this neuron’s {error}."
            ).format(derivative=self.notation.format_text(derivative), error=error)
        if trace.architecture.sizes[l - 1] > 1:
            yield _(
                "An input also feeds the other neurons of this layer. Its full gradient adds their terms."
            )

    def draw_shapes(self, width: float, height: float) -> Iterator[Shape]:
        graph, theme = self.graph, self.theme
        available_height = height - _HEADING_HEIGHT - measure_notes_height(self.notes, width) - 12
        pitch = min(available_height / self.slot_count, 76)
        slot_ys = [_HEADING_HEIGHT + pitch * (slot + 0.5) for slot in range(self.slot_count)]
        leaf_x, center_y = MARGIN + 48, (slot_ys[0] + slot_ys[-1]) / 2
        product_x, sum_x, activation_x, cost_x, end_x = (
            leaf_x + fraction * (width - MARGIN - leaf_x) for fraction in (0.2, 0.44, 0.645, 0.85, 1.0)
        )
        sum_node, product_bend, sum_bend = complex(sum_x, center_y), product_x - 46, sum_x - 62
        yield from self._draw_legend()
        yield from self._draw_edge(
            graph.bias, complex(leaf_x, slot_ys[0]), sum_bend, sum_node, 1, product_bend
        )
        for product, weight_y, input_y in zip(graph.products, slot_ys[1::2], slot_ys[2::2]):
            node = complex(product_x, (weight_y + input_y) / 2)
            yield from self._draw_edge(product.weight, complex(leaf_x, weight_y), product_bend, node, 0)
            yield from self._draw_edge(product.input, complex(leaf_x, input_y), product_bend, node, 0)
            yield from self._draw_edge(product.output, node + _NODE_RADIUS, sum_bend, sum_node, 1)
            yield from self._draw_node(node, "×")
        if graph.folded_count:
            text = ngettext("{count:,} more product", "{count:,} more products", graph.folded_count)
            start = complex(product_x + _NODE_RADIUS, slot_ys[-1])
            yield Text(
                start.real - 8, start.imag, text.format(count=graph.folded_count), theme.muted, 12, RIGHT
            )
            yield from self._draw_edge(graph.folded_sum, start, sum_bend, sum_node, 1)
        activation_node, cost_node = complex(activation_x, center_y), complex(cost_x, center_y)
        outgoing_edges = [(graph.z, sum_node, activation_node if graph.a else cost_node, 2)]
        outgoing_edges += [(graph.a, activation_node, cost_node, 3)] if graph.a else []
        outgoing_edges += [(graph.cost, cost_node, complex(end_x + _NODE_RADIUS, center_y), 4)]
        for edge, start, end, depth in outgoing_edges:
            yield from self._draw_edge(edge, start + _NODE_RADIUS, end.real - _NODE_RADIUS - 8, end, depth)
            assert edge.symbol
            symbol = self.notation.format_markup(edge.symbol)
            yield Math((start.real + end.real) / 2 - 4, center_y - 40, symbol, theme.text_color, 18)
        yield from self._draw_node(sum_node, "+")
        if graph.a:
            yield from self._draw_node(
                activation_node, self.notation.format_markup(Quantity.ACTIVATION_FUNCTION)
            )
        is_output = graph.unit.l == graph.trace.L
        yield from self._draw_node(
            cost_node, self.notation.format_markup(Quantity.TARGET) if is_output else "⋯"
        )
        caption = _("compare with y") if is_output else _("later layers")
        yield Text(cost_x, center_y + 36, caption, theme.muted, 11)
        yield from draw_notes(self.notes, slot_ys[-1] + pitch / 2 + 12, width, theme)

    def _draw_legend(self) -> Iterator[Shape]:
        theme, value_text = self.theme, _("values go forward")
        yield from draw_arrow(MARGIN, 16, MARGIN + 22, 16, theme.text_color)
        yield Text(MARGIN + 28, 16, value_text, theme.text_color, 12, LEFT)
        x = MARGIN + 56 + measure_text_width(value_text, 12)
        yield from draw_arrow(x + 22, 16, x, 16, theme.delta)
        yield Text(x + 28, 16, _("gradients of the cost go backward"), theme.delta, 12, LEFT)

    def _draw_node(self, center: complex, markup: str) -> Iterator[Shape]:
        theme, rect = self.theme, Rect.from_center(center.real, center.imag, 2 * _NODE_RADIUS)
        yield Box(rect, theme.blend_with_surface(theme.muted, 0.1), theme.text_color, _NODE_RADIUS, 1.2)
        yield Math(center.real, center.imag, markup, theme.text_color, 20)

    def _draw_edge(
        self,
        edge: GraphEdge,
        start: complex,
        bend_x: float,
        node: complex,
        depth: int,
        label_end_x: float = 0,
    ) -> Iterator[Shape]:
        """Draw `edge` horizontally to `bend_x`, and from there to `node`.

        `depth`, from 0 to 4, orders the animation. The labels are centered between `start` and
        `label_end_x`, which defaults to `bend_x`.
        """
        theme, y = self.theme, start.imag
        color, direction = theme.blend_with_surface(theme.muted, 0.75), node - complex(bend_x, y)
        tip = node - direction / abs(direction) * _NODE_RADIUS
        yield Line(start.real, y, bend_x, y, color, 1.2)
        yield from draw_arrow(bend_x, y, tip.real, tip.imag, color, 1.2)
        x = (start.real + (label_end_x or bend_x)) / 2
        if edge.symbol and depth < 2:
            yield Math(
                start.real - 8, y, self.notation.format_markup(edge.symbol), theme.text_color, 18, RIGHT
            )
        if self.progress * 10 >= depth:
            yield Math(x, y - 11, format_number_markup(edge.value), theme.text_color, 15)
            yield HitRegion(Rect(x - 40, y - 21, 80, 21), edge.target, repr(edge.value))
        if self.progress * 10 >= 9 - depth:
            yield Math(x, y + 13, format_number_markup(edge.gradient), theme.delta, 15)
            yield HitRegion(Rect(x - 40, y, 80, 21), edge.target, repr(edge.gradient))
