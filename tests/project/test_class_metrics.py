"""Precision, recall and F1, against scikit-learn."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.metrics import precision_recall_fscore_support

import nnviz
from nnviz.cli import main
from nnviz.datasets.dataset import Dataset
from nnviz.project.class_metrics import compute_classification_report


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("class_count", "output_count"), [(2, 1), (2, 2), (6, 6), (0, 1), (0, 3)])
def test_report_matches_sklearn_with_absent_classes(class_count, output_count, seed):
    rng, X = np.random.default_rng(seed), np.zeros((5, 1))
    h = rng.random((5, output_count))
    if class_count:
        y, names = rng.integers(class_count, size=5), tuple("abcdef"[:class_count])
        data = Dataset.from_class_indices(X, y, names, output_count)
        predictions = h.argmax(axis=1) if output_count > 1 else h[:, 0].round()
    else:
        y, predictions = rng.integers(2, size=h.shape), h.round()
        data = Dataset.from_arrays(X, y.astype(float))
    report = compute_classification_report(data, h, np.arange(5))
    labels, average = list(range(len(report.classes))), "binary" if len(report.classes) == 2 else "macro"
    expected = precision_recall_fscore_support(y, predictions, labels=labels, average=None, zero_division=0)
    np.testing.assert_allclose([entry[1:] for entry in report.classes], np.transpose(expected))
    expected_summary = precision_recall_fscore_support(y, predictions, average=average, zero_division=0)
    np.testing.assert_allclose(report.summary[1:4], expected_summary[:3])


def test_commands_report_each_subset(tmp_path):
    path, runner = str(tmp_path / "model.nnviz"), CliRunner()
    options = "--validation-fraction 0.2 --init he --optimizer rmsprop --iterations 60 --early-stopping 5"
    trained = json.loads(
        runner.invoke(main, ["train", "four-classes", *options.split(), "-o", path, "--json"]).stdout
    )
    result, data = json.loads(runner.invoke(main, ["eval", path, "--json"]).stdout), nnviz.load(path).data
    assert trained["best_iteration"] == 60
    for prefix, rows in (
        ("", data.train_rows),
        ("validation_", data.validation_rows),
        ("test_", data.test_rows),
    ):
        predictions = np.argmax(result[f"{prefix}h"], axis=1)
        expected = precision_recall_fscore_support(
            data.class_indices[rows], predictions, average="macro", zero_division=0
        )
        assert [result[prefix + key] for key in ("precision", "recall", "f1")] == pytest.approx(expected[:3])
        assert trained[f"{prefix}per_class"] == result[f"{prefix}per_class"]
    text = runner.invoke(main, ["eval", path]).stdout
    assert "on 48 validation rows" in text
    assert text.split()[-4:] == [*(f"{value:.4f}" for value in expected[:3]), "60"]
    assert json.loads(runner.invoke(main, ["eval", "wave", "--json"]).stdout)["test_f1"] is None
