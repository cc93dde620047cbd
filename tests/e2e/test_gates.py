"""Building logic gates by menu, by dragging decision lines, by expression and by truth table."""

import numpy as np
from numpy.testing import assert_array_equal
from PySide6.QtWidgets import QApplication

import nnviz
from nnviz.figures.neuron_lines import DragHandle
from nnviz.figures.shapes import Text, flatten_shapes
from nnviz.logic.parser import parse_expression
from nnviz.nn.parameters import Unit
from nnviz.project.project import Project
from tests.support.cases import REFERENCE


def get_canvas_texts(driver):
    return {shape.text for shape in flatten_shapes(driver.canvas.shapes) if isinstance(shape, Text)}


def predict_truth_table(driver):
    return (driver.project.network.predict(driver.project.data.values) >= 0.5).astype(int).T.tolist()


def open_zeroed_network(app):
    driver = app()
    driver.click_menu("Network", "Set all weights to 0")
    return driver


def test_context_menu_gates_build_xnor(app):
    driver = open_zeroed_network(app)
    assert {"undecided", "twins"} <= get_canvas_texts(driver)
    driver.click_context_menu(Unit(2, 1), "Make it AND")
    driver.click_context_menu(Unit(2, 2), "Make it NOR")
    driver.click_context_menu(Unit(3, 1), "Make it OR")
    assert driver.project.network == nnviz.Network(REFERENCE["xnor"]["Theta"])
    assert {"AND", "NOR", "XNOR"} <= get_canvas_texts(driver)
    driver.click_context_menu(Unit(2, 2), "Make it NOT", "x₂")
    assert "¬x₂" in get_canvas_texts(driver)


def test_dragging_decision_lines_builds_xnor(app):
    driver = open_zeroed_network(app)
    driver.click_context_menu(Unit(3, 1), "Make it OR")
    view = driver.find_widget("boundary")

    def drag_handle(handle, x, y):
        left, top, w, h = next(
            region.rect for region in reversed(view.hit_regions) if region.target == handle
        )
        driver.drag_mouse(view, (left + w / 2, top + h / 2), view.axes.to_page_point(x, y))

    for j, line_point, direction_point in ((1, (0.75, 0.75), (1.2, 1.2)), (2, (0.25, 0.25), (-0.2, -0.2))):
        for _repeat in range(2):
            drag_handle(DragHandle(j, is_rotation=False), *line_point)
            drag_handle(DragHandle(j, is_rotation=True), *direction_point)
    assert predict_truth_table(driver) == [[1, 0, 0, 1]]
    assert {"AND", "NOR", "XNOR"} <= get_canvas_texts(driver)


def test_gate_labels_update_after_training(app):
    driver = app("xnor-learn")
    assert "XNOR" not in get_canvas_texts(driver)
    driver.train_to_completion()
    assert "XNOR" in get_canvas_texts(driver)


def test_expression_dialog_builds_network_or_sets_target(app):
    driver = app()
    driver.press_keys("Ctrl+E")
    driver.wait_until(QApplication.activeModalWidget)
    dialog = QApplication.activeModalWidget()
    dialog.activateWindow()
    driver.process_events()
    driver.enter_text("a AND ) b")
    assert dialog.expression_field.selectedText() == ")"
    driver.press_keys("Ctrl+A")
    driver.enter_text("(a AND b) OR NOT c, a ^ c")
    driver.wait_for_jobs()
    assert predict_truth_table(driver) == [[1, 0, 1, 0, 1, 0, 1, 1], [0, 1, 0, 1, 1, 0, 1, 0]]

    driver = app()
    driver.select_option("target", "Expression…")
    QApplication.activeModalWidget().expression_field.setText("p & !q")
    driver.click_button("Use as the target")
    assert driver.project.data.targets.ravel().tolist() == [0, 0, 1, 0]
    assert driver.project.network == nnviz.load("xnor").network


def test_truth_table_toggles_targets_and_gains_columns(app):
    driver = app("and")
    driver.click_cell("examples", 0, 2)
    assert driver.project.data.targets.ravel().tolist() == [1, 0, 0, 1]
    assert driver.find_widget("target").currentText() == "XNOR"
    for unit in (Unit(1, 1), Unit(2, 1)):
        driver.click_context_menu(unit, "Add a unit to this layer")
    assert (driver.project.data.values.shape, driver.project.data.targets.shape) == ((8, 3), (8, 2))
    assert_array_equal(driver.read_theta(1)[0], [-30, 20, 20, 0])


def test_adding_input_preserves_selected_example(app):
    driver = app()
    driver.click_cell("examples", 2, 0)
    driver.click_context_menu(Unit(1, 1), "Add a unit to this layer")
    assert driver.session.selection.trace.get_activations(1)[:, 0].tolist() == [1, 0, 0]
    driver.press_keys("Ctrl+Z")
    assert driver.session.selection.trace.get_activations(1)[:, 0].tolist() == [1, 0]


def test_truth_table_shows_z_and_a_columns(app):
    driver = app()
    driver.click_button("z, a")
    model = driver.find_widget("examples").model()
    assert [model.index(r, 2).data() for r in range(4)] == ["-30", "-10", "-10", "10"]
    assert float(model.index(3, 3).data()) == round(1 / (1 + np.exp(-10)), 6)


def test_inseparable_four_input_target_shows_banner(app):
    data = parse_expression("a & b | c & d")
    driver = app(Project(nnviz.Network.random([4, 1]), data))
    driver.wait_until(lambda: "no weights can work" in driver.banner_text)
    driver.select_option("target", "AND")
    assert driver.banner_text == ""
