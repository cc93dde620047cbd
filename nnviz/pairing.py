"""Pairing imported weights with data: a data file, the current project's rows, or sample rows."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from nnviz.arrays import Array
from nnviz.datasets.dataset import (
    MAX_GATE_INPUTS,
    Dataset,
    create_output_columns,
    enumerate_bit_rows,
    predict_classes,
)
from nnviz.datasets.image_axes import convert_flat_rows, infer_pixel_max
from nnviz.datasets.image_shape import ImageShape
from nnviz.datasets.preprocessing import Column, Preprocessor
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.arguments import check_theta_columns
from nnviz.nn.labels import (
    AmbiguousClassesError,
    encode_labels,
    encode_one_hot,
    encode_targets,
    infer_classes,
)
from nnviz.nn.network import Network
from nnviz.nn.settings import Settings
from nnviz.notation.notations import Notation, get_notation
from nnviz.project.defaults import apply_convolution_defaults, choose_settings
from nnviz.project.editing import with_functions
from nnviz.project.model import Model
from nnviz.project.project import Project
from nnviz.project.training_record import TrainingRecord
from nnviz.validation import to_finite_array

if TYPE_CHECKING:
    from nnviz.io.models.weights import WeightsFile

SAMPLE_ROW_COUNT = 20


def read_course_weights(source: Sequence[Path] | str, notation: Notation | None = None) -> WeightsFile:
    """Read weights. `notation`, by default the active one, orients a square W where no shape does."""
    from nnviz.io.models.weights import read_weights

    notation = notation or get_notation()
    return read_weights(source, notation.is_source_index_first if notation.has_bias_vector else None)


def load_weights(
    project: Project, source: Sequence[Path] | str, classes: tuple[str, ...] = ()
) -> tuple[Project, tuple[str, ...]] | AmbiguousClassesError:
    """Read `source` and return the result of `apply_weights`, or the `AmbiguousClassesError` it raises."""
    try:
        return apply_weights(project, read_course_weights(source), classes=classes)
    except AmbiguousClassesError as error:
        return error


def apply_weights(
    project: Project,
    weights: WeightsFile,
    hidden: Sequence[int] | None = None,
    classes: tuple[str, ...] = (),
    **functions: Any,
) -> tuple[Project, tuple[str, ...]]:
    """Return `project` with these weights on all of its rows, and notes on how the rows were matched.

    A complete model supplies its own preprocessor. Plain matrices get unscaled rows, since they were trained
    on raw values. `functions` override `activation`, `output` and `cost`.
    """
    project = project.with_settings(auto_lambda=False)
    if not (weights.model or project.network.architecture.is_dense or hidden is not None):
        first_matrix, input_count = weights.matrices[0], project.network.sizes[0]
        is_dense_network = first_matrix.shape[1] == input_count + 1 or 1 in first_matrix.shape
        if _has_shapes_of(weights.matrices, project.network) or not is_dense_network:
            return _apply_layer_matrices(project, weights.matrices, classes, functions)
        # The matrices are of another, dense network, which gets the course's functions.
        project = replace(project, network=Network.zeros([input_count, project.network.sizes[-1]]))
    thetas = weights.get_matrices(project.network.sizes, hidden)
    if model := weights.model:
        from nnviz.io.tables.matching import match_dataset

        data, notes = match_dataset(model.schema, project.data)
        if (
            project.data.generator_config
            and not model.schema.has_column_names
            and not data.preprocessor.is_standardized
        ):
            data = replace(data, generator_config=project.data.generator_config)
        paired_project = create_model_project(weights, data, **functions)
        return replace(
            project,
            network=paired_project.network,
            data=paired_project.data,
            locks=frozenset(),
            training_record=paired_project.training_record,
        ), notes
    input_count = project.data.preprocessor.input_count
    if weights.has_separate_biases and thetas[0].shape[1] - 1 != input_count:
        raise _create_size_error(thetas, project.data)
    check_theta_columns(1, thetas[0], input_count)
    data = assign_outputs(remove_scaling(project.data), len(thetas[-1]), classes)
    first_weights = convert_flat_rows(thetas[0][:, 1:], data.image_shape)  # trained on X as the file has it
    thetas = [np.column_stack([thetas[0][:, 0], first_weights]), *thetas[1:]]
    if weights.has_separate_biases and len(thetas[-1]) != len(data.outputs):
        raise _create_size_error(thetas, data)
    options = project.network.function_options
    if len(thetas) != project.network.L - 1:
        options["activation"] = project.network.architecture.default_activation
    if data.task != project.data.task or (options["output"] == "softmax" and len(data.outputs) == 1):
        options.update(output="sigmoid", cost=None)
    network = _create_network(thetas, options | weights.implied_functions, functions)
    return _with_loaded_network(project, network, data)


def _has_shapes_of(thetas: list[Array], network: Network) -> bool:
    return [theta.shape for theta in thetas] == [theta.shape for theta in network.theta.values()]


def check_matrix_shapes(thetas: list[Array], network: Network) -> None:
    """Raise InputError unless `thetas` have the shapes of the matrices of `network`, in order."""
    if not _has_shapes_of(thetas, network):
        found, expected = (
            ", ".join("{}×{}".format(*theta.shape) for theta in matrices)
            for matrices in (thetas, network.theta.values())
        )
        raise InputError(
            _(
                "These weights have the shapes {found}, but the layers need {expected}: one row for each "
                "unit or filter, with its bias first."
            ).format(found=found, expected=expected)
        )


def _apply_layer_matrices(
    project: Project, thetas: list[Array], classes: tuple[str, ...], functions: dict[str, Any]
) -> tuple[Project, tuple[str, ...]]:
    """Load `thetas` into a network that is not dense. It keeps its layers and running statistics."""
    check_matrix_shapes(thetas, project.network)
    project = with_functions(project, **functions) if functions else project
    data = remove_scaling(project.data)
    data = assign_outputs(data, len(thetas[-1]), classes) if classes else data
    return _with_loaded_network(project, project.network.with_matrices(thetas), data)


def _with_loaded_network(
    project: Project, network: Network, data: Dataset
) -> tuple[Project, tuple[str, ...]]:
    paired_project = replace(
        project, network=network, data=data, locks=frozenset(), training_record=TrainingRecord()
    )
    was_scaled = project.data.preprocessor.is_standardized and not project.has_initial_weights
    notes = (_("The weights are used on the data as given, without the project’s scaling."),) * was_scaled
    return paired_project.validate_targets(), notes


def _create_size_error(thetas: list[Array], data: Dataset) -> InputError:
    return InputError(
        _(
            "These weights are a {sizes} network, but the data need the input size {inputs} and the output "
            "size {outputs}. Give the data that they were trained on."
        ).format(
            sizes="-".join(map(str, [thetas[0].shape[1] - 1, *map(len, thetas)])),
            inputs=data.preprocessor.input_count,
            outputs=len(data.outputs),
        )
    )


def create_model_project(weights: WeightsFile, data: Dataset, **functions: Any) -> Project:
    """Return a project for the complete model in `weights`. `data` must match the model's schema."""
    assert weights.model
    record = weights.training_record
    network = weights.model.network
    if network.architecture.is_dense:
        network = _create_network(weights.matrices, network.function_options, functions)
    if data.test.any():
        data = replace(data, test=data.test & ~record.find_archived_rows(data.values))
    project = Project(network, data, choose_settings(data), training_record=record)
    if functions and not network.architecture.is_dense:
        project = with_functions(project, **functions)
    if network.architecture.has_feature_maps:
        project = replace(project, settings=apply_convolution_defaults(project).settings)
    return project.validate_targets()


