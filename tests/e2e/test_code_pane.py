"""Opening and checking a student's code in the window."""

import json

import numpy as np
import psutil
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from nnviz.figures.shapes import Text
from tests.support.program_oracle import PROGRAM_DIRECTORY, read_source
from tests.support.program_probes import classify_variant

CORRECT_CODE = read_source("dls_planar.py")
CORRECT_LINE = "dZ1 = np.dot(W2.T, dZ2) * (1 - np.power(A1, 2))"
FAULTY_LINE = "dZ1 = np.dot(W2.T, dZ2) * (1 + np.power(A1, 2))"
FAULTY_CODE = CORRECT_CODE.replace(CORRECT_LINE, FAULTY_LINE)


def open_code(driver, path, code):
    path.write_text(code, encoding="utf-8")
    driver.mock_file_dialogs(path)
    driver.click_menu("File", "Open…")


def drop_file(driver, widget, path):
    mime_data = QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(path)])
    position = widget.mapTo(driver.window, widget.rect().center())
    arguments = (
        Qt.DropAction.CopyAction,
        mime_data,
        Qt.MouseButton.LeftButton,
        Qt.KeyboardModifier.NoModifier,
    )
    for event in (QDragEnterEvent(QPointF(position), *arguments), QDropEvent(QPointF(position), *arguments)):
        QApplication.sendEvent(driver.window.windowHandle(), event)
    driver.process_events()


def wait_for_verdict(driver, expected):
    driver.wait_until(lambda: expected in driver.find_widget("code_verdict").text())


def get_marked_text(driver):
    return [
        selection.cursor.block().text().strip()
        for selection in driver.find_widget("source").extraSelections()
    ]


def create_marking_code(marker_path):
    """Return correct code that creates `marker_path` when it is checked."""
    return CORRECT_CODE.replace("    dZ2 =", f"    open({str(marker_path)!r}, 'w').close()\n    dZ2 =")


def test_faulty_line_is_marked_and_checked_again_after_each_save(app, tmp_path):
    driver, path = app(), tmp_path / "planar.py"
    project = driver.project
    open_code(driver, path, "\n" * 80 + FAULTY_CODE)
    driver.click_button("Run and check")
    wait_for_verdict(driver, "Not right")
    source_view = driver.find_widget("source")
    assert get_marked_text(driver) == [FAULTY_LINE]
    assert (
        source_view.viewport()
        .rect()
        .contains(source_view.cursorRect(source_view.extraSelections()[0].cursor))
    )
    assert "dZ1" in driver.find_widget("code_location").text()
    assert not driver.find_widget("code_fix").isVisible()
    driver.click_button("Show the corrected line")
    repaired_code = FAULTY_CODE.replace(FAULTY_LINE, driver.find_widget("code_fix").text())
    assert classify_variant("dls_planar.py", repaired_code) == "unchanged"

    # The diagram shows both values of each hidden unit. Their ratio follows from the probe network.
    mismatch = driver.session.code_check.finding.mismatch
    A1 = np.tanh(mismatch.thetas[0] @ np.append(1, mismatch.X[mismatch.example]))
    texts = [shape.text for shape in driver.find_widget("code_figure").shapes if isinstance(shape, Text)]
    values = [float(text.replace("−", "-")) for text in texts if text.lstrip("−")[:2] in ("0.", "1.", "2.")]
    np.testing.assert_allclose(np.divide(*np.reshape(values, (2, -1))), (1 + A1**2) / (1 - A1**2), rtol=0.02)

    for code, verdict in ((CORRECT_CODE, "✓ Right"), (FAULTY_CODE, "Not right")):
        (tmp_path / "planar.tmp").write_text(code, encoding="utf-8")
        (tmp_path / "planar.tmp").replace(path)  # as editors with atomic saves do
        wait_for_verdict(driver, verdict)
    path.write_text(CORRECT_CODE, encoding="utf-8")
    wait_for_verdict(driver, "✓ Right")
    assert get_marked_text(driver) == []
    driver.click_button("Close this pane")
    assert driver.canvas.isVisible()
    assert driver.project is project


