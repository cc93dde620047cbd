"""The stored form of a network's layers. A field name here is a key in users' files."""

from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec

from nnviz.arrays import Array
from nnviz.limits import MAX_TOTAL_LAYERS
from nnviz.nn.architecture import Architecture
from nnviz.nn.layers import (
    ActivationLayer,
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
from nnviz.nn.network import Network

_LayerType = Literal["dense", "conv", "maxpool", "avgpool", "dropout", "batchnorm", "activation"]
_Count = Annotated[int, msgspec.Meta(ge=1)]


class WindowRecord(msgspec.Struct, forbid_unknown_fields=True):
    size: tuple[int, int]
    stride: tuple[int, int]
    padding: tuple[tuple[int, int], tuple[int, int]]


class LayerRecord(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """The number of units or filters is the row count of the layer's matrix."""

    type: _LayerType
    activation: str
    window: WindowRecord | None = None
    counts_padding: bool = True
    rate: float | None = None
    epsilon: float | None = None
    momentum: float | None = None
    statistics: list[tuple[float, float]] | None = None  # each channel's running mean and variance

    @staticmethod
    def from_layer(layer: Layer, statistics: Array | None) -> LayerRecord:
        record = LayerRecord(_TYPE_NAMES[type(layer)], layer.activation)
        if isinstance(layer, Convolution | Pooling):
            record.window = WindowRecord(layer.window.size, layer.window.stride, layer.window.padding)
        if isinstance(layer, AveragePooling):
            record.counts_padding = layer.counts_padding
        if isinstance(layer, Dropout):
            record.rate = layer.rate
        if isinstance(layer, BatchNormalization) and statistics is not None:
            record.epsilon, record.momentum = layer.epsilon, layer.momentum
            record.statistics = statistics.tolist()
        return record

    def to_layer(self, row_count: int) -> Layer:
        window = self.window and Window(self.window.size, self.window.stride, self.window.padding)
        match self.type:
            case "dense":
                return Dense(row_count, self.activation)
            case "conv" if window:
                return Convolution(row_count, window, self.activation)
            case "maxpool" if window:
                return MaxPooling(window, self.activation)
            case "avgpool" if window:
                return AveragePooling(window, self.activation, self.counts_padding)
            case "dropout" if self.rate is not None:
                return Dropout(self.rate, self.activation)
            case "batchnorm" if self.epsilon is not None and self.momentum is not None:
                return BatchNormalization(self.activation, self.epsilon, self.momentum)
            case "activation":
                return ActivationLayer(self.activation)
        raise ValueError(f"a layer of type {self.type} lacks one of its keys")


_TYPE_NAMES: dict[type[Layer], _LayerType] = {
    Dense: "dense",
    Convolution: "conv",
    MaxPooling: "maxpool",
    AveragePooling: "avgpool",
    Dropout: "dropout",
    BatchNormalization: "batchnorm",
    ActivationLayer: "activation",
}
_TYPES_WITH_MATRIX = ("dense", "conv", "batchnorm")


class ArchitectureRecord(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """A network without its matrices, whose shapes give the layers' sizes."""

    layers: Annotated[list[LayerRecord], msgspec.Meta(min_length=1, max_length=MAX_TOTAL_LAYERS)]
    default_activation: str
    cost: str
    input_shape: Annotated[list[_Count], msgspec.Meta(min_length=1, max_length=3)] | None = None

    @staticmethod
    def from_network(network: Network) -> ArchitectureRecord:
        architecture, statistics = network.architecture, network.statistics
        return ArchitectureRecord(
            layers=[
                LayerRecord.from_layer(layer, statistics.get(l)) for l, layer in enumerate(network.layers, 1)
            ],
            default_activation=architecture.default_activation,
            cost=architecture.loss,
            input_shape=None if architecture.is_dense else list(architecture.input_shape),
        )

    def to_network(self, matrices: Iterable[Array]) -> Network:
        thetas = list(matrices)
        indices = [index for index, layer in enumerate(self.layers) if layer.type in _TYPES_WITH_MATRIX]
        if len(indices) != len(thetas) or not thetas:
            raise ValueError(f"{len(indices)} layers for {len(thetas)} matrices")
        if self.input_shape is None and all(layer.type == "dense" for layer in self.layers):
            *activations, output = (layer.activation for layer in self.layers)
            return Network(thetas, activations or self.default_activation, output, self.cost)
        if self.input_shape is None or len(self.input_shape) == 2:
            raise ValueError(f"input_shape={self.input_shape} is neither [n] nor [channels, height, width]")
        row_counts = dict(zip(indices, map(len, thetas)))
        layers = tuple(layer.to_layer(row_counts.get(index, 0)) for index, layer in enumerate(self.layers))
        architecture = Architecture(tuple(self.input_shape), layers, self.cost, self.default_activation)
        statistics = [layer.statistics or [] for layer in self.layers if layer.type == "batchnorm"]
        return Network.from_architecture(architecture, thetas, statistics)
