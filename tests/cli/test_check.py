import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.io import savemat

from nnviz.cli import main
from nnviz.io.project_file import save_project
from tests.grading.student_code import compute_cost_and_gradient
from tests.support.cases import create_debug_project


@pytest.fixture
def run_check(tmp_path):
    save_project(create_debug_project(), tmp_path / "debug.nnviz")
    return lambda *arguments: CliRunner().invoke(
        main, ["check", str(tmp_path / "debug.nnviz"), *map(str, arguments)]
    )


def solve_debug_network(*mistakes):
    project = create_debug_project()
    return compute_cost_and_gradient(
        list(project.network.theta.values()), project.data.values, project.data.Y, 3, *mistakes
    )


def test_check_passes_correct_gradient(run_check):
    process = run_check("--json")
    result = json.loads(process.stdout)
    assert (process.exit_code, result["ok"], result["mistakes"]) == (0, True, [])
    assert result["relative_difference"] < 1e-9
    assert run_check().stdout.count("Theta") == 38
    assert "ε is so large" in run_check("--epsilon", 1).stdout


def test_check_fails_with_mistake_enabled(run_check):
    process = run_check("--mistake", "lambda-not-divided-by-m", "--json")
    assert process.exit_code == 1
    assert json.loads(process.stdout)["relative_difference"] == pytest.approx(0.555439, abs=1e-6)
    assert (
        run_check("--mistake", "sign-flipped", "--mistake", "derivative-of-a").stdout.count("Switched on")
        == 2
    )


def test_check_reads_text_and_mat_answers(run_check, tmp_path):
    J, (D1, D2) = solve_debug_network()
    rows = "; ".join(" ".join(f"{value:.4f}" for value in row) for row in D2)
    (tmp_path / "mine.txt").write_text(f"J = {J:.4f}\nD2 = [{rows}]\n")
    process = run_check("--answer", tmp_path / "mine.txt")
    assert process.exit_code == 0 and "Your J is right" in process.stdout

    J, (D1, D2) = solve_debug_network("bias-regularized")
    savemat(tmp_path / "mine.mat", {"J": J, "Theta1_grad": D1, "Theta2_grad": D2, "d3": np.ones((5, 3))})
    process = run_check("--answer", tmp_path / "mine.mat", "--json")
    assert (process.exit_code, json.loads(process.stdout)["mistakes"]) == (1, ["bias-regularized"])


@pytest.mark.parametrize(
    "arguments",
    [("--epsilon", 0), ("--mistake", "typo"), ("--answer", "absent.txt"), ("--answer", "a", "--epsilon", 1)],
)
def test_check_rejects_invalid_arguments(run_check, arguments):
    process = run_check(*arguments)
    assert (process.exit_code, process.stdout) == (2, "") and process.stderr


def test_unchecked_value_is_listed_and_inconclusive(run_check, tmp_path):
    (tmp_path / "mine.txt").write_text(f"J = {solve_debug_network()[0]}\ndelta3 = 99\n")
    process = run_check("--answer", tmp_path / "mine.txt", "--json")
    result = json.loads(process.stdout)
    assert (process.exit_code, result["ok"], result["verdict"]) == (1, False, "inconclusive")
    assert (result["values"], result["unchecked"]) == ({"J": "right"}, ["delta3"])
