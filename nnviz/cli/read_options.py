"""The options of every command that reads a data file."""

import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from nnviz.i18n import _
from nnviz.io.read_options import ReadOptions


def _create_symbol_option(flag: str, symbols: dict[str, str], help_text: str) -> Callable[..., Any]:
    """Create an option that takes a name in `symbols`, or the symbol itself, and passes on the symbol."""

    def parse_symbol(context: click.Context, parameter: click.Parameter, text: str | None) -> str | None:
        if text is None or text in symbols.values():
            return text
        return symbols[click.Choice(symbols).convert(text, parameter, context)]

    return click.option(flag, metavar=f"[{'|'.join(symbols)}]", callback=parse_symbol, help=help_text)


def _parse_image_size(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"([1-9][0-9]{0,4})(?:[xX×]([1-9][0-9]{0,4}))?", text)):
        raise click.BadParameter(
            _("“{text}” is not a size. Give the height and the width, such as 32x48.").format(text=text)
        )
    return int(match[1]), int(match[2] or match[1])


# Keyed by the `ReadOptions` field that each sets.
_OPTIONS = {
    "label": click.option("--label", metavar="COLUMN", help=_("The label: a name, or a position from 1.")),
    "encoding": click.option("--encoding", help=_("The data’s encoding, such as utf-8 or gbk.")),
    "inputs": click.option("--inputs", metavar="VARIABLE", help=_("The variable that holds X.")),
    "features": click.option("--features", metavar="COLUMNS", help=_("Use only these columns as inputs.")),
    "ignore": click.option("--ignore", metavar="COLUMNS", help=_("Do not use these columns.")),
    "categories": click.option(
        "--categories", metavar="COLUMNS", help=_("Read these input columns as categories.")
    ),
    "task": click.option(
        "--task", type=click.Choice(("classes", "values")), help=_("Classification or regression.")
    ),
    "header": click.option(
        "--header/--no-header", default=None, help=_("Whether the table has a header row.")
    ),
    "skip_rows": click.option("--skip-rows", metavar="1-3,8", help=_("Skip these rows of the file.")),
    "keep_rows": click.option("--keep-rows", metavar="1-3,8", help=_("Read these rows of the file as data.")),
    "delimiter": _create_symbol_option(
        "--delimiter",
        {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "pipe": "|"},
        _("The delimiter between cells."),
    ),
    "decimal": _create_symbol_option("--decimal", {"point": ".", "comma": ","}, _("The decimal separator.")),
    "percent": click.option(
        "--percent",
        type=click.Choice(("all", "marked")),
        help=_("Which numbers are percentages, where only some have a % sign."),
    ),
    "image_order": click.option(
        "--image-order",
        type=click.Choice(("rows", "columns", "channels-first", "channels-last", "none")),
        help=_("The pixel order of images."),
    ),
    "labels": click.option(
        "--labels",
        type=click.Path(path_type=Path, readable=False),
        metavar="FILE",
        help=_("Labels that are stored apart from the data."),
    ),
    "image_size": click.option(
        "--image-size", metavar="HxW", callback=_parse_image_size, help=_("Resize image files to this size.")
    ),
    "pixel_max": click.option(
        "--pixel-max",
        type=click.FloatRange(1e-6, 1e6),
        metavar="255",
        help=_("The value that white in an image file becomes."),
    ),
}


def add_read_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to `command`, which receives them as one `read_options` argument."""

    @wraps(command)
    def call_command(**arguments: Any) -> Any:
        values = {name: arguments.pop(name) for name in _OPTIONS}
        explicit = {name: value for name, value in values.items() if value is not None}
        return command(read_options=ReadOptions(**explicit), **arguments)

    for option in reversed(_OPTIONS.values()):
        option(call_command)
    return call_command
