import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import nnviz
from nnviz import InputError, load
from nnviz.workers.process import call_in_child_process

WINDOW_SCRIPT = """
import math, sys
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication
import nnviz
from nnviz.ui.main_window import MainWindow

QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, sys.argv[1])
app = QApplication([])
window = MainWindow(nnviz.load("spiral").with_settings(iterations=10**9, until_converged=False))
training = window.session.training
training.set_speed(math.inf)
training.start_training()
window.session.document.state_changed.connect(lambda: print(training.child.process.pid, flush=True))
app.exec()
"""


def test_trainer_exits_when_window_process_is_killed(tmp_path, qtbot):
    with subprocess.Popen([sys.executable, "-c", WINDOW_SCRIPT, tmp_path], stdout=subprocess.PIPE) as window:
        trainer = psutil.Process(int(window.stdout.readline()))
        window.kill()

    def has_exited():
        try:
            return trainer.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    qtbot.waitUntil(has_exited, timeout=20_000)
    assert has_exited()


def test_child_does_not_import_from_working_directory(tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    assert call_in_child_process(load, "xnor") == load("xnor")


def test_child_input_error_is_raised_in_parent():
    with pytest.raises(InputError, match="There is no file or preset called"):
        call_in_child_process(load, "nothing")


@pytest.mark.parametrize("statement", ["print('hello')", "import os; os.write(1, b'no newline')"])
def test_startup_output_does_not_corrupt_messages(statement, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(statement)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert call_in_child_process(abs, -3) == 3


def test_write_to_descriptor_1_does_not_corrupt_messages():
    assert call_in_child_process(os.write, 1, b"text") == 4


def test_descriptor_0_is_the_null_device():
    assert call_in_child_process(os.read, 0, 1) == b""


def test_child_imports_the_parents_package(tmp_path, monkeypatch):
    (tmp_path / "nnviz").mkdir()
    (tmp_path / "nnviz" / "__init__.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert Path(call_in_child_process(eval, "__import__('nnviz').__file__")) == Path(nnviz.__file__)


def test_child_loads_scipy_while_reading_its_pipe():
    assert call_in_child_process(eval, "float(__import__('scipy.linalg').linalg.det([[2, 0], [0, 3]]))") == 6


def test_exit_without_result_has_a_message():
    with pytest.raises(InputError, match="ended without a result"):
        call_in_child_process(os._exit, 1)


def test_unimportable_function_ends_the_child(tmp_path, monkeypatch):
    (tmp_path / "parent_only.py").write_text("def get_one(): return 1")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match="ended without a result"):
        call_in_child_process(__import__("parent_only").get_one)


def test_memory_error_has_a_message():
    with pytest.raises(InputError, match="Out of memory"):
        call_in_child_process(bytearray, 2**62)


@pytest.mark.skipif(sys.platform != "win32", reason="console windows exist only on Windows")
def test_child_has_no_console_window():
    assert call_in_child_process(eval, "__import__('ctypes').windll.kernel32.GetConsoleWindow()") == 0
