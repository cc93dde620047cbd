"""Read a script or a notebook as text. Reading runs no code."""

import json
import re
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path

from nnviz.errors import InputError
from nnviz.i18n import _

MAX_FILE_BYTES = 50_000_000  # a notebook includes its pictures
MAX_CODE_CHARACTERS = 1_000_000
_PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun", "%%writefile")
_MAGIC_PATTERN = re.compile(r"(\s*)(?:(?:\w+\s*=\s*)?(?:%{1,2}[A-Za-z]|!(?!=))|\?|[\w.]+\?{1,2}\s*$)")


@dataclass(frozen=True)
class Source:
    """`text` is a script, or the code cells of a notebook one after another."""

    path: Path
    text: str
    cells: tuple[tuple[int, int], ...] = ()  # (cell number, first line in `text`) of each code cell

    def locate_line(self, line: int) -> tuple[int | None, int | None]:
        """Return the cell of `line` and its line number in that cell, or (None, None) in a script."""
        return next(
            ((cell, line - first + 1) for cell, first in self.cells[::-1] if first <= line), (None, None)
        )

    def describe_line(self, line: int) -> str:
        cell, cell_line = self.locate_line(line)
        if cell is None:
            return _("{name}, line {line}").format(name=self.path.name, line=line)
        return _("{name}, cell {cell}, line {line}").format(name=self.path.name, cell=cell, line=cell_line)

    def list_blocks(self) -> list[tuple[int, str]]:
        """Return (first line, Python code) of the script or of each cell. Magics become `pass`."""
        if not self.cells:
            return [(1, self.text)]
        lines, starts = self.text.split("\n"), [first for _cell, first in self.cells]
        return [
            (first, _remove_magics(lines[first - 1 : end - 1]))
            for first, end in zip(starts, [*starts[1:], len(lines) + 1])
        ]


def _remove_magics(lines: list[str]) -> str:
    if lines[0].startswith("%%") and not lines[0].startswith(_PYTHON_CELL_MAGICS):
        return ""
    return "\n".join(f"{match[1]}pass" if (match := _MAGIC_PATTERN.match(line)) else line for line in lines)


def read_source(path: Path) -> Source:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(
            _("Cannot read {path}: {reason}.").format(path=path, reason=error.strerror)
        ) from None
    if len(content) <= MAX_FILE_BYTES:
        source = (_parse_notebook if path.suffix.lower() == ".ipynb" else _decode_script)(path, content)
        if len(source.text) <= MAX_CODE_CHARACTERS:
            return source
    message = _("{path} is too large to check. Copy the functions into a file of under 1 MB.")
    raise InputError(message.format(path=path))


def _decode_script(path: Path, content: bytes) -> Source:
    try:
        return Source(path, decode_source(content))
    except SyntaxError, UnicodeError, LookupError:
        message = _("{path} is not UTF-8 text. Save it as UTF-8, or declare its encoding on line 1.")
        raise InputError(message.format(path=path)) from None


def _parse_notebook(path: Path, content: bytes) -> Source:
    lines: list[str] = []
    cells = []
    try:
        for number, cell in enumerate(json.loads(content)["cells"], 1):
            if cell["cell_type"] == "code":
                cells.append((number, len(lines) + 1))
                lines += re.split(r"\r\n|\r|\n", "".join(cell["source"]).removesuffix("\n"))
    except ValueError, KeyError, TypeError, RecursionError:
        message = _("{path} is not a Jupyter notebook of format 4. Open it in Jupyter and save it again.")
        raise InputError(message.format(path=path)) from None
    return Source(path, "\n".join(lines), tuple(cells))
