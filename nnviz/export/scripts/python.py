"""Generates the numpy and PyTorch scripts."""

from nnviz.datasets.dataset import Dataset
from nnviz.datasets.preprocessing import Preprocessor
from nnviz.export.scripts import common as parts
from nnviz.export.scripts.course_code import CourseCode
from nnviz.export.scripts.course_parts import build_numpy_parts, build_torch_parts, format_python_parameters
from nnviz.export.scripts.layered import build_layered_numpy_parts, build_layered_torch_parts
from nnviz.io.csv_escaping import escape_formula
from nnviz.notation.notations import get_notation
from nnviz.project.project import Project

_THETA_LAYER_FUNCTION = """\
def build_layer(theta):
    layer = nn.Linear(theta.shape[1] - 1, len(theta), dtype=torch.float64)
    layer.load_state_dict({"bias": torch.tensor(theta[:, 0]), "weight": torch.tensor(theta[:, 1:])})
    return layer"""


def generate_python_script(project: Project, language: str) -> str:
    data, code = project.data, CourseCode(project, get_notation())
    if not project.network.architecture.is_dense:
        build_parts = build_layered_torch_parts if language == "torch" else build_layered_numpy_parts
        weights, network_parts = build_parts(project.network)
    elif code.notation.has_bias_vector:
        weights = format_python_parameters(code)
        network_parts = build_torch_parts(code) if language == "torch" else build_numpy_parts(code)
    else:
        weights, network_parts = _format_thetas(project), _build_theta_parts(project, language)
    return parts.render_template(
        f"{language}.py",
        sizes=project.network.architecture.summary.replace("×", "x"),
        constants=_render_constants(data, weights).rstrip(),
        result=parts.format_result(data, "*"),
        preparation=_render_preprocessing(data).rstrip(),
        reading=_render_csv_reader(data).rstrip(),
        **network_parts,
    )


def _build_theta_parts(project: Project, language: str) -> dict[str, str]:
    forward = []
    for l, activation in parts.list_activations(project.network):
        if language == "torch":
            forward += [f"build_layer(Theta{l}),", f"nn.{activation.torch_module},"]
        else:
            forward += [f"z = Theta{l} @ np.insert(a, 0, 1, axis=0)", *activation.numpy_code.splitlines()]
    if language == "numpy":
        forward = ["a = np.asarray(X, dtype=float).T  # one example in each column", *forward, "a = a.T"]
    return {"forward": parts.indent_lines(forward, 4), "build_layer": _THETA_LAYER_FUNCTION, "gradient": ""}


def _format_thetas(project: Project) -> str:
    lines = ["# Theta1 leads from layer 1 to layer 2, and so on. Column 0 is the bias."]
    for l, theta in project.network.theta.items():
        # A string, because compiling a list literal takes about 1 kB of memory for each number.
        rows = ("    " + parts.format_numbers(row, " ") for row in theta.tolist())
        lines += [f'Theta{l} = np.loadtxt(io.StringIO("""', *rows, '"""), ndmin=2)']
    return "\n".join(lines)


def _render_constants(data: Dataset, weights: str) -> str:
    columns = data.preprocessor.columns
    fill_values = [column.fill for column in columns]
    names = repr([str(column.name) for column in columns])
    if parts.has_default_names(data.preprocessor):
        names = f'[f"x{{k + 1}}" for k in range({len(columns)})]'
    return parts.render_template(
        "constants.py",
        weights=weights,
        outputs=repr(parts.list_output_names(data)),
        classes=repr(list(map(str, data.classes))),
        names=names,
        categories=repr({k: list(map(str, c.categories)) for k, c in enumerate(columns) if c.categories}),
        fill=f"[{parts.format_vector(fill_values)}] * {len(fill_values)}"
        if len(set(fill_values)) == 1
        else parts.format_vector(fill_values),
    )


def _render_preprocessing(data: Dataset) -> str:
    class_indices = "h.argmax(axis=1)" if len(data.outputs) > 1 else "(h[:, 0] >= 0.5).astype(int)"
    labels = {
        "classes": f"[CLASSES[index] for index in {class_indices}]",
        "bits": "(h >= 0.5).astype(int)",
        "values": "h",
    }
    return parts.render_template(
        "preparation.py",
        label_summary=parts.LABEL_SUMMARIES[data.task],
        labels=labels[data.task],
        missing=repr(parts.MISSING_KEYS),
        missing_number=repr(parts.MISSING_NUMBER_KEYS),
        steps=parts.indent_lines([*_list_preprocessing_statements(data.preprocessor), "return X"], 4),
    )


def _list_preprocessing_statements(preprocessor: Preprocessor) -> list[str]:
    statements = []
    if scaling := parts.format_scaling(preprocessor.columns):
        statements += [f"X -= {scaling[0]}", f"X /= {scaling[1]}"]
    if any(column.categories for column in preprocessor.columns):
        statements += [
            "counts = enumerate(len(CATEGORIES.get(k, [])) for k in range(len(NAMES)))",
            "X = 1.0 * np.hstack([X[:, [k]] == np.arange(n) if n else X[:, [k]] for k, n in counts])",
        ]
    terms = [" * ".join(f"X[:, {k}]" for k in term) for term in preprocessor.products]
    terms += [f"np.sin(np.pi * X[:, {k}])" for k in preprocessor.sines]
    if terms:
        statements += ["X = np.column_stack([", "    X,", *(f"    {term}," for term in terms), "])"]
    return statements


def _render_csv_reader(data: Dataset) -> str:
    text_format = parts.get_text_format(data)
    layouts = (
        f"{count}: "
        + (
            f"range({column_indices[0]}, {column_indices[-1] + 1})"
            if parts.is_contiguous(column_indices)
            else repr(column_indices)
        )
        for count, column_indices in parts.map_input_indices(data).items()
    )
    return parts.render_template(
        "reading.py",
        text_format=", ".join(map(repr, (text_format.encoding, text_format.delimiter, text_format.decimal))),
        input_indices="{" + ", ".join(layouts) + "}",
        table_header=repr(parts.build_table_header(data)),
        table_rows=parts.indent_lines(_list_table_statements(data), 4),
    )


def _list_table_statements(data: Dataset) -> list[str]:
    if data.task == "values":
        return ["writer.writerows(predict(X).tolist())"]
    if data.task == "bits":
        return ["writer.writerows(y + h for y, h in zip(predict_labels(X).tolist(), predict(X).tolist()))"]
    statements = ["labels = predict_labels(X)"]
    if escaped := {
        name: escape_formula(name) for name in map(str, data.classes) if escape_formula(name) != name
    }:
        statements += [
            f"escaped = {escaped!r}  # a spreadsheet must not evaluate these",
            "labels = [escaped.get(label, label) for label in labels]",
        ]
    return [*statements, "writer.writerows([label, *h] for label, h in zip(labels, predict(X).tolist()))"]
