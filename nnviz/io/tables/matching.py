"""Match the columns, categories and classes of a new table to a model's schema."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.image_axes import convert_flat_rows, flatten_images, infer_pixel_max
from nnviz.datasets.image_shape import ImageShape
from nnviz.datasets.images import detect_image_shape, infer_image_side
from nnviz.datasets.preprocessing import Column
from nnviz.datasets.schema import Schema, create_non_numeric_error, describe_unknown_categories, encode_values
from nnviz.datasets.source_layout import Role
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.images.stack import ImageStack
from nnviz.io.label_files import MissingLabelsError
from nnviz.io.read_options import ReadOptions
from nnviz.io.tables import cell_notes
from nnviz.io.tables.conversion import compute_valid_mask
from nnviz.io.tables.roles import find_columns, find_ignored_columns, infer_labels
from nnviz.io.tables.table import Table, TableColumn, downcast_array, stack_columns
from nnviz.io.tables.table_reader import read_table
from nnviz.nn.labels import encode_one_hot, find_class_indices, require_class_indices
from nnviz.text.matching import find_name_indices, format_list

type Notes = tuple[str, ...]


def with_model_images(
    options: ReadOptions, schema: Schema, values: Array | None = None, *, needs_images: bool = False
) -> ReadOptions:
    """Return `options` for reading images like those of `schema`, whose raw rows are `values`, if known."""
    shape, columns = schema.image_shape, schema.preprocessor.columns
    if not shape and needs_images:
        if not (side := infer_image_side(len(columns))):
            raise InputError(
                _("This model does not take images: its inputs are {names}. Give a table of them.").format(
                    names=format_list(schema.column_names)
                )
            )
        shape = ImageShape(1, side, side)
    if not shape:
        return replace(options, image_order="none")
    max_value = columns[0].scale if values is None else float(np.nanmax(values))
    return replace(
        options, model_image_shape=shape, pixel_max=options.pixel_max or infer_pixel_max(max_value)
    )


def read_inputs(schema: Schema, path: Path, options: ReadOptions = ReadOptions()) -> tuple[Array, Notes]:
    """Return an encoded row for each row of the file, which needs no label."""
    table = _read_matching_table(schema, path, replace(options, keep_all_rows=True))
    inputs, _labels = _select_columns(schema, table, options, needs_label=False)
    values, notes = _encode_inputs(schema, table, inputs)
    return values, table.notes + notes


def read_examples(schema: Schema, path: Path, options: ReadOptions = ReadOptions()) -> tuple[Dataset, Notes]:
    """Return the file's labelled rows under `schema`. Test rows come only from the file's own split."""
    return _match_examples(schema, _read_matching_table(schema, path, options), options)


def match_dataset(schema: Schema, data: Dataset) -> tuple[Dataset, Notes]:
    """Return the rows of the loaded dataset `data` under `schema`, as `read_examples` does for a file."""
    data_schema, images, inputs = Schema.from_dataset(data), None, []
    if schema.image_shape and data.image_shape:
        tensors = data.image_shape.to_tensors(data.values)
        values = flatten_images(tensors, replace(schema.image_shape, channels_last=False))
        images = ImageStack(values, schema.image_shape)
    else:
        pairs = zip(data_schema.preprocessor.columns, data.values.T)
        inputs = [_decode_column(column.name, column.categories, values) for column, values in pairs]
    if data.task == "classes" and len(schema.outputs) in (1, len(schema.classes)):
        labels = [_decode_column(data.label, data.classes, data.class_indices)]
    else:
        labels = [TableColumn(output.name, values) for output, values in zip(data.outputs, data.targets.T)]
    table = Table(
        (*inputs, *labels),
        np.arange(len(data)) + 1,
        data_schema.has_column_names,
        label_names=tuple(values.name for values in labels),
        test_mask=data.test if data.has_own_split else None,
        images=images,
    )
    return _match_examples(schema, table, ReadOptions())


def _decode_column(name: str, categories: tuple[str, ...], values: Array) -> TableColumn:
    if not categories:
        return TableColumn(name, values)
    return TableColumn(
        name, np.full(len(values), np.nan), np.nan_to_num(values, nan=-1).astype(int), categories
    )


def _read_matching_table(schema: Schema, path: Path, options: ReadOptions) -> Table:
    """Without a header, keep the empty columns if the column count then fits `schema`."""
    options = with_model_images(options, schema, needs_images=path.is_dir())
    table = read_table(path, replace(options, keep_empty_columns=True))
    if table.class_names and not _has_numbered_classes(schema, table.class_names):
        (label,) = table.columns
        return replace(table, columns=(_decode_column(label.name, table.class_names, label.numbers),))
    if table.has_column_names or table.label_names or table.images:
        return table
    columns = table.columns
    while len(columns) > 1 and not schema.list_layouts(len(columns)) and columns[-1].is_empty:
        columns = columns[:-1]
    if not schema.list_layouts(len(columns)):
        columns = tuple(column for column in columns if not column.is_empty) or columns
    return replace(table, columns=columns)


def _has_numbered_classes(schema: Schema, class_names: tuple[str, ...]) -> bool:
    """Return whether the model's classes are numbers and `class_names` are not, so indices are matched."""
    return all(map(str.isdecimal, schema.classes)) and not any(map(str.isdecimal, class_names))


