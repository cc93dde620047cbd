"""`nnviz gate`: build a network for a Boolean expression."""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from nnviz.arrays import Array
from nnviz.cli.options import FILE_PATH, emit_json, emit_notes, json_option, notation_option
from nnviz.cli.output_paths import check_project_output
from nnviz.cli.report import format_table, get_metrics
from nnviz.datasets.dataset import Dataset
from nnviz.i18n import _
from nnviz.logic.gates import compute_unit_labels
from nnviz.logic.parser import build_gate_project
from nnviz.nn.parameters import Unit
from nnviz.notation.notations import NOTATIONS, THETA, Notation
from nnviz.notation.symbols import Quantity
from nnviz.project.evaluation import evaluate_project
from nnviz.project.project import Project


@click.command("gate")
@click.argument("words", metavar="EXPRESSION", nargs=-1, required=True)
@click.option("-o", "--out", type=FILE_PATH, metavar="FILE", help=_("Save the project here."))
@notation_option
@json_option
def run_gate_command(words: tuple[str, ...], out: Path | None, notation: str | None, as_json: bool) -> None:
    if out:
        check_project_output(out)
    project = replace(build_gate_project(" ".join(words)), notation=notation)
    active_notation = NOTATIONS[notation or THETA.id]
    data, evaluation = project.data, evaluate_project(project)
    if out:
        from nnviz.io.project_file import save_project

        save_project(project, out)
    if as_json:
        names = {"inputs": data.preprocessor.input_names, "outputs": [output.name for output in data.outputs]}
        numbers = {"X": data.values, "y": data.targets, "h": evaluation.h}
        emit_json(
            get_metrics(project, evaluation)
            | names
            | numbers
            | {"Theta": list(project.network.theta.values())}
        )
    else:
        click.echo(
            "\n\n".join(
                [
                    _format_summary(project),
                    *_format_matrices(project, active_notation),
                    _format_truth_table(data, evaluation.h, active_notation),
                ]
            )
        )
    if out:
        emit_notes([_("Saved {path}.").format(path=out)])


def _format_summary(project: Project) -> str:
    if project.network.L == 2:
        text = _("Network {sizes}: this is linearly separable, so one neuron for each output is enough.")
    else:
        text = _("Network {sizes}: this is not linearly separable, so it needs a hidden layer.")
    return text.format(sizes="-".join(map(str, project.network.sizes)))


def _format_matrices(project: Project, notation: Notation) -> list[str]:
    """Format each weight matrix and bias vector, labelling each unit with its Boolean function."""
    unit_labels, blocks = compute_unit_labels(project), []
    for l, theta in project.network.theta.items():
        labels = [unit_labels[Unit(l + 1, j)] for j in range(1, len(theta) + 1)]
        for name, array in notation.to_named_arrays(Quantity.WEIGHT, {l: theta + 0.0}).items():
            rows = [[f"{weight:4.0f}" for weight in row] for row in np.atleast_2d(array)]
            if notation.is_source_index_first:
                rows.insert(0, labels)
            else:
                rows = [[*row, label] for row, label in zip(rows, labels)]
            blocks.append(f"{name}\n{format_table(rows)}")
    return blocks


def _format_truth_table(data: Dataset, h: Array, notation: Notation) -> str:
    outputs, symbol = [output.name for output in data.outputs], notation.format_text(Quantity.OUTPUT)
    rows = [[*data.preprocessor.input_names, *outputs, *(f"{symbol}({name})" for name in outputs)]]
    for x, y, prediction in zip(data.values, data.targets, h):
        rows.append([*(f"{bit:.0f}" for bit in (*x, *y)), *(f"{value:.5f}" for value in prediction)])
    return format_table(rows)