def test_code_runs_only_after_an_explicit_check(app, tmp_path):
    driver, path, marker_path = app(), tmp_path / "code.py", tmp_path / "marker"
    controller, code = driver.session.code_check, create_marking_code(marker_path)

    def save_without_check(suffix):
        path.write_text(code + suffix, encoding="utf-8")
        driver.wait_until(lambda: controller.source.text == code + suffix)
        assert controller.report is None
        assert not (controller.is_running or marker_path.exists())

    path.write_text(code, encoding="utf-8")
    driver.click_menu("Homework", "Check my homework")
    drop_file(driver, driver.find_widget("answer"), path)
    assert driver.find_widget("source").toPlainText() == code
    save_without_check("# <b>saved</b>\n")
    assert driver.find_widget("source").toPlainText().endswith("# <b>saved</b>\n")
    for revoke_permission in (
        lambda: drop_file(driver, driver.find_widget("source"), path),
        lambda: driver.click_button("Close this pane"),
    ):
        driver.focus_window()
        driver.press_keys("Ctrl+Shift+K")
        wait_for_verdict(driver, "✓ Right")
        marker_path.unlink()
        revoke_permission()
        save_without_check(f"# {id(revoke_permission)}\n")


def test_stop_ends_an_endless_loop(app, tmp_path):
    driver = app()
    children = set(psutil.Process().children(recursive=True))
    open_code(
        driver, tmp_path / "loop.py", CORRECT_CODE.replace("    dZ2 =", "    while True: pass\n    dZ2 =")
    )
    driver.click_button("Run and check")
    assert driver.find_widget("code_verdict").text() == "Checking…"
    driver.click_button("Stop")
    assert driver.find_widget("code_verdict").text() == "Not checked yet"
    assert set(psutil.Process().children(recursive=True)) <= children


def test_meant_cost_changes_the_verdict_by_keyboard(app, tmp_path):
    driver, path = app(), tmp_path / "network.py"
    path.write_text(read_source("nielsen_quadratic.py"), encoding="utf-8")
    driver.mock_file_dialogs(path)
    driver.press_keys("Ctrl+Shift+O", "Space")
    wait_for_verdict(driver, "✓ Right")
    for _ in range(4):
        if not driver.find_widget("code_cost").hasFocus():
            driver.press_keys("Tab")
    driver.press_keys("Down")
    wait_for_verdict(driver, "Not right")
    assert get_marked_text(driver) == ["delta = (activations[-1] - y) * sigmoid_prime(zs[-1])"]


def test_function_chooser_limits_the_check(app, tmp_path):
    driver = app()
    open_code(driver, tmp_path / "ex2.py", read_source("ex2_regularized.py").replace("grad +=", "grad -="))
    driver.click_button("Run and check")
    wait_for_verdict(driver, "Not right")
    driver.select_option("code_function", "costFunction")
    wait_for_verdict(driver, "✓ Right")


def test_notebook_finding_names_its_cell(app, tmp_path):
    driver, text = app(), (PROGRAM_DIRECTORY / "dls_notebook.ipynb").read_text(encoding="utf-8")
    assert json.loads(text)["cells"][10]["source"][5] == "    dW1 = dZ1 @ X.T / m\n"
    open_code(driver, tmp_path / "planar.ipynb", text.replace("dZ1 @ X.T / m", "dZ1 @ X.T"))
    driver.click_button("Run and check")
    wait_for_verdict(driver, "Not right")
    assert get_marked_text(driver) == ["dW1 = dZ1 @ X.T"]
    assert driver.find_widget("code_location").text().startswith("Cell 11, line 6")


def test_unreadable_file_is_reported(app, tmp_path):
    driver = app()
    open_code(driver, tmp_path / "broken.ipynb", "{")
    assert "not a Jupyter notebook" in driver.banner_text
    open_code(driver, tmp_path / "code.py", CORRECT_CODE)
    (tmp_path / "code.py").unlink()
    wait_for_verdict(driver, "cannot be read")


def test_script_of_matrices_still_opens_as_weights(app, tmp_path):
    driver = app()
    open_code(driver, tmp_path / "weights.m", "Theta1 = [1 2 3; 4 5 6];\nTheta2 = [7 8 9];")
    driver.wait_for_jobs()
    assert driver.project.network.theta[2].tolist() == [[7, 8, 9]]
