"""The histograms, the preset `deep`, and the settings of optimizers, early stopping and augmentation."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score

import nnviz
from nnviz.figures.shapes import Text
from nnviz.nn.parameters import get_weight_at
from nnviz.project.editing import with_generator_config


def is_visible(driver, name):
    widget = driver.find_widget(name)
    return widget is not None and widget.isVisible()


def compute_gradient_ratio(project):
    """Return the root mean square of the first layer's D divided by that of the last, without biases."""
    data = project.data
    first, *_others, last = project.network.gradient(
        data.get_inputs(data.train_rows), data.Y[data.train_rows]
    ).values()
    return np.sqrt(np.mean(first[:, 1:] ** 2) / np.mean(last[:, 1:] ** 2))


def list_texts(view):
    return [shape.text for shape in view.shapes if isinstance(shape, Text)]


def test_gradients_of_deep_preset_vanish_and_are_cured(app):
    driver = app("deep")
    view = driver.find_widget("histograms")
    assert view.isVisible()
    assert compute_gradient_ratio(driver.project) < 1e-3
    initial_tooltips = [region.tooltip for region in view.hit_regions]
    assert len(initial_tooltips) == 2 * 8
    driver.train_to_completion()
    assert pytest.approx(np.log(2), abs=0.005) == driver.J
    assert [region.tooltip for region in view.hit_regions] != initial_tooltips

    driver.select_option("histogram_activation", "ReLU")
    driver.select_option("histogram_init", "He start")
    ratio = compute_gradient_ratio(driver.project)
    assert 0.1 < ratio < 10
    assert f"● rms, first / last = {ratio:.2g}" in list_texts(view)
    driver.train_to_completion()
    assert driver.document.evaluation.test_score >= 0.95
    driver.press_keys("Ctrl+R")
    assert driver.project.settings.init == "he"
    driver.document.open_project(nnviz.load("xnor"))
    driver.process_events()
    assert not view.isVisible()


@pytest.mark.parametrize("init", ["zero", "large"])
def test_histograms_report_activation_statistics(app, init):
    driver = app(nnviz.load("moons").reinitialize_weights(init=init))
    driver.click_menu("View", "Histograms of each layer")
    data, theta = driver.project.data, driver.project.network.theta[1]
    a = np.tanh(data.get_inputs(data.train_rows) @ theta[:, 1:].T + theta[:, 0])
    assert f"standard deviation {a.std():.3g}," in driver.find_widget("histograms").hit_regions[0].tooltip


def test_settings_appear_only_where_they_apply(app):
    driver = app("blobs")
    driver.click_button("More settings")
    names = ("beta1", "beta2", "schedule", "early_stopping", "shift", "flip")
    assert not any(is_visible(driver, name) for name in names)
    driver.select_option("optimizer", "RMSprop")
    driver.fill_field("decay", 0.5)
    driver.fill_field("validation_share", 20)
    assert [name for name in names if is_visible(driver, name)] == ["beta2", "schedule", "early_stopping"]
    assert driver.find_widget("beta2").text() == "0.99"
    driver.fill_field("beta2", 1)
    assert "below 1" in driver.banner_text
    driver.fill_field("validation_share", 90)
    assert "below 0.75" in driver.banner_text
    driver.click(driver.canvas, (3, 3))
    driver.press_keys("Ctrl+Z")
    assert not is_visible(driver, "early_stopping")


def test_early_stopping_in_window_matches_trainer(app):
    project = with_generator_config(nnviz.load("moons"), size=80, noise=0.35)
    driver = app(project.reinitialize_weights(optimizer="adam", alpha=0.1))
    driver.click_button("More settings")
    driver.fill_field("validation_share", 25)
    driver.fill_field("early_stopping", 8)
    trainer = driver.project.create_trainer()
    list(trainer.run_passes(1000))
    driver.train_to_completion()
    assert driver.document.state.iteration == trainer.best_iteration + 8
    np.testing.assert_array_equal(driver.project.network.weights, trainer.objective.weights)
    assert f"those of iteration {trainer.best_iteration}," in driver.banner_text
    assert [s.name for s in driver.find_widget("cost_plot").chart.series] == [
        "training",
        "validation",
        "test",
    ]

    driver.click_button("More settings")
    driver.select_tab("Results")
    driver.click_button("F1")
    driver.select_option("results_rows", "Validation rows")
    data, rows = driver.project.data, driver.project.data.validation_rows
    expected = f1_score(data.Y[rows], driver.project.network.predict(data.get_inputs(rows)).round())
    assert list_texts(driver.find_widget("confusion"))[-1] == f"{expected:.3f}"


def test_race_paths_match_training_with_other_weights_locked(app):
    driver = app("xnor-learn")
    driver.click_menu("View", "Landscape of J")
    pane = driver.find_widget("landscape").pane
    driver.click_button("Race")
    driver.wait_until(lambda: pane.is_up_to_date and pane.race_step > 2)
    driver.click(pane.view, pane.get_axes().to_page_point(2, -2))
    driver.wait_until(lambda: pane.is_up_to_date and pane.race_step > 2)
    project = driver.project
    locks = {get_weight_at(k, project.network.sizes) for k in range(9)} - set(pane.weight_pair)
    assert len(pane.race.paths) == 5
    for path in pane.race.paths:
        trainer = replace(project, settings=path.settings, locks=frozenset(locks)).create_trainer()
        np.testing.assert_allclose(path.costs[1:21], list(trainer.run_passes(20)))
        np.testing.assert_allclose(path.points[20], trainer.objective.weights[[1, 0]])
    assert "RMSprop" in list_texts(pane.view)
    driver.click_button("Race")
    assert "RMSprop" not in list_texts(pane.view)


def test_click_on_error_curve_sets_lambda(app):
    driver = app(nnviz.load("moons").with_settings(iterations=20))
    driver.click_menu("View", "Bias and variance")
    view = driver.find_widget("bias_variance")
    pane = view.parent()
    driver.wait_until(lambda: pane.get_curve("m") and pane.get_curve("lambda"))
    lambda_curve = pane.get_curve("lambda")
    driver.click_hit_region(view, lambda region: region.target and region.target.lam == 3)
    assert driver.project.settings.lam == 3
    driver.wait_until(lambda: pane.get_curve("m"))
    assert pane.get_curve("lambda") is lambda_curve
    assert pane.get_curve("m").points[-1] == lambda_curve.points[-2]
