"""Assemble nnviz layers from the operations of another library's sequential model."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.image_shape import ImageShape
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.models.imported import ImportedModel, UnsupportedError
from nnviz.limits import MAX_COLUMNS, MAX_TOTAL_LAYERS, MAX_VALUES_PER_EXAMPLE
from nnviz.nn import layers
from nnviz.nn.activations import DEFAULT_LEAKY_SLOPE, OUTPUT_ACTIVATIONS, get_leaky_slope
from nnviz.nn.architecture import Architecture, check_layer_count, check_weight_count
from nnviz.nn.layers import Layer, Shape, Window
from nnviz.nn.network import Network

_PADDING = -1  # in `indices`, a zero that the next convolution or pooling must supply


@dataclass
class _Entry:
    layer: Layer
    theta: Array | None = None
    statistics: Array | None = None


class _Affine(NamedTuple):
    """x ↦ `slope` · x + `intercept`, with one entry for each nnviz unit."""

    slope: Array
    intercept: Array


class NetworkBuilder:
    """Each method applies one operation to one example's tensor. Axes do not count the batch.

    `indices` has the shape of that tensor in the source library, and holds the nnviz unit of each entry. So
    reshaping and transposing need no layer: they only permute the columns of the next dense layer.
    A method raises `UnsupportedError` where nnviz has no equivalent, and `ValueError` for invalid shapes.
    """

    def __init__(self, input_shape: Shape, *, channels_last: bool, separates_scaling: bool = True) -> None:
        """`channels_last` is the layout of an image input if no convolution or pooling reveals it.

        With `separates_scaling`, scaling of the inputs becomes preprocessing. Otherwise it becomes weights.
        """
        if min(input_shape, default=1) < 1 or math.prod(input_shape) > MAX_COLUMNS:
            raise InputError(
                _("The model’s input has the shape {shape}, and nnviz takes 1 to {limit:,} values.").format(
                    shape=input_shape, limit=MAX_COLUMNS
                )
            )
        self.indices = np.arange(math.prod(input_shape)).reshape(input_shape)
        self._source_shape, self._channels_last = input_shape, channels_last
        self._separates_scaling = separates_scaling
        self._input_shape: Shape = (self.indices.size,)
        self._shape: Shape = self._input_shape  # of the last nnviz layer
        self._entries: list[_Entry] = []
        self._pending: _Affine | None = None  # applies to the units of the last layer
        self._input_scaling: _Affine | None = None
        self._image_shape: ImageShape | None = None
        self._is_input_bound = False

    @property
    def shape(self) -> Shape:
        return tuple(self.indices.shape)

    def add_reshape(self, shape: Shape) -> None:
        self.indices = self.indices.reshape(shape)

    def add_transpose(self, axes: Shape) -> None:
        self.indices = self.indices.transpose(axes)

    def add_padding(self, padding: list[tuple[int, int]]) -> None:
        if math.prod(size + sum(pair) for size, pair in zip(self.shape, padding)) > MAX_VALUES_PER_EXAMPLE:
            raise UnsupportedError(f"padding={padding}")
        self.indices = np.pad(self.indices, padding, constant_values=_PADDING)

    def add_affine(self, slope: Array | float, intercept: Array | float) -> None:
        """Multiply by `slope`, then add `intercept`. Both are broadcast to the tensor."""
        slope, intercept = self._to_units(slope), self._to_units(intercept)
        previous = self._pending or _Affine(np.ones(1), np.zeros(1))
        self._pending = _Affine(slope * previous.slope, slope * previous.intercept + intercept)
        last = self._entries[-1] if self._entries else None
        affine = self._get_channel_affine()
        if affine and last and last.theta is not None and last.layer.activation == "linear":
            last.theta *= affine.slope[:, None]
            last.theta[:, 0] += affine.intercept
            self._pending = None

    def add_dense(self, weights: Array, bias: Array | float = 0.0) -> None:
        """`weights` is outputs × inputs."""
        if len(self.shape) != 1:
            raise UnsupportedError(
                _("a dense layer on an input of the shape {shape}").format(shape=self.shape)
            )
        if weights.ndim != 2 or weights.shape[1] != self.indices.size:
            raise ValueError(f"weights of shape {weights.shape} for {self.indices.size} inputs")
        self._check_no_padding()
        self._bind_input()
        theta = np.empty((len(weights), 1 + self.indices.size))
        theta[:, 0], theta[:, 1 + self.indices] = bias, weights
        if pending := self._pending:
            theta[:, 0] += theta[:, 1:] @ pending.intercept
            theta[:, 1:] *= pending.slope
            self._pending = None
        self._append_entry(_Entry(layers.Dense(len(theta), "linear"), theta))
        self.indices = np.arange(len(theta))

    def add_convolution(self, kernels: Array, bias: Array | float, window: Window) -> None:
        """`kernels` is filters × C × h × w, and the tensor must be C × H × W."""
        window = self._prepare_window(window)
        if kernels.shape[1:] != (self.shape[0], *window.size):
            raise ValueError(f"kernels of shape {kernels.shape} for {self.shape[0]} channels")
        bias, affine = np.broadcast_to(bias, len(kernels)), self._get_channel_affine()
        if affine and not (window.has_padding and affine.intercept.any()):
            bias = bias + kernels.sum(axis=(2, 3), dtype=float) @ affine.intercept
            kernels, self._pending = kernels * affine.slope[:, None, None], None
        self._flush_affine()
        theta = np.column_stack([bias, kernels.reshape(len(kernels), -1)]).astype(float)
        self._append_maps(_Entry(layers.Convolution(len(kernels), window, "linear"), theta))

    def add_pooling(self, window: Window, *, is_max: bool, counts_padding: bool = False) -> None:
        """The tensor must be C × H × W."""
        padded_window = self._prepare_window(window)
        self._flush_affine()
        if padded_window != window:  # explicit zeros, which count like any other value
            is_nonnegative = bool(self._entries) and self._entries[-1].layer.activation == "relu"
            if not (is_nonnegative if is_max else counts_padding or not window.has_padding):
                raise UnsupportedError(_("zero padding that no convolution follows"))
            counts_padding = True
        counts_padding = counts_padding or not padded_window.has_padding
        layer = (
            layers.MaxPooling(padded_window)
            if is_max
            else layers.AveragePooling(padded_window, counts_padding=counts_padding)
        )
        self._append_maps(_Entry(layer))

    def add_global_pooling(self, *, is_max: bool) -> None:
        _channels, height, width = self.shape
        self.add_pooling(Window((height, width), (height, width)), is_max=is_max)

    def add_batch_normalization(self, parameters: Array, axis: int, epsilon: float, momentum: float) -> None:
        """`parameters` has the rows γ, β, μ and σ², with a column for each index along `axis`."""
        self._bind_input()
        shape = [-1 if k == axis % len(self.shape) else 1 for k in range(len(self.shape))]
        broadcast_parameters = [row.astype(float).reshape(shape) for row in parameters]
        channel_values = [self._to_channels(self._to_units(row)) for row in broadcast_parameters]
        gamma, beta, mean, variance = channel_values
        if gamma is None or beta is None or mean is None or variance is None:
            # After flattening, each position has its own values, so they become part of the next dense layer.
            gamma, beta, mean, variance = broadcast_parameters
            slope = gamma / np.sqrt(variance + epsilon)
            self.add_affine(slope, beta - slope * mean)
            return
        self._flush_affine()
        layer = layers.BatchNormalization(epsilon=epsilon, momentum=momentum)
        self._append_entry(_Entry(layer, np.column_stack([beta, gamma]), np.column_stack([mean, variance])))

    def add_dropout(self, rate: float) -> None:
        if rate:
            self._append_entry(_Entry(layers.Dropout(float(f"{rate:.6g}"))))

    def add_activation(self, name: str) -> None:
        if name == "linear":
            return
        self._check_no_padding()
        self._bind_input()
        self._flush_affine()
        if self._entries and self._entries[-1].layer.activation == "linear":
            self._entries[-1].layer = self._entries[-1].layer.with_activation(name)
        else:
            self._append_entry(_Entry(layers.ActivationLayer(name)))

    def add_leaky_relu(self, slope: float) -> None:
        name = f"leaky-relu:{slope:.7g}"
        if slope and not get_leaky_slope(name):
            raise UnsupportedError(f"slope={slope:g}")
        is_default = get_leaky_slope(name) == DEFAULT_LEAKY_SLOPE
        self.add_activation("leaky-relu" if is_default else name if slope else "relu")

    def add_softmax(self, axis: int) -> None:
        if not -len(self.shape) <= axis < len(self.shape) or self.shape[axis] != self.indices.size:
            raise UnsupportedError(_("a softmax that is not over all outputs"))
        self.add_activation("softmax")

    def build_model(self) -> ImportedModel:
        self._bind_input()
        self._flush_affine()
        if not np.array_equal(self.indices.ravel(), np.arange(math.prod(self._shape))):
            raise UnsupportedError(_("an output of the shape {shape}").format(shape=self.shape))
        has_activation = not self._entries or self._entries[-1].layer.activation not in OUTPUT_ACTIVATIONS
        if has_activation:  # an output such as tanh stays a hidden activation
            self._append_entry(_Entry(layers.ActivationLayer("linear")))
        entries = self._entries
        output = entries[-1].layer.activation
        activations = [entry.layer.activation for entry in entries[:-1] if entry.layer.activation != "linear"]
        architecture = Architecture(
            self._input_shape,
            tuple(entry.layer for entry in entries),
            "squared" if output == "linear" else "cross-entropy",
            activations[-1] if activations else "sigmoid",
        )
        network = Network.from_architecture(
            architecture,
            [entry.theta for entry in entries if entry.theta is not None],
            [entry.statistics for entry in entries if entry.statistics is not None],
        )
        network.may_output_logits = output == "linear" and not has_activation
        n = network.sizes[0]
        slope, intercept = self._input_scaling or (np.ones(n), np.zeros(n))
        return ImportedModel(network, self._image_shape, -intercept / slope + 0.0, 1 / slope)

    def _append_entry(self, entry: _Entry) -> None:
        if self._entries and self._entries[-1].layer.activation == "softmax":
            raise UnsupportedError(_("a layer after the softmax"))
        self._entries.append(entry)
        check_layer_count(len(self._entries), MAX_TOTAL_LAYERS)
        check_weight_count(sum(entry.theta.size for entry in self._entries if entry.theta is not None))
        self._shape = entry.layer.get_output_shape(self._shape)
        if math.prod(self._shape) > MAX_VALUES_PER_EXAMPLE:
            raise UnsupportedError(_("an output of the shape {shape}").format(shape=self._shape))

    def _append_maps(self, entry: _Entry) -> None:
        self._append_entry(entry)
        self.indices = np.arange(math.prod(self._shape)).reshape(self._shape)

    def _check_no_padding(self) -> None:
        if self.indices.size != math.prod(self._shape):
            raise UnsupportedError(_("zero padding that no convolution follows"))

    def _prepare_window(self, window: Window) -> Window:
        """Move explicit padding into `window`, and check that the tensor is the last layer's feature maps."""
        if len(self.shape) != 3:
            raise UnsupportedError(_("a window on an input of the shape {shape}").format(shape=self.shape))
        is_unit = self.indices[0] != _PADDING
        rows, columns = np.flatnonzero(is_unit.any(axis=1)), np.flatnonzero(is_unit.any(axis=0))
        extra = [(found[0], size - 1 - found[-1]) for found, size in zip((rows, columns), self.shape[1:])]
        self.indices = self.indices[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        self._check_no_padding()
        self._bind_input(has_window=True)
        if self.shape != self._shape or (self.indices.ravel() != np.arange(self.indices.size)).any():
            raise UnsupportedError(_("feature maps that were reshaped or transposed"))
        (top, bottom), (left, right) = np.add(window.padding, extra).tolist()
        return Window(window.size, window.stride, ((top, bottom), (left, right)))

    def _bind_input(self, *, has_window: bool = False) -> None:
        """Before the first layer, choose the image shape and renumber the units in (C, H, W) order."""
        if self._is_input_bound:
            return
        self._is_input_bound, source_shape = True, self._source_shape
        if has_window:
            is_in_order = (self.indices.ravel() == np.arange(self.indices.size)).all()
            is_last = not is_in_order or (self._channels_last and self.shape[0] == 1)
            C, H, W = self.shape
            self._image_shape = ImageShape(C, H, W, channels_last=is_last)
        elif len(source_shape) == 2 and min(source_shape) > 1:
            self._image_shape = ImageShape(1, source_shape[0], source_shape[1])
        elif len(source_shape) == 3:
            C, H, W = np.roll(source_shape, self._channels_last).tolist()
            self._image_shape = ImageShape(C, H, W, channels_last=self._channels_last)
        if shape := self._image_shape:
            self._input_shape = self._shape = shape.dimensions
            if shape.channels_last:
                units = np.arange(shape.value_count).reshape(shape.dimensions).transpose(1, 2, 0).ravel()
                self.indices = units[self.indices]
                self._pending = self._pending and _Affine(*(part[units.argsort()] for part in self._pending))
        if self._pending and self._separates_scaling and self._pending.slope.all():
            self._input_scaling, self._pending = self._pending, None

    def _to_units(self, values: Array | float) -> Array:
        self._check_no_padding()
        units = np.empty(self.indices.size)
        units[self.indices] = np.broadcast_to(values, self.shape)
        return units

    def _to_channels(self, units: Array) -> Array | None:
        """Return one value for each channel of the last layer, or None if `units` vary within a channel."""
        rows = units.reshape(self._shape[0], -1)
        return rows[:, 0] if (rows == rows[:, :1]).all() else None

    def _get_channel_affine(self) -> _Affine | None:
        slope, intercept = map(self._to_channels, self._pending) if self._pending else (None, None)
        return None if slope is None or intercept is None else _Affine(slope, intercept)

    def _flush_affine(self) -> None:
        """Turn a pending affine map into the batch normalization that computes it in inference."""
        if not self._pending:
            return
        if not (affine := self._get_channel_affine()):
            raise UnsupportedError(_("a scale or a bias that varies within a feature map"))
        layer, self._pending = layers.BatchNormalization(), None
        statistics = np.tile([0.0, 1 - layer.epsilon], (len(affine.slope), 1))
        self._append_entry(_Entry(layer, np.column_stack([affine.intercept, affine.slope]), statistics))
