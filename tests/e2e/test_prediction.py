"""Predicting for typed rows and for files in the window."""

import csv
import math

import pytest
from PySide6.QtWidgets import QApplication

import nnviz


def open_prediction_dialog(driver):
    driver.click_menu("Run", "Predict…")
    dialog = QApplication.activeModalWidget()
    dialog.activateWindow()
    driver.process_events()
    return dialog


def load_fruit_project(directory):
    """Return a project that predicts "=pear" if and only if the colour is green."""
    path = directory / "fruit.csv"
    rows = (f"{100 + 7 * k % 31},{'green,=pear' if k % 2 else 'red,apple'}" for k in range(40))
    path.write_text("\n".join(["mass,colour,fruit", *rows]))
    project = nnviz.load(path).with_settings(lam=0)
    trainer = project.create_trainer()
    list(trainer.run_passes(200))
    return project.with_trained_weights(trainer.objective.weights)


def test_typed_row_is_predicted_and_copied(app):
    driver = app("and")
    state, dialog = driver.document.state, open_prediction_dialog(driver)
    driver.press_keys(".", "8", "Tab", "x", "Return")
    assert "“x” is not a number" in dialog.status_label.text()
    driver.enter_text("0,75")
    driver.click_button("Copy")
    header, row = (line.split("\t") for line in QApplication.clipboard().text().splitlines())
    assert header == ["prediction", "h(y)", "x₁", "x₂"]
    assert list(map(float, row)) == pytest.approx([1, 1 / (1 + math.exp(-1)), 0.8, 0.75])
    assert list(driver.session.selection.probe) == [0.8, 0.75]
    driver.click_button("Close")
    assert driver.document.state is state


def test_file_is_matched_by_column_name_and_saved(app, tmp_path):
    driver = app(load_fruit_project(tmp_path))
    state, dialog = driver.document.state, open_prediction_dialog(driver)
    (tmp_path / "new.csv").write_text("colour,mass\ngreen,110\nred,\nred,120\n")
    driver.mock_file_dialogs(tmp_path / "new.csv")
    driver.click_button("Open a file of rows…")
    assert "3 rows" in dialog.status_label.text() and "Missing cells (1)" in dialog.status_label.text()
    driver.mock_file_dialogs(tmp_path / "answers.csv")
    driver.click_button("Save…")
    rows = list(csv.DictReader((tmp_path / "answers.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [row["prediction"] for row in rows] == ["'=pear", "apple", "apple"]
    assert [row["colour"] for row in rows] == ["green", "red", "red"]
    (tmp_path / "other.csv").write_text("colour,size\ngreen,1\nred,2\n")
    driver.mock_file_dialogs(tmp_path / "other.csv")
    driver.click_button("Open a file of rows…")
    assert "mass" in dialog.status_label.text()
    driver.click_button("Close")
    assert driver.document.state is state


def test_untrained_network_is_rejected(app):
    driver = app("moons")
    driver.click_menu("Run", "Predict…")
    assert "Press Train first" in driver.banner_text


@pytest.mark.parametrize(("separator_name", "expected_mass"), [("point", 1250), ("comma", 1.25)])
def test_ambiguous_file_is_read_with_selected_alternative(app, tmp_path, separator_name, expected_mass):
    driver = app(load_fruit_project(tmp_path))
    dialog = open_prediction_dialog(driver)
    (tmp_path / "new.tsv").write_text("colour\tmass\ngreen\t1,250\nred\t120\n")
    driver.mock_file_dialogs(tmp_path / "new.tsv")
    driver.click_button("Open a file of rows…")
    assert dialog.question.isVisible() and "“1,250”" in dialog.question.question_label.text()
    assert len(dialog.view.predictions) == 0
    (button,) = (button for button in dialog.question.buttons if button.text().endswith(separator_name))
    driver.click(button)
    assert not dialog.question.isVisible()
    assert dialog.view.predictions.values[:, 0].tolist() == [expected_mass, 120]
    driver.click_button("Close")
