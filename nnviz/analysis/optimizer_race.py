"""The paths of the optimizers over two weights, with the others fixed."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.objective import Objective, ignore_float_errors
from nnviz.nn.optimizers import OPTIMIZERS, OptimizerState
from nnviz.nn.parameters import Weight, get_flat_index
from nnviz.nn.settings import Settings
from nnviz.project.project import Project

MAX_DISTANCE = 100.0  # from the start, along either weight; a path ends where it would exceed this
PLAIN_ALPHA, ADAPTIVE_ALPHA = 1.0, 0.1
CURVATURE_STEP = 0.01  # of a weight, in the finite differences of the gradient


class OptimizerPath(NamedTuple):
    settings: Settings
    points: Array  # n × 2: the two weights at the start and after each step
    costs: Array  # J at each point


def list_race_settings(settings: Settings, plain_alpha: float = PLAIN_ALPHA) -> list[Settings]:
    """Return `settings` for each optimizer that has a learning rate.

    α scales the gradient in plain optimizers, and is a distance in those with β₂. So the optimizers of the
    same kind as that of `settings` share its α, and the others share a default.
    """

    def is_adaptive(name: str) -> bool:
        return OPTIMIZERS[name].default_beta2 is not None

    def choose_alpha(name: str) -> float:
        if is_adaptive(name) == is_adaptive(settings.optimizer) and not settings.has_line_search:
            return settings.alpha
        return ADAPTIVE_ALPHA if is_adaptive(name) else plain_alpha

    return [
        settings.with_changes(optimizer=name, alpha=choose_alpha(name))
        for name, optimizer in OPTIMIZERS.items()
        if not optimizer.has_line_search
    ]


def _choose_plain_alpha(objective: Objective, indices: list[int]) -> float:
    """Return PLAIN_ALPHA, or a smaller power of 10 if J curves so sharply that gradient descent diverges."""
    start, gradients = objective.weights[indices], []
    for offset in CURVATURE_STEP * np.eye(3, 2):  # the last offset is zero
        objective.weights[indices] = start + offset
        objective.compute_cost(with_gradient=True)
        gradients.append(objective.D[indices])
    hessian: Array = (np.array(gradients[:2]) - gradients[2]) / CURVATURE_STEP
    curvature = float(np.linalg.norm(hessian))  # at least its largest eigenvalue
    is_unstable = 2 < PLAIN_ALPHA * curvature < math.inf
    return 10.0 ** -math.ceil(math.log10(curvature)) if is_unstable else PLAIN_ALPHA


@ignore_float_errors
def compute_optimizer_paths(
    project: Project,
    weight_pair: tuple[Weight, Weight],
    step_count: int,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> list[OptimizerPath]:
    """Run up to `step_count` full-batch steps of each optimizer from the weights of `project`."""
    objective, paths = project.create_objective(), []
    indices = [get_flat_index(weight, project.network.sizes) for weight in weight_pair]
    start = project.network.weights[indices]
    all_settings = list_race_settings(project.settings, _choose_plain_alpha(objective, indices))
    for run_index, settings in enumerate(all_settings):
        update, point, points, costs = OPTIMIZERS[settings.optimizer].update, start.copy(), [], []
        optimizer_state: OptimizerState = {}
        assert update
        for step in range(step_count + 1):
            objective.weights[indices] = point
            costs.append(objective.compute_cost(with_gradient=True))
            points.append(point.copy())
            update(point, objective.D[indices], settings.compute_alpha(step), optimizer_state, settings.betas)
            if not (abs(point - start) <= MAX_DISTANCE).all():
                break
            on_progress((run_index + step / (step_count + 1)) / len(all_settings))
        paths.append(OptimizerPath(settings, np.array(points), np.array(costs)))
    return paths
