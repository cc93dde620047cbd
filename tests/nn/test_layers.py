"""A different activation in each hidden layer, through training, editing, files and exports."""

import json
import pickle
import runpy
from itertools import product

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import nnviz
from nnviz import InputError, Network
from nnviz.analysis.gradient_check import check_gradient
from nnviz.cli import main
from nnviz.nn.activations import HIDDEN_ACTIVATIONS
from nnviz.nn.layer_syntax import parse_layers
from nnviz.nn.layers import Dense
from nnviz.project.editing import add_layer, remove_layer, with_layer_activation
from tests.support import oracle

X = np.random.default_rng(0).normal(size=(6, 3))
Y = np.eye(2)[np.arange(6) % 2]


def run_command(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.mark.parametrize("activations", list(product(HIDDEN_ACTIVATIONS, repeat=2)))
def test_cost_and_gradient_match_oracle(activations):
    network = Network.random([3, 4, 3, 2], 1, activation=activations, output="softmax")
    thetas = list(network.theta.values())
    J, D = oracle.compute_cost_and_gradient(thetas, X, Y, 0.5, activation=activations, output="softmax")
    assert network.cost(X, Y, lam=0.5) == pytest.approx(J)
    for actual, expected in zip(network.gradient(X, Y, lam=0.5).values(), D, strict=True):
        assert_allclose(actual, expected, atol=1e-12)
    assert pickle.loads(pickle.dumps(network)) == network


def test_activation_count_must_match_hidden_layers():
    with pytest.raises(InputError, match="one name for each hidden layer of the 3-4-2 network"):
        Network.random([3, 4, 2], activation=["relu", "tanh"])


def test_parse_layers_applies_activation_to_previous_layer():
    assert parse_layers("Dense: 8, ReLU, 4, dense:2,tanh") == [Dense(8, "relu"), Dense(4), Dense(2, "tanh")]


@pytest.mark.parametrize("text", ["relu", "dense:4,relu,tanh", "dense:0", "dense", "dense:4,softmax"])
def test_invalid_layers_are_rejected(text):
    assert "--layers has an unexpected" in run_command("eval", "xnor", "--layers", text, status=2).output


def test_layers_survive_saving_and_exporting(tmp_path):
    path = tmp_path / "model.nnviz"
    run_command("train", "moons", "--layers", "dense:5,relu,dense:4,tanh", "--iterations", 20, "-o", path)
    project = nnviz.load(path)
    assert project.network.layers == (Dense(5, "relu"), Dense(4, "tanh"), Dense(1))
    assert check_gradient(project).ok
    assert [layer["activation"] for layer in json.loads(path.read_bytes())["network"]["layers"]] == [
        "relu",
        "tanh",
        "sigmoid",
    ]
    for suffix in (".npz", ".py"):
        run_command("export", path, path.with_suffix(suffix))
    assert nnviz.load(path.with_suffix(".npz")).network == project.network
    rows = project.data.values[:5]
    assert_allclose(
        runpy.run_path(str(path.with_suffix(".py")))["predict"](rows), project.predict_outputs(rows)
    )


def test_editing_keeps_the_activation_of_other_layers():
    project = with_layer_activation(add_layer(nnviz.load("xnor"), 2), 3, "relu")
    assert project.network.architecture.hidden_activations == ("sigmoid", "relu")
    assert add_layer(project, 3).network.architecture.hidden_activations == ("sigmoid", "relu", "relu")
    assert remove_layer(project, 2).network.architecture.hidden_activations == ("relu",)


def test_other_depth_keeps_activations_by_position():
    network = Network.random([2, 3, 3, 3, 1], activation=np.array(["relu", "tanh", "linear"]))
    assert network.with_hidden_sizes([4, 4]).architecture.hidden_activations == ("relu", "tanh")
    assert "2-3-3-1 (relu, tanh)" in run_command("eval", "xnor", "--layers", "3,relu,3,tanh").output
