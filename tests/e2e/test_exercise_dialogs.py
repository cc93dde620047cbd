"""Homework ▸ Create exercises and Grade submissions, through clicks and keys."""

import json

from PySide6.QtWidgets import QApplication

from nnviz.exercises.answer_values import format_answer
from nnviz.exercises.creation import create_exercises
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.registry import generate_variant
from nnviz.exercises.students import create_students


def open_dialog(driver, title):
    driver.click_menu("Homework", title)
    dialog = QApplication.activeModalWidget()
    dialog.activateWindow()
    driver.process_events()
    return dialog


def type_text(driver, name, text):
    driver.find_widget(name).activateWindow()  # offscreen, a combo box's popup stays the active window
    driver.process_events()
    driver.click(driver.find_widget(name))
    driver.press_keys("Ctrl+A")
    driver.qtbot.keyClicks(driver.find_widget(name), str(text))


def read_rows(table):
    model = table.model()
    return [[model.index(r, c).data() for c in range(model.columnCount())] for r in range(model.rowCount())]


def test_create_varies_open_network_and_asks_before_overwriting(app, tmp_path):
    driver, roster, directory = app("course-3-3-1"), tmp_path / "class.csv", tmp_path / "exercises"
    roster.write_text("id,name\ns1,Ada\ns2,王芳\n", "utf-8")
    dialog = open_dialog(driver, "Create exercises…")
    driver.click_button("Create")
    assert dialog.status_label.text() == "Fill in “Roster”."
    driver.mock_file_dialogs(roster)
    driver.click_button("Roster: Choose…")
    driver.select_option("exercise_network", "the open network, with new weights")
    type_text(driver, "exercise_seed", 5)
    driver.press_keys("Return")
    driver.wait_for_jobs()
    assert dialog.status_label.text().startswith(f"Wrote 2 variants to {directory}")
    key = (directory / "keys/s2.json").read_text("utf-8")
    expected_variant = generate_variant(ExerciseOptions(seed=5).with_project(driver.project), "s2")
    assert json.loads(key)["theta"] == expected_variant.givens["theta"]
    assert all((directory / name).is_file() for name in ("sheets/s1.pdf", "all-sheets.pdf", "moodle.xml"))
    type_text(driver, "exercise_seed", 6)
    assert "Replace it?" in driver.answer_dialogs("Cancel", lambda: driver.click_button("Create"))[0]
    assert not driver.session.jobs.running_jobs and (directory / "keys/s2.json").read_text("utf-8") == key
    driver.answer_dialogs("Replace", lambda: driver.click_button("Create"))
    driver.wait_for_jobs()
    assert (directory / "keys/s2.json").read_text("utf-8") != key
    driver.click_button("Close")


def test_cancelled_creation_leaves_no_directory(app, tmp_path):
    driver, roster = app(), tmp_path / "class.csv"
    roster.write_text("id\n" + "".join(f"s{number}\n" for number in range(3000)))
    dialog = open_dialog(driver, "Create exercises…")
    type_text(driver, "roster", roster)
    driver.press_keys("Return")
    driver.wait_until((tmp_path / "exercises").exists)
    driver.press_keys("Escape")
    assert dialog.status_label.text() == "Cancelled." and not (tmp_path / "exercises").exists()
    driver.click_button("Close")


def test_grade_lists_scores_and_mistakes_and_runs_code_only_if_ticked(app, tmp_path):
    options, submissions, marker = ExerciseOptions("forward"), tmp_path / "submissions", tmp_path / "ran"
    create_exercises(create_students([("s1", "<b>Ada"), ("s2", ""), ("s3", "")]), options, tmp_path / "set")
    submissions.mkdir()
    for student_id in ("s1", "s2"):
        variant = generate_variant(options, student_id)
        values = dict(variant.expected_values)
        if student_id == "s2":
            values["z2"] = dict(variant.list_wrong_answers(variant.questions[0]))["bias-omitted"]
        lines = [f"{q.name} = {format_answer(q, values[q.name])}" for q in variant.questions]
        (submissions / f"{student_id}.txt").write_text("\n".join(lines))
    (submissions / "s3.py").write_text(
        f"import os\ndone = os.mkdir({str(marker)!r})\ndef cost(X):\n    return done\n"
    )
    driver = app()
    dialog = open_dialog(driver, "Grade submissions…")
    type_text(driver, "graded_exercise", tmp_path / "set")
    type_text(driver, "submissions", submissions)
    driver.press_keys("Return")
    driver.wait_for_jobs()
    rows = read_rows(driver.find_widget("grades"))
    assert [row[:4] for row in rows[1:]] == [["s1", "<b>Ada", "100%", ""], ["s2", "", "75%", "z2"]]
    assert read_rows(driver.find_widget("common_mistakes")) == [["1", "The bias is left out"]]
    assert rows[0][0] == "s3" and not marker.exists()
    page = (tmp_path / "set/grades-feedback/s1.html").read_text("utf-8")
    assert "&lt;b&gt;Ada" in page and "<script" not in page and "http" not in page
    assert "code" not in (tmp_path / "set/grades.csv").read_text("utf-8-sig").splitlines()[0]
    driver.find_widget("run_code").setFocus()
    driver.press_keys("Space")
    driver.answer_dialogs("Replace", lambda: driver.click_button("Grade"))
    driver.wait_for_jobs()
    assert "code" in (tmp_path / "set/grades.csv").read_text("utf-8-sig").splitlines()[0], (
        dialog.status_label.text()
    )
    driver.click_button("Close")


def test_grade_reads_a_spreadsheet_with_id_column_and_encoding(app, tmp_path):
    options = ExerciseOptions("forward")
    create_exercises(create_students([("s1", "")]), options, tmp_path / "set")
    question = generate_variant(options, "s1").questions[0]
    (tmp_path / "a.csv").write_text(f"n°;z2\ns1;{format_answer(question, question.expected)}\n", "cp850")
    driver = app()
    open_dialog(driver, "Grade submissions…")
    type_text(driver, "graded_exercise", tmp_path / "set")
    type_text(driver, "submissions", tmp_path / "a.csv")
    driver.find_widget("graded_id_column").setText("n°")
    type_text(driver, "submission_encoding", "cp850")
    driver.press_keys("Return")
    driver.wait_for_jobs()
    assert read_rows(driver.find_widget("grades"))[0][:3] == ["s1", "", "25%"]
    driver.click_button("Close")
