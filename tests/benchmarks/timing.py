"""Timing, Markdown output and setup functions shared by the benchmarks."""

import gc
import tempfile
import time
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

import nnviz
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.image_shape import ImageShape


def print_table_header(title, *headings):
    print(f"\n| {title} | {' | '.join(headings)} |\n|{'---|' * (len(headings) + 1)}")


def print_table_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def measure_seconds(function):
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def load_with_hidden_layers(name, *hidden_sizes, **settings):
    project = nnviz.load(name)
    input_size, *_middle, output_size = project.network.sizes
    network = nnviz.Network.random(
        [input_size, *hidden_sizes, output_size], **project.network.function_options
    )
    return replace(project, network=network).with_settings(**settings)


def create_large_digits_project():
    """Return a project with a 784-128-64-10 network and the digits padded to 28×28."""
    project = nnviz.load("digits")
    images = np.pad(project.data.values.reshape(-1, 20, 20), ((0, 0), (4, 4), (4, 4))).reshape(-1, 784)
    data = replace(
        Dataset.from_class_indices(images, project.data.class_indices, project.data.classes),
        image_shape=ImageShape(1, 28, 28, True),
    )
    return replace(project, network=nnviz.Network.random([784, 128, 64, 10]), data=data.with_test_split(0.2))


def open_window(project):
    """Open a window on `project` as the CLI does, but with empty preferences."""
    from PySide6.QtCore import QSettings
    from PySide6.QtWidgets import QApplication

    from nnviz.ui.main_window import MainWindow

    if not QApplication.instance():
        QApplication([]).setStyle("Fusion")
        threadpool_limits(1)
    open_window.directory = tempfile.TemporaryDirectory()
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, open_window.directory.name)
    window = MainWindow(project, returns_network=True)
    window.show()
    run_event_loop(0.4)
    gc.freeze()
    return window


def close_window(window):
    for state in window.session.document.get_unsaved_states():
        state.origin.is_disposable = True
    window.close()
    window.deleteLater()


def run_event_loop(duration, stop_condition=lambda: False):
    """Run the event loop for `duration` seconds, or until `stop_condition()` is true.

    Return the measured intervals (ms) of a 16 ms timer. A slow frame lengthens an interval.
    """
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    loop, tick_times = QEventLoop(), [time.perf_counter()]
    timer = QTimer(timerType=Qt.TimerType.PreciseTimer, interval=16)

    def record_tick():
        tick_times.append(time.perf_counter())
        if tick_times[-1] - tick_times[0] > duration or stop_condition():
            loop.quit()

    timer.timeout.connect(record_tick)
    timer.start()
    loop.exec()
    timer.stop()
    return 1000 * np.diff(tick_times)
