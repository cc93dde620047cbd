"""What a teacher chooses when creating exercises."""

import math
from dataclasses import dataclass, replace

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.architecture import Architecture
from nnviz.nn.settings import PENALTIES
from nnviz.notation.hyperparameters import get_course_value
from nnviz.project.project import Project
from nnviz.validation import check_choice, check_integer_range

MIN_HYPERPARAMETER, MAX_HYPERPARAMETER = 0.1, 2.0  # of α and λ that are taken from a project


@dataclass(frozen=True)
class ExerciseOptions:
    """With a student's identifier and the active notation, these determine a variant.

    None selects the default of the exercise type. `lam` and `alpha` are as the active notation defines them.
    """

    type_id: str = "backprop"
    seed: int = 0
    architecture: Architecture | None = None
    lam: float | None = None
    alpha: float | None = None
    penalty: str = "l2"
    title: str = ""  # the heading of the sheets; if empty, the title of the exercise type

    def __post_init__(self) -> None:
        check_integer_range("seed", self.seed, 0)
        check_choice("penalty", self.penalty, PENALTIES)
        if self.lam is not None and not 0 <= self.lam < math.inf:
            raise InputError(
                _("@regularization must be 0 or a number above it, not {value}.").format(value=self.lam)
            )
        if self.alpha is not None and not 0 < self.alpha < math.inf:
            raise InputError(
                _("{name} must be a number above 0, not {value}.").format(name="α", value=self.alpha)
            )

    def with_project(self, project: Project) -> ExerciseOptions:
        """Return options that vary the network of `project`. Its α and λ are rounded for hand calculation."""
        lam, alpha = (
            round(min(max(value, MIN_HYPERPARAMETER), MAX_HYPERPARAMETER), 1) if value else None
            for value in (get_course_value(project, "lam"), project.settings.alpha)
        )
        return replace(
            self,
            architecture=project.network.architecture,
            lam=lam,
            alpha=alpha,
            penalty=project.settings.penalty,
        )
