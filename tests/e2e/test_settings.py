"""The groups of settings."""

import pytest
from PySide6.QtCore import QPoint

from nnviz.errors import InputError
from nnviz.lessons.schema import CONTROLS, parse_lesson
from nnviz.ui.panels.settings.specs import SETTING_GROUPS


def is_visible(driver, name):
    return driver.find_widget(name).isVisible()


def test_each_group_is_in_the_column_of_its_object(app):
    driver = app("moons")
    driver.click_button("More settings")
    for name, object_name in (
        ("data_noise", "boundary"),
        ("activation", "network_canvas"),
        ("optimizer", "cost_plot"),
    ):
        widget, object_widget = driver.find_widget(name), driver.find_widget(object_name)
        assert widget.visibleRegion().boundingRect() == widget.rect()
        assert 0 <= object_widget.mapFromGlobal(widget.mapToGlobal(QPoint())).x() < object_widget.width()


def test_settings_without_effect_are_hidden(app):
    driver = app("and")
    driver.click_button("More settings")
    assert not any(is_visible(driver, name) for name in ("activation", "penalty", "data_noise", "x₁²", "sin"))
    assert all(is_visible(driver, name) for name in ("alpha", "batch_size", "epsilon", "seed", "x₁x₂"))
    driver.fill_field("lambda", 1)
    driver.select_option("optimizer", "L-BFGS")
    driver.select_option("init", "zero start")
    driver.click_menu("Network", "Add a hidden layer")
    assert is_visible(driver, "activation") and is_visible(driver, "penalty")
    assert not any(is_visible(driver, name) for name in ("alpha", "batch_size", "epsilon", "seed"))


def test_lesson_schema_lists_every_setting():
    names = {setting.lesson_name or setting.name for group in SETTING_GROUPS for setting in group.settings}
    assert set(CONTROLS) == names | {"alpha", "lam"}


def test_lesson_with_unknown_control_is_rejected():
    text = 'title = "A"\ncontrols = ["lamda"]\nstart.preset = "and"\ngoals = [{text = "B", answer = 1}]'
    with pytest.raises(InputError, match=r"controls: .*lamda"):
        parse_lesson(text)
