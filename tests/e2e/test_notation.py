"""View ▸ Notation: the switch, its persistence, the tables, and the symbols in every pane."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication, QTabBar

import nnviz
from nnviz.io.project_file import read_project, save_project
from nnviz.nn.parameters import Unit, Weight
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.notations import NOTATIONS, get_notation
from nnviz.ui import preferences
from nnviz.ui.panel_registry import PANELS
from tests.support.notations import FOREIGN_PATTERNS, filter_foreign_texts
from tests.test_translations import iterate_menu_texts, iterate_widget_texts


def choose_notation(driver, notation_id):
    workspace = driver.window.workspace
    driver.click_menu("View", "Notation", NOTATIONS[notation_id].title)
    driver.wait_until(lambda: driver.window.workspace is not workspace)
    driver.process_events()


def open_window(app, notation_id, preset):
    return app(replace(nnviz.load(preset), notation=notation_id))


def read_table(driver, l):
    model = driver.find_widget(f"theta_{l}").model()
    rows, columns = range(model.rowCount()), range(model.columnCount())
    return [[float(model.index(row, column).data()) for column in columns] for row in rows]


def test_switch_keeps_project_history_and_step(app):
    driver = app("course-3-3-1")
    session, stepper = driver.window.session, driver.window.session.stepper
    driver.press_keys("Ctrl+]", *["PgDown"] * 3)
    state, step_key = session.document.state, stepper.step.step_key
    assert step_key.kind is StepKind.UPDATE and state.iteration == 1
    for notation_id in ("cs231n", "dls", "theta"):
        choose_notation(driver, notation_id)
        assert session.document.state is state and stepper.step.step_key == step_key
    choose_notation(driver, "nielsen")
    driver.press_keys("PgUp")
    assert session.document.state.iteration == 0 and not driver.window.isWindowModified()


def test_switch_leaves_bias_unit_for_next_step(app):
    driver = app("xnor")
    driver.press_keys("PgDown", "PgDown")
    driver.click_element(Unit(1, 0))
    choose_notation(driver, "dls")
    session = driver.window.session
    assert session.stepper.step.step_key.kind is StepKind.WEIGHTED_INPUT and session.selection.element is None


def test_choice_is_remembered_and_stored_and_project_overrides_it(app, tmp_path):
    driver, path, plain_path = app("xnor"), tmp_path / "class.nnviz", tmp_path / "plain.nnviz"
    save_project(nnviz.load("xor"), plain_path)
    choose_notation(driver, "cs231n")
    driver.mock_file_dialogs(path)
    driver.press_keys("Ctrl+S")
    assert read_project(path).notation == "cs231n"
    choose_notation(driver, "nielsen")
    driver = app("xnor")
    assert driver.find_widget("theta_1").accessibleName() == "w²"
    for source, expected_name in ((path, "W1"), (plain_path, "w²")):
        driver.mock_file_dialogs(source)
        driver.press_keys("Ctrl+O")
        driver.wait_until(lambda name=expected_name: driver.find_widget("theta_1").accessibleName() == name)
    assert preferences.get_preference("notation", "") == get_notation().id == "nielsen"


@pytest.mark.parametrize(
    ("notation_id", "expected_table", "expected_theta"),
    [
        ("dls", [[1, 2, 5], [3, 4, 6]], [[5, 1, 2], [6, 3, 4]]),
        ("cs231n", [[1, 2], [3, 4], [5, 6]], [[5, 1, 3], [6, 2, 4]]),
    ],
)
def test_typing_fills_matrix_by_rows_and_then_bias(app, notation_id, expected_table, expected_theta):
    driver = open_window(app, notation_id, "xnor")
    driver.click_cell("theta_1", 0, 0)
    for value in "1234567":
        driver.enter_text(value)
    assert read_table(driver, 1) == expected_table
    assert driver.project.network.theta[1].tolist() == expected_theta
    assert driver.project.network.theta[2].tolist() == [[-10, 7, 20]]


@pytest.mark.parametrize(
    ("notation_id", "bias_cell", "expected_theta", "expected_bias_text"),
    [("dls", (1, 2), [[5, 1, 2], [6, 3, 4]], "5\n6"), ("mls", (2, 1), [[5, 1, 3], [6, 2, 4]], "5\t6")],
)
def test_copy_and_paste_use_course_arrays(app, notation_id, bias_cell, expected_theta, expected_bias_text):
    driver, clipboard = open_window(app, notation_id, "xnor"), QApplication.clipboard()
    for cell, text in (((1, 1), "[[1, 2], [3, 4]]"), (bias_cell, "[5, 6]")):
        driver.click_cell("theta_1", *cell)
        clipboard.setText(text)
        driver.press_keys("Ctrl+V")
    assert driver.project.network.theta[1].tolist() == expected_theta
    driver.press_keys("Ctrl+C")
    assert clipboard.text() == expected_bias_text
    driver.click_cell("theta_1", 0, 0)
    driver.press_keys("Ctrl+C")
    assert clipboard.text() == "1\t2\n3\t4"
    clipboard.setText("W1 = np.array([[2, 4], [6, 8]])\nb1 = np.array([10, 12])")
    driver.press_keys("Ctrl+V")
    assert (driver.project.network.theta[1] == 2 * np.array(expected_theta)).all()
    clipboard.setText("[[1, 2, 3, 4]]")
    driver.press_keys("Ctrl+V")
    assert "W1 is 2×2, and b1 has length 2" in driver.banner_text


def test_diagram_has_editable_biases_and_no_bias_units(app):
    driver = open_window(app, "cs231n", "xnor")
    driver.click_element(Weight(1, 2, 0))
    index = driver.find_widget("theta_1").currentIndex()
    assert (index.row(), index.column()) == (2, 1)
    driver.enter_text("7")
    assert driver.project.network[Weight(1, 2, 0)] == 7
    layout = driver.window.session.scene_model.scene.compute_layout(700, 400)
    assert [list(column.units) for column in layout.columns.values()] == [[1, 2], [1, 2], [1]]


def test_heat_map_selects_transposed_weight(app):
    driver = open_window(app, "cs231n", "digits")
    heat_map = driver.find_widget("heat_map_2")
    x, y, width, height = heat_map.viewport.get_cell_rect(6, 2)
    driver.click(heat_map, (x + width / 2, y + height / 2))
    assert driver.window.session.selection.element == Weight(2, 3, 7)


def list_visible_texts():
    widgets = [widget for widget in QApplication.allWidgets() if widget.isVisible()]
    return [text for widget in widgets for text in iterate_widget_texts(widget)]


@pytest.mark.parametrize(
    ("notation_id", "language"), list(zip(FOREIGN_PATTERNS, ("zh_CN", "en", "en", "zh_CN")))
)
def test_window_contains_no_foreign_symbol(app, notation_id, language):
    preferences.set_preference("language", language)
    driver = open_window(app, notation_id, "course-3-3-1")
    window, session = driver.window, driver.window.session
    session.notifications.set_welcome_visible(True)
    session.actions["more"].trigger()
    texts = list(iterate_menu_texts(window.menuBar()))
    session.actions["symbols"].trigger()
    for keys in [["PgDown"]] * 11 + [["Ctrl+]"]] + [["PgDown"]] * 5:
        driver.press_keys(*keys)
        texts += list_visible_texts()
    driver.press_keys("Esc")
    for spec in (spec for spec in PANELS if spec.menu_text):
        session.actions[spec.name].trigger()
        driver.wait_for_jobs()
        texts += list_visible_texts()
        session.view_options.show_pane(spec.name, False)
    session.actions["check_gradient"].trigger()
    for tab_bar in window.findChildren(QTabBar):
        for index in range(tab_bar.count() if tab_bar.isVisible() else 0):
            tab_bar.setCurrentIndex(index)
            driver.wait_for_jobs()
            texts += list_visible_texts()
    assert NOTATIONS[notation_id].expand_text("@weight[1]") in texts
    assert filter_foreign_texts(notation_id, texts) == set()
