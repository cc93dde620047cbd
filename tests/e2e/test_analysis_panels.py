"""The confusion matrix, the cost landscape and the gradient plot."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

import nnviz
from nnviz.nn.parameters import Weight
from tests.support import oracle


def test_confusion_matrix_matches_sklearn_and_filters_examples(app):
    driver = app("four-classes")
    driver.select_tab("Results")
    data, view = driver.project.data, driver.find_widget("confusion")
    predictions = driver.project.network.predict(data.get_inputs(data.test_rows)).argmax(axis=1)
    expected = confusion_matrix(data.class_indices[data.test_rows], predictions)
    cells = [region.target for region in view.hit_regions]
    assert {(c.true_class, c.predicted_class): len(c.rows) for c in cells} == {
        index: n for index, n in np.ndenumerate(expected) if n
    }
    driver.click_hit_region(
        view, lambda region: region.target is cells[0] or region.target[:2] == cells[0][:2]
    )
    assert driver.find_widget("examples").isVisible()
    assert driver.find_widget("examples").model().rowCount() == len(cells[0].rows)


def test_landscape_matches_oracle_and_click_sets_weights(app):
    driver = app("xnor-learn")
    driver.click_menu("View", "Landscape of J")
    panel = driver.find_widget("landscape").pane
    driver.wait_until(lambda: panel.is_up_to_date)
    axes, data, thetas = (
        panel.get_axes(),
        driver.project.data,
        [t.copy() for t in driver.project.network.theta.values()],
    )
    xs, ys = axes.compute_grid(len(panel.surface.costs))
    thetas[0][0, 1], thetas[0][0, 0] = xs[7], ys[30]
    J, _D = oracle.compute_cost_and_gradient(thetas, data.values, data.Y)
    assert panel.surface.costs[30, 7] == pytest.approx(J)
    driver.click(panel.view, axes.to_page_point(xs[7], ys[30]))
    assert driver.project.network[Weight(1, 1, 1)] == pytest.approx(xs[7], abs=0.03)
    assert pytest.approx(J, abs=0.005) == driver.J


def test_gradient_plot_shows_vanishing_gradients(app):
    project = nnviz.load("moons").with_settings(iterations=5, optimizer="gd")
    driver = app(replace(project, network=nnviz.Network.random([2, 4, 4, 4, 4, 4, 1])))
    driver.train_to_completion()
    driver.select_tab("Gradients")
    gradient_norms = [series.values[0] for series in driver.find_widget("gradients_plot").chart.series]
    assert gradient_norms[0] < gradient_norms[-1] / 20
