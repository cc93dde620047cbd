"""The convolutional layer, as one matrix product for each row of its output."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nnviz.arrays import Array
from nnviz.nn.layers.base import Layer, LayerBuffers, Shape
from nnviz.nn.layers.window import Window
from nnviz.validation import check_integer_range


class ConvolutionBuffers(LayerBuffers):
    """Each input row is copied once for each column of the kernel, into a strip with a row of ones.

    The strips under a kernel are then adjacent in memory, and form the matrix of patches for one output row
    without another copy. This moves a kernel's height fewer bytes than unrolling every patch (im2col).
    """

    def __init__(self, layer: Convolution, *arguments: Any) -> None:
        super().__init__(layer, *arguments)
        window, m, channel_count = layer.window, self.m, self.input_shape[0]
        filter_count, output_height, output_width = self.output_shape
        (kernel_height, kernel_width), (row_stride, column_stride) = window.size, window.stride
        height, width = window.get_padded_size(self.input_shape)
        strip_height, strip_width = 1 + channel_count * kernel_width, output_width * m
        patch_size = kernel_height * strip_height

        self.padded = self.allocate(channel_count, height, width, m)
        self.interior = window.get_interior(self.input_shape)
        shifted_rows = sliding_window_view(self.padded, kernel_width, 2)[:, :, ::column_stride]
        self.shifted_rows = shifted_rows.transpose(1, 0, 4, 2, 3)  # row, channel, kernel column, column, m
        strips = self.allocate(height, strip_height, strip_width)
        strips[:, 0] = 1.0
        self.strip_pixels = strips[:, 1:].reshape(self.shifted_rows.shape, copy=False)
        self.patches = _stack_rows(strips, kernel_height)[::row_stride]

        # Θ in the order of a patch. `theta_columns` is the index in a patch of each column of Θ.
        self.kernels = self.allocate(filter_count, patch_size)
        entries = np.arange(patch_size).reshape(kernel_height, strip_height)[:, 1:]
        self.theta_columns = np.append(0, entries.reshape(kernel_height, channel_count, -1).swapaxes(0, 1))
        self.z_rows = self.z.reshape(filter_count, output_height, strip_width).swapaxes(0, 1)
        # BLAS multiplies 8 filters faster than 6, so δ is followed by zeros up to a multiple of 4 filters.
        padded_delta = self.allocate(filter_count + -filter_count % 4, output_height, strip_width)
        self.delta = padded_delta[:filter_count].reshape(self.z.shape)
        self.delta_rows = padded_delta.swapaxes(0, 1)
        self.row_Deltas = self.allocate(output_height, patch_size, len(padded_delta))
        if self.input_gradient is None:
            return

        # δ of each output row stands at the last input row that its kernel covers, with zeros between.
        spread_delta = self.allocate(height + kernel_height - 1, filter_count, strip_width)
        self.spread_delta_rows = spread_delta[kernel_height - 1 :: row_stride][:output_height]
        self.delta_patches = _stack_rows(spread_delta, kernel_height)[self.interior[1]]
        self.strip_gradient = self.allocate(self.input_shape[1], strip_height - 1, strip_width)
        pixel_gradient = self.strip_gradient.reshape(-1, *self.shifted_rows.shape[1:])
        self.shifted_gradients = pixel_gradient.transpose(2, 1, 0, 3, 4)
        self.column_slices = window.list_slices(self.input_shape, 1)
        self.padded_gradient = self.allocate(channel_count, self.input_shape[1], width, m)


def _stack_rows(matrices: Array, count: int) -> Array:
    """Return a view whose entry k is `matrices[k : k + count]`, stacked vertically."""
    _matrix_count, row_count, column_count = matrices.shape
    return sliding_window_view(matrices.reshape(-1, column_count), count * row_count, 0)[::row_count].mT


@dataclass(frozen=True)
class Convolution(Layer):
    """A cross-correlation with zero padding. A row of Θ is a filter's bias and then its C × h × w kernel."""

    filter_count: int
    window: Window
    activation: str = "relu"

    buffers_class = ConvolutionBuffers
    has_weights = True

    def __post_init__(self) -> None:
        check_integer_range("filter_count", self.filter_count, 1)

    def get_output_shape(self, input_shape: Shape) -> Shape:
        return self.filter_count, *self.window.get_output_size(input_shape)

    def get_parameter_shape(self, input_shape: Shape) -> tuple[int, int]:
        return self.filter_count, 1 + input_shape[0] * math.prod(self.window.size)

    def compute_z(self, buffers: ConvolutionBuffers) -> None:
        buffers.padded[buffers.interior] = buffers.inputs[1:].reshape(*buffers.input_shape, -1)
        buffers.strip_pixels[...] = buffers.shifted_rows
        buffers.kernels[:, buffers.theta_columns] = buffers.theta
        np.matmul(buffers.kernels, buffers.patches, out=buffers.z_rows)  # z = Θ · patch, at each position

    def propagate_delta(self, buffers: ConvolutionBuffers) -> None:
        np.matmul(buffers.patches, buffers.delta_rows.mT, out=buffers.row_Deltas)  # Δ = Σ δ · patchᵀ
        buffers.Delta[...] = buffers.row_Deltas.sum(axis=0)[buffers.theta_columns, : self.filter_count].T
        if buffers.input_gradient is None:
            return
        # A pixel adds up weight × δ over the positions that cover it: δ convolved with the flipped kernel.
        buffers.spread_delta_rows[...] = buffers.delta_rows[:, : self.filter_count]
        kernels = buffers.kernels.reshape(self.filter_count, self.window.size[0], -1)
        flipped_kernels = kernels[:, ::-1, 1:].T.reshape(buffers.strip_gradient.shape[1], -1)
        np.matmul(flipped_kernels, buffers.delta_patches, out=buffers.strip_gradient)
        buffers.padded_gradient.fill(0.0)
        for columns, shifted_gradient in zip(buffers.column_slices, buffers.shifted_gradients):
            buffers.padded_gradient[:, :, columns] += shifted_gradient
        input_gradient = buffers.input_gradient[1:].reshape(*buffers.input_shape, -1)
        input_gradient[...] = buffers.padded_gradient[:, :, buffers.interior[2]]
