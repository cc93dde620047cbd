"""Run the imports, constants and definitions of a file, and skip its training, plots and data loading."""

import ast
import builtins
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

from nnviz.code_check.check import CODE_ERRORS
from nnviz.code_check.course_helpers import get_helpers
from nnviz.code_check.program import Program, UnitFinder, list_names
from nnviz.code_check.source import Source, read_source
from nnviz.errors import InputError
from nnviz.i18n import _

_PLOTTING_MODULES = ("matplotlib", "pylab", "seaborn", "plotly", "IPython")
_PURE_BUILTINS = {
    "len",
    "int",
    "float",
    "range",
    "list",
    "dict",
    "tuple",
    "zip",
    "min",
    "max",
    "sum",
    "abs",
    "str",
}
_PURE_MODULES = ("numpy", "math", "random")
_FILE_FUNCTIONS = ("load", "save", "genfromtxt", "fromfile", "memmap", "tofile", "dump")


class InputRequested(Exception):
    """The code called `input`."""


def _reject_input(prompt: object = "") -> NoReturn:
    raise InputRequested


class _IgnoredPlot:
    """Accepts every plotting call."""

    def __getattr__(self, name: str) -> _IgnoredPlot:
        return self

    def __call__(self, *arguments: Any, **keywords: Any) -> _IgnoredPlot:
        return self


class _LazyImport:
    """Imports on first use, so that a slow or missing module matters only to the code that needs it."""

    def __init__(self, module_name: str, attribute: str = "") -> None:
        self._module_name, self._attribute = module_name, attribute

    def _import_value(self) -> Any:
        return (
            __import__(self._module_name)
            if not self._attribute
            else getattr(__import__(self._module_name, fromlist=[self._attribute]), self._attribute)
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._import_value(), name)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._import_value()(*arguments, **keywords)


def _parse_source(source: Source) -> ast.Module:
    """A notebook cell that is not Python is skipped, unless it defines something."""
    statements: list[ast.stmt] = []
    for first_line, text in source.list_blocks():
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse("\n" * (first_line - 1) + text)
                compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
            statements += tree.body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            if not source.cells or "def " in text:
                location = source.describe_line(getattr(error, "lineno", None) or first_line)
                message = _("{location}: syntax error: {reason}. Correct it, and check again.")
                raise InputError(
                    message.format(location=location, reason=getattr(error, "msg", error))
                ) from None
    return ast.Module(statements)


