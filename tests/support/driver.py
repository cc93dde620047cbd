"""Drives the main window with mouse and key events. Widgets are located by object name or by text."""

import numpy as np
import shiboken6
from PySide6.QtCore import QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QContextMenuEvent, QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QFileDialog,
    QLabel,
    QMenu,
    QMessageBox,
    QTabBar,
    QWidget,
)

from nnviz.i18n import _
from nnviz.presets import load_preset
from nnviz.ui.main_window import MainWindow
from nnviz.ui.panel_registry import PANELS

LEFT_BUTTON, NO_MODIFIER = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class Driver:
    def __init__(self, qtbot, monkeypatch, project="xnor", path=None, size=(1366, 740)):
        self.qtbot, self.monkeypatch = qtbot, monkeypatch
        self.window = MainWindow(load_preset(project) if isinstance(project, str) else project, path)
        self.session, self.document = self.window.session, self.window.session.document
        self.window.resize(*size)
        self.window.show()
        self.focus_window()

    def focus_window(self):
        self.window.activateWindow()
        QTest.qWaitForWindowActive(self.window)
        self.process_events()

    @property
    def project(self):
        return self.document.project

    @property
    def canvas(self):
        return self.window.canvas

    @property
    def J(self):
        text = self.find_widget("cost_value").text().split()[-1].replace("×10", "e")
        return float(text.translate(str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")))

    @property
    def banner_text(self):
        return " ".join(
            label.text() for label in self.find_widget("banners").findChildren(QLabel) if label.isVisible()
        )

    def process_events(self):
        for _pass_index in range(2):
            QApplication.processEvents()

    def wait_until(self, condition, timeout_seconds=30):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=int(1000 * timeout_seconds))
        self.process_events()

    def wait_for_jobs(self):
        self.wait_until(lambda: not self.session.jobs.running_jobs and self.document.evaluation)

    def find_widget(self, name):
        # In presentation mode the workspace is in a graphics scene, and not a child of the window.
        return self.window.findChild(QWidget, name) or self.window.workspace.findChild(QWidget, name)

    def read_theta(self, l):
        """Return Θ⁽ˡ⁾ as read from the model of weight table `l`."""
        model = self.find_widget(f"theta_{l}").model()
        rows, columns = range(model.rowCount()), range(model.columnCount())
        return np.array([[model.index(r, c).data(Qt.ItemDataRole.EditRole) for c in columns] for r in rows])

    def click(self, widget, point=None):
        QTest.mouseClick(widget, LEFT_BUTTON, NO_MODIFIER, _to_integer_point(point) or widget.rect().center())
        self.process_events()

    def click_button(self, text):
        """Click the first visible, enabled button whose text or accessible name equals `text`."""
        buttons = [b for b in self.window.findChildren(QAbstractButton) if b.isVisible() and b.isEnabled()]
        self.click(next(b for b in buttons if text in (b.text(), b.accessibleName())))

    def select_tab(self, title):
        for bar in self.window.findChildren(QTabBar):
            for k in range(bar.count()):
                if bar.tabText(k) == title:
                    return self.click(bar, bar.tabRect(k).center())
        raise LookupError(title)

    def press_keys(self, *shortcuts):
        for shortcut in shortcuts:
            target = QApplication.activePopupWidget() or QApplication.focusWidget() or self.window
            combination = QKeySequence(shortcut)[0]
            QTest.keyClick(target, combination.key(), combination.keyboardModifiers())
            self.process_events()

    def enter_text(self, text):
        """Type `text` into the focused widget, then press Return."""
        for character in text:
            target = QApplication.focusWidget()
            if character.isascii():
                QTest.keyClicks(target, character)
            else:
                QTest.sendKeyEvent(QTest.KeyAction.Click, target, Qt.Key.Key_unknown, character, NO_MODIFIER)
        self.press_keys("Return")

    def fill_field(self, name, text):
        self.click(self.find_widget(name))
        self.press_keys("Ctrl+A", "Backspace")
        self.enter_text(str(text))

    def select_option(self, combo_box, text):
        combo_box = self.find_widget(combo_box) if isinstance(combo_box, str) else combo_box
        assert combo_box.isVisible()
        assert combo_box.findText(text) >= 0, [combo_box.itemText(k) for k in range(combo_box.count())]
        combo_box.showPopup()
        combo_box.view().setCurrentIndex(combo_box.model().index(combo_box.findText(text), 0))
        QTest.keyClick(combo_box.view(), Qt.Key.Key_Return)
        self.process_events()
        if not QApplication.activeModalWidget():
            self.focus_window()

    def click_cell(self, name, row, column):
        table = self.find_widget(name)
        index = table.model().index(row, column)
        table.scrollTo(index)
        self.click(table.viewport(), table.visualRect(index).center())

    def enter_theta(self, l, rows):
        self.click_cell(f"theta_{l}", 0, 0)
        for value in np.ravel(rows):
            self.enter_text(str(value))

    def click_element(self, target):
        """Click `target`, a `Unit` or `Weight`, on the canvas."""
        self.click(self.canvas, self.canvas.get_target_position(target))

    def click_hit_region(self, view, predicate):
        """Click the centre of the first hit region of `view` that satisfies `predicate`."""
        view.repaint()
        x, y, w, h = next(region for region in view.hit_regions if predicate(region)).rect
        self.click(view, view.to_widget_point(x + w / 2, y + h / 2))

    def drag_mouse(self, widget, *points):
        QTest.mousePress(widget, LEFT_BUTTON, NO_MODIFIER, _to_integer_point(points[0]))
        for point in points[1:]:
            QTest.mouseMove(widget, _to_integer_point(point))
        QTest.mouseRelease(widget, LEFT_BUTTON, NO_MODIFIER, _to_integer_point(points[-1]))
        self.process_events()

    def scroll_wheel(self, widget, step_count, point=None):
        position = QPointF(_to_integer_point(point) or widget.rect().center())
        angle_delta, button, phase = (
            QPoint(0, 120 * step_count),
            Qt.MouseButton.NoButton,
            Qt.ScrollPhase.NoScrollPhase,
        )
        QApplication.sendEvent(
            widget,
            QWheelEvent(
                position,
                widget.mapToGlobal(position),
                QPoint(),
                angle_delta,
                button,
                NO_MODIFIER,
                phase,
                False,
            ),
        )
        self.process_events()

    def click_menu(self, *path):
        """Click the menu bar items in `path`, such as "File", "Presets", "Logic gates", "AND"."""
        bar, path = self.window.menuBar(), self.expand_menu_path(path)
        self.click(bar, bar.actionGeometry(_find_menu_action(bar, path[0])).center())
        self._click_menu_path(path[1:])

    def expand_menu_path(self, path):
        """Insert the submenu into a `path` of "View" and a pane's command."""
        submenus = {_(spec.menu_text): _(spec.submenu) for spec in PANELS if spec.submenu}
        is_pane_command = len(path) == 2 and path[0] == _("&View").replace("&", "") and path[1] in submenus
        return (path[0], submenus[path[1]], path[1]) if is_pane_command else path

    def click_context_menu(self, target, *path):
        """Open the context menu of `target`, a `Unit` or `Weight`, and click the items in `path`."""
        point = _to_integer_point(self.canvas.get_target_position(target))
        event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, self.canvas.mapToGlobal(point))
        QApplication.sendEvent(self.canvas, event)
        self._click_menu_path(path)

    def _click_menu_path(self, path):
        for text in path:
            menu = QApplication.activePopupWidget()
            assert isinstance(menu, QMenu)
            self.click(menu, menu.actionGeometry(_find_menu_action(menu, text)).center())
            self.wait_until(lambda menu=menu: QApplication.activePopupWidget() is not menu)
        if not QApplication.activeModalWidget():
            self.focus_window()

    def mock_file_dialogs(self, *paths):
        """Patch the native file dialogs, which tests cannot click, to return `paths`."""
        names = [str(path) for path in paths]
        self.monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *a: (names, ""))
        self.monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *a: names[0])
        for dialog in ("getOpenFileName", "getSaveFileName"):
            self.monkeypatch.setattr(QFileDialog, dialog, lambda *a: (names[0], ""))

    def answer_dialogs(self, button_text, action):
        """Call `action` and click `button_text` in each message box it opens. Return the boxes' texts."""
        messages, poll_timer = [], QTimer(interval=5)

        def answer_active_dialog():
            if isinstance(box := QApplication.activeModalWidget(), QMessageBox):
                messages.append(box.text())
                QTest.mouseClick(next(b for b in box.buttons() if b.text() == button_text), LEFT_BUTTON)

        poll_timer.timeout.connect(answer_active_dialog)
        poll_timer.start()
        action()
        poll_timer.stop()
        return messages

    def train_to_completion(self, timeout_seconds=30):
        """Train at maximum speed and wait up to `timeout_seconds` for the run to end."""
        self.find_widget("speed").setFocus()
        self.press_keys("End", "Ctrl+T")
        self.wait_until(lambda: not self.session.training.is_running, timeout_seconds)

    def close_window(self):
        for state in self.document.get_unsaved_states():
            state.origin.is_disposable = True
            state.deck.saved_slides[id(state)] = state.deck.slides
        self.window.close()

    def delete_window(self):
        self.process_events()
        shiboken6.delete(self.window)


def _to_integer_point(point):
    if isinstance(point, tuple):
        point = QPointF(*point)
    return point.toPoint() if isinstance(point, QPointF) else point


def _find_menu_action(menu, text):
    actions_by_text = {action.text().replace("&", "").split("\t")[0]: action for action in menu.actions()}
    return actions_by_text[text]
