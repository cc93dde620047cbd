"""Plain matrices and whole models on a network that is not dense."""

from dataclasses import replace

import numpy as np
import pytest

import nnviz
from nnviz.datasets import dataset
from nnviz.errors import InputError
from nnviz.export.weights import encode_weights
from nnviz.loading import LoadOptions, load_source
from nnviz.pairing import load_weights
from nnviz.steps.sequence import StepSequence

LAYERS = "conv:8x5,relu,maxpool:2,conv:16x3,relu,maxpool:2"


@pytest.fixture(scope="module")
def trained_project():
    return nnviz.load("digits-cnn-trained")


@pytest.fixture
def matrix_path(trained_project, tmp_path):
    thetas = trained_project.network.theta.values()
    np.savez(tmp_path / "matrices.npz", **{f"Theta{k}": theta for k, theta in enumerate(thetas, 1)})
    return tmp_path / "matrices.npz"


@pytest.mark.parametrize("options", [LoadOptions(), LoadOptions().with_layers(LAYERS)])
def test_matrices_keep_the_layers(trained_project, matrix_path, options):
    project = load_source("digits-cnn", replace(options, weights=(matrix_path,))).project
    X = project.data.get_inputs(slice(5))
    assert np.array_equal(project.network.predict(X), trained_project.network.predict(X))


def test_pasted_matrix_replaces_the_kernel():
    project, _notes = load_weights(nnviz.load("edge-filter"), "Theta1 = [0 1 2 3 4 5 6 7 8 9]")
    assert project.network.architecture.has_feature_maps
    assert project.network.weights.tolist() == list(range(10))


def test_layers_that_do_not_match_the_matrices_are_refused(matrix_path):
    with pytest.raises(InputError, match="8×26, 16×73, 10×145, but the layers need 4×10, 10×1297"):
        load_source("digits-cnn", LoadOptions(weights=(matrix_path,)).with_layers("conv:4x3"))
    with pytest.raises(InputError, match="--data"):
        load_source(matrix_path, LoadOptions().with_layers(LAYERS))


def test_complete_model_rejects_other_layers(trained_project, tmp_path):
    (path := tmp_path / "model.npz").write_bytes(encode_weights(trained_project, "npz"))
    assert load_source(path, LoadOptions().with_layers(LAYERS)).project.network.L == 6
    with pytest.raises(InputError, match="has its own layers"):
        load_source(path, LoadOptions().with_layers("conv:4x3"))


def test_steps_on_many_images_do_not_convert_every_row(trained_project, monkeypatch):
    def compute_Delta(project):
        sequence = StepSequence(project)
        return sequence.compute_Delta(3 * len(sequence.example_keys))[1]

    expected = compute_Delta(trained_project)
    monkeypatch.setattr(dataset, "MAX_CACHED_INPUT_CELLS", 0)
    project = replace(trained_project, data=replace(trained_project.data))
    assert compute_Delta(project) == pytest.approx(expected)
    assert "train_inputs" not in vars(project.data)
