"""Read an ONNX graph in which one tensor passes through one operator after another."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.models.builder import NetworkBuilder
from nnviz.io.models.imported import (
    ImportedModel,
    UnsupportedError,
    create_unsupported_error,
    translate_model_errors,
)
from nnviz.io.models.onnx_constants import CONSTANT_OPERATORS, read_tensor
from nnviz.io.models.onnx_operators import ARITHMETIC_OPERATORS, TENSOR_OPERATORS, Node
from nnviz.io.streams import check_byte_count, create_read_error, read_prefix
from nnviz.limits import MAX_GRAPH_NODES, MAX_MODEL_BYTES, MAX_WEIGHTS
from nnviz.text.matching import format_list

_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_MAX_CONSTANT_CELLS = 10 * MAX_WEIGHTS  # in all computed constants together


def parse_onnx(path: Path) -> onnx.ModelProto:
    content = read_prefix(path, MAX_MODEL_BYTES + 1)
    check_byte_count(len(content), MAX_MODEL_BYTES)
    try:
        model = onnx.load_model_from_string(content)
    except DecodeError as error:
        raise create_read_error(path, error) from None
    if not model.graph.output:
        raise create_read_error(path, _("the graph has no output"))
    if len(model.graph.node) > MAX_GRAPH_NODES:
        raise InputError(
            _("This model has {count:,} operators, and nnviz takes up to {limit:,}.").format(
                count=len(model.graph.node), limit=MAX_GRAPH_NODES
            )
        )
    return model


def convert_onnx(model: onnx.ModelProto) -> ImportedModel:
    with translate_model_errors("ONNX"):
        graph = model.graph
        producers = {name: node for node in graph.node for name in node.output}
        output_name = _select_output(graph, producers)
        used_names = _find_dependencies(output_name, producers)
        nodes = [node for node in graph.node if used_names.intersection(node.output)]
        _check_operators(nodes)
        constants = {tensor.name: read_tensor(tensor) for tensor in graph.initializer}
        inputs = [value for value in graph.input if value.name in used_names and value.name not in constants]
        if len(inputs) != 1:
            raise UnsupportedError(_("the inputs {names}").format(names=format_list(i.name for i in inputs)))
        version = max(opset.version for opset in model.opset_import if opset.domain in _DOMAINS[:2])
        translator = _GraphTranslator(inputs[0], constants, version)
        for node in nodes:
            with translate_model_errors(node.op_type):
                translator.translate_node(node)
        if translator.tensor_name != output_name:
            raise UnsupportedError(_("the outputs {names}").format(names=output_name))
        imported = translator.builder.build_model()
        classes = next(_iterate_class_lists(graph, constants), ())
    network = imported.network
    if len(classes) == max(2, network.sizes[-1]) and network.architecture.output != "linear":
        network = network.with_classes(name.decode() if isinstance(name, bytes) else name for name in classes)
    return replace(imported, network=network)


def _read_attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}


def _find_dependencies(name: str, producers: Mapping[str, onnx.NodeProto]) -> set[str]:
    names, pending = set(), [name]
    while pending:
        if (name := pending.pop()) and name not in names:
            names.add(name)
            pending += producers[name].input if name in producers else ()
    return names


def _select_output(graph: onnx.GraphProto, producers: Mapping[str, onnx.NodeProto]) -> str:
    """Return the tensor of scores, without the operators that turn it into a label or a dictionary."""
    error = UnsupportedError(_("the outputs {names}").format(names=format_list(o.name for o in graph.output)))
    if len(graph.output) > 2:  # a label and the scores
        raise error
    names = set()
    for output in graph.output:
        name = output.name
        nodes = [producers[key] for key in _find_dependencies(name, producers) if key in producers]
        name = next((node.input[0] for node in nodes if node.op_type in ("ArgMax", "ZipMap")), name)
        for _step in nodes:
            node = producers.get(name)
            if node and (node.op_type == "Identity" or _is_complement_pair(node, producers)):
                name = node.input[-1]
        names.add(name)
    if len(names) > 1:
        raise error
    return str(names.pop())


def _is_complement_pair(node: onnx.NodeProto, producers: Mapping[str, onnx.NodeProto]) -> bool:
    """Return whether `node` is [1 − h, h] for a sigmoid h, as scikit-learn gives for two classes."""
    sources = [producers[name] for name in node.input if name in producers]
    operators = [node.op_type, *(source.op_type for source in sources)]
    return operators == ["Concat", "Sub", "Sigmoid"] and sources[0].input[1] == node.input[1]


def _iterate_class_lists(graph: onnx.GraphProto, constants: Mapping[str, Array]) -> Iterator[list[Any]]:
    for node in graph.node:
        if node.op_type == "ArrayFeatureExtractor" and node.input[0] in constants:
            yield constants[node.input[0]].ravel().tolist()


def _check_operators(nodes: list[onnx.NodeProto]) -> None:
    supported = {"Shape", *CONSTANT_OPERATORS, *TENSOR_OPERATORS}
    names = [
        node.op_type if node.domain in _DOMAINS else f"{node.domain}.{node.op_type}"
        for node in nodes
        if node.op_type not in supported or node.domain not in _DOMAINS
    ]
    if names:
        raise create_unsupported_error(format_list(dict.fromkeys(names)))


class _GraphTranslator:
    """Evaluates the nodes whose inputs are constant, and passes the others to `builder`."""

    def __init__(self, graph_input: onnx.ValueInfoProto, constants: dict[str, Array], version: int) -> None:
        dimensions = graph_input.type.tensor_type.shape.dim
        sizes = [dimension.dim_value for dimension in dimensions]
        if len(sizes) < 2 or min(sizes[1:]) < 1:
            raise InputError(
                _(
                    "The model’s input has the shape {shape}. Export it with a batch axis first, and a fixed "
                    "size for every other axis."
                ).format(shape=[size if size > 0 else "?" for size in sizes])
            )
        channels_last = len(sizes) == 4 and sizes[3] in (1, 3) and sizes[3] < sizes[1]
        self.builder = NetworkBuilder(tuple(sizes[1:]), channels_last=channels_last)
        self.tensor_name, self._batch_size = graph_input.name, max(1, sizes[0])
        self._shapes = {self.tensor_name: self.builder.shape}  # of the tensor, after each operator
        self._constants, self._version, self._cell_count = dict(constants), version, 0

    def translate_node(self, node: onnx.NodeProto) -> None:
        attributes, operator = _read_attributes(node), node.op_type
        inputs: list[Any] = [
            self._constants[name] if name and name not in self._shapes else None for name in node.input
        ]
        tensor_indices = [index for index, name in enumerate(node.input) if name in self._shapes]
        if operator == "Shape":
            shape = (self._batch_size, *self._shapes[node.input[0]]) if tensor_indices else inputs[0].shape
            self._add_constant(node, np.array(shape[attributes.get("start") : attributes.get("end")], int))
        elif operator == "CastLike" and tensor_indices == [1]:
            self._add_constant(node, inputs[0].astype(float))
        elif not tensor_indices and operator in CONSTANT_OPERATORS:
            self._add_constant(node, np.asarray(CONSTANT_OPERATORS[operator](inputs, attributes)))
        elif tensor_indices and [node.input[index] for index in tensor_indices] != [self.tensor_name]:
            raise UnsupportedError(_("a branch or a skip connection"))
        elif operator not in TENSOR_OPERATORS or (
            tensor_indices != [0] and operator not in ARITHMETIC_OPERATORS
        ):
            raise UnsupportedError
        else:
            arguments = Node(operator, inputs, tensor_indices[0], attributes, self._batch_size, self._version)
            TENSOR_OPERATORS[operator](self.builder, arguments)
            self.tensor_name = node.output[0]
            self._shapes[self.tensor_name] = self.builder.shape

    def _add_constant(self, node: onnx.NodeProto, value: Array) -> None:
        self._cell_count += value.size
        if self._cell_count > _MAX_CONSTANT_CELLS:
            raise UnsupportedError(f"shape={value.shape}")
        self._constants[node.output[0]] = value
