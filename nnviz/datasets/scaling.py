"""Input and output scaling, and conversion of weights from one scaling to another."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset


class Scaling(NamedTuple):
    """The network takes (x − input_offset) / input_scale, and predicts h · output_scale + output_offset."""

    input_offset: Array
    input_scale: Array
    output_offset: Array
    output_scale: Array

    @classmethod
    def from_dataset(cls, data: Dataset) -> Scaling:
        """Return the scaling of `data`. Products and sines have no entries, as they use scaled inputs."""
        inputs = [(c.offset, c.scale) for c in data.preprocessor.columns for _input in c.categories or [""]]
        outputs = [(c.offset, c.scale) for c in data.outputs]
        return cls(*np.transpose(inputs), *np.transpose(outputs))

    def __bool__(self) -> bool:
        """Return whether this differs from the identity scaling."""
        return any((part != identity).any() for part, identity in zip(self, IDENTITY_SCALING))


IDENTITY_SCALING = Scaling(*np.array([[0.0], [1.0], [0.0], [1.0]]))


def rescale_matrices(matrices: Iterable[Array], old_scaling: Scaling, new_scaling: Scaling) -> list[Array]:
    """Return the Θ that predicts under `new_scaling` what `matrices` predict under `old_scaling`.

    The output scalings may differ only if the output is linear.
    """
    thetas = [theta.astype(float) for theta in matrices]
    first_theta, last_theta = thetas[0], thetas[-1]
    first_theta[:, 0] += (
        first_theta[:, 1:] * (new_scaling.input_offset - old_scaling.input_offset) / old_scaling.input_scale
    ).sum(axis=1)
    first_theta[:, 1:] *= new_scaling.input_scale / old_scaling.input_scale
    last_theta *= (old_scaling.output_scale / new_scaling.output_scale)[:, None]
    last_theta[:, 0] += (old_scaling.output_offset - new_scaling.output_offset) / new_scaling.output_scale
    return thetas
