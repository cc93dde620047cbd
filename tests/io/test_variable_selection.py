import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.io import loadmat, savemat
from scipy.io.matlab import MatlabObject

from nnviz.errors import InputError
from nnviz.io.arrays.variables import read_variables
from nnviz.io.read_options import AmbiguousInputError, ReadOptions
from nnviz.io.tables.dataset_reader import read_data

FIXTURES = Path(__file__).parents[1] / "fixtures"
X, Y = np.arange(12.0).reshape(6, 2) / 4, np.array([1, 2, 3, 1, 2, 3])


def get_labels(data):
    return [data.classes[code] for code in data.class_indices]


def assert_split(data, training_inputs, test_inputs):
    np.testing.assert_allclose(data.values[~data.test], training_inputs)
    np.testing.assert_allclose(data.values[data.test], test_inputs)


def test_fixture_files_define_train_test_split():
    arrays = np.load(FIXTURES / "xtr_yte.npz")
    data = read_data(FIXTURES / "xtr_yte.npz").data
    assert_split(data, arrays["Xtr"], arrays["Xte"])
    labels = np.concatenate([arrays["ytr"], arrays["yte"]]).ravel()
    np.testing.assert_array_equal(data.class_indices, np.unique(labels, return_inverse=True)[1])
    arrays = loadmat(FIXTURES / "with_test.mat")
    assert_split(read_data(FIXTURES / "with_test.mat").data, arrays["X"], arrays["Xtest"])
    path = FIXTURES / "train_and_test_structs.mat"
    structs = loadmat(path, simplify_cells=True)
    assert_split(read_data(path).data, structs["train"]["X"], structs["test"]["X"])


@pytest.mark.parametrize(
    "names",
    [
        "X_train y_train X_test y_test",
        "trainX trainY testX testY",
        "train_set_x train_set_y test_set_x test_set_y",
        "train_images train_labels test_images test_labels",
        "X y Xval yval",
        "train/data train/labels test/data test/labels",
        "X/train y/train X/test y/test",
    ],
)
def test_variable_names_define_split_for_equal_shapes(tmp_path, names):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name, array in zip(names.split(), [X, Y, -X, Y[::-1]]):
            file[name] = array
    data = read_data(tmp_path / "a.h5").data
    assert_split(data, X, -X)
    assert (data.class_indices + 1).tolist() == [*Y, *Y[::-1]]


def test_labels_of_another_subset_are_not_paired(tmp_path):
    np.savez(tmp_path / "a.npz", Xtrain=X, ytest=Y)
    with pytest.raises(InputError, match="--inputs and --label"):
        read_data(tmp_path / "a.npz")


def test_unlabelled_inputs_are_not_paired_with_validation_labels(public_data):
    path = public_data / "ex8data1.mat"
    data, arrays = read_data(path).data, loadmat(path)
    np.testing.assert_allclose(data.values, arrays["Xval"])
    np.testing.assert_array_equal(data.class_indices, arrays["yval"].ravel())


def test_mismatched_test_shape_is_rejected(tmp_path):
    np.savez(tmp_path / "a.npz", X=X, y=Y, Xtest=X[:, :1], ytest=Y)
    with pytest.raises(InputError, match=r"Xtest \(6×1\)"):
        read_data(tmp_path / "a.npz")


def test_ambiguous_inputs_offer_options_that_resolve_the_ambiguity(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, raw=X, scaled=-X, y=Y)
    with pytest.raises(AmbiguousInputError, match="--inputs raw --label y; --inputs scaled") as error:
        read_data(path)
    actual = [read_data(path, ReadOptions(**a.changes)).data.values for a in error.value.alternatives]
    np.testing.assert_array_equal(actual, [X, -X])
    with pytest.raises(InputError, match=r"“typo”.*raw \(6×2\)"):
        read_data(path, ReadOptions(inputs="typo"))


def test_text_labels_are_read_from_v73_and_octave():
    assert read_data(FIXTURES / "text_labels_v73.mat.gz").class_counts == dict.fromkeys(
        ["setosa", "versicolor", "virginica"], 50
    )
    assert get_labels(read_data(FIXTURES / "text_labels_octave.txt").data) == ["cat", "dog", "dog", "cat"]


@pytest.mark.parametrize("dtype", [str, object], ids=["character matrix", "cell array"])
def test_text_labels_are_read_from_mat_version_5(tmp_path, dtype):
    labels = ["cat", "horse"] * 3
    savemat(tmp_path / "a.mat", {"X": X, "y": np.array(labels, dtype)})
    assert get_labels(read_data(tmp_path / "a.mat").data) == labels


def test_octave_hdf5_is_column_major():
    """The fixture is the output of Octave's `save -hdf5 file train test`."""
    data = read_data(FIXTURES / "octave_structs.h5.gz").data
    assert_split(data, [[1, 2], [3, 4], [5, 6], [7, 9]], [[0, 1], [2, 2]])
    assert get_labels(data) == ["cat", "dog", "dog", "猫", "dog", "cat"]


def test_other_hdf5_is_row_major():
    variables = read_variables(FIXTURES / "row_major_theta.h5")
    with h5py.File(FIXTURES / "row_major_theta.h5") as file:
        for name in ("Theta1", "Theta2"):
            np.testing.assert_array_equal(variables[name], file[name])


def test_hdf5_images_are_row_major(public_data):
    data = read_data(public_data / "train_catvnoncat.h5").data
    with h5py.File(public_data / "train_catvnoncat.h5") as file:
        tensors = file["train_set_x"][()].transpose(0, 3, 1, 2)
        np.testing.assert_array_equal(data.values, tensors.reshape(209, -1))
        np.testing.assert_array_equal(data.class_indices, file["train_set_y"])


@pytest.mark.parametrize("name", ["iris_model.h5", "iris_model.keras", "iris_model.safetensors"])
def test_model_file_is_not_data(public_data, name):
    with pytest.raises(InputError, match=r"holds a model .* and no data"):
        read_data(public_data / name)


def test_matlab_network_is_not_data(tmp_path):
    fields = np.array([[(X, Y)]], [("IW", object), ("b", object)])
    network = MatlabObject(fields, "network")
    savemat(tmp_path / "a.mat", {"net": network})
    with pytest.raises(InputError, match=r"model \(network\) and no data"):
        read_data(tmp_path / "a.mat")
    savemat(tmp_path / "a.mat", {"net": network, "X": X, "y": Y})
    np.testing.assert_array_equal(read_data(tmp_path / "a.mat").data.values, X)


def test_missing_h5py_names_package_and_python_version():
    script = "import sys; sys.modules['h5py'] = None; from nnviz.cli import main; main()"
    command = [sys.executable, "-c", script, "data", FIXTURES / "text_labels_v73.mat.gz"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60)
    assert result.returncode == 2
    assert "h5py" in result.stderr and "3.14" in result.stderr


def test_octave_text_labels_ignore_trailing_spaces(tmp_path):
    text = (FIXTURES / "text_labels_octave.txt").read_text("utf-8")
    (tmp_path / "a.txt").write_text(text.replace("\n", "  \n"), "utf-8")
    assert get_labels(read_data(tmp_path / "a.txt").data) == ["cat", "dog", "dog", "cat"]
