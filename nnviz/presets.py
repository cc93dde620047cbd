"""The built-in projects."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nnviz.datasets.dataset import Dataset, GeneratorConfig, enumerate_bit_rows
from nnviz.datasets.preprocessing import Column
from nnviz.datasets.synthetic import generate_dataset
from nnviz.i18n import N_, _
from nnviz.nn.architecture import Architecture
from nnviz.nn.layer_syntax import parse_layers
from nnviz.nn.layers import Convolution, Dense, Window
from nnviz.nn.network import Network
from nnviz.nn.parameters import Weight, pack_matrices
from nnviz.nn.settings import Settings
from nnviz.project.layer_editing import get_input_shape
from nnviz.project.project import Project
from nnviz.validation import check_choice

AND, OR, NAND, NOR, NOT = [-30, 20, 20], [-10, 20, 20], [30, -20, -20], [10, -20, -20], [10, -20]
GATES_GROUP, SMALL_NETWORKS_GROUP, POINTS_GROUP, IMAGES_GROUP = (
    N_("Logic gates"),
    N_("Small networks"),
    N_("Points in the plane"),
    N_("Images"),
)


class Preset(NamedTuple):
    group: str
    title: str
    create_project: Callable[[], Project]


def create_truth_table(*outputs: str, names: Sequence[str] = ()) -> Dataset:
    """Return a truth table. Each of `outputs` is a column of bits, such as "0001" for AND."""
    Y = np.array([[float(bit) for bit in column] for column in outputs]).T
    data = Dataset.from_arrays(enumerate_bit_rows(len(Y).bit_length() - 1), Y)
    return replace(data, outputs=tuple(map(Column, names))) if names else data


def _create_gate_preset(title: str, thetas: list[Any], *outputs: str, names: Sequence[str] = ()) -> Preset:
    return Preset(
        GATES_GROUP, title, lambda: Project(Network(thetas), create_truth_table(*outputs, names=names))
    )


def _create_untrained_project(
    data: Dataset, hidden: Sequence[int], functions: dict[str, str], **overrides: Any
) -> Project:
    settings = Settings(**overrides)
    sizes = [data.preprocessor.input_count, *hidden, len(data.outputs)]
    return Project(Network.zeros(sizes, **functions).reinitialize_weights(settings), data, settings)


def _create_points_preset(
    title: str,
    shape: str,
    point_count: int,
    noise: float,
    hidden: Sequence[int],
    functions: dict[str, str],
    **settings: Any,
) -> Preset:
    generator_config = GeneratorConfig(shape, point_count, noise, seed=0)
    return Preset(
        POINTS_GROUP,
        title,
        lambda: _create_untrained_project(
            generate_dataset(generator_config, 0.25), hidden, functions, **settings
        ),
    )


def _create_mazur_project() -> Project:
    """Return Matt Mazur's “A Step by Step Backpropagation Example”, with locked biases."""
    thetas = [[[0.35, 0.15, 0.2], [0.35, 0.25, 0.3]], [[0.6, 0.4, 0.45], [0.6, 0.5, 0.55]]]
    data = Dataset.from_arrays(np.array([[0.05, 0.1]]), np.array([[0.01, 0.99]]), "values")
    locks = frozenset(Weight(l, j, 0) for l in (1, 2) for j in (1, 2))
    return Project(Network(thetas, cost="squared"), data, Settings(alpha=0.5), locks=locks)


def _create_course_project() -> Project:
    """Return a 3-3-1 network. No input is 0 or 1, so none can be mistaken for a bias unit."""
    rows = np.array([
        [0.5, -1.5, 2, 1], [-0.5, 2, 0.5, 0], [1.5, 0.5, -2, 0], [-2, -0.5, 1.5, 1],
        [2, 1.5, 0.5, 0], [-1.5, -0.5, -2, 0], [1.5, -2, 0.5, 1], [-0.5, 0.5, 2, 1],
    ])  # fmt: skip
    return _create_untrained_project(Dataset.from_arrays(rows[:, :3], rows[:, 3:]), [3], {})


def _create_digits_project() -> Project:
    from nnviz.datasets.mnist import load_digits

    return _create_untrained_project(
        load_digits().with_test_split(0.2),
        [25],
        {},
        alpha=2.0,
        batch_size=25,
        iterations=30,
        precision="single",
    )


def _create_convolutional_digits_project() -> Project:
    from nnviz.datasets.mnist import load_upright_digits

    data = load_upright_digits().with_test_split(0.2)
    layers = (*parse_layers("conv:8x5,relu,maxpool:2,conv:16x3,relu,maxpool:2"), Dense(10, "softmax"))
    network = Network.from_architecture(
        Architecture(get_input_shape(data), layers, default_activation="relu")
    )
    settings = Settings("adam", 0.01, batch_size=32, iterations=12, precision="single", init="he", decay=0.3)
    return Project(network.reinitialize_weights(settings), data, settings)


def _create_edge_filter_project() -> Project:
    """Return one 3×3 convolution that copies its image. Its target is the map of the vertical edges."""
    from nnviz.datasets.edges import create_edge_dataset

    data, layer = create_edge_dataset(), Convolution(1, Window.create_square(3), "linear")
    architecture = Architecture(get_input_shape(data), (layer,), "squared", "relu")
    network = Network.from_architecture(architecture, [[[0, 0, 0, 0, 0, 1, 0, 0, 0, 0]]])
    return Project(network, data, Settings("adam", 0.05, iterations=400))


