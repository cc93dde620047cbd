"""Opening and saving projects: conflicts, failures and unsaved changes."""

import os
from pathlib import Path

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QCheckBox

import nnviz
from nnviz.io.project_file import save_project
from nnviz.nn.parameters import Weight
from tests.support.window import drop_files

BIAS = Weight(1, 1, 0)


def read_bias(path):
    return nnviz.load(path).network[BIAS]


@pytest.mark.parametrize(
    "damage", [lambda text: text[:200], lambda text: text.replace('"version":2', '"version":99')]
)
def test_corrupt_or_newer_file_leaves_project_unchanged(app, tmp_path, damage):
    path = tmp_path / "other.nnviz"
    save_project(nnviz.load("and"), path)
    path.write_text(damage(path.read_text(encoding="utf-8").replace('": ', '":')), encoding="utf-8")
    driver = app()
    initial_project = driver.project
    drop_files(driver, path)
    assert "other.nnviz" in driver.banner_text
    assert driver.project is initial_project


def test_close_prompts_for_unsaved_project_replaced_by_preset(app, tmp_path):
    driver = app()
    driver.enter_theta(1, [7])
    driver.click_menu("File", "Presets", "Logic gates", "AND")
    assert driver.answer_dialogs("Cancel", driver.window.close) == ["Save your changes to “XNOR by hand”?"]
    assert driver.window.isVisible()
    driver.mock_file_dialogs(tmp_path / "kept")
    driver.answer_dialogs("Save", driver.window.close)
    driver.wait_until(lambda: not driver.window.isVisible())
    assert nnviz.load(tmp_path / "kept.nnviz").network.theta[1][0, 0] == 7


def edit_three_presets(driver):
    for bias, title in enumerate(("AND", "OR", "NOR"), 1):
        driver.click_menu("File", "Presets", "Logic gates", title)
        driver.enter_theta(1, [bias])


def test_close_prompts_once_for_all_unsaved_projects(app):
    driver = app()
    edit_three_presets(driver)
    assert len(driver.answer_dialogs("Cancel", driver.window.close)) == 1
    assert driver.window.isVisible()
    assert len(driver.answer_dialogs("Discard all", driver.window.close)) == 1
    assert not driver.window.isVisible()


def test_close_saves_only_checked_projects(app, tmp_path, monkeypatch):
    driver, names = app(), []
    edit_three_presets(driver)
    monkeypatch.setattr(
        "PySide6.QtWidgets.QFileDialog.getSaveFileName",
        lambda _window, _title, path, _filter: (str(tmp_path / Path(path).name), ""),
    )

    def clear_second_check_box():
        check_boxes = QApplication.activeModalWidget().findChildren(QCheckBox)
        names.extend(check_box.text() for check_box in check_boxes)
        check_boxes[1].click()

    QTimer.singleShot(0, clear_second_check_box)
    assert len(driver.answer_dialogs("Save selected", driver.window.close)) == 1
    driver.wait_until(lambda: not driver.window.isVisible())
    assert names == ["NOR", "OR", "AND"]
    assert {path.stem: read_bias(path) for path in tmp_path.glob("*.nnviz")} == {"nor": 3, "and": 1}


def test_failed_save_shows_error_and_keeps_window_open(app, tmp_path):
    driver = app()
    driver.enter_theta(1, [7])
    driver.mock_file_dialogs(tmp_path / "gone" / "mine.nnviz")
    driver.answer_dialogs("Save", driver.window.close)
    driver.process_events()
    assert driver.window.isVisible()
    assert driver.window.isWindowModified()
    assert "mine.nnviz" in driver.banner_text


def test_close_waits_for_pending_save(app, tmp_path):
    driver = app("digits-trained")
    driver.mock_file_dialogs(tmp_path / "digits.nnviz")
    driver.press_keys("Ctrl+S", "Ctrl+Q")
    driver.wait_until(lambda: not driver.window.isVisible())
    assert nnviz.load(tmp_path / "digits.nnviz") == driver.project


@pytest.mark.parametrize(("answer", "expected_bias"), [("Cancel", 1), ("Save as…", 1), ("Replace", 2)])
def test_save_asks_if_another_window_saved_the_file(app, tmp_path, answer, expected_bias):
    path, other_path = tmp_path / "shared.nnviz", tmp_path / "other.nnviz"
    save_project(nnviz.load("xnor"), path)
    second_driver = app(nnviz.load(path), path)
    first_driver = app()
    drop_files(first_driver, path)
    for bias in (5, 1):
        first_driver.enter_theta(1, [bias])
        assert first_driver.answer_dialogs("Cancel", lambda: first_driver.press_keys("Ctrl+S")) == []
    second_driver.focus_window()
    second_driver.enter_theta(1, [2])
    second_driver.mock_file_dialogs(other_path)
    (question,) = second_driver.answer_dialogs(answer, lambda: second_driver.press_keys("Ctrl+S"))
    assert "shared.nnviz” has changed on disk" in question
    assert read_bias(path) == expected_bias
    assert other_path.exists() == (answer == "Save as…")
    assert second_driver.window.isWindowModified() == (answer == "Cancel")


def test_save_compares_contents_not_timestamps(app, tmp_path):
    path = tmp_path / "mine.nnviz"
    save_project(nnviz.load("xnor"), path)
    driver = app(nnviz.load(path), path)
    for make_harmless_change in (lambda: os.utime(path, (1, 1)), path.unlink):
        make_harmless_change()
        assert driver.answer_dialogs("Cancel", lambda: driver.press_keys("Ctrl+S")) == []
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b"30.0", b"31.0"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert len(driver.answer_dialogs("Cancel", lambda: driver.press_keys("Ctrl+S"))) == 1
