"""Random shifts and horizontal flips of the images in a mini-batch."""

from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array

_MAX_BLOCK_VALUES = 2**18  # gathered at once, to bound the size of the index array


class ImageLayout(NamedTuple):
    """A row of X holds one channel after another, each row by row, or column by column if `column_major`."""

    channels: int
    height: int
    width: int
    column_major: bool = False


def apply_augmentation(
    inputs: Array, layout: ImageLayout, max_shift: int, can_flip: bool, rng: np.random.Generator
) -> Array:
    """Return a copy of `inputs`, m × (1 + C·H·W) with the ones in column 0, with each image transformed.

    Each image moves by up to `max_shift` pixels along each axis, and its edge pixels fill the gap. If
    `can_flip`, it is mirrored left to right with probability ½.
    """
    channels, height, width, column_major = layout
    m, row_length = inputs.shape
    y_shifts, x_shifts = rng.integers(-max_shift, max_shift + 1, (2, m, 1))
    source_rows = (np.arange(height) - y_shifts).clip(0, height - 1)
    source_columns = (np.arange(width) - x_shifts).clip(0, width - 1)
    if can_flip:
        source_columns = np.where(rng.random((m, 1)) < 0.5, width - 1 - source_columns, source_columns)
    outer, inner = (source_columns, source_rows) if column_major else (source_rows, source_columns)
    channel_starts = 1 + row_length * np.arange(m)[:, None] + height * width * np.arange(channels)
    line_starts = channel_starts[:, :, None] + inner.shape[1] * outer[:, None, :]  # m × C × lines
    values, augmented = inputs.ravel(), np.empty(inputs.shape, inputs.dtype)
    augmented[:, 0] = inputs[:, 0]
    block_size = max(1, _MAX_BLOCK_VALUES // row_length)
    for start in range(0, m, block_size):
        block = slice(start, start + block_size)
        indices = line_starts[block, :, :, None] + inner[block, None, None, :]
        augmented[block, 1:] = values.take(indices.reshape(len(indices), -1))
    return augmented