def _create_network(thetas: list[Array], options: dict[str, Any], overrides: dict[str, Any]) -> Network:
    """Create a network. Overriding `output` resets `cost` to its default, unless it is also overridden."""
    if "output" in overrides:
        options = options | {"cost": None}
    return Network(thetas, **(options | overrides))


def remove_scaling(data: Dataset) -> Dataset:
    """Return `data` without scaling, and without test rows unless `data.has_own_split`."""

    def reset_columns(columns: tuple[Column, ...]) -> tuple[Column, ...]:
        return tuple(replace(column, offset=0.0, scale=1.0) for column in columns)

    preparation = replace(
        data.preprocessor, columns=reset_columns(data.preprocessor.columns), is_standardized=False
    )
    test_mask = data.test & data.has_own_split
    data = replace(data, preprocessor=preparation, outputs=reset_columns(data.outputs), test=test_mask)
    return data.fit_preprocessor() if data.values.dtype.kind == "f" and np.isnan(data.values).any() else data


def assign_outputs(data: Dataset, K: int, classes: tuple[str, ...]) -> Dataset:
    """Encode the labels for K outputs, in the order of `classes`, or with label k on output k."""
    if len(data.outputs) == K and not classes:
        return data
    if data.task == "classes":
        if not classes and (not all(map(str.isdecimal, data.classes)) or len(data.classes) == 2 >= K):
            return data.with_output_count(K)
        labels = np.array(data.classes)[data.class_indices]
    elif len(data.outputs) == 1 and not (data.targets % 1).any():
        labels = data.targets[:, 0]
    else:
        return data
    if classes:
        Y = encode_labels(labels, Network.zeros([1, K], classes=classes).classes, K)
    else:
        classes, codes = infer_classes(labels, K)
        Y = encode_one_hot(codes, len(classes), K)
    return replace(
        data, task="classes", classes=classes, targets=Y, outputs=create_output_columns(K, classes)
    )


