"""Shared command-line code: SOURCE, the model and training options, and JSON output."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click
import numpy as np

from nnviz.arrays import Array
from nnviz.cli.read_options import add_read_options
from nnviz.i18n import _
from nnviz.loading import LoadOptions, load_source
from nnviz.nn.activations import HIDDEN_ACTIVATIONS, OUTPUT_ACTIVATIONS
from nnviz.nn.initializers import INITIALIZERS
from nnviz.nn.losses import LOSSES
from nnviz.nn.optimizers import OPTIMIZERS
from nnviz.nn.settings import PENALTIES, PRECISIONS, SCHEDULES
from nnviz.notation.notations import NOTATIONS, THETA, use_notation

Command = Callable[..., Any]
FILE_PATH = click.Path(path_type=Path, readable=False)  # the readers and writers report invalid paths


def _parse_layer_sizes(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> tuple[int, ...] | None:
    if text is None:
        return None
    try:
        return () if text == "0" else tuple(int(size) for size in text.replace(",", " ").split())
    except ValueError:
        raise click.BadParameter(
            _(
                "“{text}” is not a list of layer sizes. "
                "Give whole numbers such as 8,8, or 0 for no hidden layer."
            ).format(text=text)
        ) from None


def _parse_classes(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",")) if text else ()


json_option = click.option("--json", "as_json", is_flag=True, help=_("Write the result as JSON."))
notation_option = click.option(
    "--notation",
    type=click.Choice(list(NOTATIONS)),
    help=_("The course whose symbols and conventions are used. By default, the project’s, or theta."),
)
_PROJECT_OPTIONS = (
    click.argument("source", required=False),
    click.option(
        "--data", type=FILE_PATH, metavar="FILE", help=_("A table, or a MATLAB or numpy file of X and y.")
    ),
    click.option(
        "--weights",
        type=FILE_PATH,
        metavar="FILE",
        multiple=True,
        help=_("Theta1, Theta2, … or W1, b1, …: a file or a directory. May repeat."),
    ),
    click.option(
        "--hidden",
        metavar="8,8",
        callback=_parse_layer_sizes,
        help=_("A fresh network with these hidden layers."),
    ),
    click.option(
        "--layers",
        metavar="dense:8,relu,…",
        help=_("A fresh network with these hidden layers, each with its own activation."),
    ),
    click.option(
        "--classes",
        metavar="0,1,2",
        callback=_parse_classes,
        help=_("The class of each output, for bare weights."),
    ),
    click.option("--seed", type=int, help=_("The seed of everything random.")),
    click.option("--lambda", "lam", type=float, help=_("The strength of regularisation, λ.")),
    click.option("--reg", type=float, help=_("The same in CS231n’s terms: the penalty is ½ reg ΣW².")),
    click.option("--penalty", type=click.Choice(PENALTIES)),
    click.option("--activation", type=click.Choice(HIDDEN_ACTIVATIONS)),
    click.option("--output", type=click.Choice(OUTPUT_ACTIVATIONS)),
    click.option("--cost", type=click.Choice(LOSSES)),
    click.option("--test-fraction", type=float, help=_("The share of the rows held out for testing.")),
    click.option("--validation-fraction", type=float, help=_("The share held out for validation.")),
    click.option("--init", type=click.Choice(INITIALIZERS), help=_("Start from new weights of this kind.")),
    click.option("--optimizer", type=click.Choice(OPTIMIZERS)),
    click.option("--alpha", type=float, help=_("The learning rate, α.")),
    click.option("--beta1", type=float, help=_("β₁ of momentum, Nesterov and Adam.")),
    click.option("--beta2", type=float, help=_("β₂ of RMSprop and Adam.")),
    click.option("--decay", type=float, help=_("The decay rate of α.")),
    click.option("--schedule", type=click.Choice(SCHEDULES), help=_("α/(1 + decay·k), or α(1 − decay)^k.")),
    click.option("--decay-interval", type=int, help=_("Iterations between two reductions of α.")),
    click.option("--iterations", type=int, help=_("Passes over the training set.")),
    click.option(
        "--early-stopping",
        type=int,
        metavar="N",
        help=_("Stop after N iterations without a lower validation cost, and keep the best weights."),
    ),
    click.option("--shift", type=int, metavar="PIXELS", help=_("Shift training images at random.")),
    click.option("--flip/--no-flip", default=None, help=_("Mirror training images at random.")),
    click.option("--batch-size", type=int, help=_("Examples in each step.")),
    click.option("--precision", type=click.Choice(PRECISIONS)),
    notation_option,
)


def add_project_options(command: Command) -> Command:
    """Add SOURCE and the model and training options to `command`, which receives `load_result`."""

    @wraps(command)
    def load_and_call(source: str | None, layers: str | None, **arguments: Any) -> Any:
        options = LoadOptions(
            **{field.name: arguments.pop(field.name, None) for field in fields(LoadOptions)}
        )
        with use_notation(NOTATIONS[options.notation or THETA.id]):
            load_result = load_source(source, options if layers is None else options.with_layers(layers))
        emit_notes(load_result.notes)
        with use_notation(NOTATIONS[load_result.project.notation or THETA.id]):
            return command(load_result=load_result, **arguments)

    for option in reversed(_PROJECT_OPTIONS):
        option(load_and_call)
    return add_read_options(load_and_call)


def emit_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(note, err=True)


def emit_json(result: Any) -> None:
    """Print `result` as strict ASCII JSON. Non-finite numbers become null."""
    click.echo(json.dumps(_to_json_value(result), allow_nan=False))


def _to_json_value(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        array: Array = np.asarray(value)
        is_finite = array.dtype.kind != "f" or np.isfinite(array).all()
        return array.tolist() if is_finite else _to_json_value(array.tolist())
    if isinstance(value, dict):
        return {key: _to_json_value(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_value(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
