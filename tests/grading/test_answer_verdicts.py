"""An answer is right only if every value was checked, on a case that can detect an error."""

import math

import numpy as np
import pytest

from nnviz.datasets.dataset import Dataset
from nnviz.errors import InputError
from nnviz.grading.homework import diagnose_variables
from nnviz.io.arrays.literals import parse_variables, parse_written_units
from nnviz.nn.network import Network
from nnviz.nn.settings import Settings
from nnviz.presets import load_preset
from nnviz.project.project import Project
from tests.support import oracle
from tests.support.cases import create_debug_project


def diagnose_text(project, text):
    return diagnose_variables(project, parse_variables(text), parse_written_units(text))


def compute_reference(project):
    thetas, data = list(project.network.theta.values()), project.data
    return oracle.compute_cost_and_gradient(thetas, data.values, data.Y, project.settings.lam)


def create_exercise(seed, m=1, lam=0.0, limit=1):
    rng = np.random.default_rng(seed)
    thetas = [rng.uniform(-limit, limit, shape).round(2) for shape in ((2, 3), (1, 3))]
    data = Dataset.from_arrays(
        rng.uniform(-limit, limit, (m, 2)).round(2), rng.integers(2, size=(m, 1)).astype(float)
    )
    return Project(Network(thetas), data, Settings(lam=lam, alpha=0.5))


def simulate_hand_calculation(project, decimals=4, mistake=None):
    """Backpropagate on a 2-2-1 network, rounding every product, exponential and quotient."""

    def round_step(value):
        return np.round(value, decimals)

    def compute_sigmoid(z):
        return round_step(1 / (1 + round_step(np.exp(-z))))

    (theta1, theta2), m, lam = project.network.theta.values(), project.data.m, project.settings.lam
    Delta1 = Delta2 = total_cost = 0
    for x, (y,) in zip(project.data.values, project.data.Y):
        a1 = np.r_[1, x]
        z2 = round_step(theta1 * a1).sum(axis=1)
        a2 = np.r_[1, compute_sigmoid(z2)]
        z3 = round_step(theta2 * a2).sum(axis=1)
        a3 = compute_sigmoid(z3)
        total_cost -= round_step(math.log(a3[0] if y else 1 - a3[0]))
        delta3 = y - a3 if mistake == "sign-flipped" else a3 - y
        argument = compute_sigmoid(a2) if mistake == "derivative-of-a" else a2
        derivative = 1 if mistake == "missing-hidden-derivative" else round_step(argument * (1 - argument))
        delta2 = round_step(round_step(theta2[0] * delta3) * derivative)[1:]
        Delta1 += round_step(np.outer(delta2, a1))
        Delta2 += round_step(np.outer(delta3, a2))
    D1, D2 = (
        round_step(Delta / m) + round_step(lam / m * theta * [0, 1, 1])
        for Delta, theta in ((Delta1, theta1), (Delta2, theta2))
    )
    squares = sum(round_step(theta[:, 1:] ** 2).sum() for theta in (theta1, theta2))
    J = round_step(total_cost / m) + round_step(lam / (2 * m) * squares)
    variables = {"z2": z2, "a2": a2, "z3": z3, "a3": a3, "delta3": delta3, "delta2": delta2}
    variables |= {"J": J, "D1": D1, "D2": D2, "Theta2_new": theta2 - round_step(0.5 * D2)}
    return {name: np.atleast_2d(round_step(value)) for name, value in variables.items()}


@pytest.mark.parametrize("names", [None, ("J", "D1", "D2"), ("D1", "D2"), ("J",)])
@pytest.mark.parametrize(
    ("m", "lam", "limit", "decimals"), [(1, 0, 1, 4), (1, 0, 2, 4), (3, 1, 1, 4), (2, 0, 1, 5)]
)
def test_rounded_hand_calculation_is_accepted(names, m, lam, limit, decimals):
    failures = {}
    for seed in range(60):
        project = create_exercise(seed, m, lam, limit)
        variables = simulate_hand_calculation(project, decimals)
        diagnosis = diagnose_variables(project, {name: variables[name] for name in names or variables})
        if not diagnosis.ok:
            failures[seed] = diagnosis.message
    assert failures == {}


@pytest.mark.parametrize(("limit", "decimals"), [(1, 2), (1, 3), (3, 3), (4, 4)])
def test_coarse_or_saturated_hand_calculations_are_never_wrong(limit, decimals):
    failures = {}
    for seed in range(60):
        project = create_exercise(seed, limit=limit)
        diagnosis = diagnose_variables(project, simulate_hand_calculation(project, decimals))
        if diagnosis.verdict == "wrong":
            failures[seed] = diagnosis.message
    assert failures == {}


