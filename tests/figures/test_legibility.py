"""Bias labels, the legend, layer superscripts and map markers, at the sizes of a lecture."""

import pytest

import nnviz
from nnviz.figures.decision_boundary import draw_decision_boundary
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.input_plane import get_cached_plane
from nnviz.figures.shapes import LEFT, Dots, Math, Text, flatten_shapes
from nnviz.figures.theme import LIGHT
from nnviz.figures.typesetting import measure_text_width, split_text_runs
from nnviz.notation.notations import DLS, MLS, NIELSEN, use_notation
from nnviz.notation.symbols import Quantity
from nnviz.steps.step import Trace
from tests.figures.test_labels import draw_scene, find_overlapping_texts

pytestmark = pytest.mark.usefixtures("qapp")


@pytest.mark.parametrize("height", range(310, 450, 20))
def test_every_bias_has_a_label(height):
    trace = Trace.from_row(nnviz.load("course-3-3-1"), 0)
    with use_notation(DLS):
        _layout, shapes = draw_scene(Scene(trace, LIGHT), 760, height)
        _layout, symbol_shapes = draw_scene(Scene(trace, LIGHT, has_symbols=True), 760, height)
    assert sum(isinstance(shape, Math) and shape.markup.startswith("b") for shape in symbol_shapes) == 4
    assert sum(isinstance(shape, Text) and shape.text.startswith("b: ") for shape in shapes) == 4
    assert find_overlapping_texts(shapes) == []


@pytest.mark.parametrize("width", [380, 400, 420, 440])
def test_legend_is_not_clipped(width):
    with use_notation(MLS):
        _layout, shapes = draw_scene(Scene(Trace.from_row(nnviz.load("xnor"), 0), LIGHT), width, 340)
    texts = [shape for shape in shapes if isinstance(shape, Text) and shape.align == LEFT]
    assert max(shape.x + measure_text_width(shape.text, shape.size) for shape in texts) <= width


def test_layer_number_in_text_is_a_superscript():
    runs = split_text_runs("Neuron a₁^[2] of x^[y]", 14)
    assert [(text, size < 14, rise > 0) for text, size, rise in runs] == [
        ("Neuron a₁", False, False),
        ("[2]", True, True),
        (" of x^[y]", False, False),
    ]
    assert measure_text_width("a^[2]", 14) < measure_text_width("a[2]", 14)
    assert NIELSEN.format_text(Quantity.EXAMPLE_COST) == "Cₓ"


def test_markers_grow_with_the_map():
    project = nnviz.load("spiral")
    plane = get_cached_plane(project.data)

    def get_marker_radius(side):
        shapes = flatten_shapes(draw_decision_boundary(project, plane, plane.create_axes(side, side), LIGHT))
        return max(shape.r for shape in shapes if isinstance(shape, Dots) and len(shape.points) > 1)

    assert get_marker_radius(300) == get_marker_radius(400) < get_marker_radius(980) / 1.7
