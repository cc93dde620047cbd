import json

import numpy as np
from click.testing import CliRunner

from nnviz.cli import main


def run_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_saved_project_computes_expression(tmp_path):
    assert run_command("gate", "(b AND a) OR NOT c", "-o", tmp_path / "gate.nnviz").exit_code == 0
    result = json.loads(run_command("eval", tmp_path / "gate.nnviz", "--json").stdout)
    assert result["layers"] == [3, 1]
    assert np.round(result["h"]).ravel().tolist() == [1, 0, 1, 0, 1, 0, 1, 1]


def test_json_reports_inputs_outputs_and_truth_table():
    result = json.loads(run_command("gate", "sum = a ^ b, carry = a & b", "--json").stdout)
    assert (result["inputs"], result["outputs"], result["accuracy"]) == (["a", "b"], ["sum", "carry"], 1)
    assert result["y"] == [[0, 0], [1, 0], [1, 0], [0, 1]]


def test_unquoted_expression_prints_gate_labels():
    lines = [line.split() for line in run_command("gate", "a", "xnor", "b").stdout.splitlines()]
    assert ["-30", "20", "20", "AND"] in lines and ["-10", "20", "20", "XNOR"] in lines


def test_syntax_error_reports_position(tmp_path):
    result = run_command("gate", "a AND OR b", "-o", tmp_path / "gate.nnviz")
    assert result.exit_code == 2 and "a AND ▶OR b" in result.stderr
    assert not list(tmp_path.iterdir())


def test_notation_names_and_orients_the_arrays(tmp_path):
    path = tmp_path / "gate.nnviz"
    output = run_command("gate", "a and not b", "--notation", "cs231n", "-o", path).stdout
    _summary, W, b, table = ([line.split() for line in block.splitlines()] for block in output.split("\n\n"))
    assert (W[0], W[2:], b[0], b[2:]) == (["W1"], [["20"], ["-20"]], ["b1"], [["-10"]])
    assert table[0] == ["a", "b", "y", "p(y)"]
    assert json.loads(run_command("trace", path, "--json").stdout)["notation"] == "cs231n"
