"""The DL Specialization's initializers, mini-batches and gradient check."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.course_helpers import GRADIENT_CHECK_SHAPES, compute_cross_entropy, split_parameters
from nnviz.code_check.families.family import Case, Context, Family, call_with_seed
from nnviz.code_check.probe import apply_sigmoid

_SIZES = (40, 90, 60, 30)  # each matrix estimates its standard deviation to within 2%
_DEVIATION_TOLERANCE = 0.08
_MAX_RELATIVE_MEAN = 0.2  # it is 0.87 for `rand` in place of `randn`


def _derive_weights(actual: Any, shape: tuple[int, int], deviation: float | None) -> Array:
    """Return `actual` if it has mean 0 and this `deviation` (None for any), or else the nearest one."""
    weights = np.asarray(actual, float) if np.shape(actual) == shape else np.zeros(shape)
    if deviation == 0 or not weights.std() > 0:
        return np.random.default_rng(0).normal(0, 0.01 if deviation is None else deviation, shape)
    if abs(weights.mean()) > _MAX_RELATIVE_MEAN * weights.std():
        weights = weights - weights.mean()
    factor = 1 if deviation is None else deviation / weights.std()
    return weights if abs(factor - 1) < _DEVIATION_TOLERANCE else weights * factor


def _list_initializer_cases(variance_factor: float | None, context: Context) -> Iterator[Case]:
    """A weight has the variance `variance_factor` / the number of inputs, or any variance if it is None."""

    def derive_parameters(result: Any) -> dict[str, Any]:
        parameters, expected = result if isinstance(result, dict) else {}, {}
        for l, (input_count, unit_count) in enumerate(pairwise(_SIZES), 1):
            deviation = None if variance_factor is None else (variance_factor / input_count) ** 0.5
            expected[f"W{l}"] = _derive_weights(parameters.get(f"W{l}"), (unit_count, input_count), deviation)
            expected[f"b{l}"] = np.zeros((unit_count, 1))
        return {"parameters": expected}

    seed = int(context.generator.integers(1000))
    yield Case((list(_SIZES),), derive_parameters, call=partial(call_with_seed, seed))


def _derive_mini_batches(X: Array, Y: Array, size: int, axis: int, result: Any) -> dict[str, Any]:
    """Expect the code's own order of the examples if it is a shuffle, and otherwise the course's."""
    m = X.shape[axis]
    order = np.random.RandomState(1).permutation(m)
    try:
        first_features = np.concatenate([np.take(batch[0], 0, 1 - axis) for batch in result])
        own_order = np.nonzero(first_features[:, None] == np.take(X, 0, 1 - axis))[1].tolist()
    except TypeError, ValueError, IndexError:
        own_order = []
    if sorted(own_order) == list(range(m)) != own_order:
        order = np.array(own_order)
    batches = [
        [np.take(array, order[start : start + size], axis) for array in (X, Y)] for start in range(0, m, size)
    ]
    return {"mini_batches": batches}


def _list_mini_batch_cases(axis: int, context: Context) -> Iterator[Case]:
    """Examples are along `axis`."""
    for m in (17, 15):
        X, Y = (array.T if axis else array for array in context.draw_arrays((m, 3), (m, 1)))
        order = np.random.RandomState(1).permutation(m)
        shuffled = tuple(np.take(array, order, axis) for array in (X, Y))
        yield Case(
            (X, Y, 5, 1), partial(_derive_mini_batches, X, Y, 5, axis), shuffled, partial(call_with_seed, 1)
        )


def _list_gradient_check_cases(context: Context) -> Iterator[Case]:
    """ε is large, so that a one-sided difference gives another result."""
    count, epsilon = sum(rows * columns for rows, columns in GRADIENT_CHECK_SHAPES.values()), 0.05
    (X, vector, noise), Y = context.draw_arrays((4, 3), (count, 1), (count, 1)), np.array([[1, 1, 0]])
    vector *= 0.5

    def compute_cost(offset: Array) -> float:
        W1, b1, W2, b2, W3, b3 = split_parameters(vector + offset[:, None]).values()
        hidden: Array = np.maximum(W1 @ X + b1, 0)
        hidden = np.maximum(W2 @ hidden + b2, 0)
        return compute_cross_entropy(apply_sigmoid(W3 @ hidden + b3), Y)

    plus, minus = (
        np.array([[compute_cost(row)] for row in sign * epsilon * np.eye(count)]) for sign in (1, -1)
    )
    approximation = (plus - minus) / (2 * epsilon)
    gradient = approximation + 0.01 * noise
    norms = [np.linalg.norm(array) for array in (gradient - approximation, gradient, approximation)]
    gradients = {f"d{key}": value for key, value in split_parameters(gradient).items()}
    yield Case(
        (split_parameters(vector), gradients, X, Y, epsilon),
        {"difference": norms[0] / (norms[1] + norms[2])},
        (vector, gradient, approximation, plus, minus, *norms, norms[1] + norms[2]),
    )


def create_training_families() -> dict[str, Family]:
    families = {
        f"initializer-{name}": Family(
            f"^initialize_parameters_{name}$",
            "layers?_dims",
            tuple(partial(_list_initializer_cases, factor) for factor in factors),
            is_helper=name == "deep",
        )
        for name, factors in (("zeros", [0.0]), ("he", [2.0]), ("random", [None]), ("deep", [None]))
    }
    mini_batch_variants = tuple(partial(_list_mini_batch_cases, axis) for axis in (1, 0))
    return families | {
        "mini-batches": Family("^random_mini_batches$", "x,y,mini_batch_size,seed", mini_batch_variants),
        "gradient-check": Family(
            "^gradient_check_n$", "parameters,gradients,x,y,epsilon", (_list_gradient_check_cases,)
        ),
    }
