"""Training, one pass at a time. The window, the command line and `nnviz.train` all run this."""

import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.architecture import Architecture
from nnviz.nn.augmentation import ImageLayout, apply_augmentation
from nnviz.nn.constraints import create_gradient_constraint
from nnviz.nn.early_stopping import BestWeightsTracker
from nnviz.nn.network import Network
from nnviz.nn.objective import Objective, check_batch_size, ignore_float_errors
from nnviz.nn.optimizers import OPTIMIZERS, OptimizerState, run_lbfgs_iteration
from nnviz.nn.settings import Settings
from nnviz.validation import check_choice, check_integer_range

# Converged when abs(J - previous J) < COST_TOLERANCE and max(abs(D)) < GRADIENT_TOLERANCE.
COST_TOLERANCE, GRADIENT_TOLERANCE = 1e-12, 1e-6
# Diverged when J rises and exceeds DIVERGENCE_FACTOR * max(1, max(Y²)).
DIVERGENCE_FACTOR = 1e9


class Trainer:
    """Updates the weights of `objective`. Pass `iteration` and `optimizer_state` to resume a run.

    Early stopping applies only with a `validation_objective`, and augmentation only with an `image_layout`.
    """

    @ignore_float_errors
    def __init__(
        self,
        objective: Objective,
        settings: Settings,
        lock_mask: Array | None = None,
        iteration: int = 0,
        optimizer_state: OptimizerState | None = None,
        validation_objective: Objective | None = None,
        image_layout: ImageLayout | None = None,
    ) -> None:
        self.objective, self.settings, self.iteration = objective, settings, iteration
        self.optimizer_state = deepcopy(optimizer_state or {})
        self.stop_reason: str | None = None  # "converged", "diverged" or "early"
        self.best_iteration: int | None = None  # set once early stopping has selected the final weights
        self._image_layout = image_layout if settings.has_augmentation else None
        self._batch_size = min(settings.batch_size or objective.m, objective.m)
        check_training_mode(objective.architecture, settings, self._batch_size)
        # If so, the D that comes with J is the one to descend.
        self.is_full_batch = settings.has_line_search or not (
            self._batch_size < objective.m or self._image_layout or objective.architecture.has_training_mode
        )
        self.J = objective.compute_cost(with_gradient=self.is_full_batch)
        self._constrain_gradient = create_gradient_constraint(objective, lock_mask)
        self._previous_weights = objective.weights.copy()
        self._divergence_threshold = DIVERGENCE_FACTOR * max(1.0, float(np.square(objective.Y).max()))
        self._validation_objective = validation_objective if settings.early_stopping else None
        self._tracker = self._create_tracker()

    def _create_tracker(self) -> BestWeightsTracker | None:
        if not self._validation_objective:
            return None
        tracker = BestWeightsTracker(self._validation_objective, self.optimizer_state)
        tracker.record_weights(self.objective.weights, self.iteration)
        return tracker

    def run_passes(self, pass_count: int) -> Iterator[float]:
        """Run up to `pass_count` passes, and yield J after each."""
        for _pass in range(pass_count):
            if self.step():
                yield self.J
            if self.stop_reason:
                return

    @ignore_float_errors
    def step(self) -> bool:
        """Run one pass over the training set. If it diverges, restore the weights and return False."""
        objective, previous_J = self.objective, self.J
        self._previous_weights[:] = objective.weights
        J = self._update_weights()
        if not math.isfinite(J) or max(previous_J, self._divergence_threshold) < J:
            objective.weights[:] = self._previous_weights
            objective.compute_cost(with_gradient=self.is_full_batch)
            self.optimizer_state, self.stop_reason = {}, "diverged"
            return False
        self.J, self.iteration = J, self.iteration + 1
        if (
            abs(J - previous_J) < COST_TOLERANCE
            and self.settings.until_converged
            and self._is_stationary(previous_J == J)
        ):
            self.stop_reason = "converged"
        if self._tracker:
            self._apply_early_stopping(self._tracker)
        return True

    def _apply_early_stopping(self, tracker: BestWeightsTracker) -> None:
        """Track the validation cost. When the run ends, early or not, restore the best weights."""
        settings, objective = self.settings, self.objective
        tracker.record_weights(objective.weights, self.iteration)
        if self.iteration - tracker.best_iteration >= (settings.early_stopping or math.inf):
            self.stop_reason = "early"
        self.best_iteration = None
        if self.stop_reason or self.iteration % max(1, settings.iterations) == 0:
            self.best_iteration = tracker.best_iteration
            if self.best_iteration < self.iteration:
                objective.weights[:] = tracker.best_weights
                self.J = objective.compute_cost(with_gradient=self.is_full_batch)
                self.optimizer_state = {}  # it belongs to the discarded weights
                self._tracker = self._create_tracker()

    def _update_weights(self) -> float:
        objective, settings = self.objective, self.settings
        update = OPTIMIZERS[settings.optimizer].update
        if update is None:
            return run_lbfgs_iteration(objective, self.J, self._constrain_gradient, self.optimizer_state)
        alpha, betas = settings.compute_alpha(self.iteration), settings.betas
        for D in (objective.D,) if self.is_full_batch else self._iterate_batch_gradients():
            update(objective.weights, self._constrain_gradient(D), alpha, self.optimizer_state, betas)
        return objective.compute_cost(with_gradient=self.is_full_batch)

    def _iterate_batch_gradients(self) -> Iterator[Array]:
        objective, settings, batch_size = self.objective, self.settings, self._batch_size
        # The draws depend only on `seed` and `iteration`, so a resumed run gives identical results.
        rng = np.random.default_rng([settings.seed, self.iteration])
        order = rng.permutation(objective.m) if batch_size < objective.m else np.arange(objective.m)
        for start in range(0, objective.m, batch_size):
            rows = order[start : start + batch_size]
            inputs = objective.get_inputs(rows)
            if self._image_layout:
                inputs = apply_augmentation(inputs, self._image_layout, settings.shift, settings.flip, rng)
            yield objective.compute_batch_gradient(inputs, objective.Y.take(rows, 0), rng)

    def _is_stationary(self, is_cost_unchanged: bool) -> bool:
        if is_cost_unchanged and self.settings.has_line_search:
            return True
        if not self.is_full_batch:
            self.objective.compute_cost(with_gradient=True)
        D = self._constrain_gradient(self.objective.D)
        return bool(np.abs(D).max() < GRADIENT_TOLERANCE)


