"""Edits to a project's layers, functions or data that preserve existing weights where possible."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import MAX_GATE_INPUTS, Dataset, create_output_columns
from nnviz.datasets.preprocessing import Column, Preprocessor, format_subscript, list_polynomial_terms
from nnviz.datasets.scaling import Scaling, rescale_matrices
from nnviz.datasets.synthetic import generate_dataset
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.network import Network
from nnviz.nn.parameters import Unit, Weight, pack_matrices, split_layers
from nnviz.project.layer_editing import with_layer_functions
from nnviz.project.project import Project
from nnviz.validation import check_integer_range

MAX_DEGREE = 12

# For each unit of a rebuilt layer: its number in the old layer, or None for a new unit.
UnitMapping = list[int | None]


def _create_identity_mappings(sizes: Sequence[int]) -> list[UnitMapping]:
    return [list(range(1, size + 1)) for size in sizes]


def _rebuild_project(
    project: Project,
    unit_mappings: list[UnitMapping],
    data: Dataset,
    sources: Sequence[int | None] = (),
    **functions: Any,
) -> Project:
    """Rebuild `project` from `unit_mappings`. New Θ⁽ˡ⁾ copies from the old Θ numbered `sources[l − 1]`.

    Weights into a new unit are random. Weights out of one start at 0, so that h does not change.
    """
    old_network = project.network
    random_network = Network.random(
        [len(layer) for layer in unit_mappings], project.settings.seed + len(old_network.weights)
    )
    thetas, locks = split_layers(random_network.weights.copy(), random_network.sizes), set()
    for l, source in enumerate(sources or range(1, len(unit_mappings)), 1):
        if source is None:
            continue
        rows = {old_unit: j for j, old_unit in enumerate(unit_mappings[l], 1) if old_unit}
        columns = {0: 0} | {old_unit: i for i, old_unit in enumerate(unit_mappings[l - 1], 1) if old_unit}
        new_rows, old_rows = [j - 1 for j in rows.values()], [j - 1 for j in rows]
        thetas[l][new_rows] = 0.0
        thetas[l][np.ix_(new_rows, list(columns.values()))] = old_network.theta[source][
            np.ix_(old_rows, list(columns))
        ]
        locks |= {
            Weight(l, rows[j], columns[i])
            for lock_layer, j, i in project.locks
            if lock_layer == source and j in rows and i in columns
        }
    network = Network(thetas, **(old_network.function_options | functions))
    return replace(
        replace(project, locks=frozenset()).with_rows(data, network), locks=frozenset(locks)
    ).validate_targets()


def can_resize(project: Project, l: int) -> bool:
    """Return whether layer `l` is resizable: hidden layers always, outer layers only for a truth table."""
    is_truth_table = project.data.has_boolean_inputs and project.data.task == "bits"
    return project.network.architecture.is_dense and (1 < l < project.network.L or is_truth_table)


def _require_resizable(project: Project, l: int) -> None:
    if not can_resize(project, l):
        raise InputError(_("The inputs and outputs follow from the data. Change a hidden layer instead."))


def add_unit(project: Project, l: int) -> Project:
    _require_resizable(project, l)
    data, unit_mappings = project.data, _create_identity_mappings(project.network.sizes)
    unit_mappings[l - 1].append(None)
    if l == 1:
        if len(unit_mappings[0]) > MAX_GATE_INPUTS or 2 * len(data) > 2**MAX_GATE_INPUTS:
            raise InputError(_("A truth table takes up to {limit} inputs.").format(limit=MAX_GATE_INPUTS))
        values = np.column_stack([data.values.repeat(2, axis=0), np.tile([0.0, 1.0], len(data))])
        columns = _append_column(data.preprocessor.columns, "x")
        data = _create_truth_table(data, values, data.targets.repeat(2, axis=0), columns, data.outputs)
    elif l == project.network.L:
        outputs = (
            create_output_columns(2) if data.outputs == (Column("y"),) else _append_column(data.outputs, "y")
        )
        data = replace(data, targets=np.column_stack([data.targets, np.zeros(len(data))]), outputs=outputs)
    return _rebuild_project(project, unit_mappings, data)


def remove_unit(project: Project, unit: Unit) -> Project:
    """Remove `unit`. Removing the only unit of a hidden layer removes the layer."""
    l, j = unit
    _require_resizable(project, l)
    data, unit_mappings = project.data, _create_identity_mappings(project.network.sizes)
    if len(unit_mappings[l - 1]) == 1:
        return remove_layer(project, l)
    del unit_mappings[l - 1][j - 1]
    if l == 1:
        remaining_values = np.delete(data.values, j - 1, axis=1)
        rows = np.sort(np.unique(remaining_values, axis=0, return_index=True)[1])
        columns = _remove_column(data.preprocessor.columns, j, "x")
        data = _create_truth_table(data, remaining_values[rows], data.targets[rows], columns, data.outputs)
    elif l == project.network.L:
        outputs = _remove_column(data.outputs, j, "y")
        data = replace(data, targets=np.delete(data.targets, j - 1, axis=1), outputs=outputs)
    return _rebuild_project(project, unit_mappings, data)


def _append_column(columns: tuple[Column, ...], letter: str) -> tuple[Column, ...]:
    existing_names = {column.name for column in columns}
    names = (format_subscript(letter, len(columns) + k) for k in range(1, len(columns) + 2))
    return (*columns, Column(next(name for name in names if name not in existing_names)))


def _remove_column(columns: tuple[Column, ...], j: int, letter: str) -> tuple[Column, ...]:
    """Remove column `j`, counted from 1. Columns with default names are renumbered."""
    has_default_names = all(column.name == format_subscript(letter, k) for k, column in enumerate(columns, 1))
    return columns[:-1] if has_default_names else columns[: j - 1] + columns[j:]


def _create_truth_table(
    data: Dataset, values: Array, targets: Array, columns: tuple[Column, ...], outputs: tuple[Column, ...]
) -> Dataset:
    return Dataset(values, targets, Preprocessor(columns), data.task, outputs, np.zeros(len(values), bool))


def add_layer(project: Project, previous_layer: int, unit_count: int | None = None) -> Project:
    """Insert a hidden layer after `previous_layer`. If their sizes match, it takes over the outgoing Θ."""
    sizes = project.network.sizes
    unit_mappings = _create_identity_mappings(sizes)
    previous_size = sizes[previous_layer - 1]
    unit_count = unit_count or (max(2, min(previous_size, 8)) if previous_layer == 1 else previous_size)
    unit_mappings.insert(previous_layer, list(range(1, unit_count + 1)))
    sources: list[int | None] = list(range(1, len(sizes)))
    sources[previous_layer - 1 : previous_layer] = [
        None,
        previous_layer if unit_count == previous_size else None,
    ]
    architecture = project.network.architecture
    activations = list(architecture.hidden_activations)
    activations.insert(
        previous_layer - 1,
        architecture.get_activation(previous_layer)
        if previous_layer > 1
        else architecture.default_activation,
    )
    return _rebuild_project(project, unit_mappings, project.data, sources, activation=activations)


def remove_layer(project: Project, l: int) -> Project:
    sizes = project.network.sizes
    if not 1 < l < len(sizes):
        raise InputError(
            _("A network needs an input and an output layer, and at least one unit in each layer.")
        )
    unit_mappings = _create_identity_mappings(sizes)
    del unit_mappings[l - 1]
    sources: list[int | None] = list(range(1, len(sizes)))
    sources[l - 2 : l] = [l if sizes[l - 2] == sizes[l - 1] else None]
    activations = list(project.network.architecture.hidden_activations)
    removed_activation = activations.pop(l - 2)
    return _rebuild_project(
        project, unit_mappings, project.data, sources, activation=activations or removed_activation
    )


def with_data(project: Project, data: Dataset, **functions: Any) -> Project:
    """Return `project` with `data`. Inputs are matched by name and outputs by position."""
    if not project.network.architecture.is_dense:
        return with_layer_functions(project, data, **functions)
    unit_mappings = _create_identity_mappings(project.network.sizes)
    unit_by_name = {name: k for k, name in enumerate(project.data.preprocessor.input_names, 1)}
    if data.preprocessor.input_names != project.data.preprocessor.input_names:
        unit_mappings[0] = [unit_by_name.pop(name, None) for name in data.preprocessor.input_names]
    K, old_output_count = len(data.outputs), len(project.data.outputs)
    if data.classes and old_output_count == 1 < K:  # a single binary output represents the second class
        unit_mappings[-1] = [None, 1]
    elif data.classes and (old_output_count, K) == (2, 1):
        unit_mappings[-1] = [2]
    unit_mappings[-1] = (unit_mappings[-1] + [None] * K)[:K]
    return _rebuild_project(project, unit_mappings, data, (), **functions)


def with_functions(project: Project, **changes: Any) -> Project:
    """Change `activation`, `output` or `cost`. Switching to or from a linear output resets the cost."""
    data, old_output = project.data, project.network.architecture.output
    output = changes.get("output", old_output)
    if output != old_output:
        if "linear" in (output, old_output):
            changes.setdefault(
                "cost", "squared" if output == "linear" or data.task == "values" else "cross-entropy"
            )
        data = _adapt_to_output(data, output)
    return with_data(project, data, **changes)


def with_layer_activation(project: Project, l: int, activation: str) -> Project:
    """Change the activation of the hidden layer `l` alone."""
    activations = list(project.network.architecture.hidden_activations)
    activations[l - 2] = activation
    return with_functions(project, activation=activations)


def with_generator_config(project: Project, **changes: Any) -> Project:
    """Regenerate the synthetic data with `changes`, keeping the test fraction and the preprocessor."""
    old_data = project.data
    assert old_data.generator_config
    generator_config = replace(old_data.generator_config, **changes)
    data = generate_dataset(generator_config, round(len(old_data.test_rows) / len(old_data), 2))
    if validation_fraction := round(len(old_data.validation_rows) / len(old_data), 2):
        data = data.with_validation_split(validation_fraction, generator_config.seed)
    data = _adapt_to_output(
        replace(data, preprocessor=old_data.preprocessor), project.network.architecture.output
    )
    return with_data(project, data)


def _adapt_to_output(data: Dataset, output: str) -> Dataset:
    return data.with_output_count(2 if output == "softmax" else 1) if len(data.classes) == 2 else data


def with_split(project: Project, fraction: float, *, is_validation: bool = False) -> Project:
    """Set the test or validation `fraction`, limited to the rows that the weights were never trained on.

    The scaling is refitted to the new training rows, and Θ is rescaled to compensate.
    """
    old_data, record = project.data, project.training_record.archive_rows(project.data)
    candidate_mask = old_data.test | ~record.find_archived_rows(old_data.values)
    split_data = (old_data.with_validation_split if is_validation else old_data.with_test_split)(
        fraction,
        old_data.generator_config.seed if old_data.generator_config else project.settings.seed,
        candidate_mask,
    )
    fitted_data, preprocessor = split_data.fit_preprocessor(), old_data.preprocessor
    project = replace(project, training_record=record)
    if not preprocessor.is_standardized or project.has_initial_weights:
        return replace(project, data=fitted_data)
    is_affine = project.network.architecture.is_dense and not (preprocessor.products or preprocessor.sines)
    if not is_affine or project.locks:
        return replace(project, data=split_data)  # keep the scaling: Θ cannot compensate for a new one
    if project.network.architecture.output != "linear":  # Θ cannot compensate for another output scaling
        fitted_data = replace(fitted_data, outputs=old_data.outputs)
    old_scaling, new_scaling = Scaling.from_dataset(old_data), Scaling.from_dataset(fitted_data)
    thetas = rescale_matrices(project.network.theta.values(), old_scaling, new_scaling)
    return replace(project.with_weights(pack_matrices(thetas)), data=fitted_data)


def describe_split_shortfall(project: Project, fraction: float, *, is_validation: bool = False) -> str | None:
    """Explain why `project` has fewer test or validation rows than `fraction`; None if it has them all."""
    data = project.data
    if is_validation:
        rows, expected_rows = data.validation_rows, data.with_validation_split(fraction).validation_rows
        text = _(
            "The validation share cannot rise from {actual:.0%} to {expected:.0%}: a row that these weights "
            "may have been trained on cannot be a validation row."
        )
    else:
        rows, expected_rows = data.test_rows, data.with_test_split(fraction).test_rows
        text = _(
            "The test share cannot rise from {actual:.0%} to {expected:.0%}: a row that these weights may "
            "have been trained on cannot be a test row."
        )
    is_short = len(rows) < len(expected_rows)
    return text.format(actual=len(rows) / len(data), expected=fraction) if is_short else None


def with_features(project: Project, degree: int | None = None, **features: tuple[Any, ...]) -> Project:
    """Set the derived inputs: `products`, `sines`, or all products up to `degree`."""
    data = project.data
    if degree is not None:
        check_integer_range("degree", degree, 1, MAX_DEGREE)
        features["products"] = list_polynomial_terms(data.preprocessor.base_input_count, degree)
    products, sines = (features.get(name, getattr(data.preprocessor, name)) for name in ("products", "sines"))
    return with_data(
        project, replace(data, preprocessor=replace(data.preprocessor, products=products, sines=sines))
    )
