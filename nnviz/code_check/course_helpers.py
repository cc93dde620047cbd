"""Replacements for the helper modules that the courses ship beside their assignments."""

import re
from typing import Any

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.probe import apply_sigmoid, apply_softmax

# The network of the DL Specialization's exercise on gradient checking.
GRADIENT_CHECK_SHAPES = {"W1": (5, 4), "b1": (5, 1), "W2": (3, 5), "b2": (3, 1), "W3": (1, 3), "b3": (1, 1)}


def apply_relu(z: Array) -> Array:
    return np.asarray(np.maximum(z, 0))


def compute_cross_entropy(A: Array, Y: Array) -> float:
    return float(-(Y * np.log(A) + (1 - Y) * np.log(1 - A)).sum() / Y.shape[1])


def compute_affine_forward(x: Array, w: Array, b: Array) -> tuple[Array, Any]:
    return x.reshape(len(x), -1) @ w + b, (x, w, b)


def compute_affine_backward(dout: Array, cache: Any) -> tuple[Array, Array, Array]:
    x, w, _b = cache
    return (dout @ w.T).reshape(x.shape), x.reshape(len(x), -1).T @ dout, dout.sum(axis=0)


def compute_affine_relu_forward(x: Array, w: Array, b: Array) -> tuple[Array, Any]:
    z, cache = compute_affine_forward(x, w, b)
    return apply_relu(z), (cache, z)


def compute_softmax_loss(x: Array, y: Array) -> tuple[float, Array]:
    probabilities, Y = apply_softmax(x), np.eye(x.shape[1])[y]
    return float(-(Y * np.log(probabilities)).sum() / len(x)), (probabilities - Y) / len(x)


def compute_batchnorm_forward(
    x: Array, gamma: Array, beta: Array, bn_param: dict[str, Any]
) -> tuple[Array, Any]:
    """Only the training mode is implemented, which is all that a gradient needs."""
    deviation = np.sqrt(x.var(axis=0) + bn_param.get("eps", 1e-5))
    normalized = (x - x.mean(axis=0)) / deviation
    return gamma * normalized + beta, (normalized, gamma / deviation)


def compute_batchnorm_backward(dout: Array, cache: Any) -> tuple[Array, Array, Array]:
    normalized, scale = cache
    dgamma, dbeta = (dout * normalized).sum(axis=0), dout.sum(axis=0)
    return scale * (dout - (dbeta + normalized * dgamma) / len(dout)), dgamma, dbeta


def compute_dropout_forward(x: Array, dropout_param: dict[str, Any]) -> tuple[Array, Any]:
    draws, p = np.random.default_rng(dropout_param.get("seed")).random(x.shape), dropout_param["p"]
    mask = (draws < p) / p if dropout_param["mode"] == "train" else 1
    return x * mask, (dropout_param, mask)


def split_parameters(vector: Array) -> dict[str, Array]:
    ends = np.cumsum([rows * columns for rows, columns in GRADIENT_CHECK_SHAPES.values()])
    parts = zip(GRADIENT_CHECK_SHAPES.items(), np.split(vector.ravel(), ends))
    return {key: part.reshape(shape) for (key, shape), part in parts}


def join_parameters(arrays: dict[str, Array], prefix: str = "") -> Array:
    return np.concatenate([arrays[prefix + key].reshape(-1, 1) for key in GRADIENT_CHECK_SHAPES])


# A regular expression for a module's name: the functions that it provides.
_HELPERS: dict[str, dict[str, Any]] = {
    r"dnn_(app_)?utils\w*": {
        "sigmoid": lambda Z: (apply_sigmoid(Z), Z),
        "relu": lambda Z: (apply_relu(Z), Z),
        "sigmoid_backward": lambda dA, Z: dA * apply_sigmoid(Z) * apply_sigmoid(-Z),
        "relu_backward": lambda dA, Z: dA * (Z > 0),
    },
    r"(planar|reg|init|gc|opt|lr)_utils\w*|utils|lab_utils\w*": {
        "sigmoid": apply_sigmoid,
        "relu": apply_relu,
    },
    r"(reg|init)_utils\w*": {"compute_cost": compute_cross_entropy, "compute_loss": compute_cross_entropy},
    r"(cs231n[._])?(layers|layer_utils)": {
        "affine_forward": compute_affine_forward,
        "affine_backward": compute_affine_backward,
        "relu_forward": lambda x: (apply_relu(x), x),
        "relu_backward": lambda dout, x: dout * (x > 0),
        "affine_relu_forward": compute_affine_relu_forward,
        "affine_relu_backward": lambda dout, cache: compute_affine_backward(dout * (cache[1] > 0), cache[0]),
        "softmax_loss": compute_softmax_loss,
        "batchnorm_forward": compute_batchnorm_forward,
        "batchnorm_backward": compute_batchnorm_backward,
        "batchnorm_backward_alt": compute_batchnorm_backward,
        "dropout_forward": compute_dropout_forward,
        "dropout_backward": lambda dout, cache: dout * cache[1],
    },
    r"gc_utils\w*": {
        "dictionary_to_vector": lambda parameters: (join_parameters(parameters), list(parameters)),
        "vector_to_dictionary": split_parameters,
        "gradients_to_vector": lambda gradients: join_parameters(gradients, "d"),
    },
    r"past\.builtins": {"xrange": range},
    r"scipy\.special": {"expit": apply_sigmoid},  # importing scipy takes longer than a whole check
}


def get_helpers(module_name: str) -> dict[str, Any]:
    groups = [helpers for pattern, helpers in _HELPERS.items() if re.fullmatch(pattern, module_name)]
    return {name: helper for helpers in groups for name, helper in helpers.items()}
