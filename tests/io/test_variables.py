import gzip
import io
import zipfile
from contextlib import suppress

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import io as matlab
from scipy import sparse

from nnviz.errors import InputError
from nnviz.io.arrays import nested_values
from nnviz.io.arrays.nested_values import flatten_value
from nnviz.io.arrays.octave import parse_octave
from nnviz.io.arrays.variables import read_arrays, read_variables
from nnviz.io.file_kind import detect_file_kind
from nnviz.io.models.weights import read_weights
from nnviz.io.tables.dataset_reader import read_data

A, B = np.arange(6.0).reshape(2, 3), np.array([[1.0, -2.0, 0.5]])
OCTAVE_TEXT = """# Created by Octave 7.3.0
# name: A
# type: matrix
# rows: 2
# columns: 3
 0 1 2
 3 4 5


# name: s
# type: sq_string
# elements: 1
# length: 2
hi


# name: u
# type: uint8 matrix
# ndims: 2
 2 2
 1
 3
 2
 4


# name: r
# type: double_range
# base, limit, increment
1 3 1


# name: I
# type: diagonal matrix
# rows: 2
# columns: 2
1
1


# name: sp
# type: sparse matrix
# nnz: 1
# rows: 1
# columns: 2
1 2 7


# name: c
# type: cell
# rows: 1
# columns: 1
# name: <cell-element>
# type: scalar
3
"""


def to_nested_lists(arrays):
    return {name: array.tolist() for name, array in arrays.items()}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_octave_text_is_detected_by_content(tmp_path, line_end):
    path = tmp_path / "a.mat"
    path.write_bytes(gzip.compress(OCTAVE_TEXT.replace("\n", line_end).encode()))
    assert to_nested_lists(read_variables(path)) == {
        "A": A.tolist(),
        "u": [[1, 2], [3, 4]],
        "r": [[1, 2, 3]],
        "I": [[1, 0], [0, 1]],
        "sp": [[0, 7]],
        "c1": [[3]],
    }


@settings(max_examples=200)
@given(
    st.integers(0, len(OCTAVE_TEXT)),
    st.integers(0, 9),
    st.sampled_from(["", "-", "0", "9" * 12, "inf", "nan", "\n", "x"]),
)
def test_corrupt_octave_text_parses_or_raises_input_error(offset, deleted_count, inserted_text):
    with suppress(InputError):
        variables = parse_octave(OCTAVE_TEXT[:offset] + inserted_text + OCTAVE_TEXT[offset + deleted_count :])
        assert all(isinstance(value, np.ndarray) for _name, value in flatten_value("", variables))


def save_v73(file, arrays):
    with h5py.File(file, "w", userblock_size=512) as hdf5_file:
        for name, array in arrays.items():
            hdf5_file[name] = array.T


WRITERS = {
    "mat": matlab.savemat,
    "deflated mat": lambda file, arrays: matlab.savemat(file, arrays, do_compression=True),
    "mat 4": lambda file, arrays: matlab.savemat(file, arrays, format="4"),
    "struct": lambda file, arrays: matlab.savemat(file, {"net": arrays}),
    "cell": lambda file, arrays: matlab.savemat(
        file, {"Theta": np.array([*arrays.values(), ""], object)[:-1]}
    ),
    "sparse": lambda file, arrays: matlab.savemat(file, {k: sparse.csc_matrix(v) for k, v in arrays.items()}),
    "v7.3": save_v73,
    "npz": lambda file, arrays: np.savez_compressed(file, **arrays),
}


@pytest.mark.parametrize("file_format", WRITERS)
def test_binary_formats_load_and_reject_truncation(tmp_path, file_format):
    path = tmp_path / "a.mat"
    with path.open("w+b") as file:
        WRITERS[file_format](file, {"Theta1": A, "Theta2": B})
    assert to_nested_lists(read_variables(path)) == to_nested_lists({"Theta1": A, "Theta2": B})
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError):
        read_variables(path)


