"""`--notation` on `trace` and `export`."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import nnviz
from nnviz.cli import main
from nnviz.io.project_file import save_project
from nnviz.project.slides import Slide
from tests.support.notations import FOREIGN_PATTERNS, filter_foreign_texts
from tests.support.viewers import compile_latex


def run_command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("notation_id", FOREIGN_PATTERNS)
def test_trace_text_contains_no_foreign_symbol(notation_id):
    text = run_command("trace", "course-3-3-1", "--example", 1, "--lambda", 0.5, "--notation", notation_id)
    assert filter_foreign_texts(notation_id, text.splitlines()) == set()


def test_trace_json_has_course_arrays():
    result = json.loads(run_command("trace", "mazur", "--notation", "cs231n", "--json"))
    arrays = {name: value for step in result["steps"] for name, value in step["results"].items()}
    assert result["notation"] == "cs231n"
    np.testing.assert_allclose(arrays["z1"], [[0.3775, 0.3925]])
    np.testing.assert_allclose(arrays["W2"], [[0.35891648, 0.51130127], [0.408666186, 0.561370121]], 1e-7)


def test_option_overrides_notation_of_project(tmp_path):
    path = tmp_path / "project.nnviz"
    save_project(replace(nnviz.load("xnor"), notation="dls"), path)
    assert "Z^[1] = W^[1] A^[0] + b^[1]" in run_command("trace", path)
    assert "z⁽²⁾ = Θ⁽¹⁾ a⁽¹⁾" in run_command("trace", path, "--notation", "theta")


@pytest.mark.parametrize("notation_id", ["dls", "nielsen"])
def test_latex_trace_compiles(tmp_path, notation_id):
    path = tmp_path / "trace.tex"
    text = run_command("trace", "mazur", "--grain", "unit", "--format", "latex", "--notation", notation_id)
    path.write_text(text, encoding="utf-8")
    assert "Send the error back" in compile_latex(path)


def test_slide_of_stored_step_exports_in_other_notation(tmp_path, monkeypatch):
    from nnviz.export import slides

    project, path, cards = nnviz.load("xnor"), tmp_path / "deck.nnviz", []
    slide = Slide("Cost", project, frozenset({"step", "weights", "examples"}), step_index=7)
    save_project(replace(project, slides=(slide,)), path)
    monkeypatch.setattr(slides, "draw_step_card", lambda step, *arguments: cards.append(step.title) or [])
    for notation_id in ("theta", "cs231n"):
        run_command("export", path, tmp_path / "deck.pdf", "--what", "slides", "--notation", notation_id)
    assert cards == ["This example’s cost"] * 2
