"""Conversion of image arrays, with the channels on any axis, to dataset rows."""

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.image_shape import ImageShape
from nnviz.errors import InputError
from nnviz.i18n import _


def format_dimensions(dimensions: tuple[int, ...]) -> str:
    return "×".join(map(str, dimensions))


def list_axis_orders(shape: ImageShape) -> dict[tuple[int, ...], bool]:
    """Map the dimensions that one image of `shape` can have to whether its channels are last.

    The first entry is the order of `shape` itself, which also applies where both orders look the same.
    """
    C, H, W = shape.dimensions
    orders: dict[tuple[int, ...], bool] = {}
    for channels_last in (shape.channels_last, not shape.channels_last):
        orders.setdefault((H, W, C) if channels_last else (C, H, W), channels_last)
    return orders | ({(H, W): False} if C == 1 else {})


def get_tensor_view(images: Array, *, channels_last: bool) -> Array:
    """Return a view of `images`, (m, H, W), (m, H, W, C) or (m, C, H, W), as (m, C, H, W)."""
    if images.ndim == 3:
        return images[:, None]
    return np.moveaxis(images, -1, 1) if channels_last else images


def flatten_images(images: Array, shape: ImageShape) -> Array:
    """Convert upright `images`, or one image, to rows for `shape`."""
    orders = list_axis_orders(shape)
    if images.shape[1:] not in orders and images.shape in orders:
        images = images[None]
    if images.shape[1:] not in orders:
        raise InputError(
            _(
                "The model takes images of {expected}, but these have the shape {actual}. "
                "Resize them, or give image files, which are resized automatically."
            ).format(
                expected=format_dimensions(next(iter(orders))), actual=format_dimensions(images.shape[1:])
            )
        )
    return shape.flatten_tensors(get_tensor_view(images, channels_last=orders[images.shape[1:]]))


def convert_flat_rows(rows: Array, shape: ImageShape | None) -> Array:
    """Convert `rows`, flattened in the axis order of the user's arrays, to the order of dataset rows."""
    if not (shape and shape.channels_last and rows.shape[1] == shape.value_count):
        return rows
    return flatten_images(rows.reshape(len(rows), shape.height, shape.width, shape.channels), shape)


def infer_pixel_max(max_value: float) -> float:
    """Return the value of white in images whose greatest value is `max_value`: usually 1 or 255."""
    return 1.0 if max_value <= 2 else 255.0 if 32 < max_value <= 255 else max_value