@pytest.mark.parametrize("file_format", ["deflated mat", "struct", "v7.3", "npz"])
def test_oversized_array_is_rejected_from_header(tmp_path, monkeypatch, file_format):
    monkeypatch.setattr(nested_values, "MAX_ARRAY_BYTES", 1000)
    with (tmp_path / "a").open("w+b") as file:
        WRITERS[file_format](file, {"X": np.zeros((50, 50))})
    with pytest.raises(InputError, match="nnviz takes"):
        read_variables(tmp_path / "a")


@pytest.mark.parametrize("file_format", ["mat", "deflated mat", "npz"])
def test_string_variable_beside_weights_is_one_string(tmp_path, file_format):
    model_json = '{"classes": ["是", "a b"], "activation": "relu"}' + " " * 5000 + "{}"
    path = tmp_path / "exported"
    with path.open("w+b") as file:
        WRITERS[file_format](file, {"Theta1": A, "Theta2": B, "nnviz_model": model_json})
    assert read_arrays(path)["nnviz_model"].tolist() == [[model_json]]
    assert list(read_variables(path)) == ["Theta1", "Theta2"]
    assert detect_file_kind(path) == "weights"


def test_npy_header_above_cell_limit_is_rejected(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    )
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    with pytest.raises(InputError, match="takes up to 60,000,000"):
        read_variables(tmp_path / "a.npz")


def test_pickled_array_is_rejected_without_execution(tmp_path):
    class PicklePayload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.save(tmp_path / "a.npy", np.array([PicklePayload()]))
    with pytest.raises(InputError, match="pickled"):
        read_variables(tmp_path / "a.npy")
    assert not (tmp_path / "ran").exists()


X, LABELS = np.arange(12.0).reshape(6, 2) / 4, np.array([1, 2, 3, 1, 2, 3])


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": X, "y": LABELS},
        {"X": X.T, "Y": LABELS[None]},
        {"points": X, "kind": LABELS[:, None], "m": 6},
        {"X": X, "y": np.eye(3)[LABELS - 1]},
        {"x_test": X[4:], "y_test": LABELS[4:], "x_train": X[:4], "y_train": LABELS[:4]},
        {"data": X, "target": np.array(["a", "b", "c"] * 2)},
        {"all": np.column_stack([X, LABELS])},
    ],
)
def test_inputs_and_labels_are_detected_in_array_files(tmp_path, arrays):
    np.savez(tmp_path / "a.npz", **arrays)
    data = read_data(tmp_path / "a.npz").data
    np.testing.assert_array_equal(data.values, X)
    np.testing.assert_array_equal(data.class_indices, LABELS - 1)


def test_label_length_mismatch_is_rejected(tmp_path):
    np.savez(tmp_path / "a.npz", X=X, y=LABELS[:5])
    with pytest.raises(InputError, match=r"X \(6×2\), y \(1×5\)"):
        read_data(tmp_path / "a.npz")


def test_per_layer_weight_files_load_in_any_order(tmp_path):
    np.savetxt(tmp_path / "Theta1.csv", A, delimiter=",")
    np.save(tmp_path / "Theta2.npy", B)
    thetas = read_weights([tmp_path / "Theta2.npy", tmp_path / "Theta1.csv"]).matrices
    assert [theta.tolist() for theta in thetas] == [A.tolist(), B.tolist()]


def test_unrolled_weights_are_column_major(tmp_path):
    path = tmp_path / "nn_params.txt"
    np.savetxt(path, [0, 3, 1, 4, 2, 5, 1, -2, 0.5])
    for hidden in ([2], None):
        assert [theta.tolist() for theta in read_weights([path]).get_matrices((2, 8, 1), hidden)] == [
            A.tolist(),
            B.tolist(),
        ]
    with pytest.raises(InputError, match="9 numbers, but a 2-3-1 network has 13"):
        read_weights([path]).get_matrices((2, 8, 1), [3])


def test_missing_theta_index_is_rejected(tmp_path):
    np.savez(tmp_path / "a.npz", Theta1=A, Theta3=B)
    with pytest.raises(InputError, match="no number left out"):
        read_weights([tmp_path / "a.npz"])
