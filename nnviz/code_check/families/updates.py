"""The update rules of the optimizers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from nnviz.code_check.families.family import Case, Context, Family


def _list_parameter_update_cases(rule: str, context: Context) -> Iterator[Case]:
    shapes = {"W1": (3, 4), "b1": (3, 1), "W2": (2, 3), "b2": (2, 1)}
    weights, grads, v, s = (
        dict(zip((prefix + key for key in shapes), context.draw_arrays(*shapes.values())))
        for prefix in ("", "d", "d", "d")
    )
    s = {key: value**2 for key, value in s.items()}
    alpha, beta1, beta2, t = 0.3, 0.8, 0.9, 3
    epsilon = (
        1e-12 if rule == "adam with ε in the root" else 0.05
    )  # an early edition of the course has it there
    new_v = {key: beta1 * v[key] + (1 - beta1) * grads[key] for key in v}
    new_s = {key: beta2 * s[key] + (1 - beta2) * grads[key] ** 2 for key in s}
    corrected = {key: (new_v[key] / (1 - beta1**t), new_s[key] / (1 - beta2**t)) for key in v}
    steps = {"descent": grads, "momentum": new_v}.get(rule) or {
        key: mean / np.sqrt(square + 0.05) if epsilon < 0.05 else mean / (np.sqrt(square) + 0.05)
        for key, (mean, square) in corrected.items()
    }
    expected: dict[str, Any] = {
        "parameters": {key: weights[key] - alpha * steps[f"d{key}"] for key in weights}
    }
    if rule == "descent":
        yield Case((weights, grads, alpha), expected)
    elif rule == "momentum":
        yield Case((weights, grads, v, beta1, alpha), expected | {"v": new_v})
    else:
        arguments = (weights, grads, v, s, t, alpha, beta1, beta2, 0.05)
        yield Case(
            arguments,
            expected | {"v": new_v, "s": new_s},
            tuple(x for pair in corrected.values() for x in pair),
        )


def _list_config_update_cases(rule: str, context: Context) -> Iterator[Case]:
    w, dw, mean, root = context.draw_arrays(*[(3, 4)] * 4)
    config: dict[str, Any] = {"learning_rate": 0.3}
    state: dict[str, Any] = {}
    step, intermediates = 0.3 * dw, []
    if rule == "momentum":
        config |= {"momentum": 0.8, "velocity": mean}
        state["velocity"] = 0.8 * mean - 0.3 * dw
        step = -state["velocity"]
    elif rule == "rmsprop":
        config |= {"decay_rate": 0.9, "epsilon": 0.05, "cache": root**2}
        state["cache"] = 0.9 * root**2 + 0.1 * dw**2
        step = 0.3 * dw / (np.sqrt(state["cache"]) + 0.05)
    elif rule == "adam":
        config |= {"beta1": 0.8, "beta2": 0.9, "epsilon": 0.05, "m": mean, "v": root**2, "t": 2}
        state = {"m": 0.8 * mean + 0.2 * dw, "v": 0.9 * root**2 + 0.1 * dw**2, "t": 3}
        intermediates = [state["m"] / (1 - 0.8**3), state["v"] / (1 - 0.9**3)]
        step = 0.3 * intermediates[0] / (np.sqrt(intermediates[1]) + 0.05)
    yield Case((w, dw, config), {"next_w": w - step, "config": state}, (step, *intermediates))


def create_update_families() -> dict[str, Family]:
    families: dict[str, Family] = {}
    prefix = "param(eter)?s,grad(ient)?s,"
    for rules, parameters in (
        (["descent"], "learning_rate"),
        (["momentum"], "v,beta,learning_rate"),
        (["adam", "adam with ε in the root"], "v,s,t,learning_rate,beta1,beta2,epsilon"),
    ):
        variants = tuple(partial(_list_parameter_update_cases, rule) for rule in rules)
        families[f"parameters-{rules[0]}"] = Family("", prefix + parameters, variants)
    for rule, name in (
        ("momentum", "(?<!nesterov_)momentum$"),
        ("rmsprop", "rmsprop"),
        ("adam", "(^|_)adam($|_)"),
        ("descent", "sgd$"),
    ):
        families[f"config-{rule}"] = Family(
            name, "[wx],d[wx],config", (partial(_list_config_update_cases, rule),)
        )
    return families
