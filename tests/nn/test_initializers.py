"""The initializers' distributions."""

import numpy as np
import pytest

import nnviz
from nnviz.nn.settings import Settings


@pytest.mark.parametrize(
    ("init", "epsilon", "expected"),
    [
        ("small", None, [0.01, 0.01]),
        ("small", 0.5, [0.5, 0.5]),
        ("xavier", None, [1 / 20, 1 / 10]),
        ("he", 7.0, [2**0.5 / 20, 2**0.5 / 10]),
        ("large", None, [10, 10]),
    ],
)
def test_weights_are_normal_and_biases_zero(init, epsilon, expected):
    network = nnviz.Network.zeros([400, 100, 200]).reinitialize_weights(Settings(init=init, epsilon=epsilon))
    for theta, deviation in zip(network.theta.values(), expected, strict=True):
        assert not theta[:, 0].any()
        assert theta[:, 1:].std() == pytest.approx(deviation, rel=0.02)
        assert (abs(theta[:, 1:]) < deviation).mean() == pytest.approx(0.683, abs=0.01)


def test_default_initializer_is_one_uniform_draw():
    limits = np.repeat([(6 / 5) ** 0.5, (6 / 4) ** 0.5], [9, 4])
    expected = np.random.default_rng(7).uniform(-1, 1, 13) * limits
    np.testing.assert_array_equal(nnviz.Network.random([2, 3, 1], seed=7).weights, expected)


def test_train_starts_from_requested_initializer():
    network, settings = nnviz.Network.zeros([2, 3, 1]), {"init": "he", "seed": 4}
    result = nnviz.train(network, [[0, 1], [1, 0]], [0, 1], iterations=0, **settings)
    assert result.network.weights.any()
    assert result.network == network.reinitialize_weights(Settings(**settings))
