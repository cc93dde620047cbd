"""The Chinese catalogue is complete, and no user-visible string bypasses gettext.

After changing a text in the source, run scripts/update_translations.py.
"""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QComboBox, QMenu, QTabBar, QTableView

from nnviz.figures.shapes import HitRegion, Math, Text, flatten_shapes
from nnviz.i18n import expand_symbols
from nnviz.ui.widgets.shape_view import FigureView
from tests.support.viewers import compile_latex

ROOT = Path(__file__).parents[1]
UPDATE_SCRIPT = runpy.run_path(str(ROOT / "scripts/update_translations.py"))
CHINESE_CATALOGUE = UPDATE_SCRIPT["read_translations"]()
FAILURE_HINT = "Run scripts/update_translations.py"

UNTRANSLATED_WORDS = {
    "Nielsen",
    *("nnviz", "Adam", "BFGS", "ReLU", "sigmoid", "softmax", "tanh", "Mazur"),
    *("Nesterov", "RMSprop", "Xavier", "leaky"),
    *("numpy", "Octave", "Python", "PyTorch", "ONNX", "onnx"),
    *("Ctrl", "Shift", "Del", "PgUp", "PgDown", "Page", "Down"),
    *("Language", "English"),  # the language menu must be readable in every locale
    *("cost", "sin", "grad", "free", "before", "after"),  # in formulas and code
}


def test_every_text_is_translated():
    assert (
        sorted(text for text in UPDATE_SCRIPT["extract_messages"]() if not CHINESE_CATALOGUE.get(text)) == []
    ), FAILURE_HINT


def test_no_translation_is_obsolete():
    assert sorted(CHINESE_CATALOGUE.keys() - UPDATE_SCRIPT["extract_messages"]()) == [], FAILURE_HINT
    assert "#~" not in UPDATE_SCRIPT["PO_PATH"].read_text(encoding="utf-8"), FAILURE_HINT


def test_placeholders_and_mnemonics_match_source():
    def extract_placeholders(text):
        mnemonics = re.findall(r"&\w", text.upper())  # Qt ignores their case
        return sorted(re.findall(r"\{[^{}]*\}|[{}]", text)), mnemonics, set(re.findall("@[a-z_]+", text))

    assert [
        message_id
        for message_id, text in CHINESE_CATALOGUE.items()
        if text and extract_placeholders(text) != extract_placeholders(message_id)
    ] == []


def test_compiled_catalogue_matches_po_file():
    assert UPDATE_SCRIPT["MO_PATH"].read_bytes() == UPDATE_SCRIPT["render_catalog"](CHINESE_CATALOGUE)[1], (
        FAILURE_HINT
    )


def iterate_menu_texts(menu):
    if isinstance(menu, QMenu):
        menu.aboutToShow.emit()  # some menus are populated by this signal
    for action in menu.actions():
        yield from (action.text(), action.toolTip())
        if action.menu():
            yield from iterate_menu_texts(action.menu())


def iterate_widget_texts(widget):
    for name in ("text", "toolTip", "accessibleName", "placeholderText", "windowTitle", "plainText"):
        yield widget.property(name)
    if isinstance(widget, QComboBox):
        yield from map(widget.itemText, range(widget.count()))
    elif isinstance(widget, QTabBar):
        yield from map(widget.tabText, range(widget.count()))
    elif isinstance(widget, QTableView):
        model = widget.model()
        for role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            for k in range(min(model.columnCount(), 12)):
                yield from (
                    model.headerData(k, Qt.Orientation.Horizontal, role),
                    model.index(0, k).data(role),
                )
    elif isinstance(widget, FigureView):
        for shape in flatten_shapes([*widget.shapes, *widget.build_overlay()]):
            match shape:
                case Text(text=text) | HitRegion(tooltip=text) | Math(markup=text):
                    yield text


def filter_english_texts(texts):
    """Return the `texts` with a word of 3 or more letters, excluding names, markup and file suffixes."""

    def find_english_words(text):
        return (
            set(re.findall(r"[A-Za-z]{3,}", re.sub(r"<[^>]*>|&\w+;|\\[a-z]+|(?<!\w)\.\w+", " ", text)))
            - UNTRANSLATED_WORDS
        )

    return {text for text in texts if isinstance(text, str) and find_english_words(text)}


def find_visible_english_texts():
    widgets = [widget for widget in QApplication.allWidgets() if widget.isVisible()]
    return filter_english_texts(text for widget in widgets for text in iterate_widget_texts(widget))


def find_english_texts_in_panels(driver):
    english_texts = find_visible_english_texts()
    for tab_bar in driver.window.findChildren(QTabBar):
        for k in range(tab_bar.count() if tab_bar.isVisible() else 0):
            driver.click(tab_bar, tab_bar.tabRect(k).center())
            driver.wait_for_jobs()
            english_texts |= find_visible_english_texts()
    return english_texts


def open_chinese_window(app, preset):
    driver = app(preset)
    assert find_visible_english_texts()
    driver.click_menu("View", "Language 语言", "简体中文")
    driver.wait_until(lambda: driver.window.menuBar().actions()[0].text() == "文件(&F)")
    driver.wait_for_jobs()
    return driver


@pytest.mark.parametrize("preset", ["xnor", "four-classes", "wave", "digits"])
def test_panels_contain_no_untranslated_text(app, preset):
    driver = open_chinese_window(app, preset)
    driver.press_keys("Ctrl+Shift+M")
    assert find_english_texts_in_panels(driver) == set()


def test_menus_and_debugger_contain_no_untranslated_text(app):
    driver = open_chinese_window(app, "course-3-3-1")
    english_texts = filter_english_texts(iterate_menu_texts(driver.window.menuBar()))
    for _step in range(16):
        driver.press_keys("PgDown")
        english_texts |= find_visible_english_texts()
    driver.press_keys("Ctrl+]")
    for _step in range(3):
        english_texts |= find_visible_english_texts()
        driver.press_keys("PgDown")
    driver.press_keys("Esc")
    driver.click_menu(
        "调试(D)",
        CHINESE_CATALOGUE["Make a classic mistake"],
        expand_symbols(CHINESE_CATALOGUE["The sign of @error is flipped"]),
    )
    driver.press_keys("Ctrl+G", "Ctrl+Shift+G")
    driver.click_menu("视图(V)", expand_symbols(CHINESE_CATALOGUE["Landscape of @cost"]))
    driver.wait_for_jobs()
    assert english_texts | find_english_texts_in_panels(driver) == set()


def run_chinese_command(*arguments):
    """Run nnviz with LANGUAGE=zh_CN in a subprocess, because command help is translated at import time."""
    environment = os.environ | {"LANGUAGE": "zh_CN", "PYTHONIOENCODING": "utf-8"}
    command = [sys.executable, "-m", "nnviz", *arguments]
    return subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, encoding="utf-8", timeout=60
    )


def test_cli_error_is_translated():
    result = run_chinese_command("eval", "missing.csv")
    assert result.returncode == 2 and "没有名为“missing.csv”的文件或预设" in result.stderr


def test_chinese_latex_trace_compiles(tmp_path):
    path = tmp_path / "trace.tex"
    path.write_text(run_chinese_command("trace", "mazur", "--format", "latex").stdout, encoding="utf-8")
    assert "xelatex" in path.read_text(encoding="utf-8")
    text = compile_latex(path)
    assert CHINESE_CATALOGUE["Drop the bias entry"] in text
