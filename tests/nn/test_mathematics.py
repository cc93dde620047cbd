import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.io import loadmat

from nnviz import InputError, Network, train
from nnviz.nn.parameters import get_flat_index, get_weight_at, split_layers, unroll_matrices
from nnviz.project.evaluation import compute_baseline_cost, evaluate_project
from tests.support import oracle
from tests.support.cases import (
    FUNCTION_COMBINATIONS,
    REFERENCE,
    create_debug_project,
    create_forum_project,
    create_random_project,
)


def compute_unrolled_gradient(project):
    return unroll_matrices(split_layers(evaluate_project(project).D, project.network.sizes).values())


def test_xnor_matches_reference():
    case = REFERENCE["xnor"]
    network = Network(case["Theta"])
    assert_allclose(network.predict(case["X"])[:, 0], case["computed"]["h"], rtol=1e-12)
    assert_allclose(network.cost(case["X"], case["y"]), case["computed"]["J"], rtol=1e-10)


def test_debug_network_matches_reference():
    case = REFERENCE["debug_network"]
    assert_allclose(evaluate_project(create_debug_project(0)).J, case["computed"]["J_lambda0"], rtol=1e-13)
    assert_allclose(evaluate_project(create_debug_project(3)).J, case["computed"]["J_lambda3"], rtol=1e-13)
    assert_allclose(
        compute_unrolled_gradient(create_debug_project(3)), case["published"]["gradient_lambda3"], rtol=1e-4
    )


@pytest.mark.parametrize("lam", [0, 4])
def test_forum_case_matches_published_values(lam):
    published, project = REFERENCE["forum_case"]["published"], create_forum_project(lam)
    assert_allclose(
        project.network.cost(project.data.values, [4, 2, 3], lam), published[f"J{lam}"], atol=5e-4
    )
    assert_allclose(compute_unrolled_gradient(project), published[f"grad{lam}"], atol=6e-6)


def test_ex2_matches_published_cost_and_gradient(public_data):
    case = REFERENCE["ex2_logistic_regression"]
    table = np.loadtxt(public_data / "ex2data1.txt", delimiter=",")
    X, y = table[:, :2], table[:, 2]
    for point in case["published"]["zero"], case["published"]["test"]:
        network = Network([[point.get("theta", [0, 0, 0])]])
        assert_allclose(network.cost(X, y), point["J"], atol=5e-4)
        assert_allclose(network.gradient(X, y)[1][0], point["grad"], atol=5e-4)
    saturated = case["computed"]["saturated"]
    assert_allclose(Network([[saturated["theta"]]]).cost(X, y), saturated["J"], rtol=1e-13)


def test_ex4_matches_published_cost_and_accuracy(public_data):
    data, weights = loadmat(public_data / "ex4data1_rebuilt.mat"), loadmat(public_data / "ex4weights.mat")
    network = Network([weights["Theta1"], weights["Theta2"]])
    for lam, J in REFERENCE["ex4"]["published"]["J_by_lambda"].items():
        assert_allclose(network.cost(data["X"], data["y"], float(lam)), J, atol=5e-7)
    assert (network.predict(data["X"]).argmax(axis=1) + 1 == data["y"].ravel()).mean() == 0.9752


@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("model", FUNCTION_COMBINATIONS, ids=lambda model: "-".join(model.values()))
@given(seed=st.integers(0, 10**6))
@hypothesis_settings(max_examples=4)
def test_every_model_matches_oracle_and_central_differences(model, penalty, seed):
    project = create_random_project(seed, penalty=penalty, **model)
    network, X, Y = project.network, project.data.values, project.data.Y
    J, D = oracle.compute_cost_and_gradient(list(network.theta.values()), X, Y, 0.7, penalty, **model)
    assert_allclose(network.cost(X, Y, 0.7, penalty), J, rtol=1e-10)
    for actual, expected in zip(network.gradient(X, Y, 0.7, penalty).values(), D, strict=True):
        assert_allclose(actual, expected, rtol=1e-8, atol=1e-12)
    step = 1e-7 * np.random.default_rng(seed).normal(size=len(network.weights))
    J_plus, J_minus = (
        network.with_weights(network.weights + sign * step).cost(X, Y, 0.7, penalty) for sign in (1, -1)
    )
    assert_allclose((J_plus - J_minus) / 2, evaluate_project(project).D @ step, rtol=1e-5, atol=1e-14)


