"""Random sequences of UI actions. NNVIZ_ACTIONS sets the action count and NNVIZ_SEED the first seed."""

import os
import random
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QCheckBox, QDialog, QPushButton, QSlider, QTabBar, QToolButton

from nnviz.export.registry import EXPORTS
from nnviz.figures.plot import Plot
from nnviz.lessons.schema import load_builtin_lessons
from nnviz.nn.layer_syntax import parse_layers
from nnviz.nn.mistakes import MISTAKES
from nnviz.nn.parameters import Unit, count_weights, get_weight_at
from nnviz.presets import PRESETS, load_preset
from nnviz.project.layer_editing import with_hidden_layers
from nnviz.ui.actions import edits, exporting, opening
from nnviz.ui.actions.layers import show_layer_dialog
from nnviz.ui.dialogs.layer import LayerDialog
from nnviz.ui.panels.diagram.context_menu import create_context_menu
from nnviz.ui.widgets.controls import KeyedComboBox, NumberField
from nnviz.ui.widgets.shape_view import FigureView
from nnviz.ui.widgets.table import ShapeTable

ACTION_COUNT, SEED = int(os.environ.get("NNVIZ_ACTIONS", 500)), int(os.environ.get("NNVIZ_SEED", 0))
ACTIONS_PER_WINDOW = 250
NUMBER_INPUTS = ["0", "1", "2", "3", "−7", "0,5", "20", "1e-3", "1e6", "-1e30", "1e300", "", "ten"]
KEYS = [
    "Up",
    "Down",
    "Left",
    "Right",
    "Shift+Up",
    "Return",
    "Esc",
    "Tab",
    "Del",
    "Ctrl+C",
    "Ctrl+V",
    "5",
    "End",
    "Space",
]


