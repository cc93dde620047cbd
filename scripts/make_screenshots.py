"""Regenerate the screenshots in docs/pictures from the main window. No display is needed."""

import math
import os
import tempfile
from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import nnviz
from nnviz.ui import preferences
from nnviz.ui.main_window import MainWindow
from nnviz.ui.session import Session


def train_network(session: Session) -> None:
    session.document.apply_edit("", lambda p: p.with_settings(iterations=min(300, p.settings.iterations)))
    session.training.set_speed(math.inf)
    session.training.start_training()
    while session.training.is_running:
        QTest.qWait(20)


def step_to_bias_removal(session: Session) -> None:
    while not session.stepper.step or session.stepper.step.step_key.kind != "drop":
        session.stepper.step_forward()


def wait_for_evaluation(session: Session) -> None:
    while not session.document.evaluation:
        QTest.qWait(20)


SCREENSHOTS = {
    "window": ("xnor", "light", "en", None),
    "window-zh": ("xnor", "light", "zh_CN", None),
    "stepping": ("course-3-3-1", "light", "en", step_to_bias_removal),
    "spiral": ("spiral", "dark", "en", train_network),
    "convolution": ("digits-cnn-trained", "light", "en", wait_for_evaluation),
    "digits": ("digits", "light", "en", train_network),
}

os.environ["QT_SCALE_FACTOR"] = "1.5"
QApplication(["nnviz", "-platform", "offscreen"]).setStyle("Fusion")
for name, (preset, theme, language, prepare_session) in SCREENSHOTS.items():
    with tempfile.TemporaryDirectory() as settings_directory:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, settings_directory)
        preferences.set_preference("theme", theme)
        preferences.set_preference("language", language)
        window = MainWindow(nnviz.load(preset), returns_network=True)
        window.resize(1366, 740)
        window.show()
        if prepare_session:
            prepare_session(window.session)
        QTest.qWait(100)
        window.grab().save(str(Path(__file__).parents[1] / "docs" / "pictures" / f"{name}.png"))
        window.close()
