"""`nnviz data`: describe how a data file is parsed."""

from pathlib import Path

import click

from nnviz.cli.options import FILE_PATH, emit_json, emit_notes, json_option
from nnviz.cli.read_options import add_read_options
from nnviz.cli.report import format_table
from nnviz.i18n import N_, _
from nnviz.io.read_options import ReadOptions
from nnviz.io.tables.dataset_reader import ColumnReport, read_data
from nnviz.text.matching import format_list

_HEADER = (N_("column"), N_("role"), N_("kind"), N_("missing"), N_("mean"))
_COLUMN_LABELS = {
    word: word for word in (N_("feature"), N_("label"), N_("ignored"), N_("number"), N_("category"))
}
_MAX_LISTED_COLUMNS = 40


@click.command("data")
@click.argument("file", type=FILE_PATH)
@add_read_options
@json_option
def run_data_command(file: Path, read_options: ReadOptions, as_json: bool) -> None:
    read_result = read_data(file, read_options)
    image_shape = read_result.data.image_shape
    emit_notes(read_result.notes)
    if as_json:
        summary = {
            "rows": read_result.row_count,
            "label": read_result.label,
            "classes": read_result.class_counts,
            "encoding": read_result.encoding,
            "notes": read_result.notes,
            "task": read_result.data.task,
            "picture": image_shape
            and {
                "side": image_shape.height if image_shape.height == image_shape.width else None,
                "channels": image_shape.channels,
                "height": image_shape.height,
                "width": image_shape.width,
                "column_major": image_shape.column_major,
            },
        }
        columns = [
            {
                "name": column.name,
                "role": column.role,
                "kind": column.kind,
                "missing": column.missing,
                "mean": column.mean,
                "reason": column.reason,
            }
            for column in read_result.columns
        ]
        emit_json(summary | {"columns": columns})
        return
    click.echo(read_result.summary)
    if image_shape and not read_result.table.images:
        click.echo(_("Each row is a {shape} image.").format(shape=image_shape))
    if read_result.class_counts:
        counts = (f"{name} ({count})" for name, count in read_result.class_counts.items())
        click.echo(_("Classes: {classes}").format(classes=format_list(counts, 30)))
    if read_result.table.images:
        return
    rows = [
        _format_column_row(column_number, column)
        for column_number, column in enumerate(read_result.columns, 1)
    ]
    if len(rows) > _MAX_LISTED_COLUMNS:
        rows[10:-10] = [["…"] * len(rows[0])]
    click.echo("\n" + format_table([["", *map(_, _HEADER)], *rows]))


def _format_column_row(column_number: int, column: ColumnReport) -> list[str]:
    mean = "" if column.mean is None else f"{column.mean:.6g}"
    return [
        str(column_number),
        column.name,
        _(_COLUMN_LABELS[column.role]),
        _(_COLUMN_LABELS[column.kind]),
        str(column.missing),
        mean,
    ]
