"""`nnviz [SOURCE]`: open the main window."""

import click

from nnviz.cli.options import add_project_options
from nnviz.loading import LoadResult
from nnviz.ui.application import run_application


@click.command()
@add_project_options
def run_window_command(load_result: LoadResult) -> None:
    run_application(load_result)
