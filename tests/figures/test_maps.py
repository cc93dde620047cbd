import numpy as np

import nnviz
from nnviz.datasets.dataset import Dataset
from nnviz.figures.decision_boundary import draw_decision_boundary
from nnviz.figures.input_plane import get_cached_plane
from nnviz.figures.shapes import Image, Text, flatten_shapes
from nnviz.figures.theme import LIGHT
from nnviz.project.project import Project


def test_examples_lie_on_their_own_prediction_when_an_unplotted_input_decides(qapp):
    x1, x2 = np.mgrid[:6, :6].reshape(2, -1)
    y = (x1 + x2) % 2.0
    data = Dataset.from_arrays(np.column_stack([x1, x2, 2 * y - 1]), y[:, None])
    plane = get_cached_plane(data)
    axes = plane.create_axes(300, 300)
    project = Project(nnviz.Network([[[0, 0, 0, 30]]]), data)
    shapes = list(flatten_shapes(draw_decision_boundary(project, plane, axes, LIGHT)))
    (image,) = [shape for shape in shapes if isinstance(shape, Image)]
    columns, rows = ((axes.to_page(x1, x2) - axes.rect[:2]) / axes.rect.w * len(image.pixels)).astype(int).T
    assert ((image.pixels[rows, columns] == 0xFFFFFFFF) == (y == 0)).all()  # h = 0 is the background
    assert not [shape for shape in shapes if isinstance(shape, Text) and axes.rect.contains(shape.x, shape.y)]
