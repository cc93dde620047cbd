"""The shape of the image that each row of a dataset holds."""

from dataclasses import dataclass

import numpy as np

from nnviz.arrays import Array


@dataclass(frozen=True)
class ImageShape:
    """A row holds one channel after another, each row by row, or column by column if `column_major`.

    `channels_last` does not affect rows. It is the axis order of the arrays that a user passes to the model:
    (m, H, W, C) if True, else (m, C, H, W).
    """

    channels: int
    height: int
    width: int
    column_major: bool = False
    channels_last: bool = False

    def __str__(self) -> str:
        return f"{self.height}×{self.width}" + (f"×{self.channels}" if self.channels > 1 else "")

    @property
    def dimensions(self) -> tuple[int, int, int]:
        return self.channels, self.height, self.width

    @property
    def value_count(self) -> int:
        return self.channels * self.height * self.width

    @property
    def is_color(self) -> bool:
        return self.channels == 3

    def to_tensors(self, rows: Array) -> Array:
        """Return a view of `rows`, … × C·H·W, as upright images of … × C × H × W."""
        if self.column_major:
            return rows.reshape(*rows.shape[:-1], self.channels, self.width, self.height).swapaxes(-1, -2)
        return rows.reshape(*rows.shape[:-1], *self.dimensions)

    def flatten_tensors(self, tensors: Array) -> Array:
        """Convert upright images of … × C × H × W to rows. This is the inverse of `to_tensors`."""
        ordered = tensors.swapaxes(-1, -2) if self.column_major else tensors
        return ordered.reshape(*tensors.shape[:-3], self.value_count)

    def to_images(self, rows: Array) -> Array:
        """Convert `rows` to upright grayscale images of … × H × W, by averaging the channels."""
        tensors = self.to_tensors(rows)
        return tensors[..., 0, :, :] if self.channels == 1 else np.asarray(tensors.mean(axis=-3))

    def flatten_image(self, image: Array) -> Array:
        """Convert one grayscale `image`, H × W, to a row in which all channels are equal."""
        return self.flatten_tensors(np.repeat(image[None], self.channels, axis=0))

    def get_index(self, row: int, column: int, channel: int = 0) -> int:
        """Return the index in a dataset row of one value of the upright image. All indices are from 0."""
        offset = column * self.height + row if self.column_major else row * self.width + column
        return channel * self.height * self.width + offset

    def get_position(self, index: int) -> tuple[int, int, int]:
        """Return (row, column, channel) of the value at `index`. This is the inverse of `get_index`."""
        channel, offset = divmod(index, self.height * self.width)
        row, column = divmod(offset, self.height)[::-1] if self.column_major else divmod(offset, self.width)
        return row, column, channel
