"""Lecturing in a notation with W and b: menus, tables, annotations and dialogs."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication, QTabBar

import nnviz
from nnviz.figures.curves import build_cost_chart
from nnviz.figures.theme import LIGHT
from nnviz.i18n import set_language
from nnviz.io.predictions import PredictionTable
from nnviz.io.project_file import read_project, save_project
from nnviz.lessons.schema import load_builtin_lessons
from nnviz.nn.parameters import Weight
from nnviz.notation.notations import DLS, use_notation
from nnviz.project.slides import Slide
from nnviz.ui.dialogs.prediction_table import PredictionView
from tests.e2e.test_notation import choose_notation
from tests.support.keyboard_driver import KeyboardDriver


def start_lesson(driver, number):
    controller, path = driver.session.lesson_controller, list(load_builtin_lessons())[number - 1]
    controller.start_lesson(path)
    driver.wait_until(lambda: controller.attempt and controller.attempt.path == path)


def test_every_menu_fits_a_low_screen(app):
    for action in app().window.menuBar().actions():
        assert action.menu().sizeHint().height() < 520, action.text()


def test_menu_key_opens_the_context_menu_while_presenting(app):
    driver = app(driver_class=KeyboardDriver)
    driver.start_presentation((1366, 768))
    driver.session.selection.set_element(Weight(1, 1, 1))
    view, point = driver.window.presentation.view, QPoint(3, 3)
    QApplication.sendEvent(view, QContextMenuEvent(QContextMenuEvent.Reason.Keyboard, point, point))
    driver.press_keys("Down", "Return")
    assert driver.project.locks == {Weight(1, 1, 1)}


def test_lessons_show_unclipped_weight_cells_and_all_outputs(app):
    driver = app(replace(nnviz.load("xnor"), notation="dls"), driver_class=KeyboardDriver)
    driver.start_presentation((1366, 768))
    for number in (3, 4):
        start_lesson(driver, number)
    table = driver.find_widget("theta_1")
    assert table.scale > 1
    assert table.viewport().pos() == QPoint(table.verticalHeader().width(), table.horizontalHeader().height())
    assert table.columnViewportPosition(0) == 0
    start_lesson(driver, 11)
    assert list(driver.canvas.diagram_layout.columns[3].units) == list(range(1, 11))


@pytest.mark.parametrize(
    ("notation_id", "expected_text"), [("cs231n", "α = 0.5, reg = 0.25"), ("nielsen", "η = 0.5, λ = 1")]
)
def test_plot_annotation_follows_the_notation(app, tmp_path, notation_id, expected_text):
    driver = app("xnor-learn")
    state = driver.document.state.with_start_checkpoint(driver.document.evaluation)
    project = state.project.with_settings(alpha=0.5, lam=1.0)
    history = state.with_edit(project).with_start_checkpoint(driver.document.evaluation).history
    slide = Slide("Run", project, frozenset({"cost"}), history=history.with_costs(0, np.ones(1)))
    save_project(replace(project, slides=(slide,)), tmp_path / "run.nnviz")
    choose_notation(driver, notation_id)
    for entry in (slide, *read_project(tmp_path / "run.nnviz").slides):
        assert build_cost_chart(project, entry.history, LIGHT).marks == ((0, expected_text),)


def test_prediction_header_follows_notation_and_language(app):
    project = nnviz.load("xnor")
    predictions = PredictionTable.from_model(project.model, project.data.values)
    set_language("zh_CN")
    with use_notation(DLS):
        view = PredictionView(LIGHT, predictions)
    assert [view.get_header_text(section, True) for section in range(4)] == ["预测", "ŷ(y)", "x₁", "x₂"]
    assert predictions.format_text(",").startswith("prediction,h(y),")


def test_number_typed_after_a_header_click_keeps_its_sign(app):
    driver = app()
    driver.click(driver.find_widget("theta_1").verticalHeader().viewport())
    driver.enter_text("-7")
    assert driver.read_theta(1).tolist() == [[-7, 20, 20], [10, -20, -20]]


def test_tabs_of_the_cost_plot_fit(app):
    driver = app(replace(nnviz.load("course-3-3-1"), notation="cs231n"))
    (bar,) = (bar for bar in driver.window.findChildren(QTabBar) if bar.tabText(0) == "Cost L")
    assert bar.tabRect(bar.count() - 1).right() <= bar.width()