class RandomActionRunner:
    def __init__(self, driver, seed, directory):
        self.driver, self.rng, self.directory = driver, random.Random(seed), directory
        self.session, self.choose_random = driver.session, self.rng.choice

    def find_random_widget(self, widget_type):
        candidates = [
            w for w in self.driver.window.findChildren(widget_type) if w.isVisible() and w.isEnabled()
        ]
        return self.choose_random(candidates) if candidates else None

    def get_random_point(self, widget):
        return QPoint(
            self.rng.randint(1, max(1, widget.width())), self.rng.randint(1, max(1, widget.height()))
        )

    def run_any_action(self):
        name = self.choose_random([name for name in self.session.actions if name not in ("quit", "open")])
        self.driver.mock_file_dialogs(self.directory / "saved.nnviz")
        self.session.actions[name].trigger()

    def run_frequent_action(self):
        self.session.actions[
            self.choose_random(["train", "undo", "redo", "step_forward", "step_forward", "step_back"])
        ].trigger()

    def click_button(self):
        widget = self.find_random_widget(self.choose_random([QToolButton, QToolButton, QCheckBox]))
        if widget and not (isinstance(widget, QToolButton) and widget.menu()):
            self.driver.mock_file_dialogs(self.directory / "table.csv")
            widget.click()

    def select_option(self):
        if (box := self.find_random_widget(KeyedComboBox)) and box.count():
            box.setCurrentIndex(self.rng.randrange(box.count()))

    def enter_number(self):
        if field := self.find_random_widget(NumberField):
            field.setText(self.choose_random(NUMBER_INPUTS))
            QTest.keyClick(field, Qt.Key.Key_Return)

    def move_slider(self):
        if slider := self.find_random_widget(QSlider):
            slider.setValue(self.rng.randint(0, slider.maximum()))

    def select_tab(self):
        if bar := self.find_random_widget(QTabBar):
            bar.setCurrentIndex(self.rng.randrange(bar.count()))

    def click_or_drag(self):
        if widget := self.find_random_widget(self.choose_random([FigureView, FigureView, ShapeTable, Plot])):
            widget = widget if isinstance(widget, FigureView) else widget.viewport()
            points = [self.get_random_point(widget) for _ in range(self.choose_random([1, 1, 3]))]
            QTest.mouseMove(widget, points[0])
            self.driver.drag_mouse(widget, *points)

    def scroll_canvas(self):
        self.driver.scroll_wheel(
            self.driver.canvas, self.choose_random([-2, 1, 3]), self.get_random_point(self.driver.canvas)
        )

    def press_key(self):
        self.driver.press_keys(self.choose_random(KEYS))

    def select_element(self):
        sizes = self.session.document.project.network.sizes
        weight = get_weight_at(self.rng.randrange(count_weights(sizes)), sizes)
        self.driver.click_element(
            self.choose_random([weight, Unit(weight.l + 1, weight.j), Unit(weight.l, weight.i)])
        )

    def run_context_action(self):
        menu = create_context_menu(self.session, self.driver.canvas)
        self.choose_random(menu.actions()).trigger()
        menu.deleteLater()

    def edit_weight_cell(self):
        if (table := self.driver.find_widget(f"theta_{self.rng.randint(1, 3)}")) and table.isVisible():
            model = table.model()
            index = model.index(self.rng.randrange(model.rowCount()), self.rng.randrange(model.columnCount()))
            model.setData(index, self.choose_random(NUMBER_INPUTS))

    def edit_layer(self):
        L, is_new = self.driver.project.network.L, self.rng.random() < 0.6
        show_layer_dialog(self.session, self.driver.window, self.rng.randint(2, L), is_new=is_new)
        dialog = self.driver.window.findChildren(LayerDialog)[-1]
        if dialog.type_combo.isEnabled():
            dialog.type_combo.setCurrentIndex(self.rng.randrange(dialog.type_combo.count()))
        if (field := self.choose_random(list(dialog.fields.values()))).isEnabled():
            field.setValue(self.choose_random([1, 2, 3, 5, 30]))
        self.choose_random([b for b in dialog.findChildren(QPushButton) if b.isVisible()]).click()

    def point_at_canvas(self):
        QTest.mouseMove(self.driver.canvas, self.get_random_point(self.driver.canvas))

    def run_event_loop(self):
        QTest.qWait(self.choose_random([17, 17, 40, 150]))

    def open_preset(self):
        name = self.choose_random(list(PRESETS))
        if not self.driver.project.network.architecture.is_dense and self.rng.random() < 0.7:
            return  # most presets are dense, and would end the coverage of the layer diagram
        if not name.startswith("digits") or self.rng.random() < 0.3:
            opening.open_preset(self.session.document, name)

    def set_mistakes(self):
        edits.set_mistakes(
            self.session.document,
            frozenset(self.rng.sample(list(MISTAKES), self.choose_random([0, 0, 1, 2]))),
        )

    def run_rare_action(self):
        session, window = self.session, self.driver.window
        kind = self.choose_random(["theme", "language", "lesson", "import", "reopen", "export", "size"])
        if kind in ("theme", "language"):
            window.apply_preference(
                kind, self.choose_random(["light", "dark"] if kind == "theme" else ["en", "zh_CN"])
            )
        elif kind == "lesson":
            session.lesson_controller.start_lesson(self.choose_random(list(load_builtin_lessons())))
        elif kind == "export":
            export_name = self.choose_random(list(EXPORTS))
            self.driver.mock_file_dialogs(
                self.directory / f"out{self.choose_random(EXPORTS[export_name].suffixes)}"
            )
            exporting.export_file(session, window, export_name)
        elif kind == "size":
            window.resize(self.rng.randint(700, 1500), self.rng.randint(450, 900))
        else:
            opening.open_files(
                session, window, [self.directory / ("table.csv" if kind == "import" else "saved.nnviz")]
            )
        if kind in ("lesson", "import"):
            latest_jobs = session.jobs.running_jobs[-1:]
            self.driver.wait_until(lambda: not set(latest_jobs) & set(session.jobs.running_jobs))

    def run_random_action(self):
        weights = {
            self.run_any_action: 10,
            self.run_frequent_action: 14,
            self.click_button: 8,
            self.select_option: 8,
            self.enter_number: 5,
            self.move_slider: 3,
            self.select_tab: 3,
            self.click_or_drag: 12,
            self.scroll_canvas: 2,
            self.press_key: 8,
            self.select_element: 6,
            self.run_context_action: 3,
            self.edit_weight_cell: 6,
            self.edit_layer: 1 if self.driver.project.network.architecture.is_dense else 5,
            self.point_at_canvas: 2,
            self.run_event_loop: 5,
            self.open_preset: 3,
            self.set_mistakes: 1,
            self.run_rare_action: 1,
        }
        (action,) = self.rng.choices(list(weights), list(weights.values()))
        action()
        self.driver.process_events()
        for dialog in self.driver.window.findChildren(QDialog):
            if dialog.isVisible():
                dialog.accept()
        if popup := QApplication.activePopupWidget():
            popup.close()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        for job in self.session.jobs.running_jobs[:-3]:
            self.session.jobs.cancel_job(job)


