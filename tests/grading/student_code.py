"""A student's implementation of backpropagation with optional mistakes, independent of nnviz."""

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def compute_sigmoid_derivative(z):
    return sigmoid(z) * (1 - sigmoid(z))


def compute_cost_and_gradient(thetas, X, Y, lam, *mistakes):
    """Return the cost J and the list of gradient matrices D, computed with the named `mistakes`."""
    m, a, zs, inputs = len(X), X, [], []
    for theta in thetas:
        inputs.append(np.column_stack([np.ones(m), a]))
        zs.append(inputs[-1] @ theta.T)
        a = sigmoid(zs[-1])
    delta, D = Y - a if "sign-flipped" in mistakes else a - Y, []
    if "extra-output-derivative" in mistakes:
        delta = delta * compute_sigmoid_derivative(zs[-1])
    for l in reversed(range(len(thetas))):
        penalty = thetas[l] * (0 if "no-regularization" in mistakes else lam)
        if "bias-regularized" not in mistakes:
            penalty[:, 0] = 0
        Delta = delta.T @ inputs[l] / (1 if "not-divided-by-m" in mistakes else m)
        D.insert(0, Delta + penalty / (1 if "lambda-not-divided-by-m" in mistakes else m))
        propagated_error = delta @ thetas[l]
        delta = (
            propagated_error[:, :-1] if "wrong-bias-entry-dropped" in mistakes else propagated_error[:, 1:]
        )
        if l and "missing-hidden-derivative" not in mistakes:
            delta = delta * compute_sigmoid_derivative(
                sigmoid(zs[l - 1]) if "derivative-of-a" in mistakes else zs[l - 1]
            )
    return compute_cost(thetas, a, Y, lam, mistakes), D


def compute_cost(thetas, h, Y, lam, mistakes):
    m, log = len(h), np.log10 if "cost-log10" in mistakes else np.log
    total = np.sum(Y * log(h) + (1 - Y) * log(1 - h)) * (1 if "cost-sign-flipped" in mistakes else -1)
    squares = sum(
        np.sum(theta[:, 0 if "cost-bias-regularized" in mistakes else 1 :] ** 2) for theta in thetas
    )
    penalty = 0 if "cost-no-regularization" in mistakes else lam * squares
    penalty /= 1 if "cost-penalty-not-halved" in mistakes else 2
    penalty /= 1 if "cost-lambda-not-divided-by-m" in mistakes else m
    return total / (1 if "cost-not-divided-by-m" in mistakes else m) + penalty


def unroll_matrices(matrices, order="F"):
    return np.concatenate([matrix.ravel(order) for matrix in matrices])
