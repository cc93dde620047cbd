"""Hyperparameters for initialization, regularization and training."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.initializers import INITIALIZERS
from nnviz.nn.optimizers import OPTIMIZERS, Betas
from nnviz.validation import check_choice, check_integer_range

PENALTIES = ("l2", "l1")
PRECISIONS = ("double", "single")
SCHEDULES = ("inverse", "exponential")


@dataclass(frozen=True)
class Settings:
    """The hyperparameters of a project. The defaults are the course's."""

    optimizer: str = "gd"
    alpha: float = 1.0
    lam: float = 0.0
    auto_lambda: bool = False  # λ is to be chosen by cross-validation when training starts
    penalty: str = "l2"
    batch_size: int | None = None  # None: the whole training set
    iterations: int = 2000  # passes over the training set
    until_converged: bool = True  # stop early on convergence
    precision: str = "double"
    init: str = "random"
    epsilon: float | None = None  # the scale of the initial weights; None: the initializer's default
    seed: int = 0  # of the starting weights, and of the order of the mini-batches
    beta1: float = 0.9  # of momentum, Nesterov and Adam
    beta2: float | None = None  # of RMSprop and Adam; None: the optimizer's default
    decay: float = 0.0  # of α; see `compute_alpha`
    schedule: str = "inverse"
    decay_interval: int = 1  # iterations between two reductions of α
    early_stopping: int | None = None  # stop after this many iterations without a lower validation cost
    shift: int = 0  # the largest random shift of a training image, in pixels
    flip: bool = False  # mirror training images at random

    def __post_init__(self) -> None:
        check_choice("optimizer", self.optimizer, OPTIMIZERS)
        check_choice("penalty", self.penalty, PENALTIES)
        check_choice("precision", self.precision, PRECISIONS)
        check_choice("init", self.init, INITIALIZERS)
        for name, value in (("α", self.alpha), ("ε", 1.0 if self.epsilon is None else self.epsilon)):
            if not (isinstance(value, Real) and 0 < value < math.inf):
                raise InputError(
                    _("{name} must be a number above 0, not {value}.").format(name=name, value=value)
                )
        if not (isinstance(self.lam, Real) and 0 <= self.lam < math.inf):
            raise InputError(
                _("@regularization must be 0 or a number above it, not {value}.").format(value=self.lam)
            )
        check_integer_range("iterations", self.iterations, 0)
        check_integer_range("seed", self.seed, 0)
        check_integer_range("batch size", 1 if self.batch_size is None else self.batch_size, 1)
        check_choice("schedule", self.schedule, SCHEDULES)
        check_integer_range("decay interval", self.decay_interval, 1)
        check_integer_range("early stopping", 1 if self.early_stopping is None else self.early_stopping, 1)
        check_integer_range("shift", self.shift, 0)
        for name, value, limit in (
            ("β₁", self.beta1, 1),
            ("β₂", 0 if self.beta2 is None else self.beta2, 1),
            ("decay", self.decay, 1 if self.schedule == "exponential" else math.inf),
        ):
            if not (isinstance(value, Real) and 0 <= value < limit):
                raise InputError(
                    _("{name} must be at least 0 and below {limit}, not {value}.").format(
                        name=name, limit="∞" if limit == math.inf else limit, value=value
                    )
                )

    @property
    def betas(self) -> Betas:
        beta2 = OPTIMIZERS[self.optimizer].default_beta2 if self.beta2 is None else self.beta2
        return Betas(float(self.beta1), float(beta2 or 0))

    def compute_alpha(self, iteration: int) -> float:
        """Return the learning rate after `iteration` passes: α / (1 + decay·k), or α (1 − decay)ᵏ.

        k is the number of completed `decay_interval`s.
        """
        k = iteration // self.decay_interval
        if self.schedule == "exponential":
            return float(self.alpha * (1 - self.decay) ** k)
        return float(self.alpha / (1 + self.decay * k))

    @property
    def has_line_search(self) -> bool:
        """Whether the optimizer ignores `alpha` and `batch_size`."""
        return OPTIMIZERS[self.optimizer].has_line_search

    @property
    def has_augmentation(self) -> bool:
        """Whether training images are transformed. A line search needs a fixed cost, so it excludes that."""
        return bool(self.shift or self.flip) and not self.has_line_search

    def select_dtype(self, weights: Array) -> str:
        """Return the training dtype: float32 if `precision` is "single" and `weights` fit, else float64."""
        return "float32" if self.precision == "single" and abs(weights).max() < 1e38 else "float64"

    def with_changes(self, **changes: Any) -> Settings:
        """Return a copy with `changes` applied.

        A new `optimizer` resets `alpha`, and `lam` clears `auto_lambda`, unless those are in `changes` too.
        """
        if "lam" in changes:
            changes.setdefault("auto_lambda", False)
        if changes.get("optimizer", self.optimizer) != self.optimizer:
            check_choice("optimizer", changes["optimizer"], OPTIMIZERS)
            changes.setdefault("alpha", OPTIMIZERS[changes["optimizer"]].default_alpha)
        return replace(self, **changes)
