"""`nnviz predict`: write the predictions for a data file, or for image files, as CSV."""

import csv
import sys
from pathlib import Path

import click

from nnviz.cli.options import FILE_PATH, emit_notes
from nnviz.cli.read_options import add_read_options
from nnviz.io.csv_escaping import escape_formula
from nnviz.io.prediction_inputs import read_prediction_inputs
from nnviz.io.predictions import create_prediction_header, escape_row, iterate_prediction_rows
from nnviz.io.read_options import ReadOptions
from nnviz.loading import load


@click.command("predict")
@click.argument("source", metavar="PROJECT")
@click.argument("data", type=FILE_PATH, nargs=-1, required=True)
@add_read_options
def run_predict_command(source: str, data: tuple[Path, ...], read_options: ReadOptions) -> None:
    project = load(source)
    model = project.require_trained_model()
    values, notes, file_names = read_prediction_inputs(project.data, data, read_options)
    emit_notes(notes)
    header = create_prediction_header(model.schema)
    rows = (row for h in model.iterate_outputs(values) for row in iterate_prediction_rows(model.schema, h))
    if file_names:
        header, rows = [*header, "file"], ([*row, name] for row, name in zip(rows, file_names))
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(escape_formula, header))
    writer.writerows(map(escape_row, rows))
    sys.stdout.flush()
