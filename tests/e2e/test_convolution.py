"""Convolutional networks in the window."""

import numpy as np
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import nnviz
from nnviz.export.context import ExportContext
from nnviz.export.registry import EXPORTS
from nnviz.figures.layers.focus import Operation
from nnviz.nn.layer_syntax import format_layers
from nnviz.nn.parameters import Unit, Weight
from nnviz.nn.step_kinds import StepKind
from nnviz.project.layer_editing import with_hidden_layers
from nnviz.ui.panel_registry import PANELS
from tests.figures.test_layer_diagram import create_project
from tests.support.window import get_view_texts


def test_typed_kernel_matches_the_target_and_is_undoable(app):
    driver = app("edge-filter")
    assert "Copies the image" in get_view_texts(driver.canvas)
    driver.click_cell("theta_1", 0, 1)
    for value in [1, 0, -1] * 3:
        driver.enter_text(str(value))
    assert driver.read_theta(1).tolist() == [[0, *[1, 0, -1] * 3]]
    assert {"Finds vertical edges", "✓ The output matches"} <= set(get_view_texts(driver.canvas))
    assert driver.J == 0
    driver.press_keys("Up", "Ctrl+L")
    assert driver.project.locks == {Weight(1, 1, 6)}
    driver.press_keys("Ctrl+Z", "Ctrl+Z")
    assert driver.read_theta(1)[0, 9] == 0


def test_kernel_is_pasted_and_edited_on_the_diagram(app):
    driver = app("edge-filter")
    QApplication.clipboard().setText("[1 2 3; 4 5 6; 7 8 9]")
    driver.click_cell("theta_1", 0, 5)
    driver.press_keys("Ctrl+V")
    driver.click_element(Weight(1, 1, 2))
    driver.enter_text("-7")
    assert driver.project.network.weights.tolist() == [0, 1, -7, 3, 4, 5, 6, 7, 8, 9]


def test_typing_continues_from_the_kernels_to_batch_normalization(app):
    driver = app(create_project())
    driver.click_cell("theta_1", 3, 18)
    for text in "567":
        driver.enter_text(text)
    network = driver.project.network
    assert [network.theta[1][3, 18], *network.theta[3][0]] == [5, 6, 7]


def test_pointer_and_keys_move_the_window(app):
    driver = app("edge-filter")
    QTest.mouseMove(driver.canvas, driver.canvas.get_target_position(Unit(2, 40)).toPoint())
    assert "Map 1 of a⁽²⁾, row 3, column 4" in get_view_texts(driver.canvas)
    driver.click_element(Unit(2, 40))
    driver.press_keys("Right", "Down")
    assert "Map 1 of a⁽²⁾, row 4, column 5" in get_view_texts(driver.canvas)
    driver.press_keys("Space")
    driver.wait_until(lambda: driver.session.selection.element.j > 60)
    driver.press_keys("Space")
    assert not driver.canvas.layer_view.is_sliding


def test_layer_is_inserted_with_its_formula_and_invalid_sizes_are_explained(app):
    driver = app(with_hidden_layers(create_project(), []))
    original = driver.project
    driver.press_keys("Ctrl+I")
    driver.find_widget("layer_size").setValue(20)
    assert "does not fit" in driver.find_widget("layer_error").text()
    driver.find_widget("layer_size").setValue(5)
    assert "⌊(9 + 2·1 − 5)/1⌋ + 1 = 7" in driver.find_widget("layer_formula").text()
    assert driver.find_widget("layer_result").text().split() == ["3×9×12", "→", "8×7×10", "608", "parameters"]
    driver.click_button("Insert")
    assert format_layers(driver.project.network.layers[:-1]) == "conv:8x5:pad=1,relu"
    driver.focus_window()
    driver.click_hit_region(driver.canvas, lambda region: region.tooltip == "Change this layer…")
    driver.click_button("Remove this layer")
    assert driver.project.network.layers == original.network.layers


def test_kernel_size_can_change_while_the_maps_keep_theirs(app):
    driver = app(create_project("conv:2x5:pad=2"))
    driver.click_cell("theta_1", 1, 70)
    driver.click_hit_region(driver.canvas, lambda region: region.tooltip == "Change this layer…")
    driver.find_widget("layer_size").setValue(3)
    driver.find_widget("layer_padding").setValue(1)
    driver.click_button("Apply")
    assert driver.read_theta(1).shape == (2, 28)
    assert driver.session.selection.element is None
    assert not driver.document.state.weight_change.any()


def test_every_step_is_drawn_from_the_training_pass(app):
    driver = app(create_project())
    stepper, operations = driver.session.stepper, set()
    for _ in stepper.step_sequence.example_keys:
        driver.press_keys("]")
        driver.canvas.repaint()
        assert driver.session.scene_model.scene.trace.is_training
        operations.add(driver.canvas.layer_view.detail.operation)
    assert stepper.step.step_key.kind is StepKind.ACCUMULATION
    assert operations == set(Operation)


def test_perturbation_flips_the_answer_in_every_layer(app):
    driver = app("digits-cnn-trained")
    selection = driver.session.selection
    answer, pixels = selection.trace.h.argmax(), driver.project.data.values[selection.example_row]
    driver.click_menu("View", "Saliency and perturbation")
    driver.click_button("Flip")
    driver.wait_until(lambda: selection.probe is not None)
    assert selection.trace.h.argmax() != answer
    assert 0 < np.abs(selection.probe - pixels).max() < 0.5
    driver.find_widget("perturbation").setValue(0)
    assert selection.probe is None


@pytest.mark.parametrize("layers", ["conv:2x3,batchnorm,maxpool:2", "dropout:0.2,dense:4"])
def test_every_offered_pane_paints(app, layers):
    driver = app(create_project(layers))
    driver.click_element(Weight(2, 1, 1))
    disabled_names = {spec.name for spec in PANELS if not spec.supports_network(driver.project)}
    assert disabled_names == {"neuron", "chain", "graph", "batch", "glossary", "homework"}
    assert not any(driver.session.actions[name].isEnabled() for name in disabled_names)
    for spec in PANELS:
        driver.session.view_options.show_pane(spec.name)
        driver.process_events()
        driver.window.grab()


def test_scene_with_a_training_run_is_saved_and_exported(app, tmp_path):
    driver, path = app(create_project().with_settings(iterations=3, alpha=0.01)), tmp_path / "scenes.nnviz"
    driver.train_to_completion()
    driver.press_keys("]", "]")
    driver.session.slide_controller.add_slide("Convolution", frozenset({"weights", "step", "gradients"}))
    driver.mock_file_dialogs(path)
    driver.press_keys("Ctrl+S")
    driver.wait_for_jobs()
    project = nnviz.load(path)
    assert len(project.slides[0].history.checkpoints[-1].gradient_rms) == len(project.network.theta)
    assert EXPORTS["slides"].render_bytes(ExportContext(project), ".pdf").startswith(b"%PDF")
