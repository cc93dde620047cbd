"""The text form of a list of hidden layers, as in `--layers conv:8x5,relu,maxpool:2,dense:32,tanh`."""

import re
from collections.abc import Iterable

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.activations import HIDDEN_ACTIVATIONS, get_leaky_slope
from nnviz.nn.layers import (
    AveragePooling,
    BatchNormalization,
    Convolution,
    Dense,
    Dropout,
    Layer,
    MaxPooling,
    Pooling,
    Window,
)

_COUNT = r"0*([1-9][0-9]{0,8})"
_SIZE = rf"{_COUNT}(?:x{_COUNT})?"
_OPTIONS = r"((?::(?:stride=0*[1-9][0-9]{0,3}|pad(?:ding)?=(?:[0-9]{1,4}|same)))*)"


def parse_layers(text: str, default_activation: str | None = None) -> list[Layer]:
    """Parse `text`. An activation applies to the layer before it.

    A dense or convolutional layer with no activation before the next such layer gets `default_activation`,
    after its batch normalization if it has one. The default is sigmoid, or ReLU for a convolution.
    """
    layers: list[Layer] = []
    explicit_indices: set[int] = set()
    normalized_text = re.sub(r"\s*([:=])\s*", r"\1", text.lower().replace("×", "x").replace("_", "-"))
    for token in re.findall(r"[^\s,;]+", normalized_text):
        is_activation = token in HIDDEN_ACTIVATIONS or get_leaky_slope(token)
        if is_activation and layers and len(layers) - 1 not in explicit_indices:
            layers[-1] = layers[-1].with_activation(token)
            explicit_indices.add(len(layers) - 1)
        else:
            layers.append(_parse_layer(token))
    starts = [index for index, layer in enumerate(layers) if layer.has_weights]
    for start, end in zip(starts, [*starts[1:], len(layers)]):
        if explicit_indices.isdisjoint(range(start, end)):
            index = start + (start + 1 < end and isinstance(layers[start + 1], BatchNormalization))
            activation = default_activation or ("sigmoid" if isinstance(layers[start], Dense) else "relu")
            layers[index] = layers[index].with_activation(activation)
    return layers


def _parse_layer(token: str) -> Layer:
    if match := re.fullmatch(rf"(?:dense:)?{_COUNT}", token):
        return Dense(int(match[1]), "linear")
    if match := re.fullmatch(rf"conv:{_COUNT}x{_SIZE}{_OPTIONS}", token):
        return Convolution(int(match[1]), _parse_window(*match.groups()[1:], is_tiled=False), "linear")
    if match := re.fullmatch(rf"(max|avg)pool(?::{_SIZE})?{_OPTIONS}", token):
        window = _parse_window(*match.groups()[1:], is_tiled=True)
        return MaxPooling(window) if match[1] == "max" else AveragePooling(window)
    if match := re.fullmatch(r"dropout:([0-9]*\.?[0-9]+)", token):
        return Dropout(float(match[1]))
    if token == "batchnorm":
        return BatchNormalization()
    raise InputError(
        _(
            "--layers has an unexpected “{token}”. List the hidden layers, such as dense:8, conv:8x5 "
            "(8 filters of 5×5), conv:8x3:stride=2:pad=1, maxpool:2, avgpool:2, dropout:0.2 or batchnorm, "
            "each followed by at most one of: {activations}."
        ).format(token=token[:40], activations=", ".join(HIDDEN_ACTIVATIONS))
    )


def _parse_window(height: str | None, width: str | None, option_text: str, *, is_tiled: bool) -> Window:
    size = int(height or 2), int(width or height or 2)
    options = dict(re.findall(r":(stride|pad)\w*=(\w+)", option_text))
    stride = (int(options["stride"]),) * 2 if "stride" in options else size if is_tiled else (1, 1)
    padding = options.get("pad", "0")
    if padding == "same":
        return Window(size, stride, (((size[0] - 1) // 2, size[0] // 2), ((size[1] - 1) // 2, size[1] // 2)))
    return Window(size, stride, ((int(padding),) * 2,) * 2)


def format_layers(layers: Iterable[Layer]) -> str:
    """Describe `layers` in the syntax of `parse_layers`, extended where an imported layer needs it."""
    tokens = []
    for layer in layers:
        match layer:
            case Dense():
                tokens.append(f"dense:{layer.unit_count}")
            case Convolution():
                tokens.append(f"conv:{layer.filter_count}x{_format_window(layer.window, (1, 1))}")
            case Pooling():
                name = "maxpool" if isinstance(layer, MaxPooling) else "avgpool"
                tokens.append(f"{name}:{_format_window(layer.window, layer.window.size)}")
            case Dropout():
                tokens.append(f"dropout:{layer.rate:g}")
            case BatchNormalization():
                tokens.append("batchnorm")
        if layer.activation != "linear":
            tokens.append(layer.activation)
    return ",".join(tokens)


def _format_window(window: Window, default_stride: tuple[int, int]) -> str:
    def format_values(*values: int) -> str:
        return "x".join(map(str, values if len(set(values)) > 1 else values[:1]))

    stride = f":stride={format_values(*window.stride)}" if window.stride != default_stride else ""
    padding = f":pad={format_values(*window.padding[0], *window.padding[1])}" if window.has_padding else ""
    return format_values(*window.size) + stride + padding
