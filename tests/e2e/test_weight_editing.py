"""Editing weights in the diagram and in the Θ tables."""

import pytest
from numpy.testing import assert_array_equal
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import (
    QApplication,
)

import nnviz
from nnviz.figures.shapes import Text, flatten_shapes
from nnviz.nn.parameters import Unit, Weight
from tests.support.window import assert_displayed_cost_matches_oracle


def captions(driver):
    return {shape.text for shape in flatten_shapes(driver.canvas.shapes) if isinstance(shape, Text)}


def test_edge_drag_and_scroll_change_weight_and_select_cell(app):
    driver, weight = app(), Weight(1, 2, 1)
    start_point = driver.canvas.get_target_position(weight)
    driver.drag_mouse(
        driver.canvas, start_point, start_point + QPointF(0, -20), start_point + QPointF(0, -40)
    )
    assert driver.read_theta(1)[1, 1] == -10
    assert driver.find_widget("theta_1").currentIndex().row() == 1
    driver.scroll_wheel(driver.canvas, -3)
    assert driver.read_theta(1)[1, 1] == -13
    assert_displayed_cost_matches_oracle(driver)
    driver.press_keys("Ctrl+Z", "Ctrl+Z")
    assert driver.read_theta(1)[1, 1] == -20
    driver.click_cell("theta_2", 0, 2)
    assert driver.session.selection.element == Weight(2, 1, 2)


@pytest.mark.parametrize("text", ["1\t2\t3\n4\t5\t0,5\n", "[1 2 3; 4 5 0.5]", "[[1, 2, 3], [4, 5, 0.5]]"])
def test_weight_table_pastes_and_copies_matrices(app, text):
    driver = app()
    QApplication.clipboard().setText(text)
    driver.click_cell("theta_1", 1, 1)
    driver.press_keys("Ctrl+V")
    assert_array_equal(driver.read_theta(1), [[1, 2, 3], [4, 5, 0.5]])
    driver.press_keys("Ctrl+C")
    assert QApplication.clipboard().text().split() == ["1", "2", "3", "4", "5", "0.5"]
    driver.click_cell("theta_2", 0, 0)
    driver.press_keys("Ctrl+V")
    assert "does not fit" in driver.banner_text


def test_invalid_or_cancelled_input_leaves_project_unchanged(app):
    driver = app()
    driver.enter_theta(1, ["ten"])
    assert "ten" in driver.banner_text
    driver.fill_field("alpha", "-1")
    assert "above 0" in driver.banner_text
    assert driver.find_widget("alpha").text() == "1"
    driver.click_element(Weight(1, 1, 1))
    driver.press_keys("7", "Esc")
    assert not driver.session.actions["undo"].isEnabled()


def test_lock_cut_and_sharpen_constrain_weights_and_can_be_undone(app, tmp_path):
    driver = app("xnor-learn")
    driver.click_context_menu(Weight(1, 1, 1), "Lock this weight")
    driver.click_context_menu(Weight(2, 1, 0), "Cut this edge")
    assert "✂" in captions(driver)
    initial_theta = driver.read_theta(1)
    driver.train_to_completion()
    assert (driver.read_theta(1)[0, 1], driver.read_theta(2)[0, 0]) == (initial_theta[0, 1], 0)
    row = driver.read_theta(1)[1]
    driver.click_context_menu(Unit(2, 2), "Sharpen: double its weights")
    assert_array_equal(driver.read_theta(1)[1], 2 * row)
    driver.mock_file_dialogs(tmp_path / "locked.nnviz")
    driver.press_keys("Ctrl+S")
    assert nnviz.load(tmp_path / "locked.nnviz").locks == {Weight(1, 1, 1), Weight(2, 1, 0)}
    driver.press_keys(*["Ctrl+Z"] * 4)
    assert not driver.project.locks


@pytest.mark.parametrize("key", ["Return", "Tab"])
@pytest.mark.parametrize("is_on_edges", [False, True])
def test_enter_and_tab_advance_through_all_weights(app, key, is_on_edges):
    driver = app()
    driver.click_element(Weight(1, 1, 0)) if is_on_edges else driver.click_cell("theta_1", 0, 0)
    for digit in "123456789":
        driver.press_keys("-", digit, ".", "5", key)
    assert_array_equal(driver.read_theta(1), [[-1.5, -2.5, -3.5], [-4.5, -5.5, -6.5]])
    assert_array_equal(driver.read_theta(2), [[-7.5, -8.5, -9.5]])
    assert driver.session.selection.element == Weight(2, 1, 2)
    driver.press_keys("Shift+Tab", "Shift+Tab", "Shift+Tab", "Shift+Tab", "Tab", "0", f"Shift+{key}")
    assert (driver.read_theta(1)[1, 2], driver.session.selection.element) == (0, Weight(1, 2, 1))


@pytest.mark.parametrize("is_on_edges", [False, True])
def test_invalid_weight_text_stays_in_editor(app, is_on_edges):
    driver = app()
    driver.click_element(Weight(1, 1, 0)) if is_on_edges else driver.click_cell("theta_1", 0, 0)
    driver.enter_text("1..5")
    assert (QApplication.focusWidget().text(), "1..5" in driver.banner_text) == ("1..5", True)
    driver.enter_text("1.5")
    assert_array_equal(driver.read_theta(1)[0], [1.5, 20, 20])
