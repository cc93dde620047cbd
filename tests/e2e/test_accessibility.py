"""Accessible names and keyboard-only operation."""

from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSlider,
    QApplication,
    QComboBox,
    QLineEdit,
    QScrollBar,
    QTableView,
    QWidget,
)

from nnviz.nn.parameters import Weight


def test_every_control_has_accessible_name_and_tab_focus(app):
    driver = app("moons")
    driver.click_button("More settings")
    driver.click_button("Step forward")
    control_types = (QAbstractButton, QComboBox, QLineEdit, QAbstractSlider, QTableView)
    widgets = [w for w in driver.window.findChildren(QWidget) if w.isVisible() and w.isEnabled()]
    controls = {w for w in widgets if isinstance(w, control_types) and not isinstance(w, QScrollBar)}
    controls -= {w for w in controls if isinstance(w.parent(), QTableView)}
    assert [w for w in controls if not w.accessibleName()] == []
    focused_widgets = set()
    for _ in range(2 * len(controls)):
        driver.press_keys("Tab")
        focused_widgets.add(QApplication.focusWidget())
    assert controls | {driver.canvas} <= focused_widgets


def test_arrow_keys_navigate_diagram_and_edit_weights(app):
    driver = app()
    driver.press_keys("Down", "Down", "Right")
    assert driver.session.selection.element == Weight(1, 2, 2)
    driver.press_keys("Shift+Up", "Right", "Right")
    assert driver.read_theta(1)[1, 2] == -19
    driver.enter_text("5")
    assert driver.read_theta(2)[0, 2] == 5


def test_keyboard_draws_digit_and_paints_point(app):
    driver = app("digits-trained")
    driver.find_widget("drawing_pad").setFocus()
    driver.press_keys(*["Up"] * 8, *["Shift+Down"] * 16, "Left")
    assert driver.find_widget("reading").text() == "read as 1"
    driver = app("blobs")
    driver.select_option("brush", "Paint 1")
    driver.find_widget("boundary").setFocus()
    driver.press_keys("Right", "Return")
    assert len(driver.project.data) == 201
