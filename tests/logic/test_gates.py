import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from nnviz import InputError, Network
from nnviz.analysis.symmetry import find_identical_units
from nnviz.datasets.dataset import Dataset, enumerate_bit_rows
from nnviz.logic.gates import (
    compute_gate_targets,
    compute_unit_labels,
    is_separable,
    needs_hidden_layer,
    with_gate,
)
from nnviz.logic.parser import build_gate_project, parse_expression, synthesize_network
from nnviz.nn.parameters import Unit, Weight
from nnviz.presets import create_truth_table, load_preset
from nnviz.project.project import Project


def get_unit_labels(project):
    return list(compute_unit_labels(project).values())


def create_truth_table_project(network):
    return Project(
        network,
        Dataset.from_arrays(enumerate_bit_rows(network.sizes[0]), np.zeros((2 ** network.sizes[0], 1))),
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("xnor", ["AND", "NOR", "XNOR"]),
        ("xor", ["OR", "NAND", "XOR"]),
        ("not", ["NOT"]),
        ("full-adder", ["OR", "majority", "AND", "XOR", "majority"]),
        ("xnor-learn", ["undecided"] * 3),
        ("moons", []),
    ],
)
def test_preset_units_have_expected_labels(name, expected):
    assert get_unit_labels(load_preset(name)) == expected


@pytest.mark.parametrize(
    ("row", "label"),
    [
        ([-10, 20, -20], "x₁ ∧ ¬x₂"),
        ([-30, 20, 0, 20], "x₁ ∧ x₃"),
        ([-50, 40, 20, 20], "x₁ ∧ (x₂ ∨ x₃)"),
        ([10, 0, 0], "always 1"),
        ([-10, 0, 0], "always 0"),
        ([-1.45, 0, 0], "always low"),  # a = 0.19
        ([1.45, 0, 0], "always high"),
        ([-70, *[20] * 8], "1 on 163 of 256 rows"),
    ],
)
def test_unnamed_function_label_is_expression_or_row_count(row, label):
    assert get_unit_labels(create_truth_table_project(Network([[row]]))) == [label]


def test_expression_label_matches_truth_table():
    for y in enumerate_bit_rows(8)[1:-1]:
        data = Dataset.from_arrays(enumerate_bit_rows(3), y[:, None])
        label = get_unit_labels(Project(synthesize_network(data), data))[-1]
        if "x" in label:
            assert (parse_expression(f"({label}) | 0 & x1 & x2 & x3").targets[:, 0] == y).all()
        elif "rows" in label:
            assert label == f"1 on {y.sum():.0f} of 8 rows"


def test_labels_depend_on_activation():
    assert get_unit_labels(create_truth_table_project(Network([[[-3, 2, 2]], [[0, 0]]], "tanh")))[0] == "AND"
    assert (
        get_unit_labels(create_truth_table_project(Network([[[0, 9, 9]], [[0, 0]]], "tanh")))[0]
        == "undecided"
    )  # tanh(0) equals the threshold
    assert get_unit_labels(
        create_truth_table_project(Network([[[0, 1, 1], [-1, 1, 1]], [[0, 1, -2]]], "relu", "linear"))
    ) == [
        "OR",
        "AND",
        "XOR",
    ]


def test_available_targets_depend_on_input_count():
    assert list(compute_gate_targets(create_truth_table("10"))) == ["NOT", "copy"]
    assert list(compute_gate_targets(create_truth_table("0001"))) == [
        "AND",
        "OR",
        "NAND",
        "NOR",
        "XOR",
        "XNOR",
    ]
    assert compute_gate_targets(create_truth_table("0" * 8))["majority"].tolist() == [0, 0, 0, 1, 0, 1, 1, 1]


def compose_xnor(**model):
    project = Project(Network.zeros([2, 2, 1], **model), create_truth_table("1001"))
    for unit, gate in ((Unit(2, 1), "AND"), (Unit(2, 2), "NOR"), (Unit(3, 1), "OR")):
        project = with_gate(project, unit, gate, [1, 2])
    return project


