"""Translate the configuration of a Keras model to calls of `NetworkBuilder`. Keras is never imported."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.models.builder import NetworkBuilder
from nnviz.io.models.imported import (
    ImportedModel,
    UnsupportedError,
    create_unsupported_error,
    require_options,
    translate_model_errors,
)
from nnviz.io.models.windows import create_same_window, to_pair
from nnviz.nn.layers import Window
from nnviz.text.matching import format_list

type Config = dict[str, Any]

_CONTAINERS = ("Sequential", "Functional", "Model")
_REGRESSION_LOSS = re.compile(
    r"\b(?:mse|mae|mape|msle)\b|mean_?(?:squared|absolute)|huber|log_?cosh", re.IGNORECASE
)
_IDENTITY_LAYERS = (  # in inference
    *("InputLayer", "Identity", "ActivityRegularization", "GaussianNoise", "GaussianDropout"),
    *(
        "RandomFlip",
        "RandomRotation",
        "RandomTranslation",
        "RandomZoom",
        "RandomContrast",
        "RandomBrightness",
    ),
)


class LayerKey(NamedTuple):
    name: str
    group_name: str  # in a .keras file: the class in snake case, numbered within its model, as in conv2d_1


# Takes the keys of a layer's enclosing models and its own, and the names of its variables in order.
type WeightReader = Callable[[Sequence[LayerKey], Sequence[str]], list[Array]]


@dataclass(frozen=True)
class _Layer:
    class_name: str
    config: Config
    keys: tuple[LayerKey, ...]
    weight_reader: WeightReader

    def read_weights(self, **is_present: bool) -> dict[str, Array]:
        names = [name for name in is_present if is_present[name]]
        return dict(zip(names, self.weight_reader(self.keys, names), strict=True))

    @property
    def channels_last(self) -> bool:
        return self.config.get("data_format") != "channels_first"


def convert_keras(
    model: Config, loss: object, weight_reader: WeightReader, *, separates_scaling: bool = True
) -> ImportedModel:
    """Convert `model`, which has Keras's keys `class_name` and `config`. `loss` is the compiled loss."""
    with translate_model_errors("Keras"):
        if model["class_name"] not in _CONTAINERS:
            raise create_unsupported_error(model["class_name"])
        layers = list(_iterate_layers(model, (), weight_reader))
        supported = {*_LAYER_TRANSLATORS, *_IDENTITY_LAYERS}
        if names := [layer.class_name for layer in layers if layer.class_name not in supported]:
            raise create_unsupported_error(format_list(dict.fromkeys(names)))
        builder = NetworkBuilder(
            _find_input_shape(model, layers[0].config),
            channels_last=all(layer.channels_last for layer in layers),
            separates_scaling=separates_scaling,
        )
        for layer in layers:
            if layer.class_name not in _IDENTITY_LAYERS:
                with translate_model_errors(layer.class_name):
                    _LAYER_TRANSLATORS[layer.class_name](builder, layer)
        imported = builder.build_model()
    if _REGRESSION_LOSS.search(json.dumps(loss, default=str)):
        imported.network.may_output_logits = False
    return imported


def _list_layer_records(model: Config) -> list[Config]:
    config = model["config"]
    return list(config if isinstance(config, list) else config["layers"])  # a list before Keras 2.2


def _iterate_layers(
    model: Config, keys: tuple[LayerKey, ...], weight_reader: WeightReader
) -> Iterator[_Layer]:
    records, counts = _list_layer_records(model), Counter[str]()
    for record in records:
        class_name, config = record["class_name"], record["config"]
        group_name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", class_name).lower()
        key = LayerKey(config["name"], f"{group_name}_{counts[class_name]}".removesuffix("_0"))
        counts[class_name] += 1
        if class_name in _CONTAINERS:
            yield from _iterate_layers(record, (*keys, key), weight_reader)
        else:
            module = record.get("module", "keras") or "__main__"
            is_builtin = re.match(r"(?:tf_|tensorflow\.)?keras\b", module)
            full_name = class_name if is_builtin else f"{module}.{class_name}"
            yield _Layer(full_name, config, (*keys, key), weight_reader)
    if model["class_name"] != "Sequential":
        _check_sequential(model["config"], records)


