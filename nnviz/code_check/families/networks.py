"""CS231n's `FullyConnectedNet` with batch normalization and dropout."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.course_helpers import (
    compute_batchnorm_backward,
    compute_batchnorm_forward,
    compute_softmax_loss,
)
from nnviz.code_check.families.family import Case, Context, Family, M
from nnviz.code_check.program import Program, Unit

_SIZES, _REG, _SEED = (4, 6, 5, 3), 0.3, 123
_DROPOUT_PARAMETERS = ("dropout_keep_ratio", "dropout")


def _call_loss(unit: Unit, settings: dict[str, Any], function: Callable[..., Any], *arguments: Any) -> Any:
    assert unit.owner is not None
    parameters, X, y = arguments
    model = unit.owner(
        list(_SIZES[1:-1]), _SIZES[0], _SIZES[-1], reg=_REG, dtype=np.float64, seed=_SEED, **settings
    )
    model.params |= parameters
    return function(model, X, y)


def _list_network_cases(
    unit: Unit, settings: dict[str, Any], penalty: float, context: Context
) -> Iterator[Case]:
    """The masks are those of the code's own `dropout_forward`, which the seed makes repeatable."""
    depth, (X,), y = len(_SIZES) - 1, context.draw_arrays((M, _SIZES[0])), np.arange(M) % _SIZES[-1]
    p = next((settings[name] for name in _DROPOUT_PARAMETERS if name in settings), None)
    parameters: dict[str, Array] = {}
    a, layers, values = X, [], []
    for l, shape in enumerate(pairwise(_SIZES), 1):
        W, b, gamma, beta = context.draw_arrays(shape, *[shape[1:]] * 3)
        parameters |= {f"W{l}": 0.5 * W, f"b{l}": b}
        inputs, cache, mask = a, None, np.ones((M, shape[1]))
        a = z = affine = inputs @ parameters[f"W{l}"] + b
        if l < depth:
            if "normalization" in settings:
                parameters |= {f"gamma{l}": gamma, f"beta{l}": beta}
                z, cache = compute_batchnorm_forward(affine, gamma, beta, {"mode": "train"})
            if p:
                mask = unit.namespace["dropout_forward"](mask, {"mode": "train", "p": p, "seed": _SEED})[0]
            a = np.maximum(z, 0) * mask
        layers.append((inputs, cache, mask, z))
        values += [affine, z, np.maximum(z, 0), a]
    loss, upstream = compute_softmax_loss(a, y)
    gradients: dict[str, Array] = {}
    values.append(np.array(loss))
    for l, (inputs, cache, mask, z) in reversed(list(enumerate(layers, 1))):
        W, dz = parameters[f"W{l}"], upstream * mask * (z > 0) if l < depth else upstream
        values += [upstream, upstream * mask, dz]
        if cache is not None:
            dz, gradients[f"gamma{l}"], gradients[f"beta{l}"] = compute_batchnorm_backward(dz, cache)
        gradients |= {f"W{l}": inputs.T @ dz + 2 * penalty * _REG * W, f"b{l}": dz.sum(axis=0)}
        loss, upstream = loss + penalty * _REG * (W**2).sum(), dz @ W.T
        values += [dz, inputs.T @ dz]
    yield Case(
        (parameters, X, y),
        {"loss": loss, "grads": gradients},
        tuple(values),
        partial(_call_loss, unit, settings),
    )


def list_network_families(unit: Unit, program: Program) -> Iterator[Family]:
    """Yield a family for the options that `unit` implements. The assignments add them one by one."""
    if unit.name != "FullyConnectedNet.loss":
        return
    constructors = [other for other in program.units if other.name == "FullyConnectedNet.__init__"]
    names = {parameter.name for other in constructors for parameter in other.parameters}
    text = "\n".join(other.text for other in program.list_reachable([unit]))
    settings: dict[str, Any] = {}
    if "normalization" in names and "gamma" in text:
        settings["normalization"] = "batchnorm"
    if "dropout_forward(" in text and "dropout_forward" in unit.namespace:
        settings |= {name: 0.7 for name in _DROPOUT_PARAMETERS if name in names}
    if settings and {"reg", "dtype", "seed"} <= names:
        yield Family("", "", tuple(partial(_list_network_cases, unit, settings, c) for c in (0.5, 1)))
