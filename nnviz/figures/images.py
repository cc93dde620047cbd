"""Examples and first-layer weights rendered as images."""

from collections.abc import Sequence

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.image_shape import ImageShape
from nnviz.figures.theme import Theme, pack_pixels, to_rgb
from nnviz.project.project import Project


def render_color_images(tensors: Array) -> Array:
    """Convert RGB intensities in 0…1, … × 3 × H × W, to pixels of … × H × W."""
    return pack_pixels(np.moveaxis(tensors, -3, -1).clip(0, 1) * 255 + 0.5)


def render_example_image(data: Dataset, x: Array, theme: Theme) -> Array:
    """Return the inputs `x` as pixels."""
    assert data.image_shape
    return render_image(data.image_shape, x, theme)


def render_image(shape: ImageShape, row: Array, theme: Theme) -> Array:
    """Return `row` as pixels. Grayscale runs from `theme.surface` to `theme.text_color`."""
    low, high = min(0.0, float(row.min())), max(1.0, float(row.max()))
    if shape.is_color:
        return render_color_images(shape.to_tensors((row - low) / (high - low)))
    intensity = shape.to_images(row / max(1.0, 0.9 * high)).clip(0, 1)[..., None]
    return pack_pixels(to_rgb(theme.surface) + (to_rgb(theme.text_color) - to_rgb(theme.surface)) * intensity)


def render_weight_images(project: Project, units: Sequence[int], theme: Theme) -> Array:
    """Return heatmaps of the Θ⁽¹⁾ rows of `units`, each normalized by its maximum absolute weight."""
    assert project.data.image_shape
    rows = project.network.theta[1][np.array(units) - 1, 1:]
    max_magnitudes = np.abs(rows).max(axis=1, keepdims=True)
    weights = rows / np.where(max_magnitudes > 0, max_magnitudes, 1)
    if project.data.image_shape.is_color:  # zero is mid-gray
        return render_color_images(project.data.image_shape.to_tensors(0.5 + 0.6 * weights))
    return theme.render_heatmap(project.data.image_shape.to_images(1.25 * weights))
