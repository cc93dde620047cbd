"""Detect the model files of other libraries."""

from pathlib import Path
from typing import Literal

from nnviz.io.formats import HDF5_SIGNATURE, MODEL_SIGNATURES

type ModelFormat = Literal["onnx", "safetensors", "keras", "keras-hdf5"]


def detect_model_format(path: Path) -> ModelFormat | None:
    from nnviz.io.streams import open_bytes, read_prefix

    if path.is_dir():
        return None
    prefix = read_prefix(path)
    if prefix.startswith(HDF5_SIGNATURE):
        from nnviz.io.arrays.hdf5 import is_keras_file
        from nnviz.io.arrays.variables import open_binary

        with open_binary(path) as file:
            return "keras-hdf5" if is_keras_file(file) else None
    if prefix.startswith(b"PK\3\4"):
        import zipfile

        from nnviz.io.archive import detect_zip_format

        with open_bytes(path) as file:
            return "keras" if detect_zip_format(zipfile.ZipFile(file)) == "keras" else None
    if MODEL_SIGNATURES["safetensors"].match(prefix) or path.suffix.lower() == ".safetensors":
        return "safetensors"
    return "onnx" if MODEL_SIGNATURES["ONNX"].match(prefix) or path.suffix.lower() == ".onnx" else None
