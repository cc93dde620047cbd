"""The contents of the pages of exported slides."""

from dataclasses import replace

import numpy as np
import pytest

from nnviz.export import images, pane_figures, training_figures
from nnviz.export.context import ExportContext
from nnviz.export.slides import render_slides
from nnviz.figures.input_plane import get_cached_plane
from nnviz.figures.shapes import Circle, Text
from nnviz.nn.parameters import Weight
from nnviz.presets import load_preset
from nnviz.project.slides import Slide

pytestmark = pytest.mark.usefixtures("qapp")


def record_shapes(monkeypatch, module, slide):
    """Export `slide`, and return the shapes of the figures that `module` creates."""
    recorded_shapes, create_figure = [], images.create_figure

    def create_recorded_figure(width, height, theme, shapes):
        recorded_shapes.extend(shapes)
        return create_figure(width, height, theme, shapes)

    monkeypatch.setattr(module, "create_figure", create_recorded_figure)
    render_slides(ExportContext(replace(slide.project, slides=(slide,))), lambda fraction: None)
    return recorded_shapes


def test_map_marks_the_probe(monkeypatch):
    project = load_preset("circle")
    slide = Slide("Probe", project, frozenset({"map"}), probe=np.array([0.6, 0.0]))
    (ring,) = (shape for shape in record_shapes(monkeypatch, images, slide) if isinstance(shape, Circle))
    x, y, side, _height = get_cached_plane(project.data).create_axes(300, 290).rect
    assert (ring.x, ring.y) == pytest.approx((x + 0.75 * side, y + 0.5 * side))


@pytest.mark.parametrize(
    ("preset", "pane", "expected_text"),
    [
        ("digits-trained", "draw", "read as "),
        ("digits", "gallery", ""),
        ("moons", "results", "Test rows"),
        ("mazur", "landscape", "J from "),
        ("mazur", "check", "tangent 0.08216"),  # Mazur's published ∂E/∂w5
    ],
)
def test_pane_is_drawn(monkeypatch, preset, pane, expected_text):
    project = load_preset(preset)
    probe = project.data.values[0] if pane == "draw" else None
    slide = Slide(pane, project, frozenset({pane}), probe=probe, element=Weight(2, 1, 1))
    shapes = record_shapes(monkeypatch, pane_figures, slide)
    assert any(isinstance(shape, Text) and shape.text.startswith(expected_text) for shape in shapes)


@pytest.mark.parametrize(("pane", "preset"), [("histograms", "mazur"), ("bias_variance", "moons")])
def test_training_pane_is_drawn(monkeypatch, pane, preset):
    slide = Slide(pane, load_preset(preset).with_settings(iterations=2), frozenset({pane}))
    assert any(isinstance(shape, Text) for shape in record_shapes(monkeypatch, training_figures, slide))
