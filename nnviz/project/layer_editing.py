"""Edits to the list of layers of any network. Each keeps the weights and locks that still fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nnviz.datasets.dataset import Dataset
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.architecture import Architecture
from nnviz.nn.layers import Convolution, Dense, Layer, Shape
from nnviz.nn.network import Network
from nnviz.nn.parameters import Weight, split_layers
from nnviz.project.project import Project


def get_input_shape(data: Dataset) -> Shape:
    """Return the shape in which a network sees a row of `data`. A column-major image appears transposed."""
    shape, input_count = data.image_shape, data.preprocessor.input_count
    if not shape or shape.value_count != input_count:
        return (input_count,)
    return (shape.channels, shape.width, shape.height) if shape.column_major else shape.dimensions


def with_hidden_layers(project: Project, layers: Sequence[Layer]) -> Project:
    """Return `project` with a fresh network of the hidden `layers` and a dense output layer."""
    network = project.network
    output_layer = Dense(network.sizes[-1], network.architecture.output)
    return with_layers(project, [*layers, output_layer], [None] * (len(layers) + 1))


def insert_layer(project: Project, l: int, layer: Layer) -> Project:
    """Insert `layer` so that it becomes layer `l`, for l = 2 … L."""
    layers, sources = list(project.network.layers), list[int | None](range(1, project.network.L))
    layers.insert(l - 2, layer)
    sources.insert(l - 2, None)
    return with_layers(project, layers, sources)


def replace_layer(project: Project, l: int, layer: Layer) -> Project:
    layers = list(project.network.layers)
    layers[l - 2] = layer
    return with_layers(project, layers, range(1, project.network.L))


def delete_layer(project: Project, l: int) -> Project:
    layers, sources = list(project.network.layers), list(range(1, project.network.L))
    if not 1 < l < project.network.L:
        raise InputError(_("The inputs and outputs follow from the data. Change a hidden layer instead."))
    del layers[l - 2], sources[l - 2]
    return with_layers(project, layers, sources)


def with_layer_functions(project: Project, data: Dataset, **functions: Any) -> Project:
    """Return `project` with `data`, and another `activation`, `output` or `cost`.

    A single `activation` replaces each non-linear one in the hidden layers.
    """
    architecture = project.network.architecture
    activations = functions.get("activation", architecture.hidden_activations)
    if isinstance(activations, str):
        activations = [name if name == "linear" else activations for name in architecture.hidden_activations]
    names = [*activations, functions.get("output", architecture.output)]
    layers = [layer.with_activation(name) for layer, name in zip(architecture.layers, names)]
    if isinstance(layers[-1], Dense):
        layers[-1] = replace(layers[-1], unit_count=len(data.outputs))
    return with_layers(project, layers, range(1, project.network.L), data, functions.get("cost"))


def with_layers(
    project: Project,
    layers: Sequence[Layer],
    sources: Sequence[int | None],
    data: Dataset | None = None,
    loss: str | None = None,
) -> Project:
    """Rebuild `project` from `layers`. Θ⁽ˡ⁾ copies what fits from the old Θ numbered `sources[l − 1]`.

    All other weights are initialized as the project's settings say.
    """
    old, data = project.network, project.data if data is None else data
    input_shape = get_input_shape(data)
    if len(input_shape) == 1 and input_shape[0] == old.sizes[0]:
        input_shape = old.architecture.input_shape
    default_activation = next(
        (layer.activation for layer in layers[-2::-1] if layer.activation != "linear"),
        old.architecture.default_activation,
    )
    architecture = Architecture(input_shape, tuple(layers), loss or old.architecture.loss, default_activation)
    unlocked_project = replace(project, locks=frozenset())
    fresh_project = unlocked_project.with_rows(data, Network.from_architecture(architecture))
    weights = fresh_project.reinitialize_weights().network.weights.copy()
    thetas, statistics = split_layers(weights, architecture.sizes), architecture.split_statistics(weights)
    locks, has_old_weights = set(), False
    for l, source in enumerate(sources, 1):
        if l not in thetas or source is None or not _can_copy(old.architecture, source, architecture, l):
            continue
        row_count, column_count = map(min, thetas[l].shape, old.theta[source].shape)
        thetas[l][:row_count, :column_count] = old.theta[source][:row_count, :column_count]
        if l in statistics:
            statistics[l][:row_count] = old.statistics[source][:row_count]
        locks |= {
            Weight(l, j, i)
            for k, j, i in project.locks
            if k == source and j <= row_count and i < column_count
        }
        has_old_weights = True
    if not has_old_weights or (project.has_initial_weights and not locks):
        return fresh_project.reinitialize_weights().validate_targets()
    return replace(fresh_project.with_weights(weights), locks=frozenset(locks)).validate_targets()


def _can_copy(old: Architecture, source: int, new: Architecture, l: int) -> bool:
    """Return whether a column has the same meaning in the old Θ numbered `source` and in the new Θ⁽ˡ⁾."""
    old_layer, new_layer = old.layers[source - 1], new.layers[l - 1]
    if isinstance(old_layer, Convolution) and isinstance(new_layer, Convolution):
        return old_layer.window.size == new_layer.window.size
    if isinstance(old_layer, Dense) and isinstance(new_layer, Dense):
        return old.shapes[source - 1][1:] == new.shapes[l - 1][1:]
    return type(old_layer) is type(new_layer)
