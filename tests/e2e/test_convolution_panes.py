"""The panes, exports and scenes of a convolutional network."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtGui import QEnterEvent
from PySide6.QtWidgets import QApplication

import nnviz
from nnviz.analysis.optimizer_race import compute_optimizer_paths
from nnviz.datasets import drawing
from nnviz.errors import InputError
from nnviz.export import images, pane_figures, slides
from nnviz.export.context import ExportContext
from nnviz.export.registry import EXPORTS
from nnviz.figures.layers.focus import select_detail
from nnviz.figures.shapes import Circle, Rect, Text
from nnviz.figures.typesetting import measure_text_width
from nnviz.io.project_file import save_project
from nnviz.nn.layer_syntax import parse_layers
from nnviz.nn.parameters import Unit, Weight
from nnviz.project.layer_editing import with_hidden_layers
from nnviz.project.perturbation import Perturbation
from nnviz.project.slides import Slide
from nnviz.steps.step import Matrix
from nnviz.ui.actions.exporting import _create_export_context
from tests.figures.test_layer_diagram import create_project


def create_child_context(session):
    """Return the context as the child process receives it."""
    return pickle.loads(pickle.dumps(replace(_create_export_context(session), step=None)))


@pytest.mark.parametrize("selected_unit", [None, Unit(2, 7)])
def test_selected_weight_has_one_pixel_and_channel_in_card_diagram_and_export(app, selected_unit):
    driver = app(create_project())
    session, weight = driver.session, Weight(1, 3, 14)
    for element in (selected_unit, weight):
        session.selection.set_element(element)
        driver.process_events()
    for hover in (Unit(2, 2), None):
        session.selection.set_hover(hover)
        driver.process_events()
    unit, step = driver.canvas.layer_view.detail.unit, session.scene_model.explanation
    map_size = np.prod(driver.project.network.architecture.shapes[1][1:])
    assert step.unit == unit
    assert not selected_unit or unit == Unit(2, 2 * map_size + 7)
    kernel = [item for item in step.lines[0] if isinstance(item, Matrix)][1]
    assert weight in [kernel.target(*position) for position in np.ndindex(kernel.values.shape)]
    scene, _layout = images.compute_diagram_layout(create_child_context(session))
    assert select_detail(scene, weight).unit == unit


def test_exported_step_has_the_displayed_dropout_mask(app):
    driver = app(with_hidden_layers(nnviz.load("moons"), parse_layers("dense:16,batchnorm,dropout:0.5")))
    stepper = driver.session.stepper
    stepper.jump_to_step(2 * len(stepper.step_sequence.example_keys) + 5)
    activations = create_child_context(driver.session).trace.get_activations(4)
    assert (activations == 0).any()
    assert np.array_equal(activations, stepper.trace.get_activations(4))


def test_scene_and_export_keep_the_perturbation(app, tmp_path):
    driver = app("digits-cnn-trained")
    driver.session.view_options.show_pane("saliency")
    driver.process_events()
    original_png = EXPORTS["saliency"].render_bytes(_create_export_context(driver.session), ".png")
    driver.find_widget("perturbation").setValue(40)
    probe = driver.session.selection.probe
    assert EXPORTS["saliency"].render_bytes(_create_export_context(driver.session), ".png") != original_png
    driver.session.slide_controller.add_slide("Attack", frozenset({"saliency"}))
    save_project(driver.document.state.stored_project, tmp_path / "deck.nnviz")

    driver = app(nnviz.load(tmp_path / "deck.nnviz"))
    driver.session.slide_controller.show_slide(0)
    driver.process_events()
    assert driver.find_widget("perturbation").value() == 40
    assert np.array_equal(driver.session.selection.probe, probe)
    driver.find_widget("perturbation").setValue(0)
    assert driver.session.selection.probe is None


def test_slide_shows_the_saliency_pane(qapp):
    project = nnviz.load("digits-cnn-trained")
    slide = Slide("", project, frozenset({"saliency"}), perturbation=Perturbation(40, None))
    context = slides._create_slide_context(slide, ExportContext(project))
    assert context.perturbation == slide.perturbation
    assert len(list(slides._iter_pane_figures(slide.panes, slide, context))) == 1


def test_kernel_figure_fits_a_slide(qapp):
    assert 100 < pane_figures.build_kernel_figure(ExportContext(nnviz.load("digits-cnn"))).height < 400


def test_saliency_export_refuses_a_table(qapp):
    with pytest.raises(InputError, match="needs images"):
        EXPORTS["saliency"].render_bytes(ExportContext(nnviz.load("moons")), ".png")


def test_normalization_of_a_vector_lists_units(app):
    driver = app(with_hidden_layers(nnviz.load("moons"), parse_layers("dense:3,batchnorm")))
    assert driver.find_widget("theta_2").get_header_text(1, is_horizontal=False) == "unit 2"


def test_lock_icon_does_not_cover_the_minus_sign(app):
    weight = Weight(1, 1, 1)
    project = replace(
        nnviz.load("edge-filter").with_weight_values({weight: -1.348}), locks=frozenset({weight})
    )
    shapes = list(app(project).find_widget("theta_1").build_cell_shapes(0, 1, Rect(0, 0, 48, 22)))
    text, icon = (next(shape for shape in shapes if isinstance(shape, kind)) for kind in (Text, Circle))
    assert text.text == "−1.35"
    assert text.x - measure_text_width(text.text, text.size) / 2 > icon.x + 4


def test_drawing_has_no_resampling_residues():
    row = drawing.convert_image_to_row(np.tri(90, k=4) - np.tri(90, k=-4), nnviz.load("digits-cnn").data)
    assert row[row > 0].min() > 1e-4


def test_selecting_an_image_starts_no_animation(app):
    stepper = app("edge-filter").session.stepper
    stepper.select_example(1)
    assert stepper.pulse_fraction is None


def test_entering_the_pad_prepares_the_conversion(app):
    driver = app("edge-filter")
    drawing._get_cached_statistics.cache_clear()
    QApplication.sendEvent(driver.find_widget("drawing_pad"), QEnterEvent(QPointF(), QPointF(), QPointF()))
    driver.wait_until(lambda: drawing._get_cached_statistics.cache_info().currsize == 1)
    assert driver.session.selection.probe is None


def test_every_optimizer_descends_a_sharply_curved_surface():
    paths = compute_optimizer_paths(nnviz.load("edge-filter"), (Weight(1, 1, 1), Weight(1, 1, 0)), 30)
    assert [len(path.costs) for path in paths] == [31] * 5
    assert all(path.costs[-1] < path.costs[0] for path in paths)
