"""The inputs under a sliding window, and the receptive field of a pixel. All indices are from 0."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nnviz.arrays import Array
from nnviz.nn.architecture import Architecture
from nnviz.nn.layers import Convolution, Pooling, Shape, Window
from nnviz.nn.parameters import Unit
from nnviz.project.project import Project

PADDING_INDEX = -1


class Region(NamedTuple):
    """A block of pixels. It can extend past its feature maps, into the padding."""

    rows: range
    columns: range

    def clip_to_shape(self, shape: Shape) -> Region:
        return Region(*(range(max(0, r.start), min(size, r.stop)) for r, size in zip(self, shape[1:])))


def get_window(architecture: Architecture, l: int) -> Window | None:
    """Return the window of layer `l`, or None if it is neither a convolution nor a pooling."""
    layer = architecture.layers[l - 2] if l > 1 else None
    return layer.window if isinstance(layer, Convolution | Pooling) else None


def is_transposed(project: Project) -> bool:
    """Return whether the network sees the transpose of each image, and so of each feature map and kernel."""
    return bool(project.data.image_shape and project.data.image_shape.column_major)


def to_upright(project: Project, maps: Array) -> Array:
    """Return a view of `maps`, … × H × W as the network stores them, in the orientation of the image."""
    return maps.swapaxes(-1, -2) if is_transposed(project) else maps


def locate_unit(shape: Shape, j: int) -> tuple[int, int, int]:
    """Return (channel, row, column) of unit `j`, counted from 1. Each unit of a vector is a channel."""
    channel, offset = divmod(j - 1, math.prod(shape[1:]))
    return channel, *divmod(offset, shape[2] if len(shape) == 3 else 1)


def create_index_maps(shape: Shape) -> Array:
    return np.arange(math.prod(shape)).reshape(shape)


def compute_receptive_field(architecture: Architecture, unit: Unit, source_layer: int) -> Region:
    """Return the pixels of `source_layer` that `unit`, a pixel of a later layer, is computed from."""
    _channel, row, column = locate_unit(architecture.shapes[unit.l - 1], unit.j)
    region = Region(range(row, row + 1), range(column, column + 1))
    for l in range(unit.l, source_layer, -1):
        if window := get_window(architecture, l):
            region = Region(
                *(
                    range(indices.start * stride - before, (indices.stop - 1) * stride - before + size)
                    for indices, size, stride, (before, _after) in zip(
                        region.clip_to_shape(architecture.shapes[l - 1]),
                        window.size,
                        window.stride,
                        window.padding,
                    )
                )
            )
    return region


def get_patch_indices(architecture: Architecture, unit: Unit) -> Array:
    """Return the C × h × w indices of the inputs in the window of `unit`, with PADDING_INDEX for padding."""
    channel_count, height, width = architecture.shapes[unit.l - 2]
    rows, columns = map(np.array, compute_receptive_field(architecture, unit, unit.l - 1))
    is_pixel = ((rows >= 0) & (rows < height))[:, None] & (columns >= 0) & (columns < width)
    indices = (np.arange(channel_count)[:, None, None] * height + rows[:, None]) * width + columns
    return np.asarray(np.where(is_pixel, indices, PADDING_INDEX))


def select_values(values: Array, indices: Array, padding_value: float = 0.0) -> Array:
    return np.where(indices == PADDING_INDEX, padding_value, values.ravel()[indices])


def extract_patches(window: Window, maps: Array) -> Array:
    """Return every window of the C × H × W `maps`, padded with zeros, as C × H′ × W′ × h × w."""
    patches = sliding_window_view(np.pad(maps, ((0, 0), *window.padding)), window.size, (1, 2))
    return np.asarray(patches[:, :: window.stride[0], :: window.stride[1]])
