"""Detect and explain stalled or diverged training."""

import numpy as np

from nnviz.i18n import _, expand_symbols
from nnviz.nn.initializers import INITIALIZERS
from nnviz.notation.hyperparameters import get_course_value
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import format_number
from nnviz.project.evaluation import Evaluation
from nnviz.project.history import History
from nnviz.project.project import Project


def is_already_fitted(project: Project, evaluation: Evaluation) -> bool:
    """Return whether the score is 1 and J < 0.005, with no active mistake."""
    return evaluation.score == 1 and evaluation.J < 0.005 and not project.mistakes


def is_stalled(project: Project, evaluation: Evaluation, history: History, *, has_ended: bool) -> bool:
    """Return whether a truth table has misclassified rows although J has stopped decreasing.

    That is, J fell by under 2% in the last quarter of the run or, before iteration 1000, `has_ended`.
    """
    if not project.data.has_boolean_inputs or evaluation.score in (None, 1) or project.data.task == "values":
        return False
    iteration = history.iterations[-1] if len(history.costs) else 0
    if iteration < 1000:
        return has_ended
    return bool(0.98 * np.interp(0.75 * iteration, history.iterations, history.costs) < evaluation.J)


def explain_stall(project: Project) -> str:
    settings = project.settings
    if project.mistakes:
        return _("Training is stuck, because a mistake is switched on.")
    if not INITIALIZERS[settings.init].is_random or not project.network.weights.any():
        return _("Training is stuck: units that start alike stay alike. Start from random weights.")
    if settings.lam / project.data.m > 0.002:
        return _(
            "Training is stuck: @regularization = {lam} keeps the weights too small for so few "
            "examples. Lower @regularization."
        ).format(lam=format_number(get_course_value(project, "lam")))
    return _(
        "Training is stuck in a local minimum, as some random starts are. Try another start, "
        "or one more unit."
    )


def explain_divergence(project: Project) -> str:
    settings = project.settings
    decay_factor = 1 - settings.alpha * settings.lam / project.data.m
    if settings.optimizer == "gd" and settings.penalty == "l2" and decay_factor < -1:
        is_averaged = get_notation().is_penalty_averaged
        decay = "@learning_rate@regularization/@example_count" if is_averaged else "@learning_rate·reg"
        return _(
            "Training diverged: each step multiplies the weights by 1 − {decay} = {factor}, so they"
            " flip and grow. @weight is the last finite one. Lower @learning_rate or "
            "@regularization."
        ).format(decay=expand_symbols(decay), factor=format_number(decay_factor))
    return _(
        "Training diverged: with @learning_rate = {alpha}, each step overshoots further than "
        "the last. @weight is the last finite one. Lower @learning_rate."
    ).format(alpha=format_number(get_course_value(project, "alpha")))
