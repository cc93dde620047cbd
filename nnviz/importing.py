"""Projects for the models of other libraries: ONNX, Keras and safetensors."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset, create_output_columns
from nnviz.datasets.image_axes import convert_flat_rows, flatten_images, infer_pixel_max
from nnviz.datasets.image_shape import ImageShape
from nnviz.datasets.preprocessing import Preprocessor
from nnviz.datasets.scaling import IDENTITY_SCALING, rescale_matrices
from nnviz.datasets.schema import Schema
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.models.imported import ImportedModel
from nnviz.io.models.state_dict import StateDict
from nnviz.io.models.weights import WeightsFile, read_weights
from nnviz.io.read_options import ReadOptions
from nnviz.nn.architecture import Architecture
from nnviz.nn.labels import AmbiguousClassesError
from nnviz.nn.layers import Dense, Layer
from nnviz.nn.network import Network
from nnviz.pairing import (
    apply_weights,
    assign_outputs,
    create_sample_data,
    create_weights_project,
    remove_scaling,
)
from nnviz.project.defaults import apply_convolution_defaults, choose_settings
from nnviz.project.model import Model, check_network_shape
from nnviz.project.project import Project

type Notes = tuple[str, ...]


@dataclass(frozen=True)
class ImportOptions:
    """The command-line options of the same names. `functions` are `activation`, `output` and `cost`."""

    hidden: Sequence[int] | None = None
    hidden_layers: Sequence[Layer] | None = None
    classes: tuple[str, ...] = ()
    functions: dict[str, Any] = field(default_factory=dict)


def open_model(
    project: Project | None, path: Path, classes: tuple[str, ...] = ()
) -> tuple[Project, Notes] | AmbiguousClassesError:
    """Return the model at `path` on the rows of `project`, or on sample rows if `project` is None."""
    weights, options = read_weights([path]), ImportOptions(classes=classes)
    try:
        if not weights.imported:
            return apply_weights(project, weights) if project else (create_weights_project(weights), ())
        if project:
            current = (
                None if project.has_initial_weights and project.data.source else project.network.architecture
            )
            return import_model(weights, project.data, options, current)
        return import_model(weights, None, options)
    except AmbiguousClassesError as error:
        return error


def read_model_data(weights: WeightsFile, path: Path, options: ReadOptions) -> tuple[Dataset, Notes]:
    """Read the data at `path` for the imported model in `weights`. Arrays are in that model's axis order."""
    from nnviz.io.tables.dataset_reader import read_data

    imported = weights.imported
    if isinstance(imported, ImportedModel):
        network = imported.network
        if network.architecture.output == "linear" and not network.may_output_logits:
            options = replace(options, task=options.task or "values")
        pixel_max = options.pixel_max or infer_pixel_max(float(imported.input_scale.max()))
        options = replace(options, model_image_shape=imported.image_shape, pixel_max=pixel_max)
    result = read_data(path, replace(options, pixel_max=options.pixel_max or 1.0))
    data, has_one_output = (
        result.data,
        isinstance(imported, ImportedModel) and imported.network.sizes[-1] == 1,
    )
    if has_one_output and len(data.classes) > 2 and all(column.is_numeric for column in result.table.columns):
        data = result.with_options(replace(options, task="values")).data
    if options.model_image_shape and not result.table.images and not options.image_order:
        data = replace(data, image_shape=None)  # flat rows are in the model's order, whatever was detected
    return replace(data, has_own_split=bool(data.test.any())), result.notes


def import_model(
    weights: WeightsFile, data: Dataset | None, options: ImportOptions, current: Architecture | None = None
) -> tuple[Project, Notes]:
    """Return a project for `weights.imported`, on all rows of `data` or else on sample rows.

    A state dict takes its layers from `options`, or from the `current` architecture if they fit.
    """
    imported = weights.imported
    notes: Notes = ()
    if isinstance(imported, StateDict):
        imported, notes = _convert_state_dict(imported, data, options, current)
    elif options.hidden is not None or options.hidden_layers or "activation" in options.functions:
        raise InputError(
            _("“{path}” has its own layers. Leave out --layers, --hidden and --activation.").format(
                path=weights.title
            )
        )
    assert imported
    classes = options.classes or imported.network.classes
    if data:
        network, data = _bind_inputs(imported, remove_scaling(data))
        data = _bind_outputs(network, data, classes)
        if data.image_shape and (max_input := np.abs(data.get_inputs(slice(200))).max()) > 20:
            text = _(
                "The model gets pixel values of up to {maximum:g}. If it was trained on 0…1, divide them "
                "by 255."
            )
            notes += (text.format(maximum=max_input),)
        functions = (
            {"output": "sigmoid"} if data.task == "bits" and network.may_output_logits else {}
        ) | options.functions
        network = _resolve_output(network, functions, has_classes=data.task == "classes")
    else:
        K = imported.network.sizes[-1]
        network = _resolve_output(imported.network, options.functions, has_classes=K > 1 or bool(classes))
        data = create_sample_data(Model(network, _create_schema(imported, network.with_classes(classes))))
        notes += (
            _("The weights came without data, so the targets are their own answers. Name data with --data."),
        )
    if (
        network.architecture.output != imported.network.architecture.output
        and "output" not in options.functions
    ):
        text = _("The model’s outputs are taken as logits, so {name} is applied to them.")
        notes += (text.format(name=network.architecture.output),)
    project = Project(network, data, choose_settings(data), weights.title).validate_targets()
    if network.architecture.has_feature_maps:
        project = replace(project, settings=apply_convolution_defaults(project).settings)
    return project, notes


