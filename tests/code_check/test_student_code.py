"""Programs with bugs from public reports, and correct programs in each course's convention."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from nnviz.code_check.engine import check_source
from nnviz.code_check.report import CheckOptions
from nnviz.code_check.source import read_source

FIXTURES = Path(__file__).parents[1] / "fixtures"
EXPECTED = json.loads((FIXTURES / "student_code" / "expected.json").read_text(encoding="utf-8"))
CORRECT_PATHS = [*(FIXTURES / "student_code").glob("correct_*.py"), *(FIXTURES / "programs").glob("*.*py*")]


@pytest.mark.parametrize("path", sorted(CORRECT_PATHS), ids=lambda path: path.name)
def test_correct_program_is_accepted(path):
    report = check_source(read_source(path), CheckOptions())
    assert report.ok and report.functions and report.convention and not report.findings


@pytest.mark.parametrize("name", [name for name in EXPECTED if not EXPECTED[name]["ok"]])
def test_faulty_line_is_found_and_its_fix_passes(name):
    source = read_source(FIXTURES / "student_code" / name)
    options = CheckOptions(cost=EXPECTED[name].get("options", [None])[-1])
    report = check_source(source, options)
    assert report.exit_status == 1
    assert {finding.line for finding in report.findings} <= set(EXPECTED[name]["lines"])
    lines = source.text.split("\n")
    for finding in report.findings:
        assert f"    {finding.fix.strip()}" not in report.message.split("\n")
        lines[finding.line - 1] = finding.fix
    assert check_source(replace(source, text="\n".join(lines)), options).ok


@pytest.mark.parametrize(
    ("name", "cost"),
    [
        ("nielsen_extra_output_derivative.py", "squared"),
        ("xor_missing_output_derivative.py", "cross-entropy"),
    ],
)
def test_code_for_another_cost_is_right_for_that_cost(name, cost):
    report = check_source(read_source(FIXTURES / "student_code" / name), CheckOptions())
    assert report.ok and report.model["cost"] == cost and cost in report.message


def test_mismatch_holds_first_wrong_quantity():
    source = read_source(FIXTURES / "student_code" / "dls_planar_hidden_delta_averaged_twice.py")
    finding = check_source(source, CheckOptions()).findings[0]
    mismatch = finding.mismatch
    assert (finding.quantity, mismatch.kind, mismatch.layer) == ("dZ1", "delta", 2)
    assert mismatch.actual * len(mismatch.X) == pytest.approx(mismatch.expected)
