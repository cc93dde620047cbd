"""Update rules for Θ.

Each updates the weights in place. The caller owns `optimizer_state`, so that a run can stop at any
iteration and resume with identical results, even in another process.
"""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import N_
from nnviz.nn.objective import Objective

OptimizerState = dict[str, Any]
ADAPTIVE_EPSILON = 1e-8  # added outside the square root, as in the courses and PyTorch
MAX_LBFGS_PAIRS = 10


class Betas(NamedTuple):
    """The decay rates of the moving averages."""

    beta1: float  # of v, the gradient's
    beta2: float  # of s, the squared gradient's


@dataclass(frozen=True, kw_only=True)
class Optimizer:
    """An optimizer, with everything that training, the steps and the menus need of it."""

    title: str
    # None for L-BFGS, whose line search sets the step size and needs the whole training set.
    update: Callable[[Array, Array, float, OptimizerState, Betas], None] | None
    default_alpha: float
    state_array_count: int  # arrays of the size of Θ in its state
    formula: str  # the update, in the syntax of `notation.symbols.parse_formula`
    explanation: str
    has_beta1: bool = False
    default_beta2: float | None = None  # None if the optimizer has no β₂

    @property
    def has_line_search(self) -> bool:
        return self.update is None


def _get_state_array(optimizer_state: OptimizerState, key: str, theta: Array) -> Array:
    if key not in optimizer_state:
        optimizer_state[key] = np.zeros_like(theta)
    array: Array = optimizer_state[key]
    return array


def _update_velocity(D: Array, theta: Array, optimizer_state: OptimizerState, beta: float) -> Array:
    v = _get_state_array(optimizer_state, "v", theta)
    v *= beta
    v += D
    return v


def apply_gradient_descent(
    theta: Array, D: Array, alpha: float, optimizer_state: OptimizerState, betas: Betas
) -> None:
    theta -= alpha * D


def apply_momentum(
    theta: Array, D: Array, alpha: float, optimizer_state: OptimizerState, betas: Betas
) -> None:
    theta -= alpha * _update_velocity(D, theta, optimizer_state, betas.beta1)


def apply_nesterov(
    theta: Array, D: Array, alpha: float, optimizer_state: OptimizerState, betas: Betas
) -> None:
    """Apply Nesterov momentum in the form that stores the look-ahead point, so D is taken at `theta`."""
    theta -= alpha * (D + betas.beta1 * _update_velocity(D, theta, optimizer_state, betas.beta1))


def apply_rmsprop(
    theta: Array, D: Array, alpha: float, optimizer_state: OptimizerState, betas: Betas
) -> None:
    s = _get_state_array(optimizer_state, "s", theta)
    s += (1 - betas.beta2) * (D * D - s)
    theta -= alpha * D / (np.sqrt(s) + ADAPTIVE_EPSILON)


def apply_adam(theta: Array, D: Array, alpha: float, optimizer_state: OptimizerState, betas: Betas) -> None:
    t = optimizer_state["t"] = optimizer_state.get("t", 0) + 1
    v, s = _get_state_array(optimizer_state, "v", theta), _get_state_array(optimizer_state, "s", theta)
    beta1, beta2 = betas
    v += (1 - beta1) * (D - v)
    s += (1 - beta2) * (D * D - s)
    # α v̂ / (√ŝ + ε), with the corrections that turn v and s into v̂ and ŝ moved onto the scalars
    correction = math.sqrt(1 - beta2**t)
    theta -= (alpha * correction / (1 - beta1**t)) * v / (np.sqrt(s) + ADAPTIVE_EPSILON * correction)


