"""Process-level behaviour: imports, output streams, encodings, exit status and signals."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest
from click.testing import CliRunner

from nnviz.cli import COMMANDS, main
from nnviz.cli.process import get_arguments
from nnviz.io.project_file import read_project
from nnviz.nn.training import Trainer
from nnviz.presets import load_preset

NNVIZ_COMMAND = [sys.executable, "-m", "nnviz"]


def test_eval_imports_no_heavy_library_and_supports_ascii_console():
    environment = os.environ | {"PYTHONIOENCODING": "ascii", "PYTHONPROFILEIMPORTTIME": "1"}
    result = subprocess.run(
        [*NNVIZ_COMMAND, "eval", "xnor"], capture_output=True, encoding="utf-8", env=environment, check=True
    )
    imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "numpy" in imported_modules and "100.00%" in result.stdout
    assert not imported_modules & {
        "PySide6",
        "scipy",
        "pandas",
        "msgspec",
        "chardet",
        "clevercsv",
        "PIL",
        "sympy",
    }


@pytest.fixture(
    params=[
        *("--help", "presets", "eval spiral --json", "trace xnor", "check xnor", "gate a&b"),
        *("train xnor-learn --iterations 1", "data rows.csv", "predict xnor rows.csv"),
    ]
)
def printing_command(request, tmp_path, monkeypatch):
    (tmp_path / "rows.csv").write_text("x1,x2,y\n0,0,1\n0,1,0\n1,0,0\n1,1,1\n")
    monkeypatch.chdir(tmp_path)
    return [*NNVIZ_COMMAND, *request.param.split()]


def assert_output_error(command, descriptor):
    result = subprocess.run(command, stdout=descriptor, stderr=PIPE, encoding="utf-8")
    assert result.returncode == 2
    assert result.stderr.splitlines()[-1].startswith("nnviz: The output is incomplete")
    assert "Traceback" not in result.stderr


def test_closed_pipe_is_reported(printing_command):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with os.fdopen(write_descriptor, "wb") as pipe:
        assert_output_error(printing_command, pipe)


@pytest.mark.skipif(sys.platform != "linux", reason="/dev/full exists only on Linux")
def test_full_device_is_reported(printing_command):
    with Path("/dev/full").open("wb") as device:
        assert_output_error(printing_command, device)


@pytest.mark.skipif(sys.platform != "linux", reason="/dev/full exists only on Linux")
def test_exit_status_is_kept_when_stderr_is_also_full():
    with Path("/dev/full").open("wb") as device:
        assert subprocess.run([*NNVIZ_COMMAND, "presets"], stdout=device, stderr=device).returncode == 2


@pytest.mark.parametrize("name", COMMANDS)
def test_memory_error_is_reported(name, monkeypatch):
    command = main.get_command(None, name)
    monkeypatch.setattr(command, "parse_args", lambda context, arguments: [])
    monkeypatch.setattr(command, "invoke", lambda context: bytearray(2**62))
    result = CliRunner().invoke(main, [name])
    assert result.exit_code == 2 and "Out of memory" in result.stderr


@pytest.mark.parametrize("encoding", ["cp1252", "gbk"])
def test_redirected_output_is_utf8(encoding):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    trace = subprocess.run(
        [*NNVIZ_COMMAND, "trace", "xnor"], capture_output=True, env=environment, check=True
    )
    assert {"Θ", "δ"} <= set(trace.stdout.decode("utf-8"))
    error = subprocess.run([*NNVIZ_COMMAND, "eval", "好瓜"], capture_output=True, env=environment)
    assert "好瓜" in error.stderr.decode("utf-8")


@pytest.mark.parametrize("expression", ["~a & b", "a*b"])
def test_expression_is_not_expanded_as_a_path(expression, tmp_path):
    (tmp_path / "a_b").touch()
    result = subprocess.run(
        [*NNVIZ_COMMAND, "gate", expression], capture_output=True, encoding="utf-8", cwd=tmp_path
    )
    assert (result.returncode, result.stdout) == (0, CliRunner().invoke(main, ["gate", expression]).stdout)


def test_home_directory_is_expanded_on_windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(sys, "argv", ["nnviz", "~/rows.csv", "~a"])
    assert get_arguments() == [str(Path.home() / "rows.csv"), "~a"]


def test_sigint_saves_current_weights(tmp_path, monkeypatch):
    original_step = Trainer.step

    def step_with_interrupt(trainer):
        if trainer.iteration == 4:
            signal.raise_signal(signal.SIGINT)
        return original_step(trainer)

    expected = load_preset("xnor-learn").create_trainer()
    list(expected.run_passes(5))
    monkeypatch.setattr(Trainer, "step", step_with_interrupt)
    result = CliRunner().invoke(main, ["train", "xnor-learn", "-o", str(tmp_path / "a.nnviz")])
    assert result.exit_code == 130 and "Interrupted after 5" in result.stderr
    assert (read_project(tmp_path / "a.nnviz").network.weights == expected.objective.weights).all()
