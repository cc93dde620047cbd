"""The panes for the chain rule, the computation graph and the batch matrices."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from nnviz.export.context import ExportContext
from nnviz.export.registry import write_export
from nnviz.figures.shapes import Math, Text
from nnviz.figures.typesetting import measure_text_width, typeset_formula
from nnviz.nn.parameters import Weight
from nnviz.presets import load_preset
from nnviz.project.editing import with_functions
from nnviz.project.slides import Slide
from tests.support.viewers import run_program


def get_figure_text(view):
    return " | ".join(shape[2] for shape in view.shapes if isinstance(shape, Math | Text))


def list_label_bounds(view):
    for shape in view.shapes:
        if isinstance(shape, Math | Text):
            is_math = isinstance(shape, Math)
            width = (
                typeset_formula(shape.markup, shape.size).width
                if is_math
                else measure_text_width(shape.text, shape.size)
            )
            left = shape.x - shape.align * width
            yield left, left + width, shape


def test_chain_rule_follows_weight_nudge_and_path_without_editing(app):
    driver = app("mazur")
    project = driver.project
    driver.click_menu("View", "Chain rule")
    view = driver.find_widget("chain_figure")
    assert view.width() >= 600 and not driver.canvas.isVisible()
    assert "= 0.0004386" in get_figure_text(view) and "Path 2" in get_figure_text(view)
    view.setFocus()
    driver.press_keys("Down")
    assert driver.session.view_options.derivation.path_index == 1
    driver.click_hit_region(view, lambda region: region.target == 0)
    assert driver.session.view_options.derivation.path_index == 0

    driver.click_cell("theta_2", 0, 1)
    assert "= 0.08217" in get_figure_text(view) and "Path 2" not in get_figure_text(view)
    driver.find_widget("nudge").setFocus()
    driver.press_keys("Left")
    assert "0.08217 × 0.01 = 0.0008217" in get_figure_text(view) and "+0.00593" in get_figure_text(view)
    driver.click_button("Nudge")
    driver.wait_until(lambda: "+0.00593" not in get_figure_text(view))
    driver.wait_until(lambda: "+0.00593" in get_figure_text(view))
    assert driver.project is project
    driver.click_button("Close this pane")
    assert driver.canvas.isVisible()


def test_figures_draw_with_overflowing_weights(app):
    project = with_functions(load_preset("xnor"), activation="relu", output="linear", cost="squared")
    driver = app(project.with_weights(np.full(9, 1e300)))
    for title, name in (
        ("Chain rule", "chain"),
        ("Computation graph", "graph"),
        ("Batch as matrices", "batch"),
    ):
        driver.click_menu("View", title)
        view = driver.find_widget(f"{name}_figure")
        view.repaint()
        assert "10^{300}" in get_figure_text(view)


def test_computation_graph_shows_values_and_gradients_of_selected_neuron(app):
    driver = app("mazur")
    driver.click_menu("View", "Computation graph")
    view = driver.find_widget("graph_figure")
    driver.select_option("graph_unit", "Neuron a₁⁽³⁾")
    assert {"1.106", "0.7514", "0.7414", "0.1385", "0.08217"} <= set(get_figure_text(view).split(" | "))
    driver.click_hit_region(view, lambda region: region.target == Weight(2, 1, 2))
    assert driver.session.selection.element == Weight(2, 1, 2)


def test_copied_batch_code_computes_gradient_of_window(app):
    driver = app("xnor-learn")
    driver.click_menu("View", "Batch as matrices")
    driver.fill_field("lambda", 2)
    driver.click_button("Copy the code")
    data, theta = driver.project.data, driver.project.network.theta
    namespace = {"X": data.get_inputs(), "Y": data.Y, "Theta1": theta[1], "Theta2": theta[2], "lam": 2}
    exec(QApplication.clipboard().text(), namespace)
    assert np.append(namespace["D1"], namespace["D2"]) == pytest.approx(driver.document.evaluation.D)
    driver.select_option("code_language", "Octave")
    view = driver.find_widget("batch_figure")
    assert "4×2 ← 4×3, 3×2 | Z2 = A1 * Theta1';" in get_figure_text(view)
    view.setFocus()
    driver.press_keys("Up")
    assert "The column of ones is the bias unit." in get_figure_text(view)


@pytest.mark.parametrize(
    ("title", "name"),
    [("Chain rule", "chain"), ("Computation graph", "graph"), ("Batch as matrices", "batch")],
)
def test_labels_fit_and_do_not_overlap(app, title, name):
    driver = app()
    driver.click_menu("View", title)
    view = driver.find_widget(f"{name}_figure")
    for preset in ("not", "xnor", "full-adder", "encoder-8-3-8", "spiral", "wave", "digits-trained"):
        driver.document.open_project(load_preset(preset))
        driver.wait_for_jobs()
        bounds = list(list_label_bounds(view))
        assert all(left >= 0 and right <= view.width() / view.scale for left, right, _shape in bounds), preset
        for (left, right, shape), (other_left, other_right, other) in combinations(bounds, 2):
            has_common_row = abs(shape.y - other.y) < 0.4 * (shape.size + other.size)
            assert not (has_common_row and min(right, other_right) - max(left, other_left) > 1), (
                preset,
                shape,
                other,
            )


@pytest.mark.parametrize(
    ("title", "expected"),
    [("Chain rule", "Path 2"), ("Computation graph", "0.2413"), ("Batch as matrices", "Theta1.T")],
)
def test_figure_is_exported_from_file_menu(app, tmp_path, title, expected):
    driver, path = app("mazur"), tmp_path / "figure.svg"
    driver.mock_file_dialogs(path)
    driver.click_menu("File", "Export", f"{title}…")
    driver.wait_for_jobs()
    assert expected in path.read_text(encoding="utf-8")


def test_slides_show_derivation_panes_with_selected_weight(qapp, tmp_path):
    project, path = load_preset("mazur"), tmp_path / "slides.pdf"
    slides = [
        Slide(name, project, frozenset({name}), element=Weight(2, 1, 1))
        for name in ("chain", "graph", "batch")
    ]
    write_export(ExportContext(replace(project, slides=tuple(slides))), path, "slides")
    pages = run_program("pdftotext", path, "-").split("\f")
    assert "Path 1" in pages[0] and "Path 2" not in pages[0]
    assert "0.1868" in pages[1] and "Theta1.T" in pages[2]
