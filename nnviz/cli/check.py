"""`nnviz check`: check the gradient numerically, or diagnose a student's answer."""

from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click
import numpy as np

from nnviz.analysis.gradient_check import GradientCheck, check_gradient
from nnviz.cli.options import FILE_PATH, Command, add_project_options, emit_json, json_option
from nnviz.cli.report import format_table
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.loading import LoadResult
from nnviz.nn.mistakes import MISTAKES
from nnviz.nn.parameters import Weight
from nnviz.nn.settings import Settings
from nnviz.notation.mistake_texts import get_mistake_title
from nnviz.notation.notations import NOTATIONS, THETA, get_notation, use_notation
from nnviz.notation.symbols import Quantity
from nnviz.project.project import Project

_MAX_TABLE_ROWS = 40  # includes all 38 weights of the course's debug network


def _dispatch_code_check(command: Command) -> Command:
    """With --code, check that file and load no project: the model options then describe the code."""

    @wraps(command)
    def call_command(code: Path | None, function: str | None, show_fix: bool, **arguments: Any) -> Any:
        if code is None:
            if function or show_fix:
                raise InputError(
                    _("--function and --fix belong to --code. Add --code FILE, or leave them out.")
                )
            return command(**arguments)
        from nnviz.code_check.child import check_file_in_fork
        from nnviz.code_check.report import CheckOptions

        if any(arguments[name] for name in ("source", "data", "weights", "answer", "mistakes", "epsilon")):
            raise InputError(
                _(
                    "--code runs your code on its own random networks. "
                    "Leave out SOURCE, --data, --weights, --answer, --mistake and --epsilon."
                )
            )
        options = CheckOptions(
            function, *(arguments[key] for key in ("activation", "output", "cost", "penalty", "lam"))
        )
        Settings(lam=options.lam or 0.0)
        with use_notation(NOTATIONS[arguments["notation"] or THETA.id]):
            report = check_file_in_fork(code, options)
        if arguments["as_json"]:
            emit_json(report.to_json())
        else:
            click.echo(report.format_text(show_fix), err=report.exit_status == 2)
            if not show_fix and any(finding.fix for finding in report.findings):
                click.echo(_("Add --fix to see the corrected lines."))
        raise click.exceptions.Exit(report.exit_status)

    return call_command


@click.command("check")
@click.option(
    "--code", type=FILE_PATH, metavar="FILE", help=_("Run and check your own .py, .ipynb or .m file.")
)
@click.option("--function", metavar="NAME", help=_("With --code, check only this function or class."))
@click.option("--fix", "show_fix", is_flag=True, help=_("With --code, also print the corrected lines."))
@_dispatch_code_check
@add_project_options
@click.option(
    "--answer", type=FILE_PATH, metavar="FILE", help=_("Your own @cost or gradient, as text or .mat.")
)
@click.option(
    "--mistake",
    "mistakes",
    type=click.Choice(list(MISTAKES)),
    metavar="ID",
    multiple=True,
    help=_("Make this mistake on purpose. May repeat. One of: {ids}.").format(ids=", ".join(MISTAKES)),
)
@click.option(
    "--epsilon",
    type=float,
    help=_("The step ε of the gradient check; by default the course’s, 0.0001 for theta."),
)
@json_option
def run_check_command(
    load_result: LoadResult,
    answer: Path | None,
    mistakes: tuple[str, ...],
    epsilon: float | None,
    as_json: bool,
) -> None:
    project = load_result.project
    if answer and (mistakes or epsilon is not None):
        raise InputError(
            _("--mistake and --epsilon belong to the gradient check. Leave them out, or leave out --answer.")
        )
    if answer:
        result, text = _diagnose_answer(project, answer)
    else:
        project = replace(project, mistakes=project.mistakes | set(mistakes))
        result, text = _run_gradient_check(project, epsilon)
    if as_json:
        emit_json(result)
    else:
        click.echo(text)
    if not result["ok"]:
        click.get_current_context().exit(1)


def _diagnose_answer(project: Project, answer_path: Path) -> tuple[dict[str, Any], str]:
    from nnviz.grading.homework import diagnose_variables
    from nnviz.io.arrays.variables import read_variables_and_units

    diagnosis = diagnose_variables(project, *read_variables_and_units(answer_path))
    result = {
        "ok": diagnosis.ok,
        "verdict": diagnosis.verdict,
        "values": diagnosis.values,
        "unchecked": diagnosis.unchecked,
        "relative_difference": diagnosis.relative_difference,
        "mistakes": diagnosis.mistakes,
        "alternatives": diagnosis.alternatives,
        "unrevealed": diagnosis.unrevealed,
        "differences": [
            {"l": weight.l, "j": weight.j, "i": weight.i, "yours": actual, "right": expected}
            for weight, actual, expected in diagnosis.differences
        ],
        "message": diagnosis.message,
    }
    return result, diagnosis.message


def _run_gradient_check(project: Project, epsilon: float | None) -> tuple[dict[str, Any], str]:
    gradient_check = check_gradient(project, epsilon)
    enabled_mistakes = [name for name in MISTAKES if name in project.mistakes]
    result = {
        "ok": gradient_check.ok,
        "verdict": gradient_check.status,
        "relative_difference": gradient_check.relative_difference,
        "mistakes": enabled_mistakes,
        "epsilon": gradient_check.epsilon,
        "checked": len(gradient_check.weights),
        "total": gradient_check.weight_count,
        "message": gradient_check.verdict,
    }
    mistake_lines = [
        _("Switched on: {title}.").format(title=get_mistake_title(name)) for name in enabled_mistakes
    ]
    return result, "\n".join(
        [_format_gradient_table(gradient_check), "", *mistake_lines, gradient_check.verdict]
    )


def _format_weight_name(weight: Weight) -> str:
    """Return a name such as Theta1[2,0], W1[2,1] or b1[2]. Units count from 1."""
    notation, (l, j, i) = get_notation(), weight
    if notation.has_bias_vector and not i:
        return f"{notation.format_identifier(Quantity.BIAS, l)}[{j}]"
    row, column = (i, j) if notation.is_source_index_first else (j, i)
    return f"{notation.format_identifier(Quantity.WEIGHT, l)}[{row},{column}]"


def _format_gradient_table(gradient_check: GradientCheck) -> str:
    """Format all checked weights, or the 10 largest differences if they exceed _MAX_TABLE_ROWS."""
    sorted_indices = np.lexsort(
        (-np.abs(gradient_check.numeric - gradient_check.analytic), gradient_check.agreement_mask)
    )
    visible_indices = (
        np.sort(sorted_indices) if len(sorted_indices) <= _MAX_TABLE_ROWS else sorted_indices[:10]
    )
    rows = [[_("weight"), " " + _("numeric"), " " + get_notation().format_text(Quantity.GRADIENT), ""]]
    for index in visible_indices:
        name = _format_weight_name(gradient_check.weights[index])
        mark = "" if gradient_check.agreement_mask[index] else _("differs")
        rows.append(
            [name, f"{gradient_check.numeric[index]: .6e}", f"{gradient_check.analytic[index]: .6e}", mark]
        )
    if len(visible_indices) == len(sorted_indices):
        return format_table(rows)
    return _("The weights that differ most:") + "\n" + format_table(rows)
