import warnings
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neural_network import MLPClassifier, MLPRegressor

import nnviz
from nnviz import Network
from nnviz.nn.parameters import Weight
from nnviz.nn.training import train
from tests.support import oracle
from tests.support.cases import REFERENCE, create_random_project

XNOR_INPUTS, XNOR_LABELS = REFERENCE["xnor"]["X"], REFERENCE["xnor"]["y"]


def test_gradient_descent_matches_oracle_update():
    project = create_random_project(3)
    X, Y, thetas = project.data.values, project.data.Y, list(project.network.theta.values())
    run = train(project.network, X, Y, alpha=0.5, lam=0.7, iterations=3)
    for J_actual in run.costs[:-1]:
        J, D = oracle.compute_cost_and_gradient(thetas, X, Y, 0.7)
        assert_allclose(J_actual, J)
        thetas = [theta - 0.5 * gradient for theta, gradient in zip(thetas, D)]
    assert_allclose(run.network.weights, Network(thetas).weights)
    assert (run.iterations, run.stopped) == (3, "iterations")


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu", "linear"])
@pytest.mark.parametrize("output", ["sigmoid", "softmax", "linear"])
@pytest.mark.parametrize("optimizer", ["gd", "momentum", "adam"])
def test_optimizer_steps_match_sklearn(activation, output, optimizer):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 3))
    y = {"sigmoid": np.arange(30) % 2, "softmax": np.arange(30) % 3, "linear": X[:, 0] ** 2}[output]
    reference_model = (MLPRegressor if output == "linear" else MLPClassifier)(
        hidden_layer_sizes=(4, 3),
        activation={"sigmoid": "logistic", "linear": "identity"}.get(activation, activation),
        solver="adam" if optimizer == "adam" else "sgd",
        momentum=0.9 * (optimizer == "momentum"),
        nesterovs_momentum=False,
        alpha=0.3,
        learning_rate_init=0.02,
        random_state=0,
    )
    reference_model.partial_fit(X, y, **({} if output == "linear" else {"classes": np.unique(y)}))
    del reference_model._optimizer

    def convert_reference_model():
        return Network(
            [np.vstack(pair).T for pair in zip(reference_model.intercepts_, reference_model.coefs_)],
            activation,
            output,
        )

    run = train(convert_reference_model(), X, y, optimizer=optimizer, alpha=0.02, lam=0.3, iterations=10)
    with warnings.catch_warnings(action="ignore"):
        for _ in range(10):
            reference_model.partial_fit(X, y)
    assert_allclose(run.costs[0], reference_model.loss_curve_[1], rtol=1e-9)
    # scikit-learn adds Adam's ε before the bias correction; nnviz adds it afterwards
    assert_allclose(
        run.network.weights, convert_reference_model().weights, atol=2e-4 if optimizer == "adam" else 1e-10
    )


def test_lbfgs_converges_to_published_optimum(public_data):
    table = np.loadtxt(public_data / "ex2data1.txt", delimiter=",")
    run = train(Network.zeros([2, 1]), table[:, :2], table[:, 2], optimizer="lbfgs", iterations=400)
    assert run.stopped == "converged"
    optimum = REFERENCE["ex2_logistic_regression"]["published"]["optimum"]
    assert_allclose(run.network.theta[1][0], optimum["theta"], atol=1e-3)


def test_optimum_is_independent_of_batch_size():
    project = create_random_project(0, m=40)
    network, X, Y = (
        Network.random([project.network.sizes[0], project.network.sizes[-1]]),
        project.data.values,
        project.data.Y,
    )
    full_batch_run = train(network, X, Y, optimizer="lbfgs", lam=5)
    mini_batch_run = train(network, X, Y, batch_size=8, alpha=0.02, iterations=600, lam=5)
    assert_allclose(mini_batch_run.network.weights, full_batch_run.network.weights, atol=0.01)


@pytest.mark.parametrize("optimizer", ["gd", "momentum", "adam", "lbfgs"])
def test_resumed_training_is_exact_and_preserves_locked_weights(optimizer):
    lock = Weight(1, 2, 1)
    project = replace(create_random_project(2, m=12), locks=frozenset({lock}))
    project = project.with_settings(optimizer=optimizer, batch_size=5)
    uninterrupted_trainer, initial_trainer = project.create_trainer(), project.create_trainer()
    costs = list(uninterrupted_trainer.run_passes(8))
    list(initial_trainer.run_passes(3))
    resumed_trainer = project.with_weights(initial_trainer.objective.weights).create_trainer(
        initial_trainer.iteration, initial_trainer.optimizer_state
    )
    assert list(resumed_trainer.run_passes(5)) == costs[3:]
    trained = project.network.with_weights(resumed_trainer.objective.weights)
    assert trained[lock] == project.network[lock]
    assert trained != project.network


def test_divergence_keeps_the_last_finite_weights():
    run = train(Network.random([2, 2, 1]), XNOR_INPUTS, XNOR_LABELS, alpha=3, lam=10)
    assert run.stopped == "diverged"
    assert_allclose(run.network.cost(XNOR_INPUTS, XNOR_LABELS, 10), run.costs[-1])


def test_zero_initialized_xnor_is_stationary():
    run = train(Network.zeros([2, 2, 1]), XNOR_INPUTS, XNOR_LABELS)
    assert run.stopped == "converged"
    assert_array_equal(run.network.weights, 0)
    assert_allclose(run.costs, np.log(2))


def test_single_precision_approximates_double():
    network = Network.random([2, 3, 1])
    single, double = (
        train(network, XNOR_INPUTS, XNOR_LABELS, iterations=50, precision=p) for p in ("single", "double")
    )
    assert_allclose(single.costs, double.costs, rtol=1e-5)
    assert single.network != double.network


@pytest.mark.parametrize("optimizer", ["gd", "adam", "lbfgs"])
def test_zero_initialization_preserves_symmetry(optimizer):
    trainer = nnviz.load("digits").reinitialize_weights(init="zero", optimizer=optimizer).create_trainer()
    costs = list(trainer.run_passes(8))
    theta1 = trainer.objective.weights[: 25 * 401].reshape(25, 401)
    assert theta1.any() and costs[-1] < 3.3
    assert (theta1 == theta1[0]).all()


def test_identical_units_update_matches_oracle():
    project = create_random_project(4).reinitialize_weights(init="constant")
    X, Y, thetas = project.data.values, project.data.Y, list(project.network.theta.values())
    _J, D = oracle.compute_cost_and_gradient(thetas, X, Y)
    expected = Network([theta - gradient for theta, gradient in zip(thetas, D)])
    assert_allclose(train(project.network, X, Y, iterations=1).network.weights, expected.weights)
