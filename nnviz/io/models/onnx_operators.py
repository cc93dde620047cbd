"""Translate each ONNX operator on the example's tensor to calls of `NetworkBuilder`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import helper

from nnviz.arrays import Array
from nnviz.io.models.builder import NetworkBuilder
from nnviz.io.models.imported import UnsupportedError, require_options
from nnviz.io.models.onnx_constants import Attributes, get_argument, resolve_shape
from nnviz.io.models.windows import apply_ceil_mode, create_same_window, to_pair
from nnviz.nn.layers import Window


@dataclass(frozen=True)
class Node:
    """`inputs` holds the constants, and None for an omitted input and for the tensor at `tensor_index`."""

    operator: str
    inputs: list[Any]
    tensor_index: int
    attributes: Attributes
    batch_size: int
    opset_version: int

    def get_argument(self, index: int, name: str, default: Any = None) -> Any:
        value = get_argument(self.inputs, index, self.attributes, name)
        return default if value is None else value

    def get_array(self, index: int) -> Array:
        """Return input `index`, or 0 if it is omitted."""
        return np.asarray(
            0.0 if index >= len(self.inputs) or self.inputs[index] is None else self.inputs[index]
        )


def _to_example_axes(axes: Any, rank: int) -> tuple[int, ...]:
    """Convert `axes` of a tensor with `rank` axes after the batch to axes of one example."""
    example_axes = tuple(axis % (rank + 1) - 1 for axis in np.ravel(axes).tolist())
    if -1 in example_axes:
        raise UnsupportedError(f"axes={axes}")
    return example_axes


def _drop_batch_axis(constant: Array, builder: NetworkBuilder) -> Array:
    return constant.squeeze(0) if constant.ndim > len(builder.shape) else constant


def _add_arithmetic(builder: NetworkBuilder, node: Node) -> None:
    constant = _drop_batch_axis(node.get_array(1 - node.tensor_index), builder)
    match node.operator, node.tensor_index:
        case "Add", _:
            builder.add_affine(1.0, constant)
        case "Mul", _:
            builder.add_affine(constant, 0.0)
        case "Sub", 0:
            builder.add_affine(1.0, -constant)
        case "Sub", 1:
            builder.add_affine(-1.0, constant)
        case "Div", 0:
            builder.add_affine(1 / constant, 0.0)
        case _:
            raise UnsupportedError


def _add_scaler(builder: NetworkBuilder, node: Node) -> None:
    scale = np.array(node.attributes.get("scale", 1.0))
    builder.add_affine(scale, -scale * node.attributes.get("offset", 0.0))


def _add_gemm(builder: NetworkBuilder, node: Node) -> None:
    require_options(node.attributes, transA=(0,))
    weights = node.inputs[1] if node.attributes.get("transB") else node.inputs[1].T
    bias = node.attributes.get("beta", 1.0) * _drop_batch_axis(node.get_array(2), builder)
    builder.add_dense(node.attributes.get("alpha", 1.0) * weights, bias)


def _read_window(builder: NetworkBuilder, node: Node, size: list[int]) -> Window:
    attributes, window_size = node.attributes, to_pair(size)
    require_options(attributes, dilations=([1, 1],), group=(1,))
    stride, auto_pad = to_pair(attributes.get("strides", 1)), attributes.get("auto_pad", b"NOTSET")
    if auto_pad.startswith(b"SAME"):
        return create_same_window(builder.shape, window_size, stride, pads_start=auto_pad == b"SAME_LOWER")
    top, left, bottom, right = attributes.get("pads", [0] * 4)
    return Window(window_size, stride, ((top, bottom), (left, right)))


def _add_convolution(builder: NetworkBuilder, node: Node) -> None:
    kernels = node.inputs[1]
    builder.add_convolution(kernels, node.get_array(2), _read_window(builder, node, kernels.shape[2:]))


def _add_pooling(builder: NetworkBuilder, node: Node) -> None:
    window = _read_window(builder, node, node.attributes["kernel_shape"])
    counts_padding = bool(node.attributes.get("count_include_pad"))
    if node.attributes.get("ceil_mode"):
        window, counts_padding = apply_ceil_mode(builder.shape, window, counts_padding=counts_padding)
    builder.add_pooling(window, is_max=node.operator == "MaxPool", counts_padding=counts_padding)


def _add_reduction(builder: NetworkBuilder, node: Node) -> None:
    """Translate a mean or a maximum over the rows and the columns, wherever the channels are."""
    axes = node.get_argument(1, "axes", 0)
    spatial_axes = tuple(sorted(_to_example_axes(axes, len(builder.shape))))
    if len(builder.shape) != 3 or spatial_axes not in ((1, 2), (0, 1)):
        raise UnsupportedError(f"axes={axes}")
    channels_last = spatial_axes == (0, 1)
    builder.add_transpose((2, 0, 1) if channels_last else (0, 1, 2))
    builder.add_global_pooling(is_max=node.operator == "ReduceMax")
    if not node.attributes.get("keepdims", 1):
        builder.add_reshape((-1,))
    elif channels_last:
        builder.add_reshape((1, 1, -1))


def _add_batch_normalization(builder: NetworkBuilder, node: Node) -> None:
    attributes = node.attributes
    require_options(attributes, training_mode=(0,), spatial=(1,))
    epsilon, momentum = (
        float(f"{value:.7g}") for value in (attributes.get("epsilon", 1e-5), attributes.get("momentum", 0.9))
    )
    builder.add_batch_normalization(np.array(node.inputs[1:5]), 0, epsilon, momentum)


def _add_padding(builder: NetworkBuilder, node: Node) -> None:
    options = {"mode": node.attributes.get("mode", b"constant").decode()}
    options["value"] = np.ravel(node.get_argument(2, "value", 0))[0]
    require_options(options, mode=("constant",), value=(0,))
    pads, padding = node.get_argument(1, "pads"), [(0, 0)] * (len(builder.shape) + 1)
    for axis, start, end in zip(
        node.get_argument(3, "axes", range(len(padding))), pads, pads[len(pads) // 2 :]
    ):
        padding[axis] = start, end
    if min(pads) < 0 or any(padding[0]):
        raise UnsupportedError(f"pads={pads}")
    builder.add_padding(padding[1:])


def _add_reshape(builder: NetworkBuilder, node: Node) -> None:
    batch_size, *shape = resolve_shape((node.batch_size, *builder.shape), node.get_argument(1, "shape"))
    if batch_size != node.batch_size:
        raise UnsupportedError(f"shape={node.get_argument(1, 'shape')}")
    builder.add_reshape(tuple(shape))


def _add_flatten(builder: NetworkBuilder, node: Node) -> None:
    require_options(node.attributes, axis=(1, -len(builder.shape)))
    builder.add_reshape((-1,))


def _add_transpose(builder: NetworkBuilder, node: Node) -> None:
    if (axes := node.attributes.get("perm", [-1]))[0]:
        raise UnsupportedError(f"perm={axes}")
    builder.add_transpose(_to_example_axes(axes[1:], len(builder.shape)))


def _add_squeeze(builder: NetworkBuilder, node: Node) -> None:
    axes = node.get_argument(1, "axes")
    example_axes = None if axes is None else _to_example_axes(axes, len(builder.shape))
    builder.add_reshape(builder.indices.squeeze(example_axes).shape)


def _add_unsqueeze(builder: NetworkBuilder, node: Node) -> None:
    axes = node.get_argument(1, "axes")
    builder.add_reshape(
        np.expand_dims(builder.indices, _to_example_axes(axes, len(builder.shape) + np.size(axes))).shape
    )


def _add_softmax(builder: NetworkBuilder, node: Node) -> None:
    default_axis = -1 if node.opset_version >= 13 else 1
    (axis,) = _to_example_axes(node.attributes.get("axis", default_axis), len(builder.shape))
    builder.add_softmax(axis)


def _add_clip(builder: NetworkBuilder, node: Node) -> None:
    minimum, maximum = node.get_argument(1, "min"), node.get_argument(2, "max", math.inf)
    if minimum != 0 or maximum < np.finfo(np.float32).max:
        raise UnsupportedError(f"min={minimum}, max={maximum}")
    builder.add_activation("relu")


def _check_cast(builder: NetworkBuilder, node: Node) -> None:
    require_options(
        {"to": str(helper.tensor_dtype_to_np_dtype(node.attributes["to"]))}, to=("float32", "float64")
    )


ARITHMETIC_OPERATORS = ("Add", "Sub", "Mul", "Div")  # the tensor may be their second input
TENSOR_OPERATORS: dict[str, Callable[[NetworkBuilder, Node], None]] = {
    **dict.fromkeys(ARITHMETIC_OPERATORS, _add_arithmetic),
    "Scaler": _add_scaler,
    "Gemm": _add_gemm,
    "MatMul": _add_gemm,
    "Conv": _add_convolution,
    "MaxPool": _add_pooling,
    "AveragePool": _add_pooling,
    "GlobalMaxPool": lambda builder, node: builder.add_global_pooling(is_max=True),
    "GlobalAveragePool": lambda builder, node: builder.add_global_pooling(is_max=False),
    "ReduceMax": _add_reduction,
    "ReduceMean": _add_reduction,
    "BatchNormalization": _add_batch_normalization,
    "Dropout": lambda builder, node: builder.add_dropout(node.get_argument(1, "ratio", 0.5)),
    "Pad": _add_padding,
    "Reshape": _add_reshape,
    "Flatten": _add_flatten,
    "Transpose": _add_transpose,
    "Squeeze": _add_squeeze,
    "Unsqueeze": _add_unsqueeze,
    "Relu": lambda builder, node: builder.add_activation("relu"),
    "Sigmoid": lambda builder, node: builder.add_activation("sigmoid"),
    "Tanh": lambda builder, node: builder.add_activation("tanh"),
    "LeakyRelu": lambda builder, node: builder.add_leaky_relu(node.attributes.get("alpha", 0.01)),
    "Clip": _add_clip,
    "Softmax": _add_softmax,
    "LogSoftmax": _add_softmax,
    "Cast": _check_cast,
    "Identity": lambda builder, node: None,
}
