"""`nnviz train`: train a network and print its metrics."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from nnviz.cli.options import FILE_PATH, add_project_options, emit_json, emit_notes, json_option
from nnviz.cli.output_paths import check_project_output
from nnviz.cli.report import format_metrics, get_metrics
from nnviz.i18n import _, expand_symbols, ngettext
from nnviz.loading import LoadResult
from nnviz.nn.early_stopping import describe_best_iteration
from nnviz.nn.training import Trainer
from nnviz.notation.hyperparameters import describe_lambda_choice
from nnviz.project.evaluation import evaluate_project
from nnviz.project.lambda_selection import resolve_lambda

_EXIT_STATUSES = {"iterations": 0, "converged": 0, "early": 0, "diverged": 1, "interrupted": 130}


@click.command("train")
@add_project_options
@click.option("-o", "--out", type=FILE_PATH, metavar="FILE", help=_("Save the trained project here."))
@json_option
def run_train_command(load_result: LoadResult, out: Path | None, as_json: bool) -> None:
    if out:
        check_project_output(out)
    project = resolve_lambda(load_result.project)
    if load_result.project.settings.auto_lambda:
        emit_notes([describe_lambda_choice(project)])
    trainer = project.create_trainer()
    stop_reason = _train_with_progress(trainer)
    project = project.with_trained_weights(trainer.objective.weights)
    if out:
        from nnviz.io.project_file import save_project

        save_project(project, out)
    evaluation, exit_status = evaluate_project(project), _EXIT_STATUSES[stop_reason]
    stop_message = _describe_stop_reason(stop_reason, trainer.iteration)
    if trainer.best_iteration is not None:
        stop_message += " " + describe_best_iteration(trainer.best_iteration)
    if exit_status:
        emit_notes([stop_message])
    if as_json:
        emit_json(
            {
                "iterations": trainer.iteration,
                "stopped": stop_reason,
                "best_iteration": trainer.best_iteration,
            }
            | get_metrics(project, evaluation)
        )
    else:
        header_lines = [] if exit_status else [stop_message]
        click.echo("\n".join(header_lines + format_metrics(project, evaluation)))
    if out:
        emit_notes([_("Saved {path}.").format(path=out)])
    if exit_status:
        click.get_current_context().exit(exit_status)


def _describe_stop_reason(stop_reason: str, iteration_count: int) -> str:
    texts = {
        "iterations": ngettext(
            "Trained for {count} iteration.", "Trained for {count} iterations.", iteration_count
        ),
        "converged": ngettext(
            "Converged after {count} iteration.", "Converged after {count} iterations.", iteration_count
        ),
        "early": ngettext(
            "Stopped early after {count} iteration.",
            "Stopped early after {count} iterations.",
            iteration_count,
        ),
        "diverged": ngettext(
            "Diverged after {count} iteration; the last finite weights are kept. Lower "
            "@learning_rate or @regularization.",
            "Diverged after {count} iterations; the last finite weights are kept. Lower "
            "@learning_rate or @regularization.",
            iteration_count,
        ),
        "interrupted": ngettext(
            "Interrupted after {count} iteration.", "Interrupted after {count} iterations.", iteration_count
        ),
    }
    return texts[stop_reason].format(count=iteration_count)


def _train_with_progress(trainer: Trainer) -> str:
    """Train with a progress bar, and return the stop reason: a key of _EXIT_STATUSES."""
    iteration_count = trainer.settings.iterations
    bar = click.progressbar(
        trainer.run_passes(iteration_count),
        length=iteration_count,
        file=sys.stderr,
        hidden=not sys.stderr.isatty(),
        item_show_func=lambda J: None if J is None else expand_symbols(f"@cost = {J:.6f}"),
        update_min_steps=min(200, max(1, iteration_count // 200)),
    )
    with _defer_interrupt() as interrupted, bar:
        for _J in bar:
            if interrupted.is_set():
                return "interrupted"
    return trainer.stop_reason or "iterations"


@contextmanager
def _defer_interrupt() -> Iterator[threading.Event]:
    """Yield an Event that the first SIGINT sets, so the pass can finish. A second SIGINT interrupts."""
    interrupted = threading.Event()

    def on_interrupt(*_signal: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, previous_handler)

    previous_handler = signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous_handler)
