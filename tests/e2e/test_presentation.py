"""Presentation mode, driven by the keyboard alone."""

from nnviz.lessons.markup import localize_text
from nnviz.lessons.schema import load_builtin_lessons
from nnviz.nn.parameters import Weight
from nnviz.presets import load_preset
from nnviz.ui.actions import opening
from tests.e2e.test_lessons import LESSON_SOLVERS, complete_goals, get_lesson_text
from tests.support.keyboard_driver import KeyboardDriver


def list_visible_widgets(driver):
    names = ("network_canvas", "step_card", "boundary", "examples", "theta_1", "cost_plot", "alpha")
    return [name for name in names if (widget := driver.find_widget(name)) and widget.isVisible()]


def test_presentation_magnifies_selected_panes_and_page_keys_step(app):
    driver = app(driver_class=KeyboardDriver)
    window_widgets = list_visible_widgets(driver)
    driver.start_presentation((1920, 1080))
    assert driver.window.presentation.view.magnification >= 1.8
    assert list_visible_widgets(driver) == ["network_canvas", "step_card", "boundary"]
    driver.press_keys("PgDown", "PgDown", "PgDown", "PgUp")
    assert driver.session.stepper.step.step_key.kind == "bias"
    driver.click_menu("Panes", "Map")
    driver.click_menu("Panes", "Weights")
    driver.click_menu("View", "Theme", "Dark")
    driver.press_keys("Esc")
    assert not driver.window.presentation and list_visible_widgets(driver) == window_widgets
    driver.start_presentation((1366, 768))
    assert list_visible_widgets(driver) == ["network_canvas", "step_card", "theta_1"]


def test_page_keys_change_slides_and_slides_stay_editable(app):
    driver = app(driver_class=KeyboardDriver)
    driver.session.slide_controller.add_slide("<i>One</i>", frozenset({"examples"}))
    opening.open_preset(driver.document, "and")
    driver.session.slide_controller.add_slide("Two", frozenset({"map", "step"}))
    driver.start_presentation((1366, 768))
    caption_label = driver.window.presentation.caption_label
    driver.press_keys("PgDown")
    assert caption_label.text() == "<i>One</i>" and list_visible_widgets(driver) == [
        "network_canvas",
        "examples",
    ]
    driver.click_element(Weight(1, 1, 0))
    driver.enter_text("7")
    assert driver.project.network[Weight(1, 1, 0)] == 7
    driver.press_keys("PgDown", "]")
    assert caption_label.text() == "Two" and driver.session.stepper.cursor is not None
    driver.press_keys("PgUp")
    assert driver.project == load_preset("xnor") and driver.session.stepper.cursor is None


def test_lessons_1_to_11_complete_in_presentation_by_keyboard(app):
    driver, lessons = app(driver_class=KeyboardDriver), list(load_builtin_lessons().values())
    driver.start_presentation((1366, 768))
    driver.click_menu("Lessons", f"1. {localize_text(lessons[0].title)}")
    for lesson, solver in zip(lessons[:11], LESSON_SOLVERS):
        driver.wait_for_jobs()
        assert localize_text(lesson.title) in get_lesson_text(driver)
        assert driver.window.presentation.view.magnification >= 1.2
        complete_goals(driver, solver)
        assert "Finished" in get_lesson_text(driver) and driver.window.presentation
        driver.press_keys("F7", "Space")
    driver.wait_for_jobs()


def test_outline_follows_focus_in_presentation(app):
    driver = app(driver_class=KeyboardDriver)
    driver.start_presentation((1366, 768))
    map_card = driver.window.workspace.cards[1]
    driver.press_keys("Shift+F6")
    assert map_card.property("current")
    driver.press_keys("Tab")
    assert map_card.property("current") == map_card.isAncestorOf(driver.window.workspace.focusWidget())
    driver.press_until("Tab", driver.canvas.hasFocus)
    assert not map_card.property("current")


def test_presented_map_is_large_and_vertically_centered(app):
    driver = app(driver_class=KeyboardDriver)
    driver.start_presentation((1366, 768))
    view = driver.find_widget("boundary")
    _x, y, side, _height = view.axes.rect
    assert side * driver.window.presentation.view.magnification >= 440
    assert abs(y + side / 2 - view.height() / 2) <= 10


def test_examples_footer_is_not_clipped(app):
    driver = app("course-3-3-1", driver_class=KeyboardDriver)
    driver.start_presentation((1366, 768))
    for title in ("Examples", "Weights"):
        driver.click_menu("Panes", title)
    pane = driver.find_widget("examples").parentWidget()
    for widget in (*pane.row_buttons, pane.score_label):
        assert widget.isVisible() and widget.width() >= widget.sizeHint().width()