def _match_examples(schema: Schema, table: Table, options: ReadOptions) -> tuple[Dataset, Notes]:
    inputs, labels = _select_columns(schema, table, options, needs_label=True)
    label_counts = {len(schema.outputs), 1} if schema.task == "classes" else {len(schema.outputs)}
    labelled_mask = np.logical_and.reduce([compute_valid_mask(column) for column in labels])
    if len(labels) not in label_counts or not labelled_mask.any():
        raise InputError(
            _("These data have no label “{name}”. Name it with --label, or use “nnviz predict”.").format(
                name=schema.label
            )
        )
    labelled_table = table.select_rows(labelled_mask)
    filtered_columns = dict(zip(table.columns, labelled_table.columns))
    values, notes = _encode_inputs(schema, labelled_table, [filtered_columns[column] for column in inputs])
    targets = _encode_targets(schema, [filtered_columns[column] for column in labels])
    data = schema.create_dataset(values, targets, labelled_table.test_mask)
    notes = (*table.notes, *notes, *cell_notes.describe_unlabelled_rows(table, labelled_mask))
    return replace(data, has_own_split=bool(data.test.any())), notes


def _select_columns(
    schema: Schema, table: Table, options: ReadOptions, *, needs_label: bool
) -> tuple[list[TableColumn], list[TableColumn]]:
    """Return the input columns and the label columns: by name where both sides have names, else in order."""
    labels = [column for column in table.columns if column.name in table.label_names]
    if table.images:
        if needs_label and not labels:
            raise MissingLabelsError
        return [], labels
    if options.label:
        labels = find_columns(table, options.label)
    ignored = {
        c for name, role in options.roles.items() if role == "ignored" for c in find_columns(table, name)
    }
    columns = [column for column in table.columns if column not in ignored]
    indices = (
        schema.find_inputs_by_name([column.name for column in columns]) if table.has_column_names else None
    )
    if indices is not None:
        inputs = [columns[index] for index in indices]
        return inputs, labels or (_find_labels(schema, table, inputs) if needs_label else [])
    columns = [column for column in columns if column not in labels]
    layouts = schema.list_layouts(len(columns))
    if labels or needs_label:
        layouts = [layout for layout in layouts if ("label" in layout) != bool(labels)]
    if not layouts:
        return _select_by_content(schema, table, columns, labels)
    _check_unambiguous_layout(schema, columns, layouts)
    return _filter_by_role(columns, layouts[0], "feature"), labels or _filter_by_role(
        columns, layouts[0], "label"
    )


def _filter_by_role(columns: Sequence[TableColumn], layout: Sequence[Role], role: Role) -> list[TableColumn]:
    return [column for column, column_role in zip(columns, layout) if column_role == role]


def _check_unambiguous_layout(
    schema: Schema, columns: list[TableColumn], layouts: list[tuple[Role, ...]]
) -> None:
    """Raise if a column could be an input or the label: different `layouts` can have the same length."""
    for layout in layouts[1:]:
        for column in _filter_by_role(columns, layout, "label") if schema.classes else ():
            if (
                not column.is_empty
                and (find_class_indices(_factorize_column(column)[0], schema.classes) >= 0).all()
            ):
                raise InputError(
                    _(
                        "These data have no header, and “{name}” could be an input or the label. "
                        "Name the label with --label, or the columns to leave out with --ignore."
                    ).format(name=column.name)
                )


def _select_by_content(
    schema: Schema, table: Table, columns: list[TableColumn], labels: list[TableColumn]
) -> tuple[list[TableColumn], list[TableColumn]]:
    """Infer the inputs and labels from the values, when neither names nor the training layout match."""
    input_count = len(schema.column_names)
    if len(columns) == input_count:
        return columns, labels
    ignored = find_ignored_columns(table)
    usable_columns = [column for column in columns if column not in ignored]
    if len(usable_columns) == input_count:
        return usable_columns, labels
    if not labels and len(columns) > input_count:
        labels = _find_labels(schema, table, [])
        for candidates in (usable_columns, columns):
            if len(inputs := [column for column in candidates if column not in labels]) == input_count:
                return inputs, labels
    raise schema.create_column_count_error(len(table.columns))


