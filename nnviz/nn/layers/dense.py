"""The fully connected layer."""

import math
from dataclasses import dataclass

from nnviz.nn.layers.base import Layer, LayerBuffers, Shape


@dataclass(frozen=True)
class Dense(Layer):
    """z = Θ a, with a row of Θ for each unit. Feature maps enter in (channel, row, column) order."""

    unit_count: int
    activation: str = "sigmoid"

    has_weights = True

    def get_output_shape(self, input_shape: Shape) -> Shape:
        return (self.unit_count,)

    def get_parameter_shape(self, input_shape: Shape) -> tuple[int, int]:
        return self.unit_count, 1 + math.prod(input_shape)

    def compute_z(self, buffers: LayerBuffers) -> None:
        buffers.theta.dot(buffers.inputs, out=buffers.z)  # z = Θ a

    def propagate_delta(self, buffers: LayerBuffers) -> None:
        buffers.delta.dot(buffers.inputs.T, out=buffers.Delta)  # Δ = δ aᵀ
        if buffers.input_gradient is not None:
            buffers.theta.T.dot(buffers.delta, out=buffers.input_gradient)  # Θᵀδ