def test_multi_block_evaluation_matches_oracle():
    project = create_random_project(1, m=2100)
    J, D = oracle.compute_cost_and_gradient(
        list(project.network.theta.values()), project.data.values, project.data.Y, 0.7
    )
    evaluation = evaluate_project(project)
    assert_allclose(evaluation.J, J)
    assert_allclose(evaluation.D, np.concatenate([matrix.ravel() for matrix in D]))
    assert_allclose(evaluation.h, project.network.predict(project.data.values))


def test_cost_is_exact_for_saturated_output():
    assert Network([[[0, 1000]]]).cost([[1], [-1]], [0, 1]) == 1000


@pytest.mark.parametrize(
    "y", [[1, 3, 2], [[1], [3], [2]], [[1, 3, 2]], [0, 2, 1], ["a", "c", "B"], [10, 30, 20], ["1", "10", "2"]]
)
def test_label_encodings_give_equal_cost(y):
    network, X = Network.random([1, 3]), [[0.1], [0.5], [2.0]]
    assert network.cost(X, y) == network.cost(X, [[1, 0, 0], [0, 0, 1], [0, 1, 0]])


def test_theta_is_numbered_from_one_and_read_only():
    network = Network.random([400, 25, 10])
    assert 0.118 < np.abs(network.theta[1]).max() < 0.119
    assert network == Network.random([400, 25, 10]) != Network.random([400, 25, 10], seed=1)
    with pytest.raises(ValueError, match="read-only"):
        network.theta[1][0, 0] = 1
    with pytest.raises(KeyError, match="numbered as in the course"):
        network.theta[0]
    assert all(
        get_flat_index(get_weight_at(k, network.sizes), network.sizes) == k
        for k in (0, 400, 401, 10024, 10025, 10284)
    )


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (
            lambda: Network([np.ones((2, 3)), np.ones((1, 2))]),
            "2 inputs need 3 columns; column 0 is the bias",
        ),
        (lambda: Network([[[1, 2], [3]]]), "rows of equal length"),
        (lambda: Network([[[1, np.nan]]]), "NaN"),
        (lambda: Network([]), "list of matrices"),
        (lambda: Network(3), "list of matrices"),
        (lambda: Network.random(3), "input and an output layer"),
        (lambda: Network.random([1, 1]).cost([1, 2], ["yes", "yes"]), "All the labels"),
        (lambda: Network.random([1, 1]).cost([1, 2], ["yes", None]), "missing"),
        (lambda: train(Network.random([1, 1]), [1], [1], lr=1), "no setting called “lr”"),
        (lambda: Network.random([2] * 17), "up to 16"),
        (lambda: Network.random([10**6, 10**6]), "up to 2,000,000"),
        (lambda: Network.random([2, 1], output="softmax"), "always 1"),
        (lambda: Network.random([2, 1]).predict([[1, 2, 3]]), "takes 2 inputs"),
        (lambda: Network.random([1, 1]).cost([1, 2, 3], [1, 2, 3]), "3 classes"),
        (lambda: Network.random([1, 1]).cost([1, 2, 3], [1, 0]), "Give 3 labels"),
        (lambda: Network.random([1, 1]).cost([1], [1], lam=-1), "λ must be"),
    ],
)
def test_invalid_input_error_states_cause(operation, message):
    with pytest.raises(InputError, match=message):
        operation()


def test_baseline_cost_equals_label_entropy():
    fraction = np.array([1, 2, 2]) / 5
    entropy = -(fraction * np.log(fraction) + (1 - fraction) * np.log(1 - fraction)).sum()
    assert_allclose(compute_baseline_cost(create_debug_project()), entropy)
