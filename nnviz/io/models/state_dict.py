"""Read a PyTorch state dict from a safetensors file, which stores no layers and no activations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.arrays.variables import format_array_shapes
from nnviz.io.models.imported import create_unsupported_error
from nnviz.io.streams import check_byte_count, create_read_error, read_prefix
from nnviz.limits import MAX_MODEL_BYTES, MAX_TOTAL_LAYERS
from nnviz.nn.architecture import Architecture, check_layer_count, check_weight_count
from nnviz.nn.layers import BatchNormalization, Convolution, Dense, Layer, Shape
from nnviz.nn.network import Network

type Module = dict[str, Array]  # the tensors of one layer, by the last part of their names

_DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_TENSOR_NAMES = {"weight", "bias", "running_mean", "running_var"}


@dataclass(frozen=True, eq=False)
class StateDict:
    """The layers of each type, in order."""

    dense: list[Module]
    convolutions: list[Module]
    normalizations: list[Module]

    def create_network(self, hidden_layers: Sequence[Layer], output: str, input_shape: Shape) -> Network:
        """Return `hidden_layers` and a dense output layer, with these weights. Raise if they do not fit."""
        layers = (*hidden_layers, Dense(len(self.dense[-1]["weight"]), output))
        modules = {Dense: iter(self.dense), Convolution: iter(self.convolutions)}
        modules_by_type = {**modules, BatchNormalization: iter(self.normalizations)}
        matrices, statistics = [], []
        for layer in layers:
            if module := next(modules_by_type.get(type(layer), iter(())), None):
                weights = module["weight"]
                if isinstance(layer, Convolution) and weights.shape[2:] != layer.window.size:
                    raise self.create_layers_error()
                bias = module.get("bias", np.zeros(len(weights)))
                matrices.append(np.column_stack([bias, weights.reshape(len(weights), -1)]))
                if "running_mean" in module:
                    statistics.append(np.column_stack([module["running_mean"], module["running_var"]]))
        architecture = Architecture(input_shape, layers, "squared" if output == "linear" else "cross-entropy")
        activations = [name for name in architecture.hidden_activations if name != "linear"]
        architecture = replace(architecture, default_activation=(activations or ["relu"])[-1])
        has_unused_modules = any(next(remaining, None) for remaining in modules_by_type.values())
        if has_unused_modules or [m.shape for m in matrices] != list(
            architecture.sizes.matrix_shapes.values()
        ):
            raise self.create_layers_error()
        network = Network.from_architecture(architecture, matrices, statistics)
        network.may_output_logits = output == "linear"
        return network

    def has_shapes_of(self, architecture: Architecture) -> bool:
        """Return whether `architecture` has layers of these sizes, in any order, and ends in a dense one."""
        weights = [module["weight"] for module in (*self.dense, *self.convolutions, *self.normalizations)]
        shapes = sorted((len(array), 1 + array[0].size) for array in weights)
        return shapes == sorted(architecture.sizes.matrix_shapes.values()) and isinstance(
            architecture.layers[-1], Dense
        )

    def create_layers_error(self) -> InputError:
        groups = {"conv": self.convolutions, "batchnorm": self.normalizations, "dense": self.dense}
        weights = {
            f"{name}{k}": m["weight"] for name, group in groups.items() for k, m in enumerate(group, 1)
        }
        return InputError(
            _(
                "This safetensors file holds {contents}, but not the layers around them. Give matching "
                "hidden layers with --layers and the data with --data, or export the model as ONNX."
            ).format(contents=format_array_shapes(weights))
        )


def read_state_dict(path: Path) -> StateDict:
    modules: dict[str, Module] = {}
    for name, tensor in sorted(_read_tensors(path).items(), key=lambda item: _get_natural_key(item[0])):
        module_name, _separator, tensor_name = name.rpartition(".")
        if tensor_name not in _TENSOR_NAMES:
            raise create_unsupported_error(name)
        modules.setdefault(module_name, {})[tensor_name] = tensor
    check_layer_count(len(modules), MAX_TOTAL_LAYERS)
    modules_by_rank: dict[int, list[Module]] = {2: [], 4: [], 1: []}
    for name, module in modules.items():
        weights = module.get("weight", np.empty(()))
        vectors = {key for key in module if module[key].shape == weights.shape[:1]}
        is_valid = (
            vectors == _TENSOR_NAMES if weights.ndim == 1 else set(module) - {"weight"} == vectors <= {"bias"}
        )
        if weights.ndim not in modules_by_rank or not weights.size or not is_valid:
            raise create_unsupported_error(
                format_array_shapes({f"{name}.{key}": module[key] for key in module})
            )
        modules_by_rank[weights.ndim].append(module)
    if not modules_by_rank[2]:
        raise InputError(_("“{path}” holds no dense layer. Export the model as ONNX.").format(path=path))
    return StateDict(
        _sort_by_shape(modules_by_rank[2]), _sort_by_shape(modules_by_rank[4]), modules_by_rank[1]
    )


def _get_natural_key(name: str) -> list[str | int]:
    return [int(token) if k % 2 else token for k, token in enumerate(re.split(r"([0-9]{1,9})", name))]


def _sort_by_shape(modules: list[Module]) -> list[Module]:
    """Order `modules` so that each takes the outputs of the one before. Among several, the first is taken."""
    for first_index in range(len(modules)):
        remaining = list(modules)
        ordered = [remaining.pop(first_index)]
        while matches := [
            k for k, m in enumerate(remaining) if m["weight"].shape[1] == len(ordered[-1]["weight"])
        ]:
            # A square layer must precede a layer that changes the size, since it could not follow it.
            squares = [k for k in matches if len(set(remaining[k]["weight"].shape[:2])) == 1]
            is_chained = matches[0] == 0 and _is_chain(remaining)
            ordered.append(remaining.pop(0 if is_chained else (squares or matches)[0]))
        if not remaining:
            return ordered
    return modules


def _is_chain(modules: list[Module]) -> bool:
    return all(len(a["weight"]) == b["weight"].shape[1] for a, b in pairwise(modules))


def _read_tensors(path: Path) -> dict[str, Array]:
    import safetensors

    content = read_prefix(path, MAX_MODEL_BYTES + 1)
    check_byte_count(len(content), MAX_MODEL_BYTES)
    try:
        records = safetensors.deserialize(content)  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise create_read_error(path, error) from None
    tensors = {}
    for name, record in records:
        if name.endswith("num_batches_tracked"):
            continue
        if record["dtype"] not in _DTYPES:
            raise create_unsupported_error(f"{name}: dtype={record['dtype']}")
        values = np.frombuffer(record["data"], _DTYPES[record["dtype"]])
        if record["dtype"] == "BF16":  # the upper half of a float32
            values = (values.astype(np.uint32) << 16).view(np.float32)
        tensors[name] = values.reshape(record["shape"])
    check_weight_count(sum(tensor.size for tensor in tensors.values()))
    return tensors
