"""J as a function of one or two weights, with the others fixed."""

from collections.abc import Callable, Sequence

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.objective import Objective, ignore_float_errors
from nnviz.nn.parameters import Weight, get_flat_index
from nnviz.project.history import History
from nnviz.project.project import Project

# Called with the completed fraction, from 0 to 1. It may raise to cancel the computation.
ProgressCallback = Callable[[float], None]
MAX_SMALL_OPERATION_COUNT = 100_000  # above it, the grid is coarser and the race shorter


def compute_cost_at(objective: Objective, index: int, value: float) -> float:
    """Return J with the packed weight at `index` temporarily set to `value`."""
    original_value = objective.weights[index]
    objective.weights[index] = value
    J = objective.compute_cost()
    objective.weights[index] = original_value
    return J


@ignore_float_errors
def compute_cost_curve(project: Project, weight: Weight, values: Array) -> Array:
    """Return J for each of `values` of `weight`."""
    objective, index = project.create_objective(), _get_weight_index(project, weight)
    return np.array([compute_cost_at(objective, index, value) for value in values])


@ignore_float_errors
def compute_cost_surface(
    project: Project,
    x_weight: Weight,
    y_weight: Weight,
    xs: Array,
    ys: Array,
    on_progress: ProgressCallback | None = None,
) -> Array:
    """Return J, len(ys) × len(xs), with `x_weight` at each of `xs` and `y_weight` at each of `ys`."""
    if x_weight == y_weight:
        raise InputError(
            _("A surface needs two different weights, but both are l={l}, j={j}, i={i}. Change one.").format(
                **x_weight._asdict()
            )
        )
    objective, x_index, y_index = (
        project.create_objective(),
        _get_weight_index(project, x_weight),
        _get_weight_index(project, y_weight),
    )
    costs = np.empty((len(ys), len(xs)))
    for completed_count, (row, column) in enumerate(np.ndindex(costs.shape), 1):
        objective.weights[y_index] = ys[row]
        costs[row, column] = compute_cost_at(objective, x_index, float(xs[column]))
        if on_progress:
            on_progress(completed_count / costs.size)
    return costs


def compute_secant_values(theta: float, epsilon: float) -> Array:
    """Return 41 evenly spaced values around `theta`, followed by θ − ε, θ and θ + ε."""
    radius = max(1.5 * epsilon, 1.5, 1e-6 * abs(theta))
    return theta + np.append(np.linspace(-radius, radius, 41), [-epsilon, 0, epsilon])


def compute_trajectory(
    project: Project, history: History, iteration: int, weights: Sequence[Weight]
) -> Array:
    """Return the values of `weights` at each checkpoint before `iteration`, then in `project`, as rows."""
    projects = [checkpoint.project for checkpoint in history.checkpoints if checkpoint.iteration < iteration]
    flat_indices = [get_flat_index(weight, project.network.sizes) for weight in weights]
    return np.array([entry.network.weights[flat_indices] for entry in (*projects, project)])


def get_default_weight_pair(project: Project) -> tuple[Weight, Weight]:
    l = min(project.network.theta)
    return Weight(l, 1, 1), Weight(l, 1, 0)


def compute_surface_ranges(
    trajectory: Array, other_paths: Sequence[Array] = ()
) -> tuple[tuple[float, float], tuple[float, float]]:
    """Return an x range and a y range that contain `trajectory` and `other_paths`, each n × 2."""
    trajectory = trajectory.clip(-1e100, 1e100)
    low, high = trajectory.min(axis=0), trajectory.max(axis=0)
    min_margin: Array = (0.4 * (high - low)).clip(min=3.0)
    margin = min_margin.clip(min=abs(trajectory[-1]))
    low, high = low - margin, high + margin
    if other_paths:
        points = np.vstack(other_paths)
        margin = 0.1 * np.ptp(points, axis=0)
        low, high = (
            np.minimum(low, points.min(axis=0) - margin),
            np.maximum(high, points.max(axis=0) + margin),
        )
    return (low[0], high[0]), (low[1], high[1])


def is_surface_expensive(project: Project) -> bool:
    return project.data.m * project.network.architecture.operation_count > MAX_SMALL_OPERATION_COUNT


def get_surface_resolution(project: Project) -> int:
    """Return the number of samples along each axis."""
    return 18 if is_surface_expensive(project) else 40


def _get_weight_index(project: Project, weight: Weight) -> int:
    if not project.has_weight(weight):
        raise InputError(
            _(
                "The weight l={l}, j={j}, i={i} is not in the network of sizes {sizes}. Choose another."
            ).format(**weight._asdict(), sizes=project.network.architecture.summary)
        )
    return get_flat_index(weight, project.network.sizes)
