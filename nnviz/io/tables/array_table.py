"""Build a `Table` from the X and y variables of a MATLAB, Octave, HDF5 or numpy file."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.image_axes import list_axis_orders
from nnviz.datasets.preprocessing import format_subscript
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.arrays.variables import (
    ArrayFile,
    format_array_shapes,
    get_default_example_axis,
    get_leaf_name,
    reshape_to_matrix,
)
from nnviz.io.images.stack import convert_image_array
from nnviz.io.read_options import ReadOptions
from nnviz.io.tables.table import Table, TableColumn, downcast_array, format_default_column_name
from nnviz.io.tables.variable_selection import Selection, VariableSelector, find_example_axes, is_one_hot
from nnviz.limits import check_cell_count, check_column_count
from nnviz.text.cells import clean_text, is_missing, parse_number
from nnviz.text.matching import format_list

type LabelReader = Callable[[Collection[int]], tuple[TableColumn, ...]]  # takes the acceptable row counts

_CLASS_NAMES = re.compile(r"(?:list_?)?classes|(?:class|label|target)_?names|categories", re.IGNORECASE)


def create_array_table(
    array_file: ArrayFile, options: ReadOptions, read_labels: LabelReader | None = None
) -> Table:
    """Return the training rows followed by the file's own test rows. Without a y, X includes the label.

    `read_labels` supplies y from another file, if `options.labels` is set or this file has no y.
    """
    selector = VariableSelector(array_file, options)
    training_selection = selector.select_training_set()
    labels: tuple[TableColumn, ...] = ()
    X = array_file.arrays[training_selection.inputs.path]
    if read_labels and (options.labels or not training_selection.label):
        training_selection, labels = Selection(training_selection.inputs), read_labels((len(X), X.shape[-1]))
    test_selection = None if labels else selector.select_test_set(training_selection)
    used_paths = [name.path for name in (*training_selection, *(test_selection or ())) if name]
    arrays = _get_examples(array_file, training_selection, options, len(labels[0]) if labels else None)
    notes, test_mask = [], None
    if test_selection:
        test_arrays = _get_examples(array_file, test_selection, options)
        if [array.shape[1:] for array in arrays] != [array.shape[1:] for array in test_arrays]:
            raise InputError(
                _(
                    "The shapes of the training and test variables do not match: {contents}. "
                    "Save both sets with the same columns, and one label for each example."
                ).format(contents=format_array_shapes({path: array_file.arrays[path] for path in used_paths}))
            )
        test_mask = np.repeat([False, True], [len(arrays[0]), len(test_arrays[0])])
        arrays = [np.concatenate(parts) for parts in zip(arrays, test_arrays)]
        notes.append(
            _("The test set is the file’s own: {names}.").format(
                names=format_list(n.path for n in test_selection if n)
            )
        )
    check_cell_count(arrays[0].size)
    if training_selection.label:
        has_explicit_label = selector.explicit_labels and options.label and "," not in options.label
        labels = create_label_columns(
            str(options.label) if has_explicit_label else training_selection.label.path, arrays[1]
        )
    images = convert_image_array(arrays[0], options)
    class_names: tuple[str, ...] = ()
    if images:
        images = replace(images, values=downcast_array(images.values))
        class_names_path, class_names = _find_class_names(array_file, labels)
        used_paths.append(class_names_path)
    if unused_paths := [
        path for path in (*array_file.arrays, *array_file.object_classes) if path not in used_paths
    ]:
        notes.append(_("These variables are not used: {names}.").format(names=format_list(unused_paths)))
    return Table(
        (*(() if images else _create_input_columns(arrays[0], has_labels=bool(labels))), *labels),
        np.arange(len(arrays[0])) + 1,
        has_column_names=False,
        notes=tuple(notes),
        label_names=tuple(column.name for column in labels),
        # `reshape_to_matrix` flattens each image of a stack in row-major order.
        is_column_major=array_file.is_column_major and X.ndim == 2,
        test_mask=test_mask,
        images=images,
        class_names=class_names,
    )


def _get_examples(
    array_file: ArrayFile, selection: Selection, options: ReadOptions, label_count: int | None = None
) -> list[Array]:
    """Return X and the matrix y with examples on axis 0; only X if there is no y of a matching length."""
    X = array_file.arrays[selection.inputs.path]
    if selection.label and (axes := find_example_axes(X, y := array_file.arrays[selection.label.path])):
        return [np.moveaxis(X, axes[0], 0), reshape_to_matrix(y, axes[1])]
    axis = get_default_example_axis(X)
    if label_count is not None and X.shape[axis] != label_count:
        axis = -1 - axis
    elif shape := options.model_image_shape:
        if X.shape[1:] in list_axis_orders(shape):
            axis = 0
        elif X.shape in list_axis_orders(shape):
            return [X[None]]
    return [np.moveaxis(X, axis, 0)]


def _create_input_columns(examples: Array, *, has_labels: bool) -> Iterator[TableColumn]:
    X = reshape_to_matrix(examples, 0)
    check_column_count(X.shape[1])
    names = [
        format_subscript("x", k + 1) if has_labels else format_default_column_name(k + 1)
        for k in range(X.shape[1])
    ]
    return map(_create_column, names, np.ascontiguousarray(downcast_array(X).T))


def _find_class_names(array_file: ArrayFile, labels: Sequence[TableColumn]) -> tuple[str, tuple[str, ...]]:
    """Return the path and the strings of a variable such as `list_classes` that `labels` index from 0."""
    for path, array in array_file.arrays.items():
        if array.dtype.kind == "U" and _CLASS_NAMES.fullmatch(get_leaf_name(path)) and len(labels) == 1:
            names = tuple(map(clean_text, array.ravel().tolist()))
            if 1 < len(set(names)) == len(names) and np.isin(labels[0].numbers, range(len(names))).all():
                return path, names
    return "", ()


def create_label_columns(name: str, Y: Array) -> tuple[TableColumn, ...]:
    if Y.shape[1] == 1:
        return (_create_column(name, Y[:, 0]),)
    if is_one_hot(Y):
        return (_create_column(name, Y.argmax(axis=1) + 1),)
    check_column_count(Y.shape[1])
    return tuple(_create_column(format_subscript(name, k), column) for k, column in enumerate(Y.T, 1))


def _create_column(name: str, values: Array) -> TableColumn:
    if values.dtype.kind != "U":
        if np.isinf(values).any():
            return TableColumn(
                name, np.where(np.isinf(values), np.nan, values), np.isinf(values) - 1, ("inf",)
            )
        return TableColumn(name, downcast_array(values))
    unique_values, indices = np.unique(values, return_inverse=True)
    strings = tuple(map(clean_text, unique_values.tolist()))
    numbers = np.array([parse_number(string) for string in strings], float)
    is_text = np.isnan(numbers) & ~np.array([is_missing(string) for string in strings])
    return TableColumn(
        name, numbers[indices], np.where(is_text, np.arange(len(strings)), -1)[indices], strings
    )