def _convert_state_dict(
    state_dict: StateDict, data: Dataset | None, options: ImportOptions, current: Architecture | None
) -> tuple[ImportedModel, Notes]:
    sizes = [len(module["weight"]) for module in state_dict.dense[:-1]]
    image_shape = data.image_shape if data and state_dict.convolutions else None
    if state_dict.convolutions and not image_shape:
        raise state_dict.create_layers_error()
    input_shape = image_shape.dimensions if image_shape else (state_dict.dense[0]["weight"].shape[1],)
    activations, layers, output = options.functions.get("activation"), options.hidden_layers, "linear"
    notes: Notes = ()
    if current and not (layers or activations) and state_dict.has_shapes_of(current):
        layers, output = current.layers[:-1], current.output
    elif not layers:
        if activations is None and sizes:
            notes = (
                _("A safetensors file has no activations, so ReLU is assumed. Give others with --layers."),
            )
        names = activations if isinstance(activations, tuple) else repeat(activations or "relu")
        layers = list(map(Dense, sizes if options.hidden is None else options.hidden, names))
    network = state_dict.create_network(layers, output, input_shape)
    n = network.sizes[0]
    image_shape = image_shape and ImageShape(*image_shape.dimensions)
    return ImportedModel(network, image_shape, np.zeros(n), np.ones(n)), notes


def _bind_inputs(imported: ImportedModel, data: Dataset) -> tuple[Network, Dataset]:
    """Return the network and `data` with the same order of inputs, and with the model's scaling."""
    network, shape, values = imported.network, imported.image_shape, data.values
    offset, scale = imported.input_offset, imported.input_scale
    if shape and data.image_shape:
        values = flatten_images(data.image_shape.to_tensors(values), replace(shape, channels_last=False))
    if data.preprocessor.input_count != network.sizes[0]:
        raise InputError(
            _(
                "The network takes inputs of {shape}, but the data have {count:,} values in each row. "
                "Use data of that shape."
            ).format(shape=shape or network.sizes[0], count=data.preprocessor.input_count)
        )
    if shape and not data.image_shape:
        values = convert_flat_rows(values, shape)
    elif not shape and data.image_shape and data.image_shape.channels_last:  # the model takes X flattened
        values = np.moveaxis(data.image_shape.to_tensors(values), 1, -1).reshape(len(values), -1)
        data = replace(data, image_shape=None)
    preprocessor = data.preprocessor
    if not any(column.categories for column in preprocessor.columns) and len(preprocessor.columns) == len(
        scale
    ):
        preprocessor = _with_scaling(preprocessor, offset, scale)
    elif offset.any() or (scale != 1).any():
        if not network.architecture.is_dense:
            raise InputError(_("This model scales its inputs, so every input column must hold numbers."))
        scaling = IDENTITY_SCALING._replace(input_offset=offset, input_scale=scale)
        network = network.with_matrices(rescale_matrices(network.theta.values(), scaling, IDENTITY_SCALING))
    image_shape = shape or data.image_shape
    return network, replace(
        data, values=values, preprocessor=preprocessor, image_shape=image_shape, generator_config=None
    )


def _with_scaling(preprocessor: Preprocessor, offset: Array, scale: Array) -> Preprocessor:
    triples = zip(preprocessor.columns, offset.tolist(), scale.tolist())
    return replace(
        preprocessor, columns=tuple(replace(column, offset=o, scale=s) for column, o, s in triples)
    )


def _bind_outputs(network: Network, data: Dataset, classes: tuple[str, ...]) -> Dataset:
    K = network.sizes[-1]
    if not classes and sorted(data.classes) == sorted(map(str, range(K))):
        classes = tuple(map(str, range(K)))  # label k is output k, unlike in the course's digits
    if (
        classes
        and data.classes
        and all(map(str.isdecimal, data.classes))
        and not any(map(str.isdecimal, classes))
    ):
        data = assign_outputs(data, K, ())  # numbered labels for named classes
        return replace(data, classes=classes, outputs=create_output_columns(K, classes))
    data = assign_outputs(data, K, classes)
    check_network_shape(network, network.sizes[0], len(data.outputs))
    return data


def _resolve_output(network: Network, functions: dict[str, Any], *, has_classes: bool) -> Network:
    """Return `network` with the requested output, or with the softmax or sigmoid that its logits lack."""
    architecture, output = network.architecture, network.architecture.output
    if network.may_output_logits and has_classes:
        output = "softmax" if network.sizes[-1] > 1 else "sigmoid"
    output = functions.get("output", output)
    layers = (*architecture.layers[:-1], architecture.layers[-1].with_activation(output))
    loss = functions.get("cost", "squared" if output == "linear" else "cross-entropy")
    return Network.from_architecture(
        replace(architecture, layers=layers, loss=loss), network.theta, network.statistics.values()
    )


def _create_schema(imported: ImportedModel, network: Network) -> Schema:
    """Return the schema of a model without data: numbered inputs, and classes numbered from 0."""
    n, K, output = network.sizes[0], network.sizes[-1], network.architecture.output
    preprocessor = _with_scaling(
        Preprocessor.from_column_count(n), imported.input_offset, imported.input_scale
    )
    if output == "linear":
        return Schema(preprocessor, "values", create_output_columns(K), image_shape=imported.image_shape)
    classes = network.classes or tuple(map(str, range(max(2, K))))
    return Schema(
        preprocessor, "classes", create_output_columns(K, classes), classes, image_shape=imported.image_shape
    )
