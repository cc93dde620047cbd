"""A scatter plot of the examples as the last hidden layer represents them."""

from collections.abc import Iterator

import numpy as np

from nnviz.figures.axes import Axes, compute_padded_range
from nnviz.figures.decision_boundary import compute_marker_scale, draw_scatter
from nnviz.figures.input_plane import (
    fit_square,
    subsample_rows,
)
from nnviz.figures.shapes import Shape, Text
from nnviz.figures.theme import Theme
from nnviz.i18n import _
from nnviz.notation.notations import get_notation
from nnviz.project.project import Project


def draw_hidden_representation(
    project: Project, width: float, height: float, theme: Theme
) -> Iterator[Shape]:
    """Draw the last hidden layer's activations; above two units, their first two principal components."""
    data, l = project.data, project.network.L - 1
    rows = subsample_rows(data, 600)
    a = np.nan_to_num(project.network.propagate(data.get_inputs(rows)).a[l][1:].T).clip(-1e100, 1e100)
    caption = _("Layer {l}: unit 1 across, unit 2 up")
    if a.shape[1] > 2:
        a = a - a.mean(axis=0)
        directions = np.linalg.svd(a, full_matrices=False)[2][:2]
        signs = np.where(directions.sum(axis=1) < 0, -1, 1)
        a = a @ (directions.T * signs)  # normalize the sign, so that the plot does not flip between frames
        caption = _("Layer {l}: its two principal components")
    a = np.column_stack([a, np.zeros(len(a))])
    axes = Axes(fit_square(width, height), compute_padded_range(a[:, 0]), compute_padded_range(a[:, 1]))
    yield from axes.draw_frame(theme)
    yield Text(
        width / 2,
        axes.rect.y - 10,
        caption.format(l=l + get_notation().layer_offset),
        theme.muted,
        11,
        max_width=round(width),
    )
    yield from draw_scatter(
        data, rows, axes.to_page(a[:, 0], a[:, 1]), theme, scale=compute_marker_scale(axes)
    )
