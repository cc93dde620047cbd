"""The cost breakdown, pixel, glossary and neuron panes, through clicks and keys."""

from dataclasses import replace

import numpy as np

from nnviz.datasets.pixel_selection import PixelSelection
from nnviz.export.context import ExportContext
from nnviz.export.registry import write_export
from nnviz.figures.shapes import Box, Circle, Line, Math, Text
from nnviz.io.project_file import read_project, save_project
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.number_format import format_number
from nnviz.presets import load_preset
from nnviz.project.slides import Slide
from tests.support.viewers import run_program


def get_labels(view):
    return [shape[2] for shape in view.shapes if isinstance(shape, Text | Math)]


def test_cost_pane_follows_edits_and_selects_examples(app):
    driver = app("and")
    driver.click_menu("View", "Cost of each example")
    view = driver.find_widget("cost_breakdown")
    driver.enter_theta(1, [-3, 2, 2])
    costs = np.log1p(np.exp([-3, -1, -1, -1]))
    assert [label for label in get_labels(view) if label.endswith("%")] == [
        f"{100 * cost / costs.sum():.3g}%" for cost in costs
    ]
    driver.click_hit_region(view, lambda region: region.target == 1)
    driver.press_keys("Left")
    assert driver.session.selection.example_row == 0 and "4.92% of J" in get_labels(view)


def test_pixel_pane_moves_pixels_and_exports_them(app, tmp_path):
    driver = app("digits-trained")
    driver.click_menu("View", "What a computer sees")
    view, options = driver.find_widget("pixels"), driver.session.view_options
    driver.click_hit_region(view, lambda region: region.target == (4, 12))
    driver.press_keys("Return", "Right", "+")
    assert options.pixel_selection.positions == ((4, 12), (10, 11)) and options.pixel_selection.zoom_side == 3
    assert {"x_{245}", "x_{231}"} <= set(get_labels(view)) and driver.session.selection.element == Unit(
        1, 231
    )
    image = driver.project.data.values[driver.session.selection.example_row].reshape(20, 20, order="F")
    tooltips = [region.tooltip for region in view.hit_regions if region.tooltip]
    assert tooltips == [format_number(float(value)) for value in image[9:12, 10:13].ravel()]
    assert any(label.endswith("= 80,200") for label in get_labels(view))
    driver.select_option(view.parent().class_combos[1], "1")
    assert options.pixel_selection.class_indices == (1, 0)
    driver.select_option(view.parent().class_combos[1], "the rest")
    driver.mock_file_dialogs(tmp_path / "pixels.svg")
    driver.click_menu("File", "Export", "What a computer sees…")
    driver.wait_for_jobs()
    assert "the rest" in (tmp_path / "pixels.svg").read_text(encoding="utf-8")


def test_glossary_highlights_objects_until_closed(app):
    driver = app("xnor")
    driver.click_menu("View", "Glossary of symbols")

    def count_highlights():
        shapes = list(driver.canvas.build_overlay())
        return [sum(isinstance(shape, kind) for shape in shapes) for kind in (Line, Circle | Box)]

    driver.click_hit_region(driver.find_widget("glossary"), lambda region: region.target == "x")
    assert count_highlights() == [0, 2]
    driver.press_keys(*["Down"] * 4)  # Θ⁽¹⁾ is 2 × 3
    assert count_highlights() == [6, 0]
    driver.press_keys(*["Up"] * 5)  # λ applies to 4 + 2 weights
    assert count_highlights() == [6, 0] and driver.session.view_options.glossary_key == "lambda"
    driver.click_menu("View", "Glossary of symbols")
    assert count_highlights() == [0, 0]


def test_neuron_pane_shows_selected_unit(app):
    driver = app("xnor")
    driver.click_menu("View", "Biological neuron")
    view = driver.find_widget("neuron_analogy")
    assert {"dendrites", "cell body", "axon", "z = 10"} <= set(get_labels(view))
    driver.click_element(Weight(1, 2, 1))
    assert "z = −30" in get_labels(view)


def test_slides_store_and_export_pane_state(qapp, tmp_path):
    project, pixels = load_preset("xnor"), PixelSelection(((1, 2), (3, 4)), 1, 7, (1, None))
    slides = tuple(
        Slide(name, project, frozenset({name}), pixel_selection=pixels, glossary_key="delta")
        for name in ("shares", "glossary", "neuron", "pixels")
    )
    save_project(replace(project, slides=slides), tmp_path / "lecture.nnviz")
    loaded = read_project(tmp_path / "lecture.nnviz")
    assert (loaded.slides[0].pixel_selection, loaded.slides[0].glossary_key) == (pixels, "delta")
    write_export(ExportContext(loaded), tmp_path / "slides.pdf", "slides")
    pages = run_program("pdftotext", tmp_path / "slides.pdf", "-").split("\f")
    assert "25%" in pages[0] and "learning" in pages[1] and "dendrites" in pages[2]
