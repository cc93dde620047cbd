"""Messages use the plural form that matches their count."""

from dataclasses import replace

import numpy as np

import nnviz
from nnviz.cli.report import format_metrics
from nnviz.datasets.dataset import Dataset
from nnviz.project.evaluation import evaluate_project


def test_score_line_uses_singular_for_one_row():
    project = nnviz.load("xnor")
    lines = format_metrics(project, evaluate_project(project))
    assert lines[-1].endswith("on 4 training rows")
    project = replace(project, data=Dataset.from_arrays(np.array([[0.0, 1.0]]), np.zeros((1, 1))))
    assert format_metrics(project, evaluate_project(project))[-1].endswith("on 1 training row")
