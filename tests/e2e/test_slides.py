"""Saving, arranging, storing and exporting scenes."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QListWidget

from nnviz.errors import InputError
from nnviz.io.project_file import read_project, save_project
from nnviz.lessons.schema import load_builtin_lessons
from nnviz.nn.parameters import Weight
from nnviz.presets import load_preset
from nnviz.project.slides import Slide
from nnviz.ui.actions import opening


def enter_caption(driver, caption):
    dialog = QApplication.activeModalWidget()
    QTest.qWaitForWindowActive(dialog)
    driver.enter_text(caption)


def add_slide(driver, caption):
    driver.press_keys("Ctrl+B")
    enter_caption(driver, caption)
    driver.focus_window()


def get_captions(driver):
    return [slide.caption for slide in driver.session.slide_controller.slides]


def save_as(driver, path):
    driver.mock_file_dialogs(path)
    driver.press_keys("Ctrl+Shift+S")
    driver.wait_for_jobs()


def count_pdf_pages(path):
    return len(re.findall(rb"/Type /Page\b", path.read_bytes()))


def test_slides_restore_state_from_file_and_export_as_pdf(app, tmp_path):
    driver, path = app(), tmp_path / "lecture.nnviz"
    driver.press_keys(*["PgDown"] * 3)
    driver.click_element(Weight(1, 2, 1))
    step_key, example_row = driver.session.stepper.step.step_key, driver.session.selection.example_row
    add_slide(driver, "<b>Forward</b> & on")
    opening.open_preset(driver.document, "circle")
    driver.train_to_completion()
    trained_state = driver.document.state
    add_slide(driver, "Trained")
    driver.session.stepper.jump_to_step(len(driver.session.stepper.step_sequence) - 1)
    updated_project = driver.project
    add_slide(driver, "Updated")
    save_as(driver, path)
    contents = json.loads(path.read_text(encoding="utf-8"))
    assert [scene["data_index"] for scene in contents["scenes"]] == [1, 0, 0]
    assert len(contents["scene_data"]) == 1

    driver = app(read_project(path), path)
    session = driver.session
    driver.press_keys("Ctrl+PgDown")
    assert driver.project == load_preset("xnor") and session.selection.element == Weight(1, 2, 1)
    assert (session.stepper.step.step_key, session.selection.example_row) == (step_key, example_row)
    driver.press_keys("Ctrl+PgDown")
    state = driver.document.state
    assert (state.project, state.iteration) == (trained_state.project, trained_state.iteration)
    assert np.array_equal(state.history.costs, trained_state.history.costs)
    assert state.history.checkpoints[-1][3:] == trained_state.history.checkpoints[-1][3:]
    driver.press_keys("Ctrl+PgDown", "Ctrl+PgDown")
    assert session.slide_controller.current_index == 2 and session.stepper.step.step_key.kind == "J"
    assert driver.project.network.sizes == updated_project.network.sizes
    assert driver.document.state.iteration == trained_state.iteration + 1
    assert not driver.document.get_unsaved_states()

    driver.mock_file_dialogs(tmp_path / "window.pdf")
    driver.click_menu("File", "Export", "Scenes as slides…")
    driver.wait_for_jobs()
    command = [sys.executable, "-m", "nnviz", "export", path, tmp_path / "cli.pdf", "--what", "slides"]
    subprocess.run(command, check=True)
    assert count_pdf_pages(tmp_path / "window.pdf") == count_pdf_pages(tmp_path / "cli.pdf") == 3


def test_list_dialog_moves_renames_and_deletes_undoably(app):
    driver = app()
    for caption in "abc":
        add_slide(driver, caption)
    driver.press_keys("Ctrl+Shift+B")
    QTest.qWaitForWindowActive(dialog := driver.find_widget("scenes"))
    driver.press_keys("Ctrl+Down", "Ctrl+Down", "Ctrl+Down")
    assert get_captions(driver) == ["b", "c", "a"]
    driver.press_keys("F2")
    enter_caption(driver, "d")
    dialog.activateWindow()
    QTest.qWaitForWindowActive(dialog)
    driver.press_keys("Up", "Del")
    assert get_captions(driver) == ["b", "d"]
    for expected_captions in ("bcd", "bca", "bac", "abc"):
        driver.press_keys("Ctrl+Z")
        assert get_captions(driver) == list(expected_captions)
    dialog.close()


def test_saving_while_slide_is_displayed_keeps_project_of_file(app, tmp_path):
    driver, path = app(), tmp_path / "lecture.nnviz"
    add_slide(driver, "XNOR")
    opening.open_preset(driver.document, "and")
    save_as(driver, path)
    driver.press_keys("Ctrl+PgDown")
    add_slide(driver, "Again")
    assert driver.window.isWindowModified()
    driver.press_keys("Ctrl+S")
    project = read_project(path)
    assert project == load_preset("and") and len(project.slides) == 2
    assert not driver.window.isWindowModified() and not driver.document.get_unsaved_states()


def test_unsaved_slides_survive_lessons_and_are_reported_after_opening_file(app, tmp_path):
    driver, path = app(), tmp_path / "other.nnviz"
    driver.session.lesson_controller.start_lesson(list(load_builtin_lessons())[1])
    driver.wait_for_jobs()
    add_slide(driver, "Neuron")
    driver.click_button("Leave")
    opening.open_preset(driver.document, "or")
    assert get_captions(driver) == ["Neuron"]
    assert driver.document.get_unsaved_states() == [driver.document.state]
    save_project(load_preset("and"), path)
    opening.open_files(driver.session, driver.window, [path])
    driver.wait_for_jobs()
    (unsaved_state,) = driver.document.get_unsaved_states()
    assert not get_captions(driver) and len(unsaved_state.stored_project.slides) == 1
    driver.click_button("Add its scenes here")
    assert get_captions(driver) == ["Neuron"]


@pytest.mark.parametrize(
    "changes",
    [
        {"example_row": 4},
        {"selection": [3, 2]},
        {"selection": [1, 1, 3]},
        {"probe": [1]},
        {"data_index": 1},
        {"landscape": [[1, 1, 0], [1, 3, 0]]},
        {"landscape": [[1, 1, 0], [1, 1, 0]]},
    ],
)
def test_read_rejects_slide_with_invalid_index(tmp_path, changes):
    project, path = load_preset("xnor"), tmp_path / "lecture.nnviz"
    save_project(replace(project, slides=(Slide("XNOR", project),)), path)
    contents = json.loads(path.read_text(encoding="utf-8"))
    contents["scenes"][0] |= changes
    path.write_text(json.dumps(contents))
    with pytest.raises(InputError, match=r"damaged.*a scene has"):
        read_project(path)


@pytest.fixture
def lecture(app, tmp_path):
    """A saved project with two slides, of which the first is displayed."""
    driver = app()
    add_slide(driver, "First")
    add_slide(driver, "Second")
    save_as(driver, tmp_path / "lecture.nnviz")
    driver.press_keys("Ctrl+PgDown")
    return driver


def test_edit_before_presenting_stays_unsaved(lecture):
    lecture.enter_theta(1, [7.75])
    lecture.press_keys("F5")
    lecture.session.slide_controller.show_adjacent_slide(1)
    assert [state.project.network.weights[0] for state in lecture.document.get_unsaved_states()] == [7.75]


def test_variant_of_a_slide_is_saved_to_the_lecture_file(lecture, tmp_path):
    lecture.enter_theta(1, [7.75])
    add_slide(lecture, "Variant")
    lecture.mock_file_dialogs(tmp_path / "other.nnviz")
    lecture.press_keys("Ctrl+S")
    lecture.wait_for_jobs()
    assert read_project(tmp_path / "lecture.nnviz").slides[2].project.network.weights[0] == 7.75


def test_open_editor_does_not_carry_over_to_the_next_slide(lecture):
    lecture.click_cell("theta_1", 0, 0)
    lecture.press_keys("5")
    lecture.session.slide_controller.show_adjacent_slide(1)
    lecture.process_events()
    assert not [
        field for field in lecture.find_widget("theta_1").findChildren(QLineEdit) if field.isVisible()
    ]
    assert lecture.project.network.weights[0] == -30


def test_dialog_selects_the_displayed_slide(lecture):
    lecture.press_keys("Ctrl+PgDown", "Ctrl+Shift+B")
    assert lecture.window.findChild(QListWidget).currentRow() == 1


def test_title_keeps_file_name_while_slide_is_displayed(lecture):
    assert lecture.window.windowTitle().startswith("lecture.nnviz – XNOR")


def test_project_stored_as_slide_is_not_listed_as_unsaved(app, tmp_path):
    driver = app()
    driver.enter_theta(1, [7.75])
    add_slide(driver, "Edited")
    opening.open_preset(driver.document, "or")
    driver.enter_theta(1, [2.5])
    opening.open_preset(driver.document, "and")
    save_as(driver, tmp_path / "lecture.nnviz")
    assert [state.project.network.weights[0] for state in driver.document.get_unsaved_states()] == [2.5]
    driver.session.slide_controller.delete_slide(0)
    assert 7.75 in [state.project.network.weights[0] for state in driver.document.get_unsaved_states()]


def test_slide_restores_landscape_axes_from_file(app, tmp_path):
    driver, path = app(), tmp_path / "lecture.nnviz"
    driver.click_menu("View", "Landscape of J")
    driver.select_option(driver.find_widget("landscape").pane.x_axis_combo, "→ Θ₁₂⁽²⁾")
    add_slide(driver, "Landscape")
    save_as(driver, path)
    driver = app(read_project(path), path)
    driver.press_keys("Ctrl+PgDown")
    assert driver.find_widget("landscape").pane.weight_pair == (Weight(2, 1, 2), Weight(1, 1, 0))
