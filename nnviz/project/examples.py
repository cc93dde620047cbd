"""Projects and examples that are entered by hand: a blank project, and edits to single fields and rows.

The fields of a row are its raw input columns, followed by its class or by each of its targets.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import MAX_GATE_INPUTS, Dataset, Task, enumerate_bit_rows
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.labels import encode_one_hot
from nnviz.nn.network import Network
from nnviz.project.project import Project

MAX_EDITABLE_CELLS = 1_000_000  # each edit keeps a copy of the data on the undo stack


def create_blank_project(
    sizes: Sequence[int],
    activation: str = "sigmoid",
    output: str = "sigmoid",
    *,
    is_truth_table: bool = False,
) -> Project:
    """Return a project whose weights are 0, with one example of zeros or the rows of a truth table."""
    if output == "softmax" and sizes[-1] < 2:
        raise InputError(_("Softmax needs at least two outputs. Add one, or choose a sigmoid output."))
    network = Network.zeros(sizes, activation=activation, output=output)
    if is_truth_table and sizes[0] > MAX_GATE_INPUTS:
        raise InputError(_("A truth table takes up to {limit} inputs.").format(limit=MAX_GATE_INPUTS))
    X, K = enumerate_bit_rows(sizes[0]) if is_truth_table else np.zeros((1, sizes[0])), sizes[-1]
    if output == "softmax":
        classes = tuple(str(number) for number in range(1, K + 1))
        return Project(network, Dataset.from_class_indices(X, np.zeros(len(X), int), classes, K))
    task: Task = "values" if output == "linear" else "bits"
    return Project(network, Dataset.from_arrays(X, np.zeros((len(X), K)), task))


def is_editable(data: Dataset) -> bool:
    return data.image_shape is None and data.values.size + data.targets.size <= MAX_EDITABLE_CELLS


def get_field_categories(data: Dataset, field_index: int) -> tuple[str, ...]:
    """Return the names that field `field_index` can take, or () if it is numeric."""
    columns = data.preprocessor.columns
    return columns[field_index].categories if field_index < len(columns) else data.classes


def with_field_value(project: Project, row: int, field_index: int, value: float) -> Project:
    """Set one field of example `row`. A category or class is passed as its index. The scaling is kept."""
    data = project.data
    output_index = field_index - len(data.preprocessor.columns)
    if output_index < 0:
        values = data.values.astype(float)
        values[row, field_index] = value
        return project.with_rows(replace(data, values=values))
    targets = data.targets.astype(float)
    if data.task == "classes":
        targets[row] = encode_one_hot(np.array([int(value)]), len(data.classes), len(data.outputs))[0]
    else:
        targets[row, output_index] = value
    data = replace(data, targets=targets, task=_infer_task(project, targets))
    return project.with_rows(data).validate_targets()


def _infer_task(project: Project, targets: Array) -> Task:
    """Return "bits" while the unscaled `targets` of sigmoid outputs are all 0 or 1, else "values"."""
    data = project.data
    is_scaled = any((output.offset, output.scale) != (0, 1) for output in data.outputs)
    if data.task == "classes" or is_scaled:
        return data.task
    if not np.isin(targets, (0, 1)).all():
        return "values"
    return "bits" if project.network.architecture.output == "sigmoid" else data.task


def append_example(project: Project) -> Project:
    """Append a training row whose inputs are the columns' fill values and whose target is the last row's."""
    data = project.data
    return project.with_rows(
        replace(
            data,
            values=np.vstack([data.values, [column.fill for column in data.preprocessor.columns]]),
            targets=np.vstack([data.targets, data.targets[-1]]),
            test=np.append(data.test, False),
            validation=np.append(data.validation_mask, False),
        )
    )


def remove_example(project: Project, row: int) -> Project:
    data, mask = project.data, np.arange(len(project.data)) != row
    return project.with_rows(
        replace(
            data,
            values=data.values[mask],
            targets=data.targets[mask],
            test=data.test[mask],
            validation=data.validation_mask[mask],
        )
    )