def check_training_mode(architecture: Architecture, settings: Settings, batch_size: int) -> None:
    """Raise `InputError` if dropout or batch normalization cannot train with `settings`."""
    if architecture.has_training_mode and settings.has_line_search:
        raise InputError(
            _(
                "L-BFGS needs the same J each time, which dropout and batch normalization do not give. "
                "Choose another optimizer."
            )
        )
    check_batch_size(architecture, batch_size)


@dataclass(frozen=True)
class TrainingResult:
    """The result of `train`. `costs[k]` is J after k passes, so `costs[0]` is J at the start."""

    network: Network
    costs: Array
    stopped: str  # "iterations", "converged", "diverged" or "early"
    best_iteration: int | None = None  # with early stopping, the iteration whose weights `network` has

    @property
    def iterations(self) -> int:
        return len(self.costs) - 1


def train(
    network: Network,
    X: ArrayLike,
    y: ArrayLike,
    *,
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    **settings: Any,
) -> TrainingResult:
    """Train a copy of `network` on the rows of X, or on its m × C × H × W images.

    The settings are `optimizer` ("gd", "momentum", "nesterov", "rmsprop", "adam" or "lbfgs"), `alpha`,
    `beta1`, `beta2`, `decay`, `schedule` ("inverse" or "exponential"), `decay_interval`, `iterations` (passes
    over X), `batch_size`, `lam`, `penalty` ("l2" or "l1"), `precision` ("double" or "single"), `seed`,
    `until_converged`, `early_stopping` (which needs `validation`, a pair of X and y), and `shift` and `flip`
    (which need images). With `init`, and optionally `epsilon`, training starts from new weights.
    """
    if not isinstance(network, Network):
        raise InputError(
            _(
                "“network” has type {type}. Give a network first: nnviz.Network([Theta1, Theta2]), or"
                " a project’s .network."
            ).format(type=type(network).__name__)
        )
    for name in settings:
        check_choice("setting", name, [f.name for f in fields(Settings) if f.name != "auto_lambda"])
    resolved = Settings().with_changes(**settings)
    if settings.keys() & {"init", "epsilon"}:
        network = network.reinitialize_weights(resolved)
    image_layout = _find_image_layout(network, X)
    check_training_inputs(resolved, image_layout, has_validation_rows=validation is not None)
    network, rows, Y = network.bind_examples(X, y)
    trainer = Trainer(
        network.create_objective(rows, Y, resolved),
        resolved,
        validation_objective=None if validation is None else _bind_validation(network, validation, resolved),
        image_layout=image_layout,
    )
    costs = np.array([trainer.J, *trainer.run_passes(resolved.iterations)])
    trained_network = network.with_weights(trainer.objective.weights)
    return TrainingResult(trained_network, costs, trainer.stop_reason or "iterations", trainer.best_iteration)


def _find_image_layout(network: Network, X: ArrayLike) -> ImageLayout | None:
    input_shape = network.architecture.input_shape
    match input_shape if len(input_shape) > 1 else getattr(X, "shape", ())[1:]:
        case (channels, height, width):
            return ImageLayout(channels, height, width)
        case (height, width):
            return ImageLayout(1, height, width)
    return None


def _bind_validation(network: Network, validation: object, settings: Settings) -> Objective:
    """Return the unregularized cost on the pair `validation`."""
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise InputError(_("“validation” must be a pair. Give validation=(X, y)."))
    _network, rows, Y = network.bind_examples(*validation)
    return network.create_objective(rows, Y, settings.with_changes(lam=0.0))


def check_training_inputs(
    settings: Settings, image_layout: ImageLayout | None, *, has_validation_rows: bool
) -> None:
    """Raise `InputError` if `settings` ask for early stopping or augmentation that cannot be applied."""
    if settings.early_stopping and not has_validation_rows:
        raise InputError(
            _(
                "Early stopping needs validation rows. Add --validation-fraction 0.2, or in Python "
                "validation=(X, y)."
            )
        )
    if not (settings.shift or settings.flip):
        return
    if not image_layout:
        raise InputError(
            _("“shift” and “flip” need images. Remove them, or in Python give X the shape (m, C, H, W).")
        )
    if settings.has_line_search:
        raise InputError(_("L-BFGS needs a fixed cost, so “shift” and “flip” need another optimizer."))
    check_integer_range("shift", settings.shift, 0, max(image_layout.height, image_layout.width) - 1)
