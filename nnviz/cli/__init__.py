"""The command line. Each command's module is imported only when that command runs."""

import os
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import click

from nnviz.cli.process import configure_streams, get_arguments, report_errors
from nnviz.i18n import N_, _, set_language
from nnviz.version import __version__

DEFAULT_COMMAND = "window"
# command name: (module that defines `run_<module>_command`, help summary)
COMMANDS = {
    DEFAULT_COMMAND: ("window", N_("Open the window. This is what plain “nnviz [SOURCE]” does.")),
    "presets": ("presets", N_("List the presets.")),
    "eval": ("evaluate", N_("Show the cost, the accuracy and a small truth table.")),
    "train": ("train", N_("Train a network.")),
    "curve": ("curve", N_("Compare the training and validation error as the rows or the penalty vary.")),
    "predict": ("predict", N_("Write a project’s predictions for new rows as CSV.")),
    "trace": ("trace", N_("Work one example through, step by step.")),
    "check": ("check", N_("Check the gradient, or diagnose your own numbers.")),
    "exercise": ("exercise", N_("Create a different exercise for each student, and grade the class.")),
    "gate": ("gate", N_("Build a network for a Boolean expression.")),
    "data": ("data", N_("Say how a data file is read.")),
    "export": ("export", N_("Write a picture, code or weights.")),
}
_GROUP_OPTIONS = ("-h", "--help", "--version")


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, summary = COMMANDS[cmd_name]
        command: click.Command = getattr(import_module(f"nnviz.cli.{module}"), f"run_{module}_command")
        command.help = command.help or _(summary)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        has_command = args and (args[0] in COMMANDS or args[0] in _GROUP_OPTIONS)
        return super().parse_args(ctx, args if has_command else [DEFAULT_COMMAND, *args])

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text(
                _(
                    "Understand a neural network by touching it. "
                    "SOURCE is a preset’s name, a project, a data file or a weights file."
                )
            )

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section(_("Commands")):
            formatter.write_dl([(name, _(summary)) for name, (_module, summary) in COMMANDS.items()])

    def main(self, args: Sequence[str] | None = None, *other_args: Any, **kwargs: Any) -> Any:
        set_language(
            next(filter(None, map(os.environ.get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))), "")
        )
        configure_streams()
        return super().main(get_arguments() if args is None else args, *other_args, **kwargs)

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with report_errors():  # --help and --version print while the arguments are parsed
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        with report_errors():
            return super().invoke(ctx)


@click.group(
    "nnviz",
    cls=_LazyGroup,
    subcommand_metavar="[COMMAND] [SOURCE] ...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, message="nnviz %(version)s")
def main() -> None:
    pass
