"""Training time of convolutional networks against PyTorch, in single precision with equal threads.

Both libraries run Adam on the same layers, data and batch size. nnviz's pass also computes the exact J on the
training set, which PyTorch's does not.
"""

import sys
import time
from functools import partial

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import nnviz
from nnviz.nn import layers as nnviz_layers
from nnviz.nn.activations import ACTIVATIONS
from nnviz.nn.settings import Settings
from nnviz.nn.training import Trainer
from tests.benchmarks.timing import (
    close_window,
    open_window,
    print_table_header,
    print_table_row,
    run_event_loop,
)
from tests.support.layered import create_network

REPEAT_COUNT = 5
ROW_COUNT = 2048
TARGET_ACCURACY = 0.96
NETWORKS = (
    ((1, 28, 28), "conv:6x5:pad=2,tanh,avgpool:2,conv:16x5,tanh,avgpool:2,dense:84,tanh", 32),
    ((1, 28, 28), "conv:8x3:pad=1,relu,maxpool:2,conv:16x3:pad=1,relu,maxpool:2,dense:32,relu", 64),
    ((3, 32, 32), "conv:6x5,relu,maxpool:2,conv:16x5,relu,maxpool:2,dense:120,relu,dense:84,relu", 32),
    ((3, 16, 16), "conv:8x3:stride=2:pad=1,batchnorm,relu,conv:16x3,relu,maxpool:2,dropout:0.2", 50),
)


def create_torch_model(network):
    modules = []
    for layer, shape in zip(network.layers, network.architecture.shapes):
        if window := getattr(layer, "window", None):
            geometry = window.size, window.stride, (window.padding[0][0], window.padding[1][0])
        match layer:
            case nnviz_layers.Dense():
                modules += [torch.nn.Flatten()] * (len(shape) > 1)
                modules.append(torch.nn.Linear(np.prod(shape), layer.unit_count))
            case nnviz_layers.Convolution():
                modules.append(torch.nn.Conv2d(shape[0], layer.filter_count, *geometry))
            case nnviz_layers.MaxPooling():
                modules.append(torch.nn.MaxPool2d(*geometry))
            case nnviz_layers.AveragePooling():
                modules.append(torch.nn.AvgPool2d(*geometry))
            case nnviz_layers.BatchNormalization():
                modules.append(torch.nn.BatchNorm2d(shape[0]))
            case nnviz_layers.Dropout():
                modules.append(torch.nn.Dropout(layer.rate))
        if layer.activation not in ("linear", "softmax"):
            modules.append(getattr(torch.nn, ACTIVATIONS[layer.activation].torch_module.removesuffix("()"))())
    return torch.nn.Sequential(*modules)


def iterate_torch_passes(network, X, y, settings):
    """Train a PyTorch model with the layers of `network`, and yield it after each pass."""
    torch.manual_seed(settings.seed)
    model, X, y = create_torch_model(network), torch.tensor(X), torch.tensor(y)
    for module in model:
        if isinstance(module, torch.nn.Conv2d | torch.nn.Linear):
            torch.nn.init.kaiming_normal_(module.weight), torch.nn.init.zeros_(module.bias)
    optimizer = torch.optim.Adam(model.parameters())
    for iteration in range(10**6):
        optimizer.param_groups[0]["lr"] = settings.compute_alpha(iteration)
        for rows in torch.randperm(len(X)).split(settings.batch_size):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(X[rows]), y[rows]).backward()
            optimizer.step()
        yield model


def get_images(project, rows):
    images = project.data.get_inputs(rows).reshape(-1, *project.network.architecture.input_shape)
    return images.astype(np.float32), project.data.class_indices[rows]


def measure_pass_times(network, X, y, settings, clock):
    """Return the minimum ms of a pass in nnviz and in PyTorch, interleaved so that load affects both."""
    bound_network, rows, Y = network.with_classes(range(10)).bind_examples(X, y)
    trainer = Trainer(bound_network.create_objective(rows, Y, settings), settings)
    runs, times = (trainer.step, partial(next, iterate_torch_passes(network, X, y, settings))), []
    for run in runs * REPEAT_COUNT:
        start_time = clock()
        run()
        times.append(1000 * (clock() - start_time))
    return np.reshape(times, (-1, 2)).min(axis=0)


def measure_training_passes(thread_count, clock):
    project, rng = nnviz.load("digits-cnn"), np.random.default_rng(0)
    cases = {
        "`digits-cnn`": (project.network, *get_images(project, project.data.train_rows), project.settings)
    }
    for shape, layers, batch_size in NETWORKS:
        settings = Settings("adam", 0.001, batch_size=batch_size, precision="single", init="he")
        network = create_network(shape, layers, 10).reinitialize_weights(settings)
        name = f"{'×'.join(map(str, shape))}, batches of {batch_size}: `{layers}`"
        cases[name] = (
            network,
            rng.random((ROW_COUNT, *shape), np.float32),
            np.arange(ROW_COUNT) % 10,
            settings,
        )
    print_table_header(f"ms per pass, threads: {thread_count}", "nnviz", "PyTorch", "Ratio")
    torch.set_num_threads(thread_count)
    with threadpool_limits(thread_count):
        for name, case in cases.items():
            nnviz_ms, torch_ms = measure_pass_times(*case, clock)
            print_table_row(name, f"{nnviz_ms:.0f}", f"{torch_ms:.0f}", f"{torch_ms / nnviz_ms:.2f}×")


def measure_window_time(project):
    """Return the seconds from Train until the window shows TARGET_ACCURACY on the test rows."""
    window = open_window(project.with_settings(iterations=100))
    document, training = window.session.document, window.session.training
    run_event_loop(2)  # the child process starts while the user looks at the window
    start_time = time.perf_counter()
    training.start_training()
    run_event_loop(60, lambda: document.evaluation and document.evaluation.test_score >= TARGET_ACCURACY)
    duration = time.perf_counter() - start_time
    training.pause_training()
    close_window(window)
    return duration


def measure_torch_time(project):
    """Return the seconds that PyTorch trains until it reaches TARGET_ACCURACY, without the scoring."""
    passes = iterate_torch_passes(
        project.network, *get_images(project, project.data.train_rows), project.settings
    )
    X, y = map(torch.tensor, get_images(project, project.data.test_rows))
    duration = 0.0
    while True:
        start_time = time.perf_counter()
        model = next(passes)
        duration += time.perf_counter() - start_time
        if (model(X).argmax(dim=1) == y).double().mean() >= TARGET_ACCURACY:
            return duration


def measure_time_to_accuracy():
    torch.set_num_threads(1)
    projects = [nnviz.load("digits-cnn").reinitialize_weights(seed=seed) for seed in range(5)]
    window_time, torch_time = np.median(
        [[measure_window_time(p), measure_torch_time(p)] for p in projects], axis=0
    )
    print_table_header("Seconds to 96% on the test rows", "nnviz, window live", "PyTorch, no window", "Ratio")
    print_table_row(
        "`digits-cnn`, median of 5 seeds",
        f"{window_time:.2f}",
        f"{torch_time:.2f}",
        f"{torch_time / window_time:.2f}×",
    )


if __name__ == "__main__":
    if "--cpu-time" in sys.argv:  # for a machine that is not idle
        measure_training_passes(1, time.process_time)
    else:
        for thread_count in (1, 2):
            measure_training_passes(thread_count, time.perf_counter)
        measure_time_to_accuracy()