def run_lbfgs_iteration(
    objective: Objective,
    J: float,
    constrain_gradient: Callable[[Array], Array],
    optimizer_state: OptimizerState,
) -> float:
    """Run one L-BFGS iteration and return the new J, or `J` itself if no step lowers it.

    `objective` must hold the cost and gradient of its current weights. This uses scipy's line search and
    inverse Hessian product directly, because `minimize` cannot be paused and resumed.
    """
    from scipy.optimize import LbfgsInvHessProduct, line_search

    initial_theta, cached_cost = objective.weights.astype(float), J
    cached_theta = initial_theta

    def compute_cost(theta: Array) -> float:
        nonlocal cached_theta, cached_cost
        if not np.array_equal(theta, cached_theta):
            objective.weights[:] = cached_theta = theta
            cached_cost = objective.compute_cost(with_gradient=True)
        return cached_cost

    def compute_gradient(theta: Array) -> Array:
        compute_cost(theta)
        return constrain_gradient(objective.D).astype(float)

    D = compute_gradient(initial_theta)
    if not D.any():
        return J
    pairs = optimizer_state.pop("pairs", ())
    if pairs:
        s, y = map(np.array, zip(*pairs))
        scale = s[-1].dot(y[-1]) / y[-1].dot(y[-1])  # initial inverse Hessian estimate
        direction = -scale * LbfgsInvHessProduct(s, scale * y).matvec(D)
    else:
        direction = -D / np.linalg.norm(D)
    with warnings.catch_warnings(action="ignore"):
        step_size = line_search(compute_cost, compute_gradient, initial_theta, direction, D, J, maxiter=20)[0]
    # Where J is not differentiable (ReLU, L1) the Wolfe conditions can fail; accept any step that lowers J.
    for trial_step_size in ([step_size] if step_size else []) + [0.25**k for k in range(16)]:
        theta = initial_theta + trial_step_size * direction
        if compute_cost(theta) < J:
            step, gradient_change = theta - initial_theta, compute_gradient(theta) - D
            optimizer_state["pairs"] = (
                (*pairs, (step, gradient_change))[-MAX_LBFGS_PAIRS:]
                if step.dot(gradient_change) > 0
                else pairs
            )
            return cached_cost
    compute_cost(initial_theta)
    return run_lbfgs_iteration(objective, J, constrain_gradient, optimizer_state) if pairs else J


OPTIMIZERS = {
    "gd": Optimizer(
        title=N_("gradient descent"),
        update=apply_gradient_descent,
        default_alpha=1.0,
        state_array_count=0,
        formula="$weight ← $weight − $learning_rate $gradient",
        explanation=N_(
            "Every weight takes a small step against its gradient; @learning_rate is the size of the step."
        ),
    ),
    "momentum": Optimizer(
        title=N_("momentum"),
        update=apply_momentum,
        default_alpha=0.3,
        state_array_count=1,
        formula="v ← β_{1} v + $gradient,\u2003$weight ← $weight − $learning_rate v",
        explanation=N_("Momentum keeps most of the last step, so it gathers speed down a long slope."),
        has_beta1=True,
    ),
    "nesterov": Optimizer(
        title="Nesterov",
        update=apply_nesterov,
        default_alpha=0.3,
        state_array_count=1,
        formula="v ← β_{1} v + $gradient,\u2003$weight ← $weight − $learning_rate ($gradient + β_{1} v)",
        explanation=N_("Nesterov momentum looks one step ahead along v, so it overshoots less."),
        has_beta1=True,
    ),
    "rmsprop": Optimizer(
        title="RMSprop",
        update=apply_rmsprop,
        default_alpha=0.003,
        state_array_count=1,
        formula="s ← β_{2} s + (1 − β_{2}) $gradient^{2},\u2003"
        r"$weight ← $weight − $learning_rate \frac{$gradient}{√s + ε}",
        explanation=N_("RMSprop divides each weight’s gradient by its recent root mean square."),
        default_beta2=0.99,
    ),
    "adam": Optimizer(
        title="Adam",
        update=apply_adam,
        default_alpha=0.01,
        state_array_count=2,
        has_beta1=True,
        default_beta2=0.999,
        formula="v ← β_{1} v + (1 − β_{1}) $gradient,\u2003s ← β_{2} s + (1 − β_{2}) $gradient^{2},\u2003"
        r"$weight ← $weight − $learning_rate \frac{v / (1 − β_{1}^{t})}{√(s / (1 − β_{2}^{t})) + ε}",
        explanation=N_(
            "Adam divides each weight’s recent gradient by its usual size, so all move at a like pace."
        ),
    ),
    "lbfgs": Optimizer(
        title="L-BFGS",
        update=None,
        default_alpha=1.0,
        state_array_count=2 * MAX_LBFGS_PAIRS,
        formula="$weight ← $weight − t H^{−1} $gradient",
        explanation=N_(
            "L-BFGS estimates the curvature H from its last steps, and searches for a good length t."
        ),
    ),
}
