"""Duration of each feature on a 400-25-10 network, with the 5,000 digits and with 50,000 rows."""

import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PySide6.QtWidgets import QFileDialog, QWidget

import nnviz
from nnviz.analysis.gradient_check import check_gradient
from nnviz.export.context import ExportContext
from nnviz.export.registry import write_export
from nnviz.io.project_file import save_project
from nnviz.nn.parameters import Weight
from nnviz.steps.sequence import StepSequence
from nnviz.ui.actions import edits, exporting, opening
from tests.benchmarks.timing import (
    close_window,
    measure_seconds,
    open_window,
    print_table_header,
    print_table_row,
    run_event_loop,
)

EXPORT_SUFFIXES = {
    "diagram": (".png", ".svg", ".pdf", ".tex"),
    "step": (".png",),
    "cost": (".svg",),
    "pass": (".gif",),
    "training": (".gif",),
    "history": (".csv",),
    "code": (".py", ".m"),
    "weights": (".mat", ".tex"),
}


def create_digits_project(repeat_count):
    project = nnviz.load("digits").with_settings(iterations=3)
    arrays = {
        name: np.concatenate([getattr(project.data, name)] * repeat_count)
        for name in ("values", "targets", "test")
    }
    return replace(project, data=replace(project.data, **arrays))


def measure_window_action(window, action, is_done=lambda: True):
    """Run `action` until `is_done()`. Format its duration (s) and the longest event loop stall (ms)."""
    session, stalls = window.session, []

    def run_to_completion():
        stalls.append(1000 * measure_seconds(action))
        stalls.extend(
            run_event_loop(
                300, lambda: not session.jobs.running_jobs and session.document.evaluation and is_done()
            )
        )

    elapsed = measure_seconds(run_to_completion)
    stalls.extend(run_event_loop(0.1))
    return f"{elapsed:.2f} s, {max(stalls):.0f} ms"


def measure_cli_command(*arguments):
    run = partial(
        subprocess.run, [sys.executable, "-m", "nnviz", *map(str, arguments)], check=True, capture_output=True
    )
    return f"{measure_seconds(run):.2f}"


def measure_api_call(function, *arguments):
    return f"{measure_seconds(partial(function, *arguments)):.2f}"


def measure_features(project, directory):
    """Yield each feature's name and its formatted durations in the window, the CLI and the Python API."""
    project_path, csv_path = directory / "digits.nnviz", directory / "digits.csv"
    pixels = pd.DataFrame((project.data.values.clip(0, 1) * 255).astype(int)).add_prefix("pixel")
    pixels.assign(label=project.data.class_indices).to_csv(csv_path, index=False)
    window = open_window(nnviz.load("xnor"))
    session, document, stepper = window.session, window.session.document, window.session.stepper
    time_action = partial(measure_window_action, window)

    def mock_save_dialog(path):
        QFileDialog.getSaveFileName = lambda *arguments: (str(path), "")

    def measure_import():
        return time_action(lambda: opening.open_files(session, window, [csv_path]))

    yield (
        "Import a CSV",
        measure_import(),
        measure_cli_command("data", csv_path),
        measure_api_call(nnviz.load, csv_path),
    )
    yield "Accept it", time_action(window.findChild(QWidget, "preview").accept), "", ""
    time_action(lambda: document.open_project(project))
    mock_save_dialog(project_path)
    yield (
        "Save",
        time_action(session.actions["save"].trigger),
        "",
        measure_api_call(save_project, project, project_path),
    )
    yield (
        "Open",
        time_action(lambda: opening.open_files(session, window, [project_path])),
        measure_cli_command("eval", project_path),
        measure_api_call(nnviz.load, project_path),
    )
    yield "Edit a weight", time_action(lambda: edits.set_weight(document, Weight(2, 1, 1), 1)), "", ""
    yield "Undo", time_action(document.undo), "", ""
    yield (
        "Step to the update",
        time_action(lambda: stepper.jump_to_step(10**9), lambda: stepper.step),
        measure_cli_command("trace", project_path),
        measure_api_call(lambda: (step_sequence := StepSequence(project))[len(step_sequence) - 1]),
    )
    stepper.reset_cursor()
    yield (
        "Train",
        time_action(session.training.start_training, lambda: not session.training.is_running),
        measure_cli_command("train", project_path),
        "",
    )
    yield (
        "Gradient check",
        time_action(session.gradient_check.start_check),
        measure_cli_command("check", project_path),
        measure_api_call(check_gradient, project),
    )
    yield (
        "Landscape",
        time_action(
            partial(session.view_options.show_pane, "landscape"),
            lambda: window.findChild(QWidget, "landscape").pane.is_up_to_date,
        ),
        "",
        "",
    )
    session.view_options.show_pane("landscape", False)
    for export_name, suffixes in EXPORT_SUFFIXES.items():
        for suffix in suffixes:
            mock_save_dialog(output_path := directory / f"out{suffix}")
            window_timing = time_action(partial(exporting.export_file, session, window, export_name))
            yield (
                f"Export {export_name} as {suffix}",
                window_timing,
                measure_cli_command("export", project_path, output_path, "--what", export_name),
                measure_api_call(write_export, ExportContext(project), output_path, export_name),
            )
    close_window(window)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        base_timings, scaled_timings = (
            list(measure_features(create_digits_project(times), Path(directory))) for times in (1, 10)
        )
    print_table_header(
        "Feature", "Window: time, longest stall", "at 10×", "Command, s", "at 10×", "Python, s", "at 10×"
    )
    for (feature, *base_cells), (_feature, *scaled_cells) in zip(base_timings, scaled_timings):
        print_table_row(feature, *(cell for pair in zip(base_cells, scaled_cells) for cell in pair))
