"""Evaluate the ONNX operators with which exporters compute shapes, padding and weights from constants."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.models.imported import UnsupportedError
from nnviz.limits import MAX_WEIGHTS
from nnviz.nn.architecture import check_weight_count

type Attributes = dict[str, Any]


def read_tensor(tensor: TensorProto) -> Array:
    if tensor.data_location == TensorProto.EXTERNAL or tensor.external_data:
        raise InputError(
            _(
                "This model keeps its weights in another file, which nnviz does not read. Export it as one "
                "file, as with torch.onnx.export(…, external_data=False)."
            )
        )
    check_weight_count(math.prod(tensor.dims))
    array = numpy_helper.to_array(tensor)
    return array if array.dtype.kind in "biuO" else array.astype(float)


def get_argument(inputs: Sequence[Any], index: int, attributes: Attributes, name: str) -> Any:
    """Return input `index` as a list or a number. Early operator sets give it as the attribute `name`."""
    return (
        inputs[index].tolist() if index < len(inputs) and inputs[index] is not None else attributes.get(name)
    )


def resolve_shape(shape: Sequence[int], target: Sequence[int]) -> tuple[int, ...]:
    """Return the result of Reshape on `shape`. In `target`, 0 copies a size and −1 is the remaining one."""
    sizes = [size or shape[axis] for axis, size in enumerate(target)]
    return tuple(math.prod(shape) // -math.prod(sizes) if size == -1 else size for size in sizes)


def _check_size(shape: Sequence[int]) -> Sequence[int]:
    if math.prod(shape) > MAX_WEIGHTS:
        raise UnsupportedError(f"shape={tuple(shape)}")
    return shape


def _create_elementwise_operator(function: Callable[..., Any]) -> Callable[[list[Any], Attributes], Any]:
    def evaluate_operator(inputs: list[Any], attributes: Attributes) -> Any:
        _check_size(np.broadcast_shapes(*(array.shape for array in inputs)))
        return function(*inputs)

    return evaluate_operator


def _evaluate_constant(inputs: list[Any], attributes: Attributes) -> Any:
    (value,) = attributes.values()
    return read_tensor(value) if isinstance(value, TensorProto) else value


def _evaluate_constant_of_shape(inputs: list[Any], attributes: Attributes) -> Array:
    value = read_tensor(attributes["value"]).reshape(()) if "value" in attributes else 0.0
    return np.full(_check_size(inputs[0].tolist()), value)


def _evaluate_slice(inputs: list[Any], attributes: Attributes) -> Any:
    starts, ends, axes, steps = (
        get_argument(inputs, index, attributes, name)
        for index, name in enumerate(("starts", "ends", "axes", "steps"), 1)
    )
    index = [slice(None)] * inputs[0].ndim
    for axis, *bounds in zip(axes or range(len(starts)), starts, ends, steps or [1] * len(starts)):
        index[axis] = slice(*bounds)
    return inputs[0][tuple(index)]


def _evaluate_gather(inputs: list[Any], attributes: Attributes) -> Any:
    _check_size((inputs[0].size // inputs[0].shape[attributes.get("axis", 0)], inputs[1].size))
    return inputs[0].take(inputs[1], attributes.get("axis", 0))


def _evaluate_concat(inputs: list[Any], attributes: Attributes) -> Any:
    _check_size([sum(array.size for array in inputs)])
    return np.concatenate(inputs, attributes["axis"])


def _evaluate_cast(inputs: list[Any], attributes: Attributes) -> Any:
    dtype = helper.tensor_dtype_to_np_dtype(attributes["to"])
    return inputs[0].astype(dtype if dtype.kind in "biu" else float)


def _get_axes(inputs: list[Any], attributes: Attributes) -> tuple[int, ...] | None:
    axes = get_argument(inputs, 1, attributes, "axes")
    return None if axes is None else tuple(np.ravel(axes).tolist())


def _compute_quotient(a: Array, b: Array) -> Any:
    return np.trunc(a / b).astype(a.dtype) if a.dtype.kind in "iu" else a / b


CONSTANT_OPERATORS: dict[str, Callable[[list[Any], Attributes], Any]] = {
    "Constant": _evaluate_constant,
    "ConstantOfShape": _evaluate_constant_of_shape,
    "Identity": lambda inputs, attributes: inputs[0],
    "Cast": _evaluate_cast,
    "CastLike": lambda inputs, attributes: inputs[0].astype(inputs[1].dtype),
    "Slice": _evaluate_slice,
    "Gather": _evaluate_gather,
    "Concat": _evaluate_concat,
    "Reshape": lambda inputs, attributes: inputs[0].reshape(
        resolve_shape(inputs[0].shape, inputs[1].tolist())
    ),
    "Transpose": lambda inputs, attributes: inputs[0].transpose(attributes.get("perm")),
    "Unsqueeze": lambda inputs, attributes: np.expand_dims(inputs[0], _get_axes(inputs, attributes) or ()),
    "Squeeze": lambda inputs, attributes: inputs[0].squeeze(_get_axes(inputs, attributes)),
    "Expand": lambda inputs, attributes: np.broadcast_to(
        inputs[0], _check_size(np.broadcast_shapes(inputs[0].shape, tuple(inputs[1].tolist())))
    ),
    "ReduceProd": lambda inputs, attributes: inputs[0].prod(
        _get_axes(inputs, attributes), keepdims=bool(attributes.get("keepdims", 1))
    ),
    "Add": _create_elementwise_operator(np.add),
    "Sub": _create_elementwise_operator(np.subtract),
    "Mul": _create_elementwise_operator(np.multiply),
    "Div": _create_elementwise_operator(_compute_quotient),
    "Mod": lambda inputs, attributes: _create_elementwise_operator(
        np.fmod if attributes.get("fmod") else np.mod
    )(inputs, {}),
    "Max": _create_elementwise_operator(lambda a, b: np.maximum(a, b)),
    "Equal": _create_elementwise_operator(np.equal),
    "Where": _create_elementwise_operator(np.where),
    "Neg": _create_elementwise_operator(np.negative),
    "Sqrt": _create_elementwise_operator(np.sqrt),
    "Reciprocal": _create_elementwise_operator(np.reciprocal),
    "Floor": _create_elementwise_operator(np.floor),
    "Ceil": _create_elementwise_operator(np.ceil),
}
