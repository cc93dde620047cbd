"""A model keeps its architecture, preprocessing and names through every file and command."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.io import savemat
from sklearn.linear_model import LinearRegression, LogisticRegression

import nnviz
from nnviz.cli import main

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def run_command(command, status=0):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_json(command):
    return json.loads(run_command(f"{command} --json").stdout)


def run_predict(model, data):
    return [
        row["prediction"]
        for row in csv.DictReader(io.StringIO(run_command(f"predict {model} {data}").stdout))
    ]


@pytest.mark.parametrize("weights", ["r.nnviz", "r.npz", "r.mat"])
@pytest.mark.parametrize("data", ["three_classes.csv", "three_classes_reordered.csv"])
def test_weights_keep_activation_and_column_names(weights, data):
    run_command("train three_classes.csv --activation relu -o r.nnviz")
    if weights != "r.nnviz":
        run_command(f"export r.nnviz {weights}")
    assert run_json(f"eval {data} --weights {weights}")["accuracy"] == 1


def test_regression_predicts_in_label_units():
    run_command("train house.csv --label price -o h.nnviz")
    run_command("export h.nnviz h.mat")
    frame, project = pd.read_csv("house.csv"), nnviz.load("h.nnviz")
    expected = (
        LinearRegression().fit(frame[["area", "rooms"]], frame["price"]).predict(frame[["area", "rooms"]])
    )
    actual = np.array(run_predict("h.mat", "house.csv"), float)
    np.testing.assert_allclose(actual, expected, atol=15)
    np.testing.assert_allclose(project.predict([[142, 3]]), actual[:1])
    np.testing.assert_allclose(project.predict(frame[["price", "rooms", "area"]]), actual)
    np.testing.assert_allclose(nnviz.load("h.mat").predict({"Rooms": [3], "area": [142]}), actual[:1])
    with pytest.raises(nnviz.InputError, match="rooms"):
        project.predict(frame[["area", "price"]])


def test_bare_weights_with_ambiguous_labels_need_classes():
    command = "eval labels_1_2_only.csv --weights weights_for_labels_0_1_2.npz"
    assert "--classes" in run_command(command, status=2).output
    assert run_json(f"{command} --classes 0,1,2")["accuracy"] == 1


def test_network_classes_apply_to_rows_without_label_zero():
    network = nnviz.Network.random([2, 3], classes=[0, 1, 2])
    X = [[0, 1], [1, 0]]
    assert network.cost(X, [1, 2]) == network.cost(X, [[0, 1, 0], [0, 0, 1]])
    with pytest.raises(nnviz.InputError, match="classes="):
        nnviz.Network.random([2, 3]).cost(X, [1, 2])


def test_predict_skips_the_identifier_column_without_a_header():
    run_command("train headerless_id_train.csv --lambda 0 -o m.nnviz")
    assert run_predict("m.nnviz", "headerless_id_new.csv") == ["ant", "bee", "cat", "ant"]


def test_predict_reads_booleans_as_in_training():
    run_command("train booleans_train.csv --lambda 0 -o m.nnviz")
    training_frame, new_frame = pd.read_csv("booleans_train.csv"), pd.read_csv("booleans_new.csv")
    expected = new_frame.merge(training_frame.drop_duplicates(list(new_frame)), how="left")["sick"].tolist()
    assert run_predict("m.nnviz", "booleans_new.csv") == expected
    assert nnviz.load("m.nnviz").predict(new_frame).tolist() == expected


def test_predict_writes_one_row_for_each_input_row():
    run_command("train three_classes.csv --lambda 0 --iterations 200 -o m.nnviz")
    predictions = run_predict("m.nnviz", "new_with_empty_row.csv")
    assert (len(predictions), predictions[::2]) == (5, ["ant", "bee", "cat"])


@pytest.mark.parametrize(
    "command", ["predict three_classes.csv three_classes.csv", "export three_classes.csv m.py"]
)
def test_untrained_network_is_rejected(command):
    assert "Train it first" in run_command(command, status=2).output
    assert not Path("m.py").exists()


def test_unrolled_weights_set_the_output_count():
    """Use the course forum's test case for exercise 4, in which class 1 has no example."""
    savemat("case.mat", {"X": np.cos([[1, 2], [3, 4], [5, 6]]), "y": [[4], [2], [3]]})
    np.savetxt("nn_params.txt", np.arange(1, 19) / 10)
    result = run_json("eval case.mat --weights nn_params.txt --hidden 2")
    assert (result["layers"], result["J"]) == ([2, 2, 4], pytest.approx(7.4070, abs=5e-5))


