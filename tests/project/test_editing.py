from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nnviz
from nnviz.datasets.dataset import Dataset
from nnviz.nn.parameters import Unit, Weight
from nnviz.project import editing
from nnviz.project.defaults import create_default_project
from nnviz.project.project import Project


def test_locks_are_reindexed_after_structural_edits():
    project = replace(
        nnviz.load("xnor"), locks=frozenset({Weight(1, 1, 0), Weight(1, 2, 2), Weight(2, 1, 2)})
    )
    assert editing.remove_unit(project, Unit(2, 1)).locks == {Weight(1, 1, 2), Weight(2, 1, 1)}
    assert editing.add_layer(project, 2).locks == {Weight(1, 1, 0), Weight(1, 2, 2), Weight(3, 1, 2)}


def test_adding_and_removing_input_restores_project():
    project = nnviz.load("xnor")
    extended_project = editing.add_unit(project, 1)
    assert_allclose(
        extended_project.network.predict(extended_project.data.values),
        project.network.predict(extended_project.data.values[:, :2]),
    )
    assert editing.remove_unit(extended_project, Unit(1, 3)) == project


def test_input_layer_size_is_fixed_by_data():
    with pytest.raises(nnviz.InputError, match="follow from the data"):
        editing.add_unit(nnviz.load("moons"), 1)


def test_new_split_refits_scaling_and_preserves_predictions():
    rng = np.random.default_rng(0)
    data = Dataset.from_arrays(rng.normal(50, 9, (40, 2)), rng.normal(-300, 20, (40, 1)), "values")
    data = replace(data, preprocessor=replace(data.preprocessor, is_standardized=True)).fit_preprocessor()
    before = Project(nnviz.Network.random([2, 3, 1], seed=7, output="linear"), data)
    after = editing.with_split(before, 0.5)
    X = after.data.get_inputs(after.data.train_rows)
    assert_allclose([X.mean(axis=0), X.std(axis=0)], [[0, 0], [1, 1]], atol=1e-12)
    assert_allclose(
        *(p.data.unscale_outputs(p.network.predict(p.data.get_inputs())) for p in (before, after))
    )


def test_binary_output_converts_between_sigmoid_and_softmax():
    project = nnviz.load("moons")
    softmax = editing.with_functions(project, output="softmax")
    assert softmax.data.Y.shape[1] == 2
    assert editing.with_functions(softmax, output="sigmoid") == project


@pytest.mark.parametrize("name", ["xnor", "circle", "four-classes", "wave", "mazur"])
def test_function_and_generator_changes_preserve_weights_and_locks(name):
    project = replace(nnviz.load(name).reinitialize_weights(seed=5), locks=frozenset({Weight(2, 1, 1)}))
    edited_projects = [
        editing.with_functions(project, activation="relu"),
        editing.with_functions(project, cost="squared"),
    ]
    edited_projects += (
        [editing.with_generator_config(project, noise=0.3)] if project.data.generator_config else []
    )
    for edited_project in edited_projects:
        assert (edited_project.network.weights.tolist(), edited_project.locks) == (
            project.network.weights.tolist(),
            project.locks,
        )


def test_polynomial_features_and_new_split_preserve_predictions():
    data = nnviz.load("circle").data
    data = replace(
        data, generator_config=None, preprocessor=replace(data.preprocessor, is_standardized=True)
    ).fit_preprocessor()
    linear_project = Project(nnviz.Network.random([2, 3, 1], seed=7), data)
    polynomial_project = editing.with_features(linear_project, degree=3)
    assert_allclose(
        polynomial_project.network.predict(polynomial_project.data.get_inputs()),
        linear_project.network.predict(data.get_inputs()),
    )
    polynomial_project = polynomial_project.with_weights(polynomial_project.network.weights + 1)
    split = editing.with_split(polynomial_project, 0.6)
    assert_allclose(
        split.network.predict(split.data.get_inputs()),
        polynomial_project.network.predict(polynomial_project.data.get_inputs()),
    )


@pytest.mark.parametrize("output", ["linear", "sigmoid"])
def test_split_preserves_predictions_in_label_units(output):
    X = np.random.default_rng(0).normal(size=(40, 2))
    project = create_default_project(Dataset.from_arrays(X, 100 + 9 * X[:, :1], "values"), "")
    project = editing.with_functions(project, output=output, cost="squared")
    project = project.with_trained_weights(project.network.weights + 1)
    assert_allclose(editing.with_split(project, 0.05).predict(X), project.predict(X))
