from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nnviz
from nnviz.figures.decision_boundary import draw_decision_boundary
from nnviz.figures.diagram.composition import draw_diagram
from nnviz.figures.diagram.edges import draw_pulses
from nnviz.figures.diagram.layout import LABEL_HEIGHT, LABEL_WIDTH, Layout
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.input_plane import get_cached_plane
from nnviz.figures.shapes import Line, Path, Text, flatten_shapes
from nnviz.figures.theme import DARK, LIGHT, to_rgb
from nnviz.nn.parameters import Unit, Weight
from nnviz.nn.step_kinds import StepKind
from nnviz.steps.step import StepKey, Trace


@given(st.lists(st.integers(1, 6), min_size=2, max_size=5), st.integers(400, 1400), st.integers(250, 900))
def test_labels_do_not_overlap_labels_or_units(sizes, width, height):
    layout = Layout(tuple(sizes), width, height, (30, 80))
    for (x1, y1), (x2, y2) in combinations(layout.labels.values(), 2):
        assert abs(x1 - x2) >= LABEL_WIDTH or abs(y1 - y2) >= LABEL_HEIGHT
    for weight, (x, y) in layout.labels.items():
        assert all(abs(x - column.x) > column.r + LABEL_WIDTH / 2 for column in layout.columns.values())
        assert layout.hit_test(x, y) == weight


def create_scene(project, step_key=None):
    return Scene(Trace.from_row(project, 3), LIGHT, step_key)


@pytest.mark.parametrize("factor", [1, 0.01])
def test_edge_width_encodes_magnitude_and_dashes_encode_sign(qapp, factor):
    project = nnviz.load("xnor")
    scene = create_scene(project.with_weights(factor * project.network.weights))
    layout = scene.compute_layout(720, 420)
    lines = {
        shape[:4]: shape for shape in flatten_shapes(draw_diagram(scene, layout)) if isinstance(shape, Line)
    }
    line_10, line_20, line_30 = (
        lines[layout.get_endpoints(weight)] for weight in (Weight(1, 2, 0), Weight(1, 1, 1), Weight(1, 1, 0))
    )
    assert line_10.width + 1 < line_20.width < line_30.width - 1
    assert (line_20.is_dashed, line_30.is_dashed) == (False, True)


def test_pulse_radius_encodes_signal_magnitude(qapp):
    scene = create_scene(nnviz.load("xnor"), StepKey(StepKind.WEIGHTED_INPUT, 3))
    layout = scene.compute_layout(720, 420)
    starts, ends = (list(draw_pulses(scene, layout, t)) for t in (0.0, 1.0))
    assert len(starts) == 2  # NOR is off, and carries nothing
    assert starts[0].r > starts[1].r
    assert all(start.x < end.x for start, end in zip(starts, ends))


def test_wide_layer_is_collapsed_with_unit_count(qapp):
    scene = create_scene(replace(nnviz.load("xnor"), network=nnviz.Network.random([2, 400, 1])))
    layout = scene.compute_layout(720, 420, Unit(2, 222))
    assert 222 in layout.columns[2].units
    assert "6 of 400 units" in [
        shape.text for shape in flatten_shapes(draw_diagram(scene, layout)) if isinstance(shape, Text)
    ]


def test_decision_boundary_is_at_h_one_half(qapp):
    project = replace(nnviz.load("blobs"), network=nnviz.Network([[[0.5, 1, -2]]]))
    plane = get_cached_plane(project.data)
    axes = plane.create_axes(300, 300)
    (line,) = [
        shape for shape in draw_decision_boundary(project, plane, axes, LIGHT) if isinstance(shape, Path)
    ]
    x, y = np.transpose([axes.from_page(*point) for point in line.points])
    assert np.abs(0.5 + x - 2 * y).max() < 1e-3


@pytest.mark.parametrize("theme", [LIGHT, DARK])
def test_text_colors_meet_wcag_contrast(theme):
    def compute_luminance(color):  # as WCAG 2 defines it
        c = to_rgb(color) / 255
        return (
            np.where(c <= 0.04045, c / 12.92, ((c + 0.055) / 1.055) ** 2.4) @ [0.2126, 0.7152, 0.0722] + 0.05
        )

    for name in ("text_color", "muted", "accent", "positive", "negative", "delta", "success", "error"):
        low, high = sorted(map(compute_luminance, (getattr(theme, name), theme.surface)))
        assert high / low > (3 if name == "negative" else 4.5), name
