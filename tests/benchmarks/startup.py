"""Start-up time against minimal baseline programs, and CPU and memory use of an idle window."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np
import psutil

from tests.benchmarks.timing import measure_seconds, print_table_header, print_table_row

# Prints "painted" after the first paint event of the window's plot.
PAINT_WATCHER_SCRIPT = """
from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QApplication, QGraphicsView, QWidget

class Watcher(QObject):
    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            watched.removeEventFilter(self)
            QTimer.singleShot(0, lambda: print("painted", flush=True))
        return False

def show(window, shown=QWidget.show):
    window.watcher = Watcher()
    window.findChild(QGraphicsView).viewport().installEventFilter(window.watcher)
    shown(window)
"""
BASELINE_SCRIPT = """
import pyqtgraph
from PySide6.QtWidgets import QMainWindow
app, window = QApplication([]), QMainWindow()
window.setCentralWidget(pyqtgraph.PlotWidget())
window.centralWidget().plot([1, 3, 2])
window.resize(1366, 738)
show(window)
app.exec()
"""
NNVIZ_SCRIPT = """
from PySide6.QtWidgets import QMainWindow
QMainWindow.show = show
from nnviz.cli import main
main([])
"""


def measure_first_paint(script, on_painted=lambda process: None):
    with tempfile.TemporaryDirectory() as directory:
        start_time, environment = time.perf_counter(), os.environ | {"XDG_CONFIG_HOME": directory}
        with subprocess.Popen(
            [sys.executable, "-c", PAINT_WATCHER_SCRIPT + script], stdout=subprocess.PIPE, env=environment
        ) as child:
            assert child.stdout.readline()
            elapsed = time.perf_counter() - start_time
            on_painted(psutil.Process(child.pid))
            child.kill()
    return elapsed


def measure_python_process(*arguments):
    return measure_seconds(
        lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    )


def print_comparison(name, measure_nnviz, measure_baseline, baseline_name):
    nnviz_seconds, baseline_seconds = np.median(
        [(measure_nnviz(), measure_baseline()) for _ in range(9)], axis=0
    )
    print_table_row(
        name,
        f"{nnviz_seconds:.2f} s",
        f"{baseline_seconds:.2f} s for {baseline_name}",
        f"{nnviz_seconds / baseline_seconds:.2f}×",
    )


def print_idle_usage(process):
    time.sleep(1)
    print_table_row(
        "An idle window on XNOR",
        f"{process.cpu_percent(5):.1f}% of a core, {process.memory_info().rss / 1e6:.0f} MB",
        "",
        "",
    )


if __name__ == "__main__":
    print_table_header("Starting", "nnviz", "Against", "Ratio")
    print_comparison(
        "First paint",
        lambda: measure_first_paint(NNVIZ_SCRIPT),
        lambda: measure_first_paint(BASELINE_SCRIPT),
        "a window with one plot",
    )
    print_comparison(
        "`nnviz eval xnor`",
        lambda: measure_python_process("-m", "nnviz", "eval", "xnor"),
        lambda: measure_python_process("-c", "import numpy"),
        "`import numpy`",
    )
    measure_first_paint(NNVIZ_SCRIPT, print_idle_usage)
