"""Dropout, normalization and leaky ReLU, as layers in the style of CS231n."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.families.family import Cache, Case, Context, Family, M
from nnviz.code_check.families.layer_values import compute_layer_values
from nnviz.nn.layers import BatchNormalization

_KEEP_PROBABILITY = 0.7
_DROPOUT_SHAPE = (40, 30)  # the kept fraction has a standard deviation of 0.013
_KEPT_FRACTION_TOLERANCE = 0.07
_EPSILON = 0.05  # large enough to show where the code adds it


def _derive_masked_result(name: str, x: Array, result: Any) -> dict[str, Any]:
    """Expect inverted dropout with the code's own mask, if that keeps the right fraction of `x`."""
    out = result[0] if isinstance(result, tuple) else result
    mask = np.asarray(out) != 0
    if mask.shape != x.shape or abs(mask.mean() - _KEEP_PROBABILITY) > _KEPT_FRACTION_TOLERANCE:
        mask = np.random.RandomState(1).rand(*x.shape) < _KEEP_PROBABILITY
    return {name: x * mask / _KEEP_PROBABILITY}


def _list_dropout_cases(p: float, is_backward: bool, context: Context) -> Iterator[Case]:
    """`p` is the probability of keeping a unit, or that of dropping it in the editions before 2018."""
    x, dout = context.draw_arrays(_DROPOUT_SHAPE, _DROPOUT_SHAPE)
    train, test = ({"p": p, "mode": mode, "seed": 1} for mode in ("train", "test"))
    mask = np.random.RandomState(1).rand(*x.shape) < _KEEP_PROBABILITY
    if is_backward:
        cache = Cache((x, train), (train, mask / _KEEP_PROBABILITY))
        yield Case((dout, cache), partial(_derive_masked_result, "dx", dout))
        yield Case((dout, Cache((x, test), (test, None))), {"dx": dout})
    else:
        yield Case((x, train), partial(_derive_masked_result, "out", x), (mask, mask / _KEEP_PROBABILITY))
        yield Case((x, test), {"out": x})


def _call_with_state(function: Callable[..., Any], x: Array, gamma: Array, beta: Array, bn_param: Any) -> Any:
    result = function(x, gamma, beta, bn_param)
    return result[0] if isinstance(result, tuple) else result, bn_param


def _list_batch_normalization_cases(
    shape: tuple[int, ...], is_backward: bool, context: Context
) -> Iterator[Case]:
    x, gamma, beta, running_mean, root = context.draw_arrays(shape, *[shape[1:2]] * 4)
    layer, running_var = BatchNormalization(epsilon=_EPSILON), root**2 + 0.5
    out, dout, dx, Delta = compute_layer_values(layer, x, np.column_stack([beta, gamma]), context.generator)
    settings = {"eps": _EPSILON, "momentum": 0.8, "running_mean": running_mean, "running_var": running_var}
    arguments = (x, gamma, beta, settings | {"mode": "train"})
    rows, dout_rows = (np.moveaxis(array, 1, -1).reshape(-1, shape[1]) for array in (x, dout))
    mean, variance = rows.mean(axis=0), rows.var(axis=0)
    centered, deviation = rows - mean, np.sqrt(variance + _EPSILON)
    normalized = centered / deviation
    values = [
        rows,
        mean,
        centered,
        centered**2,
        variance,
        deviation,
        1 / deviation,
        normalized,
        gamma * normalized,
    ]
    if is_backward:
        by_normalized = dout_rows * gamma
        by_inverse: Array = (by_normalized * centered).sum(axis=0)
        values += [by_inverse / deviation**power for power in range(4)]
        values += [
            by_normalized,
            by_normalized / deviation,
            Delta[:, 0] * gamma,
            Delta[:, 0] * gamma / deviation,
        ]
        values += [centered * by_inverse / deviation**3]
        expected = {"dx": dx, "dgamma": Delta[:, 1], "dbeta": Delta[:, 0]}
        yield Case((dout, Cache(arguments, None)), expected, tuple(values))
        return
    state = {
        "running_mean": 0.8 * running_mean + 0.2 * mean,
        "running_var": 0.8 * running_var + 0.2 * variance,
    }
    yield Case(arguments, {"out": out, "bn_param": state}, tuple(values), _call_with_state)
    normalized = (rows - running_mean) / np.sqrt(running_var + _EPSILON)
    channels_last: Array = (gamma * normalized + beta).reshape(np.moveaxis(x, 1, -1).shape)
    state = {"running_mean": running_mean, "running_var": running_var}
    yield Case(
        (x, gamma, beta, settings | {"mode": "test"}),
        {"out": np.moveaxis(channels_last, -1, 1), "bn_param": state},
        (normalized, rows - running_mean, np.sqrt(running_var + _EPSILON)),
        _call_with_state,
    )


def _list_leaky_relu_cases(slope: float, is_backward: bool, context: Context) -> Iterator[Case]:
    x, dout = context.draw_arrays((M, 4), (M, 4))
    slopes = np.where(x > 0, 1, slope)
    if is_backward:
        yield Case((dout, Cache((x,), x)), {"dx": dout * slopes}, (slopes, x))
    else:
        yield Case((x,), {"out": x * slopes}, (slopes,))


def create_regularization_families() -> dict[str, Family]:
    families = {}
    slopes = (0.01, 0.1, 0.2, 0.3, 0.02, 0.05, 0.001)
    for family_id, name, parameters, variants in (
        (
            "dropout",
            "^dropout",
            "x,dropout_param",
            [partial(_list_dropout_cases, p) for p in (_KEEP_PROBABILITY, 1 - _KEEP_PROBABILITY)],
        ),
        (
            "batchnorm",
            "^batch_?norm",
            "x,gamma,beta,bn_param",
            [partial(_list_batch_normalization_cases, (M, 4))],
        ),
        (
            "spatial-batchnorm",
            "^spatial_batch_?norm",
            "x,gamma,beta,bn_param",
            [partial(_list_batch_normalization_cases, (2, 3, 4, 5))],
        ),
        ("leaky-relu", "^leaky_?relu", "x", [partial(_list_leaky_relu_cases, slope) for slope in slopes]),
    ):
        forward, backward = (tuple(partial(variant, flag) for variant in variants) for flag in (False, True))
        families[family_id] = Family(f"{name}_forward$", parameters, forward)
        families[f"{family_id}-backward"] = Family(
            f"{name}_backward(_alt)?$", "dout,cache", backward, forward_id=family_id
        )
    return families