def _check_sequential(config: Config, records: list[Config]) -> None:
    """Check that each layer of a functional model takes only the output of the one before it."""
    names = [record["config"]["name"] for record in records]
    references = [*(record["inbound_nodes"] for record in records[1:]), config["output_layers"]]
    for index, reference in enumerate(references):
        if list(_iterate_source_names(reference)) != [names[index]]:
            record = records[min(index + 1, len(records) - 1)]
            raise create_unsupported_error(f"{record['class_name']}: {_('a branch or a skip connection')}")


def _iterate_source_names(value: Any) -> Iterator[str]:
    """Yield the layer name of every reference [name, node index, tensor index, …] in `value`."""
    if isinstance(value, list | tuple) and len(value) > 2 and isinstance(value[0], str):
        yield value[0]
    elif isinstance(value, list | tuple | dict):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _iterate_source_names(child)


def _find_input_shape(model: Config, first_config: Config) -> tuple[int, ...]:
    shape = (
        first_config.get("batch_shape")
        or first_config.get("batch_input_shape")
        or model["config"].get("build_input_shape")
        or model.get("build_config", {}).get("input_shape")
        or [None, None]
    )
    if None in shape[1:]:
        raise InputError(
            _(
                "The model’s input has the shape {shape}. Export it with a batch axis first, and a fixed "
                "size for every other axis."
            ).format(shape=[size or "?" for size in shape])
        )
    return tuple(map(int, shape[1:]))


def _add_activation(builder: NetworkBuilder, layer: _Layer) -> None:
    match activation := layer.config.get("activation") or "linear":
        case "linear" | "relu" | "sigmoid" | "tanh":
            builder.add_activation(activation)
        case "softmax" | "log_softmax":
            builder.add_softmax(-1)
        case "leaky_relu":
            builder.add_leaky_relu(0.2)
        case {"class_name": "LeakyReLU" | "ReLU" as class_name, "config": config}:
            _add_rectifier(builder, _Layer(class_name, config, (), layer.weight_reader))
        case {"class_name": "function", "config": name} | {"class_name": name} | name:
            raise UnsupportedError(f"activation={name}")


def _add_rectifier(builder: NetworkBuilder, layer: _Layer) -> None:
    require_options(layer.config, max_value=(None,), threshold=(0,))
    builder.add_leaky_relu(float(layer.config.get("negative_slope") or layer.config.get("alpha") or 0))


def _read_kernel_and_bias(layer: _Layer) -> tuple[Array, Array | float]:
    require_options(layer.config, lora_rank=(None,), quantization_config=(None,), groups=(1,))
    weights = layer.read_weights(kernel=True, bias=layer.config.get("use_bias", True))
    return weights["kernel"], weights.get("bias", 0.0)


def _add_dense(builder: NetworkBuilder, layer: _Layer) -> None:
    kernel, bias = _read_kernel_and_bias(layer)
    builder.add_dense(kernel.T, bias)
    _add_activation(builder, layer)


def _add_window_layer(builder: NetworkBuilder, layer: _Layer) -> None:
    """Translate convolution or pooling, for which `builder` needs the channels first."""
    config, is_max = layer.config, "Max" in layer.class_name
    if layer.channels_last:
        builder.add_transpose((2, 0, 1))
    if layer.class_name.startswith("Global"):
        builder.add_global_pooling(is_max=is_max)
    else:
        require_options(config, dilation_rate=([1, 1], (1, 1)), padding=("valid", "same"))
        size = to_pair(config.get("kernel_size") or config["pool_size"])
        stride = to_pair(config["strides"] or size)
        is_same = config["padding"] == "same"
        window = create_same_window(builder.shape, size, stride) if is_same else Window(size, stride)
        if layer.class_name == "Conv2D":
            kernel, bias = _read_kernel_and_bias(layer)
            builder.add_convolution(kernel.transpose(3, 2, 0, 1), bias, window)
        else:
            builder.add_pooling(window, is_max=is_max)
    if layer.channels_last:
        builder.add_transpose((1, 2, 0))
    if layer.class_name.startswith("Global") and not config.get("keepdims"):
        builder.add_reshape((-1,))
    _add_activation(builder, layer)


