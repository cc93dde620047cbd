"""The default network, split, scaling and settings for data loaded without weights."""

from dataclasses import replace

import numpy as np

from nnviz.datasets.dataset import Dataset
from nnviz.limits import MAX_WEIGHTS
from nnviz.nn.network import Network
from nnviz.nn.settings import Settings
from nnviz.project.layer_editing import with_layer_functions
from nnviz.project.project import Project

CONVOLUTION_BATCH_SIZE = 32
TEST_FRACTION = 0.2
MIN_ROWS_TO_SPLIT = 25  # with fewer, a test score is unreliable and training needs every row


def create_default_project(data: Dataset, title: str, seed: int = 0) -> Project:
    """Return a project with an untrained network of one hidden layer, and settings chosen for `data`."""
    data = _prepare_dataset(data, Settings(seed=seed).seed)
    n, K = data.preprocessor.input_count, len(data.outputs)
    if data.has_boolean_inputs:
        hidden_size = max(4, 2 * n)  # extra units make poor local minima rare
    elif data.image_shape:
        hidden_size = 25 if len(data) <= 10_000 else 64
    else:
        hidden_size = min(32, max(12 if n == 2 else 8, n, 2 * K))
    hidden_size = max(1, min(hidden_size, (MAX_WEIGHTS - K) // (n + 1 + K)))
    network = Network.random(
        [n, hidden_size, K], seed, output="linear" if data.task == "values" else "sigmoid"
    )
    auto_lambda = len(data) >= MIN_ROWS_TO_SPLIT and data.task != "bits" and not data.image_shape
    return Project(
        network, data, replace(choose_settings(data, seed), auto_lambda=auto_lambda), title
    ).validate_targets()


def apply_convolution_defaults(project: Project) -> Project:
    """Return `project` with the output, settings and fresh weights that suit a convolutional network."""
    data, old_settings = project.data, project.settings
    if data.task == "classes" and len(data.outputs) > 1:
        project = with_layer_functions(project, data, output="softmax")
    # The first steps of Adam change z by about α times the number of inputs, which can switch off every ReLU.
    max_input_count = max(shape[1] for shape in project.network.sizes.matrix_shapes.values())
    settings = Settings(
        "adam",
        0.005 if max_input_count <= 600 else 0.001,
        batch_size=CONVOLUTION_BATCH_SIZE,
        iterations=min(40, max(3, 2500 * CONVOLUTION_BATCH_SIZE // data.m)),
        precision="single",
        init="he",
        seed=old_settings.seed,
    )
    return replace(project, settings=settings).reinitialize_weights()


def _prepare_dataset(data: Dataset, seed: int) -> Dataset:
    if data.test.any():
        data = replace(data, has_own_split=True)
    if data.has_boolean_inputs and data.task == "bits":
        return data
    if len(data) >= MIN_ROWS_TO_SPLIT and not data.has_own_split:
        data = data.with_test_split(TEST_FRACTION, seed)
    if not data.image_shape:
        return replace(data, preprocessor=replace(data.preprocessor, is_standardized=True)).fit_preprocessor()
    if data.values.dtype.kind == "f" and np.isnan(data.values).any():
        data = data.fit_preprocessor()
    # All pixels use one scale, which preserves their relative intensities.
    max_magnitude = max(float(np.nanmax(data.values)), -float(np.nanmin(data.values)))
    scale = max_magnitude if max_magnitude > 2 else 1.0
    columns = tuple(replace(column, scale=scale) for column in data.preprocessor.columns)
    return replace(data, preprocessor=replace(data.preprocessor, columns=columns))


def choose_settings(data: Dataset, seed: int = 0) -> Settings:
    """Return settings for `data`. They use Adam, since no single α suits gradient descent on all data."""
    if data.has_boolean_inputs and data.task == "bits":
        return Settings("adam", 0.05, iterations=2000, seed=seed)
    if data.m <= 1000 and not data.image_shape:
        # Low-dimensional data need a long run to fit a curved boundary; with many inputs it would overfit.
        iterations = 1500 if data.preprocessor.input_count <= 3 else 400
        return Settings("adam", 0.03, iterations=iterations, seed=seed)
    batch_size = 100 * max(1, data.m // 100_000)
    step_count = 1500 if data.image_shape else 5000
    iterations = min(200, max(10, step_count * batch_size // data.m))
    # Pixels are all positive, so a step of Adam changes z by about α·n, which saturates units for a large n.
    n = data.preprocessor.input_count
    alpha = float(f"{4 / n:.1g}") if data.image_shape and n > 1000 else 0.01
    return Settings("adam", alpha, batch_size=batch_size, iterations=iterations, seed=seed)
