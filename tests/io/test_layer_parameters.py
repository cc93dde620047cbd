"""Weights named W1, b1, …, in each container and orientation."""

import json

import numpy as np
import pytest
from scipy.io import savemat

from nnviz import InputError, Network, load
from nnviz.export.weights import encode_weights, format_weights_latex
from nnviz.io.arrays.literals import format_matrix, parse_variables
from nnviz.loading import LoadOptions, load_source
from nnviz.notation.notations import CS231N, DLS, NOTATIONS, use_notation
from nnviz.pairing import read_course_weights
from nnviz.presets import load_preset


def create_thetas(*sizes):
    return [theta.round(3) for theta in Network.random(sizes, 1).theta.values()]


def split_parameters(thetas, course):
    """Return the arrays as DLS or CS231n store them, or else units × inputs with a flat b, as in PyTorch."""
    parameters = {}
    for l, theta in enumerate(thetas, 1):
        parameters[f"W{l}"] = theta[:, 1:].T if course == "cs231n" else theta[:, 1:]
        parameters[f"b{l}"] = theta[:, :1] if course == "dls" else theta[:, 0]
    return parameters


def assert_matrices_equal(actual, expected):
    assert [matrix.tolist() for matrix in actual] == [matrix.tolist() for matrix in expected]


TEXT_FORMATTERS = {
    "print": lambda arrays: "\n".join(f"{name} = {array}" for name, array in arrays.items()),
    "repr": repr,
    "named_dict": lambda arrays: f"parameters = {arrays!r}",
    "subscripts": lambda arrays: "\n".join(f"params[{name!r}] = {a!r}" for name, a in arrays.items()),
    "octave": lambda arrays: "\n".join(f"{n} = {format_matrix(a, 'octave')};" for n, a in arrays.items()),
    "json": lambda arrays: json.dumps({name: array.tolist() for name, array in arrays.items()}, indent=2),
}


def write_parameters(directory, parameters, container):
    if container == "npz":
        np.savez(path := directory / "model.npz", **parameters)
    elif container in ("mat", "struct"):
        savemat(path := directory / "model.mat", {"net": parameters} if container == "struct" else parameters)
    elif container in ("npy", "csv"):
        path = directory
        for name, array in parameters.items():
            if container == "npy":
                np.save(directory / name, array)
            else:
                np.savetxt(directory / f"{name}.csv", array, "%.3f", ", ")
    else:
        (path := directory / "model.txt").write_text(TEXT_FORMATTERS[container](parameters))
    return path


@pytest.mark.parametrize("container", ["npz", "mat", "struct", "npy", "csv", *TEXT_FORMATTERS])
@pytest.mark.parametrize("course", ["dls", "cs231n", "torch"])
@pytest.mark.parametrize("sizes", [(3, 4, 4, 2), (2, 2, 1), (3, 1)])
def test_shapes_determine_orientation(tmp_path, container, course, sizes):
    thetas = create_thetas(*sizes)
    path = write_parameters(tmp_path, split_parameters(thetas, course), container)
    # In a CSV file, a column may be a flat vector, so it cannot orient the square W1.
    notation = "cs231n" if (container, course, sizes) == ("csv", "cs231n", (2, 2, 1)) else None
    project = load_source(path, LoadOptions(notation=notation)).project
    assert_matrices_equal(project.network.theta.values(), thetas)


def test_separate_files_are_read_in_any_order(tmp_path):
    thetas = create_thetas(2, 3, 1)
    write_parameters(tmp_path, split_parameters(thetas, "dls"), "csv")
    first, *others = (tmp_path / f"{name}.csv" for name in ("b2", "W1", "W2", "b1"))
    assert_matrices_equal(
        load_source(first, LoadOptions(weights=tuple(others))).project.network.theta.values(), thetas
    )


