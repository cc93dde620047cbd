"""Choosing λ by cross-validation on the training rows."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import predict_classes
from nnviz.nn.objective import ignore_float_errors
from nnviz.project.project import Project

LAMBDA_CANDIDATES = (0.0, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
COARSE_LAMBDA_CANDIDATES = (0.01, 0.1, 1.0, 10.0)
FOLD_COUNT = 3
COST_TOLERANCE = 0.03  # validation costs this close count as equal, and the larger λ is chosen
TARGET_VALIDATION_ROWS = 500  # fewer folds are run once they hold this many rows
MAX_ROWS = 10_000  # a larger training set is sampled
MAX_STEPS = 2000  # optimizer steps in each trial
MAX_ROWS_PER_WEIGHT = 50  # with more, the network cannot fit the noise and λ stays 0
SUFFICIENT_ACCURACY = 0.85  # above it, λ = 0 is kept unless another λ is significantly more accurate


class _ValidationResult(NamedTuple):
    cost: float
    correct_mask: Array  # for each validation row; meaningful for classes only


def resolve_lambda(project: Project, on_progress: Callable[[float], None] = lambda fraction: None) -> Project:
    """Return `project` with λ cross-validated if `auto_lambda` is set. No test row is used."""
    if not project.settings.auto_lambda:
        return project
    if project.data.m >= MAX_ROWS_PER_WEIGHT * len(project.network.weights):
        return project.with_settings(lam=0.0)
    folds = _create_folds(project)

    @cache
    def validate_candidate(index: int) -> _ValidationResult:
        on_progress(min(1.0, validate_candidate.cache_info().currsize / (len(COARSE_LAMBDA_CANDIDATES) + 3)))
        costs, masks = zip(
            *(_validate_fold(fold.with_settings(lam=LAMBDA_CANDIDATES[index])) for fold in folds)
        )
        return _ValidationResult(sum(costs), np.concatenate(masks))

    def get_cost(index: int) -> float:
        return validate_candidate(index).cost

    coarse_indices = [LAMBDA_CANDIDATES.index(lam) for lam in COARSE_LAMBDA_CANDIDATES]
    best_index, previous_index = min(coarse_indices, key=get_cost), None
    while best_index != previous_index:
        neighbors = (
            index
            for index in (best_index, best_index - 1, best_index + 1)
            if 0 <= index < len(LAMBDA_CANDIDATES)
        )
        best_index, previous_index = min(neighbors, key=get_cost), best_index
    max_cost = (1 + COST_TOLERANCE) * get_cost(best_index)
    best_index = max(index for index in (best_index, *coarse_indices) if get_cost(index) <= max_cost)
    if project.data.task == "classes" and _is_baseline_sufficient(
        validate_candidate(0), validate_candidate(best_index)
    ):
        best_index = 0
    return project.with_settings(lam=LAMBDA_CANDIDATES[best_index])


def _is_baseline_sufficient(baseline: _ValidationResult, best: _ValidationResult) -> bool:
    """Return whether `baseline` is accurate and `best` gains at most two standard errors (McNemar's test)."""
    changes = best.correct_mask.astype(int) - baseline.correct_mask
    is_significant = changes.sum() > 2 * math.sqrt(abs(changes).sum())
    return bool(baseline.correct_mask.mean() >= SUFFICIENT_ACCURACY and not is_significant)


def _create_folds(project: Project) -> list[Project]:
    """Return an untrained project for each fold, whose test rows are that fold of the training rows."""
    data, settings = project.data, project.settings
    rows = np.random.default_rng(settings.seed).permutation(data.train_rows)[:MAX_ROWS]
    order = data.class_indices[rows] if data.task == "classes" else data.targets[rows, 0]
    rows = rows[np.argsort(order, kind="stable")]  # so that each fold has the same mix of targets
    values, targets = data.values[rows], data.targets[rows]
    steps_per_pass = math.ceil(len(rows) / (settings.batch_size or len(rows)))
    initial_project = project.reinitialize_weights(
        iterations=min(settings.iterations, max(1, MAX_STEPS // steps_per_pass))
    )
    fold_count = min(FOLD_COUNT, len(rows) - 1, math.ceil(TARGET_VALIDATION_ROWS * FOLD_COUNT / len(rows)))
    masks = (np.arange(len(rows)) % FOLD_COUNT == fold for fold in range(fold_count))
    return [
        replace(
            initial_project, data=replace(data, values=values, targets=targets, test=mask, validation=None)
        )
        for mask in masks
    ]


@ignore_float_errors
def _validate_fold(fold: Project) -> _ValidationResult:
    trainer = fold.create_trainer()
    for _cost in trainer.run_passes(fold.settings.iterations):
        pass
    objective = fold.with_weights(trainer.objective.weights).create_objective(use_test_rows=True)
    cost = objective.compute_cost()
    correct_mask = predict_classes(objective.h.T) == predict_classes(objective.Y)
    return _ValidationResult(cost if math.isfinite(cost) else math.inf, correct_mask)
