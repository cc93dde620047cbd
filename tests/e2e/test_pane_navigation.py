"""Maximizing panes, and moving between them by keyboard."""

from PySide6.QtWidgets import QApplication

WIDGET_NAMES = ("examples", "boundary", "network_canvas", "step_card", "theta_1", "cost_plot")


def get_visible_names(driver):
    return [name for name in WIDGET_NAMES if driver.find_widget(name).isVisible()]


def get_sizes(driver):
    return [driver.find_widget(name).size() for name in WIDGET_NAMES]


def test_button_maximizes_each_card_and_restores_sizes(app):
    driver = app()
    initial_sizes = get_sizes(driver)
    for card, name in zip(driver.window.workspace.cards, ("examples", "boundary", "theta_1", "cost_plot")):
        driver.click(card.maximize_button)
        assert get_visible_names(driver) == [name]
        assert card.width() > 1300 and card.height() > 620
        driver.click_button("Restore the panes")
        assert get_sizes(driver) == initial_sizes


def test_f6_visits_every_visible_pane_and_f11_maximizes_it(app):
    driver = app()
    for expected_names in (
        ["step_card"],
        ["theta_1"],
        ["cost_plot"],
        ["examples"],
        ["boundary"],
        ["network_canvas", "step_card"],
    ):
        driver.press_keys("F6", "F11")
        assert get_visible_names(driver) == expected_names
        driver.press_keys("Esc")
        assert get_visible_names(driver) == list(WIDGET_NAMES)
    driver.press_keys("Shift+F6")
    assert QApplication.focusWidget() is driver.find_widget("boundary")


def test_f6_maximizes_next_tab_and_errors_stay_visible(app):
    driver = app("moons")
    driver.press_keys("Shift+F6", "F11", "F6")
    assert driver.session.view_options.maximized_pane == "hidden"
    driver.fill_field("alpha", -1)
    assert "above 0" in driver.banner_text


def test_layout_is_restored_when_maximized_pane_is_unavailable_or_another_is_requested(app):
    driver = app()
    driver.press_keys("Shift+F6", "F11")
    driver.click_menu("File", "Presets", "Logic gates", "Full adder")
    assert driver.canvas.isVisible() and driver.session.view_options.maximized_pane is None
    driver.press_keys("F11")
    driver.click_menu("View", "Landscape of J")
    assert driver.session.view_options.maximized_pane is None
