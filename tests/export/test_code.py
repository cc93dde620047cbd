import csv
import importlib.util
import io
import runpy
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import replace

import numpy as np
import pytest

from nnviz import InputError, Network
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.preprocessing import Column, Preprocessor
from nnviz.export.scripts.generation import generate_script
from nnviz.presets import load_preset
from nnviz.project.project import Project

LANGUAGES = [
    "numpy",
    pytest.param("octave", marks=pytest.mark.skipif(not shutil.which("octave"), reason="no Octave")),
    pytest.param(
        "torch", marks=pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="no PyTorch")
    ),
]
SPECIAL_NAMES = (
    "<b>&",
    "50%_$",
    "=1+1",
    "好瓜",
    'say "hi", it\'s \\',
    'two\nlines"""); error("x',
    "${names}",
)
COLUMNS = (
    Column("重量, kg", fill=1.5, offset=1.25, scale=-0.3),
    Column(SPECIAL_NAMES[5], SPECIAL_NAMES, fill=3),
    Column(SPECIAL_NAMES[4], fill=-2.0, offset=-7.0, scale=1e3),
)
RAW_ROWS = [["0.5", SPECIAL_NAMES[k], str(100 * k)] for k in range(7)] + [
    ["", "new", "?"],
    ["NA", "", "1e2"],
    [" 2", " <B>& ", "0"],
]
VALUES = np.array(
    [[0.5, k, 100 * k] for k in range(7)] + [[np.nan, -1, np.nan], [np.nan, np.nan, 100], [2, 0, 0]]
)


def create_table_project(activation, output):
    preprocessor = Preprocessor(COLUMNS, True, ((0, 0), (0, 4, 8)), (8,))
    outputs = (
        Column(SPECIAL_NAMES[5], offset=-3.0, scale=2.5),
        Column(SPECIAL_NAMES[1], offset=10.0, scale=0.1),
    )
    data = Dataset(VALUES, np.zeros((10, 2)), preprocessor, "values", outputs, np.zeros(10, bool))
    if output != "linear":
        data = replace(
            data, task="classes", classes=SPECIAL_NAMES[4:6], outputs=tuple(map(Column, SPECIAL_NAMES[4:6]))
        )
    return Project(
        Network.random([preprocessor.input_count, 4, 3, 2], 1, activation=activation, output=output), data
    )


def compute_expected_outputs(project):
    return project.data.unscale_outputs(project.network.predict(project.data.get_inputs()))


@pytest.fixture
def run_script(tmp_path, monkeypatch):
    def execute_script(project, language, rows, name="predict", encoding="utf-8"):
        path, data_path = tmp_path / (name + (".m" if language == "octave" else ".py")), tmp_path / "rows.csv"
        path.write_text(generate_script(project, language), encoding="utf-8")
        with data_path.open("w", encoding=encoding, newline="") as file:
            csv.writer(file).writerows(rows)
        if language == "torch":  # run in-process, so that PyTorch is imported only once
            monkeypatch.setattr(sys, "argv", [str(path), str(data_path)])
            with redirect_stdout(io.StringIO()) as stdout:
                runpy.run_path(str(path), run_name="__main__")
            return np.loadtxt(io.StringIO(stdout.getvalue()), delimiter=",", ndmin=2)
        program = "octave" if language == "octave" else sys.executable
        result = subprocess.run(
            [program, path.name, data_path.name], cwd=tmp_path, capture_output=True, timeout=60
        )
        if result.returncode:
            raise SystemExit(result.stderr.decode(errors="replace"))
        return np.loadtxt(io.BytesIO(result.stdout), delimiter=",", ndmin=2)

    return execute_script


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("model", [("tanh", "linear"), ("relu", "softmax"), ("linear", "sigmoid")])
def test_script_preprocessing_matches_nnviz(run_script, language, model):
    project = create_table_project(*model)
    np.testing.assert_allclose(
        run_script(project, language, RAW_ROWS), compute_expected_outputs(project), rtol=1e-12
    )


@pytest.mark.parametrize("language", LANGUAGES)
def test_script_matches_columns_by_header_name(run_script, language):
    project = create_table_project("sigmoid", "softmax")
    rows = [["label", *reversed(row)] for row in [[column.name for column in COLUMNS], *RAW_ROWS]]
    h = run_script(project, language, [row[1:] + row[:1] for row in rows], "my net-1.2", "utf-8-sig")
    np.testing.assert_allclose(h, compute_expected_outputs(project), rtol=1e-12)


@pytest.mark.parametrize("language", LANGUAGES)
def test_script_evaluates_gates_and_single_row(run_script, language):
    project = load_preset("xnor")
    h = run_script(project, language, [[], ["x₂", "X1"], [0, 0], [1, 0], [], [0, 1], [1, 1]])
    np.testing.assert_allclose(h, compute_expected_outputs(project), rtol=1e-12)
    np.testing.assert_allclose(
        run_script(load_preset("not"), language, [[1]]),
        compute_expected_outputs(load_preset("not"))[1:],
        rtol=1e-12,
    )


@pytest.mark.parametrize("language", LANGUAGES)
def test_script_matches_digit_predictions(run_script, language):
    project = load_preset("digits-trained")
    h = run_script(project, language, project.data.values[:3].tolist())
    np.testing.assert_allclose(h, project.network.predict(project.data.get_inputs(slice(3))), rtol=1e-10)


@pytest.mark.parametrize("language", LANGUAGES[:2])
@pytest.mark.parametrize("rows", [[[1, 0, 1]], [["a", "b"], [1, 0]], [[1, 0], [1, "one"]], [[1, "inf"]]])
def test_script_rejects_invalid_columns(run_script, language, rows):
    with pytest.raises(SystemExit, match="Give rows of these columns"):
        run_script(load_preset("xnor"), language, rows)


@pytest.mark.parametrize("language", LANGUAGES[:2])
def test_script_normalizes_apostrophes_in_categories(run_script, language):
    project, rows = create_table_project("tanh", "linear"), [[0.5, SPECIAL_NAMES[4].replace("'", "’"), 400]]
    np.testing.assert_allclose(
        run_script(project, language, rows), compute_expected_outputs(project)[[4]], rtol=1e-12
    )


def test_script_preserves_weights_and_escapes_names():
    project, namespace = create_table_project("tanh", "softmax"), {"__name__": "exported"}
    exec(generate_script(project, "numpy"), namespace)
    assert all((namespace[f"Theta{l}"] == theta).all() for l, theta in project.network.theta.items())
    assert (namespace["OUTPUTS"], namespace["CATEGORIES"]) == (
        list(SPECIAL_NAMES[4:6]),
        {1: list(SPECIAL_NAMES)},
    )


def test_unknown_language_is_rejected():
    with pytest.raises(InputError, match="numpy, octave, torch"):
        generate_script(load_preset("xnor"), "cobol")
