"""Options and reports use the numbers of the course that --notation names."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from nnviz import load
from nnviz.analysis.advice import explain_divergence, explain_stall
from nnviz.analysis.sweeps import build_sweep, describe_differences
from nnviz.cli import main
from nnviz.notation.hyperparameters import get_course_value, with_course_settings
from nnviz.notation.notations import CS231N, DLS, NOTATIONS, use_notation
from tests.support.courses import find_foreign_symbols


def run_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def run_json(*arguments):
    return json.loads(run_command(*arguments, "--json").stdout)


def test_lambda_option_is_reg_in_cs231n():
    options = ("eval", "circle", "--test-fraction", 0.5)
    result = run_json(*options, "--notation", "cs231n", "--lambda", 0.1)
    assert (result["reg"], result["lambda"]) == (0.1, pytest.approx(0.1 * result["m"]))
    assert result["J"] == run_json(*options, "--reg", 0.1)["J"]
    assert result["J"] == pytest.approx(run_json(*options, "--lambda", 0.1 * result["m"])["J"])
    assert (
        "N = 4, reg = 0.1\nL = " in run_command("eval", "xnor", "--notation", "cs231n", "--reg", 0.1).stdout
    )
    assert run_command(*options, "--reg", 1, "--lambda", 1).exit_code == 2


def test_saved_notation_applies_to_options_and_switching_keeps_the_cost(tmp_path):
    path = tmp_path / "net.nnviz"
    run_command("train", "xnor-learn", "--notation", "cs231n", "--lambda", 0.1, "--iterations", 3, "-o", path)
    assert run_json("eval", path, "--lambda", 0.2)["reg"] == 0.2
    assert len({run_json("eval", path, "--notation", name)["J"] for name in NOTATIONS}) == 1


def test_dls_momentum_averages_the_gradient(tmp_path):
    options = ("--notation", "dls", "--optimizer", "momentum", "--alpha", 0.5, "--beta1", 0.8)
    run_command("train", "xnor-learn", *options, "--iterations", 3, "-o", tmp_path / "net.nnviz")
    project = load("xnor-learn")
    network, v = project.network, 0
    for _iteration in range(3):
        gradient = network.gradient(project.data.values, project.data.Y)
        v = 0.8 * v + (1 - 0.8) * np.concatenate([D.ravel() for D in gradient.values()])
        network = network.with_weights(network.weights - 0.5 * v)
    trained_project = load(tmp_path / "net.nnviz")
    assert trained_project.network.weights == pytest.approx(network.weights, abs=1e-13)
    assert get_course_value(with_course_settings(trained_project, DLS, beta1=0.7), "alpha", DLS) == 0.5


@pytest.mark.parametrize(
    ("course", "epsilon", "threshold"), [("dls", 1e-7, "2e-7"), ("cs231n", 1e-5, "1e-7")]
)
def test_gradient_check_uses_the_course_ratio(course, epsilon, threshold):
    options = ("check", "course-3-3-1", "--notation", course, "--lambda", 0)
    result = run_json(*options)
    assert result["ok"] and result["epsilon"] == epsilon and f"below {threshold}." in result["message"]
    # Each entry is m = 8 times too large, or has the wrong sign, where ‖a − b‖/‖a + b‖ has no limit.
    assert run_json(*options, "--mistake", "not-divided-by-m")["relative_difference"] == pytest.approx(
        7 / 9, 1e-5
    )
    assert run_json(*options, "--mistake", "sign-flipped")["relative_difference"] == pytest.approx(1)


def test_sweep_is_labelled_with_reg():
    with use_notation(CS231N):
        labels = describe_differences(build_sweep(load("circle"), "lam"))
    assert labels[0] == "reg = 0" and labels[2:] == ["reg = 0.001", "reg = 0.01"]


@pytest.mark.parametrize("notation", NOTATIONS.values(), ids=list(NOTATIONS))
def test_reports_have_no_foreign_symbol(notation):
    project = load("xnor-learn").with_settings(lam=100.0)
    with use_notation(notation):
        texts = [explain_stall(project), explain_divergence(project), explain_divergence(load("xnor"))]
    for arguments in (
        ["eval"],
        ["check", "--epsilon", 1],
        ["check", "--mistake", "lambda-not-divided-by-m"],
        ["train", "--alpha", 1e6],
    ):
        texts.append(run_command(*arguments, "xnor-learn", "--lambda", 1, "--notation", notation.id).output)
    assert not find_foreign_symbols("\n".join(texts), notation)


@pytest.mark.parametrize("notation", NOTATIONS.values(), ids=list(NOTATIONS))
def test_handout_has_no_foreign_symbol(notation):
    options = ("--notation", notation.id, "--lambda", 1, "--optimizer", "momentum")
    assert not find_foreign_symbols(run_command("trace", "xnor-learn", *options).stdout, notation)


def test_handout_states_the_problem_in_the_course_terms():
    text = run_command("trace", "xnor", "--notation", "cs231n", "--lambda", 0.5, "--example", 2).stdout
    assert "with N = 4, α = 1 and reg = 0.5." in text and "x = [0  1]," in text
    assert "W1 = ⎡20  −20⎤" in text and "b1 = [−30  10]" in text
