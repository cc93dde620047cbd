"""The training loop of the child process.

It trains up to the requested iteration and sends reports only on request, so no messages accumulate.
"""

import time
from copy import deepcopy
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset
from nnviz.nn.objective import ignore_float_errors
from nnviz.nn.optimizers import OptimizerState
from nnviz.project.evaluation import Evaluation, build_evaluation
from nnviz.project.project import Project
from nnviz.workers.process import Send

MAX_SMALL_WORKLOAD = 1_000_000  # rows × operations
MAX_INTERMEDIATE_REPORT_WORKLOAD = 100_000_000
MIN_REPORT_INTERVAL_SECONDS = 0.012  # extended so that reporting takes at most 20% of the time


class StartRequest(NamedTuple):
    """Starts a run. `project_fields` holds the Project's fields, without "data" if it is unchanged."""

    run_id: int
    project_fields: dict[str, Any]
    iteration: int
    optimizer_state: OptimizerState


class TrainingReport(NamedTuple):
    run_id: int
    iteration: int
    weights: Array
    optimizer_state: OptimizerState
    costs: Array  # J from the last report's iteration to this one
    evaluation: Evaluation
    stop_reason: str | None
    best_iteration: int | None


class _TrainingRun:
    def __init__(self, request: StartRequest, data: Dataset) -> None:
        project = Project(**{"data": data, **request.project_fields})
        self.run_id, self.data = request.run_id, project.data
        self.trainer = project.create_trainer(request.iteration, request.optimizer_state)
        dtype = self.trainer.objective.weights.dtype.name
        self.test_objective = project.create_objective(use_test_rows=True, dtype=dtype)
        self.validation_objective = project.create_validation_objective(dtype)
        self.costs, self.iteration_limit = [self.trainer.J], request.iteration
        self.reports: list[TrainingReport] = []
        # A convolutional network's requested reports already come every few passes.
        self.has_intermediate_reports = not project.network.architecture.has_feature_maps or (
            len(self.data) * project.network.architecture.operation_count < MAX_INTERMEDIATE_REPORT_WORKLOAD
        )
        self.report_density = (
            8 if len(self.data) * project.network.architecture.operation_count < MAX_SMALL_WORKLOAD else 4
        )

    @property
    def is_running(self) -> bool:
        return self.trainer.iteration < self.iteration_limit and not self.trainer.stop_reason

    def run_iteration(self) -> None:
        """Run one iteration, and record intermediate reports, because a run can end within a few frames.

        The interval is about `iteration / report_density` iterations. Large workloads use a lower density,
        because a report costs about one pass over the data.
        """
        trainer = self.trainer
        if trainer.step():
            self.costs.append(trainer.J)
            is_due = len(self.costs) > 2 + trainer.iteration // self.report_density
            if self.is_running and is_due and self.has_intermediate_reports:
                self.record_report()

    @ignore_float_errors
    def record_report(self) -> None:
        trainer, objective = self.trainer, self.trainer.objective
        if not trainer.is_full_batch:
            objective.compute_cost(with_gradient=True)
        costs, self.costs = np.array(self.costs), self.costs[-1:]
        evaluation = build_evaluation(objective, self.test_objective, self.data, self.validation_objective)
        weights, optimizer_state = objective.weights.copy(), deepcopy(trainer.optimizer_state)
        self.reports.append(
            TrainingReport(
                self.run_id,
                trainer.iteration,
                weights,
                optimizer_state,
                costs,
                evaluation,
                trainer.stop_reason,
                trainer.best_iteration,
            )
        )


def serve_training(inbox: SimpleQueue[Any], send: Send) -> None:
    """Handle messages: a StartRequest, an iteration limit (which requests a report), or "pause"."""
    request = inbox.get()
    run, is_report_requested, next_report_time = (
        _TrainingRun(request, request.project_fields["data"]),
        False,
        0.0,
    )
    while True:
        if not inbox.empty() or not (run.is_running or is_report_requested):
            message = inbox.get()
            if isinstance(message, StartRequest):
                run, is_report_requested = _TrainingRun(message, run.data), False
            else:
                is_report_requested = message != "pause"
                run.iteration_limit = message if is_report_requested else 0
            continue
        if run.is_running:
            run.run_iteration()
        if is_report_requested and (not run.is_running or time.perf_counter() > next_report_time):
            start_time = time.perf_counter()
            run.record_report()
            send(("reports", run.reports))
            run.reports = []
            is_report_requested, next_report_time = (
                False,
                start_time + max(MIN_REPORT_INTERVAL_SECONDS, 5 * (time.perf_counter() - start_time)),
            )
