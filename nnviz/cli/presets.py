"""`nnviz presets`: list the built-in projects."""

import click

from nnviz.cli.options import emit_json, json_option
from nnviz.i18n import _
from nnviz.presets import PRESETS


@click.command("presets")
@json_option
def run_presets_command(as_json: bool) -> None:
    if as_json:
        emit_json(
            [
                {"name": name, "title": _(preset.title), "group": _(preset.group)}
                for name, preset in PRESETS.items()
            ]
        )
        return
    for name, preset in PRESETS.items():
        click.echo(f"{name:<16}{_(preset.title)}")
