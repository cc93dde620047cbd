"""Reference values from nnviz's own layers. Examples are along axis 0, and channels along axis 1."""

from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.layers import Layer, Mode


class LayerValues(NamedTuple):
    output: Array
    upstream: Array  # a random gradient by the output
    input_gradient: Array
    Delta: Array


def compute_layer_values(
    layer: Layer, x: Array, theta: Array | None, generator: np.random.Generator
) -> LayerValues:
    """Run both passes of a `layer` without activation, in training mode."""
    m, shape = len(x), x.shape[1:]
    buffers = layer.buffers_class(layer, shape, m, float, Mode(generator), False, False)
    if theta is not None:
        buffers.theta, buffers.Delta = theta, np.zeros_like(theta)
    layer.forward(buffers, np.vstack([np.ones(m), x.reshape(m, -1).T]))
    buffers.delta[...] = generator.normal(size=buffers.delta.shape)
    output, upstream = (
        array.T.reshape(m, *buffers.output_shape).copy() for array in (buffers.z, buffers.delta)
    )
    layer.propagate_delta(buffers)
    assert buffers.input_gradient is not None
    return LayerValues(output, upstream, buffers.input_gradient[1:].T.reshape(x.shape).copy(), buffers.Delta)