def test_composed_xnor_matches_preset():
    assert compose_xnor().network == load_preset("xnor").network
    assert get_unit_labels(compose_xnor(activation="tanh")) == ["AND", "NOR", "XNOR"]


@pytest.mark.parametrize("activation", ["sigmoid", "tanh"])
@pytest.mark.parametrize(
    ("gate", "sources", "label"),
    [
        ("AND", [1, 2, 3], "AND"),
        ("OR", [1, 3], "x₁ ∨ x₃"),
        ("NAND", [1, 2, 3], "NAND"),
        ("NOR", [2, 3], "¬x₂ ∧ ¬x₃"),
        ("NOT", [2], "¬x₂"),
        ("copy", [3], "x₃"),
    ],
)
def test_composed_hidden_units_have_expected_label(activation, gate, sources, label):
    project = create_truth_table_project(Network.random([3, 3, 1], activation=activation))
    for j in (1, 2, 3):
        project = with_gate(project, Unit(2, j), "copy", [j])
    assert get_unit_labels(with_gate(project, Unit(3, 1), gate, sources))[-1] == label


@pytest.mark.parametrize(
    "arguments",
    [
        (Unit(1, 1), "AND", [1]),
        (Unit(2, 0), "AND", [1]),
        (Unit(2, 1), "AND", []),
        (Unit(2, 1), "NOT", [1, 2]),
    ],
)
def test_invalid_gate_arguments_are_rejected(arguments):
    with pytest.raises(InputError):
        with_gate(load_preset("xnor"), *arguments)


def test_relu_gates_are_rejected():
    with pytest.raises(InputError, match="ReLU"):
        compose_xnor(activation="relu")


def test_separability_matches_exhaustive_search():
    X = enumerate_bit_rows(3)
    weights = product(range(-2, 3), repeat=3)
    separable_tables = {tuple(X @ w > threshold + 0.5) for w in weights for threshold in range(-7, 7)}
    assert {tuple(y > 0) for y in enumerate_bit_rows(8) if is_separable(X, y)} == separable_tables
    assert not is_separable(
        enumerate_bit_rows(4), parse_expression("a & b | c & d").targets
    )  # unate, but not separable
    assert is_separable(np.array([[0.5], [2.0], [3.0]]), np.array([0, 1, 1]))
    assert not is_separable(np.zeros((2, 1)), np.array([0, 1]))


def test_hidden_layer_is_required_only_for_non_separable_single_layer():
    assert needs_hidden_layer(replace(load_preset("and"), data=create_truth_table("0110")))
    assert not any(
        map(
            needs_hidden_layer, [load_preset("and"), load_preset("xor"), build_gate_project("a & b & c & !d")]
        )
    )


def test_labels_and_small_tables_load_no_heavy_library():
    code = (
        "import sys; from nnviz import presets; from nnviz.logic import gates\n"
        "for p in map(presets.load_preset, ['not', 'and', 'neuron', 'full-adder']):\n"
        "    gates.compute_unit_labels(p), gates.needs_hidden_layer(p)\n"
        "assert not {'scipy', 'sympy', 'lark'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("precision", ["double", "single"])
def test_constant_initialization_keeps_units_identical(precision):
    project = load_preset("moons").reinitialize_weights(
        init="constant", precision=precision, until_converged=False
    )
    trainer = project.create_trainer()
    list(trainer.run_passes(300))
    network = project.with_weights(trainer.objective.weights).network
    assert network != project.network
    assert find_identical_units(network) == {Unit(2, j): 1 for j in range(1, 7)}


def test_identical_units_require_equal_incoming_and_outgoing_weights():
    project = create_truth_table_project(
        Network([[[1, 2], [3, 4], [1, 2], [3, 4], [5, 6]], [[0, 7, 8, 7, 8, 7]]])
    )
    assert find_identical_units(project.network) == {
        Unit(2, 1): 1,
        Unit(2, 3): 1,
        Unit(2, 2): 2,
        Unit(2, 4): 2,
    }
    assert find_identical_units(project.with_weight_values({Weight(2, 1, 1): 7.01}).network) == {
        Unit(2, 2): 2,
        Unit(2, 4): 2,
    }
    assert find_identical_units(Network.random([784, 128, 64, 10])) == {}
