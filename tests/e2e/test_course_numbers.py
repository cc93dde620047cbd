"""Each course's numbers, weights, answers and lessons in the window."""

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from nnviz.nn.parameters import Weight
from nnviz.notation.notations import NOTATIONS
from tests.e2e import test_lessons as lessons
from tests.e2e.test_lessons import set_weights, step_forward, submit_wrong_then_correct_answer
from tests.support.window import drop_files


def choose_notation(driver, name):
    driver.click_menu("View", "Notation", NOTATIONS[name].title)
    driver.process_events()


def test_toolbar_shows_and_takes_the_course_numbers(app):
    driver = app("xnor-learn")
    driver.fill_field("lambda", 2)
    cost = driver.J
    choose_notation(driver, "cs231n")
    assert (driver.find_widget("lambda").text(), driver.document.evaluation.J) == (
        "0.5",
        pytest.approx(cost, 1e-5),
    )
    driver.fill_field("lambda", 0.1)
    assert driver.project.settings.lam == 0.4
    choose_notation(driver, "dls")
    driver.click_button("More settings")
    driver.select_option("optimizer", "momentum")
    driver.fill_field("alpha", 0.5)
    assert driver.project.settings.alpha == 0.05
    driver.fill_field("beta1", 0.8)
    assert (driver.find_widget("alpha").text(), driver.project.settings.alpha) == ("0.5", 0.1)


def test_pasted_and_dropped_parameters_replace_the_weights(app, tmp_path):
    driver = app()
    QApplication.clipboard().setText("W1 = [[1 2]\n [3 4]]\nb1 = [[5]\n [6]]\nW2 = [[7 8]]\nb2 = [[9]]")
    driver.click_menu("File", "Paste data")
    driver.wait_for_jobs()
    assert driver.project.network.weights.tolist() == [5, 1, 2, 6, 3, 4, 9, 7, 8]
    (directory := tmp_path / "parameters").mkdir()
    np.save(directory / "W1.npy", [[1], [2]])
    np.save(directory / "b1.npy", [3])
    drop_files(driver, directory)
    driver.wait_for_jobs()
    assert driver.project.network.weights.tolist() == [3, 1, 2]


def test_homework_pane_reads_the_course_names(app):
    driver = app("xnor-learn")
    choose_notation(driver, "cs231n")
    driver.click_menu("Homework", "Check my homework")
    D = driver.project.network.gradient(driver.project.data.values, driver.project.data.Y)[1]
    driver.find_widget("answer").setPlainText(f"grads['W1'] = {D[:, 1:].T.tolist()}")
    driver.click_button("Check")
    assert "that you gave is right" in driver.find_widget("diagnosis").toPlainText()


def finish_xnor_lesson(driver):
    yield driver.train_to_completion()
    yield driver.click_hit_region(driver.canvas, lambda region: region.tooltip == "Add a hidden layer here")
    rows = enumerate([[-30, 20, 20], [10, -20, -20]], 1)
    yield set_weights(driver, {(1, j, i): value for j, row in rows for i, value in enumerate(row)})
    yield set_weights(driver, {(2, 1, 0): -10, (2, 1, 1): 20, (2, 1, 2): 20})


def finish_forward_lesson(driver):
    yield submit_wrong_then_correct_answer(driver, 12, 8)
    yield driver.click_hit_region(driver.canvas, lambda region: region.tooltip == "Add a unit")
    step_forward(driver, 4)
    assert lessons.get_completed_goal_count(driver) == 2
    yield step_forward(driver, 1)
    yield driver.train_to_completion()


def finish_cost_lesson_with_reg(driver):
    yield submit_wrong_then_correct_answer(driver, 0.5, 0.69)
    yield driver.train_to_completion()
    driver.fill_field("lambda", 0.02)
    driver.click_button("Randomize")
    yield driver.train_to_completion()
    driver.fill_field("lambda", 2)
    yield driver.train_to_completion()


def finish_backpropagation_lesson(driver):
    divisor = 8 if driver.session.view_options.notation.id == "cs231n" else 1
    yield submit_wrong_then_correct_answer(driver, 0.8 / divisor, -0.8 / divisor)
    step_forward(driver, 7)
    assert lessons.get_completed_goal_count(driver) == 1
    yield step_forward(driver, 1)
    yield submit_wrong_then_correct_answer(driver, -2.4, -0.6 / divisor)
    yield step_forward(driver, 1)


def finish_gradient_check_lesson(driver):
    notation = driver.session.view_options.notation
    yield driver.click_button("Check")
    assert driver.session.gradient_check.result.relative_difference < notation.check_threshold
    title = "reg is multiplied by N" if notation.id == "cs231n" else "λ is not divided by m"
    driver.click_menu("Debug", "Make a classic mistake", title)
    yield driver.click_button("Check")
    yield submit_wrong_then_correct_answer(driver, 3, 8)
    driver.fill_field("lambda", 0)
    yield driver.click_button("Check")


def finish_matrices_lesson(driver):
    yield submit_wrong_then_correct_answer(driver, 300, 200)
    yield submit_wrong_then_correct_answer(driver, 6, 4)
    yield driver.fill_field("lambda", 1)


def finish_notation_lesson(driver):
    yield driver.click_hit_region(driver.find_widget("glossary"), lambda region: region.target == "Theta")
    yield driver.click_menu("View", "Symbols on the diagram")
    yield driver.click_element(Weight(1, 3, 2))
    yield submit_wrong_then_correct_answer(driver, 4, 3)


@pytest.mark.parametrize(
    ("number", "name", "solver"),
    [
        (2, "mls", lessons.finish_neuron_lesson),
        (4, "nielsen", finish_xnor_lesson),
        (5, "dls", finish_forward_lesson),
        (7, "cs231n", finish_cost_lesson_with_reg),
        (8, "cs231n", finish_backpropagation_lesson),
        (8, "nielsen", finish_backpropagation_lesson),
        (9, "cs231n", finish_gradient_check_lesson),
        (9, "dls", finish_gradient_check_lesson),
        (13, "cs231n", finish_matrices_lesson),
        (16, "mls", finish_notation_lesson),
    ],
)
def test_lesson_goals_are_met_in_a_course_notation(app, number, name, solver):
    driver = app()
    choose_notation(driver, name)
    lessons.start_lesson(driver, number)
    lessons.complete_goals(driver, solver)
    assert "Finished" in lessons.get_lesson_text(driver)


def test_switching_notation_in_a_lesson_keeps_the_progress(app):
    driver = app()
    lessons.start_lesson(driver, 13)
    driver.fill_field("answer", 200)
    choose_notation(driver, "dls")
    driver.wait_for_jobs()
    controller = driver.session.lesson_controller
    assert all(controller.formulas[source] for source in controller.attempt.lesson.collect_formulas())
    assert "one example in each column" in lessons.get_lesson_text(driver)
    submit_wrong_then_correct_answer(driver, 6, 4)
    assert lessons.get_completed_goal_count(driver) == 2
