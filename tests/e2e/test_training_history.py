"""Seeking in the training history, and comparing runs."""

import pytest
from numpy.testing import assert_allclose
from PySide6.QtCore import QPointF

import nnviz
from nnviz.figures.shapes import Text
from nnviz.notation.number_format import format_number
from tests.support.cases import train_with_api


def test_cost_plot_drag_rewinds_and_training_resumes(app):
    driver = app(nnviz.load("spiral").with_settings(iterations=200))
    initial_project = driver.project
    driver.train_to_completion()
    final_network, plot = driver.project.network, driver.find_widget("cost_plot")
    driver.drag_mouse(
        plot.viewport(), plot.get_plot_area().center() + QPointF(60, 0), plot.get_plot_area().center()
    )
    rewound_iteration = driver.document.state.iteration
    assert 50 < rewound_iteration < 150
    assert driver.project.network == train_with_api(initial_project, iterations=rewound_iteration).network
    driver.train_to_completion()
    assert driver.project.network == final_network


def test_seeking_to_last_iteration_keeps_later_settings(app):
    driver = app(nnviz.load("blobs").with_settings(iterations=20))
    driver.train_to_completion()
    driver.fill_field("lambda", 2)
    plot = driver.find_widget("cost_plot")
    driver.drag_mouse(plot.viewport(), plot.get_plot_area().center(), plot.get_plot_area().topRight())
    assert (driver.document.state.iteration, driver.project.settings.lam) == (20, 2)


def test_cost_plot_shows_pinned_runs_and_alpha_sweep(app):
    driver = app(nnviz.load("xnor-learn").with_settings(iterations=300))
    initial_project = driver.project
    driver.train_to_completion()
    driver.click_menu("Run", "Pin this run")
    driver.fill_field("alpha", "0.5")
    assert [series.name for series in driver.find_widget("cost_plot").chart.series] == [
        "α = 1",
        "this run: α = 0.5",
    ]
    driver.click_menu("Run", "Try five values of α")
    driver.wait_for_jobs()
    for series, alpha in zip(driver.find_widget("cost_plot").chart.series, (0.05, 0.15, 0.5, 1.5, 5)):
        assert series.name == f"α = {alpha}"
        assert_allclose(series.values, train_with_api(initial_project, alpha=alpha).costs)


@pytest.mark.parametrize(
    "menu_item", ["Try four values of λ", "Try five values of α", "Zero start against random start"]
)
def test_comparison_shows_test_cost_of_each_run(app, menu_item):
    driver = app(nnviz.load("moons").with_settings(iterations=403))
    driver.click_menu("Run", menu_item)
    driver.wait_for_jobs()
    plot, data = driver.find_widget("cost_plot"), driver.project.data
    texts = [shape.text for shape in plot.draw_annotations() if isinstance(shape, Text)]
    assert len(plot.chart.series) == 2 * len(driver.session.comparison.pinned_runs) > 0
    for pinned_run, test_series in zip(driver.session.comparison.pinned_runs, plot.chart.series[1::2]):
        network = train_with_api(pinned_run.project, until_converged=False).network
        expected_cost = network.cost(data.get_inputs(data.test_rows), data.Y[data.test_rows])
        assert (test_series.iterations[-1], test_series.values[-1]) == pytest.approx((403, expected_cost))
        assert format_number(expected_cost, 3) in texts


def test_training_and_test_curves_differ_and_show_their_values(app):
    driver = app(nnviz.load("blobs").with_settings(iterations=20))
    driver.train_to_completion()
    driver.wait_for_jobs()
    plot, evaluation = driver.find_widget("cost_plot"), driver.document.evaluation
    training, test = plot.chart.series
    assert training.color != test.color and (training.is_test, test.is_test) == (False, True)
    texts = {getattr(shape, "text", "") for shape in plot.draw_annotations()}
    assert {f"{evaluation.J:.4g}", f"{evaluation.test_cost:.4g}"} <= texts
