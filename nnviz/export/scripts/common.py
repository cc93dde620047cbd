"""Functions shared by the Python and Octave script generators."""

from collections.abc import Iterable, Sequence
from string import Template

from nnviz.datasets.dataset import Dataset
from nnviz.datasets.preprocessing import Column, Preprocessor
from nnviz.datasets.source_layout import TextFormat
from nnviz.io.csv_escaping import escape_formula
from nnviz.nn.activations import ACTIVATIONS, Activation
from nnviz.nn.network import Network
from nnviz.notation.notations import get_notation
from nnviz.notation.symbols import Quantity
from nnviz.resources import get_resource_path
from nnviz.text.cells import MISSING_MARKERS, NUMERIC_MISSING_MARKERS

MISSING_KEYS = [word.casefold() for word in MISSING_MARKERS]
MISSING_NUMBER_KEYS = sorted(NUMERIC_MISSING_MARKERS)
LABEL_SUMMARIES = {
    "classes": "The class name for each row of X.",
    "bits": "The outputs for each row of X, rounded to 0 or 1.",
    "values": "The predicted values for each row of X. In regression they equal h.",
}


def render_template(template_name: str, **parts: str) -> str:
    text = get_resource_path("templates", template_name + ".txt").read_text(encoding="utf-8")
    return Template(text).substitute(parts, output=get_notation().format_identifier(Quantity.OUTPUT))


def indent_lines(lines: Iterable[str], space_count: int) -> str:
    return "\n".join(line and " " * space_count + line for line in lines)


def format_numbers(values: Iterable[float], separator: str = ", ") -> str:
    """Join `values`, each formatted with the fewest digits that round-trip."""
    return separator.join(repr(float(value)).removesuffix(".0") for value in values)


def format_vector(values: Sequence[float]) -> str:
    """Return a Python and Octave literal: a scalar if all `values` are equal, otherwise a vector."""
    return format_numbers(values[:1]) if len(set(values)) == 1 else f"[{format_numbers(values)}]"


def format_scaling(columns: Sequence[Column]) -> tuple[str, str] | None:
    """Return literals for the offsets and the scales, or None if `columns` are not scaled."""
    offsets, scales = zip(*((column.offset, column.scale) for column in columns))
    return (format_vector(offsets), format_vector(scales)) if any(offsets) or set(scales) != {1} else None


def format_result(data: Dataset, multiply_operator: str) -> str:
    """Return the expression that converts the last activation `a` to the label's units."""
    scaling = format_scaling(data.outputs)
    return f"a {multiply_operator} {scaling[1]} + {scaling[0]}" if scaling else "a"


def list_activations(network: Network) -> list[tuple[int, Activation]]:
    """Return each l with the activation that follows Θ⁽ˡ⁾."""
    return [(l, ACTIVATIONS[layer.activation]) for l, layer in enumerate(network.layers, 1)]


def list_output_names(data: Dataset) -> list[str]:
    """Return the output names. A single output for two classes is named after the second class."""
    return list(map(str, data.classes[-len(data.outputs) :] or (output.name for output in data.outputs)))


def build_table_header(data: Dataset) -> list[str]:
    """Return the header row of `nnviz predict`."""
    names = list_output_names(data)
    labels = ["prediction"] if data.task == "classes" or len(names) == 1 else names
    outputs = [] if data.task == "values" else [f"h({name})" for name in names]
    return [escape_formula(name) for name in labels + outputs]


def has_default_names(preprocessor: Preprocessor) -> bool:
    default_preprocessor = Preprocessor.from_column_count(len(preprocessor.columns))
    return all(
        column.name == name for column, name in zip(preprocessor.columns, default_preprocessor.input_names)
    )


def get_text_format(data: Dataset) -> TextFormat:
    return (data.source and data.source.text_format) or TextFormat()


def map_input_indices(data: Dataset) -> dict[int, list[int]]:
    """Map each valid column count of a headerless file to the indices of its input columns."""
    input_count = len(data.preprocessor.columns)
    roles = data.source.roles if data.source else ()
    layouts = (["feature"] * input_count, [role for role in roles if role != "label"], roles)
    return {
        len(layout): [index for index, role in enumerate(layout) if role == "feature"]
        for layout in layouts
        if layout.count("feature") == input_count
    }


def is_contiguous(indices: Sequence[int]) -> bool:
    """Return whether the ascending `indices` have no gap."""
    return indices[-1] - indices[0] == len(indices) - 1
