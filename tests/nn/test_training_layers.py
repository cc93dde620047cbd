"""Initializers, augmentation, early stopping and the layers' samples, with every type of layer."""

import numpy as np
import pytest

import nnviz
from nnviz.analysis.layer_statistics import sample_layers
from nnviz.figures.histograms import draw_layer_histograms
from nnviz.figures.shapes import HitRegion
from nnviz.figures.theme import LIGHT
from nnviz.loading import LoadOptions, load_source
from nnviz.project.evaluation import evaluate_project

LAYERS = "conv:16x3:stride=2,batchnorm,relu,maxpool:3,dropout:0.2,dense:16,relu"


@pytest.fixture(scope="module")
def project():
    options = LoadOptions(init="he", optimizer="adam", validation_fraction=0.7, shift=1, early_stopping=1)
    return load_source("digits", options.with_layers(LAYERS)).project.with_settings(alpha=0.05)


def test_he_uses_kernel_size_and_resets_batch_normalization(project):
    network = project.network
    assert network.theta[1][:, 1:].std() == pytest.approx((2 / 9) ** 0.5, rel=0.15)
    assert network.theta[2].tolist() == network.statistics[2].tolist() == [[0, 1]] * 16


def test_early_stopping_restores_running_statistics(project):
    trainer = project.create_trainer()
    weights = [trainer.objective.weights.copy() for _J in trainer.run_passes(30)]
    assert (trainer.stop_reason, trainer.best_iteration) == ("early", len(weights) - 1)
    np.testing.assert_array_equal(weights[-1], weights[-2])
    assert project.network.with_weights(weights[-1]).statistics[2][:, 0].all()


def test_histograms_skip_gradients_of_layers_without_parameters(project, qapp):
    samples = sample_layers(project, evaluate_project(project).D)
    assert (list(samples.activations), list(samples.gradients)) == ([2, 3, 4, 5, 6, 7], [1, 2, 5, 6])
    assert (
        sum(isinstance(shape, HitRegion) for shape in draw_layer_histograms(samples, 300, 400, LIGHT)) == 10
    )


def test_train_augments_flat_rows_of_convolutional_network(project):
    X, y = np.random.default_rng(0).random((10, 1, 20, 20)), project.data.Y[:10]
    images, rows = (
        nnviz.train(project.network, inputs, y, flip=True, iterations=1).network
        for inputs in (X, X.reshape(10, -1))
    )
    assert images == rows
