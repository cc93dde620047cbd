"""The training and validation error as functions of m and of λ. No test row is used."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.objective import ignore_float_errors
from nnviz.project.evaluation import evaluate_project
from nnviz.project.project import Project

CURVE_PARAMETERS = ("m", "lambda")
LAMBDA_VALUES = (0.0, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
TRAINING_FRACTIONS = (0.05, 0.1, 0.2, 0.4, 0.7, 1.0)
DEFAULT_VALIDATION_FRACTION = 0.25  # of the training rows, if the project has no validation rows


class CurvePoint(NamedTuple):
    """One training run. Costs have no penalty term, and a score is the accuracy or R²."""

    m: int
    lam: float
    cost: float
    validation_cost: float
    score: float | None
    validation_score: float | None


class LearningCurve(NamedTuple):
    parameter: str  # one of CURVE_PARAMETERS
    points: tuple[CurvePoint, ...]
    validation_row_count: int


def build_trials(project: Project, parameter: str) -> list[Project]:
    """Return an untrained project for each point of the curve. All have the same validation rows."""
    data, settings = _prepare_dataset(project), project.settings
    base_project = replace(project, data=data, slides=()).reinitialize_weights(
        early_stopping=None, auto_lambda=False
    )
    if parameter == "lambda":
        return [base_project.with_settings(lam=lam) for lam in LAMBDA_VALUES]

    def count_batches(m: int) -> int:
        return 1 if settings.has_line_search else math.ceil(m / (settings.batch_size or m))

    # Each subset contains the smaller ones, and gets as many updates as the whole training set.
    order, update_count = (
        _shuffle_training_rows(data, settings.seed),
        settings.iterations * count_batches(data.m),
    )
    return [
        replace(
            base_project, data=_select_rows(data, np.sort(np.append(order[:m], data.validation_rows)))
        ).with_settings(iterations=round(update_count / count_batches(m)))
        for m in sorted({max(1, round(fraction * data.m)) for fraction in TRAINING_FRACTIONS})
    ]


def _prepare_dataset(project: Project) -> Dataset:
    """Return the training and validation rows. If there are none of the latter, hold some out."""
    data = project.data
    data = _select_rows(data, np.union1d(data.train_rows, data.validation_rows))
    if not len(data.validation_rows):
        data = data.with_validation_split(DEFAULT_VALIDATION_FRACTION, project.settings.seed)
    if not len(data.validation_rows):
        raise InputError(
            _("There are too few different training rows ({count}) to hold any out. Add examples.").format(
                count=data.m
            )
        )
    return data


def _select_rows(data: Dataset, rows: Array) -> Dataset:
    return replace(
        data,
        values=data.values[rows],
        targets=data.targets[rows],
        test=data.test[rows],
        validation=data.validation_mask[rows],
    )


def _shuffle_training_rows(data: Dataset, seed: int) -> Array:
    """Return the training rows in a random order in which each prefix has the same mix of classes."""
    rows = np.random.default_rng(seed).permutation(data.train_rows)
    if data.task != "classes":
        return rows
    classes, quantiles = data.class_indices[rows], np.empty(len(rows))
    for class_index, count in zip(*np.unique(classes, return_counts=True)):
        quantiles[classes == class_index] = np.arange(count) / count
    return rows[np.argsort(quantiles, kind="stable")]


@ignore_float_errors
def compute_learning_curve(
    project: Project, parameter: str, on_progress: Callable[[float], None] = lambda fraction: None
) -> LearningCurve:
    """Train `project` from its initial weights once for each value of `parameter`."""
    trials, points = build_trials(project, parameter), []
    for index, trial in enumerate(trials):
        trainer, iteration_count = trial.create_trainer(), trial.settings.iterations
        for _J in trainer.run_passes(iteration_count):
            on_progress((index + trainer.iteration / iteration_count) / len(trials))
        result = evaluate_project(trial.with_weights(trainer.objective.weights))
        assert result.validation_cost is not None
        costs, scores = (result.data_cost, result.validation_cost), (result.score, result.validation_score)
        points.append(CurvePoint(trial.data.m, trial.settings.lam, *costs, *scores))
        trial.data.clear_input_cache()
    return LearningCurve(parameter, tuple(points), len(trials[0].data.validation_rows))


def has_learning_curves(project: Project) -> bool:
    return not project.data.has_boolean_inputs and project.data.m >= 8


def compute_learning_curves(
    project: Project, on_progress: Callable[[float], None]
) -> tuple[LearningCurve, LearningCurve]:
    """Return the curves of m and of λ."""
    return (
        compute_learning_curve(project, "m", lambda fraction: on_progress(fraction / 2)),
        compute_learning_curve(project, "lambda", lambda fraction: on_progress(0.5 + fraction / 2)),
    )
