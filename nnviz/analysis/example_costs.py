"""The decomposition of J into the cost of each output on each training example."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.objective import get_block_size, ignore_float_errors
from nnviz.nn.regularization import Penalty
from nnviz.project.project import Project


@dataclass(frozen=True, eq=False)
class ExampleCosts:
    """`h`, `y` and `output_costs` are m × K, in the order of `project.data.train_rows`."""

    project: Project
    h: Array
    y: Array
    output_costs: Array
    penalty_cost: float

    @cached_property
    def totals(self) -> Array:
        """The cost of each example, summed over its outputs."""
        return np.asarray(self.output_costs.sum(axis=1))

    @cached_property
    def data_cost(self) -> float:
        return float(self.totals.mean())

    @property
    def J(self) -> float:
        return self.data_cost + self.penalty_cost

    def compute_fraction(self, cost: float) -> float:
        """Return the fraction of J that a sum `cost` of example costs contributes; 0 if J = 0."""
        return cost / len(self.y) / self.J if self.J else 0.0


@ignore_float_errors
def compute_example_costs(project: Project) -> ExampleCosts:
    network, data, settings = project.network, project.data, project.settings
    y, block_size = data.Y[data.train_rows], get_block_size(network.architecture)
    h, output_costs = np.empty(y.shape), np.empty(y.shape)
    for start in range(0, data.m, block_size):
        block = slice(start, start + block_size)
        propagation = network.propagate(data.get_inputs(data.train_rows[block]))
        h[block], output_costs[block] = propagation.a[network.L].T, propagation.compute_costs(y[block].T).T
    penalty = Penalty(network.weights, network.sizes, settings.lam, data.m, settings.penalty)
    return ExampleCosts(project, h, y, output_costs, penalty.compute_cost(network.weights))
