"""`nnviz exercise`: create a variant for each student, and grade the class."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import click

from nnviz.cli.options import FILE_PATH, emit_json, emit_notes, json_option
from nnviz.errors import InputError
from nnviz.exercises.creation import check_output_directory, create_exercises
from nnviz.exercises.grading import GradingOptions, check_grading_outputs, grade_class
from nnviz.exercises.keys import read_manifest
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.output_files import OutputExistsError
from nnviz.exercises.registry import EXERCISE_TYPES
from nnviz.exercises.roster import read_roster
from nnviz.i18n import _, ngettext
from nnviz.io.streams import ProgressCallback
from nnviz.loading import load_source
from nnviz.nn.activations import HIDDEN_ACTIVATIONS, OUTPUT_ACTIVATIONS
from nnviz.nn.architecture import Architecture
from nnviz.nn.arguments import check_layer_sizes
from nnviz.nn.losses import LOSSES
from nnviz.notation.notations import NOTATIONS, THETA, use_notation

_PROGRESS_STEPS = 1000
_overwrite_option = click.option(
    "--overwrite", is_flag=True, help=_("Replace existing output without asking.")
)


@click.group("exercise")
def run_exercise_command() -> None:
    pass


@run_exercise_command.command("create", help=_("Write a different exercise for each student of a roster."))
@click.argument("source", required=False)
@click.option(
    "--roster", type=FILE_PATH, required=True, metavar="FILE", help=_("A table with a column “id”.")
)
@click.option("--id-column", metavar="NAME", help=_("The roster’s column of identifiers."))
@click.option("--encoding", help=_("The roster’s text encoding."))
@click.option(
    "--type", "type_id", type=click.Choice(list(EXERCISE_TYPES)), default="backprop", show_default=True
)
@click.option("--seed", type=int, default=0, help=_("The seed of everything random."))
@click.option("--title", default="", help=_("The heading of the sheets."))
@click.option("--sizes", metavar="2,3,1", help=_("The number of units in each layer."))
@click.option("--activation", type=click.Choice(HIDDEN_ACTIVATIONS))
@click.option("--output", type=click.Choice(OUTPUT_ACTIVATIONS))
@click.option("--cost", type=click.Choice(LOSSES))
@click.option("--lambda", "lam", type=float, help=_("The strength of regularisation, λ."))
@click.option("--alpha", type=float, help=_("The learning rate, α."))
@click.option("--notation", type=click.Choice(list(NOTATIONS)))
@click.option("-o", "--out", type=FILE_PATH, required=True, metavar="DIRECTORY")
@_overwrite_option
def run_create_command(
    *,
    source: str | None,
    roster: Path,
    id_column: str | None,
    encoding: str | None,
    type_id: str,
    seed: int,
    title: str,
    lam: float | None,
    alpha: float | None,
    notation: str | None,
    out: Path,
    overwrite: bool,
    **network_options: str | None,
) -> None:
    from nnviz.export.exercises.rendering import render_exercises  # grading needs no Qt

    has_network = bool(source or any(network_options.values()))
    _check_applicable(type_id, architecture=has_network, lam=lam is not None, alpha=alpha is not None)
    project = load_source(source).project if source else None
    with use_notation(NOTATIONS[notation or (project and project.notation) or THETA.id]):
        options = ExerciseOptions(type_id, seed, title=title)
        options = options.with_project(project) if project else options
        options = replace(
            options,
            architecture=_build_architecture(options, **network_options),
            lam=options.lam if lam is None else lam,
            alpha=options.alpha if alpha is None else alpha,
        )
        students = read_roster(roster, id_column, encoding, lambda note: emit_notes([note]))
        overwrite = overwrite or _confirm_overwrite(lambda: check_output_directory(out))
        with _show_progress() as on_progress:
            emit_notes(create_exercises(students, options, out, render_exercises, overwrite, on_progress))
    message = ngettext("Wrote {count} variant to {path}", "Wrote {count} variants to {path}", len(students))
    click.echo(message.format(count=len(students), path=out))


@run_exercise_command.command(
    "grade", help=_("Grade a directory, a zip archive or a spreadsheet of answers.")
)
@click.argument("exercise_directory", metavar="EXERCISE", type=FILE_PATH)
@click.argument("submissions", type=FILE_PATH)
@click.option(
    "-o", "--out", type=FILE_PATH, metavar="FILE", help=_("The gradebook. Feedback is written beside it.")
)
@click.option("--id-column", metavar="NAME", help=_("The spreadsheet’s column of identifiers."))
@click.option("--encoding", help=_("The text encoding of the submissions that are not Unicode."))
@click.option(
    "--run-code-as-me",
    "runs_code",
    is_flag=True,
    help=_(
        "Check submitted code by running it. It runs with your rights, so it can read or change your files."
    ),
)
@click.option("--notation", type=click.Choice(list(NOTATIONS)), help=_("Must be that of the exercise."))
@_overwrite_option
@json_option
def run_grade_command(
    *,
    exercise_directory: Path,
    submissions: Path,
    out: Path | None,
    id_column: str | None,
    encoding: str | None,
    runs_code: bool,
    notation: str | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    if notation and notation != (exercise_notation := read_manifest(exercise_directory).notation.id):
        raise InputError(
            _("This exercise is in the notation {name}. Leave out --notation.").format(name=exercise_notation)
        )
    options = GradingOptions(exercise_directory, submissions, out, overwrite, runs_code, id_column, encoding)
    options = replace(
        options, overwrite=overwrite or _confirm_overwrite(lambda: check_grading_outputs(options))
    )
    check_code = None
    if runs_code:
        from nnviz.code_check.submissions import check_submission

        check_code = check_submission
    with _show_progress() as on_progress:
        report = grade_class(options, check_code=check_code, on_progress=on_progress)
    if as_json:
        emit_json([row._asdict() for row in report.rows])
    else:
        click.echo(report.format_summary())


def _check_applicable(type_id: str, **is_given: bool) -> None:
    flags = {
        "architecture": "SOURCE, --sizes, --activation, --output, --cost",
        "lam": "--lambda",
        "alpha": "--alpha",
    }
    for name, flag in flags.items():
        if is_given[name] and name not in EXERCISE_TYPES[type_id].option_names:
            raise InputError(_("--type {type} does not use {options}.").format(type=type_id, options=flag))


def _build_architecture(
    options: ExerciseOptions, sizes: str | None, activation: str | None, output: str | None, cost: str | None
) -> Architecture | None:
    """Return the architecture of `options`, or else the default of its type, with the given changes."""
    base = options.architecture
    if not (sizes or activation or output or cost):
        return base
    layer_sizes = base.sizes if base else EXERCISE_TYPES[options.type_id].default_sizes
    if sizes:
        if not re.fullmatch(r"\d{1,9}(?:[-, ]+\d{1,9})+", sizes.strip()):
            raise InputError(
                _("--sizes takes the number of units in each layer, such as 2,3,1; got “{text}”.").format(
                    text=sizes
                )
            )
        layer_sizes = tuple(map(int, re.findall(r"\d+", sizes)))
        check_layer_sizes(layer_sizes)
    output = output or (base.output if base else "sigmoid")
    cost = cost or ("squared" if output == "linear" else base.loss if base else "cross-entropy")
    activation = activation or (base.default_activation if base else "sigmoid")
    return Architecture.from_sizes(layer_sizes, activation, output, cost)


def _confirm_overwrite(check_outputs: Callable[[], None]) -> bool:
    """Return whether existing output may be replaced. Only a terminal is asked; a refusal is an error."""
    try:
        check_outputs()
    except OutputExistsError as error:
        if sys.stdin and sys.stdin.isatty() and click.confirm(f"{error} {_('Replace it?')}", err=True):
            return True
        raise InputError(f"{error} {_('Choose another name, or pass --overwrite.')}") from None
    return False


@contextmanager
def _show_progress() -> Iterator[ProgressCallback]:
    is_hidden = not sys.stderr.isatty()
    with click.progressbar(length=_PROGRESS_STEPS, file=sys.stderr, hidden=is_hidden) as bar:
        yield lambda fraction: bar.update(int(fraction * _PROGRESS_STEPS) - bar.pos)
