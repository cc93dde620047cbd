"""Detect a file's format from its contents, because the extension is unreliable."""

import re
from pathlib import Path
from typing import Literal

from nnviz.errors import InputError
from nnviz.i18n import _

FileFormat = Literal[
    "project",
    "mat",
    "hdf5",
    "npy",
    "npz",
    "octave",
    "assignments",
    "workbook",
    "arff",
    "text",
    "idx",
    "image",
    "directory",
]
ARRAY_FORMATS = ("mat", "hdf5", "npy", "npz", "octave", "assignments", "idx")
IMAGE_SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".jfif",
    ".bmp",
    ".gif",
    ".webp",
    ".pgm",
    ".ppm",
    ".pbm",
    ".tif",
    ".tiff",
)

MODEL_VARIABLE = "nnviz_model"  # in an exported file: the model without its matrices, as JSON
THETA_NAME_PATTERN = re.compile(r"(?:thetas?|θ)[ _{(\[⁽]*(\d*)[})\]⁾]?", re.IGNORECASE)
UNROLLED_NAME_PATTERN = re.compile(r"(?:initial_)?(?:nn_?)?(?:params|weights)|all_theta", re.IGNORECASE)
HDF5_SIGNATURE = b"\x89HDF"
_IDX_SIGNATURE = re.compile(rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x04]")
_IMAGE_SIGNATURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|BM.{4}\0{4}|RIFF.{4}WEBP|II\*\0|MM\0\*", re.DOTALL
)
MODEL_SIGNATURES = {
    "safetensors": re.compile(rb'.{4}\0{4}\{\s*"', re.DOTALL),  # the length of a JSON header
    "ONNX": re.compile(rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a\x42]"),  # ir_version, the next field's tag
    "PyTorch": re.compile(rb"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46"),  # before version 1.6
    "TensorFlow Lite": re.compile(rb".{4}TFL3", re.DOTALL),
}
_MAX_ARFF_COMMENT_BYTES = 2**18
_PICKLE_SIGNATURE = re.compile(rb"\x80[\x02-\x05]")
_ASSIGNMENT = re.compile(
    rb"^[ \t]*[A-Za-z_\x80-\xff][\w{}\[\]'\x22^\x80-\xff]*[ \t]*=\s*(?:[\[{]|(?:n\w+\.)?array|\n)",
    re.MULTILINE,
)
_DICT_START = re.compile(rb"""\s*\{\s*["']""")
# A key of a dict of weights or gradients, such as Nielsen's saved network. A project starts with "format".
_PARAMETER_KEY = re.compile(
    rb"""["'](?:sizes|weights|biases|nabla_[wb]|d?[wb]_?\d*|theta\d+|d\d+)["']\s*:""", re.IGNORECASE
)


def detect_format(path: Path) -> FileFormat:
    """Return the format of `path`. Raise `InputError` for a recognized but unsupported format."""
    from nnviz.io.streams import read_prefix

    if path.is_dir():
        return "directory"
    prefix = read_prefix(path)
    if _IMAGE_SIGNATURE.match(prefix) or (path.suffix.lower() in IMAGE_SUFFIXES and prefix[:1] == b"P"):
        return "image"
    if _IDX_SIGNATURE.match(prefix):
        return "idx"
    if HDF5_SIGNATURE in (prefix[:4], prefix[512:516]):
        return "hdf5"
    if prefix[124:128] in (b"\0\1IM", b"\1\0MI"):
        return "mat"
    if prefix.startswith(b"\x93NUMPY"):
        return "npy"
    if prefix.startswith(b"PK\3\4"):
        return _detect_container_format(path)
    if prefix.startswith(b"\xd0\xcf\x11\xe0"):
        return "workbook"
    if path.suffix.lower() == ".mat" and b"\0\0\0" in prefix[:8]:  # version 4 has no signature
        return "mat"
    if prefix.startswith(b"Octave-1-"):
        raise InputError(_("nnviz does not read Octave’s own binary format. Save the file with “save -v7”."))
    for name, signature in MODEL_SIGNATURES.items():
        if signature.match(prefix):
            raise create_model_error(name)
    if _PICKLE_SIGNATURE.match(prefix):
        raise create_pickle_error()
    normalized_prefix = _normalize_prefix(prefix)
    if path.suffix.lower() == ".nnviz":
        return "project"
    if _DICT_START.match(normalized_prefix):
        is_project = b'"format"' in normalized_prefix or not _PARAMETER_KEY.search(normalized_prefix)
        return "project" if is_project else "assignments"
    if re.search(rb"^[#%] name: .*\s+[#%] type: ", normalized_prefix, re.MULTILINE):
        return "octave"
    header = (
        _normalize_prefix(read_prefix(path, _MAX_ARFF_COMMENT_BYTES))
        if normalized_prefix.lstrip()[:1] == b"%"
        else normalized_prefix
    )
    if re.search(rb"^[ \t]*+@relation\s", header, re.IGNORECASE | re.MULTILINE):
        return "arff"
    return "assignments" if has_assignments(normalized_prefix) else "text"


def _normalize_prefix(prefix: bytes) -> bytes:
    """Make the ASCII characters of `prefix` the same in UTF-8 and UTF-16, and with any line ending."""
    return prefix.replace(b"\0", b"").replace(b"\r", b"\n").lstrip(b"\xef\xbb\xbf\xff\xfe")


def _detect_container_format(path: Path) -> FileFormat:
    import zipfile

    from nnviz.io.archive import detect_zip_format
    from nnviz.io.streams import open_bytes

    with open_bytes(path) as file:
        container = detect_zip_format(zipfile.ZipFile(file))
    if container is None:
        raise InputError(_("This file is an archive inside an archive. Extract it, and open the data file."))
    if container == "keras" or container == "pytorch":
        raise create_model_error("Keras" if container == "keras" else "PyTorch")
    return container


def create_model_error(description: str) -> InputError:
    return InputError(
        _(
            "This file holds a model ({description}) and no data. Give the data as CSV, .mat or .npz. nnviz "
            "opens models as ONNX, .keras, Keras .h5 or safetensors, and never loads a pickle."
        ).format(description=description)
    )


def create_pickle_error() -> InputError:
    return InputError(
        _(
            "This file holds pickled Python objects, which could run code, so it is not opened. "
            "Save plain arrays with np.savez(file, X=X, y=y), and names with y.astype(str)."
        )
    )


def has_assignments(prefix: bytes) -> bool:
    """Return whether `prefix` contains a matrix assignment, such as `X = [1 2; 3 4]`."""
    return bool(_ASSIGNMENT.search(prefix))
