"""Projects for tests: published cases (sources in reference.json) and seeded random cases."""

import json
from itertools import product
from pathlib import Path

import numpy as np

from nnviz import Network, train
from nnviz.datasets.dataset import Dataset
from nnviz.nn.settings import Settings
from nnviz.project.project import Project

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text(encoding="utf-8"))
XNOR = REFERENCE["xnor"]
FUNCTION_COMBINATIONS = [
    {"activation": activation, "output": output, "cost": cost}
    for activation, output, cost in product(
        ["sigmoid", "tanh", "relu", "linear"], ["sigmoid", "softmax", "linear"], ["cross-entropy", "squared"]
    )
    if (output, cost) != ("linear", "cross-entropy")
]


def create_classification_project(network, X, labels, lam):
    K = network.sizes[-1]
    data = Dataset.from_class_indices(X, np.array(labels) - 1, tuple(str(k + 1) for k in range(K)), K)
    return Project(network, data, Settings(lam=lam))


def create_debug_project(lam=3.0):
    def create_sine_matrix(row_count, input_count):
        return (
            np.sin(np.arange(1, row_count * (input_count + 1) + 1)).reshape(
                row_count, input_count + 1, order="F"
            )
            / 10
        )

    return create_classification_project(
        Network([create_sine_matrix(5, 3), create_sine_matrix(3, 5)]),
        create_sine_matrix(5, 2),
        [2, 3, 1, 2, 3],
        lam,
    )


def create_forum_project(lam=4.0):
    w = np.arange(1, 19) / 10
    network = Network([w[:6].reshape(2, 3, order="F"), w[6:].reshape(4, 3, order="F")])
    return create_classification_project(network, np.cos([[1, 2], [3, 4], [5, 6]]), [4, 2, 3], lam)


def create_random_project(seed, lam=0.7, penalty="l2", m=5, **functions):
    rng = np.random.default_rng(seed)
    sizes = [int(size) for size in rng.integers(2, 5, rng.integers(3, 6))]
    network = Network.random(sizes, seed, **functions)
    project = create_classification_project(
        network, rng.normal(size=(m, sizes[0])), rng.integers(1, sizes[-1] + 1, m), lam
    )
    return project.with_settings(penalty=penalty)


def get_training_kwargs(project):
    """Return `project.settings` as keyword arguments for `nnviz.train`."""
    return {
        name: value
        for name, value in vars(project.settings).items()
        if name not in ("init", "epsilon", "auto_lambda")
    }


def train_with_api(project, **overrides):
    data, settings = project.data, get_training_kwargs(project) | overrides
    return train(project.network, data.get_inputs(data.train_rows), data.Y[data.train_rows], **settings)
