"""Generates the Octave script."""

import codecs
import csv
import io
import unicodedata
from collections.abc import Iterable
from itertools import groupby

from nnviz.datasets.dataset import Dataset
from nnviz.datasets.preprocessing import Preprocessor
from nnviz.export.scripts import common as parts
from nnviz.export.scripts.course_code import CourseCode
from nnviz.export.scripts.course_parts import build_octave_parts
from nnviz.export.scripts.layered import build_layered_octave_parts
from nnviz.io.csv_escaping import escape_formula
from nnviz.notation.notations import get_notation
from nnviz.project.project import Project
from nnviz.text.cells import to_category_key


def generate_octave_script(project: Project) -> str:
    network, data, columns = project.network, project.data, project.data.preprocessor.columns
    code = CourseCode(project, get_notation(), is_octave=True)
    if not network.architecture.is_dense:
        network_parts = build_layered_octave_parts(network)
    else:
        network_parts = (
            build_octave_parts(code) if code.notation.has_bias_vector else _build_theta_parts(project)
        )
    fill_values = [column.fill for column in columns]
    return parts.render_template(
        "octave.m",
        sizes=network.architecture.summary.replace("×", "x"),
        outputs=_format_cell_array(parts.list_output_names(data)),
        fill=parts.format_vector(fill_values)
        + (f" * ones(1, {len(fill_values)})" if len(set(fill_values)) == 1 else ""),
        steps=parts.indent_lines(_list_preprocessing_statements(data.preprocessor), 2),
        result=parts.format_result(data, ".*"),
        label_summary=parts.LABEL_SUMMARIES[data.task],
        labels=parts.indent_lines(_list_label_statements(data), 2),
        table_header=_format_string(_format_csv_row(parts.build_table_header(data))),
        table_labels=parts.indent_lines(_list_table_statements(data), 2),
        **_format_schema(data),
        **network_parts,
    )


def _build_theta_parts(project: Project) -> dict[str, str]:
    forward = ["a = X;"]
    weights = ["% Theta1 leads from layer 1 to layer 2, and so on. The first column is the bias."]
    for l, activation in parts.list_activations(project.network):
        rows = ("  " + parts.format_numbers(row, " ") for row in project.network.theta[l].tolist())
        weights += [f"Theta{l} = [", *rows, "];"]
        forward += [f"z = [ones(rows(a), 1), a] * Theta{l}';", *activation.octave_code.splitlines()]
    return {
        "weights": parts.indent_lines(weights, 2),
        "forward": parts.indent_lines(forward, 2),
        "gradient": "",
    }


def _format_schema(data: Dataset) -> dict[str, str]:
    columns, text_format = data.preprocessor.columns, parts.get_text_format(data)
    names = _format_cell_array(column.name for column in columns)
    if parts.has_default_names(data.preprocessor):
        names = f'arrayfun(@(k) sprintf("x%d", k), 1:{len(columns)}, "UniformOutput", false)'
    layouts = parts.map_input_indices(data)
    index_rows = (
        f"{column_indices[0] + 1}:{column_indices[-1] + 1}"
        if parts.is_contiguous(column_indices)
        else parts.format_numbers(k + 1 for k in column_indices)
        for column_indices in layouts.values()
    )
    return {
        "names": names,
        "categories": "".join(
            f"\n  schema.categories{{{k}}} = {_format_cell_array(column.categories)};"
            for k, column in enumerate(columns, 1)
            if column.categories
        ),
        "missing": _format_cell_array(parts.MISSING_KEYS),
        "missing_number": _format_cell_array(parts.MISSING_NUMBER_KEYS),
        "encoding": _format_string(_get_iconv_name(text_format.encoding)),
        "delimiter": _format_string(text_format.delimiter),
        "decimal": _format_string(text_format.decimal),
        "column_counts": f"[{parts.format_numbers(layouts)}]",
        "input_indices": f"[{'; '.join(index_rows)}]",
        "replacements": _format_replacements(data.preprocessor),
    }


