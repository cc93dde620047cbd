"""Completing each built-in lesson in the window, and opening custom lessons."""

import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QUrl
from PySide6.QtWidgets import QLabel

from nnviz.io.project_file import save_project
from nnviz.lessons.markup import localize_text
from nnviz.lessons.schema import PANES, load_builtin_lessons
from nnviz.nn.parameters import Unit, Weight
from nnviz.presets import load_preset
from nnviz.project.evaluation import compute_correct_mask
from nnviz.ui.actions import opening
from nnviz.ui.controllers.lessons import is_lesson_finished
from nnviz.ui.panel_registry import PANELS
from nnviz.ui.panels.lesson.prose import FormulaLabel

LESSON_PATHS = list(load_builtin_lessons())
CUSTOM_LESSON_TOML = """
title = "<b>Mine</b> & yours"
text = '<img src="x.png"> costs $5, and $\\frac{1$ is not $x^2$.'
start = { project = "gate.nnviz" }
goals = [{ text = "Make OR.", check = { gate_2_1 = "OR" } }]
"""


def start_lesson(driver, number):
    driver.click_menu(
        "Lessons", f"{number}. {localize_text(load_builtin_lessons()[LESSON_PATHS[number - 1]].title)}"
    )
    driver.wait_for_jobs()


def get_completed_goal_count(driver):
    return driver.session.lesson_controller.attempt.completed_goal_count


def get_lesson_text(driver):
    panel = driver.find_widget("lesson")
    texts = [widget.accessibleName() for widget in panel.findChildren(FormulaLabel) if widget.isVisible()]
    return " ".join(texts + [widget.text() for widget in panel.findChildren(QLabel) if widget.isVisible()])


def submit_wrong_then_correct_answer(driver, wrong_answer, correct_answer):
    verdict = (
        "the sign is wrong" if str(wrong_answer) == str(correct_answer).removeprefix("-") else "Not quite"
    )
    initial_count = get_completed_goal_count(driver)
    driver.fill_field("answer", wrong_answer)
    assert get_completed_goal_count(driver) == initial_count and verdict in get_lesson_text(driver)
    driver.fill_field("answer", correct_answer)


def set_weights(driver, values):
    for weight, value in values.items():
        driver.click_element(Weight(*weight))
        driver.enter_text(str(value))


def step_forward(driver, count):
    driver.press_keys(*["PgDown"] * count)


def complete_goals(driver, solver):
    """Run the generator `solver`, and assert that exactly one more goal is complete at each yield."""
    for expected_count, _result in enumerate(solver(driver), 1):
        driver.process_events()
        assert get_completed_goal_count(driver) == expected_count


def finish_introduction_lesson(driver):
    yield driver.train_to_completion()
    driver.click_button("x₁²")
    driver.click_button("x₂²")
    yield driver.train_to_completion()
    yield submit_wrong_then_correct_answer(driver, 5000, "5,050")
    yield submit_wrong_then_correct_answer(driver, 3, 9)


def finish_neuron_lesson(driver):
    yield submit_wrong_then_correct_answer(driver, 0, 0.5)
    yield driver.click_element(Weight(1, 1, 0))
    yield driver.enter_text("-3")
    yield set_weights(driver, {(1, 1, 3): -2})


def finish_gates_lesson(driver):
    yield set_weights(driver, {(1, 1, 0): -15})
    driver.select_option("target", "OR")
    yield set_weights(driver, {(1, 1, 0): -5})
    driver.click_hit_region(driver.canvas, lambda region: region.tooltip == "Remove a unit")
    driver.select_option("target", "NOT")
    yield set_weights(driver, {(1, 1, 0): 10, (1, 1, 1): -20})


def finish_xnor_lesson(driver):
    yield driver.train_to_completion()
    yield driver.click_hit_region(driver.canvas, lambda region: region.tooltip == "Add a hidden layer here")
    yield driver.enter_theta(1, [[-30, 20, 20], [10, -20, -20]])
    yield driver.enter_theta(2, [-10, 20, 20])


def finish_forward_lesson(driver):
    yield submit_wrong_then_correct_answer(driver, 8, 12)
    yield driver.click_hit_region(driver.canvas, lambda region: region.tooltip == "Add a unit")
    step_forward(driver, 6)
    assert get_completed_goal_count(driver) == 2
    yield step_forward(driver, 1)
    yield driver.train_to_completion()


def finish_classes_lesson(driver):
    driver.click_cell("examples", int(np.argmax(driver.project.data.class_indices == 2)), 0)
    yield driver.click_button("Backward")
    yield driver.train_to_completion()
    yield submit_wrong_then_correct_answer(driver, 2, 4)