def load_weights_project(source: Sequence[Path] | str) -> Project:
    return create_weights_project(read_course_weights(source))


def create_weights_project(
    weights: WeightsFile, hidden: Sequence[int] | None = None, classes: tuple[str, ...] = (), **functions: Any
) -> Project:
    """Return a project for weights that came without data."""
    thetas = weights.get_matrices(None, hidden)
    if weights.model:
        project = create_model_project(weights, create_sample_data(weights.model), **functions)
    else:
        network = _create_network(thetas, weights.implied_functions, functions)
        project = create_project_from_arrays(network.with_classes(classes))
    return replace(project, title=weights.title)


def create_sample_data(model: Model) -> Dataset:
    """Return the digits for a digit model, else synthetic rows with the model's predictions as targets."""
    from nnviz.datasets.mnist import DIGIT_CLASSES, DIGIT_IMAGE_SHAPE, load_digits, load_sample_images

    schema, columns = model.schema, model.schema.preprocessor.columns
    if (schema.classes, schema.image_shape) == (DIGIT_CLASSES, DIGIT_IMAGE_SHAPE):
        return schema.create_dataset(load_digits().values, load_digits().targets)
    if schema.image_shape and (*schema.image_shape.dimensions, len(schema.outputs)) == (1, 28, 28, 10):
        images = load_sample_images()[:, None] * (infer_pixel_max(columns[0].scale) / 255)
        values = schema.image_shape.flatten_tensors(images)
    elif (
        schema.task == "bits" and len(columns) <= MAX_GATE_INPUTS and not schema.preprocessor.is_standardized
    ):
        values = enumerate_bit_rows(len(columns))
    else:
        samples = np.random.default_rng(0).uniform(-1, 1, (len(columns), SAMPLE_ROW_COUNT)).round(2)
        samples = abs(samples) if schema.image_shape else samples
        row_indices = np.arange(SAMPLE_ROW_COUNT)
        pairs = zip(columns, samples)
        values = np.transpose(
            [
                row_indices % len(column.categories)
                if column.categories
                else column.offset + column.scale * x
                for column, x in pairs
            ]
        )
    h = np.concatenate(list(model.iterate_outputs(values)))
    if schema.task == "classes":
        return schema.create_dataset(
            values, encode_one_hot(predict_classes(h), len(schema.classes), h.shape[1])
        )
    return schema.create_dataset(values, h if schema.task == "values" else (h >= 0.5).astype(float))


