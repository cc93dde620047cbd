"""Networks with any layers, and their PyTorch equivalents."""

from dataclasses import replace

import numpy as np

from nnviz import Network
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.image_shape import ImageShape
from nnviz.nn import layers as nnviz_layers
from nnviz.nn.activations import get_leaky_slope
from nnviz.nn.architecture import Architecture
from nnviz.nn.layer_syntax import parse_layers
from nnviz.nn.layers import ActivationLayer, AveragePooling, Convolution, MaxPooling, Window
from nnviz.nn.settings import Settings
from nnviz.project.project import Project

CASES = [
    ((1, 12, 12), "conv:4x5,relu,maxpool:2,conv:3x3,tanh,maxpool:2,dense:5,tanh"),
    ((3, 9, 7), "conv:4x3:stride=2:pad=1,leaky-relu,avgpool:2,dropout:0.3"),
    ((2, 8, 9), "conv:3x2x4:pad=same,batchnorm,leaky-relu:0.2,maxpool:3:stride=2:pad=1,conv:2x1,sigmoid"),
    ((2, 9, 9), "maxpool:2,batchnorm,conv:2x2:stride=3,relu,avgpool:2:stride=1:pad=1,dense:4,relu"),
    ((5,), "dropout:0.2,dense:6,batchnorm,relu,dropout:0.5,dense:4,tanh,batchnorm"),
    (
        (2, 7, 8),
        [
            ActivationLayer("tanh"),
            Convolution(3, Window((3, 2), (2, 1), ((0, 1), (2, 0))), "relu"),
            Convolution(2, Window((1, 3), (1, 2), ((1, 0), (0, 1))), "tanh"),
            MaxPooling(Window((2, 2), (1, 2), ((0, 1), (0, 1)))),
            AveragePooling(Window.create_square(3, 2, 1), counts_padding=False),
        ],
    ),
]


def create_project(input_shape, layers, row_count=9, **settings):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(row_count, np.prod(input_shape)))
    X[::3, : X.shape[1] // 2] = 0.0  # a flat background gives max pooling equal values
    data = Dataset.from_class_indices(X, np.arange(row_count) % 3, ("a", "b", "c"))
    data = replace(data, image_shape=ImageShape(*input_shape) if len(input_shape) == 3 else None)
    return Project(create_network(input_shape, layers), data, Settings(**settings))


def create_network(input_shape, hidden_layers, class_count=3, seed=0):
    """Return a softmax network with random Θ and statistics. `hidden_layers` may be in `--layers` syntax."""
    layers = parse_layers(hidden_layers) if isinstance(hidden_layers, str) else hidden_layers
    architecture = Architecture(input_shape, (*layers, nnviz_layers.Dense(class_count, "softmax")))
    rng = np.random.default_rng(seed)
    shapes = architecture.sizes.matrix_shapes.values()
    matrices = [rng.normal(0, shape[1] ** -0.5, shape) for shape in shapes]
    statistics = [rng.uniform(0.3, 1.2, shape) for shape in architecture.statistics_shapes.values()]
    return Network.from_architecture(architecture, matrices, statistics)


def compute_torch_logits(network, thetas, statistics, x, dropout_rng=None):
    """Apply `network`'s layers to the tensor `x` with torch.nn.functional. `dropout_rng` selects training."""
    import torch
    from torch.nn import functional

    activations = {"relu": torch.relu, "tanh": torch.tanh, "sigmoid": torch.sigmoid}
    for l, layer in enumerate(network.layers, 1):
        if window := getattr(layer, "window", None):
            padding, size, stride = (*window.padding[1], *window.padding[0]), window.size, window.stride
        match layer:
            case nnviz_layers.Dense():
                x = functional.linear(x.flatten(1), thetas[l][:, 1:], thetas[l][:, 0])
            case nnviz_layers.Convolution():
                kernels = thetas[l][:, 1:].reshape(layer.filter_count, -1, *size)
                x = functional.conv2d(functional.pad(x, padding), kernels, thetas[l][:, 0], stride)
            case nnviz_layers.MaxPooling():
                x = functional.max_pool2d(functional.pad(x, padding, value=-np.inf), size, stride)
            case nnviz_layers.AveragePooling():
                x = functional.avg_pool2d(x, size, stride, padding[::-2], False, layer.counts_padding)
            case nnviz_layers.BatchNormalization():
                mean, variance = statistics[l].T.contiguous()
                beta, gamma = thetas[l].T.contiguous()  # the backward pass misreads a strided gamma
                x = functional.batch_norm(x, mean, variance, gamma, beta, dropout_rng is not None)
            case nnviz_layers.Dropout() if dropout_rng:
                mask = dropout_rng.random((x[0].numel(), len(x))).T.reshape(x.shape) < 1 - layer.rate
                x = x * torch.tensor(mask) / (1 - layer.rate)
        if slope := get_leaky_slope(layer.activation):
            x = functional.leaky_relu(x, slope)
        elif layer.activation in activations:
            x = activations[layer.activation](x)
    return x
