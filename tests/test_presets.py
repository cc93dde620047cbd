import pytest

from nnviz.loading import LoadOptions, load_source
from nnviz.presets import GATES_GROUP, POINTS_GROUP, PRESETS, load_preset
from nnviz.project.evaluation import evaluate_project
from nnviz.ui.controllers.training import get_default_speed

GATE_FUNCTIONS = {
    "and": lambda a, b: [a and b],
    "or": lambda a, b: [a or b],
    "not": lambda a: [not a],
    "nand": lambda a, b: [not (a and b)],
    "nor": lambda a, b: [not (a or b)],
    "xor": lambda a, b: [a != b],
    "xnor": lambda a, b: [a == b],
    "half-adder": lambda a, b: [(a + b) % 2, (a + b) // 2],
    "full-adder": lambda a, b, c: [(a + b + c) % 2, (a + b + c) // 2],
}


def get_preset_names(group):
    return [name for name, entry in PRESETS.items() if entry.group == group]


def train_and_evaluate(project, epoch_count):
    trainer = project.create_trainer()
    list(trainer.run_passes(min(epoch_count, project.settings.iterations)))
    return evaluate_project(project.with_weights(trainer.objective.weights))


@pytest.mark.parametrize("name", [name for name in get_preset_names(GATES_GROUP) if name != "xnor-learn"])
def test_gate_preset_matches_truth_table(name):
    project = load_preset(name)
    expected = [GATE_FUNCTIONS[name](*row) for row in project.data.values.tolist()]
    assert project.network.predict(project.data.values).round(3).tolist() == expected
    assert project.data.targets.tolist() == expected


@pytest.mark.parametrize("name", get_preset_names(POINTS_GROUP))
def test_planar_preset_reaches_95_percent_in_nine_seconds_for_most_seeds(name):
    projects = [load_source(name, LoadOptions(seed=seed)).project for seed in range(10)]
    assert (
        sum(
            train_and_evaluate(project, round(9 * get_default_speed(project))).test_score >= 0.95
            for project in projects
        )
        >= 9
    )


@pytest.mark.parametrize("name", ["xnor-learn", "neuron", "course-3-3-1", "encoder-8-3-8"])
def test_small_preset_reaches_full_accuracy_in_five_seconds(name):
    assert train_and_evaluate(load_preset(name), 5 * get_default_speed(load_preset(name))).score == 1


def test_digits_preset_reaches_95_percent_in_eight_epochs():
    assert train_and_evaluate(load_preset("digits"), 8).score >= 0.95
