"""File ▸ New, and typing inputs, targets and rows."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PySide6.QtWidgets import QApplication

import nnviz
from tests.support.window import assert_displayed_cost_matches_oracle


def submit_new_dialog(driver, sizes, **options):
    driver.press_keys("Ctrl+N")
    dialog = QApplication.activeModalWidget()
    for name, text in options.items():
        driver.select_option(getattr(dialog, f"{name}_combo"), text)
    dialog.activateWindow()
    dialog.sizes_field.setFocus()
    dialog.sizes_field.selectAll()
    driver.process_events()
    driver.enter_text(sizes)
    if not QApplication.activeModalWidget():
        driver.focus_window()
    return dialog


def enter_values(driver, *values):
    for value in values:
        driver.enter_text(str(value))


def test_textbook_exercise_is_entered_stepped_and_saved(app, tmp_path):
    driver = app()
    submit_new_dialog(driver, "2-2-1")
    assert not driver.project.network.weights.any()
    weights = [0.1, 0.2, 0.3, -0.4, 0.5, 0.6, 0.7, -0.8, 0.9]
    enter_values(driver, *weights)
    driver.click_cell("examples", 0, 0)
    enter_values(driver, 0.5, "-1,5", 1)
    driver.click_button("+ row")
    enter_values(driver, 2, 0.25, 0.8)
    assert_array_equal(driver.project.network.weights, weights)
    assert_array_equal(driver.project.data.values, [[0.5, -1.5], [2, 0.25]])
    assert_array_equal(driver.project.data.targets, [[1], [0.8]])
    assert_displayed_cost_matches_oracle(driver)
    driver.press_keys("PgDown")
    assert driver.session.stepper.position_text == "Example 1 of 2"
    driver.mock_file_dialogs(tmp_path / "exercise.nnviz")
    driver.press_keys("Ctrl+S")
    assert nnviz.load(tmp_path / "exercise.nnviz") == driver.project
    driver.click_button("− row")
    assert_array_equal(driver.project.data.values, [[2, 0.25]])
    driver.press_keys("Ctrl+Z")
    assert len(driver.project.data) == 2


def test_entry_follows_field_order_when_columns_are_reordered(app):
    driver = app()
    submit_new_dialog(driver, "5 3", output="softmax")
    driver.click_cell("examples", 0, 0)
    for key in "72345" + "3":
        driver.press_keys(key, "Tab")
    driver.press_keys("Ctrl+Return")
    enter_values(driver, 6, 7, 8, 9, 10, "cat")
    assert "1, 2, 3" in driver.banner_text
    enter_values(driver, 2)
    assert_array_equal(driver.project.data.values, [[7, 2, 3, 4, 5], [6, 7, 8, 9, 10]])
    assert_array_equal(driver.project.data.targets, [[0, 0, 1], [0, 1, 0]])


def test_clicking_another_cell_commits_typed_input(app):
    driver = app()
    driver.click_cell("examples", 1, 1)
    driver.press_keys(".", "5")
    driver.click_cell("examples", 2, 0)
    assert_array_equal(driver.project.data.values, [[0, 0], [0, 0.5], [1, 0], [1, 1]])


def test_target_outside_cross_entropy_range_is_rejected(app):
    driver = app("course-3-3-1")
    assert not np.isin(driver.project.data.values, (0, 1)).any()
    driver.click_cell("examples", 0, 2)
    enter_values(driver, 2, 5)
    assert "linear output" in driver.banner_text
    assert driver.project == nnviz.load("course-3-3-1")


@pytest.mark.parametrize(
    ("sizes", "options", "message"),
    [
        ("2-0-1", {}, "2-3-1"),
        ("2.5-1", {}, "2-3-1"),
        ("9999-9999-1", {}, "fewer units"),
        ("2-1", {"output": "softmax"}, "two outputs"),
        ("40-1", {"examples": "a truth table"}, "up to 8"),
    ],
)
def test_new_dialog_rejects_invalid_shape(app, sizes, options, message):
    driver = app()
    dialog = submit_new_dialog(driver, sizes, **options)
    assert message in dialog.error_label.text()
    assert driver.project == nnviz.load("xnor")
    dialog.reject()
