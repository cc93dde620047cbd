"""Convolution, pooling, dropout and batch normalization, against PyTorch and the courses' values."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import nnviz
from nnviz import InputError, Network
from nnviz.analysis.gradient_check import check_gradient
from nnviz.io.project_file import read_project, save_project
from nnviz.nn.architecture import Architecture
from nnviz.nn.layer_syntax import format_layers, parse_layers
from nnviz.nn.layers import AveragePooling, Convolution, Dense, MaxPooling, Mode, Window
from nnviz.nn.parameters import Weight, add_bias_column, split_layers
from nnviz.nn.propagation import Propagation
from nnviz.project import layer_editing
from tests.support.layered import CASES, compute_torch_logits, create_network, create_project


@pytest.mark.parametrize("is_training", [False, True])
@pytest.mark.parametrize(("input_shape", "layers"), CASES)
def test_cost_and_gradients_match_pytorch(input_shape, layers, is_training):
    torch = pytest.importorskip("torch")
    project = create_project(input_shape, layers, lam=0.7)
    network, data = project.network, project.data
    thetas = {l: torch.tensor(theta, requires_grad=True) for l, theta in network.theta.items()}
    statistics = {l: torch.tensor(matrix) for l, matrix in network.statistics.items()}
    x = torch.tensor(data.values.reshape(-1, *input_shape), requires_grad=True)
    logits = compute_torch_logits(
        network, thetas, statistics, x, (is_training and np.random.default_rng(5)) or None
    )
    penalty = sum(theta[:, 1:].square().sum() for l, theta in thetas.items() if l not in statistics)
    J = torch.nn.functional.cross_entropy(logits, torch.tensor(data.Y)) + 0.7 / (2 * data.m) * penalty
    J.backward()

    objective = project.create_objective()
    objective.training_seed = 5 if is_training else None
    assert objective.compute_cost(with_gradient=True) == pytest.approx(J.item(), rel=1e-12)
    for l, D in split_layers(objective.D, network.sizes).items():
        np.testing.assert_allclose(D, thetas[l].grad, atol=1e-12)
    mode = Mode(np.random.default_rng(5) if is_training else None)
    propagation = Propagation(
        network.weights, network.architecture, data.m, mode=mode, with_input_gradient=True
    )
    np.testing.assert_allclose(
        propagation.forward(data.train_inputs.T).T, logits.detach().softmax(1), atol=1e-12
    )
    propagation.backward(data.Y.T)
    np.testing.assert_allclose(propagation.input_gradient.T / data.m, x.grad.flatten(1), atol=1e-12)


@pytest.mark.parametrize(("input_shape", "layers"), CASES)
def test_gradient_check_accepts_each_layer_and_detects_a_mistake(input_shape, layers):
    project = create_project(input_shape, layers, row_count=4, lam=0.5)
    assert check_gradient(project).ok
    assert check_gradient(replace(project, mistakes=frozenset({"missing-hidden-derivative"}))).passed is False


@pytest.mark.parametrize(("input_shape", "layers"), CASES)
def test_project_file_and_pickle_keep_the_network(input_shape, layers, tmp_path):
    project = replace(
        create_project(input_shape, layers),
        locks=frozenset({Weight(2, 1, 1)} if layers == CASES[2][1] else ()),
    )
    save_project(project, tmp_path / "model.nnviz")
    assert read_project(tmp_path / "model.nnviz") == project
    assert pickle.loads(pickle.dumps(project.network)) == project.network


def draw_normal(seed, *shapes):
    rng = np.random.RandomState(seed)
    return [rng.standard_normal(shape) for shape in shapes]


def propagate_layer(layer, images, theta=None):
    """Return the propagation of m × C × H × W `images` through `layer`, and its output in that order."""
    architecture = Architecture(images.shape[1:], (layer, Dense(1, "linear")), "squared")
    weights = architecture.create_neutral_weights()
    if theta is not None:
        split_layers(weights, architecture.sizes)[1][:] = theta
    propagation = Propagation(weights, architecture, len(images), with_input_gradient=True)
    propagation.forward(add_bias_column(images.reshape(len(images), -1)).T)
    return propagation, propagation.z[2].T.reshape(-1, *architecture.shapes[1])


def propagate_dls_convolution(A, W, b, stride, padding):
    theta = np.column_stack([b, W.transpose(3, 2, 0, 1).reshape(len(b), -1)])
    layer = Convolution(len(b), Window.create_square(len(W), stride, padding), "linear")
    return layer, *propagate_layer(layer, A.transpose(0, 3, 1, 2), theta)


def test_convolution_matches_deep_learning_specialization():
    _layer, _propagation, Z = propagate_dls_convolution(*draw_normal(1, (10, 5, 7, 4), (3, 3, 4, 8), 8), 2, 1)
    assert (Z.mean(), Z[3, 0, 2, 1]) == pytest.approx((0.692360880758, -1.28912231))
    layer, propagation, Z = propagate_dls_convolution(*draw_normal(1, (10, 4, 4, 3), (2, 2, 3, 8), 8), 2, 2)
    propagation.delta[2][:] = propagation.z[2]
    layer.propagate_delta(propagation.buffers[2])
    Delta = propagation.Delta[1]
    means = propagation.input_gradient.mean(), Delta[:, 1:].mean(), Delta[:, 0].mean()
    assert means == pytest.approx((1.45243777754, 1.72699145831, 7.83923256462))


@pytest.mark.parametrize(
    ("layer_class", "expected"),
    [
        (MaxPooling, [1.74481176, 0.90159072, 1.65980218]),
        (AveragePooling, [-0.03010467, -0.00324021, -0.33629886]),
    ],
)
def test_pooling_matches_deep_learning_specialization(layer_class, expected):
    images = draw_normal(1, (2, 5, 5, 3))[0].transpose(0, 3, 1, 2)
    _propagation, output = propagate_layer(layer_class(Window.create_square(3, 2)), images)
    assert output[0, :, 0, 0] == pytest.approx(expected, abs=1e-8)


def test_convolution_matches_cs231n():
    x, w = np.linspace(-0.1, 0.5, 96).reshape(2, 3, 4, 4), np.linspace(-0.2, 0.3, 144).reshape(3, 48)
    layer = Convolution(3, Window.create_square(4, 2, 1), "linear")
    _propagation, output = propagate_layer(layer, x, np.column_stack([np.linspace(-0.1, 0.2, 3), w]))
    assert output[0, 0].ravel() == pytest.approx([-0.08759809, -0.10987781, -0.18387192, -0.2109216])
    assert output.flat[-1] == pytest.approx(2.38247847)


def test_dropout_matches_deep_learning_specialization():
    X, W1, b1, W2, b2, W3, b3 = draw_normal(1, (3, 5), (2, 3), (2, 1), (3, 2), (3, 1), (1, 3), (1, 1))
    layers = (*parse_layers("dense:2,relu,dropout:0.3,dense:3,relu,dropout:0.3"), Dense(1))
    network = Network.from_architecture(
        Architecture((3,), layers), map(np.hstack, [(b1, W1), (b2, W2), (b3, W3)])
    )
    propagation = Propagation(network.weights, network.architecture, 5, mode=Mode(np.random.RandomState(1)))
    expected = [0.36974721, 0.00305176, 0.04565099, 0.49683389, 0.36974721]
    assert propagation.forward(add_bias_column(X.T).T)[0] == pytest.approx(expected, abs=1e-8)


def test_training_updates_running_statistics_and_evaluation_does_not():
    project = create_project((5,), "batchnorm", alpha=0.1)
    trainer, X = project.create_trainer(), project.data.values
    trainer.step()
    expected = 0.9 * project.network.statistics[1] + 0.1 * np.column_stack([X.mean(axis=0), X.var(axis=0)])
    np.testing.assert_allclose(
        project.with_weights(trainer.objective.weights).network.statistics[1], expected
    )


def test_training_with_dropout_and_batch_normalization_resumes_exactly():
    project = create_project(*CASES[4], optimizer="adam", alpha=0.01, batch_size=4)
    uninterrupted, first_half = project.create_trainer(), project.create_trainer()
    list(uninterrupted.run_passes(6)), list(first_half.run_passes(3))
    second_half = project.with_weights(first_half.objective.weights).create_trainer(
        3, first_half.optimizer_state
    )
    list(second_half.run_passes(3))
    np.testing.assert_array_equal(second_half.objective.weights, uninterrupted.objective.weights)


def test_train_takes_images_and_names_a_wrong_axis_order():
    network = create_network((3, 9, 7), "conv:4x3,relu,maxpool:2")
    X, y = np.random.default_rng(0).normal(size=(150, 3, 9, 7)), np.arange(150) % 3
    result = nnviz.train(network, X, y, optimizer="adam", iterations=20, batch_size=100)
    assert result.costs[-1] < 0.8 * result.costs[0]
    with pytest.raises(InputError, match="channels are last"):
        network.predict(X.transpose(0, 2, 3, 1))
    with pytest.raises(InputError, match="Choose another optimizer"):
        nnviz.train(create_network((3, 9, 7), "dropout:0.1"), X, y, optimizer="lbfgs")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Conv: 8×5, ReLU, maxpool", "conv:8x5,relu,maxpool:2"),
        ("conv:8x3:pad=1:stride=2,batchnorm,8", "conv:8x3:stride=2:pad=1,batchnorm,relu,dense:8,sigmoid"),
        ("conv:2x3,maxpool:3:stride=1,leaky_relu", "conv:2x3,maxpool:3:stride=1,leaky-relu"),
    ],
)
def test_layer_syntax_is_normalized(text, expected):
    assert format_layers(parse_layers(text)) == expected


@pytest.mark.parametrize(
    ("input_shape", "text", "message"),
    [
        ((4,), "conv:2x3", "need images"),
        ((1, 8, 8), "dense:4,maxpool:2", "before every dense layer"),
        ((1, 8, 8), "maxpool:2,conv:2x5", "5×5 window does not fit into 4×4"),
        ((1, 8, 8), "dropout:1", "rate=1"),
        ((1, 8, 8), "maxpool:2:pad=2", "less than its size"),
        ((1, 8, 8), "conv:1x1:pad=9999,maxpool:9999", "values for each example"),
        ((1, 8, 8), "conv:0x3", "unexpected"),
    ],
)
def test_invalid_layers_are_refused(input_shape, text, message):
    with pytest.raises(InputError, match=message):
        create_network(input_shape, text)


def test_layer_edits_keep_the_weights_and_locks_that_fit():
    project = replace(create_project(*CASES[0]), locks=frozenset({Weight(3, 1, 2)}))
    old = project.network
    inserted = layer_editing.insert_layer(project, 3, parse_layers("dropout:0.5")[0])
    np.testing.assert_array_equal(inserted.network.weights, old.weights)
    assert inserted.locks == {Weight(4, 1, 2)}
    assert layer_editing.delete_layer(inserted, 3).locks == project.locks
    widened = layer_editing.replace_layer(project, 2, replace(old.layers[0], filter_count=6)).network
    np.testing.assert_array_equal(widened.theta[1][:4], old.theta[1])
    np.testing.assert_array_equal(widened.theta[3][:, :37], old.theta[3])


def test_create_network_takes_a_grayscale_shape_and_refuses_others():
    network = nnviz.create_network((8, 6), "conv:2x3,maxpool:2", 4)
    assert network.architecture.shapes == ((1, 8, 6), (2, 6, 4), (2, 3, 2), (4,))
    assert network.predict(np.ones((5, 8, 6))).sum(axis=1) == pytest.approx(np.ones(5))
    with pytest.raises(InputError, match="input_shape"):
        nnviz.create_network((0, 6), "conv:2x3", 4)


def test_gradient_check_of_many_images_samples_rows_and_still_detects_a_mistake():
    project = nnviz.load("digits-cnn")
    check = check_gradient(project)
    assert check.ok and len(check.weights) > 100 and "8 of the 4,000" in check.verdict
    assert check_gradient(replace(project, mistakes=frozenset({"missing-hidden-derivative"}))).passed is False
