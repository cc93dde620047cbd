"""The layer diagram's numbers, against plain loops over the displayed grids."""

from dataclasses import replace

import numpy as np
import pytest

from nnviz.analysis.kernels import describe_kernel
from nnviz.analysis.saliency import compute_saliency, get_epsilon
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.image_shape import ImageShape
from nnviz.errors import InputError
from nnviz.export.context import ExportContext
from nnviz.export.registry import EXPORTS
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.layers.arithmetic import build_detail_terms
from nnviz.figures.layers.equation import Grid
from nnviz.figures.layers.focus import Detail, Operation, list_positions
from nnviz.figures.network_figure import compute_layout, compute_page_scale, draw_network
from nnviz.figures.shapes import Rect, flatten_shapes
from nnviz.figures.theme import LIGHT
from nnviz.nn.parameters import Unit
from nnviz.presets import load_preset
from nnviz.project.layer_editing import get_input_shape
from nnviz.project.project import Project
from nnviz.steps.sequence import StepSequence
from nnviz.steps.step import Trace
from nnviz.steps.windows import compute_receptive_field
from tests.figures.test_labels import find_overlapping_texts
from tests.support.layered import create_network

LAYERS = "conv:4x3x2:stride=2:pad=1,tanh,maxpool:2:stride=1,batchnorm,avgpool:2:pad=1,dropout:0.3,dense:5"


def create_project(layers=LAYERS, column_major=False):
    shape = ImageShape(3, 9, 12, column_major)
    rows = np.random.default_rng(0).random((6, shape.value_count))
    data = replace(Dataset.from_class_indices(rows, np.arange(6) % 3, tuple("abc")), image_shape=shape)
    return Project(create_network(get_input_shape(data), layers), data)


def get_grids(scene, unit, operation=Operation.FORWARD):
    terms = build_detail_terms(scene, Detail(unit, operation), Rect(0, 0, 2000, 100))
    return [term.values for term in terms if isinstance(term, Grid)]


@pytest.fixture(params=[False, True], ids=["row-major", "column-major"])
def scene(request, qapp):
    return Scene(Trace.from_row(create_project(column_major=request.param), 0), LIGHT)


def test_displayed_patches_times_kernels_equal_z(scene):
    for j in range(1, scene.project.network.sizes[1] + 1, 5):
        *factors, bias, z, a = get_grids(scene, Unit(2, j))
        total = sum((patch * kernel).sum() for patch, kernel in zip(factors[::2], factors[1::2])) + bias
        assert total == pytest.approx(z)
        assert np.tanh(total) == pytest.approx(a)


def test_displayed_windows_give_their_maximum_and_mean(scene):
    for l, reduce in ((3, np.nanmax), (5, np.nanmean)):
        for j in range(1, scene.project.network.sizes[l - 1] + 1, 3):
            window, result = get_grids(scene, Unit(l, j))
            assert reduce(window) == pytest.approx(result.item())
    window, delta, routed = get_grids(scene, Unit(3, 7), Operation.BACKWARD)
    assert routed.tolist() == np.where(window == window.max(), delta, 0).tolist()


def test_kernel_gradient_accumulates_patch_times_delta(scene):
    expected = 0
    for index in list_positions(scene.trace, 2, 1).tolist():
        patch, delta, partial_sum, total = get_grids(scene, Unit(2, index + 1), Operation.GRADIENT)
        expected = expected + patch * delta
        assert partial_sum == pytest.approx(expected)
    assert total == pytest.approx(expected)


def test_receptive_field_is_the_set_of_pixels_with_an_effect():
    network = create_project("conv:2x3:pad=1,tanh,avgpool:2,conv:2x2:stride=2,tanh").network
    baseline = network.propagate(np.zeros((1, network.sizes[0]))).z[4]
    changes = network.propagate(np.eye(network.sizes[0])).z[4] - baseline
    for index, change in enumerate(changes):
        region = compute_receptive_field(network.architecture, Unit(4, index + 1), 1).clip_to_shape(
            (3, 9, 12)
        )
        rows, columns = np.nonzero(abs(change.reshape(3, 9, 12)).max(axis=0) > 1e-12)
        assert (sorted(set(rows)), sorted(set(columns))) == tuple(map(list, region))


