"""Column specifications for the examples table."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from nnviz.datasets.dataset import Dataset, predict_classes
from nnviz.datasets.preprocessing import format_subscript
from nnviz.figures.diagram.neurons import format_activation
from nnviz.figures.typesetting import measure_text_width
from nnviz.i18n import _
from nnviz.notation.hidden_values import is_hidden
from nnviz.notation.markup import to_plain_text
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.project.evaluation import Evaluation, compute_correct_mask
from nnviz.project.project import Project

MAX_COLUMNS, MAX_UNITS = 60, 16
MAX_SMALL_TABLE_ROWS, MAX_SMALL_TABLE_INPUTS = 16, 4
PENDING_TEXT = "…"


class ColumnSpec(NamedTuple):
    """A table column. `get_value(row)` returns a string, or a number to pass to `format_value`."""

    name: str
    markup: str  # math markup for the name; empty unless it is a symbol
    width: float
    get_value: Callable[[int], float | str]
    format_value: Callable[[float], str] = format_number
    depends_on_weights: bool = True  # whether it changes with Θ
    target_index: int | None = None  # index of the output whose y a click toggles
    field_index: int | None = None  # index of the editable field, as in `project.examples`


def build_column_specs(
    project: Project, evaluation: Evaluation | None, *, has_unit_columns: bool
) -> list[ColumnSpec]:
    data = project.data
    input_columns = [] if data.image_shape else list(_build_input_columns(data))
    unit_columns = list(_build_unit_columns(project)) if has_unit_columns and data.has_boolean_inputs else []
    output_columns = list(
        _build_class_columns(data, evaluation)
        if data.task == "classes"
        else _build_output_columns(data, evaluation)
    )
    if data.task != "values":
        correct_mask = compute_correct_mask(data, evaluation.h) if evaluation else None
        if evaluation and is_hidden(evaluation.h.flat[0]):  # the mark would tell on which side of 0.5 it is
            correct_mask = None
        output_columns.append(
            ColumnSpec(
                "",
                "",
                26,
                lambda example_index: (
                    PENDING_TEXT if correct_mask is None else "✓" if correct_mask[example_index] else "✗"
                ),
            )
        )
    # In a wide table, the output columns come first so that they stay visible.
    max_input_count = MAX_SMALL_TABLE_INPUTS if len(data) <= MAX_SMALL_TABLE_ROWS else 2
    return (
        [*input_columns, *unit_columns, *output_columns]
        if data.has_boolean_inputs or len(input_columns) <= max_input_count
        else [*output_columns, *input_columns]
    )


def _compute_column_width(*names: str, min_width: float) -> float:
    return max(min_width, min(110, max(measure_text_width(name[:30], 12) for name in names) + 12))


def _build_input_columns(data: Dataset) -> Iterator[ColumnSpec]:
    def get_cell_value(k: int, example_index: int) -> float | str:
        value, categories = float(data.values[example_index, k]), data.preprocessor.columns[k].categories
        if value != value or (categories and value < 0):
            return "?"
        return categories[int(value)] if categories else value

    for k, column in enumerate(data.preprocessor.columns[:MAX_COLUMNS]):
        markup = f"x_{{{k + 1}}}" if column.name == format_subscript("x", k + 1) else ""
        width = _compute_column_width(
            column.name, *column.categories[:20], min_width=24 if data.has_boolean_inputs else 54
        )
        yield ColumnSpec(
            column.name,
            markup,
            width,
            partial(get_cell_value, k),
            partial(format_number, digits=3 if data.generator_config else 4),
            depends_on_weights=False,
            field_index=k,
        )


def _build_unit_columns(project: Project) -> Iterator[ColumnSpec]:
    trace = project.network.propagate(project.data.get_inputs())
    for l, z in trace.z.items():
        for j in range(1, min(len(z), MAX_UNITS) + 1):
            yield ColumnSpec(
                get_notation().format_text(Symbol(Quantity.WEIGHTED_INPUT, l, j)),
                get_notation().format_markup(Symbol(Quantity.WEIGHTED_INPUT, l, j)),
                46,
                z[j - 1].item,
                partial(format_number, digits=3),
            )
            if l < trace.L:
                yield ColumnSpec(
                    get_notation().format_text(Symbol(Quantity.ACTIVATION, l, j)),
                    get_notation().format_markup(Symbol(Quantity.ACTIVATION, l, j)),
                    46,
                    trace.a[l][j].item,
                    format_activation,
                )


def _get_output_value(
    data: Dataset, evaluation: Evaluation | None, k: int, example_index: int
) -> float | str:
    return float(data.unscale_outputs(evaluation.h[example_index])[k]) if evaluation else PENDING_TEXT


def _build_class_columns(data: Dataset, evaluation: Evaluation | None) -> Iterator[ColumnSpec]:
    def get_prediction(example_index: int) -> str:
        return data.classes[predict_classes(evaluation.h[[example_index]])[0]] if evaluation else PENDING_TEXT

    width = _compute_column_width(*data.classes[:30], min_width=34)
    yield ColumnSpec(
        "y",
        "y",
        width,
        lambda example_index: data.classes[data.class_indices[example_index]],
        depends_on_weights=False,
        field_index=len(data.preprocessor.columns),
    )
    if len(data.outputs) > 1 or data.classes != ("0", "1"):
        yield ColumnSpec(_("answer"), "", max(width, 52), get_prediction)
    if len(data.outputs) == 1:
        h = get_notation().format_markup(Quantity.OUTPUT)
        yield ColumnSpec(
            to_plain_text(h), h, 46, partial(_get_output_value, data, evaluation, 0), format_activation
        )


def _build_output_columns(data: Dataset, evaluation: Evaluation | None) -> Iterator[ColumnSpec]:
    is_binary = data.task == "bits"
    for k, output in enumerate(data.outputs[:MAX_COLUMNS]):
        subscript = f"_{{{k + 1}}}" if len(data.outputs) > 1 else ""
        markup = f"y{subscript}" if output.name in ("y", format_subscript("y", k + 1)) else ""
        width = _compute_column_width(output.name, min_width=30 if is_binary else 58)
        yield ColumnSpec(
            output.name,
            markup,
            width,
            data.targets[:, k].item,
            depends_on_weights=False,
            target_index=k if is_binary else None,
            field_index=len(data.preprocessor.columns) + k,
        )
        h = partial(_get_output_value, data, evaluation, k)
        output_markup = get_notation().format_markup(Quantity.OUTPUT) + subscript
        yield ColumnSpec(
            to_plain_text(output_markup),
            output_markup,
            42 if is_binary else 58,
            h,
            format_activation if is_binary else format_number,
        )