def finish_cost_lesson(driver):
    yield submit_wrong_then_correct_answer(driver, 0.5, 0.69)
    yield driver.train_to_completion()
    overfitted = driver.document.evaluation
    driver.fill_field("lambda", 1)
    driver.click_button("Randomize")
    yield driver.train_to_completion()
    regularized = driver.document.evaluation
    assert overfitted.score > regularized.score and regularized.test_score > overfitted.test_score + 0.04
    assert overfitted.test_cost > 0.75 and regularized.test_cost < 0.35
    driver.fill_field("lambda", 100)
    assert get_completed_goal_count(driver) == 3
    yield driver.train_to_completion()
    assert np.abs(driver.document.evaluation.h - 0.5).max() < 0.1


def finish_backpropagation_lesson(driver):
    assert not driver.session.scene_model.scene.has_delta(Unit(3, 1))
    yield submit_wrong_then_correct_answer(driver, 0.8, -0.8)
    step_forward(driver, 10)
    assert get_completed_goal_count(driver) == 1
    yield step_forward(driver, 1)
    assert not driver.session.scene_model.scene.has_delta(Unit(2, 1))
    yield submit_wrong_then_correct_answer(driver, -2.4, -0.6)
    yield step_forward(driver, 1)


def finish_gradient_check_lesson(driver):
    yield driver.click_button("Check")
    assert driver.session.gradient_check.result.relative_difference < 1e-9
    driver.click_menu("Debug", "Make a classic mistake", "λ is not divided by m")
    yield driver.click_button("Check")
    check = driver.session.gradient_check.result
    assert [weight.i == 0 for weight in check.weights] == list(check.agreement_mask)
    yield submit_wrong_then_correct_answer(driver, 3, driver.project.data.m)
    driver.fill_field("lambda", 0)
    yield driver.click_button("Check")


def finish_symmetry_lesson(driver):
    yield driver.train_to_completion()
    driver.select_option("target", "XNOR")
    yield driver.click_menu("Network", "Set all weights to 0")
    assert not driver.document.evaluation.D.any()
    driver.click_button("Randomize")
    yield driver.train_to_completion()


def finish_digits_lesson(driver):
    yield submit_wrong_then_correct_answer(driver, 10250, len(driver.project.network.weights))
    yield driver.train_to_completion()
    gallery = driver.find_widget("gallery")
    driver.select_option(gallery.parent().row_filter, "Test rows")
    first_error_index = int(
        np.argmin(
            compute_correct_mask(driver.project.data, driver.document.evaluation.h)[gallery.row_indices]
        )
    )
    yield driver.click_cell("gallery", *divmod(first_error_index, gallery.model().columnCount()))
    pad = driver.find_widget("drawing_pad")
    x, y, w, h = pad.drawing_rect
    yield driver.drag_mouse(
        pad, *((x + w * u, y + h * v) for u, v in ((0.25, 0.25), (0.72, 0.25), (0.45, 0.85)))
    )


def finish_chain_rule_lesson(driver):
    yield driver.select_option("chain_weight", "Θ₁₁⁽²⁾")
    yield submit_wrong_then_correct_answer(driver, 0.082, 0.0041)
    yield driver.select_option("chain_weight", "Θ₁₁⁽¹⁾")
    driver.select_tab("Computation graph")
    yield submit_wrong_then_correct_answer(driver, 0.036, 0.0088)


def finish_matrices_lesson(driver):
    yield submit_wrong_then_correct_answer(driver, 300, 200)
    yield submit_wrong_then_correct_answer(driver, 150, 6)
    yield driver.fill_field("lambda", 1)


def finish_shares_lesson(driver):
    yield submit_wrong_then_correct_answer(driver, 0.9, 2.3)
    yield driver.train_to_completion()
    yield driver.click_hit_region(driver.find_widget("cost_breakdown"), lambda region: True)
    yield submit_wrong_then_correct_answer(driver, 0.693, 2.77)


def finish_pixels_lesson(driver):
    yield driver.click_hit_region(driver.find_widget("pixels"), lambda region: region.target == (0, 0))
    yield submit_wrong_then_correct_answer(driver, 2, 21)
    yield driver.click_cell("gallery", 0, 2)
    yield submit_wrong_then_correct_answer(driver, 784**2, "307,720")


def finish_notation_lesson(driver):
    yield driver.click_hit_region(driver.find_widget("glossary"), lambda region: region.target == "Theta")
    yield driver.click_menu("View", "Symbols on the diagram")
    yield driver.click_element(Weight(1, 3, 2))
    yield submit_wrong_then_correct_answer(driver, 3, 4)


# One generator per lesson, in lesson order. Each yields after the actions that complete one goal.
LESSON_SOLVERS = [
    *(
        finish_introduction_lesson,
        finish_neuron_lesson,
        finish_gates_lesson,
        finish_xnor_lesson,
        finish_forward_lesson,
        finish_classes_lesson,
    ),
    *(
        finish_cost_lesson,
        finish_backpropagation_lesson,
        finish_gradient_check_lesson,
        finish_symmetry_lesson,
        finish_digits_lesson,
        finish_chain_rule_lesson,
        finish_matrices_lesson,
    ),
    *(finish_shares_lesson, finish_pixels_lesson, finish_notation_lesson),
]