def test_every_unit_is_found_where_it_is_drawn(scene):
    for l, size in enumerate(scene.project.network.sizes, 1):
        for j in range(1, (size // 3 if l == 1 else size) + 1, 2):  # the colour channels share one picture
            layout = compute_layout(scene, 900, 430, Unit(l, j))
            assert layout.hit_test(*layout.get_unit_center(Unit(l, j))) == Unit(l, j)


def test_folded_map_is_shown_when_selected(qapp):
    scene = Scene(Trace.from_row(create_project("conv:200x3,maxpool:2"), 0), LIGHT)
    unit = Unit(2, scene.project.network.sizes[1])
    assert compute_layout(scene, 724, 434).get_unit_center(unit) is None
    assert compute_layout(scene, 724, 434, unit).get_unit_center(unit)


@pytest.mark.parametrize("name", ["edge-filter", "digits-cnn-trained", "all layers"])
def test_labels_do_not_overlap_at_any_step(qapp, name):
    project = create_project() if name == "all layers" else load_preset(name)
    sequence = StepSequence(project)
    for key in (None, *sequence.example_keys):
        scene, scale = Scene(sequence.get_trace(0), LIGHT, key), compute_page_scale(project, 700, 434)
        shapes = flatten_shapes(draw_network(scene, compute_layout(scene, 700 / scale, 434 / scale)))
        assert find_overlapping_texts([shape for shape in shapes if hasattr(shape, "align")]) == [], key


@pytest.mark.parametrize(("name", "suffix"), [("diagram", ".svg"), ("diagram", ".tex"), ("step", ".png")])
def test_layered_network_exports(qapp, name, suffix):
    content = EXPORTS[name].render_bytes(ExportContext(create_project()), suffix)
    assert (b"PNG" if suffix == ".png" else b"Batch norm") in content


def test_dense_explanation_is_refused_by_name():
    with pytest.raises(InputError, match="“Chain rule” explains dense layers only"):
        EXPORTS["chain"].render_bytes(ExportContext(create_project()), ".png")


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        ([[1, 0, -1], [2, 0, -2], [1, 0, -1]], "Finds vertical edges"),
        ([[0, 1, 0], [0, -1, 0], [0, 0, 0]], "Finds horizontal edges"),
        ([[0, 1, 2], [-1, 0, 1], [-2, -1, 0]], "Finds diagonal edges"),
        ([[0, 1, 0], [1, -4, 1], [0, 1, 0]], "Finds spots and outlines"),
        ([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], "Sharpens the image"),
        ([[1, 2, 1], [2, 4, 2], [1, 2, 1]], "Blurs the image"),
        ([[1, 0, 0], [0, 0, 0], [0, 0, 0]], "Shifts the image"),
    ],
)
def test_classic_kernels_are_named(kernel, expected):
    assert describe_kernel(np.array(kernel, float)) == expected


def test_saliency_matches_finite_differences_of_raw_pixels():
    project = create_project()
    preprocessor = replace(project.data.preprocessor, is_standardized=True).fit_columns(project.data.values)
    project = replace(project, data=replace(project.data, preprocessor=preprocessor))
    values = project.data.values[0]
    saliency, steps = compute_saliency(project, values, (0, 1)), 1e-6 * np.eye(len(values))
    upper, lower = (
        -np.log(
            project.network.predict(preprocessor.transform_rows(values + offsets))[:, saliency.class_index]
        )
        for offsets in (steps, -steps)
    )
    assert saliency.gradient == pytest.approx((upper - lower) / 2e-6, abs=1e-7)


def test_flip_step_is_the_first_that_changes_the_class():
    project = load_preset("digits-cnn-trained")
    saliency = compute_saliency(project, project.data.values[2000], (0, 1))
    step = saliency.find_flip_step()
    classes = project.network.predict(
        [saliency.compute_perturbed_values(get_epsilon(k)) for k in range(step + 1)]
    ).argmax(1)
    assert (classes == saliency.class_index).tolist() == [True] * step + [False]


def test_edge_filter_learns_the_vertical_edge_kernel():
    project = load_preset("edge-filter")
    trainer = project.create_trainer()
    list(trainer.run_passes(project.settings.iterations))
    assert trainer.objective.weights == pytest.approx([0, *[1, 0, -1] * 3], abs=0.01)
