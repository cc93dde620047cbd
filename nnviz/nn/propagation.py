"""Forward and back propagation: two loops over the layers. Every z, a, δ and Δ in nnviz comes from here."""

from functools import cached_property

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.architecture import Architecture
from nnviz.nn.layers import Mode
from nnviz.nn.losses import compute_output_costs
from nnviz.nn.mistakes import get_backpropagation_rules
from nnviz.nn.parameters import split_layers
from nnviz.nn.regularization import Penalty


class Propagation:
    """Both passes over m examples, which are columns. Each pass overwrites the results of the last.

    The results are keyed by the course's layer numbers, 1 to L.
    """

    def __init__(
        self,
        weights: Array,
        architecture: Architecture,
        m: int,
        mistakes: frozenset[str] = frozenset(),
        mode: Mode | None = None,
        *,
        with_input_gradient: bool = False,
    ) -> None:
        self.weights, self.architecture, self.sizes = weights, architecture, architecture.sizes
        self.rules, self.mode = get_backpropagation_rules(mistakes), mode or Mode()
        self.mistakes = mistakes
        self.L = L = len(self.sizes)
        self.packed_Delta = np.zeros_like(weights)
        self.theta, self.Delta = (
            split_layers(weights, self.sizes),
            split_layers(self.packed_Delta, self.sizes),
        )
        self.buffers = {
            l: layer.buffers_class(
                layer, shape, m, weights.dtype, self.mode, l == 2 and not with_input_gradient, l == L
            )
            for l, (layer, shape) in enumerate(zip(architecture.layers, architecture.shapes), 2)
        }
        for l, theta in self.theta.items():
            self.buffers[l + 1].theta, self.buffers[l + 1].Delta = theta, self.Delta[l]
        for l, statistics in architecture.split_statistics(weights).items():
            self.buffers[l + 1].statistics = statistics
        self._layers = list(zip(architecture.layers, self.buffers.values()))
        self._output = self.buffers[L]

    def forward(self, x: Array) -> Array:
        """Return the K × m outputs h for the (n + 1) × m inputs `x`, whose row 0 is all ones."""
        a = x
        for layer, buffers in self._layers:
            a = layer.forward(buffers, a)
        return a

    def backward(self, y: Array) -> Array:
        """Return the packed Δ for the K × m targets `y` of the last forward pass."""
        rules, output, loss = self.rules, self._output, self.architecture.loss
        rules.compute_output_delta(output.activation, loss, output.a, y, output.derivative, output.delta)
        gradient = None
        for layer, buffers in reversed(self._layers):
            gradient = layer.backward(buffers, gradient, rules)
        return self.packed_Delta

    def extract_example(self, column: int) -> Propagation:
        """Return both finished passes for one example. Its Δ is that example's term of the sum.

        Unlike a pass over the example alone, it has the batch's dropout masks and statistics.
        """
        example = Propagation(self.weights, self.architecture, 1, self.mistakes)
        a = self.buffers[2].inputs[:, [column]]
        for (layer, buffers), batch_buffers in zip(example._layers, self.buffers.values()):
            a = layer.forward(buffers, a)
            buffers.copy_example(batch_buffers, column)
            layer.propagate_delta(buffers)
        return example

    def accumulate_examples(self, example_count: int) -> Array:
        """Return the packed Δ of the first `example_count` examples. This zeroes the δ of the others."""
        for layer, buffers in self._layers:
            buffers.delta[:, example_count:] = 0.0
            layer.propagate_delta(buffers)
        return self.packed_Delta

    def compute_costs(self, y: Array) -> Array:
        """Return the cost of each output on each example of the last forward pass, K × m."""
        architecture, output = self.architecture, self._output
        return compute_output_costs(architecture.output, architecture.loss, output.z, output.a, y)

    def compute_gradient(self, Delta: Array, example_count: int, penalty: Penalty, out: Array) -> Array:
        """Return the packed D, given a `Delta` that is summed over `example_count` examples."""
        return self.rules.compute_gradient(self.weights, self.sizes, Delta, example_count, penalty, out)

    @property
    def hidden_layers(self) -> range:
        return range(2, self.L)

    @property
    def a(self) -> dict[int, Array]:
        """a⁽ˡ⁾, with the bias unit in row 0; a⁽ᴸ⁾ = h has none."""
        return {1: self.buffers[2].inputs} | {l: buffers.outputs for l, buffers in self.buffers.items()}

    @cached_property
    def a_without_bias(self) -> dict[int, Array]:
        return {l: buffers.a for l, buffers in self.buffers.items()}

    @cached_property
    def z(self) -> dict[int, Array]:
        return {l: buffers.z for l, buffers in self.buffers.items()}

    @cached_property
    def derivative(self) -> dict[int, Array]:
        """g′(z⁽ˡ⁾)."""
        return {l: buffers.derivative for l, buffers in self.buffers.items()}

    @cached_property
    def delta(self) -> dict[int, Array]:
        return {l: buffers.delta for l, buffers in self.buffers.items()}

    @cached_property
    def weighted_delta(self) -> dict[int, Array]:
        """∂cost/∂a⁽ˡ⁾ of each hidden layer, with the bias entry in row 0. Before a dense layer, Θᵀδ."""
        gradients = ((l, self.buffers[l + 1].input_gradient) for l in self.hidden_layers)
        return {l: gradient for l, gradient in gradients if gradient is not None}

    @property
    def input_gradient(self) -> Array:
        """∂cost/∂x, n × m. It needs `with_input_gradient`."""
        gradient = self.buffers[2].input_gradient
        assert gradient is not None
        return gradient[1:]