def replace_rows(project: Project, X: ArrayLike | None, y: ArrayLike | None) -> Project:
    """Return `project` with the raw rows `X`. If `y` is None, its predictions become the targets."""
    if X is None:
        raise InputError(_("y was given without X. Give both, or X alone."))
    model, K = project.model, project.network.sizes[-1]
    values = model.encode_rows(X).copy()
    labels = model.predict(X) if y is None else y
    output = "linear" if model.schema.task == "values" else project.network.architecture.output
    Y, _classes = encode_targets(labels, len(values), K, output, model.schema.classes)
    return project.with_rows(model.schema.create_dataset(values, Y.copy())).validate_targets()


def create_project_from_arrays(
    network: Network, X: ArrayLike | None = None, y: ArrayLike | None = None
) -> Project:
    """Return a project for `network` on unscaled `X` and `y`. If `y` is None, predictions are the targets."""
    from nnviz.datasets.images import detect_image_shape
    from nnviz.datasets.mnist import DIGIT_CLASSES, load_digits

    network = network if X is None else network.with_input_shape_of(X)
    n, K = network.sizes[0], network.sizes[-1]
    if X is None and y is not None:
        raise InputError(_("y was given without X. Give both, or X alone."))
    if X is None and (n, K) == (400, 10) and network.classes in ((), DIGIT_CLASSES):
        data = load_digits()
    else:
        if X is None:
            X = (
                enumerate_bit_rows(n)
                if n <= MAX_GATE_INPUTS
                else np.random.default_rng(0).random((SAMPLE_ROW_COUNT, n)).round(2)
            )
        if y is None:
            rows = network.validate_rows(X)
            Y = _predict_targets(network, rows)
        else:
            network, rows, Y = network.bind_examples(X, y)
        data = _create_dataset(network, to_finite_array(rows, "X").copy(), Y.copy())
        data = replace(data, image_shape=detect_image_shape(data.values, class_count=len(data.classes)))
        if len(network.architecture.input_shape) == 3:
            C, H, W = network.architecture.input_shape
            data = replace(data, image_shape=ImageShape(C, H, W, channels_last=network.channels_last))
    is_truth_table = data.has_boolean_inputs and data.task == "bits"
    return Project(network, data, Settings() if is_truth_table else choose_settings(data)).validate_targets()


def _predict_targets(network: Network, X: Array) -> Array:
    h = network.predict(X)
    if network.architecture.output == "softmax" or network.classes:
        return encode_one_hot(predict_classes(h), max(2, h.shape[1]), h.shape[1])
    return h if network.architecture.output == "linear" else (h >= 0.5).astype(float)


def _create_dataset(network: Network, X: Array, Y: Array) -> Dataset:
    K, classes = network.sizes[-1], network.classes
    data = Dataset.from_arrays(X, Y)
    is_single_label = K == 1 or (Y.sum(axis=1) == 1).all()
    is_truth_table = (
        data.has_boolean_inputs
        and network.architecture.output != "softmax"
        and classes in ((), ("0", "1")[: 2 * (K == 1)])
    )
    if not np.isin(Y, (0, 1)).all():
        data = Dataset.from_arrays(X, Y, "values")
    elif is_single_label and not is_truth_table:
        data = Dataset.from_arrays(
            X, Y, "classes", classes or (("0", "1") if K == 1 else tuple(str(k + 1) for k in range(K)))
        )
    if network.input_names:
        data = replace(data, preprocessor=Preprocessor(tuple(map(Column, network.input_names))))
    return data
