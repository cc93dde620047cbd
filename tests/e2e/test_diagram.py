"""The network diagram: architecture edits, zoom and activation maps."""

from dataclasses import replace

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest

import nnviz
from nnviz.figures.shapes import Image, flatten_shapes
from nnviz.nn.parameters import Unit
from tests.support.cases import XNOR


def test_canvas_buttons_add_and_remove_units_and_layers(app):
    driver = app()
    h, hidden_layer_x = driver.document.evaluation.h, driver.canvas.get_target_position(Unit(2, 1)).x()
    driver.click_hit_region(
        driver.canvas,
        lambda region: region.tooltip == "Add a unit" and abs(region.rect.x - hidden_layer_x) < 30,
    )
    assert driver.project.network.sizes == (2, 3, 1)
    assert_array_equal(driver.read_theta(1)[:2], XNOR["Theta"][0])
    assert_allclose(driver.document.evaluation.h, h)
    driver.click_element(Unit(2, 1))
    driver.press_keys("Del")
    assert_array_equal(driver.read_theta(1)[0], XNOR["Theta"][0][1])
    assert_array_equal(driver.read_theta(2), [[-10, 20, 0]])
    driver.click_hit_region(
        driver.canvas,
        lambda region: region.tooltip == "Add a hidden layer here" and region.rect.x > hidden_layer_x,
    )
    assert_array_equal(driver.read_theta(3), [[-10, 20, 0]])


def test_zoom_expands_wide_layer_and_fit_resets_view(app):
    driver = app(replace(nnviz.load("xnor"), network=nnviz.Network.random([2, 60, 1])))
    collapsed_unit_count = len(driver.canvas.diagram_layout.columns[2].units)
    driver.scroll_wheel(driver.canvas, 6)
    assert collapsed_unit_count < 12 < len(driver.canvas.diagram_layout.columns[2].units)
    initial_offset = driver.canvas.offset
    driver.drag_mouse(driver.canvas, (5, 200), (5, 230), (5, 260))
    assert driver.canvas.offset != initial_offset
    driver.press_keys("Ctrl+0")
    assert (len(driver.canvas.diagram_layout.columns[2].units), driver.canvas.offset) == (
        collapsed_unit_count,
        QPointF(),
    )
    driver.click_cell("theta_1", 39, 1)
    assert 40 in driver.canvas.diagram_layout.columns[2].units


def test_unit_activation_map_enlarges_on_hover(app):

    driver = app("circle")
    assert sum(isinstance(shape, Image) for shape in flatten_shapes(driver.canvas.shapes)) == 2 + 6 + 1
    QTest.mouseMove(driver.canvas, driver.canvas.get_target_position(Unit(2, 3)).toPoint())
    assert [shape.rect.w for shape in driver.canvas.build_overlay() if isinstance(shape, Image)] == [150]
    driver.select_tab("Hidden layer")
    assert driver.window.grab()


def test_clicking_row_or_input_unit_selects_example(app):
    driver = app()
    driver.click_cell("examples", 1, 0)
    assert driver.session.selection.trace.get_activations(1).ravel().tolist() == [0, 1]
    driver.click_element(Unit(1, 1))
    assert driver.session.selection.example_row == 3
    assert driver.session.selection.trace.h[0, 0] == pytest.approx(XNOR["computed"]["h"][3])
