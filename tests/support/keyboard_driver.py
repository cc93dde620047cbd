"""A `Driver` for presentation mode that sends key events only."""

from collections import deque

import numpy as np
from PySide6.QtWidgets import QAbstractButton, QApplication, QLineEdit, QWidget

from nnviz.figures.shapes import HitRegion
from nnviz.nn.parameters import Unit
from nnviz.ui.panels.diagram.overlays import find_neighbor
from nnviz.ui.widgets.keyboard_pointer import STEP_SIZE_PX
from tests.support.driver import Driver

ARROW_KEYS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
MAX_KEY_PRESSES = 80  # to reach one widget or menu item


class KeyboardDriver(Driver):
    def start_presentation(self, size):
        self.press_keys("F5")
        assert self.window.isFullScreen()
        self.window.resize(*size)  # the offscreen platform's screen is 800×800
        self.focus_window()

    def find_widget(self, name):
        return self.window.workspace.findChild(QWidget, name)

    def click(self, widget, point=None):
        self.focus_widget(widget)

    def press_until(self, key, condition):
        for _ in range(MAX_KEY_PRESSES):
            if condition():
                return
            self.press_keys(key)
        raise AssertionError(f"The condition is false after {MAX_KEY_PRESSES} presses of {key}")

    def focus_widget(self, widget):
        if widget.objectName() == "answer":
            self.press_keys("F7")
            assert widget.hasFocus()
        self.window.setUpdatesEnabled(False)  # a repaint for each press would triple the duration
        workspace = self.window.workspace
        for pane in workspace.get_panes().values():
            if pane.isAncestorOf(widget):
                self.press_until("F6", lambda pane=pane: pane.isAncestorOf(workspace.focusWidget()))
        tab_keys = deque(["Tab", "Shift+Backtab"])
        for _ in range(MAX_KEY_PRESSES):
            if widget.hasFocus():
                break
            if workspace.focusWidget().objectName().startswith("theta_"):
                # Tab cycles through the weights. Leave their pane, and search in the other direction.
                tab_keys.rotate()
                self.press_until("F6", self.canvas.hasFocus)
            else:
                self.press_keys(tab_keys[0])
        assert widget.hasFocus()
        self.window.setUpdatesEnabled(True)

    def click_button(self, text):
        if text == "Backward":  # the playback bar is hidden
            self.press_until(
                "PgDown", lambda: (step := self.session.stepper.step) and step.step_key.kind == "output"
            )
            return
        buttons = self.window.workspace.findChildren(QAbstractButton)
        self.focus_widget(
            next(b for b in buttons if b.isVisible() and text in (b.text(), b.accessibleName()))
        )
        self.press_keys("Space")

    def select_option(self, combo_box, text):
        combo_box = self.find_widget(combo_box) if isinstance(combo_box, str) else combo_box
        self.focus_widget(combo_box)
        offset = combo_box.findText(text) - combo_box.currentIndex()
        self.press_keys("Space", *["Down" if offset > 0 else "Up"] * abs(offset), "Return")
        assert combo_box.currentText() == text

    def click_menu(self, *path):
        self.press_keys("F10")
        for text in self.expand_menu_path(path):
            menu = QApplication.activePopupWidget()
            self.press_until("Down", lambda menu=menu, text=text: _get_active_text(menu) == text)
            self.press_keys("Return")
        self.focus_window()

    def click_cell(self, name, row, column):
        table = self.find_widget(name)
        self.focus_widget(table)
        self.press_keys("Ctrl+Home", *["Down"] * row, *["Right"] * column)

    def click_element(self, target):
        """Select `target` with the shortest sequence of arrow keys."""
        self.focus_widget(self.canvas)
        queue, visited = deque([(self.session.selection.element, ())]), set()
        while repr((entry := queue.popleft())[0]) != repr(target):
            for key, direction in ARROW_KEYS.items():
                if (
                    neighbor := find_neighbor(self.project.network.sizes, entry[0], *direction)
                ) not in visited:
                    visited.add(neighbor)
                    queue.append((neighbor, (*entry[1], key)))
        self.press_keys(*entry[1])

    def enter_text(self, text):
        super().enter_text(text)
        editor = self.canvas.findChild(QLineEdit)
        if editor.isVisible():
            self.press_keys("Esc")

    def click_hit_region(self, view, predicate):
        """Replace the diagram's buttons, which take no focus, with their shortcuts."""
        if predicate(HitRegion(None, None, "Add a hidden layer here")):
            self.press_keys("Ctrl+Shift+U")
            return
        is_addition = predicate(HitRegion(None, None, "Add a unit"))
        self.click_element(Unit(2, 1) if is_addition else Unit(1, self.project.network.sizes[0]))
        self.press_keys("Ctrl+U" if is_addition else "Del")

    def drag_mouse(self, widget, *points):
        self.focus_widget(widget)
        position = np.array(widget.rect().center().toTuple(), float)
        for index, point in enumerate(points):
            start, step_counts = position, np.round((point - position) / STEP_SIZE_PX)
            for fraction in np.linspace(0, 1, 200):
                offset = np.round((start - position) / STEP_SIZE_PX + np.round(fraction * step_counts))
                for key, direction in ARROW_KEYS.items():
                    if offset @ direction > 0:
                        self.press_keys("Shift+" * bool(index) + key)
                        position = position + STEP_SIZE_PX * np.array(direction)
        self.press_keys("Return")

    def train_to_completion(self, timeout_seconds=30):
        self.focus_widget(self.find_widget("speed"))
        self.press_keys("End", "F9")
        self.wait_until(lambda: not self.session.training.is_running, timeout_seconds)


def _get_active_text(menu):
    return menu.activeAction() and menu.activeAction().text().replace("&", "").split("\t")[0]
