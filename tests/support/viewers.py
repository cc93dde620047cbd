"""Runs the CLI and the external programs that read its output. A missing program skips the test."""

import csv
import shutil
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner

from nnviz.cli import main

MARKUP_NAMES = ["<b>&", "50%_$", "=1+1", "好瓜"]


def run_cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def run_program(program, *arguments, cwd=None):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    process = subprocess.run([program, *map(str, arguments)], cwd=cwd, capture_output=True, timeout=120)
    assert process.returncode == 0, (process.stdout + process.stderr)[-2000:].decode(errors="replace")
    return process.stdout.decode(errors="replace")


def compile_latex(path):
    """Compile the LaTeX file at `path` and return the text of the resulting PDF."""
    source = path.read_text(encoding="utf-8")
    for package in ("ctex", "tikz"):
        if package in source and "/" not in run_program("sh", "-c", f"kpsewhich {package}.sty || true"):
            pytest.skip(f"LaTeX's {package} is not installed")
    engine = "xelatex" if "xelatex" in source else "pdflatex"
    log = run_program(engine, "-interaction=nonstopmode", "-halt-on-error", path.name, cwd=path.parent)
    assert "Overfull" not in log and "Missing character" not in log
    return run_program("pdftotext", path.with_suffix(".pdf"), "-")


def write_markup_table(path):
    """Write a CSV file whose column and class names contain markup characters, and return `path`."""
    inputs = np.random.default_rng(0).normal(size=(40, 4)).round(2)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [[*MARKUP_NAMES, "label"], *([*x, MARKUP_NAMES[k % 4]] for k, x in enumerate(inputs))]
        )
    return path
