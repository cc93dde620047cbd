"""Editing two-dimensional datasets and their features."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support import oracle


def test_changing_activation_dataset_and_features_preserves_weights(app):
    driver = app("circle")
    initial_theta = driver.read_theta(1)
    driver.click_button("More settings")
    driver.select_option("activation", "ReLU")
    driver.select_option("output", "softmax")
    driver.fill_field("data_size", 40)
    driver.fill_field("test_share", 50)
    driver.click_button("x₁x₂")
    assert driver.project.data.preprocessor.input_names == ("x₁", "x₂", "x₁x₂")
    driver.fill_field("degree", 3)
    assert (driver.project.network.sizes, driver.project.data.m) == ((9, 6, 2), 20)
    assert_allclose(driver.read_theta(1)[:, :3], initial_theta)
    data = driver.project.data
    (x1, x2), Y = data.values[data.train_rows].T, data.Y[data.train_rows]
    X = np.column_stack([x1, x2, x1**2, x1 * x2, x2**2, x1**3, x1**2 * x2, x1 * x2**2, x2**3])
    driver.enter_theta(1, np.arange(10) / 10)
    J, _D = oracle.compute_cost_and_gradient(
        [driver.read_theta(1), driver.read_theta(2)], X, Y, activation="relu", output="softmax"
    )
    assert pytest.approx(J, abs=1e-6) == driver.J


def test_boundary_view_selects_paints_and_erases_points(app):
    driver = app("blobs")
    view, data = driver.find_widget("boundary"), driver.project.data
    row = int(data.values[:, 0].argmax())
    driver.click(view, view.axes.to_page_point(*data.values[row]))
    driver.click_button("Step forward")
    assert_allclose(driver.session.scene_model.explanation.lines[0][-1].values.ravel(), data.values[row])
    stroke = [view.axes.to_page_point(x, 1.0) for x in (-1, -0.8, -0.6)]
    driver.select_option("brush", "Paint a new class")
    driver.drag_mouse(view, *stroke)
    assert (driver.project.data.class_indices[-3:].tolist(), driver.project.network.sizes[-1]) == (
        [2, 2, 2],
        3,
    )
    driver.select_option("brush", "Erase")
    driver.drag_mouse(view, *stroke)
    assert len(driver.project.data) == len(data)
    driver.press_keys("Ctrl+Z", "Ctrl+Z")
    assert driver.project.data is data