def test_trained_rows_never_become_test_rows():
    training_result = run_json("train noisy_linear.csv --lambda 0 -o n.nnviz")
    result = run_command("eval n.nnviz --test-fraction 0.5 --json")
    assert json.loads(result.stdout)["test_r2"] == pytest.approx(training_result["test_r2"])
    assert "cannot be a test row" in result.stderr
    run_command("export n.nnviz n.npz")
    for weights in ("n.nnviz", "n.npz"):
        assert (
            run_json(f"eval noisy_linear.csv --weights {weights} --test-fraction 0.5")["m"]
            >= training_result["m"]
        )


@pytest.mark.parametrize("seed", range(3))
def test_defaults_generalize_like_least_squares(seed):
    result = run_json(f"train noisy_linear.csv --seed {seed} -o n.nnviz")
    data = nnviz.load("n.nnviz").data
    baseline = LinearRegression().fit(data.values[~data.test], data.targets[~data.test])
    assert result["test_r2"] > baseline.score(data.values[data.test], data.targets[data.test]) - 0.1


@pytest.mark.parametrize(
    ("name", "data"), [("relu_classes", "three_classes.csv"), ("regression", "house.csv"), ("moons", None)]
)
def test_version_1_project_reproduces_its_scores(name, data):
    """Each JSON file is what `train --json` printed when format version 1 saved the project."""
    expected = json.loads(Path(f"version1/{name}.json").read_text("utf-8"))
    actual = run_json(f"eval version1/{name}.nnviz")
    for key in expected.keys() - {"iterations", "stopped"}:
        assert actual[key] == pytest.approx(expected[key])
    assert run_json(f"eval version1/{name}.nnviz --test-fraction 0.9")["m"] == expected["m"]
    if data:
        assert len(run_predict(f"version1/{name}.nnviz", data)) == len(pd.read_csv(data))


def test_version_1_weights_keep_their_scaling():
    actual = run_json("eval house.csv --label price --weights version1/regression.npz")["h"]
    np.testing.assert_allclose(
        np.ravel(actual), nnviz.load("version1/regression.nnviz").predict(pd.read_csv("house.csv"))
    )


def test_defaults_regularize_noisy_classes():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 10))
    y = np.where(X[:, :3].sum(axis=1) + 1.5 * rng.normal(size=400) > 0, "yes", "no")
    pd.DataFrame(X, columns=list("abcdefghij")).assign(label=y).to_csv("noisy.csv", index=False)
    result = run_json("train noisy.csv -o n.nnviz")
    test_mask = nnviz.load("n.nnviz").data.test
    assert (
        result["test_accuracy"]
        > LogisticRegression().fit(X[~test_mask], y[~test_mask]).score(X[test_mask], y[test_mask]) - 0.05
    )


@pytest.mark.parametrize("row", ["2,,9", "2,,9,5", "2,,9,5,", "2,3,", ",3,9"])
def test_missing_cell_keeps_its_position_without_a_header(row):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)), columns=[*"abc", "target"])
    frame.to_csv("train.csv", index=False)
    run_command("train train.csv --lambda 0 --iterations 20 -o m.nnviz")
    Path("row.csv").write_text(row + "\n")
    expected = nnviz.load("m.nnviz").predict([[float(cell or "nan") for cell in row.split(",")[:3]]])
    np.testing.assert_allclose(np.array(run_predict("m.nnviz", "row.csv"), float), expected)


def test_duplicate_rows_share_one_split():
    X = np.random.default_rng(0).normal(size=(30, 3))
    frame = pd.DataFrame(X, columns=list("abc")).assign(label=["u", "v"] * 15)
    pd.concat([frame] * 4).to_csv("copies.csv", index=False)
    data = nnviz.load("copies.csv").data
    assert data.test.sum() == 24
    assert set(data.values[data.test, 0]).isdisjoint(data.values[~data.test, 0])


def test_numbers_with_a_unit_are_not_read_as_categories():
    Path("units.csv").write_text(
        "weight,x,target\n" + "".join(f"{50 + k % 12} kg,{k / 7},{k * 2.2}\n" for k in range(40))
    )
    assert "50 kg" in run_command("data units.csv", status=2).output
    assert run_json("data units.csv --categories weight")["columns"][0]["kind"] == "category"
