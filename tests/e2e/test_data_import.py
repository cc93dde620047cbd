"""Importing tables through the preview dialog."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel

from tests.support.window import drop_files

MARKUP_NAMES = ["<b>&", "50%_$", "=1+1", "好瓜"]
AMBIGUOUS_TABLE = "class\tincome\tpassed\n" + "".join(
    f"{'ABC'[k % 3]}\t{11 + k},250\t{('yes', 'no')[k % 2]}\n" for k in range(12)
)


def create_csv_text():
    rng = np.random.default_rng(0)
    rows = [
        f"{k};{k % 4 + rng.normal(0, 0.1):.2f};{rng.random():.2f};{'uv'[k // 40]};{MARKUP_NAMES[k % 4]}"
        for k in range(80)
    ]
    return "\n".join(["id;<i>size;noise;kind;class", *rows]).replace(".", ",")


def paste_table(driver, text):
    QApplication.clipboard().setText(text)
    driver.press_keys("Ctrl+V")
    driver.wait_for_jobs()
    return driver.find_widget("preview")


def test_preview_assigns_roles_to_scrolled_columns(app, tmp_path):
    values = np.random.default_rng(0).normal(size=(30, 71))
    np.savetxt(tmp_path / "wide.csv", values, delimiter=",")
    driver = app()
    drop_files(driver, tmp_path / "wide.csv")
    preview_table = driver.find_widget("preview").table
    for _step in range(30):
        driver.scroll_wheel(preview_table.horizontalScrollBar(), -1)
    assert float(preview_table.item(1, 69).text()) == pytest.approx(values[0, 69])
    driver.select_option(preview_table.cellWidget(0, 69), "ignored")
    assert preview_table.cellWidget(0, 69).isVisible()
    driver.click_button("Use these data")
    assert driver.project.data.values == pytest.approx(values[:, :69])


def test_dropped_table_is_previewed_imported_and_trained(app, tmp_path):
    (tmp_path / "mine.csv").write_text(create_csv_text(), encoding="utf-8-sig")
    driver = app()
    drop_files(driver, tmp_path / "mine.csv")
    preview = driver.find_widget("preview")
    assert "80 rows" in preview.summary_label.text()
    driver.select_option(preview.label_combo, "kind")
    assert "“kind” has 2 classes" in preview.summary_label.text()
    driver.select_option(preview.label_combo, "class")
    driver.select_option(preview.table.cellWidget(0, 2), "ignored")
    driver.click_button("Use these data")
    driver.focus_window()
    assert [column.name for column in driver.project.data.preprocessor.columns] == ["<i>size", "kind"]
    driver.train_to_completion()
    assert driver.document.evaluation.test_score == 1
    model = driver.find_widget("examples").model()
    assert [model.index(r, 2).data() for r in range(4)] == MARKUP_NAMES
    assert "&lt;b&gt;&amp;" in model.index(0, 2).data(Qt.ItemDataRole.ToolTipRole)
    assert all(
        label.textFormat() == Qt.TextFormat.PlainText
        for label in driver.window.findChildren(QLabel)
        if label.text()
    )
    driver.click_menu("File", "Recent files", str(tmp_path / "mine.csv"))
    driver.wait_for_jobs()
    assert driver.find_widget("preview").isVisible()


def test_pasted_table_explains_values_of_unplotted_inputs(app):
    driver = app()
    QApplication.clipboard().setText(create_csv_text())
    driver.press_keys("Ctrl+V")
    driver.wait_for_jobs()
    driver.click_button("Use these data")
    assert any(
        "take the values of the nearest example" in " ".join(label.text().split())
        for label in driver.window.findChildren(QLabel)
    )


def test_preview_asks_each_question_and_keeps_the_answers(app):
    driver = app()
    preview = paste_table(driver, AMBIGUOUS_TABLE)
    assert "“11,250”" in preview.question.question_label.text() and not preview.accept_button.isVisible()
    driver.click_button("“11,250” is 11250: the decimal separator is a point")
    driver.wait_for_jobs()
    assert preview.question.question_label.text() == "The label may be “class” or “passed”."
    driver.click_button("“passed”, as classes: yes, no")
    driver.wait_for_jobs()
    assert not preview.question.isVisible() and preview.table.item(1, 1).text() == "11250"
    driver.select_option(preview.decimal_combo, "decimal comma")
    driver.wait_for_jobs()
    driver.click_button("Use these data")
    assert (driver.project.data.label, driver.project.data.values[0, 1]) == ("passed", 11.25)


def test_cancelling_a_question_keeps_the_project(app):
    driver = app()
    project = driver.project
    paste_table(driver, AMBIGUOUS_TABLE)
    driver.click_button("Cancel")
    assert driver.project is project


def test_header_and_task_can_be_overridden(app):
    driver = app()
    preview = paste_table(driver, "".join(f"{k * 7 % 11}.5,{k % 3}\n" for k in range(12)))
    assert "12 rows" in preview.summary_label.text()
    driver.select_option(preview.header_combo, "with header")
    driver.wait_for_jobs()
    driver.select_option(preview.task_combo, "regression")
    driver.click_button("Use these data")
    assert (len(driver.project.data), driver.project.data.task) == (11, "values")


def test_preview_asks_for_an_ambiguous_encoding(app, tmp_path):
    path = tmp_path / "gbk.csv"
    path.write_text("x1,x2,y\n" + "".join(f"{2 * k},{k % 3},{'是否'[k % 2]}\n" for k in range(12)), "gbk")
    driver = app()
    drop_files(driver, path)
    driver.click_button(
        next(b.text() for b in driver.find_widget("preview").question.buttons if "是" in b.text())
    )
    driver.wait_for_jobs()
    driver.click_button("Use these data")
    assert set(driver.project.data.classes) == {"是", "否"}
