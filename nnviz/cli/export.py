"""`nnviz export`: write an image, code or weights."""

import sys
from dataclasses import replace
from pathlib import Path

import click

from nnviz.cli.options import FILE_PATH, add_project_options, emit_notes
from nnviz.cli.output_paths import check_export_output
from nnviz.errors import InputError
from nnviz.export.context import ExportContext
from nnviz.export.registry import EXPORTS, select_export, write_export
from nnviz.figures.display import check_libraries
from nnviz.figures.theme import DARK, LIGHT
from nnviz.i18n import _
from nnviz.loading import LoadResult
from nnviz.nn.parameters import Weight
from nnviz.steps.derivation.options import CODE_LANGUAGES, DerivationOptions
from nnviz.steps.sequence import StepSequence
from nnviz.validation import check_choice, check_integer_range


class _ExportCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Treat a single positional argument as OUT. click assigns it to SOURCE."""
        remaining_args, parameters = super().parse_args(ctx, args), ctx.params
        if parameters.get("out") is None and not ctx.resilient_parsing:
            if parameters["source"] is None:
                raise InputError(_("Name the file to write, as in “nnviz export xnor xnor.svg”."))
            parameters["out"], parameters["source"] = Path(parameters["source"]), None
            if parameters["out"].suffix.lower() in (".csv", ".mat", ".npz") and parameters["out"].exists():
                raise InputError(
                    _(
                        "“{path}” could be SOURCE or OUT, and as OUT it would be overwritten. "
                        "Name both, or write to a new file."
                    ).format(path=parameters["out"])
                )
        return remaining_args


@click.command(cls=_ExportCommand)
@add_project_options
@click.argument("out", type=FILE_PATH, required=False, metavar="OUT")
@click.option(
    "--what",
    type=click.Choice(list(EXPORTS)),
    help=_("What to write, where OUT’s extension leaves a choice."),
)
@click.option("--example", type=int, metavar="N", help=_("The training example to show, counted from 1."))
@click.option("--step", type=int, metavar="N", help=_("The step of that example to show, counted from 1."))
@click.option(
    "--symbols", is_flag=True, help=_("Label edges with their symbols, and layers with their numbers.")
)
@click.option(
    "--weight", type=(int, int, int), metavar="L J I", help=_("The weight that chain and graph explain.")
)
@click.option(
    "--code",
    type=click.Choice(list(CODE_LANGUAGES)),
    default="numpy",
    help=_("The language of batch’s code."),
)
@click.option("--dark", is_flag=True, help=_("Draw in the dark theme."))
def run_export_command(
    load_result: LoadResult,
    out: Path,
    what: str | None,
    example: int | None,
    step: int | None,
    symbols: bool,
    weight: tuple[int, int, int] | None,
    code: str,
    dark: bool,
) -> None:
    check_export_output(out)
    if what not in ("weights", "handout") and out.suffix.lower() in (*EXPORTS["diagram"].suffixes, ".gif"):
        check_libraries()
    project, data = load_result.project, load_result.project.data
    export_type = EXPORTS[select_export(out, what)]
    if export_type.is_model and project.has_initial_weights:
        # A preset's initial weights are an exercise, but a script for a user's table is meant to predict.
        if data.source and export_type.is_predictor:
            project.require_trained_model()
        emit_notes([_("The network is untrained: these are its initial weights.")])
    if example is not None:
        check_integer_range("--example", example, 1, data.m)
    row = data.default_example_index if example is None else int(data.train_rows[example - 1])
    context = ExportContext(
        project,
        DARK if dark else LIGHT,
        row,
        has_symbols=symbols,
    )
    context = replace(context, derivation=DerivationOptions(code_language=code))
    if weight is not None:
        (l, j, i), sizes = weight, project.network.sizes
        check_integer_range("--weight L", l, 1, len(sizes) - 1)
        check_choice("--weight L", str(l), list(map(str, sizes.matrix_shapes)))
        check_integer_range("--weight J", j, 1, sizes.matrix_shapes[l][0])
        check_integer_range("--weight I", i, 0, sizes.matrix_shapes[l][1] - 1)
        context = replace(context, element=Weight(l, j, i))
    if step is not None:
        step_sequence = StepSequence(project, held_out_trace=context.trace)
        check_integer_range("--step", step, 1, len(step_sequence))
        context = replace(context, step=step_sequence[step - 1], step_key=step_sequence[step - 1].step_key)
    with click.progressbar(length=100, file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        write_export(context, out, what, lambda fraction: bar.update(round(100 * fraction) - bar.pos))
        bar.update(100)
