"""Window layout, themes and help pages."""

import pytest
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QApplication,
    QTextBrowser,
)

from nnviz.figures.theme import DARK, LIGHT
from tests.support.cases import XNOR


def test_initial_window_shows_all_main_panels(app):
    driver = app()
    for name in (
        "network_canvas",
        "theta_1",
        "theta_2",
        "examples",
        "cost_plot",
        "cost_value",
        "step_card",
        "boundary",
    ):
        widget = driver.find_widget(name)
        assert widget.isVisible()
        assert driver.window.rect().contains(widget.mapTo(driver.window, widget.rect().bottomRight())), name
    for name in ("train", "randomize", "play", "step_forward", "step_back", "undo", "redo", "save"):
        assert driver.window.findChild(QAction, name)
    assert driver.window.size().toTuple() == (1366, 740)
    assert pytest.approx(XNOR["computed"]["J"], rel=1e-4) == driver.J


@pytest.mark.parametrize("size", [(1366, 740), (1920, 1050)])
def test_wide_matrices_fit_without_scrolling_and_selected_table_is_in_view(app, size):
    driver = app("digits", size=size)
    for heat_map in map(driver.find_widget, ("heat_map_1", "heat_map_2")):
        assert heat_map.visibleRegion().boundingRect() == heat_map.rect()
    driver.click(driver.find_widget("heat_map_2"))
    table = driver.find_widget("theta_2")
    assert table.verticalScrollBar().isVisible()
    assert table.visibleRegion().boundingRect() == table.rect()


def test_theme_changes_during_training_and_persists(app):
    driver = app("xnor-learn")
    driver.click_button("Train")
    for name, theme in (("Light", LIGHT), ("Dark", DARK)):
        driver.click_menu("View", "Theme", name)
        driver.process_events()
        assert driver.canvas.grab().toImage().pixelColor(2, 2).name() == theme.surface
    driver.wait_until(lambda: driver.document.state.iteration > 5)
    assert app().session.view_options.theme is DARK


def test_layout_persists_and_can_be_reset(app):
    driver = app()
    default_sizes, handle = driver.find_widget("columns").sizes(), driver.find_widget("columns").handle(1)
    driver.drag_mouse(handle, (3, 50), (63, 50))
    driver.click_menu("View", "Panes", "Map")
    driver.close_window()
    second_driver = app()
    assert second_driver.find_widget("columns").sizes()[0] > default_sizes[0] + 40
    assert second_driver.find_widget("boundary") is None
    second_driver.click_menu("View", "Reset the layout")
    second_driver.process_events()
    assert second_driver.find_widget("columns").sizes() == default_sizes
    assert second_driver.find_widget("boundary").isVisible()


def test_help_lists_all_shortcuts_and_about_dialog_opens(app):
    driver = app()
    driver.press_keys("F1")
    help_text = driver.window.findChild(QTextBrowser).toPlainText()
    assert all(action.text() in help_text for action in driver.session.actions.values() if action.shortcuts())
    driver.click_button("Close")
    driver.focus_window()
    driver.click_menu("Help", "About nnviz")
    assert QApplication.activeModalWidget().windowTitle() == "About nnviz"
    assert not driver.window.windowIcon().pixmap(32).isNull()
