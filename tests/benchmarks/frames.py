"""Frame intervals during training and animation, and repaint latency after an edit or a step."""

import math
import sys
import time
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QTableView, QWidget

import nnviz
from nnviz.logic.parser import parse_expression
from nnviz.nn.parameters import Unit
from nnviz.presets import PRESETS
from tests.benchmarks.timing import (
    close_window,
    create_large_digits_project,
    load_with_hidden_layers,
    measure_seconds,
    open_window,
    print_table_header,
    print_table_row,
    run_event_loop,
)


def create_playground_project():
    project = load_with_hidden_layers("spiral", 8, 8, optimizer="gd", alpha=0.03, batch_size=10)
    return replace(project, data=project.data.with_test_split(0.5))


def create_eight_input_project():
    data = parse_expression("(a ^ b) & (c | d) | e & !f & (g ^ h)")
    return replace(nnviz.load("xnor"), network=nnviz.Network.random([8, 8, 1]), data=data)


PROJECT_FACTORIES = {
    "2-2-1": lambda: nnviz.load("xnor-learn"),
    "8-8-1 with gate labels": create_eight_input_project,
    "2-8-8-1, 250 points in batches of 10": create_playground_project,
    "spiral, six layers of 8": lambda: load_with_hidden_layers("spiral", *[8] * 6),
    "spiral, presented with F5": lambda: nnviz.load("spiral"),
    "400-25-10": lambda: nnviz.load("digits"),
    "784-128-64-10": create_large_digits_project,
    "digits-cnn": lambda: nnviz.load("digits-cnn"),
    "edge-filter": lambda: nnviz.load("edge-filter"),
}


def measure_training(session, duration):
    """Train for `duration` seconds. Return frame intervals (ms), iterations/s and display updates/s."""
    document, display_updates = session.document, []
    session.training.set_speed(math.inf)
    session.training.start_training()
    run_event_loop(10, lambda: document.state.iteration > 0)
    run_event_loop(0.3)
    document.state_changed.connect(lambda before: display_updates.append(1))
    start_iteration, start_time = document.state.iteration, time.perf_counter()
    intervals = run_event_loop(duration)
    elapsed = time.perf_counter() - start_time
    session.training.pause_training()
    return intervals, (document.state.iteration - start_iteration) / elapsed, len(display_updates) / elapsed


def measure_repaint_latency(action):
    """Return the median time from `action` to the end of its repaint, formatted in ms."""

    def measure_once(k):
        run_event_loop(0.05)
        return measure_seconds(
            lambda: (action(k), QApplication.processEvents(), QApplication.processEvents())
        )

    return f"{1000 * np.median([measure_once(k) for k in range(15)]):.0f}"


def format_percentiles(intervals):
    return "{:.0f} / {:.0f}".format(*np.percentile(intervals, [50, 99]))


def measure_project(project, duration, is_presenting=False):
    window = open_window(project.with_settings(iterations=10**9, until_converged=False))
    session = window.session
    if not window.findChild(QTableView, "theta_1"):  # in `deep`, the histograms cover the weights
        session.actions["histograms"].trigger()
        run_event_loop(0.3)
    model = window.findChild(QTableView, "theta_1").model()
    if is_presenting:
        window.set_presentation_mode(True)
        run_event_loop(0.3)
    edit_latency = measure_repaint_latency(lambda k: model.setData(model.index(0, 1), k / 10))
    step_latency = measure_repaint_latency(lambda k: session.stepper.step_forward())
    session.stepper.reset_cursor()
    session.stepper.set_playback_rate(4)
    session.stepper.start_playback(is_looping=True)
    animation_intervals = run_event_loop(duration)
    session.stepper.reset_cursor()
    intervals, iteration_rate, update_rate = measure_training(session, duration)
    close_window(window)
    return (
        intervals,
        animation_intervals,
        f"{iteration_rate:,.0f}",
        f"{update_rate:.0f}",
        edit_latency,
        step_latency,
    )


def measure_map_latencies():
    """Print the time from a change to the end of the repaint of every feature map of `digits-cnn-trained`."""
    window = open_window(nnviz.load("digits-cnn-trained"))
    session, model = window.session, window.findChild(QTableView, "theta_1").model()
    pad = window.findChild(QWidget, "drawing_pad")

    def draw_stroke(k):
        QTest.mousePress(pad, Qt.MouseButton.LeftButton, pos=pad.rect().center())
        QTest.mouseRelease(pad, Qt.MouseButton.LeftButton, pos=pad.rect().center() + QPoint(k, 40))

    def apply_training_report(k):
        project = session.document.project
        state = session.document.state.with_edit(project.with_weights(project.network.weights * 1.001))
        session.training.is_applying_report = True
        session.document.commit_state("", state, evaluation=session.document.evaluation)
        session.training.is_applying_report = False
        session.training.frame_finished.emit(k)

    print_table_header(
        "All maps of digits-cnn repainted after", "p50 / p99 ms", "CPU of the UI thread, p50 / p99 ms"
    )
    for name, action in {
        "a kernel edit": lambda k: model.setData(model.index(0, 1), k / 10),
        "a pen stroke": draw_stroke,
        "pointing at a pixel": lambda k: session.selection.set_hover(Unit(2, 100 + k)),
        "a training report": apply_training_report,
    }.items():
        durations = []
        for k in range(24):
            run_event_loop(0.02)
            run_event_loop(10, lambda: session.document.evaluation)
            start_times = np.array([time.perf_counter(), time.thread_time()])
            action(k)
            QApplication.processEvents()
            QApplication.processEvents()
            durations.append(1000 * ([time.perf_counter(), time.thread_time()] - start_times))
        print_table_row(name, *map(format_percentiles, np.array(durations).T))
    close_window(window)


if __name__ == "__main__":
    if sys.argv[1:] in ([], ["maps"]):
        measure_map_latencies()
    print_table_header(
        "Window",
        "Training flat out, p50 / p99 ms",
        "Animating",
        "Passes/s",
        "New Θ shown/s",
        "Edit, ms",
        "Step, ms",
    )
    for name, create_project in PROJECT_FACTORIES.items():
        if all(word in name for word in sys.argv[1:]):
            intervals, animation_intervals, *other_cells = measure_project(create_project(), 4, "F5" in name)
            print_table_row(
                name, format_percentiles(intervals), format_percentiles(animation_intervals), *other_cells
            )
    if not sys.argv[1:]:
        results = [measure_project(nnviz.load(name), 1.5) for name in PRESETS]
        worst_intervals = [
            max((result[k] for result in results), key=lambda v: np.percentile(v, 99)) for k in (0, 1)
        ]
        max_latencies = (max(int(result[k]) for result in results) for k in (4, 5))
        print_table_row(
            f"the worst of all {len(PRESETS)} presets",
            *map(format_percentiles, worst_intervals),
            "",
            "",
            *max_latencies,
        )
