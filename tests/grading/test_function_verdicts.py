"""`nnviz.check` reports "wrong" only with evidence that does not depend on a guessed convention or model."""

import numpy as np
import pytest

import nnviz
from tests.grading.student_code import sigmoid
from tests.support import oracle
from tests.support.cases import FUNCTION_COMBINATIONS


def create_column_function(activation="sigmoid", has_derivative=True, result_type=tuple):
    def compute_cost_and_gradient(W1, b1, W2, b2, X, Y):
        m = X.shape[1]
        A1 = (np.tanh if activation == "tanh" else sigmoid)(W1 @ X + b1)
        A2 = sigmoid(W2 @ A1 + b2)
        J = -np.sum(Y * np.log(A2) + (1 - Y) * np.log(1 - A2)) / m
        derivative = 1 - A1**2 if activation == "tanh" else A1 * (1 - A1)
        dZ2 = A2 - Y
        dZ1 = W2.T @ dZ2 * (derivative if has_derivative else 1)
        gradients = {"dW1": dZ1 @ X.T / m, "db1": dZ1.mean(axis=1, keepdims=True)}
        gradients |= {"dW2": dZ2 @ A1.T / m, "db2": dZ2.mean(axis=1, keepdims=True)}
        return (J, gradients) if result_type is dict else (J, *gradients.values())

    return compute_cost_and_gradient


def create_theta_function(model):
    def compute_cost_and_gradient(Theta1, Theta2, X, y, lam):
        return oracle.compute_cost_and_gradient([Theta1, Theta2], X, np.eye(3)[y - 1], lam, **model)

    return compute_cost_and_gradient


@pytest.mark.parametrize("result_type", [tuple, dict])
@pytest.mark.parametrize("activation", ["sigmoid", "tanh"])
def test_check_supports_separate_weights_and_biases(activation, result_type):
    diagnosis = nnviz.check(create_column_function(activation, result_type=result_type))
    assert diagnosis.ok and diagnosis.model["activation"] == activation
    assert set(diagnosis.values) == {"J", "dW1", "db1", "dW2", "db2"}
    diagnosis = nnviz.check(create_column_function(activation, has_derivative=False, result_type=result_type))
    assert (diagnosis.verdict, diagnosis.mistakes) == ("wrong", ["missing-hidden-derivative"])


def test_check_supports_row_examples_relu_softmax_and_unaveraged_penalty():
    def compute_loss(W1, b1, W2, b2, X, y, reg):
        hidden = np.maximum(0, X @ W1 + b1)
        scores = np.exp(hidden @ W2 + b2)
        delta = scores / scores.sum(axis=1, keepdims=True)
        loss = -np.log(delta[range(len(X)), y]).mean() + reg * (np.sum(W1**2) + np.sum(W2**2))
        delta[range(len(X)), y] -= 1
        delta /= len(X)
        hidden_delta = delta @ W2.T * (hidden > 0)
        return (
            loss,
            X.T @ hidden_delta + 2 * reg * W1,
            hidden_delta.sum(0),
            hidden.T @ delta + 2 * reg * W2,
            delta.sum(0),
        )

    diagnosis = nnviz.check(compute_loss)
    assert diagnosis.ok and (diagnosis.model["activation"], diagnosis.model["output"]) == ("relu", "softmax")


def test_check_supports_single_output():
    def compute_binary(W1, b1, W2, b2, X, Y):
        assert Y.shape == (1, X.shape[1]) and len(W2) == 1
        return create_column_function("tanh")(W1, b1, W2, b2, X, Y)

    assert nnviz.check(compute_binary)


def test_check_supports_logistic_regression_with_data_first():
    def compute_gradient(X, y, w, b):
        error = sigmoid(X @ w + b) - y
        return error.mean(), X.T @ error / len(X)

    assert nnviz.check(compute_gradient)


@pytest.mark.parametrize("model", FUNCTION_COMBINATIONS, ids=lambda model: "-".join(model.values()))
def test_correct_function_is_accepted_for_each_model(model):
    diagnosis = nnviz.check(create_theta_function(model))
    assert diagnosis.ok and diagnosis.model == model


def test_correct_tanh_gradient_without_cost_is_accepted():
    function = create_theta_function({"activation": "tanh"})
    assert nnviz.check(lambda Theta1, Theta2, X, y, lam: function(Theta1, Theta2, X, y, lam)[1])


@pytest.mark.parametrize("has_cost", [True, False])
@pytest.mark.parametrize("lam", [0, 3])
def test_unknown_activation_is_inconclusive(has_cost, lam):
    def compute_softplus(Theta1, Theta2, X, y, lam):
        m, Y, a1 = len(X), np.eye(3)[y - 1], np.insert(X, 0, 1, axis=1)
        a2 = np.insert(np.log1p(np.exp(a1 @ Theta1.T)), 0, 1, axis=1)
        h = sigmoid(a2 @ Theta2.T)
        P1, P2 = (np.insert(theta[:, 1:], 0, 0, axis=1) for theta in (Theta1, Theta2))
        J = -np.sum(Y * np.log(h) + (1 - Y) * np.log(1 - h)) + lam / 2 * (np.sum(P1**2) + np.sum(P2**2))
        delta2 = (h - Y) @ Theta2[:, 1:] * sigmoid(a1 @ Theta1.T)
        D = [(delta2.T @ a1 + lam * P1) / m, ((h - Y).T @ a2 + lam * P2) / m]
        return (J / m, D) if has_cost else D

    diagnosis = nnviz.check(compute_softplus, lam=lam)
    assert (diagnosis.verdict, diagnosis.mistakes) == ("inconclusive", [])


@pytest.mark.parametrize("factor", [0, 7, np.nan])
def test_gradient_inconsistent_with_returned_cost_is_wrong(factor):
    def compute_scaled(W1, b1, W2, b2, X, Y):
        J, dW1, *other_gradients = create_column_function("tanh")(W1, b1, W2, b2, X, Y)
        return J, factor * dW1, *other_gradients

    diagnosis = nnviz.check(compute_scaled)
    assert diagnosis.verdict == "wrong" and diagnosis.values["dW1"] == "wrong"


def test_unimplemented_function_is_wrong():
    assert nnviz.check(lambda Theta1, Theta2, X, y, lam: (0, 0 * Theta1, 0 * Theta2)).verdict == "wrong"


def test_exception_is_not_attributed_to_function_line():
    def compute_fixed_size(W1, b1, W2, b2, X, Y):
        return W1 @ X.reshape(784, -1)

    with pytest.raises(nnviz.InputError, match="pass network, X and y") as exception_info:
        nnviz.check(compute_fixed_size)
    assert "line to fix" not in str(exception_info.value)
