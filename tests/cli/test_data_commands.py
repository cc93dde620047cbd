import csv
import io
import json

import numpy as np
import pytest
from click.testing import CliRunner

from nnviz.cli import main
from nnviz.cli.options import emit_json
from nnviz.io.project_file import read_project


def run_command(*arguments, status=0):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_json(*arguments, status=0):
    return json.loads(run_command(*arguments, "--json", status=status).stdout)


@pytest.fixture
def table_path(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("size,label\n" + "".join(f"{k * 1.5},{'=1+1' if k > 14 else -1}\n" for k in range(30)))
    return path


@pytest.mark.parametrize("label", ["kind", "price"])
@pytest.mark.parametrize("weights", ["a.mat", "a.npz", "a.nnviz"])
def test_exported_weights_apply_scaling_to_raw_data(tmp_path, label, weights):
    data, project, weights = tmp_path / "a.csv", tmp_path / "a.nnviz", tmp_path / weights
    rows = (f"{50 + k * 1.5},{'abc'[k % 3]},{900 + k * k * 2.5}\n" for k in range(20))
    data.write_text("size,kind,price\n" + "".join(rows))
    run_command("train", data, "--label", label, "--iterations", 20, "-o", project)
    if weights != project:
        run_command("export", project, weights)
    saved_project = read_project(project)
    np.testing.assert_allclose(
        run_json("eval", data, "--label", label, "--weights", weights)["h"],
        saved_project.data.unscale_outputs(saved_project.network.predict(saved_project.data.get_inputs())),
    )


def test_presets_command_lists_names():
    assert {"xnor", "digits"} <= {preset["name"] for preset in run_json("presets")}


def test_eval_reports_outputs_and_gradient():
    result = run_json("eval", "and")
    h = 1 / (1 + np.exp([30, 10, 10, -10]))
    assert (result["layers"], result["m"], result["accuracy"]) == ([2, 1], 4, 1)
    np.testing.assert_allclose(result["h"], h[:, None])
    np.testing.assert_allclose(
        result["D"], [[(h - [0, 0, 0, 1]) @ [[1, 0, 0], [1, 0, 1], [1, 1, 0], [1, 1, 1]] / 4]]
    )
    assert "1   1   1  0.99995  right" in run_command("eval").stdout


def test_eval_reproduces_published_ex4_results(public_data):
    data, weights = public_data / "ex4data1_rebuilt.mat", public_data / "ex4weights.mat"
    text = run_command("eval", "--data", data, "--weights", weights, "--lambda", 1).stdout
    assert "J = 0.383770" in text and "97.52%" in text


def test_data_command_reports_column_roles_and_classes(tmp_path):
    (tmp_path / "a").write_text("Id,p,class\n1,2.5,a\n2,,b\n3,3.5,a\n")
    result = run_json("data", tmp_path / "a")
    assert (result["rows"], result["label"], result["classes"]) == (3, "class", {"a": 2, "b": 1})
    assert [(c["role"], c["missing"], c["mean"]) for c in result["columns"][:2]] == [
        ("ignored", 0, 2),
        ("feature", 1, 3),
    ]
    assert "Id (identifiers)" in run_command("data", tmp_path / "a").stderr


def test_predict_uses_trained_project(table_path, tmp_path):
    output_path, new_data_path = tmp_path / "a.nnviz", tmp_path / "new.csv"
    result = run_json("train", table_path, "-o", output_path)
    assert (result["accuracy"], result["J"]) == (1, run_json("eval", output_path)["J"])
    new_data_path.write_text("note,Size\nbig,100\nsmall,-3\n")
    rows = list(csv.reader(io.StringIO(run_command("predict", output_path, new_data_path).stdout)))
    assert [row[0] for row in rows] == ["prediction", "'=1+1", "-1"]
    run_command("train", output_path, "--iterations", 1, "-o", output_path)


def test_regression_predicts_in_label_units(tmp_path):
    data, output_path = tmp_path / "a.csv", tmp_path / "a.nnviz"
    data.write_text("x,price\n" + "".join(f"{x},{1000 * x + 0.5}\n" for x in range(20)))
    assert run_json("train", data, "-o", output_path)["accuracy"] is None
    data.write_text("10\n")
    assert float(run_command("predict", output_path, data).stdout.split()[1]) == pytest.approx(
        10000, rel=0.02
    )


def test_divergence_keeps_finite_weights(tmp_path):
    output_path = tmp_path / "a.nnviz"
    assert (
        run_json("train", "xnor-learn", "--alpha", 3, "--lambda", 10, "-o", output_path, status=1)["stopped"]
        == "diverged"
    )
    assert np.isfinite(read_project(output_path).network.weights).all()


def test_output_path_is_validated_before_training(table_path, tmp_path):
    original_bytes, iteration_arguments = table_path.read_bytes(), ("--iterations", 10**12)
    assert (
        "is an input"
        in run_command("train", table_path, *iteration_arguments, "-o", table_path, status=2).stderr
    )
    assert (
        "could not be written"
        in run_command(
            "train", table_path, *iteration_arguments, "-o", tmp_path / "no" / "a", status=2
        ).stderr
    )
    assert table_path.read_bytes() == original_bytes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("eval nothing", "no file or preset"),
        ("eval --data nothing.csv", "could not be read"),
        ("eval .", "one subdirectory of images"),
        ("eval --hidden 8,x", "whole numbers"),
        ("eval --hidden 9999,9999", "takes up to"),
        ("train --alpha nan", "above 0"),
        ("eval moons --seed -1", "seed"),
        ("eval --test-fraction 1", "below 1"),
        ("eval --label y", "--data"),
    ],
)
def test_invalid_arguments_exit_with_status_2(arguments, message):
    result = run_command(*arguments.split(), status=2)
    assert message in result.stderr and not result.stdout


def test_json_output_encodes_non_finite_values_as_null(capsys):
    emit_json({"a": np.array([[1, np.nan]]), "b": np.float32("inf"), "c": np.str_("é"), "d": (np.int64(1),)})
    assert capsys.readouterr().out == '{"a": [[1.0, null]], "b": null, "c": "\\u00e9", "d": [1]}\n'