def compute_reference_cost(thetas, project):
    """Return J for `thetas` in vectorized numpy, independently of nnviz's propagation code."""
    functions, data, settings = project.network.architecture, project.data, project.settings
    a, Y = data.get_inputs(data.train_rows), data.Y[data.train_rows]
    g = {
        "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
        "tanh": np.tanh,
        "relu": lambda z: z.clip(0),
        "linear": lambda z: z,
    }
    for theta, layer in zip(thetas, project.network.layers):
        z = a @ theta[:, 1:].T + theta[:, 0]
        a = g.get(layer.activation, np.positive)(z)  # softmax is computed below
    log_softmax = (
        z := z - z.max(axis=1, keepdims=True) * (functions.output == "softmax")
    ) - np.logaddexp.reduce(z, axis=1, keepdims=True)
    if functions.loss == "squared":
        costs = (
            (np.exp(log_softmax) if functions.output == "softmax" else g[functions.output](z)) - Y
        ) ** 2 / 2
    else:
        costs = (
            -Y * log_softmax
            if functions.output == "softmax"
            else Y * np.logaddexp(0, -z) + (1 - Y) * np.logaddexp(0, z)
        )
    penalty_sum = sum(
        (abs(t[:, 1:]) if settings.penalty == "l1" else t[:, 1:] ** 2 / 2).sum() for t in thetas
    )
    return (costs.sum() + (settings.lam and settings.lam * penalty_sum)) / len(Y)


def compute_layered_cost(project):
    """Return J from a fresh forward pass. tests/nn/test_layer_types.py checks that pass against PyTorch."""
    with np.errstate(all="ignore"):
        return project.create_objective().compute_cost()


def assert_displayed_cost_matches_reference(driver):
    session, project = driver.session, driver.project
    if (
        session.training.is_running
        or not driver.document.evaluation
        or not driver.find_widget("cost_value").isVisible()
    ):
        return
    if not project.network.architecture.is_dense:
        if abs(project.network.weights).max() < 1e3:
            assert pytest.approx(compute_layered_cost(project), rel=1e-4, abs=1e-6) == driver.J
        return
    thetas = list(project.network.theta.values())
    if (
        session.view_options.quantity == "Θ"
        and len(project.network.weights) < 300
        and driver.find_widget("theta_1")
        and driver.find_widget("theta_1").isVisible()
    ):
        thetas = [driver.read_theta(l) for l in range(1, project.network.L)]
    with np.errstate(all="ignore"):
        J = compute_reference_cost(thetas, project)
    # With weights such as 1e30, rounding makes J depend on summation order, so skip the comparison.
    if np.isfinite(J) and abs(project.network.weights).max() < 1e9:
        assert pytest.approx(J, rel=1e-4, abs=1e-6) == driver.J


def create_layered_project():
    """Return a small network with every type of layer, on 200 of the column-major digits."""
    project = load_preset("digits")
    data = replace(
        project.data,
        values=project.data.values[::25],
        targets=project.data.targets[::25],
        test=np.arange(200) % 5 == 0,
    )
    layers = parse_layers("conv:4x3:pad=1,batchnorm,maxpool:2,conv:3x3,avgpool:2,dropout:0.2,dense:8")
    return with_hidden_layers(replace(project, data=data).with_settings(alpha=0.1), layers)


@pytest.mark.parametrize("seed", range(SEED, SEED + ACTION_COUNT // ACTIONS_PER_WINDOW))
def test_random_actions_keep_cost_correct_and_are_undoable(app, tmp_path, seed):
    rows = [f"{k % 7},{k * k % 11},{'abc'[k % 3]},{'no' if k % 7 < 3 else 'yes'}" for k in range(40)]
    (tmp_path / "table.csv").write_text("\n".join(["u,v,kind,label", *rows]))
    driver = app(("xnor", create_layered_project(), "xnor", "edge-filter")[seed % 4])
    initial_state, runner = driver.document.state, RandomActionRunner(driver, seed, tmp_path)
    for _ in range(ACTIONS_PER_WINDOW):
        runner.run_random_action()
        assert_displayed_cost_matches_reference(driver)
    driver.session.jobs.close()
    undo = driver.session.actions["undo"]
    while undo.isEnabled():
        undo.trigger()
    assert driver.document.state is initial_state
    assert_displayed_cost_matches_reference(driver)
