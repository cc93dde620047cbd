"""Reference backpropagation as scalar loops over one example at a time, independent of nnviz."""

import math

import numpy as np

ACTIVATIONS = {
    "sigmoid": lambda z: 1 / (1 + math.exp(-z)),
    "tanh": math.tanh,
    "relu": lambda z: max(z, 0.0),
    "leaky-relu": lambda z: z if z > 0 else 0.01 * z,
    "linear": lambda z: z,
}
DERIVATIVES = {
    "sigmoid": lambda z: math.exp(-z) / (1 + math.exp(-z)) ** 2,
    "tanh": lambda z: 1 / math.cosh(z) ** 2,
    "relu": lambda z: float(z > 0),
    "leaky-relu": lambda z: 1.0 if z > 0 else 0.01,
    "linear": lambda z: 1.0,
}


def get_activation(activation, l):
    """Return the name for hidden layer `l`, given one name for all hidden layers or one for each."""
    return activation if isinstance(activation, str) else activation[l - 2]


def trace_example(thetas, x, y, activation="sigmoid", output="sigmoid", cost="cross-entropy"):
    """Return the cost J and the intermediate values, keyed by layer, for the example (`x`, `y`).

    `a[l][0]` is the bias unit, except in layer L. `added[l]` is the example's contribution to Δ⁽ˡ⁾.
    """
    L = len(thetas) + 1
    a, z, weighted_delta, derivative, delta = {1: [1.0, *x]}, {}, {}, {}, {}
    for l in range(2, L + 1):
        z[l] = [sum(w * v for w, v in zip(row, a[l - 1])) for row in thetas[l - 2]]
        if l < L:
            a[l] = [1.0, *map(ACTIVATIONS[get_activation(activation, l)], z[l])]
    output_indices = range(len(y))
    if output == "softmax":
        h = [math.exp(v) / sum(map(math.exp, z[L])) for v in z[L]]
        jacobian = [[h[k] * ((j == k) - h[j]) for k in output_indices] for j in output_indices]
    else:
        h = [ACTIVATIONS[output](v) for v in z[L]]
        jacobian = [[(j == k) * DERIVATIVES[output](z[L][j]) for k in output_indices] for j in output_indices]
    a[L] = h
    if cost == "squared":
        J, dJ_dh = sum((p - t) ** 2 for p, t in zip(h, y)) / 2, [p - t for p, t in zip(h, y)]
    elif output == "softmax":
        J, dJ_dh = -sum(t * math.log(p) for p, t in zip(h, y)), [-t / p for p, t in zip(h, y)]
    else:
        J = -sum(t * math.log(p) + (1 - t) * math.log(1 - p) for p, t in zip(h, y))
        dJ_dh = [-t / p + (1 - t) / (1 - p) for p, t in zip(h, y)]
    delta[L] = [sum(d * e for d, e in zip(row, dJ_dh)) for row in jacobian]
    for l in range(L - 1, 1, -1):
        weighted_delta[l] = [
            sum(row[i] * d for row, d in zip(thetas[l - 1], delta[l + 1])) for i in range(len(a[l]))
        ]
        derivative[l] = [DERIVATIVES[get_activation(activation, l)](v) for v in z[l]]
        delta[l] = [b * s for b, s in zip(weighted_delta[l][1:], derivative[l])]
    contributions = {l: np.array([[d * v for v in a[l]] for d in delta[l + 1]]) for l in range(1, L)}
    return {
        "z": z,
        "a": a,
        "J": J,
        "back": weighted_delta,
        "slope": derivative,
        "delta": delta,
        "added": contributions,
    }


def compute_cost_and_gradient(thetas, X, Y, lam=0.0, penalty="l2", **functions):
    """Return the regularized cost J and the gradient D, a list of matrices shaped like `thetas`."""
    m = len(X)
    traces = [trace_example(thetas, x, y, **functions) for x, y in zip(X, Y)]
    J = sum(trace["J"] for trace in traces) / m
    D = [sum(trace["added"][l] for trace in traces) / m for l in range(1, len(thetas) + 1)]
    for theta, gradient in zip(thetas, D):
        for (j, i), w in np.ndenumerate(theta):
            if i > 0:
                J += lam / m * (abs(w) if penalty == "l1" else w * w / 2)
                gradient[j, i] += lam / m * (np.sign(w) if penalty == "l1" else w)
    return J, D