@pytest.mark.parametrize("number", range(1, len(LESSON_PATHS) + 1))
def test_each_goal_completes_exactly_after_its_actions(app, number):
    driver, path = app(), LESSON_PATHS[number - 1]
    start_lesson(driver, number)
    assert get_completed_goal_count(driver) == 0
    assert all(driver.session.lesson_controller.formulas.values())
    subject = driver.canvas if driver.canvas.isVisible() else driver.find_widget("center_card")
    assert subject.isVisible() and subject.width() >= 420
    complete_goals(driver, LESSON_SOLVERS[number - 1])
    assert get_completed_goal_count(driver) == len(
        load_builtin_lessons()[path].goals
    ) and "Finished" in get_lesson_text(driver)
    assert [is_lesson_finished(lesson_path) for lesson_path in LESSON_PATHS] == [
        lesson_path == path for lesson_path in LESSON_PATHS
    ]


def test_leaving_lesson_restores_project_and_layout(app):
    driver = app()
    driver.enter_theta(2, [-7])
    driver.click_menu("View", "Landscape of J")
    state, panels, width = driver.document.state, driver.session.view_options.panes, driver.canvas.width()
    start_lesson(driver, 3)
    complete_goals(driver, finish_gates_lesson)
    assert is_lesson_finished(LESSON_PATHS[2])
    driver.click_button("Next lesson")
    driver.wait_for_jobs()
    assert f"Lesson 4 of {len(LESSON_PATHS)}" in get_lesson_text(
        driver
    ) and driver.document.get_unsaved_states() == [state]
    driver.train_to_completion()
    driver.click_button("Leave")
    assert driver.document.state is state and driver.session.view_options.panes == panels and state.is_unsaved
    assert not driver.find_widget("lesson").isVisible() and driver.canvas.width() == width

    driver.press_keys("Ctrl+Z")  # undo reopens the lesson with its completed goals
    assert driver.find_widget("lesson").isVisible() and get_completed_goal_count(driver) == 1
    driver.click_menu("File", "Presets", "Logic gates", "OR")
    assert not driver.find_widget("lesson").isVisible() and driver.session.view_options.panes == panels
    while driver.document.state is not state:
        driver.press_keys("Ctrl+Z")
    assert not driver.find_widget("lesson").isVisible() and driver.session.view_options.panes == panels


def test_lesson_progress_survives_theme_and_language_change(app):
    driver = app()
    start_lesson(driver, 2)
    driver.fill_field("answer", 0.5)
    assert "top edge" not in get_lesson_text(driver)
    driver.click_button("Hint")
    driver.click_menu("View", "Theme", "Dark")
    assert "top edge" in get_lesson_text(driver)
    driver.click_menu("View", "Language 语言", "简体中文")
    assert "一个神经元" in get_lesson_text(driver) and "橙色" in get_lesson_text(driver)
    driver.click_element(Weight(1, 1, 0))
    assert get_completed_goal_count(driver) == 2


def test_custom_lesson_loads_relative_project_and_escapes_html(app, tmp_path):
    driver, path = app(), tmp_path / "mine.toml"
    path.write_text(CUSTOM_LESSON_TOML, encoding="utf-8")
    driver.mock_file_dialogs(path)
    driver.click_menu("Lessons", "Open a lesson…")
    driver.wait_for_jobs()
    assert "mine.toml: start" in driver.banner_text and "gate.nnviz" in driver.banner_text
    assert driver.session.lesson_controller.attempt is None

    save_project(load_preset("and"), tmp_path / "gate.nnviz")
    mime_data = QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(str(path))])
    opening.open_mime_data(driver.session, driver.window, mime_data)
    driver.wait_for_jobs()
    assert "<b>Mine</b> & yours" in get_lesson_text(
        driver
    ) and '<img src="x.png"> costs $5' in get_lesson_text(driver)
    assert {
        source: bool(rendered) for source, rendered in driver.session.lesson_controller.formulas.items()
    } == {
        "\\frac{1": False,
        "x^2": True,
    }
    set_weights(driver, {(1, 1, 0): -10})
    driver.click_button("Back to your work")
    assert driver.project == load_preset("xnor") and is_lesson_finished(path)


def test_lesson_schema_lists_every_panel():
    assert set(PANES) == {spec.name for spec in PANELS}


def test_main_window_import_does_not_load_lesson_modules():
    code = "import sys, nnviz.ui.main_window\n"
    code += "print([m for m in sys.modules if 'nnviz.lessons' in m or 'zia' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
