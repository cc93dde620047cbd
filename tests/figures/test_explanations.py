"""The numbers in the cost breakdown, pixel, glossary and neuron figures."""

from dataclasses import replace

import numpy as np
import pytest

from nnviz.analysis.example_costs import compute_example_costs
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.image_shape import ImageShape
from nnviz.datasets.pixel_selection import PixelSelection, get_pixel_index
from nnviz.errors import InputError
from nnviz.export.context import ExportContext
from nnviz.export.explanations import build_pixel_figure
from nnviz.export.registry import EXPORTS
from nnviz.figures.cost_breakdown import PAGE_SIZES, draw_cost_breakdown, get_curve_points
from nnviz.figures.pixels import PixelFigure
from nnviz.figures.shapes import Text
from nnviz.figures.theme import LIGHT
from nnviz.presets import load_preset
from nnviz.project.editing import with_functions
from nnviz.project.evaluation import evaluate_project
from nnviz.steps.step import Trace

pytestmark = pytest.mark.usefixtures("qapp")


@pytest.mark.parametrize(
    ("output", "loss", "compute_expected", "points_per_example"),
    [
        ("sigmoid", "cross-entropy", lambda x, y: -np.log(np.where(y, x, 1 - x)), 4),
        ("softmax", "cross-entropy", lambda x, y: -np.log(x), 1),
        ("softmax", "squared", lambda x, y: x**2 / 2, 4),
        ("sigmoid", "squared", lambda x, y: x**2 / 2, 4),
    ],
)
def test_points_lie_on_curve_and_shares_sum_to_cost(output, loss, compute_expected, points_per_example):
    project = with_functions(load_preset("four-classes"), output=output, cost=loss).with_settings(lam=2)
    costs, m = compute_example_costs(project), project.data.m
    x, cost, y = get_curve_points(Trace.from_row(project, 0), costs.h, costs.y, costs.output_costs).T
    assert len(x) == points_per_example * m and cost == pytest.approx(compute_expected(x, y))
    penalty = sum((theta[:, 1:] ** 2).sum() for theta in project.network.theta.values()) / m
    J = evaluate_project(project).J
    assert cost.sum() / m + penalty == pytest.approx(J)
    assert sum(map(costs.compute_fraction, costs.totals)) == pytest.approx(1 - penalty / J)


def test_saturated_output_has_finite_cost():
    project = load_preset("and")
    costs = compute_example_costs(project.with_weights(np.array([800.0, 0, 0])))
    assert costs.totals.tolist() == [800, 800, 800, 0]


@pytest.mark.parametrize("preset", ["not", "mazur", "encoder-8-3-8", "wave", "digits-trained"])
@pytest.mark.parametrize("factor", [0, 1, 1e30, 1e300])
@np.errstate(all="ignore")
def test_figures_render_with_extreme_weights(preset, factor):
    project = load_preset(preset)
    project = project.with_weights(project.network.weights * factor)
    costs, trace = compute_example_costs(project), Trace.from_row(project, 0)
    for size in PAGE_SIZES:
        texts = [s.text for s in draw_cost_breakdown(costs, trace, 0, *size, LIGHT) if isinstance(s, Text)]
        assert texts and not any("nan" in text for text in texts)
    context = ExportContext(project, probe=project.data.values[0])
    for name in ("shares", "glossary", "neuron"):
        assert b"<svg" in EXPORTS[name].render_bytes(context, ".svg")


@pytest.mark.parametrize("column_major", [False, True])
def test_zoom_shows_raw_values_in_upright_order(column_major):
    values = np.arange(128, dtype=np.uint8).reshape(2, 64)
    data = Dataset.from_class_indices(values, np.arange(2), ("a", "b"))
    data = replace(data, image_shape=ImageShape(1, 8, 8, column_major))
    image = values[1].reshape(8, 8, order="F" if column_major else "C")
    assert values[1, get_pixel_index(data, (2, 5))] == image[2, 5]
    selection = PixelSelection(((0, 7), (1, 1)), zoom_side=3).resolve_defaults(data)
    shapes = PixelFigure(data, values[1], selection, LIGHT).draw_page(680, 390)
    numbers = [int(shape.text) for shape in shapes if isinstance(shape, Text) and shape.text.isdigit()]
    assert numbers[:9] == image[:3, 5:].ravel().tolist()


def test_pixel_export_rejects_data_without_images():
    with pytest.raises(InputError, match="not images"):
        build_pixel_figure(ExportContext(load_preset("xnor")))