def _load_trained_weights(project: Project, file_name: str) -> Project:
    from nnviz.datasets.mnist import load_trained_matrices

    return project.with_trained_weights(pack_matrices(load_trained_matrices(file_name)))


_ADDER_OUTPUT_NAMES = ("sum", "carry")
_TANH = {"activation": "tanh"}
PRESETS = {
    "and": _create_gate_preset(N_("AND"), [[AND]], "0001"),
    "or": _create_gate_preset(N_("OR"), [[OR]], "0111"),
    "not": _create_gate_preset(N_("NOT"), [[NOT]], "10"),
    "nand": _create_gate_preset(N_("NAND"), [[NAND]], "1110"),
    "nor": _create_gate_preset(N_("NOR"), [[NOR]], "1000"),
    "xor": _create_gate_preset(N_("XOR by hand"), [[OR, NAND], [AND]], "0110"),
    "xnor": _create_gate_preset(N_("XNOR by hand"), [[AND, NOR], [OR]], "1001"),
    "xnor-learn": Preset(
        GATES_GROUP,
        N_("XNOR, to be learned"),
        lambda: _create_untrained_project(create_truth_table("1001"), [2], {}),
    ),
    "half-adder": _create_gate_preset(
        N_("Half adder"),
        [[OR, AND], [[-10, 20, -20], [-10, 0, 20]]],
        "0110",
        "0001",
        names=_ADDER_OUTPUT_NAMES,
    ),
    "full-adder": _create_gate_preset(
        N_("Full adder"),  # hidden unit k is active when at least k inputs are 1
        [[[-10, 20, 20, 20], [-30, 20, 20, 20], [-50, 20, 20, 20]], [[-10, 20, -20, 20], [-10, 0, 20, 0]]],
        "01101001",
        "00010111",
        names=_ADDER_OUTPUT_NAMES,
    ),
    "neuron": Preset(
        SMALL_NETWORKS_GROUP,
        N_("One neuron"),
        lambda: Project(Network([[[-1.5, 1, 1, 1]]]), create_truth_table("00010111")),
    ),
    "course-3-3-1": Preset(
        SMALL_NETWORKS_GROUP,
        N_("The course’s 3-3-1"),
        _create_course_project,
    ),
    "mazur": Preset(SMALL_NETWORKS_GROUP, N_("Mazur’s worked example"), _create_mazur_project),
    "encoder-8-3-8": Preset(
        SMALL_NETWORKS_GROUP,
        N_("8-3-8 encoder"),
        lambda: _create_untrained_project(
            Dataset.from_class_indices(np.eye(8), np.arange(8), tuple("12345678")), [3], {}, alpha=2.0
        ),
    ),
    "blobs": _create_points_preset(N_("Two blobs"), "blobs", 200, 0.05, [2], {}, iterations=1000),
    "circle": _create_points_preset(N_("Circle"), "circle", 300, 0.02, [6], {}, alpha=3.0, iterations=2000),
    "quadrants": _create_points_preset(N_("Quadrants"), "quadrants", 300, 0.02, [6], _TANH, iterations=2000),
    "moons": _create_points_preset(
        N_("Moons"), "moons", 300, 0.05, [6], _TANH, optimizer="momentum", alpha=0.5, iterations=1000
    ),
    "spiral": _create_points_preset(
        N_("Spiral"),
        "spiral",
        500,
        0.02,
        [8, 8],
        _TANH,
        optimizer="adam",
        alpha=0.02,
        batch_size=50,
        iterations=1000,
    ),
    "four-classes": _create_points_preset(
        N_("Four classes"), "four-classes", 240, 0.05, [4], {}, iterations=1500
    ),
    "wave": _create_points_preset(
        N_("Wave (regression)"),
        "wave",
        200,
        0.05,
        [8],
        {"activation": "tanh", "output": "linear"},
        optimizer="adam",
        alpha=0.03,
        iterations=1500,
    ),
    "deep": _create_points_preset(
        N_("Vanishing gradients"), "circle", 300, 0.02, [8] * 7, {}, init="xavier", alpha=0.1, iterations=600
    )._replace(group=N_("Deep networks")),
    "digits": Preset(IMAGES_GROUP, N_("Handwritten digits"), _create_digits_project),
    "digits-trained": Preset(
        IMAGES_GROUP,
        N_("Handwritten digits, trained"),
        lambda: _load_trained_weights(_create_digits_project(), "trained.npz"),
    ),
    "edge-filter": Preset(IMAGES_GROUP, N_("Edge filter, by hand"), _create_edge_filter_project),
    "digits-cnn": Preset(IMAGES_GROUP, N_("Digits with convolutions"), _create_convolutional_digits_project),
    "digits-cnn-trained": Preset(
        IMAGES_GROUP,
        N_("Digits with convolutions, trained"),
        lambda: _load_trained_weights(_create_convolutional_digits_project(), "trained_cnn.npz"),
    ),
}


def load_preset(name: str) -> Project:
    """Return the project of preset `name`. Its title is in English; `get_display_title` translates it."""
    check_choice(_("preset"), name, list(PRESETS))
    return replace(PRESETS[name].create_project(), title=PRESETS[name].title)


def get_display_title(project: Project) -> str:
    """Return the title of `project`, translated only if it is a preset's title."""
    is_preset_title = any(project.title == entry.title for entry in PRESETS.values())
    return _(project.title) if is_preset_title else project.title or _("Untitled")
