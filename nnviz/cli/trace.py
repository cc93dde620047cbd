"""`nnviz trace`: print a worked example, step by step."""

from itertools import batched
from typing import Any

import click

from nnviz.cli.options import add_project_options, emit_json, json_option
from nnviz.export.handout import FORMATS, MAX_WORKED_EXAMPLES, stream_worked_example
from nnviz.i18n import _
from nnviz.loading import LoadResult
from nnviz.notation.notations import get_notation
from nnviz.steps.sequence import GRANULARITIES, StepSequence
from nnviz.steps.step import Matrix, Value
from nnviz.validation import check_integer_range


def _encode_step(step_sequence: StepSequence, index: int) -> dict[str, Any]:
    """Return step `index` as JSON values. `results` maps the name of each line's last item to its value."""
    step, notation = step_sequence[index], step_sequence.notation
    results = [line[-1] for line in step.lines]
    return {
        "example": step_sequence.locate_step(index)[0] + 1
        if index < step_sequence.example_step_count
        else None,
        "kind": step.step_key.kind,
        "title": step.title,
        "formula": notation.format_text(step.formula),
        "results": {
            notation.format_text(item.name): item.values if isinstance(item, Matrix) else item.value
            for item in results
            if isinstance(item, Matrix | Value)
        },
    }


@click.command()
@click.option(
    "--example",
    type=int,
    metavar="N",
    help=_("Work through this training example alone, counted from 1."),
)
@click.option(
    "--format", "form", type=click.Choice(FORMATS, case_sensitive=False), default="text", show_default=True
)
@click.option(
    "--grain",
    type=click.Choice(list(GRANULARITIES)),
    default="layer",
    show_default=True,
    help=_("The size of a step"),
)
@add_project_options
@json_option
def run_trace_command(
    load_result: LoadResult, example: int | None, form: str, grain: str, as_json: bool
) -> None:
    step_sequence = StepSequence(load_result.project, grain)
    if example is not None:
        check_integer_range("--example", example, 1, step_sequence.m)
    if as_json:
        example_count = step_sequence.m if step_sequence.m <= MAX_WORKED_EXAMPLES else 1
        examples = range(example_count) if example is None else range(example - 1, example)
        step_count = len(step_sequence.example_keys)
        indices = (
            *range(examples.start * step_count, examples.stop * step_count),
            *range(step_sequence.example_step_count, len(step_sequence)),
        )
        steps = [_encode_step(step_sequence, index) for index in indices]
        emit_json({"notation": step_sequence.notation.id, "steps": steps})
        return
    chunks = stream_worked_example(
        step_sequence, form, None if example is None else example - 1, get_notation()
    )
    for batch in batched(chunks, 256, strict=False):  # each echo flushes
        click.echo("".join(batch), nl=False)