def _flatten_statements(statements: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in statements:
        if isinstance(statement, ast.Try) or (
            isinstance(statement, ast.If) and "__name__" in list_names(statement.test)
        ):
            yield from _flatten_statements(statement.body)
        else:
            yield statement


def is_constant_assignment(statement: ast.stmt, namespace: dict[str, Any]) -> bool:
    """Return whether `statement` assigns a value that takes only arithmetic and numpy to compute."""
    if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return False
    if isinstance(statement.value, ast.Lambda):
        return True
    for call in (node for node in ast.walk(statement) if isinstance(node, ast.Call)):
        root = call.func
        while isinstance(root, ast.Attribute | ast.Subscript | ast.Call):
            root = root.func if isinstance(root, ast.Call) else root.value
        if getattr(call.func, "attr", getattr(call.func, "id", "")).startswith(_FILE_FUNCTIONS):
            return False
        if not isinstance(root, ast.Name) or root.id in _PURE_BUILTINS:
            continue
        value = namespace.get(root.id)
        if isinstance(value, _LazyImport | _IgnoredPlot) or value is None:
            return False
        origins = (
            type(value).__module__,
            getattr(value, "__module__", None) or getattr(value, "__name__", ""),
        )
        if not any(str(origin).partition(".")[0] in _PURE_MODULES for origin in origins):
            return False
    return True


class _Loader:
    def __init__(self) -> None:
        self._programs: dict[Path, Program] = {}

    def load_source(self, source: Source, is_imported: bool = False) -> Program:
        tree, filename = _parse_source(source), str(source.path)
        namespace: dict[str, Any] = {"__name__": source.path.stem, "__file__": filename}
        namespace["__builtins__"] = vars(builtins) | {"input": _reject_input, "xrange": range}
        program = Program([], namespace, list(_flatten_statements(tree.body)), source)
        self._programs[source.path.resolve()] = program
        needed_names = _find_needed_names(program.statements)
        for statement in program.statements:
            names = list_names(statement, ast.Store)
            if isinstance(statement, ast.Import | ast.ImportFrom):
                self._run_import(statement, program, source.path.parent)
                continue
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                names = [statement.name]
            elif not (
                is_constant_assignment(statement, namespace)
                and (
                    is_imported
                    or needed_names & {*names}
                    or isinstance(getattr(statement, "value", None), ast.Lambda)
                )
            ):
                program.skipped |= dict.fromkeys(names, statement.lineno)
                continue
            try:
                with warnings.catch_warnings(action="ignore"):
                    exec(compile(ast.Module([statement]), filename, "exec", dont_inherit=True), namespace)
            except CODE_ERRORS:
                program.skipped |= dict.fromkeys(names, statement.lineno)
        program.units = (
            [] if is_imported else list(UnitFinder({filename: (source, tree)}).list_units(namespace))
        )
        return program

    def _find_local_module(self, name: str, level: int, directory: Path) -> dict[str, Any] | None:
        """Load the module `name` if it is a file beside the code, or in a package around it."""
        directory, parts = directory.resolve(), name.split(".")
        roots = [directory, *directory.parents]
        packages = [root.parent for root in roots if root.name == parts[0]]
        for root in roots[level - 1 : level] if level else [directory, *packages]:
            if name and (path := root.joinpath(*parts).with_suffix(".py")).is_file():
                return (self._programs.get(path) or self.load_source(read_source(path), True)).namespace
        return None

    def _run_import(self, statement: ast.Import | ast.ImportFrom, program: Program, directory: Path) -> None:
        is_from = isinstance(statement, ast.ImportFrom)
        level = statement.level if isinstance(statement, ast.ImportFrom) else 0
        for alias in statement.names:
            name = (statement.module or "") if isinstance(statement, ast.ImportFrom) else alias.name
            package, target = name.partition(".")[0], alias.asname or alias.name.partition(".")[0]
            is_light = not level and (package in sys.stdlib_module_names or package == "numpy")
            if is_light:
                try:
                    exec(compile(ast.Module([statement]), "", "exec", dont_inherit=True), program.namespace)
                    return
                except ImportError, SyntaxError:
                    pass
            members = self._find_local_module(name, level, directory) or get_helpers(name)
            if alias.name == "*":
                program.namespace |= {key: value for key, value in members.items() if not key.startswith("_")}
                program.missing_modules += [] if "__file__" in members else [name]
            elif package in _PLOTTING_MODULES:
                program.namespace[target] = _IgnoredPlot()
            elif is_from and alias.name in members:
                program.namespace[target] = members[alias.name]
            elif is_from:
                submodule = self._find_local_module(f"{name}.{alias.name}".lstrip("."), level, directory)
                program.namespace[target] = (
                    SimpleNamespace(**submodule) if submodule else _LazyImport(name, alias.name)
                )
            elif members and package != "scipy" and (alias.asname or "." not in name):
                program.namespace[target] = SimpleNamespace(**members)
            else:
                parent, _dot, attribute = name.rpartition(".")
                program.namespace[target] = (
                    _LazyImport(parent, attribute) if alias.asname and parent else _LazyImport(name)
                )


def _find_needed_names(statements: Sequence[ast.stmt]) -> set[str]:
    """Return the variables that the definitions and the loops read, directly or through other variables."""
    users = (ast.FunctionDef, ast.ClassDef, ast.For, ast.While)
    names = {
        name for statement in statements if isinstance(statement, users) for name in list_names(statement)
    }
    for statement in statements[::-1]:
        if names & {*list_names(statement, ast.Store)} or isinstance(
            getattr(statement, "value", None), ast.Lambda
        ):
            names |= {*list_names(statement)}
    return names


def load_program(source: Source) -> Program:
    return _Loader().load_source(source)
