"""`nnviz curve`: print the training and validation error against m or against λ."""

import click

from nnviz.analysis.learning_curves import CURVE_PARAMETERS, compute_learning_curve
from nnviz.cli.options import add_project_options, emit_json, emit_notes, json_option
from nnviz.cli.report import format_table
from nnviz.i18n import _
from nnviz.loading import LoadResult
from nnviz.notation.hyperparameters import describe_lambda_choice
from nnviz.notation.notations import get_notation
from nnviz.notation.symbols import Quantity
from nnviz.project.lambda_selection import resolve_lambda


@click.command("curve")
@add_project_options
@click.option("--against", type=click.Choice(CURVE_PARAMETERS), default="m", help=_("The quantity to vary."))
@json_option
def run_curve_command(load_result: LoadResult, against: str, as_json: bool) -> None:
    project, notation = load_result.project, get_notation()
    if against == "m" and project.settings.auto_lambda:
        project = resolve_lambda(project)
        emit_notes([describe_lambda_choice(project)])
    points = compute_learning_curve(project, against).points
    is_regression = project.data.task == "values"
    if as_json:
        score_key = "r2" if is_regression else "accuracy"
        keys = ("m", "lambda", "J", "validation_J", score_key, f"validation_{score_key}")
        emit_json([dict(zip(keys, point, strict=True)) for point in points])
        return
    header = [
        notation.format_text(quantity) for quantity in (Quantity.EXAMPLE_COUNT, Quantity.REGULARIZATION)
    ]
    for name in (notation.format_text(Quantity.COST), "R²" if is_regression else _("Accuracy")):
        header += [f"{name} ({subset})" for subset in (_("training"), _("validation"))]
    rows = (
        [
            str(point.m),
            f"{point.lam * notation.get_scale(Quantity.REGULARIZATION, point.m):.4g}",
            *("–" if value is None else f"{value:.4f}" for value in point[2:]),
        ]
        for point in points
    )
    click.echo(format_table([header, *rows]))
