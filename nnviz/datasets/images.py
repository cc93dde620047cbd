"""Detection of rows that are square images, and of their pixel order."""

import math

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.image_shape import ImageShape

MIN_SIDE_PIXELS = 8


def infer_image_side(pixel_count: int) -> int | None:
    side = math.isqrt(max(0, pixel_count))
    return side if side >= MIN_SIDE_PIXELS and side**2 == pixel_count else None


def sample_rows(values: Array, row_count: int = 300) -> Array:
    """Return about `row_count` evenly spaced rows, since `values` may be sorted by class. NaN becomes 0."""
    return np.asarray(np.nan_to_num(values[:: max(1, len(values) // row_count)].astype(float)))


def find_uniform_background(data: Dataset) -> float | None:
    """Return the background value of grayscale images if 90% of their corners have it, as digits do."""
    if not data.image_shape or data.image_shape.channels > 1:
        return None
    images = data.image_shape.to_images(sample_rows(data.values))
    corners = images[:, [0, -1]][:, :, [0, -1]]
    background = float(np.median(corners))
    return background if np.quantile(np.abs(corners - background), 0.9) <= 0.1 * np.ptp(images) else None


def detect_image_shape(
    values: Array, class_count: int, *, has_pixel_names: bool = False, column_major: bool = False
) -> ImageShape | None:
    """Return the image shape of the rows in `values`, or None if they are not images.

    `has_pixel_names` is True if the header names the columns as pixels. `column_major` is the file format's
    default order, which the pixel statistics can override if `class_count` is at least 10.
    """
    side = infer_image_side(values.shape[1])
    if not side:
        return None
    images = sample_rows(values).reshape(-1, side, side)
    with np.errstate(all="ignore"):
        # In an image, vertically adjacent pixels (`side` columns apart) differ less than distant ones.
        neighbor_difference, distant_difference = (
            np.abs(images - np.roll(images, shift, (1, 2))).mean() for shift in ((1, 0), (1, side // 2))
        )
        is_mnist_format = side == 28 and values.dtype == np.uint8 and images.max() > 100
        if not (has_pixel_names or is_mnist_format or neighbor_difference < 0.8 * distant_difference):
            return None
        if class_count >= 10:  # digits and letters are taller than they are wide
            contrast = np.abs(images - np.median(images[:, 0, 0]))
            vertical_spread, horizontal_spread = (
                _compute_spread(contrast.sum(axis=2)),
                _compute_spread(contrast.sum(axis=1)),
            )
            if max(vertical_spread, horizontal_spread) > 1.15 * min(vertical_spread, horizontal_spread):
                column_major = horizontal_spread > vertical_spread
    return ImageShape(1, side, side, column_major)


def _compute_spread(profiles: Array) -> float:
    fractions = profiles / (profiles.sum(axis=1, keepdims=True) + 1e-12)
    indices = np.arange(profiles.shape[1])
    return float(np.sqrt(np.abs(fractions @ indices**2 - (fractions @ indices) ** 2)).mean())