def _add_flatten(builder: NetworkBuilder, layer: _Layer) -> None:
    if not layer.channels_last:  # Keras flattens in channels-last order for both data formats
        builder.add_transpose((*range(1, len(builder.shape)), 0))
    builder.add_reshape((-1,))


def _add_padding(builder: NetworkBuilder, layer: _Layer) -> None:
    padding = list(map(to_pair, layer.config["padding"]))
    builder.add_padding([*padding, (0, 0)] if layer.channels_last else [(0, 0), *padding])


def _get_example_axis(builder: NetworkBuilder, layer: _Layer) -> int:
    axes = np.ravel(layer.config.get("axis", -1)).tolist()
    if len(axes) != 1 or not axes[0] % (len(builder.shape) + 1):
        raise UnsupportedError(f"axis={axes}")
    return int(axes[0] % (len(builder.shape) + 1) - 1)


def _add_batch_normalization(builder: NetworkBuilder, layer: _Layer) -> None:
    config = layer.config
    weights = layer.read_weights(
        gamma=config["scale"], beta=config["center"], moving_mean=True, moving_variance=True
    )
    parameters = np.broadcast_arrays(
        weights.get("gamma", 1.0),
        weights.get("beta", 0.0),
        weights["moving_mean"],
        weights["moving_variance"],
    )
    axis = _get_example_axis(builder, layer)
    builder.add_batch_normalization(np.array(parameters), axis, config["epsilon"], config["momentum"])


def _add_normalization(builder: NetworkBuilder, layer: _Layer) -> None:
    config = layer.config
    require_options(config, invert=(False,))
    values = (
        config if config.get("mean") is not None else layer.read_weights(mean=True, variance=True, count=True)
    )
    axis = _get_example_axis(builder, layer) if config["axis"] else 0
    shape = [-1 if k == axis else 1 for k in range(len(builder.shape))]
    mean, variance = (np.array(values[name], float).reshape(shape) for name in ("mean", "variance"))
    deviation = np.maximum(np.sqrt(variance), 1e-7)
    builder.add_affine(1 / deviation, -mean / deviation)


def _add_dropout(builder: NetworkBuilder, layer: _Layer) -> None:
    builder.add_dropout(layer.config["rate"])


_LAYER_TRANSLATORS: dict[str, Callable[[NetworkBuilder, _Layer], None]] = {
    "Dense": _add_dense,
    "Conv2D": _add_window_layer,
    "MaxPooling2D": _add_window_layer,
    "AveragePooling2D": _add_window_layer,
    "GlobalMaxPooling2D": _add_window_layer,
    "GlobalAveragePooling2D": _add_window_layer,
    "ZeroPadding2D": _add_padding,
    "BatchNormalization": _add_batch_normalization,
    "Normalization": _add_normalization,
    "Rescaling": lambda builder, layer: builder.add_affine(layer.config["scale"], layer.config["offset"]),
    "Dropout": _add_dropout,
    "SpatialDropout2D": _add_dropout,
    "Flatten": _add_flatten,
    "Reshape": lambda builder, layer: builder.add_reshape(tuple(layer.config["target_shape"])),
    "Permute": lambda builder, layer: builder.add_transpose(tuple(axis - 1 for axis in layer.config["dims"])),
    "Activation": _add_activation,
    "ReLU": _add_rectifier,
    "LeakyReLU": _add_rectifier,
    "Softmax": lambda builder, layer: builder.add_softmax(_get_example_axis(builder, layer)),
}