def _find_labels(schema: Schema, table: Table, inputs: list[TableColumn]) -> list[TableColumn]:
    input_set = set(inputs)
    others = [column for column in table.columns if column not in input_set]
    for names in ([schema.label], [output.name for output in schema.outputs]):
        indices = find_name_indices(names, [column.name for column in others])
        if None not in indices:
            return [others[index] for index in indices if index is not None]
    if len(others) <= len(schema.outputs):
        return others
    return infer_labels(table, others, find_ignored_columns(table))


def _factorize_column(column: TableColumn) -> tuple[list[object], Array]:
    """Return the column's distinct raw values, and each cell's index among them."""
    numbers, inverse = np.unique(column.numbers[~column.string_mask], return_inverse=True)
    indices = np.empty(len(column), int)
    indices[~column.string_mask] = inverse
    strings: list[str] = []
    if column.codes is not None:
        codes, inverse = np.unique(column.codes[column.string_mask], return_inverse=True)
        indices[column.string_mask] = len(numbers) + inverse
        strings = [column.strings[code] for code in codes.tolist()]
    return [*numbers.astype(float).tolist(), *strings], indices


def _encode_column(schema_column: Column, column: TableColumn) -> Array:
    """Encode `column`. If `schema_column` is numeric, one invalid string counts as a missing value."""
    if not schema_column.categories and not column.string_mask.any():
        return column.numbers
    values, indices = _factorize_column(column)
    codes = encode_values(schema_column, values)[indices]
    invalid_rows = column.invalid_number_rows[np.isinf(codes[column.invalid_number_rows])]
    if len(invalid_rows) > 1 and not column.is_numeric:
        raise create_non_numeric_error(schema_column, column.format_cell(int(invalid_rows[0])))
    return downcast_array(np.where(np.isinf(codes), np.nan, codes))


def _encode_inputs(schema: Schema, table: Table, inputs: list[TableColumn]) -> tuple[Array, Notes]:
    if table.images:
        values = table.images.values
        return values, tuple(_describe_pixel_mismatch(schema, values, is_order_known=True))
    schema_columns = schema.preprocessor.columns
    arrays = [_encode_column(schema_column, column) for schema_column, column in zip(schema_columns, inputs)]
    invalid_columns, unknown_categories = [], []
    for schema_column, column, array in zip(schema_columns, inputs, arrays):
        if (
            not schema_column.categories
            and column.strings
            and np.isnan(array[column.invalid_number_rows]).any()
        ):
            invalid_columns.append(column)
        elif schema_column.categories and (array == -1).any():
            unknown_categories.append(
                f"{schema_column.name} = {column.format_cell(int((array == -1).argmax()))}"
            )
    missing_count = sum(int(np.isnan(array).sum()) for array in arrays if array.dtype.kind == "f")
    notes = [
        *cell_notes.describe_invalid_numbers(table, invalid_columns),
        *cell_notes.describe_imputation(missing_count),
    ]
    if unknown_categories:
        notes.append(describe_unknown_categories(unknown_categories))
    values = convert_flat_rows(stack_columns(arrays), schema.image_shape)
    return values, (*notes, *_describe_pixel_mismatch(schema, values, is_order_known=False))


def _describe_pixel_mismatch(schema: Schema, values: Array, *, is_order_known: bool) -> Iterator[str]:
    """Yield a note unless the maximum scaled intensity is in [0.1, 10] and the pixel order matches."""
    if not (shape := schema.image_shape):
        return
    max_intensity = float(np.nanmax(values[:2000], initial=0)) / schema.preprocessor.columns[0].scale
    is_detectable = shape.channels == 1 and shape.height == shape.width and len(values) >= 50
    detected_shape = (
        detect_image_shape(values, len(schema.classes), has_pixel_names=True, column_major=shape.column_major)
        if is_detectable and not is_order_known
        else None
    )
    if not 0.1 <= max_intensity <= 10 or (detected_shape or shape).column_major != shape.column_major:
        yield _(
            "These images seem to differ from the model’s in brightness or pixel order, and may be misread."
        )


def _encode_targets(schema: Schema, labels: list[TableColumn]) -> Array:
    if schema.task != "classes" or len(labels) > 1:
        if len(labels) > 1 and None not in (
            order := find_name_indices([o.name for o in schema.outputs], [c.name for c in labels])
        ):
            labels = [labels[index] for index in order if index is not None]
        return np.column_stack(
            [_encode_column(o, column) for o, column in zip(schema.outputs, labels)]
        ).astype(float)
    values, indices = _factorize_column(labels[0])
    codes = require_class_indices(values, schema.classes)
    return encode_one_hot(codes[indices], len(schema.classes), len(schema.outputs))
