"""The costs, scores and gradient of a project's network on its data."""

from dataclasses import dataclass

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset, predict_classes
from nnviz.nn.losses import compute_output_costs
from nnviz.nn.objective import Objective, ignore_float_errors
from nnviz.project.project import Project


@dataclass(frozen=True)
class Evaluation:
    """J and the gradient on the training rows, and the outputs on every row.

    A score is the accuracy, or R² for regression. It is None where there is nothing to score.
    """

    data_cost: float
    penalty_cost: float
    test_cost: float | None
    score: float | None
    test_score: float | None
    h: Array  # rows × K
    Delta: Array  # packed like the weights
    D: Array
    validation_cost: float | None = None
    validation_score: float | None = None

    @property
    def J(self) -> float:
        return self.data_cost + self.penalty_cost


@ignore_float_errors
def evaluate_project(project: Project) -> Evaluation:
    objective = project.create_objective()
    objective.compute_cost(with_gradient=True)
    test_objective = project.create_objective(use_test_rows=True)
    return build_evaluation(objective, test_objective, project.data, project.create_validation_objective())


@ignore_float_errors
def build_evaluation(
    train_objective: Objective,
    test_objective: Objective,
    data: Dataset,
    validation_objective: Objective | None,
) -> Evaluation:
    """Return an evaluation. Call `train_objective.compute_cost(with_gradient=True)` first."""
    h = np.empty(data.targets.shape)
    h[data.train_rows] = train_objective.h.T

    def evaluate_rows(objective: Objective | None, rows: Array) -> float | None:
        if not objective or not objective.m:
            return None
        objective.weights[:] = train_objective.weights
        cost = objective.compute_cost()
        h[rows] = objective.h.T
        return cost

    test_cost = evaluate_rows(test_objective, data.test_rows)
    validation_cost = evaluate_rows(validation_objective, data.validation_rows)
    return Evaluation(
        train_objective.data_cost,
        train_objective.penalty_cost,
        test_cost,
        compute_score(data, h, data.train_rows),
        compute_score(data, h, data.test_rows),
        h,
        train_objective.Delta.astype(float),
        train_objective.D.astype(float),
        validation_cost,
        compute_score(data, h, data.validation_rows),
    )


def compute_correct_mask(data: Dataset, h: Array) -> Array:
    """Return a Boolean mask of the rows that `h` classifies correctly."""
    if data.task == "classes":
        return np.asarray(predict_classes(h) == data.class_indices)
    return np.asarray(((h >= 0.5) == (data.Y >= 0.5)).all(axis=1))


def compute_score(data: Dataset, h: Array, rows: Array) -> float | None:
    if not len(rows):
        return None
    if data.task != "values":
        return float(compute_correct_mask(data, h)[rows].mean())
    Y = data.Y[rows]
    total_sum_of_squares = np.square(Y - Y.mean(axis=0)).sum()
    return float(1 - np.square(h[rows] - Y).sum() / total_sum_of_squares) if total_sum_of_squares else None


@ignore_float_errors
def compute_baseline_cost(project: Project) -> float:
    """Return J of the best constant prediction: ln 2 for two classes of equal size."""
    architecture, (mean, variance) = project.network.architecture, project.data.target_mean_and_variance
    if architecture.loss == "squared":
        return float(variance.sum() / 2)
    h = mean.clip(1e-15, 1 - 1e-15)[:, None]
    z = np.log(h if architecture.output == "softmax" else h / (1 - h))
    return float(
        compute_output_costs(architecture.output, architecture.loss, z, h, mean[:, None]).sum()
    )  # linear in y
