"""Homework ▸ Practise, through clicks and keys."""

from itertools import count

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from nnviz.exercises.answer_values import format_answer
from nnviz.exercises.mistakes import describe_mistake
from nnviz.exercises.registry import EXERCISE_TYPES
from nnviz.nn.parameters import Unit, Weight
from nnviz.ui.controllers import practice
from tests.support.visible_numbers import find_roundings


@pytest.fixture(autouse=True)
def seed_exercises(monkeypatch):
    numbers = count()
    monkeypatch.setattr(practice, "create_variant_id", lambda: str(next(numbers)))


def start_practice(driver, type_id):
    driver.click_menu("Homework", "Practise", EXERCISE_TYPES[type_id].title)
    return driver.session.practice.attempt.variant


def enter_answer(driver, question, value):
    driver.press_keys("Ctrl+A")
    driver.enter_text(format_answer(question, value, 3))


def test_every_type_is_solved_by_keyboard_and_followed_by_a_fresh_exercise(app):
    driver = app()
    for type_id in EXERCISE_TYPES:
        variant = start_practice(driver, type_id)
        for question in variant.questions:
            assert QApplication.focusWidget() is driver.find_widget("practice_answer")
            enter_answer(driver, question, question.expected)
        assert driver.session.practice.attempt.results == (True,) * len(variant.questions)
        driver.press_keys("Space")
        attempt = driver.session.practice.attempt
        assert attempt.variant.type_id == type_id and attempt.variant.givens != variant.givens


@pytest.mark.parametrize("type_id", ["forward", "cost", "backprop"])
def test_no_value_is_displayed_before_its_step(app, type_id):
    driver = app()
    variant = start_practice(driver, type_id)
    assert driver.find_widget("cost_value").text() == "J(Θ) = ?"
    driver.press_keys("PgDown", "Ctrl+T", "Ctrl+G")
    driver.session.view_options.set_quantity("D")
    driver.click_element(Unit(3, 1))
    finished_values = []
    for question in variant.questions:
        for value in question.expected.flat:
            # An answer can equal an earlier one, as the gradient of a bias equals its error.
            if not np.isclose(np.abs(finished_values), abs(value), atol=0.006).any():
                assert not find_roundings(driver.window, value, 3), question.name
        driver.click_button("Show the solution")
        assert find_roundings(driver.window, question.expected.flat[0], 1)
        finished_values += [*question.expected.flat]
    assert "?" not in driver.find_widget("cost_value").text()


def test_diagram_shows_an_activation_only_after_its_answer(app):
    driver = app()
    z_question, a_question, *_others = start_practice(driver, "backprop").questions
    enter_answer(driver, z_question, z_question.expected)
    assert not find_roundings(driver.canvas.parent(), a_question.expected[0])
    enter_answer(driver, a_question, a_question.expected)
    assert f"{a_question.expected[0]:.2f}" in find_roundings(driver.canvas.parent(), a_question.expected[0])


def test_wrong_answer_names_its_mistake_and_hint_is_offered(app):
    driver = app()
    variant = start_practice(driver, "backprop")
    question, feedback = variant.questions[0], driver.find_widget("practice_feedback")
    mistake_id, wrong_value = variant.list_wrong_answers(question)[0]
    enter_answer(driver, question, wrong_value)
    assert describe_mistake(mistake_id).fix in feedback.text()
    driver.press_keys("Ctrl+A")
    driver.enter_text("1 2 3 4 5")
    assert feedback.text() == "Expected 2 numbers, but found 5 numbers."
    driver.click_button("Hint")
    assert feedback.text() == question.hint and not driver.session.practice.attempt.results


def test_exercise_is_read_only_and_leaving_restores_unsaved_project(app):
    driver = app()
    driver.click_element(Weight(1, 1, 0))
    driver.enter_text("7")
    state, panes = driver.document.state, driver.session.view_options.panes
    start_practice(driver, "forward")
    project = driver.project
    driver.click_element(Weight(1, 1, 0))
    driver.enter_text("7")
    assert driver.project is project and "fixed" in driver.banner_text
    driver.select_option("practice_type", EXERCISE_TYPES["adam"].title)
    assert not driver.canvas.isVisible()
    driver.click_button("Leave")
    assert driver.document.state is state and driver.session.view_options.panes == panes
    assert driver.canvas.isVisible() and driver.J > 0 and driver.session.actions["train"].isEnabled()


def test_exercise_follows_language_and_notation(app):
    driver = app()
    variant = start_practice(driver, "backprop")
    driver.session.notation_controller.choose_notation("dls")
    driver.process_events()
    assert driver.session.practice.attempt.question.name == "Z1"
    driver.click_button("Show the solution")
    driver.click_menu("View", "Language 语言", "简体中文")
    attempt = driver.session.practice.attempt
    assert attempt.variant.givens == variant.givens and attempt.results == (False,)
    assert not driver.find_widget("practice_answer").accessibleName().isascii()
    assert driver.find_widget("cost_value").text() == "J = ?"


def test_presentation_mode_keeps_values_hidden(app):
    driver = app()
    variant = start_practice(driver, "backprop")
    driver.press_keys("F5")
    assert driver.session.view_options.is_presenting and driver.session.view_options.panes == {"weights"}
    assert not find_roundings(driver.window.workspace, variant.expected_values["a3"][0])
    assert find_roundings(driver.window.workspace, variant.givens["x"][0], 1)
