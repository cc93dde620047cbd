"""The space that the subject gets, and the size of the step card's contents."""

import pytest

from nnviz.figures.shapes import Math
from nnviz.presets import POINTS_GROUP, PRESETS
from nnviz.ui.actions import opening
from nnviz.ui.panels.lesson.prose import FormulaLabel
from tests.e2e.test_lessons import start_lesson


def get_formula_shapes(driver):
    return [shape for shape in driver.find_widget("step_card").shapes if isinstance(shape, Math)]


def test_decision_boundary_is_400_pixels_wide_on_every_plane_preset(app):
    driver = app()
    for name in (name for name, preset in PRESETS.items() if preset.group == POINTS_GROUP):
        opening.open_preset(driver.document, name)
        driver.wait_for_jobs()
        assert driver.find_widget("boundary").axes.rect.w >= 400, name
    driver.click_button("More settings")
    assert driver.find_widget("boundary").axes.rect.w >= 400


def test_lesson_1_has_large_map_and_only_its_own_settings(app):
    driver = app()
    start_lesson(driver, 1)
    assert driver.find_widget("boundary").axes.rect.w >= 400
    assert driver.find_widget("cost_plot").isVisible()
    names = ("x₁²", "x₂²", "x₁x₂", "degree", "data_size", "alpha", "lambda")
    assert [name for name in names if driver.find_widget(name).isVisible()] == ["x₁²", "x₂²"]
    assert driver.find_widget("optimizer") is None and not driver.session.actions["more"].isEnabled()
    driver.window.resize(1920, 1050)
    driver.process_events()
    labels = [label for label in driver.find_widget("lesson").findChildren(FormulaLabel) if label.isVisible()]
    assert {label.scale for label in labels} == {1.3}
    driver.click_button("Leave")
    assert driver.find_widget("alpha").isVisible() and not driver.find_widget("x₁²").isVisible()


def test_empty_cost_plot_gives_its_space_to_weights(app):
    driver = app("xnor-learn")
    empty_height = driver.find_widget("cost_plot").height()
    driver.click_button("Update")
    assert driver.find_widget("cost_plot").height() > 2 * empty_height


@pytest.mark.parametrize("size", [(1366, 740), (1920, 1050)])
def test_3_by_4_matrices_are_not_abbreviated(app, size):
    driver = app("course-3-3-1", size=size)
    driver.click_button("Update")
    texts = [shape.markup for shape in get_formula_shapes(driver)]
    assert sum("3×4" in text for text in texts) == 3
    assert not {"⋯", "⋮"} & set(texts)


def test_long_sum_wraps_at_legible_size(app):
    driver = app("four-classes")
    assert min(shape.size for shape in get_formula_shapes(driver)) >= 13


def test_maximized_tables_are_magnified_and_remain_editable(app):
    driver = app()
    table, examples = driver.find_widget("theta_1"), driver.find_widget("examples")
    initial_height = table.rowHeight(0)
    driver.click(driver.window.workspace.cards[2].maximize_button)
    assert table.rowHeight(0) >= 2 * initial_height
    assert not table.horizontalScrollBar().isVisible() and not table.verticalScrollBar().isVisible()
    driver.click_cell("theta_1", 1, 2)
    driver.enter_text("7")
    assert driver.project.network.theta[1][1, 2] == 7
    driver.click_button("Restore the panes")
    assert table.rowHeight(0) == initial_height
    driver.click(driver.window.workspace.cards[0].maximize_button)
    assert examples.rowHeight(0) >= 2 * initial_height and not examples.verticalScrollBar().isVisible()


def test_examples_table_shows_five_rows_above_large_map(app):
    table = app("spiral").find_widget("examples")
    assert round(table.viewport().height() / table.rowHeight(0)) >= 5
