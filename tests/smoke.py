"""Smoke test of an installed nnviz, with X11 key events from xdotool.

Run it under xvfb-run, from a directory outside the checkout.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nnviz
from nnviz.i18n import _, set_language
from nnviz.lessons.schema import load_builtin_lessons
from nnviz.project.evaluation import evaluate_project


def run_xdotool(*arguments):
    return subprocess.run(
        ["xdotool", *arguments], check=True, capture_output=True, text=True, timeout=60
    ).stdout


assert len(load_builtin_lessons()) == 16
assert evaluate_project(nnviz.load("digits-trained")).test_score > 0.9
set_language("zh_CN")
assert _("Train") == "训练"

with tempfile.TemporaryDirectory() as directory:
    project_path, command = Path(directory, "smoke.nnviz"), Path(sys.executable).with_name("nnviz")
    subprocess.run(
        [command, "train", "xnor-learn", "--iterations", "300", "--alpha", "0.01", "-o", project_path],
        check=True,
    )
    initial_cost = evaluate_project(nnviz.load(project_path)).J
    with subprocess.Popen(
        [command, project_path], env=os.environ | {"XDG_CONFIG_HOME": directory}
    ) as process:
        try:
            window_id = run_xdotool("search", "--sync", "--onlyvisible", "--name", "smoke.nnviz").split()[0]
            run_xdotool("windowfocus", "--sync", window_id)
            time.sleep(1)
            run_xdotool("key", "ctrl+t")
            run_xdotool(
                "search", "--sync", "--name", r"smoke.nnviz\*"
            )  # * in the title marks unsaved changes
            run_xdotool("key", "--delay", "300", "ctrl+t", "ctrl+s", "ctrl+q")
            assert process.wait(30) == 0
        finally:
            process.kill()
    assert initial_cost > evaluate_project(nnviz.load(project_path)).J
print("The installed window opens, trains, saves and quits.")