def test_square_matrices_follow_the_bias_shape_or_the_notation(tmp_path):
    thetas = create_thetas(2, 2, 2)
    path = write_parameters(tmp_path, split_parameters(thetas, "dls"), "npz")
    assert_matrices_equal(read_course_weights([path], CS231N).matrices, thetas)
    rows = {name: np.atleast_2d(array) for name, array in split_parameters(thetas, "cs231n").items()}
    assert_matrices_equal(read_course_weights([write_parameters(tmp_path, rows, "npz")]).matrices, thetas)
    for course, notation in (("cs231n", CS231N), ("torch", DLS)):
        for container in ("npz", "mat", "print"):
            path = write_parameters(tmp_path, split_parameters(thetas, course), container)
            assert_matrices_equal(read_course_weights([path], notation).matrices, thetas)
            with pytest.raises(InputError, match=r"W1 is square.*--notation"):
                read_course_weights([path])


@pytest.mark.parametrize(
    ("cost", "loss"), [("CrossEntropyCost", "cross-entropy"), ("QuadraticCost", "squared")]
)
def test_nielsen_json(tmp_path, cost, loss):
    thetas = create_thetas(3, 3, 3)
    saved_network = {
        "cost": cost,
        "sizes": [3, 3, 3],
        "weights": [theta[:, 1:].tolist() for theta in thetas],
        "biases": [theta[:, :1].tolist() for theta in thetas],
    }
    (tmp_path / "net.json").write_text(json.dumps(saved_network))
    network = load(tmp_path / "net.json").network
    assert_matrices_equal(network.theta.values(), thetas)
    assert network.architecture.loss == loss


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("W1 = [1 2]\nb1 = 1\nW2 = 3", "lack b2"),
        ("W1 = [1 2]\nb1 = 1\nW3 = 3\nb3 = 1", "lack W2, b2"),
        ("W1 = [1 2; 3 4]\nb1 = [1 2 3]", "W1 is 2×2 and b1 is 1×3"),
        (
            "W1 = [1 2 3; 3 4 5]\nb1 = [1 2]\nW2 = [1 2 3]\nb2 = 1",
            "W2 is 1×3, but the layer before it has the size 2",
        ),
        ("W1 = [1 2]\nw1 = [1 2]\nb1 = 1", "“W1” and “w1” belong to the same layer"),
    ],
)
def test_inconsistent_parameters_are_rejected(text, message):
    with pytest.raises(InputError, match=message):
        read_course_weights(text)


def test_size_mismatch_names_no_theta(tmp_path):
    path = write_parameters(tmp_path, split_parameters(create_thetas(3, 2, 1), "dls"), "npz")
    with pytest.raises(InputError, match="a 3-2-1 network, but the data need the input size 2"):
        load_source("xnor", LoadOptions(weights=(path,)))


def test_list_of_arrays_is_split():
    variables = parse_variables("nabla_b = [array([[1.],\n  [2.]]), array([[3.]])]\nTheta{1} = [1 2]")
    assert {name: array.tolist() for name, array in variables.items()} == {
        "nabla_b[0]": [[1], [2]],
        "nabla_b[1]": [[3]],
        "Theta{1}": [[1, 2]],
    }


@pytest.mark.parametrize("file_format", ["mat", "npz"])
@pytest.mark.parametrize("notation", NOTATIONS.values(), ids=list(NOTATIONS))
def test_exported_weights_open_in_every_notation(tmp_path, notation, file_format):
    project, path = load_preset("mazur"), tmp_path / f"weights.{file_format}"
    with use_notation(notation):
        path.write_bytes(encode_weights(project, file_format))
    for reader_notation in NOTATIONS:
        assert load_source(path, LoadOptions(notation=reader_notation)).project.network == project.network


def test_exported_weights_have_the_course_names_and_shapes(tmp_path):
    project = load_preset("xnor")
    with use_notation(CS231N):
        (tmp_path / "weights.npz").write_bytes(encode_weights(project, "npz"))
    with np.load(tmp_path / "weights.npz") as arrays:
        assert (arrays["W1"].tolist(), arrays["b1"].tolist()) == ([[20, -20], [20, -20]], [-30, 10])
    latex = format_weights_latex(project.network, notation=DLS)
    assert "b^{[1]} = \\begin{bmatrix}\n  -30 \\\\\n  10\n" in latex and "Theta" not in latex
