"""Exporting figures from the window, and cancelling an export."""

import time
from pathlib import Path

import pytest
from PySide6.QtWidgets import QApplication

import nnviz
from nnviz.export.handout import format_worked_example
from nnviz.io.atomic import atomic_write
from nnviz.steps.sequence import StepSequence


def write_until_killed(path):
    with atomic_write(path) as file:
        file.write(b"partial")
        time.sleep(600)


def test_figures_are_exported_and_copied(app, tmp_path):
    driver = app(nnviz.load("xnor-learn").with_settings(iterations=20))
    driver.click_menu("File", "Export", "Plot of J…")
    assert "Press Train first" in driver.banner_text
    driver.train_to_completion()
    for menu_item, name, signature in (
        ("Diagram", "a.svg", b"<?xml"),
        ("Plot of J", "a.pdf", b"%PDF"),
        ("Training run, animated", "a.gif", b"GIF"),
    ):
        driver.mock_file_dialogs(tmp_path / name)
        driver.click_menu("File", "Export", f"{menu_item}…")
        driver.wait_for_jobs()
        assert (tmp_path / name).read_bytes().startswith(signature)
    driver.click_menu("Edit", "Copy the present step")
    assert QApplication.clipboard().image().width() > 1000


@pytest.mark.parametrize("is_cancelled", [True, False])
def test_killed_write_leaves_no_temporary_file(app, tmp_path, monkeypatch, is_cancelled):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))  # the child imports this module
    output_directory = tmp_path / "output"
    output_directory.mkdir()
    path, unrelated_path = output_directory / "result.gif", output_directory / ".nnviz-000000000000.tmp"
    path.write_bytes(b"old")
    unrelated_path.touch()
    driver = app()
    job = driver.session.jobs.start_job("Exporting…", write_until_killed, path, output_path=path)
    driver.wait_until(lambda: len(list(output_directory.iterdir())) == 3)
    if is_cancelled:
        monkeypatch.setattr(job.child.process, "terminate", job.child.process.kill)  # as on Windows
        driver.click_button("Cancel")
    else:
        job.child.process.kill()
    driver.wait_for_jobs()
    assert set(output_directory.iterdir()) == {path, unrelated_path}
    assert path.read_bytes() == b"old"


def test_handout_export_equals_trace_output(app, tmp_path):
    driver = app("mazur")
    driver.mock_file_dialogs(tmp_path / "handout.md")
    driver.click_menu("File", "Export", "Handout of one iteration…")
    driver.wait_for_jobs()
    expected_text = format_worked_example(StepSequence(driver.project), "markdown")
    assert (tmp_path / "handout.md").read_text(encoding="utf-8") == expected_text