def _get_iconv_name(encoding: str) -> str:
    name = codecs.lookup(encoding).name.replace("_", "-").removesuffix("-sig")
    name = name.replace("iso8859", "iso-8859").replace("-le", "le").replace("-be", "be")
    return "macintosh" if name == "mac-roman" else name


def _format_replacements(preprocessor: Preprocessor) -> str:
    """Return pairs that normalize non-ASCII characters in names and categories. Octave has no NFKC."""
    text = "’" + "".join(column.name + "".join(column.categories) for column in preprocessor.columns)
    text += "₀₁₂₃₄₅₆₇₈₉" * parts.has_default_names(preprocessor) + "ß" * ("ss" in text.lower())
    characters = {
        variant
        for char in set(text + to_category_key(text))
        for variant in (char, char.upper(), char.lower())
    }
    variants = characters | {unicodedata.normalize("NFD", char) for char in characters}
    pairs = (
        f"{_format_string(variant)}, {_format_string(to_category_key(variant))}"
        for variant in sorted(variants, key=lambda variant: (-len(variant), variant))
        if not variant.isascii() and to_category_key(variant) not in (variant, "")
    )
    return "{" + "; ".join(pairs) + "}"


def _list_preprocessing_statements(preprocessor: Preprocessor) -> list[str]:
    statements = []
    if scaling := parts.format_scaling(preprocessor.columns):
        statements.append(f"X = (X - {scaling[0]}) ./ {scaling[1]};")
    if any(column.categories for column in preprocessor.columns):
        blocks = []
        for count, group in groupby(enumerate(preprocessor.columns, 1), lambda item: len(item[1].categories)):
            indices = [index for index, _column in group]
            if count:
                blocks += [f"X(:, {index}) == (0:{count - 1})" for index in indices]
            else:
                blocks.append(f"X(:, {indices[0]}:{indices[-1]})")
        statements.append(f"X = double([{', '.join(blocks)}]);")
    terms = [" .* ".join(f"X(:, {k + 1})" for k in term) for term in preprocessor.products]
    terms += [f"sin(pi * X(:, {k + 1}))" for k in preprocessor.sines]
    if terms:
        statements += ["X = [X, ...", *(f"  {term}, ..." for term in terms), "];"]
    return statements


def _list_label_statements(data: Dataset) -> list[str]:
    if data.task != "classes":
        return ["labels = h;" if data.task == "values" else "labels = double(h >= 0.5);"]
    return [
        f"classes = {_format_cell_array(data.classes)};",
        "[~, indices] = max(h, [], 2);" if len(data.outputs) > 1 else "indices = 1 + (h >= 0.5);",
        "labels = classes(indices)(:);",
    ]


def _list_table_statements(data: Dataset) -> list[str]:
    if data.task == "values":
        return []
    if data.task == "bits":
        return ['cells = [num2cell(char("0" + nn_predict_labels(X))), cells];']
    escaped = ((name, _format_csv_row([escape_formula(name)])) for name in data.classes)
    return [
        "labels = nn_predict_labels(X);",
        "cells = [labels, cells];",
        *(
            f"cells(strcmp(labels, {_format_string(name)}), 1) = {_format_string(field)};"
            for name, field in escaped
            if field != name
        ),
    ]


def _format_csv_row(cells: Iterable[str]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerow(cells)
    return buffer.getvalue().removesuffix("\n")


def _format_cell_array(texts: Iterable[str]) -> str:
    return "{" + ", ".join(map(_format_string, texts)) + "}"


def _format_string(text: str) -> str:
    return '"' + "".join(map(_escape_character, text)) + '"'


def _escape_character(char: str) -> str:
    """Escape `char` for a double-quoted Octave string."""
    if char in '"\\':
        return "\\" + char
    return char if char.isprintable() else "".join(f"\\{byte:03o}" for byte in char.encode(errors="replace"))
