"""Choosing each hidden layer's activation in the context menu and in More settings."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

import nnviz
from nnviz.nn.parameters import Unit
from nnviz.ui.panels.diagram.context_menu import create_context_menu

SUBMENU_TITLE = "Activation of this layer"


@pytest.fixture
def driver(app):
    return app(replace(nnviz.load("xnor"), network=nnviz.Network.random([2, 3, 2, 1])))


def get_activations(driver):
    return list(driver.project.network.architecture.hidden_activations)


def get_combo_texts(driver):
    return [driver.find_widget(name).currentText() for name in ("activation", "activation_2", "activation_3")]


def test_context_menu_changes_one_layer_and_is_undoable(driver):
    initial_project = driver.project
    driver.click_context_menu(Unit(3, 1), SUBMENU_TITLE, "tanh")
    assert get_activations(driver) == ["sigmoid", "tanh"]
    np.testing.assert_array_equal(driver.project.network.weights, initial_project.network.weights)
    a, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[1], [0], [0], [1]])
    for l in (1, 2, 3):
        z = np.insert(a, 0, 1, axis=1) @ driver.read_theta(l).T
        a = np.tanh(z) if l == 2 else 1 / (1 + np.exp(-z))
    assert pytest.approx(-np.mean(y * np.log(a) + (1 - y) * np.log(1 - a)), rel=1e-5) == driver.J
    driver.press_keys("Ctrl+Z")
    assert driver.project == initial_project


@pytest.mark.parametrize(("l", "expected"), [(1, []), (2, ["sigmoid"]), (3, ["tanh"]), (4, [])])
def test_context_menu_checks_activation_of_hidden_layers_only(driver, l, expected):
    driver.click_context_menu(Unit(3, 1), SUBMENU_TITLE, "tanh")
    driver.session.selection.set_element(Unit(l, 1))
    menu = create_context_menu(driver.session, driver.canvas)
    submenus = [action.menu() for action in menu.actions() if action.text() == SUBMENU_TITLE]
    assert [item.text() for submenu in submenus for item in submenu.actions() if item.isChecked()] == expected


def test_hidden_units_shows_mixed_and_sets_all_layers(driver):
    driver.click_button("More settings")
    assert driver.find_widget("activation").findText("mixed") == -1
    driver.select_option("activation_2", "ReLU")
    assert get_activations(driver) == ["relu", "sigmoid"]
    driver.select_option("activation", "mixed")
    assert get_combo_texts(driver) == ["mixed", "ReLU", "sigmoid"]
    driver.select_option("activation", "tanh")
    assert get_activations(driver) == get_combo_texts(driver)[1:] == ["tanh", "tanh"]
    assert driver.find_widget("activation").findText("mixed") == -1
    driver.press_keys("Ctrl+Z")
    assert get_combo_texts(driver) == ["mixed", "ReLU", "sigmoid"]


def test_layer_choices_follow_depth_and_tab_order(app):
    driver = app()
    driver.click_button("More settings")
    assert not driver.find_widget("activation_2").isVisible()
    driver.click_menu("Network", "Add a hidden layer")
    driver.find_widget("activation").setFocus()
    for expected_name in ("activation_2", "activation_3", "output"):
        driver.press_keys("Tab")
        assert QApplication.focusWidget().objectName() == expected_name
    driver.press_keys("Ctrl+Z")
    assert not any(driver.find_widget(f"activation_{l}").isVisible() for l in (2, 3))
