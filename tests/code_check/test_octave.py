"""Checking Octave files, through the child process."""

import shutil

import pytest

from nnviz.code_check.child import check_file
from tests.support.program_oracle import PROGRAM_DIRECTORY, read_source
from tests.support.program_probes import OCTAVE_PROBES, classify_variant

needs_octave = pytest.mark.skipif(not shutil.which("octave-cli"), reason="Octave is not installed")
NETWORK_NAME = "octave/nnCostFunction.m"


def check_variant(directory, name, old="", new=""):
    path = directory / name.removeprefix("octave/")
    path.write_text(read_source(name).replace(old, new), encoding="utf-8")
    return check_file(path)


@needs_octave
@pytest.mark.parametrize("name", OCTAVE_PROBES)
def test_correct_file_is_accepted(name):
    report = check_file(PROGRAM_DIRECTORY / name)
    assert report.ok, report


@needs_octave
def test_fix_passes_the_independent_oracle_without_sibling_files(tmp_path):
    report = check_variant(tmp_path, NETWORK_NAME, "sigmoidGradient(z2)", "sigmoid(z2)")
    finding, lines = report.findings[0], report.source.split("\n")
    assert (report.exit_status, finding.line, finding.quantity) == (1, 26, "d2")
    lines[25] = finding.fix
    assert classify_variant(NETWORK_NAME, "\n".join(lines)) == "unchanged"


@needs_octave
def test_faulty_sibling_file_is_named(tmp_path):
    (tmp_path / "sigmoidGradient.m").write_text("function g = sigmoidGradient(z)\ng = zeros(size(z));\nend\n")
    assert "sigmoidGradient.m" in check_variant(tmp_path, NETWORK_NAME).findings[0].message


@needs_octave
@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("m = (1 +;", "line 9"),
        ("m = input('m');", "input()"),
        ("m = countRows(X);", "countRows.m"),
        ("exit;", "exit"),
    ],
)
def test_obstacle_is_not_reported_as_a_fault(tmp_path, statement, expected):
    report = check_variant(tmp_path, NETWORK_NAME, "m = size(X, 1);", statement)
    assert report.exit_status == 2
    assert expected in report.summary


def test_missing_octave_is_reported(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    report = check_variant(tmp_path, NETWORK_NAME)
    assert report.exit_status == 2
    assert "Install Octave" in report.summary
