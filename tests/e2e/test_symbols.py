from PySide6.QtWidgets import QApplication

from nnviz.figures.shapes import Math, flatten_shapes
from nnviz.lessons.goals import evaluate_conditions
from nnviz.nn.parameters import Weight
from tests.support.window import get_view_texts


def test_symbols_switch_labels_edges_and_layers(app):
    driver = app("xnor")
    driver.click_menu("View", "Symbols on the diagram")
    formulas = {
        shape[:2]: shape.markup for shape in flatten_shapes(driver.canvas.shapes) if type(shape) is Math
    }
    labels = driver.canvas.diagram_layout.labels
    assert len(labels) == 9
    assert formulas[labels[Weight(1, 2, 1)]] == "Θ_{21}^{(1)}"
    assert formulas[labels[Weight(2, 1, 0)]] == "Θ_{10}^{(2)}"
    assert any(text.startswith("layer 2") for text in get_view_texts(driver.canvas))
    assert evaluate_conditions({"symbols": True}, driver.session.lesson_controller._create_goal_context())
    driver.click_menu("Edit", "Copy the diagram")
    assert b"layer 2" in QApplication.clipboard().mimeData().data("image/svg+xml").data()
    driver.press_keys("Ctrl+Shift+Y")
    assert "−30" in get_view_texts(driver.canvas)
