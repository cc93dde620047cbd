"""Compare a gradient with finite differences of the code's own cost or forward pass."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.check import CODE_ERRORS
from nnviz.code_check.convention import Convention
from nnviz.code_check.probe import Probe
from nnviz.code_check.results import COST_KEY, Observation

type ProbeRunner = Callable[[Convention, Probe], Observation]
# (step, relative tolerance). The small step avoids a ReLU kink, and the large one is for float32.
_STEPS = ((1e-5, 2e-4), (1e-7, 2e-4), (1e-2, 3e-3))


def _list_costs(observation: Observation, probe: Probe) -> Array:
    """Return the code's own J. Without one, return each usual cost of its output, as a mean and as a sum."""
    if COST_KEY in observation.values:
        return observation.values[COST_KEY]
    assert observation.output is not None
    h, Y = observation.output, probe.Y
    squared, categorical = ((h - Y) ** 2).sum(), -(Y * np.log(h)).sum()
    sums = [squared, squared / 2, categorical, categorical - ((1 - Y) * np.log(1 - h)).sum()]
    return np.outer(sums, [1, 1 / probe.m, 1 / Y.size]).ravel()


def compare_with_own_cost(
    run_probe: ProbeRunner, convention: Convention, probe: Probe, observation: Observation
) -> bool | None:
    """Return whether each gradient array matches along a random direction, or None if undefined."""
    keys = observation.gradient_keys
    has_cost = COST_KEY in observation.values or (
        observation.output is not None and COST_KEY not in observation.leaves
    )
    if (
        observation.is_update
        or not keys
        or not has_cost
        or any(key not in observation.values for key in keys)
    ):
        return None
    generator, is_match = np.random.default_rng(0), np.isfinite(_list_costs(observation, probe))

    def compute_costs(key: str, offset: Array) -> Array:
        thetas = tuple(theta.copy() for theta in probe.thetas)
        part = thetas[int(key[1:]) - 1][:, slice(1, None) if key[0] == "W" else slice(1)]
        part += offset.reshape(part.shape)
        return _list_costs(run_probe(convention, replace(probe, thetas=thetas)), probe)

    for key in keys:
        gradient = observation.values[key]
        direction = generator.normal(size=gradient.size)
        direction /= np.linalg.norm(direction)
        is_key_match = np.zeros_like(is_match)
        for step, tolerance in _STEPS:
            try:
                slopes = (compute_costs(key, step * direction) - compute_costs(key, -step * direction)) / (
                    2 * step
                )
            except CODE_ERRORS:
                return None
            is_key_match |= np.abs(slopes - gradient @ direction) < tolerance * np.abs(gradient).max()
            if (is_key_match & is_match).any():
                break
        if not (is_match := is_match & is_key_match).any():
            return False
    return True
