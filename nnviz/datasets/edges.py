"""Small pictures, each with the map of its vertical edges as the target."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.image_shape import ImageShape

IMAGE_SIDE = 20
VERTICAL_EDGE_KERNEL = np.array([[1.0, 0.0, -1.0]] * 3)


def draw_pictures() -> Array:
    """Return black and white pictures, m × H × W, with edges in every direction."""
    y, x = np.indices((IMAGE_SIDE, IMAGE_SIDE)) - (IMAGE_SIDE - 1) / 2
    radius, square_radius = np.hypot(x, y), np.maximum(abs(x), abs(y))
    roof, walls, door = (
        (abs(x) < y + 9) & (y < -1),
        (abs(x) < 6) & (abs(y - 3.5) < 4.5),
        (abs(x) < 2) & (y > 2),
    )
    pictures = [
        roof | (walls & ~door),
        x < 0,
        y < 0,
        square_radius < 6,
        radius < 7,
        (np.minimum(abs(x), abs(y)) < 2) & (square_radius < 8),
        abs(x) + abs(y) < 9,
        (radius < 8.5) & (radius > 4.5),
        (x + y) % 8 < 4,
        (x + 10) % 10 < 5,
        ((x + 10) // 5 + (y + 10) // 5) % 2 == 0,
        np.random.default_rng(0).random(x.shape) < 0.4,
    ]
    return np.array(pictures, float)


def create_edge_dataset() -> Dataset:
    pictures = draw_pictures()
    edges = np.tensordot(
        sliding_window_view(pictures, VERTICAL_EDGE_KERNEL.shape, (1, 2)), VERTICAL_EDGE_KERNEL
    )
    data = Dataset.from_arrays(
        pictures.reshape(len(pictures), -1), edges.reshape(len(pictures), -1), "values"
    )
    return replace(data, image_shape=ImageShape(1, IMAGE_SIDE, IMAGE_SIDE))
