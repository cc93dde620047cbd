"""Read the configuration and the weights of a .keras file or a Keras .h5 file."""

import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.arrays.hdf5 import read_hdf5_datasets
from nnviz.io.arrays.variables import open_binary
from nnviz.io.models.imported import ImportedModel, translate_model_errors
from nnviz.io.models.keras_layers import LayerKey, convert_keras
from nnviz.io.streams import check_byte_count
from nnviz.limits import MAX_MODEL_BYTES

_MAX_CONFIG_BYTES = 10**7


def read_keras_archive(path: Path) -> ImportedModel:
    with open_binary(path) as file, zipfile.ZipFile(file) as archive:
        check_byte_count(archive.getinfo("config.json").file_size, _MAX_CONFIG_BYTES)
        check_byte_count(archive.getinfo("model.weights.h5").file_size, MAX_MODEL_BYTES)
        model = json.loads(archive.read("config.json"))
        loss = (model.get("compile_config") or {}).get("loss")
        datasets, _attributes = read_hdf5_datasets(io.BytesIO(archive.read("model.weights.h5")))
    # Keras 2.12 and 2.13 use another name for `layers`, and on Windows a backslash as the separator.
    arrays = {
        name.replace("\\", "/").replace("_layer_checkpoint_dependencies", "layers"): array
        for name, array in datasets.items()
    }
    return convert_keras(model, loss, partial(_get_numbered_weights, arrays))


def read_keras_hdf5(path: Path) -> ImportedModel:
    with open_binary(path) as file:
        check_byte_count(path.stat().st_size, MAX_MODEL_BYTES)
        datasets, attributes = read_hdf5_datasets(file)
    if "model_config" not in attributes:
        raise InputError(
            _(
                "“{path}” holds Keras weights without their layers. Save the whole model, with "
                'model.save("model.keras").'
            ).format(path=path)
        )
    with translate_model_errors("model_config"):
        model = json.loads(attributes["model_config"])
        loss = json.loads(attributes.get("training_config", "{}")).get("loss")
    return convert_keras(model, loss, partial(_get_named_weights, datasets))


def _get_numbered_weights(
    arrays: Mapping[str, Array], keys: Sequence[LayerKey], names: Sequence[str]
) -> list[Array]:
    group = "".join(f"layers/{key.group_name}/" for key in keys)
    weights = [arrays.get(f"{group}vars/{index}") for index in range(len(names) + 1)]
    if weights.pop() is not None:  # as in a quantized layer
        raise ValueError(f"more variables than {list(names)}")
    return [_require_array(array, keys[-1], name) for array, name in zip(weights, names)]


def _get_named_weights(
    arrays: Mapping[str, Array], keys: Sequence[LayerKey], names: Sequence[str]
) -> list[Array]:
    """Find each of `names` below the group of the outermost layer, as in dense/dense/kernel:0."""
    group, parent = f"model_weights/{keys[0].name}/", f"/{keys[-1].name}" if len(keys) > 1 else ""
    weights = {path.removesuffix(":0"): array for path, array in arrays.items() if path.startswith(group)}
    matches = (next((weights[p] for p in weights if p.endswith(f"{parent}/{name}")), None) for name in names)
    return [_require_array(array, keys[-1], name) for array, name in zip(matches, names)]


def _require_array(array: Array | None, key: LayerKey, name: str) -> Array:
    if array is None or not array.size:
        raise InputError(
            _(
                "The weights “{name}” are missing from this model, or are stored in another file, which "
                "nnviz does not read. Save the model again, as one file."
            ).format(name=f"{key.name}/{name}")
        )
    return array
