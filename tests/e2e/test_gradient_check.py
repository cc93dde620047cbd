"""The gradient check panel and simulated mistakes."""

import pytest

from nnviz.io.arrays.literals import parse_number
from nnviz.nn.parameters import Weight
from tests.support import oracle
from tests.support.cases import create_debug_project
from tests.support.window import get_view_texts


def test_enabled_mistake_shows_banner_and_fails_gradient_check(app):
    driver = app(create_debug_project())
    driver.press_keys("Ctrl+G")
    assert driver.session.gradient_check.result.ok
    driver.click_menu("Debug", "Make a classic mistake", "λ is not divided by m")
    assert "wrong on purpose" in driver.banner_text
    driver.click_button("Check the gradient")
    assert "0.555" in driver.find_widget("verdict").text()
    driver.click_button("Switch off")
    assert driver.banner_text == ""


def test_saturated_gate_passes_check_and_secant_uses_epsilon(app):
    driver = app()
    driver.click_element(Weight(2, 1, 0))
    driver.press_keys("Ctrl+G")
    driver.fill_field("check_epsilon", "2")
    assert driver.session.gradient_check.result.ok
    thetas, data = [driver.project.network.theta[l].copy() for l in (1, 2)], driver.project.data
    cost_plus, cost_minus = (
        oracle.compute_cost_and_gradient([thetas[0], thetas[1] + [e, 0, 0]], data.values, data.Y)[0]
        for e in (2, -2)
    )
    secant = next(text for text in get_view_texts(driver.find_widget("secant")) if text.startswith("secant"))
    assert parse_number(secant.split()[1]) == pytest.approx((cost_plus - cost_minus) / 4, rel=1e-4)


def test_large_gradient_check_runs_as_cancellable_job(app):
    driver = app("digits")
    driver.press_keys("Ctrl+G")
    driver.click_button("Cancel")
    assert not driver.session.jobs.running_jobs
    driver.press_keys("Ctrl+G")
    driver.wait_for_jobs()
    assert "A sample of" in driver.find_widget("verdict").text()
    assert driver.session.gradient_check.result.ok
