import json

import numpy as np
import pytest

from nnviz.datasets.mnist import load_digits
from nnviz.errors import InputError
from nnviz.io.arrays.variables import read_variables
from nnviz.io.file_kind import detect_file_kind
from nnviz.io.tables.dataset_reader import read_data
from nnviz.loading import LoadOptions, load_source
from nnviz.project.defaults import create_default_project
from nnviz.project.evaluation import evaluate_project
from nnviz.project.lambda_selection import resolve_lambda


def load_expected_entries(directory, key):
    entries = json.loads((directory / "expected.json").read_text("utf-8"))
    return [(directory / name, entry) for name, entry in entries.items() if key in entry]


def test_public_tables_match_expected_summaries(public_data):
    for path, entry in load_expected_entries(public_data, "label_index"):
        read_result = read_data(path)
        features = [column for column in read_result.columns if column.role == "feature"]
        actual = {
            "rows": read_result.row_count,
            "columns": len(read_result.columns),
            "label_index": [column.role for column in read_result.columns].index("label"),
            "not_features": [column.name for column in read_result.columns if column.role == "ignored"],
            "categorical_features": [column.name for column in features if column.kind == "category"],
            "classes": read_result.class_counts,
            "missing_cells": sum(column.missing for column in read_result.columns),
        }
        assert actual == {key: entry[key] for key in actual}, path.name
        total = sum(c.mean * (read_result.row_count - c.missing) for c in features if c.kind == "number")
        assert total == pytest.approx(entry["numeric_feature_sum"], abs=1e-5)


def test_public_array_files_match_expected_variables(public_data):
    for path, entry in load_expected_entries(public_data, "variables"):
        actual = {name: (list(v.shape), v.sum()) for name, v in read_variables(path).items()}
        assert actual == {k: (v["shape"], pytest.approx(v["sum"])) for k, v in entry["variables"].items()}
        assert detect_file_kind(path) == ("data" if "X" in actual else "weights")
        if "X" in actual:
            assert read_data(path).class_counts == entry.get("classes", {})
    v73_path = public_data / "scipy_testhdf5_v73.mat"
    np.testing.assert_allclose(read_variables(v73_path)["testdouble"], [np.arange(9) * np.pi / 4])
    with pytest.raises(InputError, match=r"testdouble \(1×9\)"):
        read_data(v73_path)


def test_bundled_digits_match_course_data(public_data):
    course_data, bundled_data = read_data(public_data / "ex4data1_rebuilt.mat").data, load_digits()
    np.testing.assert_allclose(bundled_data.values, course_data.values, atol=1e-6)
    assert (
        bundled_data.class_indices == course_data.class_indices
    ).all() and bundled_data.image_shape == course_data.image_shape


@pytest.mark.parametrize(
    "names", [["ex4weights.mat"], ["ex4weights_octave_text.txt"], ["Theta2.csv", "Theta1.csv"]]
)
def test_course_weights_reproduce_published_cost(public_data, names):
    options = LoadOptions(weights=tuple(public_data / name for name in names), lam=1.0)
    evaluation = evaluate_project(load_source("digits", options).project)
    assert (round(evaluation.J, 6), evaluation.score) == (0.383770, 0.9752)


@pytest.mark.parametrize("name", ["iris.data", "penguins.csv", "seeds_dataset.txt"])
def test_defaults_reach_90_percent_test_accuracy(public_data, name):
    read_result, scores = read_data(public_data / name), []
    for seed in range(10):
        project = resolve_lambda(create_default_project(read_result.data, name, seed))
        trainer = project.create_trainer()
        list(trainer.run_passes(project.settings.iterations))
        scores.append(evaluate_project(project.with_weights(trainer.objective.weights)).test_score)
    assert np.mean(scores) >= 0.9
