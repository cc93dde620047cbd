"""Read HDF5 files. MATLAB 7.3 and Octave `-hdf5` files are column-major; all others are row-major."""

import math
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.arrays.nested_values import OpaqueObject, Value, check_array_sizes, create_string_array

_MATLAB_HEADER_BYTES = 512
_MATLAB_ARRAY_CLASSES = ("double", "single", "logical", "char", "cell", "struct", "canonical empty")
_KERAS_ATTRIBUTES = {"keras_version", "model_config", "layer_names"}


def _import_h5py() -> Any:
    try:
        import h5py
    except ImportError:
        raise InputError(
            _(
                "This is an HDF5 or MATLAB 7.3 file. Reading it requires the package h5py, which is not "
                "installed and has no build for Python 3.15. Run nnviz on Python 3.14, or save the data "
                "with “save -v7” in MATLAB or Octave, or as .npz."
            )
        ) from None
    return h5py


def _has_keras_layout(root: Any) -> bool:
    return bool(_KERAS_ATTRIBUTES.intersection(root.attrs)) or {"layers", "vars"} <= set(root)


def is_keras_file(file: BinaryIO) -> bool:
    with _import_h5py().File(file, "r") as root:
        return _has_keras_layout(root)


def read_hdf5_datasets(file: BinaryIO) -> tuple[dict[str, Array], dict[str, str]]:
    """Return the datasets inside the file by path, as in a/b/c, and the root's attributes as text."""

    def iterate_datasets(path: str, value: Value) -> Iterator[tuple[str, Array]]:
        if isinstance(value, np.ndarray):
            yield path.removeprefix("/"), value
        elif isinstance(value, dict):
            for name, child in value.items():
                yield from iterate_datasets(f"{path}/{name}", child)

    h5py = _import_h5py()
    with h5py.File(file, "r") as root:
        attributes = {name: _decode_string(value) for name, value in root.attrs.items()}
        return dict(iterate_datasets("", _NodeReader(h5py, root).read_node(root))), attributes


def read_hdf5(file: BinaryIO) -> tuple[Value, bool]:
    """Return the root group, and whether MATLAB or Octave wrote the file."""
    h5py = _import_h5py()
    with h5py.File(file, "r") as root:
        if _has_keras_layout(root):
            return {"model": OpaqueObject("Keras")}, False
        reader = _NodeReader(h5py, root)
        return reader.read_node(root), reader.is_column_major


class _NodeReader:
    """Read nodes recursively, and check the total size before each allocation."""

    def __init__(self, h5py: Any, root: Any) -> None:
        self.h5py, self.root = h5py, root
        self.is_column_major = bool(root.userblock_size == _MATLAB_HEADER_BYTES)
        self.cell_count = self.byte_count = 0
        self.visited_ids: set[Any] = set()  # groups and cell arrays, whose links can form cycles

    def read_node(self, node: Any) -> Value:
        attributes = set(node.attrs)
        class_name = _decode_string(node.attrs["MATLAB_class"]) if "MATLAB_class" in attributes else ""
        self.is_column_major |= bool(class_name) or "OCTAVE_NEW_FORMAT" in attributes
        if "pandas_type" in attributes:
            return OpaqueObject("pandas.DataFrame")
        if class_name and class_name not in _MATLAB_ARRAY_CLASSES and "int" not in class_name[:4]:
            return OpaqueObject(class_name)
        if attributes & {"MATLAB_empty", "OCTAVE_EMPTY_MATRIX"}:
            return np.empty(0)
        if isinstance(node, self.h5py.Dataset) and not self.h5py.check_ref_dtype(node.dtype):
            array = self._read_dataset(node)
            return _decode_characters(array, "<u2", "utf-16-le") if class_name == "char" else array
        if node.id in self.visited_ids or isinstance(node, self.h5py.Datatype):
            return {}
        self.visited_ids.add(node.id)
        if isinstance(node, self.h5py.Dataset):
            return [self.read_node(self.root[reference]) for reference in self._read_dataset(node).flat]
        children = self._get_children(node)
        if "MATLAB_sparse" in attributes:
            return self._read_sparse(children, "ir", "jc", int(node.attrs["MATLAB_sparse"]))
        if "OCTAVE_NEW_FORMAT" in attributes:
            return self._read_octave_variable(children["type"], children["value"])
        return {name: self.read_node(child) for name, child in children.items()}

    def _get_children(self, group: Any) -> dict[str, Any]:
        """Follow only hard links, because the others can lead to another file."""
        names = [name for name in group if name not in ("#refs#", "#subsystem#")]
        return {n: group[n] for n in names if isinstance(group.get(n, getlink=True), self.h5py.HardLink)}

    def _reserve_cells(self, cell_count: int, item_size: int) -> None:
        self.cell_count += cell_count
        self.byte_count += cell_count * item_size
        check_array_sizes([(self.cell_count, self.byte_count)])

    def _read_dataset(self, dataset: Any) -> Array:
        if not dataset.size or dataset.external or dataset.is_virtual:  # the last two read other files
            return np.empty(0)
        self._reserve_cells(dataset.size, dataset.dtype.itemsize)
        array = np.asarray(dataset[()])
        if self.h5py.check_string_dtype(dataset.dtype):
            array = create_string_array(list(map(_decode_string, array.flat))).reshape(array.shape)
        return array.T if self.is_column_major else array

    def _read_octave_variable(self, type_node: Any, node: Any) -> Value:
        type_name = str(self._read_dataset(type_node).item())
        if type_name.endswith("string"):
            return _decode_characters(self._read_dataset(node), "u1", "utf-8")
        if type_name.endswith("range"):
            base, limit, increment = self._read_dataset(node).item()
            count = max(0, math.floor((limit - base) / increment + 1e-10) + 1)
            self._reserve_cells(count, 8)
            return np.asarray(base + increment * np.arange(count))
        if type_name.startswith("sparse"):
            children = self._get_children(node)
            return self._read_sparse(children, "ridx", "cidx", int(self._read_dataset(children["nr"]).item()))
        value = self.read_node(node)
        if type_name == "cell" and isinstance(value, dict):  # the elements are _00, _01, …
            return [value[name] for name in sorted(value) if name != "dims"]
        return value

    def _read_sparse(
        self, children: dict[str, Any], indices_key: str, pointers_key: str, row_count: int
    ) -> Array:
        """Expand a compressed sparse column matrix. `indices_key` and `pointers_key` index `children`."""
        from scipy.sparse import csc_array

        parts = [
            self._read_dataset(children[name]).ravel() if name in children else np.empty(0, int)
            for name in ("data", indices_key, pointers_key)
        ]
        shape = row_count, len(parts[2]) - 1
        self._reserve_cells(math.prod(shape), 8)
        matrix = csc_array(tuple(parts), shape)
        matrix.check_format()
        return np.asarray(matrix.toarray())


def _decode_string(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _decode_characters(code_units: Array, dtype: str, encoding: str) -> Array:
    """Return one string for each row of a character matrix."""
    rows = np.atleast_2d(code_units).astype(dtype)
    return create_string_array([row.tobytes().decode(encoding, "replace") for row in rows])
