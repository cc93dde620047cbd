"""Inverted dropout."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.layers.base import Layer, LayerBuffers


class DropoutBuffers(LayerBuffers):
    factors: Array | float = 1.0  # for each unit and example in training: 0 if dropped, or else 1/(1 − rate)

    def copy_example(self, batch: Self, column: int) -> None:
        super().copy_example(batch, column)
        self.factors = np.broadcast_to(batch.factors, batch.z.shape)[:, [column]]


@dataclass(frozen=True)
class Dropout(Layer):
    """In training, zeroes each unit with probability `rate` and scales up the others. Otherwise, z = a."""

    rate: float
    activation: str = "linear"

    buffers_class = DropoutBuffers
    has_training_mode = True

    def __post_init__(self) -> None:
        if not 0 <= self.rate < 1:
            raise InputError(
                _(
                    "Dropout has rate={rate:g}. Give the probability of dropping a unit: at least 0, and "
                    "below 1."
                ).format(rate=self.rate)
            )

    def compute_z(self, buffers: DropoutBuffers) -> None:
        buffers.factors = 1.0
        if rng := buffers.mode.training_rng:
            keep_probability = buffers.dtype.type(1 - self.rate)
            buffers.factors = (rng.random(buffers.z.shape) < keep_probability) / keep_probability
        np.multiply(buffers.inputs[1:], buffers.factors, buffers.z)

    def propagate_delta(self, buffers: DropoutBuffers) -> None:
        if buffers.input_gradient is not None:
            np.multiply(buffers.delta, buffers.factors, buffers.input_gradient[1:])
