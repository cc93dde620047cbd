"""Heatmaps of each unit's activation over the input plane."""

import numpy as np

from nnviz.figures.input_plane import find_plottable_columns, get_cached_plane
from nnviz.figures.theme import Theme
from nnviz.nn.parameters import LayerArrays
from nnviz.project.project import Project


def has_unit_maps(project: Project) -> bool:
    data = project.data
    return (
        len(find_plottable_columns(data)) == len(data.preprocessor.columns) <= 2
        and len(data) > 8  # in a worked example, a unit shows its value instead
        and not data.has_boolean_inputs
    )


def render_unit_maps(
    project: Project, theme: Theme, units: dict[int, list[int]], resolution: int = 24
) -> LayerArrays:
    """Return a heatmap of each unit's activation over the plane: per layer, shape (units, rows, columns)."""
    network = project.network
    propagation = get_cached_plane(project.data).propagate_grid(network, resolution)
    a = np.concatenate(
        [propagation.a[l][np.array(unit_indices) - (l == network.L)] for l, unit_indices in units.items()]
    )
    a = np.nan_to_num(a)
    a /= np.maximum(1.0, np.abs(a).max(axis=1, keepdims=True))
    images = theme.render_heatmap(a.reshape(len(a), -1, resolution), 0.85)
    return LayerArrays(
        zip(units, np.split(images, np.cumsum([len(unit_indices) for unit_indices in units.values()])))
    )
