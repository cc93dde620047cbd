"""The learning rate and the regularization strength as a course defines them.

A project stores α for v ← βv + g, and λ for (λ/2m) ΣW². These functions convert at the user interface.
"""

from typing import Any, Literal

from nnviz.i18n import _
from nnviz.notation.notations import Notation, get_notation
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import Quantity
from nnviz.project.project import Project

type Hyperparameter = Literal["alpha", "lam"]

_QUANTITIES: dict[Hyperparameter, Quantity] = {
    "alpha": Quantity.LEARNING_RATE,
    "lam": Quantity.REGULARIZATION,
}


def get_course_value(project: Project, name: Hyperparameter, notation: Notation | None = None) -> float:
    """Return the setting `name` as `notation`, or else the active notation, defines it."""
    value: float = getattr(project.settings, name)
    scale = _get_scale(project, name, notation or get_notation())
    return value if scale == 1 else float(f"{value * scale:.11g}")  # without the conversion's rounding


def with_course_settings(project: Project, notation: Notation | None = None, **changes: Any) -> Project:
    """Return `project.with_settings(**changes)`, where `alpha` and `lam` are the course's numbers.

    A new `beta1` alone keeps the course's α.
    """
    notation = notation or get_notation()
    if (
        "beta1" in changes
        and changes.get("optimizer", project.settings.optimizer) == project.settings.optimizer
    ):
        changes.setdefault("alpha", get_course_value(project, "alpha", notation))
    project = project.with_settings(**changes)  # validates the numbers as they were typed
    for name in _QUANTITIES:
        if name in changes and (scale := _get_scale(project, name, notation)) != 1:
            converted = {name: float(f"{changes[name] / scale:.15g}")}
            project = project.with_settings(**converted, auto_lambda=project.settings.auto_lambda)
    return project


def _get_scale(project: Project, name: Hyperparameter, notation: Notation) -> float:
    return notation.get_scale(_QUANTITIES[name], project.data.m, project.settings)


def format_hyperparameter(project: Project, name: Hyperparameter) -> str:
    """Return "α = 0.3" or "reg = 0.01" in the active notation."""
    symbol = get_notation().format_text(_QUANTITIES[name])
    return f"{symbol} = {format_number(get_course_value(project, name))}"


def describe_lambda_choice(project: Project) -> str:
    text = _("@regularization = {lam:g} was chosen by cross-validation on the training rows.")
    return text.format(lam=get_course_value(project, "lam"))
