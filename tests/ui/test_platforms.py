"""Behaviour that Windows and macOS depend on, checked on every system."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QFileDialog, QLabel, QMenu, QMenuBar

from nnviz.nn.parameters import Unit
from tests.support.viewers import run_program

# In Qt's notation, where Ctrl is ⌘: Settings, Cancel, Hide, Minimize, Close, and the system's switchers.
MACOS_RESERVED_KEYS = ("Ctrl+,", "Ctrl+.", "Ctrl+H", "Ctrl+M", "Ctrl+W", "Ctrl+Space", "Ctrl+Tab", "Ctrl+`")

SCRIPT_HEADER = """
import sys
from pathlib import Path
from PySide6.QtCore import QSettings, QTimer
from PySide6.QtWidgets import QApplication

QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(Path.cwd()))
application = QApplication([])

def find_window(class_name):
    return next((w for w in application.topLevelWidgets() if w.inherits(class_name) and w.isVisible()), None)
"""

GUI_SCRIPT = """
from nnviz.cli.gui import start_window
from nnviz.workers.process import call_in_child_process

def record_and_close():
    if dialog := find_window("QMessageBox"):
        Path("result.txt").write_text(dialog.text(), encoding="utf-8")
        dialog.accept()
    elif window := find_window("QMainWindow"):
        call_in_child_process(print, "output from the child")
        Path("result.txt").write_text(str(call_in_child_process(abs, -3)))
        window.close()

sys.stdout = sys.stderr = sys.__stdout__ = sys.__stderr__ = None
timer = QTimer(interval=20, timeout=record_and_close)
timer.start()
start_window()
"""

HOST_SCRIPT = """
import nnviz
from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QLabel, QWidget

application.setFont(QFont("Courier", 17))
application.setPalette(QPalette(QColor("orange")))
host_window = QWidget()
label = QLabel("host", host_window)
host_window.show()

def print_appearance(target):
    print(target.font().family(), target.font().pointSize(), target.palette().window().color().name())

QTimer.singleShot(0, lambda: (print_appearance(label), find_window("QMainWindow").close()))
nnviz.show()
print_appearance(label)
print_appearance(application)
application.setFont(QFont("Times", 9))
application.processEvents()
print_appearance(label)
"""

GLYPH_SCRIPT = """
from PySide6.QtGui import QTextLayout
from nnviz.export.images import ensure_qt
from nnviz.figures.typesetting import get_font

ensure_qt()
for is_math in (False, True):
    layout = QTextLayout("\\u597d\\u74dc", get_font(13, is_math=is_math))
    layout.beginLayout()
    layout.createLine()
    layout.endLayout()
    print(*(index for run in layout.glyphRuns() for index in run.glyphIndexes()))
"""


def run_script(script, directory, *arguments, executable=sys.executable):
    command = [executable, "-c", script, *arguments]
    return subprocess.run(command, cwd=directory, capture_output=True, encoding="utf-8", timeout=120)


def test_no_menu_is_empty_before_it_opens(app):
    menus = app().window.menuBar().findChildren(QMenu)
    assert "&Lessons" in [menu.title() for menu in menus]
    assert not [menu.title() for menu in menus if menu.title() and menu.isEmpty()]


def test_only_quit_and_about_move_to_the_application_menu(app):
    roles = {}
    for menu in app().window.menuBar().findChildren(QMenu):
        menu.aboutToShow.emit()
        roles |= {action.text(): action.menuRole() for action in menu.actions() if not action.isSeparator()}
    assert {text: role for text, role in roles.items() if role != QAction.MenuRole.NoRole} == {
        "Quit": QAction.MenuRole.QuitRole,
        "About nnviz": QAction.MenuRole.AboutRole,
    }


def test_native_export_menu_has_no_text_after_a_tab(app, monkeypatch):
    menu = next(menu for menu in app().window.menuBar().findChildren(QMenu) if menu.title() == "Export")
    monkeypatch.setattr(QMenuBar, "isNativeMenuBar", lambda self: True)
    menu.aboutToShow.emit()
    texts = "".join(action.text() for action in menu.actions())
    assert ".png" in texts and "\t" not in texts


def test_shortcuts_are_unique_and_not_reserved_by_macos(app):
    keys = [key.toString() for action in app().session.actions.values() for key in action.shortcuts()]
    assert len(keys) == len(set(keys))
    assert not set(keys) & {QKeySequence(key).toString() for key in MACOS_RESERVED_KEYS}


def test_sharpen_and_soften_shortcuts_scale_the_weights(app):
    driver = app()
    initial_row = driver.read_theta(1)[0]
    driver.click_element(Unit(2, 1))
    driver.press_keys("Ctrl+D")
    assert (driver.read_theta(1)[0] == 2 * initial_row).all()
    driver.press_keys("Ctrl+Shift+D")
    assert (driver.read_theta(1)[0] == initial_row).all()


def test_backspace_removes_the_unit_unless_a_text_field_has_focus(app):
    driver = app()
    driver.click_element(Unit(2, 1))
    driver.click(driver.find_widget("alpha"))
    driver.press_keys("Backspace")
    assert list(driver.project.network.sizes) == [2, 2, 1]
    driver.press_keys("Ctrl+Z")
    driver.click_element(Unit(2, 1))
    driver.press_keys("Backspace")
    assert list(driver.project.network.sizes) == [2, 1, 1]


def test_file_dialog_labels_follow_the_language(app, qtbot):
    def get_labels():
        dialog = QFileDialog(options=QFileDialog.Option.DontUseNativeDialog)
        qtbot.addWidget(dialog)
        return [label.text() for label in dialog.findChildren(QLabel)]

    driver = app()
    driver.click_menu("View", "Language 语言", "简体中文")
    assert [text.isascii() for text in get_labels()] == [False] * 3
    driver.window.apply_preference("language", "en")
    driver.process_events()
    assert [text.isascii() for text in get_labels()] == [True] * 3


@pytest.mark.parametrize(
    ("argument", "exit_status", "expected_text"),
    [("xnor", 0, "3"), ("missing.csv", 2, "missing.csv"), ("--unknown", 2, "--unknown")],
)
def test_gui_entry_point_needs_no_standard_streams(argument, exit_status, expected_text, tmp_path):
    executable = Path(sys.executable).with_name("pythonw.exe") if os.name == "nt" else sys.executable
    result = run_script(SCRIPT_HEADER + GUI_SCRIPT, tmp_path, argument, executable=executable)
    assert result.returncode == exit_status
    assert expected_text in (tmp_path / "result.txt").read_text(encoding="utf-8")


def test_show_preserves_the_hosts_font_and_palette(tmp_path):
    result = run_script(SCRIPT_HEADER + HOST_SCRIPT, tmp_path)
    assert result.stdout.splitlines() == [*["Courier 17 #ffa500"] * 3, "Times 9 #ffa500"], result.stderr


def test_export_finds_chinese_glyphs(tmp_path):
    if sys.platform == "linux" and not run_program("fc-list", ":lang=zh"):
        pytest.skip("no Chinese font is installed")
    glyph_indices = run_script(GLYPH_SCRIPT, tmp_path).stdout.split()
    assert len(glyph_indices) == 4 and "0" not in glyph_indices  # glyph 0 is the missing-character box
