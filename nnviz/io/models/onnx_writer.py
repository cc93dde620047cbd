"""Write a model as an ONNX graph from raw rows to outputs, and recognize such a graph again."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import TensorProto, helper, numpy_helper

from nnviz.arrays import Array
from nnviz.datasets.preprocessing import Preprocessor
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.formats import MODEL_VARIABLE
from nnviz.io.models.model_record import decode_model, encode_model
from nnviz.io.models.onnx_constants import read_tensor
from nnviz.nn import layers
from nnviz.nn.activations import get_leaky_slope
from nnviz.nn.network import Network
from nnviz.project.model import Model
from nnviz.project.project import Project
from nnviz.project.training_record import TrainingRecord

_OPSET_VERSION, _IR_VERSION = 17, 8  # those of ONNX 1.12, which runtimes since 2022 read
_ACTIVATION_OPERATORS = {"sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "Relu", "softmax": "Softmax"}


class _GraphWriter:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[TensorProto] = []

    def add_constant(self, values: ArrayLike, name: str = "", dtype: DTypeLike = np.float32) -> str:
        with np.errstate(over="ignore"):
            array = np.asarray(values, dtype)
        if not np.isfinite(array).all():
            raise InputError(_("This model has numbers above 3.4e38, which ONNX’s float32 cannot hold."))
        self.initializers.append(numpy_helper.from_array(array, name or f"constant{len(self.initializers)}"))
        return str(self.initializers[-1].name)

    def add_node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def add_elementwise(self, operator: str, x: str, values: Array, identity: float) -> str:
        """Apply `operator` with the constant `values`, unless they all equal `identity`."""
        if (values == identity).all():
            return x
        return self.add_node(operator, x, self.add_constant(values if np.ptp(values) else values.flat[0]))

    def select_columns(self, x: str, indices: ArrayLike) -> str:
        return self.add_node("Gather", x, self.add_constant(indices, dtype=np.int64), axis=1)


def encode_onnx(project: Project) -> bytes:
    """Return the ONNX file. Its metadata hold the model record, so that nnviz can restore every name."""
    if (shape := project.data.image_shape) and shape.channels_last:
        data = replace(project.data, image_shape=replace(shape, channels_last=False))
        project = replace(project, data=data)
    model = helper.make_model(
        _build_graph(project.model),
        producer_name="nnviz",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET_VERSION)],
    )
    helper.set_model_props(model, {MODEL_VARIABLE: encode_model(project)})
    return bytes(model.SerializeToString())


def restore_model(onnx_model: onnx.ModelProto, path: Path) -> tuple[Model, TrainingRecord] | None:
    """Return the model that `encode_onnx` wrote, or None if another tool wrote or changed the graph."""
    record = next((entry.value for entry in onnx_model.metadata_props if entry.key == MODEL_VARIABLE), None)
    if record is None:
        return None
    tensors = {tensor.name: read_tensor(tensor) for tensor in onnx_model.graph.initializer}
    try:
        matrices = [
            np.column_stack([tensors[f"b{name[1:]}"], weights.reshape(len(weights), -1)])
            for name, weights in tensors.items()
            if name.startswith("W")
        ]
        model, training_record = decode_model(record, matrices, path)
    except InputError, KeyError, ValueError, TypeError:
        return None
    return (model, training_record) if _build_graph(model) == onnx_model.graph else None


def _build_graph(model: Model) -> onnx.GraphProto:
    network, schema, writer, x = model.network, model.schema, _GraphWriter(), "X"
    input_shape: layers.Shape = (len(schema.preprocessor.columns),)
    stored_shape, shape = input_shape, schema.image_shape
    if shape and (network.architecture.has_feature_maps or shape.channels > 1):
        input_shape = stored_shape = shape.dimensions
        if shape.column_major:
            x = writer.add_node("Transpose", x, perm=[0, 1, 3, 2])
            stored_shape = shape.channels, shape.width, shape.height
    x = _add_preprocessing(writer, x, schema.preprocessor, stored_shape)
    x = _add_layers(writer, x, network, stored_shape)
    offset, scale = np.transpose([(output.offset, output.scale) for output in schema.outputs])
    writer.add_elementwise("Add", writer.add_elementwise("Mul", x, scale, 1), offset, 0)
    writer.nodes[-1].output[0] = "h"
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["m", *sizes])]
        for name, sizes in (("X", input_shape), ("h", [len(schema.outputs)]))
    )
    return helper.make_graph(writer.nodes, "nnviz", inputs, outputs, writer.initializers)


def _add_preprocessing(writer: _GraphWriter, x: str, preprocessor: Preprocessor, shape: layers.Shape) -> str:
    """Add the steps of `Preprocessor.transform_rows`."""
    columns = preprocessor.columns
    fill, offset, scale = np.transpose([(c.fill, c.offset, c.scale) for c in columns]).reshape(3, *shape)
    if preprocessor.is_standardized or fill.any():
        x = writer.add_node("Where", writer.add_node("IsNaN", x), writer.add_constant(fill), x)
    x = writer.add_elementwise("Div", writer.add_elementwise("Sub", x, offset, 0), scale, 1)
    if any(column.categories for column in columns):
        sources, codes = zip(
            *((k, code) for k, c in enumerate(columns) for code in range(len(c.categories) or 1))
        )
        x = writer.select_columns(x, sources)
        indicators = writer.add_node("Equal", x, writer.add_constant(codes))
        is_category = writer.add_constant([bool(columns[k].categories) for k in sources], dtype=bool)
        x = writer.add_node(
            "Where", is_category, writer.add_node("Cast", indicators, to=TensorProto.FLOAT), x
        )
    derived = [
        writer.add_node("ReduceProd", writer.select_columns(x, t), axes=[1]) for t in preprocessor.products
    ]
    if preprocessor.sines:
        angles = writer.add_node(
            "Mul", writer.select_columns(x, preprocessor.sines), writer.add_constant(np.pi)
        )
        derived.append(writer.add_node("Sin", angles))
    return writer.add_node("Concat", x, *derived, axis=1) if derived else x


def _add_layers(writer: _GraphWriter, x: str, network: Network, shape: layers.Shape) -> str:
    """Add the layers for the tensor `x`, whose examples have `shape`."""
    shapes = network.architecture.shapes
    if shape != shapes[0] and len(shapes[0]) == 3:
        x = writer.add_node("Reshape", x, writer.add_constant([0, *shapes[0]], dtype=np.int64))
        shape = shapes[0]
    for l, layer in enumerate(network.layers, 1):
        if len(shape) > 1 and len(shapes[l]) == 1:
            x = writer.add_node("Flatten", x)
        x, shape = _add_layer(writer, x, network, l), shapes[l]
        if len(shape) > 1 and l == len(network.layers):
            x = writer.add_node("Flatten", x)
        if slope := get_leaky_slope(layer.activation):
            x = writer.add_node("LeakyRelu", x, alpha=slope)
        elif layer.activation != "linear":
            x = writer.add_node(_ACTIVATION_OPERATORS[layer.activation], x)
    return x


def _add_layer(writer: _GraphWriter, x: str, network: Network, l: int) -> str:
    """Add the operator that computes z from Θ⁽ˡ⁾."""
    layer, window_attributes = network.layers[l - 1], {}
    if isinstance(layer, layers.Convolution | layers.Pooling):
        (top, bottom), (left, right) = layer.window.padding
        window_attributes = {
            "kernel_shape": list(layer.window.size),
            "strides": list(layer.window.stride),
            "pads": [top, left, bottom, right],
        }

    def add_parameters(*weight_shape: int) -> tuple[str, str]:
        theta = network.theta[l]
        weights = theta[:, 1:].reshape(len(theta), *weight_shape)
        return writer.add_constant(weights, f"W{l}"), writer.add_constant(theta[:, 0], f"b{l}")

    match layer:
        case layers.Dense():
            return writer.add_node("Gemm", x, *add_parameters(-1), transB=1)
        case layers.Convolution():
            return writer.add_node("Conv", x, *add_parameters(-1, *layer.window.size), **window_attributes)
        case layers.MaxPooling():
            return writer.add_node("MaxPool", x, **window_attributes)
        case layers.AveragePooling():
            return writer.add_node(
                "AveragePool", x, count_include_pad=int(layer.counts_padding), **window_attributes
            )
        case layers.BatchNormalization():
            inputs = (*add_parameters(), *map(writer.add_constant, network.statistics[l].T))
            return writer.add_node(
                "BatchNormalization", x, *inputs, epsilon=layer.epsilon, momentum=layer.momentum
            )
        case layers.Dropout():
            return writer.add_node("Dropout", x, writer.add_constant(layer.rate))
        case _:
            return writer.add_node("Identity", x)
