"""Starting, pausing and reconfiguring a training run, and its failure messages."""

import gc
import weakref
from pathlib import Path

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose

import nnviz
from nnviz import load
from nnviz.figures.shapes import Text, flatten_shapes
from nnviz.nn.parameters import Weight
from nnviz.project.evaluation import evaluate_project
from tests.support import oracle
from tests.support.cases import (
    XNOR,
    train_with_api,
)
from tests.support.window import assert_displayed_cost_matches_oracle, get_correctness_marks

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_training_solved_gate_offers_random_weights(app):
    driver = app()
    driver.click_button("Train")
    assert not driver.session.training.is_running
    driver.click_button("Start from random weights")
    driver.wait_until(lambda: driver.document.state.iteration > 5)
    assert driver.J > 0.1


def test_setting_change_during_training_keeps_weights_and_marks_history(app):
    driver = app("xnor-learn")
    driver.click_button("Train")
    driver.wait_until(lambda: driver.document.state.iteration > 10)
    driver.fill_field("alpha", "2")
    change_iteration = driver.document.state.iteration
    driver.wait_until(lambda: driver.document.state.iteration > change_iteration + 10)
    driver.click_button("Pause")
    ((mark_iteration, mark_text),) = driver.document.state.history.format_annotations("theta")
    assert mark_text == "α = 2"
    network_at_change = nnviz.train(
        nnviz.load("xnor-learn").network, XNOR["X"], XNOR["y"], iterations=mark_iteration
    ).network
    resumed_run = nnviz.train(
        network_at_change,
        XNOR["X"],
        XNOR["y"],
        alpha=2,
        iterations=driver.document.state.iteration - mark_iteration,
    )
    assert driver.project.network == resumed_run.network


def test_divergence_banner_reports_weight_decay_factor(app):
    driver = app("xnor-learn")
    driver.fill_field("alpha", "3")
    driver.fill_field("lambda", "10")
    driver.train_to_completion()
    assert "1 − αλ/m = −6.5" in driver.banner_text
    assert np.isfinite(driver.J)


def test_stalled_training_offers_extra_hidden_unit(app):
    driver = app(nnviz.load("xnor-learn").reinitialize_weights(seed=3))
    driver.train_to_completion()
    assert "stuck" in driver.banner_text
    driver.click_button("Add a hidden unit")
    driver.wait_until(lambda: not driver.session.training.is_running)
    assert (get_correctness_marks(driver), driver.banner_text) == ("✓✓✓✓", "")


def test_killed_trainer_is_reported_and_restarted(app):
    driver = app("xnor-learn")
    driver.click_button("Train")
    driver.wait_until(lambda: driver.document.state.iteration > 5)
    psutil.Process(driver.session.training.child.process.pid).kill()
    driver.wait_until(lambda: "stopped unexpectedly" in driver.banner_text)
    assert_displayed_cost_matches_oracle(driver)
    driver.train_to_completion()
    assert get_correctness_marks(driver) == "✓✓✓✓"


def test_training_at_minimum_speed_matches_api(app):
    driver = app("xnor-learn")
    initial = driver.project.network
    driver.session.stepper.set_playback_rate(200)
    driver.find_widget("speed").setFocus()
    driver.press_keys("Home", "Ctrl+T")
    driver.wait_until(lambda: driver.document.state.iteration >= 2)
    driver.press_keys("Ctrl+T")
    iteration_count = driver.document.state.iteration
    assert (
        driver.project.network
        == nnviz.train(initial, XNOR["X"], XNOR["y"], iterations=iteration_count).network
    )


def test_training_releases_intermediate_states(app):
    driver, live_states = app("xnor-learn"), weakref.WeakSet()
    driver.document.state_changed.connect(lambda previous_state: live_states.add(previous_state))
    driver.click_button("Train")
    driver.wait_until(lambda: driver.document.state.iteration > 60)
    gc.collect()
    assert len(live_states) <= 3


@pytest.mark.parametrize("optimizer", ["gradient descent", "momentum", "Adam", "L-BFGS"])
def test_pause_and_speed_do_not_change_training_result(app, optimizer):
    driver = app("moons")
    driver.click_button("More settings")
    driver.fill_field("batch_size", 32)
    driver.select_option("optimizer", optimizer)
    driver.fill_field("iterations", 40)
    initial = driver.project
    driver.click_button("Train")
    driver.wait_until(lambda: driver.document.state.iteration >= 2)
    driver.click_button("Pause")
    driver.train_to_completion()
    run = train_with_api(initial)
    assert_allclose(driver.project.network.weights, run.network.weights, rtol=1e-12)
    assert_allclose(driver.document.state.history.costs, run.costs, rtol=1e-12)


def test_zero_initialization_gives_identical_units_and_higher_cost(app):
    driver = app(nnviz.load("circle").with_settings(iterations=400))
    driver.click_button("More settings")
    driver.select_option("init", "zero start")
    driver.train_to_completion()
    assert len(driver.find_widget("theta_1").scene.identical_units) == 6
    assert "twins" in {
        shape.text for shape in flatten_shapes(driver.canvas.shapes) if isinstance(shape, Text)
    }
    driver.click_menu("Run", "Zero start against random start")
    driver.wait_for_jobs()
    zero_run, random_run = driver.session.comparison.pinned_runs
    assert random_run.costs[-1] < 0.5 * zero_run.costs[-1]


def test_weight_locked_during_adam_run_stays_fixed(app):
    driver = app(nnviz.load("xnor-learn").with_settings(optimizer="adam", iterations=20))
    driver.train_to_completion()
    driver.click_context_menu(Weight(2, 1, 1), "Lock this weight")
    theta_at_lock = driver.read_theta(2)
    driver.train_to_completion()
    assert driver.document.state.iteration == 40
    # Adam's momentum from the first 20 iterations must not move the locked weight.
    assert (driver.read_theta(2) == theta_at_lock).tolist() == [[False, True, False]]
    data = driver.project.data
    assert (
        pytest.approx(
            oracle.compute_cost_and_gradient(
                [driver.read_theta(1), driver.read_theta(2)], data.values, data.Y
            )[0],
            abs=1e-6,
        )
        == driver.J
    )


def test_training_selects_lambda_and_defers_test_fraction_change(app):
    driver = app(load(FIXTURES / "noisy_linear.csv"))
    driver.train_to_completion(120)
    assert driver.project.settings.lam > 0
    assert evaluate_project(driver.project).test_score > 0.44
    test_rows = driver.project.data.test_rows
    driver.click_button("More settings")
    driver.fill_field("test_share", 50)
    np.testing.assert_array_equal(driver.project.data.test_rows, test_rows)
    driver.click_button("Start from random weights")
    assert len(driver.project.data.test_rows) == 150
