"""Networks from scikit-learn, PyTorch and Keras, read without importing them."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.models.imported import create_unsupported_error, translate_model_errors
from nnviz.nn.network import Network

_SKLEARN_ACTIVATIONS = {"logistic": "sigmoid", "identity": "linear"}


def from_sklearn(model: Any) -> Network:
    """Convert a fitted MLPClassifier or MLPRegressor, alone or at the end of a Pipeline of scalers.

    The network keeps the class names and the input names. A Pipeline's scaling is folded into Θ⁽¹⁾.
    """
    input_names = tuple(map(str, getattr(model, "feature_names_in_", ())))
    *scalers, model = [step for _name, step in getattr(model, "steps", [("", model)])]
    if not all(hasattr(model, name) for name in ("coefs_", "intercepts_", "activation", "out_activation_")):
        raise InputError(
            _(
                "This {kind} is not a fitted MLPClassifier or MLPRegressor. Pass one, after calling fit."
            ).format(kind=type(model).__name__)
        )
    thetas = [np.column_stack([bias, weights.T]) for weights, bias in zip(model.coefs_, model.intercepts_)]
    for scaler in reversed(scalers):
        thetas[0] = _fold_scaler(scaler, thetas[0])
    activation, output = (
        _SKLEARN_ACTIVATIONS.get(name, name) for name in (model.activation, model.out_activation_)
    )
    is_single_label = output == "softmax" or (output == "sigmoid" and len(thetas[-1]) == 1)
    classes = model.classes_.tolist() if is_single_label and len(model.classes_) > 1 else ()
    network = Network(thetas, activation, output, classes=classes)
    network.input_names = input_names
    return network


def _fold_scaler(scaler: Any, theta: Array) -> Array:
    """Return the Θ that acts on x as `theta` acts on scaler.transform(x) = slope · x + intercept."""
    match type(scaler).__name__:
        case "StandardScaler":
            slope = 1 / scaler.scale_ if scaler.with_std else 1.0
            intercept = -slope * scaler.mean_ if scaler.with_mean else 0.0
        case "MinMaxScaler" if not scaler.clip:
            slope, intercept = scaler.scale_, scaler.min_
        case class_name:
            raise InputError(
                _(
                    "nnviz cannot represent the Pipeline step “{kind}”; it takes StandardScaler and "
                    "MinMaxScaler. Pass the last step alone, with inputs that are already transformed."
                ).format(kind=class_name)
            )
    return np.column_stack([theta[:, 0] + (theta[:, 1:] * intercept).sum(axis=1), theta[:, 1:] * slope])


def from_torch(sequential: Any, input_shape: Sequence[int] | None = None) -> Network:
    """Convert a Sequential. `input_shape` is that of one example; by default it follows the data.

    With no activation at the end the output is linear, as in PyTorch, until the network is given class
    labels: then the outputs are logits, and it gains the softmax or sigmoid and the cross-entropy.
    LogSoftmax becomes softmax. Labels count from 0.
    """
    from nnviz.io.models.torch_modules import convert_torch

    return _add_class_numbers(convert_torch(sequential, input_shape))


def from_keras(model: Any) -> Network:
    """Convert a built Sequential, or a functional model without branches. It takes X as `model` does.

    Rescaling and Normalization become part of the weights. Outputs and labels are as in `from_torch`.
    """
    from nnviz.io.models.keras_layers import LayerKey, convert_keras

    def read_weights(keys: Sequence[LayerKey], names: Sequence[str]) -> list[Array]:
        layer = reduce(lambda parent, key: parent.get_layer(key.name), keys, model)
        return list(layer.get_weights())

    if not (hasattr(model, "get_layer") and getattr(model, "built", False)):
        raise InputError(
            _("This {kind} is not a built Keras model. Pass one, after calling build or fit.").format(
                kind=type(model).__name__
            )
        )
    with translate_model_errors(type(model).__name__):
        record = {"class_name": type(model).__name__, "config": model.get_config()}
    imported = convert_keras(record, getattr(model, "loss", None), read_weights, separates_scaling=False)
    network, shape = imported.network, imported.image_shape
    if shape and shape.channels_last and network.architecture.is_dense:  # it takes flattened images
        first, *others = network.theta.values()
        weights = np.moveaxis(shape.to_tensors(first[:, 1:]), 1, -1).reshape(len(first), -1)
        network = network.with_matrices([np.column_stack([first[:, 0], weights]), *others])
    elif shape and shape.channels_last:
        if shape.channels > 1 and len(model.input_shape) != 4:
            raise create_unsupported_error(f"Reshape: target_shape=(…, {shape.channels})")
        network.channels_last = True
    return _add_class_numbers(network)


def _add_class_numbers(network: Network) -> Network:
    is_softmax = network.architecture.output == "softmax"
    return network.with_classes(range(network.sizes[-1])) if is_softmax else network
