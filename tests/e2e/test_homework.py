"""Diagnosis of a student's pasted answers."""

import numpy as np
from PySide6.QtWidgets import QApplication

from nnviz.io.arrays.literals import format_matrix
from nnviz.presets import load_preset
from tests.support import oracle
from tests.support.cases import create_debug_project


def test_homework_diagnosis_detects_regularized_bias(app):
    driver = app(create_debug_project())
    thetas, data = list(driver.project.network.theta.values()), driver.project.data
    _J, D = oracle.compute_cost_and_gradient(thetas, data.values, data.Y, 3)
    for theta, gradient in zip(thetas, D):
        gradient[:, 0] += 3 / 5 * theta[:, 0]
    QApplication.clipboard().setText(
        "\n".join(f"D{l} = {format_matrix(np.round(d, 4), 'octave')}" for l, d in enumerate(D, 1))
    )
    driver.click_menu("Homework", "Check my homework")
    driver.click(driver.find_widget("answer").viewport())
    driver.press_keys("Ctrl+V")
    driver.click_button("Check")
    assert "bias" in driver.find_widget("diagnosis").toPlainText()


def test_inconclusive_check_and_unchecked_answer_are_reported(app):
    driver = app(load_preset("xnor").with_weights(np.zeros(9)))
    driver.press_keys("Ctrl+G")
    assert "inconclusive" in driver.find_widget("verdict").text()
    QApplication.clipboard().setText("J = 0.6931\nmy_value = 99")
    driver.click_menu("Homework", "Check my homework")
    driver.click(driver.find_widget("answer").viewport())
    driver.press_keys("Ctrl+V")
    driver.click_button("Check")
    assert "Not checked: my_value" in driver.find_widget("diagnosis").toPlainText()