@pytest.mark.parametrize("mistake", ["sign-flipped", "missing-hidden-derivative", "derivative-of-a"])
def test_rounding_tolerance_does_not_hide_mistakes(mistake):
    for seed in range(20):
        project = create_exercise(seed)
        diagnosis = diagnose_variables(project, simulate_hand_calculation(project, mistake=mistake))
        assert mistake in (diagnosis.unrevealed if diagnosis.ok else diagnosis.mistakes), (seed, diagnosis)


def test_error_in_any_variable_is_detected():
    project = create_exercise(0)
    variables = simulate_hand_calculation(project)
    for name, values in variables.items():
        diagnosis = diagnose_variables(project, variables | {name: (values + 0.003).round(4)})
        assert [key for key, verdict in diagnosis.values.items() if verdict == "wrong"] == [name]


@pytest.mark.parametrize("name", ["xnor", "and", "or", "not", "xnor-learn"])
def test_all_zero_answer_is_wrong(name):
    project = load_preset(name)
    gradient = f"grad = [{' 0' * len(project.network.weights)}]"
    for text in ("J = 0", gradient, f"J = 0\n{gradient}"):
        diagnosis = diagnose_text(project, text)
        assert diagnosis.verdict == "wrong" and "is right" not in diagnosis.message


def test_zero_gradient_with_correct_cost_is_not_accepted():
    J, D = compute_reference(load_preset("xnor"))
    for J_actual in (J, float(f"{J:.4g}"), round(J, 4)):
        assert not diagnose_variables(load_preset("xnor"), {"J": J_actual, "D1": 0 * D[0], "D2": 0 * D[1]})
        assert not diagnose_variables(load_preset("xnor"), {"J": J_actual, "D1": 0 * D[0], "D2": D[1]})
    assert diagnose_variables(load_preset("xnor"), {"J": J, "D1": D[0], "D2": D[1]})


def test_expected_zero_gradient_is_inconclusive():
    project = load_preset("xnor").with_weights(np.zeros(9))
    assert diagnose_variables(project, {"grad": np.zeros(9)}).verdict == "inconclusive"


def test_weights_and_biases_are_checked_separately():
    J, (D1, _D2) = compute_reference(create_debug_project())
    assert diagnose_variables(create_debug_project(), {"J": J, "dW1": D1[:, 1:], "db1": D1[:, 0]})
    diagnosis = diagnose_variables(create_debug_project(), {"J": J, "dW1": 7 * D1[:, 1:]})
    assert diagnosis.values == {"J": "right", "dW1": "wrong"} and "7 times" in diagnosis.message
    assert not diagnosis


@pytest.mark.parametrize("name", ["delta3", "δ3", "d3", "a3", "h", "z3", "lambda", "m"])
def test_incorrect_value_with_correct_cost_is_wrong(name):
    project = create_exercise(0)
    diagnosis = diagnose_variables(project, {"J": compute_reference(project)[0], name: 99})
    assert (diagnosis.verdict, diagnosis.values) == ("wrong", {"J": "right", name: "wrong"})


@pytest.mark.parametrize("name", ["my_value", "delta3", "delta9", "dW7"])
def test_unchecked_value_is_listed_and_inconclusive(name):
    diagnosis = diagnose_variables(
        create_debug_project(), {"J": compute_reference(create_debug_project())[0], name: 99}
    )
    assert (diagnosis.verdict, diagnosis.unchecked) == ("inconclusive", [name])
    assert f"Not checked: {name}." in diagnosis.message


def test_mazur_published_values_are_accepted():
    text = "z2 = [0.3775 0.3925]\nh = [0.75136507 0.772928465]\nJ = 0.298371109"
    assert diagnose_text(load_preset("mazur"), text)


@pytest.mark.parametrize(
    ("cost", "is_correct"), [("0.2984", True), ("0.298", True), ("0.2990", False), ("2.990e-1", False)]
)
def test_trailing_zeros_count_as_digits(cost, is_correct):
    assert diagnose_text(load_preset("mazur"), f"J = {cost}").ok == is_correct


def test_repeated_variable_must_have_one_value():
    assert diagnose_text(load_preset("mazur"), ">> J = 0.29837\nJ ≈ 0.2984").ok
    with pytest.raises(InputError, match="given twice"):
        parse_variables("J = 0.9\nJ = 0.2984")
