"""An immutable network: its weights, activation functions and cost function."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _, ngettext
from nnviz.nn.architecture import Architecture
from nnviz.nn.arguments import (
    check_layer_sizes,
    check_targets,
    copy_matrices,
    infer_layer_sizes,
    to_class_names,
    to_matrices,
)
from nnviz.nn.initializers import initialize_matrices
from nnviz.nn.labels import encode_targets, to_label_array
from nnviz.nn.layers import Dense, Layer, Shape
from nnviz.nn.lazy_inputs import MAX_CACHED_INPUT_CELLS, LazyInputs
from nnviz.nn.objective import Objective, get_block_size, ignore_float_errors
from nnviz.nn.parameters import (
    Weight,
    add_bias_column,
    count_weights,
    get_flat_index,
    pack_matrices,
    split_layers,
)
from nnviz.nn.propagation import Propagation
from nnviz.nn.settings import Settings
from nnviz.text.matching import require_name_indices
from nnviz.validation import to_finite_array

_svg_renderer: Callable[[Network], str] | None = None


def register_svg_renderer(renderer: Callable[[Network], str]) -> None:
    """Set the function behind `Network._repr_svg_`. This package cannot import the figures."""
    global _svg_renderer
    _svg_renderer = renderer


class Network:
    """Θ⁽¹⁾, Θ⁽²⁾, …, each with the bias in column 0.

    `activation` is g in the hidden layers: one name, or a list with one for each. `output` is g in the last
    layer, and `cost` is "cross-entropy" or "squared".
    The cost defaults to the cross-entropy, or to the squared error for a linear output.
    `classes` names the class of each output, or both classes of a single output, so that labels are matched
    to outputs by name.
    """

    input_names: tuple[str, ...] = ()  # if known, a DataFrame's columns are matched to these
    channels_last = False  # if True, images are given as m × H × W × C, as in Keras
    # Set if the image size was only inferred: returns the architecture for images of another shape.
    create_architecture: Callable[[Shape], Architecture] | None = None
    may_output_logits = False  # if True, class labels convert the linear output to softmax or sigmoid

    def __init__(
        self,
        matrices: Iterable[ArrayLike] | Mapping[int, ArrayLike],
        activation: str | Sequence[str] = "sigmoid",
        output: str = "sigmoid",
        cost: str | None = None,
        classes: Iterable[object] = (),
    ) -> None:
        thetas = to_matrices(matrices)
        loss = cost or ("squared" if output == "linear" else "cross-entropy")
        architecture = Architecture.from_sizes(infer_layer_sizes(thetas), activation, output, loss)
        self._set_weights(architecture, pack_matrices(thetas))
        self.classes = to_class_names(classes, self.sizes[-1])

    def _set_weights(self, architecture: Architecture, weights: Array) -> None:
        self.architecture, self.sizes, self.weights = architecture, architecture.sizes, weights
        weights.flags.writeable = False
        self._theta = split_layers(weights, self.sizes)

    @classmethod
    def from_architecture(
        cls,
        architecture: Architecture,
        matrices: Iterable[ArrayLike] | Mapping[int, ArrayLike] | None = None,
        statistics: Iterable[ArrayLike] | None = None,
        classes: Iterable[object] = (),
    ) -> Self:
        """Return a network of any layers. The default values are `architecture.create_neutral_weights()`.

        `matrices` has the Θ of each layer with parameters, and `statistics` the [μ, σ²] of each batch
        normalization.
        """
        weights = architecture.create_neutral_weights()
        if matrices is not None:
            copy_matrices(to_matrices(matrices), split_layers(weights, architecture.sizes), "matrices")
        if statistics is not None:
            copy_matrices(to_matrices(statistics), architecture.split_statistics(weights), "statistics")
        if any(matrix[:, 1].min() < 0 for matrix in architecture.split_statistics(weights).values()):
            raise InputError(_("A running variance of batch normalization is negative. Give σ² ≥ 0."))
        network = object.__new__(cls)
        network._set_weights(architecture, weights)
        network.classes = to_class_names(classes, network.sizes[-1])
        return network

    @classmethod
    def random(
        cls, sizes: Sequence[int], seed: int = 0, epsilon: float | None = None, **functions: Any
    ) -> Network:
        """Return a network with weights uniform in ±ε. By default ε = √6 / √(s_l + s_{l+1}) per layer."""
        return cls.zeros(sizes, **functions).reinitialize_weights(Settings(seed=seed, epsilon=epsilon))

    @classmethod
    def zeros(cls, sizes: Sequence[int], **functions: Any) -> Self:
        check_layer_sizes(sizes)
        return cls(split_layers(np.zeros(count_weights(sizes)), sizes), **functions)

    @property
    def theta(self) -> Mapping[int, Array]:
        """Θ⁽ˡ⁾ for l = 1 … L − 1, read-only. There is none where layer l + 1 has no parameters."""
        return MappingProxyType(self._theta)

    @property
    def statistics(self) -> Mapping[int, Array]:
        """The running [μ, σ²] of each batch normalization, numbered like its Θ."""
        return self.architecture.split_statistics(self.weights)

    @property
    def L(self) -> int:
        return len(self.sizes)

    @property
    def layers(self) -> tuple[Layer, ...]:
        """Layers 2 to L."""
        return self.architecture.layers

    @property
    def function_options(self) -> dict[str, Any]:
        """The constructor's keyword arguments that reproduce the activations and the cost."""
        architecture = self.architecture
        activation = architecture.shared_activation or architecture.hidden_activations
        return {"activation": activation, "output": architecture.output, "cost": architecture.loss}

    def with_hidden_sizes(self, hidden_sizes: Sequence[int]) -> Network:
        """Return a dense network of zeros with other hidden layers, which keep activations by position."""
        default_activation = self.architecture.default_activation
        activations = [layer.activation for layer in self.layers[:-1] if isinstance(layer, Dense)]
        activations = (activations + [default_activation] * len(hidden_sizes))[: len(hidden_sizes)]
        options = self.function_options | {"activation": activations or default_activation}
        return Network.zeros([self.sizes[0], *hidden_sizes, self.sizes[-1]], **options)

    def with_matrices(self, matrices: Iterable[ArrayLike] | Mapping[int, ArrayLike]) -> Network:
        """Return a copy with other Θ. In a dense network, they may have other shapes."""
        if self.architecture.is_dense:
            network = Network(matrices, **self.function_options, classes=self.classes)
        else:
            network = Network.from_architecture(self.architecture, matrices, self.statistics.values())
        return self._with_values(network.architecture, network.weights)

    def _with_values(self, architecture: Architecture, weights: Array) -> Network:
        network = copy(self)
        network._set_weights(architecture, weights)
        return network

    def with_classes(self, classes: Iterable[object]) -> Network:
        network = copy(self)
        network.classes = to_class_names(classes, self.sizes[-1])
        return network

    def with_weights(self, weights: Array) -> Network:
        """Return a copy with `weights`, a flat vector packed like `self.weights`."""
        return self._with_values(self.architecture, to_finite_array(weights, "Theta").copy())

    def reinitialize_weights(self, settings: Settings) -> Network:
        """Return a copy with the weights that `init`, `seed` and `epsilon` of `settings` describe."""
        weights = self.architecture.create_neutral_weights()
        matrices = split_layers(weights, self.sizes)
        thetas = (theta for l, theta in matrices.items() if self.layers[l - 1].has_weights)
        initialize_matrices(thetas, settings.init, settings.seed, settings.epsilon)
        return self.with_weights(weights)

    def __getitem__(self, weight: Weight) -> float:
        return float(self.weights[get_flat_index(weight, self.sizes)])

    @ignore_float_errors
    def propagate(self, X: Array) -> Propagation:
        """Run the forward pass on the m × n `X`, and return its state with every z and a."""
        propagation = Propagation(self.weights, self.architecture, len(X))
        propagation.forward(add_bias_column(X).T)
        return propagation

    def predict(self, X: ArrayLike) -> Array:
        """Return the m × K outputs h for the rows of `X`."""
        network = self.with_input_shape_of(X)
        rows, block_size = network.validate_rows(X), get_block_size(network.architecture)
        blocks = (rows[start : start + block_size] for start in range(0, len(rows), block_size))
        return np.concatenate([network.propagate(block).a[self.L].T for block in blocks])

    def with_input_shape_of(self, X: ArrayLike) -> Network:
        """Return a copy for the image size of `X` if the size was only inferred, and otherwise self."""
        if not self.create_architecture or len(shape := np.shape(X)[1:]) != 3:
            return self
        resized = self.create_architecture(shape)
        layers = (*resized.layers[:-1], resized.layers[-1].with_activation(self.architecture.output))
        return self._with_values(replace(resized, layers=layers, loss=self.architecture.loss), self.weights)

    @ignore_float_errors
    def cost(self, X: ArrayLike, y: ArrayLike, lam: float = 0.0, penalty: str = "l2") -> float:
        """Return J(Θ). `y` holds labels in a row or a column, or is an m × K matrix."""
        network, rows, Y = self.bind_examples(X, y)
        return network.create_objective(rows, Y, Settings(lam=lam, penalty=penalty)).compute_cost()

    @ignore_float_errors
    def gradient(
        self, X: ArrayLike, y: ArrayLike, lam: float = 0.0, penalty: str = "l2"
    ) -> Mapping[int, Array]:
        """Return D⁽ˡ⁾ = ∂J/∂Θ⁽ˡ⁾ for l = 1 … L − 1."""
        network, rows, Y = self.bind_examples(X, y)
        objective = network.create_objective(rows, Y, Settings(lam=lam, penalty=penalty))
        objective.compute_cost(with_gradient=True)
        return split_layers(objective.D, self.sizes)

    def bind_examples(self, X: ArrayLike, y: ArrayLike) -> tuple[Network, Array, Array]:
        """Validate `X` and `y`. Return this network with the classes of `y`, the m × n X, and Y."""
        network = self.with_input_shape_of(X)
        rows = network.validate_rows(X)
        network = network._resolve_logits(y, len(rows)) if self.may_output_logits else network
        Y, classes = encode_targets(
            y, len(rows), self.sizes[-1], network.architecture.output, network.classes
        )
        check_targets(network.architecture, Y)
        return network.with_classes(classes), rows, Y

    def _resolve_logits(self, y: ArrayLike, m: int) -> Network:
        """Add the softmax or sigmoid that PyTorch's cross-entropy losses apply, if `y` holds classes."""
        labels, K = to_label_array(y), self.sizes[-1]
        if K > 1 and labels.size == m:
            output = "softmax"
        elif labels.dtype.kind in "biuf" and not np.isin(labels, (0, 1)).all():
            return self
        else:
            output = "softmax" if K > 1 and (np.atleast_2d(labels).sum(axis=1) == 1).all() else "sigmoid"
        layers = (*self.layers[:-1], self.layers[-1].with_activation(output))
        network = self._with_values(
            replace(self.architecture, layers=layers, loss="cross-entropy"), self.weights
        )
        network.may_output_logits = False
        return network.with_classes(range(K) if output == "softmax" else ())

    def create_objective(self, rows: Array, Y: Array, settings: Settings) -> Objective:
        """Return J on the arrays from `bind_examples`, over a copy of the weights."""
        weights = self.weights.astype(settings.select_dtype(self.weights))
        is_large = rows.size > MAX_CACHED_INPUT_CELLS
        inputs = LazyInputs(rows, np.arange(len(rows))) if is_large else add_bias_column(rows, weights.dtype)
        return Objective(weights, self.architecture, inputs, Y, settings.lam, settings.penalty)

    def validate_rows(self, X: ArrayLike) -> Array:
        """Return X as a finite m × n array."""
        names = list(getattr(X, "columns", ())) if self.input_names else []
        if names and all(isinstance(name, str) for name in names):
            X = np.asarray(X)[:, require_name_indices(self.input_names, names)]
        dtype = np.dtype(float)
        if isinstance(X, np.ndarray) and (X.dtype == np.float32 or X.size > MAX_CACHED_INPUT_CELLS):
            dtype = X.dtype if X.dtype.kind in "iuf" else dtype  # avoids a float64 copy
        rows, n = to_finite_array(X, "X", dtype), self.sizes[0]
        if rows.ndim > 2:
            rows = self._flatten_images(rows)
        elif rows.ndim < 2:
            rows = rows.reshape((-1, 1) if n == 1 else (1, -1))
        if rows.ndim != 2 or rows.shape[1] != n or not len(rows):
            raise InputError(
                ngettext(
                    "X has the shape {shape}, but the network takes {n} input. "
                    "Give one example per row, with {n} columns and no column of ones.",
                    "X has the shape {shape}, but the network takes {n} inputs. "
                    "Give one example per row, with {n} columns and no column of ones.",
                    n,
                ).format(shape=rows.shape, n=n)
            )
        return rows

    def _flatten_images(self, images: Array) -> Array:
        """Flatten m × C × H × W `images`. They may lack the axis of a single channel, or that of m = 1."""
        shape = self.architecture.input_shape
        if len(shape) == 1:
            return images.reshape(len(images), -1)
        if self.channels_last and images.shape[-3:] == (*shape[1:], shape[0]):
            images = np.moveaxis(images, -1, -3)
        if shape not in (images.shape[1:], (1, *images.shape[1:]), images.shape):
            raise InputError(
                _(
                    "X has the shape {shape}, but the network takes (m, {0}, {1}, {2}): examples, channels, "
                    "rows and columns. If the channels are last, give X.transpose(0, 3, 1, 2)."
                ).format(*shape, shape=images.shape)
            )
        return images.reshape(-1, self.sizes[0])

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Network)
            and self.architecture == other.architecture
            and np.array_equal(self.weights, other.weights)
        )

    def __copy__(self) -> Network:
        network = object.__new__(Network)
        vars(network).update(vars(self))
        return network

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_theta"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._set_weights(self.architecture, self.weights)

    def _repr_svg_(self) -> str | None:
        """Return the diagram that a notebook displays."""
        return _svg_renderer(self) if _svg_renderer else None

    def __repr__(self) -> str:
        architecture = self.architecture
        if not architecture.is_dense:
            return f"<Network {architecture.summary}, {architecture.loss}>"
        activation = architecture.shared_activation or "/".join(architecture.hidden_activations)
        sizes = "-".join(map(str, self.sizes))
        return f"<Network {sizes}, {activation}, {architecture.output}, {architecture.loss}>"
