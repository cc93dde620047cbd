"""Blocks of examples shrink with the network's width, and the results do not depend on the block size."""

import tracemalloc

import numpy as np
from numpy.testing import assert_allclose

from nnviz import Network
from nnviz.nn.objective import get_block_size
from nnviz.nn.settings import Settings

SIZES = (2, 40_000, 1)


def create_examples(row_count):
    X = np.random.default_rng(0).normal(size=(row_count, 2))
    return X, (X[:, :1] > 0).astype(float)


def test_memory_is_bounded_on_a_wide_layer():
    network, (X, y) = Network.random(SIZES), create_examples(1024)
    tracemalloc.start()
    objective = network.create_objective(*network.bind_examples(X, y)[1:], Settings())
    objective.compute_cost(with_gradient=True)
    objective.compute_batch_gradient(objective.inputs[:1000], objective.Y[:1000])
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 500_000_000  # one block of 1,024 examples would take 1.6 GB


def test_multi_block_batch_gradient_matches_reference():
    row_count = 2 * get_block_size(Network.zeros(SIZES).architecture) + 3
    network, (X, y) = Network.random(SIZES), create_examples(row_count)
    objective = network.create_objective(*network.bind_examples(X, y)[1:], Settings())
    objective.compute_batch_gradient(objective.inputs, objective.Y)
    hidden = 1 / (1 + np.exp(-np.c_[np.ones(row_count), X] @ network.theta[1].T))
    hidden = np.c_[np.ones(row_count), hidden]
    errors = 1 / (1 + np.exp(-hidden @ network.theta[2].T)) - y
    expected_D2 = (errors.T @ hidden / row_count).ravel()
    assert_allclose(objective.D[-len(expected_D2) :], expected_D2, atol=1e-12)
