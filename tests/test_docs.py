"""The manual's examples run.

On each page, every `python` block and every `nnviz` line of an `sh` block runs in order, in one directory.
A line that is expected to fail ends in `# exits with 1`.
"""

import re
import shlex
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner
from scipy.io import savemat

import nnviz
from nnviz.cli import COMMANDS, main
from nnviz.export.registry import EXPORTS
from nnviz.nn.mistakes import ALL_MISTAKES
from nnviz.ui import application

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def write_example_inputs(text):
    """Write the input files of the examples: each CSV file named in `text`, a weights file and an answer."""
    inputs = np.random.default_rng(0).normal(size=(30, 2)).round(2)
    rows = [f"{a + k % 3},{b},{'abc'[k % 3]}" for k, (a, b) in enumerate(inputs)]
    for name in re.findall(r"(?<!-o )(?<![\w-])[\w-]+\.csv", text):
        Path(name).write_text("\n".join(["length,width,species", *rows]))
    Path("class.csv").write_text("id,name\ns017,Ada Lovelace\ns018,Alan Turing")
    Path("submissions").mkdir()
    Path("submissions/s017.txt").write_text("J = 0.5")
    savemat("ex4weights.mat", {f"Theta{l}": t for l, t in nnviz.Network.random([400, 25, 10]).theta.items()})
    Path("mine.txt").write_text("J = 0.2984\nD2 = [0.1385 0.08217 0.08267; -0.0381 -0.0226 -0.02274]")


def run_command_line(line):
    arguments = shlex.split(line, comments=True)[1:]
    arguments, output_path = (
        (arguments[:-2], arguments[-1]) if arguments[-2:-1] == [">"] else (arguments, None)
    )
    status_match = re.search(r"# exits with (\d)", line)
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == (int(status_match[1]) if status_match else 0), f"{line}\n{result.output}"
    if output_path:
        Path(output_path).write_text(result.stdout, encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_manual_examples_run_without_error(page, qapp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Mock only the window, whose event loop would block until it is closed.
    monkeypatch.setattr("nnviz.cli.window.run_application", lambda load_result: None)
    monkeypatch.setattr(
        application,
        "show",
        lambda network=None, X=None, y=None: application._resolve_project(network, X, y).network,
    )
    text, namespace = page.read_text(encoding="utf-8"), {}
    write_example_inputs(text)
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                if line.split()[:1] == ["nnviz"]:
                    run_command_line(line)


def test_manual_lists_every_command_option_mistake_and_export():
    text, context = "".join(page.read_text(encoding="utf-8") for page in PAGES), click.Context(main)
    commands = [main.get_command(context, name) for name in COMMANDS]
    commands += main.get_command(context, "exercise").commands.values()
    parameters = [parameter for command in commands for parameter in command.params]
    options = [name for parameter in parameters for name in parameter.opts if name.startswith("-")]
    expected_names = [*(f"nnviz {name}" for name in COMMANDS), *options, *ALL_MISTAKES, *EXPORTS]
    assert [name for name in expected_names if not re.search(f"`{name}[` ]", text)] == []
    assert [name for name in nnviz.__all__ if name not in text] == []
