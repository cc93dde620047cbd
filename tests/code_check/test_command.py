"""`nnviz check --code` in a real child process, on files as students save them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import nnviz
from nnviz.code_check import child
from nnviz.code_check.engine import check_source
from nnviz.code_check.report import CheckOptions
from nnviz.code_check.source import Source, read_source

FIXTURES = Path(__file__).parents[1] / "fixtures"
LOGISTIC = (FIXTURES / "student_code" / "correct_dls_logistic.py").read_text(encoding="utf-8")
COST_SIGN = (FIXTURES / "student_code" / "dls_logistic_cost_sign.py").read_text(encoding="utf-8")
FIRST_STATEMENT = "    m = X.shape[1]\n"


def run_command(path, *options):
    command = [sys.executable, "-m", "nnviz", "check", "--code", str(path), *options]
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=FIXTURES.parents[1])


def check_text(text, **options):
    return check_source(Source(Path("homework.py"), text), CheckOptions(**options))


def insert_statement(text, statement):
    return text.replace(FIRST_STATEMENT, f"    {statement}\n{FIRST_STATEMENT}")


def test_json_survives_prints_and_text_shows_fix_on_request(tmp_path):
    path = tmp_path / "homework.py"
    path.write_text(insert_statement(COST_SIGN, "print('代价', w)"), encoding="utf-8")
    result = run_command(path, "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["ok"], report["mistakes"]) == (1, False, ["cost-sign-flipped"])
    finding = report["findings"][0]
    assert (finding["line"], finding["quantity"]) == (12, "cost")
    assert finding["fix"].strip() in run_command(path, "--fix").stdout


def test_endless_loop_is_stopped_at_its_line(tmp_path):
    path = tmp_path / "homework.py"
    shorten_limit = "import sys; sys.modules['nnviz.code_check.child'].CPU_SECONDS = 0.3"
    text = insert_statement(insert_statement(LOGISTIC, shorten_limit), "while True: pass")
    path.write_text(text, encoding="utf-8")
    report = child.check_file(path)
    assert report.exit_status == 2 and "line 10" in report.summary and "endless loop" in report.summary


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not enforce the limit")
def test_memory_is_limited(tmp_path):
    path = tmp_path / "homework.py"
    path.write_text(insert_statement(LOGISTIC, "np.empty(400_000_000)"), encoding="utf-8")
    assert "Out of memory" in child.check_file(path).summary


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("input('rate?')", "line 9: The code calls input()"),
        ("import no_such_module", "The module no_such_module is missing"),
        ("x = = 1", "line 9: syntax error"),
        ("X = X.reshape(784, -1)", "nnviz tried"),
        ("A = None; return A + B", None),
    ],
)
def test_code_that_cannot_run_is_not_accused(statement, expected):
    text = insert_statement(LOGISTIC, statement)
    report = check_text(text if expected else text[: text.index(FIRST_STATEMENT)])
    assert report.exit_status == 2 and not report.findings
    assert (expected or "Not written yet: propagate_batch") in report.summary


def test_exception_in_course_signature_is_finding():
    report = check_text(LOGISTIC.replace("_batch", "").replace("X @ (A - Y).T", "X @ (A - Y)"))
    assert report.findings[0].line == 12 and "(A - Y).T" in report.findings[0].fix


def test_notebook_finding_names_cell_and_line(tmp_path):
    helper, function = COST_SIGN.split("\n\n\ndef propagate")
    texts = ["%matplotlib inline\n!ls\nfrom testCases import *\nimport h5py as h", helper]
    texts += ["def propagate" + function, "data = load_dataset()\nwhile True:\n    plt.show()"]
    cells = [{"cell_type": "code", "source": text.splitlines(keepends=True)} for text in texts]
    path = tmp_path / "homework.ipynb"
    path.write_text(json.dumps({"cells": [{"cell_type": "markdown", "source": "# 1"}, *cells]}))
    report = check_source(read_source(path), CheckOptions())
    finding = report.findings[0]
    assert (finding.cell, finding.cell_line) == (4, 4)
    assert report.source.split("\n")[finding.line - 1].startswith("    cost = ")


def test_missing_course_helpers_are_supplied():
    text = (FIXTURES / "programs" / "dls_deep.py").read_text(encoding="utf-8")
    text = "import numpy as np\nfrom dnn_utils_v2 import *\n" + text[text.index("def initialize") :]
    assert "L_model_backward" in check_text(text).functions and check_text(text).ok


def test_update_before_hidden_delta_in_training_loop_is_found():
    lines = (FIXTURES / "programs" / "plain_xor_loop.py").read_text(encoding="utf-8").split("\n")
    lines[27], lines[28] = lines[28], lines[27]
    finding = check_text("\n".join(lines)).findings[0]
    assert finding.line == 28 and "below line 29" in finding.message


def test_function_option_selects_or_lists_functions():
    assert check_text(COST_SIGN, function="apply_sigmoid").ok
    assert "apply_sigmoid, propagate_batch" in check_text(COST_SIGN, function="other").summary


def test_check_accepts_module_and_class_and_leaves_them_unchanged(monkeypatch):
    monkeypatch.syspath_prepend(FIXTURES / "student_code")
    module = __import__("cs231n_bias_gradient_without_axis")
    code = module.TwoLayerNet.compute_loss.__code__
    assert [nnviz.check(target).findings[0].line for target in (module, module.TwoLayerNet)] == [22, 22]
    assert module.TwoLayerNet.compute_loss.__code__ is code


@pytest.mark.parametrize(
    ("name", "original", "replacement", "line"),
    [
        ("dls_regularization.py", "W2 @ A1 + b2", "W2 @ A1", 9),
        ("plain_tanh_regression.py", "grad_z.sum(axis=0)", "grad_z.sum()", 23),
        ("ex4_vectorized.py", "lambda_ / (2 * m)", "lambda_ / m", 26),
        ("ex2_separate_functions.py", "np.log(sigmoid(X @ theta))", "np.log(sigmoid(1 - y))", 15),
    ],
)
def test_first_finding_is_on_changed_line(name, original, replacement, line):
    text = (FIXTURES / "programs" / name).read_text(encoding="utf-8")
    assert check_text(text.replace(original, replacement)).findings[0].line == line
