"""The layer types. Each owns its shapes, its forward pass and its backward pass. Examples are columns."""

from nnviz.nn.layers.base import ActivationLayer, Layer, LayerBuffers, Mode, Shape
from nnviz.nn.layers.batch_normalization import BatchNormalization
from nnviz.nn.layers.convolution import Convolution
from nnviz.nn.layers.dense import Dense
from nnviz.nn.layers.dropout import Dropout
from nnviz.nn.layers.pooling import AveragePooling, MaxPooling, Pooling
from nnviz.nn.layers.window import Window

__all__ = [
    "ActivationLayer",
    "AveragePooling",
    "BatchNormalization",
    "Convolution",
    "Dense",
    "Dropout",
    "Layer",
    "LayerBuffers",
    "MaxPooling",
    "Mode",
    "Pooling",
    "Shape",
    "Window",
]
