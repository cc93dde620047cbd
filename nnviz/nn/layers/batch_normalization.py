"""Batch normalization, of each unit or each feature map."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.layers.base import Layer, LayerBuffers, Shape


class BatchNormalizationBuffers(LayerBuffers):
    """Arrays here have a row for each channel, with its values at all positions of all examples."""

    def __init__(self, layer: BatchNormalization, *arguments: Any) -> None:
        super().__init__(layer, *arguments)
        channel_count = self.input_shape[0]
        self.normalized = self.allocate(*self.z.shape).reshape(channel_count, -1)  # x̂
        self.mean = self.variance = self.allocate(channel_count, 1)  # those that the last pass used
        self.delta_means = self.allocate(channel_count, 2)  # of δ and of δ x̂, over the batch
        self.uses_batch = False
        self.is_excerpt = False  # holds one example of a larger batch, from which the means come

    def copy_example(self, batch: Self, column: int) -> None:
        super().copy_example(batch, column)
        self.normalized.flat = batch.normalized.reshape(batch.z.shape)[:, column]
        self.mean, self.variance, self.uses_batch = batch.mean, batch.variance, batch.uses_batch
        self.delta_means, self.is_excerpt = batch.delta_means, True


@dataclass(frozen=True)
class BatchNormalization(Layer):
    """z = γ (a − μ)/√(σ² + ε) + β. A row of Θ is one channel's [β, γ], and of the statistics its [μ, σ²].

    Training uses the batch's mean and biased variance, and inference their running averages.
    """

    activation: str = "linear"
    epsilon: float = 1e-5
    momentum: float = 0.9  # running = momentum · running + (1 − momentum) · batch

    buffers_class = BatchNormalizationBuffers
    has_training_mode = True

    def __post_init__(self) -> None:
        if not (0 < self.epsilon < math.inf and 0 <= self.momentum <= 1):
            raise InputError(
                _(
                    "Batch normalization has epsilon={epsilon:g} and momentum={momentum:g}. Give an epsilon "
                    "above 0, and a momentum from 0 to 1."
                ).format(epsilon=self.epsilon, momentum=self.momentum)
            )

    def get_parameter_shape(self, input_shape: Shape) -> tuple[int, int]:
        return input_shape[0], 2

    def get_statistics_shape(self, input_shape: Shape) -> tuple[int, int]:
        return input_shape[0], 2

    def compute_z(self, buffers: BatchNormalizationBuffers) -> None:
        normalized, statistics, theta = buffers.normalized, buffers.statistics, buffers.theta
        x = buffers.inputs[1:].reshape(normalized.shape)
        # A single value has no variance, so a last mini-batch of one example uses the running averages.
        buffers.uses_batch = buffers.mode.training_rng is not None and x.shape[1] > 1
        buffers.mean = x.mean(axis=1, keepdims=True) if buffers.uses_batch else statistics[:, :1]
        np.subtract(x, buffers.mean, normalized)
        if buffers.uses_batch:
            buffers.variance = np.vecdot(normalized, normalized)[:, None] / x.shape[1]
            if buffers.mode.updates_statistics:
                statistics += (1 - self.momentum) * (np.hstack([buffers.mean, buffers.variance]) - statistics)
        else:
            buffers.variance = statistics[:, 1:]
        normalized *= 1 / np.sqrt(buffers.variance + self.epsilon)
        z = np.multiply(normalized, theta[:, 1:], buffers.z.reshape(normalized.shape))
        z += theta[:, :1]

    def propagate_delta(self, buffers: BatchNormalizationBuffers) -> None:
        normalized, Delta = buffers.normalized, buffers.Delta
        delta = buffers.delta.reshape(normalized.shape)
        Delta[:, 0], Delta[:, 1] = delta.sum(axis=1), np.vecdot(delta, normalized)
        if buffers.input_gradient is None:
            return
        gradient = buffers.input_gradient[1:].reshape(normalized.shape)
        if buffers.uses_batch:  # μ and σ² depend on the input too: δ − mean(δ) − x̂ mean(δ x̂)
            if not buffers.is_excerpt:
                buffers.delta_means = Delta / normalized.shape[1]
            means = buffers.delta_means
            np.multiply(normalized, means[:, 1:], gradient)
            gradient += means[:, :1]
            delta = np.subtract(delta, gradient, gradient)
        np.multiply(delta, buffers.theta[:, 1:] / np.sqrt(buffers.variance + self.epsilon), gradient)
