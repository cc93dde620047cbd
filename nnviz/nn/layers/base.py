"""What all layers share: each computes z from the layer before, and then a = g(z)."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.activations import ACTIVATIONS, Activation
from nnviz.nn.rules import BackpropagationRules

type Shape = tuple[int, ...]  # of one example: (units,) or (channels, height, width)


@dataclass(slots=True)
class Mode:
    """The switches of dropout and batch normalization. The default is inference."""

    # In training, dropout draws its masks from it, and batch normalization uses the batch's statistics.
    training_rng: np.random.Generator | None = None
    updates_statistics: bool = False


class LayerBuffers:
    """The arrays of layer l for m examples. They are allocated once, and each pass overwrites them.

    A feature map is stored flat, in (channel, row, column) order, so every layer's a is units × m.
    """

    def __init__(
        self, layer: Layer, input_shape: Shape, m: int, dtype: Any, mode: Mode, is_first: bool, is_last: bool
    ) -> None:
        self.input_shape, self.output_shape = input_shape, layer.get_output_shape(input_shape)
        self.m, self.dtype, self.mode = m, dtype, mode
        self.activation: Activation = ACTIVATIONS[layer.activation]
        # Views into packed vectors, which `Propagation` sets in a layer that has them.
        self.theta = self.Delta = self.statistics = np.empty(0)
        self.inputs = np.empty(0)  # a⁽ˡ⁻¹⁾, with the bias unit in row 0
        unit_count = math.prod(self.output_shape)
        self.outputs = self.allocate(unit_count + (not is_last), m)  # `a`, below bias units unless `is_last`
        self.outputs[0] = 1.0
        self.a = self.outputs[-unit_count:]
        self.is_linear = layer.activation == "linear" and not is_last
        self.z = self.a if self.is_linear else self.allocate(unit_count, m)
        self.derivative = (  # g′(z)
            np.broadcast_to(np.ones(1, dtype), self.a.shape)
            if self.is_linear
            else self.allocate(unit_count, m)
        )
        self.delta = self.allocate(unit_count, m)  # δ = ∂cost/∂z
        # ∂cost/∂`inputs`, which is Θᵀδ in a dense layer. Training does not need it in the first layer.
        self.input_gradient = None if is_first else self.allocate(1 + math.prod(input_shape), m)

    def allocate(self, *shape: int) -> Array:
        return np.zeros(shape, self.dtype)

    def copy_example(self, batch: Self, column: int) -> None:
        """Overwrite the results for a single example with that example's results in `batch`."""
        for destination, source in ((self.z, batch.z), (self.a, batch.a), (self.delta, batch.delta)):
            destination[:, 0] = source[:, column]
        if not self.is_linear:
            self.derivative[:, 0] = batch.derivative[:, column]


class Layer(ABC):
    """A layer without its weights. Subclasses are frozen dataclasses."""

    activation: str
    buffers_class: ClassVar[type[LayerBuffers]] = LayerBuffers
    has_weights: ClassVar[bool] = False  # its Θ holds a bias and the weights of its inputs
    has_training_mode: ClassVar[bool] = False  # it computes differently in training and in inference

    def with_activation(self, activation: str) -> Self:
        return replace(self, activation=activation)  # type: ignore[type-var]

    def get_output_shape(self, input_shape: Shape) -> Shape:
        """Return the shape of z and a. Raise `InputError` if the layer cannot take `input_shape`."""
        return input_shape

    def get_parameter_shape(self, input_shape: Shape) -> tuple[int, int] | None:
        """Return the shape of Θ, whose column 0 is the bias, or None if the layer has no parameters."""
        return None

    def get_statistics_shape(self, input_shape: Shape) -> tuple[int, int] | None:
        """Return the shape of the values that training measures and does not optimize, if there are any."""
        return None

    def forward(self, buffers: LayerBuffers, inputs: Array) -> Array:
        """Return a⁽ˡ⁾, given `inputs` = a⁽ˡ⁻¹⁾."""
        buffers.inputs = inputs
        self.compute_z(buffers)
        if not buffers.is_linear:
            buffers.activation.g(buffers.z, buffers.a)  # a = g(z)
        return buffers.outputs

    def backward(
        self, buffers: LayerBuffers, output_gradient: Array | None, rules: BackpropagationRules
    ) -> Array | None:
        """Compute δ and Δ, and return ∂cost/∂a⁽ˡ⁻¹⁾ for the layer before.

        `output_gradient` is that result of the layer after. It is None in the output layer, whose δ comes
        directly from the cost.
        """
        if output_gradient is None:
            pass
        elif buffers.is_linear:
            buffers.delta[...] = rules.drop_bias_row(output_gradient)
        else:
            derivative = rules.compute_hidden_derivative(buffers.activation, buffers.a, buffers.derivative)
            np.multiply(rules.drop_bias_row(output_gradient), derivative, buffers.delta)  # δ = Θᵀδ ⊙ g′(z)
        self.propagate_delta(buffers)
        return buffers.input_gradient

    @abstractmethod
    def compute_z(self, buffers: Any) -> None:
        """Write `z`, given `inputs`. `buffers` is a `buffers_class`."""

    @abstractmethod
    def propagate_delta(self, buffers: Any) -> None:
        """Write `Delta`, summed over the examples, and `input_gradient` unless it is None, given `delta`."""


@dataclass(frozen=True)
class ActivationLayer(Layer):
    """An activation that no layer before it can hold, as at the start of an imported model."""

    activation: str

    def compute_z(self, buffers: LayerBuffers) -> None:
        buffers.z[...] = buffers.inputs[1:]

    def propagate_delta(self, buffers: LayerBuffers) -> None:
        if buffers.input_gradient is not None:
            buffers.input_gradient[1:] = buffers.delta
