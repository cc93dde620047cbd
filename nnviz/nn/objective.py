"""The cost J(Θ) and the gradient D over a set of examples."""

from collections.abc import Iterator

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.architecture import Architecture
from nnviz.nn.layers import Mode
from nnviz.nn.lazy_inputs import LazyInputs
from nnviz.nn.propagation import Propagation
from nnviz.nn.regularization import Penalty

MAX_BLOCK_ROWS = 1024  # examples propagated at once, chosen to fit in the CPU cache
_CACHED_ACTIVATIONS = 2**20  # units × examples of a block of feature maps
_MAX_BLOCK_ACTIVATIONS = 2**22  # units × examples; a Propagation allocates 40 bytes for each
_MAX_BATCH_ACTIVATIONS = 2**26  # likewise, in a batch that cannot be split into blocks

# An overflow is either harmless (e⁻ᶻ in a saturated sigmoid) or divergence, which training reports itself.
ignore_float_errors = np.errstate(all="ignore")


def get_block_size(architecture: Architecture) -> int:
    """Return the number of examples to propagate at once, to bound memory."""
    max_rows = MAX_BLOCK_ROWS
    if architecture.has_feature_maps:  # as many images as the cache holds, but enough to fill a SIMD register
        max_rows = 16 * min(4, max(1, _CACHED_ACTIVATIONS // (16 * architecture.values_per_example)))
    return max(1, min(max_rows, _MAX_BLOCK_ACTIVATIONS // architecture.values_per_example))


class Objective:
    """The cost of `weights` on fixed examples. After updating them in place, call `compute_cost` again.

    `inputs` is m × (n + 1), with the column of ones, and `Y` is m × K. J is that of inference, unless
    `training_seed` is set: then each block is a training batch, with dropout masks that the seed fixes.
    """

    def __init__(
        self,
        weights: Array,
        architecture: Architecture,
        inputs: Array | LazyInputs,
        Y: Array,
        lam: float = 0.0,
        penalty: str = "l2",
        mistakes: frozenset[str] = frozenset(),
    ) -> None:
        self.weights, self.architecture, self.mistakes = weights, architecture, mistakes
        self.sizes = sizes = architecture.sizes
        is_lazy = isinstance(inputs, LazyInputs)
        self._inputs = (
            inputs if isinstance(inputs, LazyInputs) else np.ascontiguousarray(inputs, weights.dtype)
        )
        self.Y = np.ascontiguousarray(Y, weights.dtype)
        self.m = len(inputs)
        self.penalty = Penalty(weights, sizes, lam, self.m, penalty)
        self.data_cost = self.penalty_cost = 0.0
        self.h = np.empty(self.Y.shape[::-1], weights.dtype)  # K × m
        self.Delta, self.D = np.zeros_like(weights), np.zeros_like(weights)
        self._propagations: dict[int, Propagation] = {}
        self.training_seed: int | None = None
        self._mode = Mode()
        self._fast_architecture = architecture if mistakes else architecture.defer_activations()
        self._block_size = get_block_size(architecture)
        self._blocks = [] if is_lazy else list(self._iterate_blocks())

    @property
    def inputs(self) -> Array:
        """All m × (n + 1) inputs. For a large dataset, prefer `get_inputs`."""
        return self.get_inputs(slice(None))

    def get_inputs(self, rows: Array | slice) -> Array:
        inputs = self._inputs
        if isinstance(inputs, LazyInputs):
            return inputs.convert_rows(rows, self.weights.dtype)
        return inputs[rows] if isinstance(rows, slice) else inputs.take(rows, 0)

    def _iterate_blocks(self) -> Iterator[tuple[Propagation, Array, Array, Array]]:
        """Yield the propagation, x, y and h of each block, with examples as columns."""
        for rows in self._slice_blocks(self.m):
            y = np.ascontiguousarray(self.Y[rows].T)
            yield self._get_propagation(y.shape[1]), self.get_inputs(rows).T, y, self.h[:, rows]

    def _slice_blocks(self, row_count: int) -> list[slice]:
        return [slice(start, start + self._block_size) for start in range(0, row_count, self._block_size)]

    def _get_propagation(self, m: int) -> Propagation:
        if m not in self._propagations:
            self._propagations[m] = Propagation(
                self.weights, self._fast_architecture, m, self.mistakes, self._mode
            )
        return self._propagations[m]

    def compute_cost(self, *, with_gradient: bool = False) -> float:
        """Return J at the current weights and store h; if `with_gradient`, also store Δ and D.

        Call it under `ignore_float_errors`.
        """
        cost_sum = 0.0
        if with_gradient:
            self.Delta.fill(0.0)
        self._select_cost_mode()
        for propagation, x, y, h in self._blocks or self._iterate_blocks():
            h[...] = propagation.forward(x)
            cost_sum += float(np.add.reduce(propagation.compute_costs(y), None))
            if with_gradient:
                self.Delta += propagation.backward(y)
        if with_gradient:
            propagation.compute_gradient(self.Delta, self.m, self.penalty, self.D)
        self.data_cost, self.penalty_cost = cost_sum / self.m, self.penalty.compute_cost(self.weights)
        return self.data_cost + self.penalty_cost

    def _select_cost_mode(self) -> None:
        seed, self._mode.updates_statistics = self.training_seed, False
        self._mode.training_rng = None if seed is None else np.random.default_rng(seed)

    def iterate_forward_passes(self) -> Iterator[Propagation]:
        """Yield the forward pass behind J for each block of examples. Each overwrites the one before."""
        self._select_cost_mode()
        for propagation, x, _y, _h in self._blocks or self._iterate_blocks():
            propagation.forward(x)
            yield propagation

    def compute_batch_gradient(
        self, inputs: Array, Y: Array, rng: np.random.Generator | None = None
    ) -> Array:
        """Return D with the data term averaged over this mini-batch. λ is still divided by the full m.

        With `rng`, this is a training pass: it draws dropout masks and updates the running statistics.
        """
        self._mode.training_rng, self._mode.updates_statistics = rng, True
        # One block needs no accumulator, which would slow small batches. Batch statistics need one block.
        if len(Y) <= self._block_size or (rng and self.architecture.statistics_shapes):
            propagation = self._get_propagation(len(Y))
            propagation.forward(inputs.T)
            return propagation.compute_gradient(propagation.backward(Y.T), len(Y), self.penalty, self.D)
        self.Delta.fill(0.0)
        for rows in self._slice_blocks(len(Y)):
            propagation = self._get_propagation(len(Y[rows]))
            propagation.forward(inputs[rows].T)
            self.Delta += propagation.backward(Y[rows].T)
        return propagation.compute_gradient(self.Delta, len(Y), self.penalty, self.D)


def get_max_batch_size(architecture: Architecture) -> int:
    """Return the largest training batch that goes through one propagation."""
    if architecture.statistics_shapes:
        return max(1, _MAX_BATCH_ACTIVATIONS // architecture.values_per_example)
    return get_block_size(architecture)


def check_batch_size(architecture: Architecture, batch_size: int) -> None:
    """Raise `InputError` if batch normalization would hold too many values of one batch in memory."""
    max_batch_size = get_max_batch_size(architecture)
    if architecture.statistics_shapes and batch_size > max_batch_size:
        raise InputError(
            _(
                "Batch normalization needs a whole batch in memory, and this network fits "
                "{limit:,} examples, not {count:,}. Use a smaller batch size."
            ).format(limit=max_batch_size, count=batch_size)
        )
