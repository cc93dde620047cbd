"""The bundled handwritten digits, and networks trained on them."""

from dataclasses import replace
from functools import cache

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.image_shape import ImageShape
from nnviz.resources import get_resource_path

DIGIT_CLASSES = tuple("1234567890")  # the course's order: its output 10 is the digit 0
DIGIT_IMAGE_SHAPE = ImageShape(1, 20, 20, column_major=True)


def load_digits() -> Dataset:
    """Return the course's 5,000 × 400 digits dataset."""
    return replace(
        Dataset.from_class_indices(*_load_pixels_and_class_indices(), DIGIT_CLASSES),
        image_shape=DIGIT_IMAGE_SHAPE,
        label="digit",
    )


def load_upright_digits() -> Dataset:
    """Return the same digits stored row by row, so that a kernel's rows are the image's rows."""
    digits = load_digits()
    return replace(
        digits,
        values=transpose_digits(digits.values),
        image_shape=replace(DIGIT_IMAGE_SHAPE, column_major=False),
    )


def transpose_digits(rows: Array) -> Array:
    return DIGIT_IMAGE_SHAPE.to_tensors(rows).reshape(len(rows), -1)


def load_trained_matrices(name: str) -> list[Array]:
    """Return each Θ of the bundled file `name`."""
    with np.load(get_resource_path("digits", name)) as file:
        return list(file.values())


@cache
def _load_pixels_and_class_indices() -> tuple[Array, Array]:
    # The 28×28 MNIST bytes take a sixth of the space of the course's floats, which downsampling reproduces.
    with np.load(get_resource_path("digits", "mnist.npz")) as file:
        pixels, codes = downsample_images(file["images"]), (file["digits"].astype(int) - 1) % 10
    pixels.flags.writeable = False
    return pixels, codes


def load_sample_images() -> Array:
    """Return 200 of the digits as MNIST has them: 28 × 28, with values 0…255."""
    with np.load(get_resource_path("digits", "mnist.npz")) as file:
        return np.asarray(file["images"][::25])


def downsample_images(images: Array) -> Array:
    """Convert m × 28 × 28 upright images in 0…255 to m rows of 400 column-major pixels in about 0…1."""
    resize_matrix = _build_bicubic_matrix(images.shape[-1], DIGIT_IMAGE_SHAPE.width).astype(np.float32)
    resized_rows = (images.reshape(-1, images.shape[-1]) @ (resize_matrix.T / 255)).reshape(
        len(images), -1, DIGIT_IMAGE_SHAPE.width
    )
    return np.asarray(resized_rows.swapaxes(1, 2) @ resize_matrix.T).reshape(len(images), -1)


def _build_bicubic_matrix(input_size: int, output_size: int) -> Array:
    """Return the `output_size` × `input_size` matrix of MATLAB's `imresize`.

    It uses Keys's cubic kernel, widened for antialiasing, with replicated edges.
    """
    ratio, source_indices = input_size / output_size, np.arange(-input_size, 2 * input_size)
    d = np.abs(((np.arange(output_size) + 0.5) * ratio - 0.5)[:, None] - source_indices) / ratio
    kernel = np.where(d <= 1, (1.5 * d - 2.5) * d**2 + 1, (((2.5 - 0.5 * d) * d - 4) * d + 2) * (d < 2))
    weights = kernel @ (source_indices.clip(0, input_size - 1)[:, None] == np.arange(input_size))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
