"""Convert a PyTorch Sequential to a network, without importing PyTorch."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.models.builder import NetworkBuilder
from nnviz.io.models.imported import UnsupportedError, require_options, translate_model_errors
from nnviz.io.models.windows import apply_ceil_mode, create_same_window, to_pair
from nnviz.nn.architecture import Architecture
from nnviz.nn.layers import Shape, Window
from nnviz.nn.network import Network

_TENSOR_NAMES = ("weight", "bias", "running_mean", "running_var")
_COMMON_SIDES = (28, 32, 20, 64, 16, 8)  # of images, in the order in which they are tried
_MAX_SQUARE_SIDE, _MAX_RECTANGLE_SIDE = 256, 48


class _Module(NamedTuple):
    """A module's public attributes and its tensors as numpy arrays, so that it pickles without PyTorch."""

    class_name: str
    options: dict[str, Any]


def convert_torch(sequential: Any, input_shape: Sequence[int] | None) -> Network:
    modules = list(_iterate_modules(sequential))
    has_images = any(module.class_name.endswith("2d") for module in modules)
    first = next((module for module in modules if module.options["weight"] is not None), None)
    if input_shape is not None or first is None or first.class_name not in ("Conv2d", "BatchNorm2d"):
        if input_shape is None and has_images and modules[0].class_name != "Unflatten":
            raise _create_input_shape_error()
        with translate_model_errors("input_shape"):
            shape = tuple(map(int, _infer_flat_shape(modules) if input_shape is None else input_shape))
        return _build_network(modules, shape)
    if modules[0].class_name == "Unflatten":
        return _build_network(modules, _infer_flat_shape(modules))
    channel_count = first.options.get("in_channels") or first.options["num_features"]
    network = _build_for_any_size(modules, channel_count)
    network.create_architecture = partial(_build_architecture, modules)
    return network


def _create_input_shape_error() -> InputError:
    return InputError(
        _("The size of this model’s images is unknown. Give it, as in from_torch(model, (1, 28, 28)).")
    )


def _infer_flat_shape(modules: list[_Module]) -> Shape:
    for _class_name, options in modules:
        if (
            size := options.get("in_features")
            or options.get("num_features")
            or options.get("unflattened_size")
        ):
            return (int(np.prod(size)),)
    return (1,)


def _build_for_any_size(modules: list[_Module], channel_count: int) -> Network:
    """Return the network for the first image size that gives its first Linear the right number of inputs."""
    dense_index = next((k for k, module in enumerate(modules) if module.class_name == "Linear"), None)
    squares = ((side, side) for side in (*_COMMON_SIDES, *range(1, _MAX_SQUARE_SIDE)))
    for size in chain(squares, product(range(1, _MAX_RECTANGLE_SIDE), repeat=2)):
        builder = NetworkBuilder((channel_count, *size), channels_last=False)
        # An InputError means that a window does not fit this size. An unsupported module is still reported.
        for module in modules[:dense_index]:
            with translate_model_errors(module.class_name), suppress(InputError):
                _add_module(builder, module)
                continue
            break
        else:
            if dense_index is None or builder.indices.size == modules[dense_index].options["in_features"]:
                return _build_network(modules, (channel_count, *size))
    raise _create_input_shape_error()


def _build_network(modules: list[_Module], input_shape: Shape) -> Network:
    builder = NetworkBuilder(input_shape, channels_last=False, separates_scaling=False)
    for module in modules:
        with translate_model_errors(module.class_name):
            _add_module(builder, module)
    with translate_model_errors("Sequential"):
        return builder.build_model().network


def _build_architecture(modules: list[_Module], input_shape: Shape) -> Architecture:
    return _build_network(modules, input_shape).architecture


def _iterate_modules(module: Any) -> Iterator[_Module]:
    """Yield the modules of nested Sequentials in order. Other containers have no defined execution order."""
    class_name = type(module).__name__
    if class_name == "Sequential":
        for child in module:
            yield from _iterate_modules(child)
        return
    options = {name: value for name, value in getattr(module, "__dict__", {}).items() if name[0] != "_"}
    for name in _TENSOR_NAMES:
        tensor: Any = getattr(module, name, None)
        options[name] = tensor.detach().cpu().double().numpy().copy() if hasattr(tensor, "detach") else None
    is_builtin = type(module).__module__.startswith("torch.nn.")
    yield _Module(class_name if is_builtin else f"{type(module).__module__}.{class_name}", options)


def _read_window(builder: NetworkBuilder, options: dict[str, Any]) -> Window:
    require_options(
        options, dilation=(1, (1, 1)), groups=(1,), padding_mode=("zeros",), divisor_override=(None,)
    )
    size, stride, padding = to_pair(options["kernel_size"]), to_pair(options["stride"]), options["padding"]
    if padding == "same":
        return create_same_window(builder.shape, size, stride)
    rows, columns = to_pair(0 if padding == "valid" else padding)
    return Window(size, stride, ((rows, rows), (columns, columns)))


def _add_module(builder: NetworkBuilder, module: _Module) -> None:
    class_name, options = module
    bias, is_max = 0.0 if options["bias"] is None else options["bias"], "Max" in class_name
    match class_name:
        case "Linear":
            builder.add_dense(options["weight"], bias)
        case "Conv2d":
            builder.add_convolution(options["weight"], bias, _read_window(builder, options))
        case "MaxPool2d" | "AvgPool2d":
            window, counts_padding = _read_window(builder, options), options.get("count_include_pad", False)
            if options["ceil_mode"]:
                window, counts_padding = apply_ceil_mode(builder.shape, window, counts_padding=counts_padding)
            builder.add_pooling(window, is_max=is_max, counts_padding=counts_padding)
        case "AdaptiveMaxPool2d" | "AdaptiveAvgPool2d":
            size, remainders = np.divmod(builder.shape[1:], to_pair(options["output_size"]))
            if remainders.any():
                raise InputError(
                    _("{name} needs feature maps whose size is a multiple of {size}, not {shape}.").format(
                        name=class_name, size=options["output_size"], shape=builder.shape[1:]
                    )
                )
            builder.add_pooling(Window(to_pair(size.tolist()), to_pair(size.tolist())), is_max=is_max)
        case "BatchNorm1d" | "BatchNorm2d":
            require_options(options, track_running_stats=(True,))
            gamma = 1.0 if options["weight"] is None else options["weight"]
            parameters = np.broadcast_arrays(gamma, bias, options["running_mean"], options["running_var"])
            builder.add_batch_normalization(
                np.array(parameters), 0, options["eps"], 1 - (options["momentum"] or 0.1)
            )
        case "ZeroPad2d":
            left, right, top, bottom = options["padding"]
            builder.add_padding([(0, 0), (top, bottom), (left, right)])
        case "Dropout" | "Dropout1d" | "Dropout2d":
            builder.add_dropout(options["p"])
        case "Flatten":
            require_options(options, start_dim=(1,), end_dim=(-1, len(builder.shape)))
            builder.add_reshape((-1,))
        case "Unflatten":
            require_options(options, dim=(1, -1))
            builder.add_reshape(tuple(options["unflattened_size"]))
        case "Sigmoid" | "Tanh" | "ReLU":
            builder.add_activation(class_name.lower())
        case "LeakyReLU":
            builder.add_leaky_relu(options["negative_slope"])
        case "Softmax" | "LogSoftmax":
            require_options(options, dim=(None, 1, -1))
            builder.add_softmax(-1 if options["dim"] == -1 else 0)
        case "Identity":
            pass
        case _:
            raise UnsupportedError
