"""One neuron as a computation graph: the value and the gradient on each edge."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nnviz.nn.objective import ignore_float_errors
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.steps.derivation.local_derivatives import compute_cost_derivative
from nnviz.steps.step import Trace

MAX_DRAWN_INPUTS = 4  # with more inputs, the 3 with the largest |Θ·a| are drawn and the others are folded


class GraphEdge(NamedTuple):
    """`gradient` is ∂cost/∂`value` along this edge. A product has no `symbol`."""

    value: float
    gradient: float
    symbol: Symbol | None = None
    target: Weight | Unit | None = None


class ProductNode(NamedTuple):
    weight: GraphEdge
    input: GraphEdge
    output: GraphEdge


@dataclass(frozen=True, eq=False)
class NeuronGraph:
    trace: Trace
    unit: Unit
    bias: GraphEdge
    products: list[ProductNode]
    folded_count: int
    folded_sum: GraphEdge  # of the products that are not in `products`
    z: GraphEdge
    a: GraphEdge | None  # None if `compute_cost_derivative` merges the output with the cost
    cost: GraphEdge


def resolve_unit(element: Unit | Weight | None) -> Unit:
    """Return the neuron to draw for the selected `element`: itself, or one that it feeds."""
    if isinstance(element, Weight):
        return Unit(element.l + 1, element.j)
    if element is None:
        return Unit(2, 1)
    return Unit(element.l + 1, 1) if element.l == 1 or element.j == 0 else element


@ignore_float_errors
def build_neuron_graph(trace: Trace, unit: Unit, required_input: int = 0) -> NeuronGraph:
    """`trace` must have a target. The input with index `required_input` is never folded."""
    l, j = unit
    theta, inputs, delta = trace.theta[l - 1][j - 1], trace.a[l - 1][:, 0], float(trace.delta[l][j - 1, 0])
    products, indices = theta * inputs, np.arange(1, len(inputs))
    if len(indices) > MAX_DRAWN_INPUTS:
        priorities = np.where(indices == required_input, np.inf, np.abs(products[1:]))
        indices = np.sort(indices[np.argsort(-priorities, kind="stable")[: MAX_DRAWN_INPUTS - 1]])

    def create_weight_edge(i: int) -> GraphEdge:
        weight, gradient = Weight(l - 1, j, i), trace.propagation.Delta[l - 1][j - 1, i]
        return GraphEdge(float(theta[i]), float(gradient), Symbol(Quantity.WEIGHT, *weight), weight)

    def create_product_node(i: int) -> ProductNode:
        symbol = Symbol(Quantity.INPUT, row=i) if l == 2 else Symbol(Quantity.ACTIVATION, l - 1, i)
        input_edge = GraphEdge(float(inputs[i]), float(theta[i] * delta), symbol, Unit(l - 1, i))
        return ProductNode(create_weight_edge(i), input_edge, GraphEdge(float(products[i]), delta))

    a_gradients = (
        compute_cost_derivative(trace) if l == trace.L else trace.propagation.weighted_delta[l][1:, 0]
    )
    a, a_symbol = float(trace.get_activations(l)[j - 1, 0]), Symbol(Quantity.ACTIVATION, l, j)
    return NeuronGraph(
        trace,
        unit,
        bias=create_weight_edge(0),
        products=[create_product_node(i) for i in indices.tolist()],
        folded_count=len(inputs) - 1 - len(indices),
        folded_sum=GraphEdge(float(np.delete(products, [0, *indices]).sum()), delta),
        z=GraphEdge(float(trace.z[l][j - 1, 0]), delta, Symbol(Quantity.WEIGHTED_INPUT, l, j), unit),
        a=None if a_gradients is None else GraphEdge(a, float(a_gradients[j - 1]), a_symbol, unit),
        cost=GraphEdge(trace.cost, 1.0, Symbol(Quantity.EXAMPLE_COST)),
    )
