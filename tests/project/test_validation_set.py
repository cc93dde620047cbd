"""Validation rows, and early stopping on them."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import log_loss

import nnviz
from nnviz.datasets.synthetic import add_points, remove_rows
from nnviz.errors import InputError
from nnviz.io.project_file import read_project, save_project
from nnviz.loading import LoadOptions, load_source
from nnviz.project.editing import describe_split_shortfall, with_generator_config, with_split
from nnviz.project.evaluation import evaluate_project
from nnviz.project.examples import append_example, remove_example


@pytest.fixture
def project():
    """Return a project that overfits within 200 iterations."""
    project = with_generator_config(nnviz.load("moons"), size=80, noise=0.35)
    project = project.reinitialize_weights(optimizer="adam", alpha=0.1, iterations=200)
    return with_split(project, 0.25, is_validation=True)


def train_project(project):
    trainer = project.create_trainer()
    list(trainer.run_passes(project.settings.iterations))
    return project.with_trained_weights(trainer.objective.weights), trainer


def compute_validation_cost(project, weights):
    data, rows = project.data, project.data.validation_rows
    return log_loss(data.Y[rows], project.network.with_weights(weights).predict(data.get_inputs(rows)))


def test_validation_rows_are_taken_from_training_rows(project):
    data, original = project.data, with_split(project, 0, is_validation=True).data
    assert (data.m, len(data.validation_rows), len(data.test_rows)) == (40, 20, 20)
    assert sorted([*data.train_rows, *data.validation_rows]) == original.train_rows.tolist()
    assert data.test_rows.tolist() == original.test_rows.tolist()
    assert data.class_indices[data.validation_rows].sum() == 10
    assert with_split(project, 0.5).data.validation_rows.tolist() == data.validation_rows.tolist()
    with pytest.raises(InputError, match=r"below 0\.75"):
        with_split(project, 0.8, is_validation=True)


def test_validation_cost_has_no_penalty(project):
    evaluation = evaluate_project(project.with_settings(lam=3))
    assert evaluation.validation_cost == pytest.approx(
        compute_validation_cost(project, project.network.weights)
    )


def test_validation_rows_survive_edits_and_saving(project, tmp_path):
    trained, _trainer = train_project(project.with_settings(early_stopping=5, shift=1, flip=True))
    rows = trained.data.validation_rows.tolist()
    save_project(trained, tmp_path / "moons.nnviz")
    assert read_project(tmp_path / "moons.nnviz") == trained
    assert trained.data != replace(trained.data, validation=None)
    assert remove_example(append_example(trained), 80).data.validation_rows.tolist() == rows
    painted = add_points(trained.data, np.zeros((1, 2)), 0)
    assert remove_rows(painted, np.arange(81) == 80).validation_rows.tolist() == rows
    assert len(with_generator_config(trained, size=160).data.validation_rows) == 40


def test_rows_that_influenced_weights_cannot_be_held_out(project):
    trained, _trainer = train_project(project)
    assert describe_split_shortfall(with_split(trained, 0.5, is_validation=True), 0.5, is_validation=True)
    without_validation = with_split(trained, 0, is_validation=True)
    assert with_split(without_validation, 0.5).data.test_rows.tolist() == trained.data.test_rows.tolist()


@pytest.mark.parametrize("optimizer", ["adam", "lbfgs"])
@pytest.mark.parametrize("iteration_limit", [8, 1000])
def test_early_stopping_restores_lowest_validation_cost(project, optimizer, iteration_limit):
    project = project.with_settings(optimizer=optimizer, alpha=0.1, iterations=60)
    reference = project.create_trainer()
    weights = [project.network.weights] + [
        reference.objective.weights.copy() for _J in reference.run_passes(60)
    ]
    costs = [compute_validation_cost(project, vector) for vector in weights]
    last = next((k for k in range(61) if k - np.argmin(costs[: k + 1]) >= iteration_limit), 60)
    best = np.argmin(costs[: last + 1])
    trained, trainer = train_project(project.with_settings(early_stopping=iteration_limit))
    assert 0 < best < last
    assert (trainer.iteration, trainer.best_iteration) == (last, best)
    assert trainer.stop_reason == ("early" if iteration_limit == 8 else None)
    np.testing.assert_array_equal(trained.network.weights, weights[best])
    assert pytest.approx(trainer.J) == evaluate_project(trained).J


def test_early_stopping_resumes_exactly_after_every_iteration(project):
    project = project.with_settings(early_stopping=8, batch_size=16)
    expected, uninterrupted = train_project(project)
    trainer = project.create_trainer()
    while not trainer.stop_reason:
        project = project.with_weights(trainer.objective.weights)
        trainer = project.create_trainer(trainer.iteration, trainer.optimizer_state)
        trainer.step()
    assert trainer.iteration == uninterrupted.iteration
    np.testing.assert_array_equal(trainer.objective.weights, expected.network.weights)


def test_test_rows_do_not_influence_training(project):
    project = project.with_settings(early_stopping=8)
    values = project.data.values.copy()
    values[project.data.test_rows] = 9
    altered = replace(project, data=replace(project.data, values=values))
    assert train_project(altered)[0].network == train_project(project)[0].network


def test_train_function_stops_like_project(project):
    expected, trainer = train_project(project.with_settings(early_stopping=8))
    data, settings = project.data, {"optimizer": "adam", "alpha": 0.1, "early_stopping": 8}
    training, validation = ((data.get_inputs(r), data.Y[r]) for r in (data.train_rows, data.validation_rows))
    result = nnviz.train(project.network, *training, validation=validation, **settings)
    assert (result.stopped, result.best_iteration) == ("early", trainer.best_iteration)
    assert result.network == expected.network
    with pytest.raises(InputError, match="needs validation rows"):
        nnviz.train(project.network, *training, **settings)
    with pytest.raises(InputError, match="--validation-fraction"):
        load_source("moons", LoadOptions(early_stopping=8))
