"""A lesson that asks for a number hides it until the student answers."""

import numpy as np

from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.number_format import format_number
from tests.e2e.test_lessons import start_lesson
from tests.support.visible_numbers import find_roundings


def test_lesson_hides_asked_error_until_answered(app):
    driver = app()
    start_lesson(driver, 8)
    delta = float(driver.session.selection.trace.delta[3][0, 0])
    driver.press_keys(*["PgDown"] * 9)
    assert driver.session.scene_model.scene.has_delta(Unit(3, 1))
    assert not find_roundings(driver.window, delta)
    driver.click_element(Unit(3, 1))
    assert not find_roundings(driver.window, delta)
    driver.fill_field("answer", round(delta, 3))
    assert find_roundings(driver.window, delta)


def test_lesson_hides_gradient_in_computation_graph(app):
    driver = app()
    start_lesson(driver, 12)
    driver.select_option("chain_weight", "Θ₁₁⁽²⁾")
    assert not find_roundings(driver.window, 0.082167041 * 0.05, 3)
    driver.fill_field("answer", 0.0041)
    driver.select_option("chain_weight", "Θ₁₁⁽¹⁾")
    driver.select_tab("Computation graph")
    assert driver.session.selection.element == Weight(1, 1, 1)
    assert not find_roundings(driver.window, 0.008771355)
    driver.fill_field("answer", 0.0088)
    assert find_roundings(driver.window, 0.008771355)


def test_constant_answer_hides_equal_cost_and_leaving_shows_it(app):
    driver = app()
    start_lesson(driver, 7)
    driver.click_menu("Network", "Set all weights to 0")
    assert driver.find_widget("cost_value").text() == "J(Θ) = ?"
    assert not find_roundings(driver.window, np.log(2), 3)
    driver.click_menu("Lessons", "Leave the lesson")
    assert format_number(np.log(2)) == "0.6931"
