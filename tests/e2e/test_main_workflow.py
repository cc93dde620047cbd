"""One complete session: edit weights, step, train, undo, save and reopen."""

import nnviz
from nnviz.nn.parameters import Weight
from tests.support.cases import XNOR
from tests.support.window import assert_displayed_cost_matches_oracle, get_correctness_marks


def test_xnor_can_be_built_stepped_trained_undone_and_saved(app, tmp_path):
    driver = app("or")
    driver.click_menu("Network", "Set all weights to 0")
    driver.select_option("target", "AND")
    assert get_correctness_marks(driver) == "✗✗✗✓"
    driver.enter_theta(1, ["−30", "2e1", "20,0"])
    assert get_correctness_marks(driver) == "✓✓✓✓"

    driver.select_option("target", "XNOR")
    assert "no weights can work" in driver.banner_text
    driver.click_button("Add a hidden layer")
    driver.click_menu("Network", "Set all weights to 0")
    driver.enter_theta(1, XNOR["Theta"][0])
    for i, value in enumerate(XNOR["Theta"][1][0]):
        driver.click_element(Weight(2, 1, i))
        driver.enter_text(str(value))
    assert (get_correctness_marks(driver), driver.banner_text) == ("✓✓✓✓", "")
    edited_project = driver.project
    assert edited_project.network == nnviz.Network(XNOR["Theta"])

    step_kinds = []
    while not step_kinds or step_kinds[-1] != "D":
        driver.click_button("Step forward")
        step_kinds.append(driver.session.stepper.step.step_key.kind)
    assert (
        " ".join(step_kinds) == 4 * "input bias z a bias z a cost output back drop delta Delta Delta " + "D"
    )
    driver.click_button("Step back")
    assert driver.session.stepper.step.step_key.kind == "Delta"

    driver.click_button("Randomize")
    randomized_project = driver.project
    driver.train_to_completion()
    assert get_correctness_marks(driver) == "✓✓✓✓"
    assert_displayed_cost_matches_oracle(driver)
    trained_project = driver.project
    assert trained_project.network == nnviz.train(randomized_project.network, XNOR["X"], XNOR["y"]).network

    driver.press_keys("Ctrl+Z")
    assert driver.project is randomized_project
    driver.press_keys("Ctrl+Z")
    assert driver.project is edited_project
    driver.press_keys("Ctrl+Y", "Ctrl+Y")
    driver.mock_file_dialogs(tmp_path / "mine.nnviz")
    driver.press_keys("Ctrl+S")
    assert not driver.window.isWindowModified()

    second_driver = app()
    second_driver.click_menu("File", "Open…")
    assert second_driver.project == trained_project
    assert second_driver.window.windowTitle().startswith("mine.nnviz")
