"""The error against m and λ, against scikit-learn's logistic regression."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import nnviz
from nnviz.analysis.learning_curves import build_trials, compute_learning_curve
from nnviz.cli import main
from nnviz.loading import LoadOptions, load_source


@pytest.fixture
def project():
    options = LoadOptions(hidden=(), optimizer="lbfgs", lam=0.5, validation_fraction=0.2)
    return load_source("moons", options).project


@pytest.mark.filterwarnings("ignore:'C' was deprecated")
@pytest.mark.parametrize("parameter", ["m", "lambda"])
def test_curve_matches_logistic_regression(project, parameter):
    X_validation, y_validation = (
        a[project.data.validation_rows] for a in (project.data.values, project.data.Y)
    )
    points = compute_learning_curve(project, parameter).points
    for trial, point in zip(build_trials(project, parameter), points, strict=True):
        X, y = trial.data.values[trial.data.train_rows], trial.data.class_indices[trial.data.train_rows]
        model = LogisticRegression(C=1 / point.lam if point.lam else np.inf, tol=1e-10).fit(X, y)
        assert point.m == len(X)
        assert point.cost == pytest.approx(log_loss(y, model.predict_proba(X)), abs=1e-5)
        assert point.validation_cost == pytest.approx(
            log_loss(y_validation, model.predict_proba(X_validation)), abs=1e-5
        )
        assert point.validation_score == model.score(X_validation, y_validation)


def test_subsets_are_nested_stratified_and_free_of_test_rows():
    project = nnviz.load("spiral")
    trials, previous_rows = build_trials(project, "m"), set()
    test_rows = set(map(tuple, project.data.values[project.data.test_rows]))
    for trial in trials:
        data = trial.data
        rows = set(map(tuple, data.values[data.train_rows]))
        assert previous_rows < rows
        assert test_rows.isdisjoint(map(tuple, data.values))
        assert abs(data.class_indices[data.train_rows].sum() - data.m / 2) <= 1
        assert trial.settings.iterations * np.ceil(data.m / 50) == 1000 * np.ceil(trials[-1].data.m / 50)
        previous_rows = rows
    assert len(trials[-1].data) == project.data.m


def test_curve_command_prints_each_run():
    arguments, runner = ["curve", "wave", "--iterations", "5", "--against", "lambda"], CliRunner()
    points = json.loads(runner.invoke(main, [*arguments, "--json"]).stdout)
    assert [point["lambda"] for point in points] == [0, 0.01, 0.03, 0.1, 0.3, 1, 3, 10]
    assert runner.invoke(main, arguments).stdout.split()[-1] == f"{points[-1]['validation_r2']:.4f}"
    result = runner.invoke(main, ["curve", "mazur"])
    assert result.exit_code == 2
    assert "too few" in result.stderr
