"""A network without its weights: the input shape, the layers and the loss."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.limits import MAX_LAYERS, MAX_TOTAL_LAYERS, MAX_VALUES_PER_EXAMPLE, MAX_WEIGHTS
from nnviz.nn.activations import HIDDEN_ACTIVATIONS, OUTPUT_ACTIVATIONS, get_leaky_slope
from nnviz.nn.layer_syntax import format_layers
from nnviz.nn.layers import Convolution, Dense, Layer, MaxPooling, Pooling, Shape
from nnviz.nn.losses import LOSSES
from nnviz.nn.parameters import LayerArrays, LayerSizes, count_weights, split_layers, split_matrices
from nnviz.validation import check_choice


@dataclass(frozen=True)
class Architecture:
    """`layers` are the course's layers 2 to L; layer 1 only holds the inputs.

    Θ⁽ˡ⁾ belongs to layer l + 1, so there is none before a layer without parameters. The packed vector holds
    every Θ, and then the running statistics of batch normalization.
    """

    input_shape: Shape
    layers: tuple[Layer, ...]
    loss: str = "cross-entropy"
    default_activation: str = "sigmoid"  # of a hidden layer that is added

    def __post_init__(self) -> None:
        if self.is_dense:  # the same network, whether or not its inputs are an image
            object.__setattr__(self, "input_shape", (math.prod(self.input_shape),))
        self._check_limits()
        for activation in (self.default_activation, *self.hidden_activations):
            if not (isinstance(activation, str) and get_leaky_slope(activation)):
                check_choice("activation", activation, HIDDEN_ACTIVATIONS)
        check_choice("output", self.output, OUTPUT_ACTIVATIONS)
        check_choice("cost", self.loss, LOSSES)
        if self.output == "linear" and self.loss == "cross-entropy":
            raise InputError(
                _("A linear output is no probability, so it has no cross-entropy. Use the squared cost.")
            )
        if self.output == "softmax" and self.sizes[-1] == 1:
            raise InputError(
                _("The softmax of a single output is always 1. Use a sigmoid output, or two outputs.")
            )

    def _check_limits(self) -> None:
        check_layer_count(1 + len(self.layers), MAX_TOTAL_LAYERS)
        check_layer_count(1 + sum(layer.has_weights for layer in self.layers), MAX_LAYERS)
        check_weight_count(self.weight_count)
        if not self.weight_count:
            raise InputError(_("This network has no weights. Add a dense or convolutional layer."))
        if self.values_per_example > MAX_VALUES_PER_EXAMPLE:
            raise InputError(
                _(
                    "This network computes {count:,} values for each example, and nnviz takes up to "
                    "{limit:,}. Use smaller images, fewer filters or a larger stride."
                ).format(count=self.values_per_example, limit=MAX_VALUES_PER_EXAMPLE)
            )

    @classmethod
    def from_sizes(
        cls, sizes: Sequence[int], activation: str | Sequence[str] | Array, output: str, loss: str
    ) -> Self:
        """Return dense layers. `activation` is one name for all hidden layers, or one name for each."""
        hidden_count = len(sizes) - 2
        activation = activation.tolist() if isinstance(activation, np.ndarray) else activation
        if isinstance(activation, str) or not isinstance(activation, Sequence):
            names, default_activation = [activation] * hidden_count, activation
        elif len(activation) == hidden_count:
            names, default_activation = list(activation), activation[-1] if activation else "sigmoid"
        else:
            raise InputError(
                _(
                    "activation={names} must have one name for each hidden layer of the {sizes} network. "
                    "Give that many, or a single name for all."
                ).format(names=list(activation), sizes="-".join(map(str, sizes)))
            )
        return cls((sizes[0],), tuple(map(Dense, sizes[1:], [*names, output])), loss, default_activation)

    @cached_property
    def shapes(self) -> tuple[Shape, ...]:
        """The shape of a⁽¹⁾ … a⁽ᴸ⁾ for one example."""
        return tuple(
            accumulate(
                self.layers, lambda shape, layer: layer.get_output_shape(shape), initial=self.input_shape
            )
        )

    @cached_property
    def sizes(self) -> LayerSizes:
        """s₁ … s_L, without the bias units."""
        sizes = LayerSizes(map(math.prod, self.shapes))
        sizes.matrix_shapes = {
            l: shape
            for l, (layer, input_shape) in enumerate(zip(self.layers, self.shapes), 1)
            if (shape := layer.get_parameter_shape(input_shape))
        }
        sizes.unpenalized_layers = frozenset(
            l for l in sizes.matrix_shapes if not self.layers[l - 1].has_weights
        )
        return sizes

    @cached_property
    def weight_count(self) -> int:
        """The number of parameters that training optimizes."""
        return count_weights(self.sizes)

    @cached_property
    def statistics_shapes(self) -> dict[int, tuple[int, int]]:
        """Numbered like Θ."""
        return {
            l: shape
            for l, (layer, input_shape) in enumerate(zip(self.layers, self.shapes), 1)
            if (shape := layer.get_statistics_shape(input_shape))
        }

    @cached_property
    def values_per_example(self) -> int:
        """An estimate of the size of a propagation: its units, and the copies that windows make of them."""
        return sum(self.sizes) + sum(
            math.prod(layer.window.get_padded_size(shape)) * shape[0] * layer.window.size[1]
            + (size * math.prod(layer.window.size) if isinstance(layer, Pooling) else 0)
            for layer, shape, size in zip(self.layers, self.shapes, self.sizes[1:])
            if isinstance(layer, Convolution | Pooling)
        )

    @cached_property
    def operation_count(self) -> int:
        """The multiplications in one example's forward pass; a dense network has one for each weight."""
        shapes = self.sizes.matrix_shapes
        return sum(self.sizes[l] * (shapes[l][1] if l in shapes else 1) for l in range(1, len(self.sizes)))

    @cached_property
    def is_dense(self) -> bool:
        """Whether every layer is fully connected, so that the network can be drawn as neurons and edges."""
        return all(isinstance(layer, Dense) for layer in self.layers)

    @cached_property
    def has_feature_maps(self) -> bool:
        return any(isinstance(layer, Convolution | Pooling) for layer in self.layers)

    @cached_property
    def has_training_mode(self) -> bool:
        return any(layer.has_training_mode for layer in self.layers)

    @property
    def hidden_activations(self) -> tuple[str, ...]:
        return tuple(layer.activation for layer in self.layers[:-1])

    @property
    def shared_activation(self) -> str | None:
        """The activation of all hidden layers, or None if they differ."""
        return self.default_activation if {*self.hidden_activations} <= {self.default_activation} else None

    @property
    def output(self) -> str:
        return self.layers[-1].activation

    @property
    def summary(self) -> str:
        """The sizes, such as 2-2-1; or, unless the network is dense, its input shape and layers."""
        if self.is_dense:
            return "-".join(map(str, self.sizes))
        return f"{'×'.join(map(str, self.input_shape))} {format_layers(self.layers)}"

    def get_activation(self, l: int) -> str:
        """Return the name of g in layer `l`, for l = 2 … L."""
        return self.layers[l - 2].activation

    def split_statistics(self, weights: Array) -> LayerArrays:
        """Return views of the running statistics in the packed vector `weights`, numbered like Θ."""
        return split_matrices(weights[self.weight_count :], self.statistics_shapes, "C")

    def create_neutral_weights(self) -> Array:
        """Return a packed vector of zeros, except that batch normalization has γ = σ² = 1."""
        weights = np.zeros(self.weight_count + sum(map(math.prod, self.statistics_shapes.values())))
        theta = split_layers(weights, self.sizes)
        for l, statistics in self.split_statistics(weights).items():
            theta[l][:, 1] = statistics[:, 1] = 1.0
        return weights

    def defer_activations(self) -> Architecture:
        """Return an architecture with the same h and D, in which g follows each max pooling.

        Every hidden g is non-decreasing, so max g(z) = g(max z), and the second has fewer values to compute.
        """
        layers = list(self.layers)
        for k in range(len(layers) - 2):
            if isinstance(layers[k + 1], MaxPooling) and layers[k + 1].activation == "linear":
                layers[k + 1] = layers[k + 1].with_activation(layers[k].activation)
                layers[k] = layers[k].with_activation("linear")
        return self if tuple(layers) == self.layers else replace(self, layers=tuple(layers))


def check_layer_count(count: int, limit: int) -> None:
    if count > limit:
        raise InputError(
            _("This network has {count} layers, and nnviz takes up to {limit}. Use fewer layers.").format(
                count=count, limit=limit
            )
        )


def check_weight_count(count: int) -> None:
    if count > MAX_WEIGHTS:
        raise InputError(
            _("This network has {count:,} weights, and nnviz takes up to {limit:,}. Use fewer units.").format(
                count=count, limit=MAX_WEIGHTS
            )
        )
