from dataclasses import fields

import numpy as np
import pytest

import nnviz
from nnviz.project.evaluation import evaluate_project
from nnviz.workers.training import StartRequest, _TrainingRun


@pytest.mark.parametrize("preset", ["circle", "digits"])
def test_run_shorter_than_one_frame_reports_test_costs(preset):
    project = nnviz.load(preset)
    run = _TrainingRun(
        StartRequest(1, {f.name: getattr(project, f.name) for f in fields(project)}, 0, {}), project.data
    )
    run.iteration_limit = 30
    while run.is_running:
        run.run_iteration()
    assert np.diff([0, *(report.iteration for report in run.reports), 30]).max() <= 10
    for report in run.reports:
        evaluation = evaluate_project(project.with_unlocked_weights(report.weights))
        assert report.evaluation.test_cost == pytest.approx(evaluation.test_cost, rel=1e-4)
