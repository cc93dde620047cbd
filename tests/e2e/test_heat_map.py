from dataclasses import replace

import nnviz
from nnviz.nn.parameters import Weight
from nnviz.notation.number_format import format_compact_number
from tests.support.window import get_view_texts


def test_wide_theta_zooms_to_numbers_and_opens_its_table(app):
    driver = app(replace(nnviz.load("xnor"), network=nnviz.Network.random([2, 60, 4, 1])))
    heat_map, table = driver.find_widget("heat_map_2"), driver.find_widget("theta_2")
    assert heat_map.isVisible() and not table.isVisible()
    assert not driver.find_widget("heat_map_1").isVisible()
    x, y, w, h = heat_map.viewport.get_cell_rect(2, 40)
    driver.click(heat_map, (x + w / 2, y + h / 2))
    assert driver.session.selection.element == Weight(2, 3, 40)
    assert table.isVisible()
    driver.scroll_wheel(heat_map, 8, (x + w / 2, y + h / 2))
    assert format_compact_number(driver.project.network[Weight(2, 3, 40)]) in get_view_texts(heat_map)
    driver.press_keys("Right")
    driver.enter_text("7.5")
    assert driver.project.network[Weight(2, 3, 41)] == 7.5
    driver.scroll_wheel(heat_map, -20)
    assert heat_map.viewport.columns == range(61)
