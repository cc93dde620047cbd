"""The gradient of one weight on one example, as a sum over the paths from that weight to the cost."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.objective import ignore_float_errors
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.steps.derivation.local_derivatives import compute_activation_jacobian, compute_cost_derivative
from nnviz.steps.step import Trace

MAX_LISTED_PATHS = 8  # with more paths, the 7 largest are listed and the others are folded into one sum


class Stage(NamedTuple):
    """The nodes of one quantity that depend on the weight, such as the entries of z⁽³⁾."""

    symbol: Symbol  # has no row if the stage is an entire layer
    values: Array
    changes: Array  # the exact change of `values` after the nudge
    jacobian: Array  # ∂(this stage)/∂(previous stage); a vector if it is diagonal

    def get_node_symbol(self, index: int) -> Symbol:
        is_entire_layer = self.symbol.layer is not None and self.symbol.row is None
        return self.symbol._replace(row=index + 1) if is_entire_layer else self.symbol

    def list_edges(self, source_index: int) -> tuple[Array, Array]:
        """Return the nodes that depend on node `source_index` of the previous stage, and the derivatives."""
        if self.jacobian.ndim == 1:
            return np.array([source_index]), self.jacobian[[source_index]]
        return np.arange(len(self.values)), self.jacobian[:, source_index]


class GradientPath(NamedTuple):
    node_indices: tuple[int, ...]  # one for each stage
    factors: tuple[float, ...]  # the local derivative of each edge

    @property
    def product(self) -> float:
        return math.prod(self.factors)


@dataclass(frozen=True, eq=False)
class ChainRule:
    trace: Trace
    weight: Weight
    nudge: float
    stages: list[Stage]  # from the weight to the cost
    paths: list[GradientPath]  # the listed paths
    path_count: int
    path_sum: float  # over all paths, listed or folded

    @property
    def folded_sum(self) -> float:
        """The sum of the paths that are not listed; 0 if it is within the rounding error of the others."""
        products = [path.product for path in self.paths]
        remainder = self.path_sum - sum(products)
        return 0.0 if abs(remainder) < 1e-14 * sum(map(abs, products)) else remainder

    @property
    def has_output_stage(self) -> bool:
        """False if the last edges go directly from z⁽ᴸ⁾ to the cost; see `compute_cost_derivative`."""
        return self.stages[-2].symbol.quantity is Quantity.ACTIVATION


def resolve_weight(element: Unit | Weight | None) -> Weight:
    """Return the weight to differentiate for the selected `element`: itself, or one attached to it."""
    if isinstance(element, Unit):
        l, j = element
        return Weight(l, 1, j) if l == 1 or j == 0 else Weight(l - 1, j, 1)
    return element or Weight(1, 1, 1)


@ignore_float_errors
def build_chain_rule(trace: Trace, weight: Weight, nudge: float) -> ChainRule:
    """`trace` must have a target."""
    stages = _build_stages(trace, weight, nudge)
    sensitivities, path_count = np.ones(1), 1
    for stage in stages[1:]:
        is_diagonal = stage.jacobian.ndim == 1
        sensitivities = stage.jacobian * sensitivities if is_diagonal else stage.jacobian @ sensitivities
        path_count *= 1 if is_diagonal else len(stage.values)
    if path_count <= MAX_LISTED_PATHS:
        paths = sorted(_find_largest_paths(stages, path_count))
    else:
        paths = _find_largest_paths(stages, MAX_LISTED_PATHS - 1)
    return ChainRule(trace, weight, nudge, stages, paths, path_count, float(sensitivities[0]))


def _build_stages(trace: Trace, weight: Weight, nudge: float) -> list[Stage]:
    assert trace.y is not None
    project, L = trace.project, trace.L
    value, cost_derivative = project.network[weight], compute_cost_derivative(trace)
    nudged = Trace(project.with_weight_values({weight: value + nudge}), trace.a[1][1:, 0], trace.y[:, 0])
    stages = [Stage(Symbol(Quantity.WEIGHT, *weight), np.array([value]), np.array([nudge]), np.ones(1))]

    def append_stage(symbol: Symbol, before: Array, after: Array, jacobian: Array) -> None:
        rows = slice(None) if symbol.row is None else slice(weight.j - 1, weight.j)
        stages.append(Stage(symbol, before[rows, 0], (after - before)[rows, 0], jacobian))

    # Only unit j of the first layer depends on the weight. `units` selects the units that do.
    units = slice(weight.j - 1, weight.j)
    row: int | None = weight.j
    for l in range(weight.l + 1, L + 1):
        if l == weight.l + 1:
            jacobian = trace.a[weight.l][weight.i]
        else:
            jacobian, units, row = trace.theta[l - 1][:, 1:][:, units], slice(None), None
        append_stage(Symbol(Quantity.WEIGHTED_INPUT, l, row), trace.z[l], nudged.z[l], jacobian)
        if l == L and cost_derivative is None:
            break
        jacobian = compute_activation_jacobian(trace, l)[..., units]
        if jacobian.ndim == 2:
            units, row = slice(None), None
        activations = trace.get_activations(l), nudged.get_activations(l)
        append_stage(Symbol(Quantity.ACTIVATION, l, row), *activations, jacobian)
    last_derivative = trace.delta[L][:, 0] if cost_derivative is None else cost_derivative
    costs = np.array([[trace.cost]]), np.array([[nudged.cost]])
    append_stage(Symbol(Quantity.EXAMPLE_COST), *costs, last_derivative[None, units])
    return stages


def _find_largest_paths(stages: list[Stage], count: int) -> list[GradientPath]:
    """Return the `count` paths with the largest |product|, in descending order, in time linear in the edges.

    A beam search is exact here, because each prefix is ranked by its best possible completion.
    """
    best_suffixes = [np.ones(1)]  # for each stage and node, the largest |product| from there to the cost
    for stage in stages[:0:-1]:
        magnitudes = np.abs(stage.jacobian).T * best_suffixes[0]
        best_suffixes.insert(0, magnitudes if magnitudes.ndim == 1 else magnitudes.max(axis=1))
    paths = [GradientPath((0,), ())]
    for stage, best_suffix in zip(stages[1:], best_suffixes[1:]):
        candidates = []
        for path in paths:
            nodes, derivatives = stage.list_edges(path.node_indices[-1])
            scores = np.abs(path.product * derivatives) * best_suffix[nodes]
            for k in np.argsort(-scores, kind="stable")[:count]:
                extended = (*path.node_indices, int(nodes[k])), (*path.factors, float(derivatives[k]))
                candidates.append((-scores[k], GradientPath(*extended)))
        paths = [path for _score, path in sorted(candidates)[:count]]
    return paths
