"""The Python API in a subprocess, and the errors on a machine without a display or a Qt library."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import nnviz

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="X11 and shared libraries")
NO_DISPLAY = dict.fromkeys(("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"))

# Script prefix that simulates user input: `schedule_action` calls `action` with the opened main window.
USER_SCRIPT = """
import os, signal
import nnviz
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QTableView

app = QApplication([])

def schedule_action(action):
    QTimer.singleShot(0, lambda: action(*(w for w in app.topLevelWidgets() if w.inherits("QMainWindow"))))

def edit_weight(window, value):
    model = window.findChild(QTableView, "theta_1").model()
    model.setData(model.index(0, 0), value)
    window.close()
"""


@pytest.fixture
def run_python(tmp_path):
    def run_process(*arguments, **variables):
        xdg_directories = dict.fromkeys(
            ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"), str(tmp_path)
        )
        environment = {
            k: str(v) for k, v in (os.environ | xdg_directories | variables).items() if v is not None
        }
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            encoding="utf-8",
            timeout=60,
        )

    return run_process


def test_import_loads_no_heavy_library(run_python):
    result = run_python("-c", "import nnviz, sys; print({'PySide6', 'scipy', 'pandas'} & set(sys.modules))")
    assert result.stdout == "set()\n"


def test_show_runs_twice_in_script_without_main_guard(run_python, tmp_path):
    script = """
print("started")
net = nnviz.Network.random([2, 2, 1])
for value in ("7", "-3"):
    schedule_action(lambda window: edit_weight(window, value))
    net = nnviz.show(net, [[0, 0], [0, 1], [1, 0], [1, 1]], [1, 0, 0, 1])
    print(net.theta[1][0, 0])
"""
    (tmp_path / "script.py").write_text(USER_SCRIPT + script)
    result = run_python("script.py")
    assert (result.returncode, result.stdout.split()) == (0, ["started", "7.0", "-3.0"]), result.stderr
    assert "Traceback" not in result.stderr


@linux_only
def test_sigint_closes_window_and_raises_keyboard_interrupt(run_python):
    script = """
schedule_action(lambda window: os.kill(os.getpid(), signal.SIGINT))
try:
    nnviz.show()
except KeyboardInterrupt:
    print([w for w in app.topLevelWidgets() if w.isVisible()])
"""
    assert run_python("-c", USER_SCRIPT + script).stdout == "[]\n"


@pytest.mark.parametrize(
    "arguments", [([[1, 2]],), (None, [[0, 1]], [1]), (nnviz.Network([[[1, 2]]]), [[1, 2]])]
)
def test_show_rejects_invalid_input_before_opening(arguments):
    with pytest.raises(nnviz.InputError):
        nnviz.show(*arguments)


def test_network_repr_svg_does_not_import_qt(run_python):
    script = """
import nnviz, sys
print(nnviz.load("xnor").network._repr_svg_())
assert "PySide6" not in sys.modules
"""
    result = run_python("-X", "utf8", "-c", script, **NO_DISPLAY)
    assert result.returncode == 0
    assert "XNOR" in [text.text for text in ElementTree.fromstring(result.stdout).iterfind(".//{*}text")]


def test_export_needs_no_display(run_python, tmp_path):
    assert run_python("-m", "nnviz", "export", "xnor", "a.pdf", **NO_DISPLAY).returncode == 0
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@linux_only
@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({}, "there is no display"),
        ({"DISPLAY": "nonsense"}, "“nonsense” does not answer"),
        ({"WAYLAND_DISPLAY": "gone"}, "there is no display"),
        ({"QT_QPA_PLATFORM": "wayland"}, "no Wayland display"),
        ({"QT_QPA_PLATFORM": "wayland;xcb"}, "there is no display"),
        ({"QT_QPA_PLATFORM": "cocoa"}, "QT_QPA_PLATFORM"),
    ],
)
def test_missing_display_exits_with_cause(run_python, variables, cause):
    result = run_python("-m", "nnviz", **NO_DISPLAY | variables)
    assert result.returncode == 2 and cause in result.stderr and "Traceback" not in result.stderr


@linux_only
@pytest.mark.parametrize(
    ("library", "arguments"),
    [("libxcb-icccm.so.4", []), ("libEGL.so.1", []), ("libEGL.so.1", ["export", "a.png"])],
)
def test_missing_library_error_names_library(run_python, tmp_path, library, arguments):
    (tmp_path / library).write_text("not a library")
    result = run_python(
        "-m", "nnviz", *arguments, **NO_DISPLAY | {"DISPLAY": "nonsense", "LD_LIBRARY_PATH": tmp_path}
    )
    assert result.returncode == 2 and library in result.stderr and "apt-get install" in result.stderr
