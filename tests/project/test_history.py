import numpy as np
from numpy.testing import assert_array_equal

import nnviz
from nnviz.project.evaluation import evaluate_project
from nnviz.project.history import MAX_CHECKPOINT_COUNT, MAX_COST_COUNT, Checkpoint, History


def test_long_history_is_bounded_and_evenly_sampled():
    project = nnviz.load("xnor")
    checkpoint, history = Checkpoint.from_evaluation(0, project, {}, evaluate_project(project)), History()
    for start_iteration in range(0, 1_000_000, 400):
        history = history.with_costs(start_iteration, np.arange(start_iteration, start_iteration + 401.0))
        history = history.with_checkpoint(checkpoint._replace(iteration=start_iteration + 400))
    assert len(history.costs) <= MAX_COST_COUNT + 2
    assert_array_equal(history.costs, history.iterations)
    assert (history.iterations[0], history.iterations[-1]) == (0, 1_000_000)
    checkpoint_iterations = [checkpoint.iteration for checkpoint in history.checkpoints]
    assert MAX_CHECKPOINT_COUNT // 4 < len(checkpoint_iterations) <= MAX_CHECKPOINT_COUNT + 1
    assert checkpoint_iterations[-1] == 1_000_000
    assert np.diff(checkpoint_iterations).max() < 10_000


def test_resuming_from_earlier_iteration_truncates_history():
    history = History().with_costs(0, np.ones(10)).with_costs(4, np.zeros(3))
    assert history.costs.tolist() == [1, 1, 1, 1, 0, 0, 0]
