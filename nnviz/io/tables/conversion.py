"""Convert the selected columns of a `Table` to a `Dataset`."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset, Task, create_output_columns
from nnviz.datasets.image_shape import ImageShape
from nnviz.datasets.images import detect_image_shape, infer_image_side
from nnviz.datasets.preprocessing import Column, Preprocessor, format_subscript
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.read_options import ReadOptions
from nnviz.io.tables.roles import is_class_column
from nnviz.io.tables.table import Table, TableColumn, downcast_array, stack_columns
from nnviz.limits import check_cell_count
from nnviz.nn.labels import encode_one_hot, infer_classes

_MAX_CLASSES = 1000


def compute_valid_mask(column: TableColumn) -> Array:
    """Return a mask of the valid cells: numbers in a numeric column, otherwise all non-missing cells."""
    return column.number_mask if column.is_numeric else np.asarray(column.number_mask | column.string_mask)


def compute_mean(column: TableColumn) -> float | None:
    values = column.non_missing_values
    with np.errstate(over="ignore"):
        return float(values.mean(dtype=float)) if len(values) else None


def build_dataset(
    table: Table,
    inputs: Sequence[TableColumn],
    labels: Sequence[TableColumn],
    categorical_names: Collection[str],
    options: ReadOptions = ReadOptions(),
) -> Dataset:
    """Return an unscaled dataset with only the file's own split. Every row of `labels` must be valid."""
    names = [
        column.name if table.has_column_names else format_subscript("x", k)
        for k, column in enumerate(inputs, 1)
    ]
    columns, values = zip(
        *(
            _encode_input(column, name, column.name in categorical_names)
            for column, name in zip(inputs, names)
        )
    )
    preprocessor = Preprocessor(columns)
    check_cell_count(len(table) * preprocessor.input_count)
    X, (task, Y, classes) = stack_columns(values), _encode_targets(labels, categorical_names, options.task)
    label = (
        ", ".join(column.name for column in labels) if table.has_column_names or table.label_names else "y"
    )
    outputs = create_output_columns(Y.shape[1], classes)
    if table.has_column_names and len(labels) == Y.shape[1]:
        outputs = tuple(Column(column.name) for column in labels)
    test_mask = np.zeros(len(X), bool) if table.test_mask is None else table.test_mask
    data = Dataset(X, Y, preprocessor, task, outputs, test_mask, classes, label)
    if options.image_order in ("rows", "columns"):
        if preprocessor.input_count > len(columns) or not (side_length := infer_image_side(len(columns))):
            message = _(
                "--image-order needs 64, 81, 100, … numeric input columns and no others; got {count} inputs."
            )
            raise InputError(message.format(count=preprocessor.input_count))
        return replace(
            data, image_shape=ImageShape(1, side_length, side_length, options.image_order == "columns")
        )
    if (
        options.task != "values"
        and data.has_boolean_inputs
        and classes in ((), ("0", "1"))
        and np.isin(Y, (0, 1)).all()
    ):
        if len(np.unique(X, axis=0)) == len(X):
            return replace(data, task="bits", classes=(), values=X.astype(float))
        return data
    if preprocessor.input_count > len(columns) or options.image_order == "none":
        return data
    has_pixel_names = table.has_column_names and all(
        re.match(r"pi?x|\d+x\d+$", name, re.IGNORECASE) for name in names
    )
    return replace(
        data,
        image_shape=detect_image_shape(
            X, len(classes), has_pixel_names=has_pixel_names, column_major=table.is_column_major
        ),
    )


def build_image_dataset(table: Table, task: str | None) -> Dataset:
    """Return an unscaled dataset that shares the pixels of `table`. Every label must be valid."""
    assert table.images
    labels = table.columns
    if table.class_names and task != "values":
        codes = labels[0].numbers.astype(int)
        _check_class_count(labels[0].name, len(table.class_names))
        targets: tuple[Task, Array, tuple[str, ...]] = (
            "classes",
            encode_one_hot(codes, len(table.class_names)),
            table.class_names,
        )
    else:
        categorical_names = [c.name for c in labels if task != "values" and (task or is_class_column(c))]
        targets = _encode_targets(labels, categorical_names, task)
    data = Dataset.from_arrays(table.images.values, targets[1], targets[0], targets[2])
    return replace(
        data,
        test=data.test if table.test_mask is None else table.test_mask,
        label=", ".join(column.name for column in labels),
        image_shape=table.images.shape,
    )


def _encode_input(column: TableColumn, name: str, is_categorical: bool) -> tuple[Column, Array]:
    if not is_categorical:
        return Column(name, fill=compute_mean(column) or 0.0), column.numbers
    categories, codes = column.categories
    mode_code = float(np.bincount(codes[codes >= 0], minlength=1).argmax())
    return Column(name, categories, mode_code), downcast_array(np.where(codes < 0, np.nan, codes))


def _encode_targets(
    labels: Sequence[TableColumn], categorical_names: Collection[str], task: str | None
) -> tuple[Task, Array, tuple[str, ...]]:
    first_label = labels[0]
    if len(labels) == 1 and first_label.name in categorical_names:
        classes, codes = _encode_classes(first_label)
        return "classes", encode_one_hot(codes, len(classes)), classes
    Y = np.column_stack([column.numbers for column in labels]).astype(float)
    if task == "values" and not first_label.is_numeric:
        message = _(
            "--task values needs a numeric label, but “{name}” contains “{text}”. Choose another label."
        )
        raise InputError(
            message.format(
                name=first_label.name,
                text=first_label.format_cell(int(first_label.string_mask.argmax()))[:40],
            )
        )
    if np.isnan(Y).any():
        message = _(
            "Several label columns must all hold numbers, but “{name}” does not. "
            "Choose one column as the label."
        )
        raise InputError(message.format(name=labels[int(np.isnan(Y).any(axis=0).argmax())].name))
    if len(labels) == 1 or task == "values" or not np.isin(Y, (0, 1)).all():
        if task == "classes":
            raise InputError(_("--task classes needs one label column, or several that hold only 0 and 1."))
        return "values", Y, ()
    if (Y.sum(axis=1) == 1).all():
        return "classes", Y, tuple(column.name for column in labels)
    return "bits", Y, ()


def _encode_classes(column: TableColumn) -> tuple[tuple[str, ...], Array]:
    classes, codes = column.categories
    if column.is_numeric:
        classes, codes = infer_classes(column.numbers, 1 if set(classes) <= {"0", "1"} else None)
    _check_class_count(column.name, len(classes))
    return classes, codes


def _check_class_count(label_name: str, class_count: int) -> None:
    if not 2 <= class_count <= _MAX_CLASSES:
        raise InputError(
            _(
                "The number of classes in the label “{name}” is {count:,}, and must be from 2 to "
                "{limit:,}. Choose another column as the label."
            ).format(name=label_name, count=class_count, limit=_MAX_CLASSES)
        )
