"""Max pooling and average pooling."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.layers.base import Layer, LayerBuffers, Shape
from nnviz.nn.layers.window import Window


class PoolingBuffers(LayerBuffers):
    """Arrays here are C × H × W × m. Each of `indices` selects one entry of every window, row by row."""

    def __init__(self, layer: Pooling, *arguments: Any) -> None:
        super().__init__(layer, *arguments)
        window, input_shape, m = layer.window, self.input_shape, self.m
        row_slices, column_slices = (window.list_slices(input_shape, axis) for axis in (0, 1))
        self.indices = [(slice(None), rows, columns) for rows in row_slices for columns in column_slices]
        self.interior = window.get_interior(input_shape)
        self.padded = self.allocate(input_shape[0], *window.get_padded_size(input_shape), m)
        self.padded_gradient = self.allocate(*self.padded.shape)
        self.z_maps = self.z.reshape(*self.output_shape, m)
        self.delta_maps = self.delta.reshape(*self.output_shape, m)
        self.entries = self.allocate(len(self.indices), *self.z_maps.shape)
        is_pixel = np.zeros((1, *self.padded.shape[1:3], 1), self.dtype)
        is_pixel[self.interior] = 1.0
        self.pixel_counts = sum(is_pixel[index] for index in self.indices)  # in each window, without padding
        if window.has_padding:
            self.padded.fill(layer.padding_value)


@dataclass(frozen=True)
class Pooling(Layer):
    """Reduces each window of each feature map to one value."""

    window: Window
    activation: str = "linear"

    buffers_class = PoolingBuffers
    padding_value: ClassVar[float]

    def __post_init__(self) -> None:
        if any(max(padding) >= size for padding, size in zip(self.window.padding, self.window.size)):
            raise InputError(
                _("Pooling has padding={padding}, which must be less than its size={size}.").format(
                    padding=self.window.padding, size=self.window.size
                )
            )

    def get_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[0], *self.window.get_output_size(input_shape)

    def gather_entries(self, buffers: PoolingBuffers) -> Array:
        """Return the entries of every window, along axis 0."""
        maps = buffers.inputs[1:].reshape(*buffers.input_shape, -1)
        if self.window.has_padding:
            buffers.padded[buffers.interior] = maps
            maps = buffers.padded
        for entry, index in zip(buffers.entries, buffers.indices):
            entry[...] = maps[index]
        return buffers.entries

    def scatter_gradient(self, buffers: PoolingBuffers, entry_gradients: Array) -> None:
        """Write `input_gradient`, given the gradient of each entry of every window."""
        assert buffers.input_gradient is not None
        window, input_gradient = self.window, buffers.input_gradient[1:].reshape(*buffers.input_shape, -1)
        gradient = buffers.padded_gradient if window.has_padding else input_gradient
        if window.stride[0] < window.size[0] or window.stride[1] < window.size[1]:  # windows overlap
            gradient.fill(0.0)
            for index, entry_gradient in zip(buffers.indices, entry_gradients):
                gradient[index] += entry_gradient
        else:
            for index, entry_gradient in zip(buffers.indices, entry_gradients):
                gradient[index] = entry_gradient
        if window.has_padding:
            input_gradient[...] = gradient[buffers.interior]


@dataclass(frozen=True)
class MaxPooling(Pooling):
    """Takes each window's largest value, and routes δ back to it. Of equal values, the first takes δ."""

    padding_value = -math.inf

    def compute_z(self, buffers: PoolingBuffers) -> None:
        np.maximum.reduce(self.gather_entries(buffers), out=buffers.z_maps)

    def find_maxima(self, buffers: PoolingBuffers) -> Array:
        """Return a mask of `entries` that selects one in each window: the first that equals z."""
        is_maximum = np.equal(buffers.entries, buffers.z_maps)
        is_taken = is_maximum[0].copy()
        for is_entry_maximum in is_maximum[1:]:
            np.greater(is_entry_maximum, is_taken, is_entry_maximum)
            is_taken |= is_entry_maximum
        return np.asarray(is_maximum)

    def propagate_delta(self, buffers: PoolingBuffers) -> None:
        if buffers.input_gradient is not None:
            self.scatter_gradient(buffers, self.find_maxima(buffers) * buffers.delta_maps)


@dataclass(frozen=True)
class AveragePooling(Pooling):
    """Takes each window's mean, and divides δ equally among its entries."""

    counts_padding: bool = True  # the mean includes the padding's zeros, as in PyTorch but not in Keras

    padding_value = 0.0

    def get_divisor(self, buffers: PoolingBuffers) -> Array | int:
        return len(buffers.indices) if self.counts_padding else buffers.pixel_counts

    def compute_z(self, buffers: PoolingBuffers) -> None:
        np.add.reduce(self.gather_entries(buffers), out=buffers.z_maps)
        buffers.z_maps /= self.get_divisor(buffers)

    def propagate_delta(self, buffers: PoolingBuffers) -> None:
        if buffers.input_gradient is not None:
            entry_gradient = buffers.delta_maps / self.get_divisor(buffers)
            self.scatter_gradient(buffers, np.broadcast_to(entry_gradient, buffers.entries.shape))
