"""`nnviz eval`: print the cost, the score and, for small data, the outputs."""

import click

from nnviz.arrays import Array
from nnviz.cli.options import add_project_options, emit_json, json_option
from nnviz.cli.report import format_class_metrics, format_metrics, format_table, get_metrics
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.preprocessing import format_subscript
from nnviz.i18n import _, expand_symbols
from nnviz.loading import LoadResult
from nnviz.nn.parameters import split_layers
from nnviz.project.evaluation import compute_correct_mask, evaluate_project

_MAX_TABLE_SIZE = 32  # applies to both the row count and the column count


@click.command("eval")
@add_project_options
@json_option
def run_evaluate_command(load_result: LoadResult, as_json: bool) -> None:
    project, data = load_result.project, load_result.project.data
    evaluation = evaluate_project(project)
    if as_json:
        h, D = data.unscale_outputs(evaluation.h), split_layers(evaluation.D, project.network.sizes)
        rows = {
            "h": h[data.train_rows],
            "test_h": h[data.test_rows],
            "validation_h": h[data.validation_rows],
            "D": list(D.values()),
        }
        emit_json(get_metrics(project, evaluation) | {"classes": data.classes} | rows)
        return
    click.echo("\n".join(format_metrics(project, evaluation)))
    if not data.has_boolean_inputs and (table := format_class_metrics(project, evaluation)):
        click.echo("\n" + table)
    columns = data.preprocessor.columns
    is_small = len(data) <= _MAX_TABLE_SIZE and len(columns) + 2 * len(data.outputs) <= _MAX_TABLE_SIZE
    if is_small and not any(column.categories for column in columns):
        click.echo("\n" + _format_output_table(data, evaluation.h))


def _format_output_table(data: Dataset, h: Array) -> str:
    K = len(data.outputs)
    has_classes = data.task == "classes"
    header = [column.name for column in data.preprocessor.columns]
    header += [data.label] if has_classes else [output.name for output in data.outputs]
    output = expand_symbols("@output")
    header += [output] if K == 1 else [format_subscript(output, k + 1) for k in range(K)]
    rows = [[*header, ""]]
    for i, (prediction, is_correct) in enumerate(zip(data.unscale_outputs(h), compute_correct_mask(data, h))):
        y = (
            [data.classes[data.class_indices[i]]]
            if has_classes
            else [f"{value:g}" for value in data.targets[i]]
        )
        verdict = "" if data.task == "values" else _("right") if is_correct else _("wrong")
        rows.append(
            [*(f"{x:g}" for x in data.values[i]), *y, *(f"{value:.5f}" for value in prediction), verdict]
        )
    return format_table(rows)
