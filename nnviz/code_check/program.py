"""The functions of a program, each with its syntax tree. A function can run with an edited tree."""

import ast
import inspect
import linecache
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from nnviz.code_check.roles import Role, infer_role
from nnviz.code_check.source import Source


def list_names(node: ast.AST, context: type[ast.expr_context] = ast.Load) -> list[str]:
    """Return the variables that `node` reads (or assigns, for `ast.Store`), in the order of the text."""
    nodes = [item for item in ast.walk(node) if isinstance(item, ast.Name) and isinstance(item.ctx, context)]
    return list(
        dict.fromkeys(item.id for item in sorted(nodes, key=lambda item: (item.lineno, item.col_offset)))
    )


def create_function_node(name: str, parameters: Iterable[str], body: list[ast.stmt]) -> ast.FunctionDef:
    arguments = ast.arguments(args=[ast.arg(parameter) for parameter in parameters])
    return ast.fix_missing_locations(ast.FunctionDef(name, arguments, body))


@dataclass(eq=False)
class Unit:
    """One function or method. `source` is None if its text is unavailable, and then `node` is empty.

    roles    the roles of parameters whose names do not reveal them
    is_loop  it is one pass of a training loop, and returns its local variables
    """

    name: str
    function: Callable[..., Any]
    node: ast.FunctionDef
    source: Source | None = None
    owner: type | None = None
    is_static: bool = False
    roles: dict[str, Role] = field(default_factory=dict)
    is_loop: bool = False
    positions: dict[ast.AST, Any] = field(default_factory=dict, repr=False)  # see `patch.get_positions`

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def namespace(self) -> dict[str, Any]:
        return getattr(self.function, "__globals__", {})

    @property
    def needs_instance(self) -> bool:
        return self.owner is not None and not self.is_static

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        """The named parameters, without `self`."""
        parameters = list(inspect.signature(self.function).parameters.values())[self.needs_instance :]
        return [item for item in parameters if item.kind not in (item.VAR_POSITIONAL, item.VAR_KEYWORD)]

    @cached_property
    def global_names(self) -> list[str]:
        declared = {
            name for node in ast.walk(self.node) if isinstance(node, ast.Global) for name in node.names
        }
        local_names = {*list_names(self.node, ast.Store), *(parameter.name for parameter in self.parameters)}
        return [
            name
            for name in dict.fromkeys([*list_names(self.node), *sorted(declared)])
            if name not in local_names - declared
        ]

    @cached_property
    def referenced_names(self) -> set[str]:
        return {
            *list_names(self.node),
            *(n.attr for n in ast.walk(self.node) if isinstance(n, ast.Attribute)),
        }

    @cached_property
    def text(self) -> str:
        """The code without its docstring and comments."""
        return "\n".join(map(ast.unparse, self.node.body[ast.get_docstring(self.node) is not None :]))

    @cached_property
    def return_names(self) -> Any:
        """The names in the last `return`, as a nested tuple. An expression has the name ""."""

        def get_names(node: ast.expr | None) -> Any:
            match node:
                case ast.Tuple(items) | ast.List(items):
                    return tuple(map(get_names, items))
                case ast.Name(name) | ast.Attribute(_, name) if name != "T":
                    return name
            return ""

        returns = [node for node in ast.walk(self.node) if isinstance(node, ast.Return)]
        return get_names(max(returns, key=lambda node: node.lineno).value) if returns else ""

    @cached_property
    def is_stub(self) -> bool:
        """Whether the body is empty, or uses a variable that is only ever assigned None."""
        statements = [
            node
            for node in self.node.body
            if not isinstance(getattr(node, "value", None), ast.Constant) or isinstance(node, ast.Assign)
        ]
        if self.source is None or self.is_loop or self.short_name == "__init__":
            return False
        if all(isinstance(node, ast.Pass | ast.Raise) for node in statements):
            return not any(
                isinstance(node, ast.Return) and ast.unparse(node) != "return None" for node in self.node.body
            )
        placeholders = [
            target
            for node in ast.walk(self.node)
            if isinstance(node, ast.Assign)
            and set(ast.unparse(node.value).strip("()").split(", ")) == {"None"}
            for target in node.targets
        ]
        if sum(isinstance(target, ast.Subscript) for target in placeholders) > 1:
            return True
        placeholder_nodes = {node for target in placeholders for node in ast.walk(target)}
        stores = [n for n in ast.walk(self.node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
        unassigned = {n.id for n in stores} - {n.id for n in stores if n not in placeholder_nodes}
        unassigned -= {parameter.name for parameter in self.parameters}
        is_template = any(isinstance(node, ast.Pass) for node in statements) and not any(
            isinstance(node, ast.BinOp) for node in ast.walk(self.node)
        )
        return is_template or any(
            infer_role(name) is not Role.CACHE for name in unassigned & {*list_names(self.node)}
        )

    def get_role(self, name: str) -> Role | None:
        return self.roles.get(name) or infer_role(name)

    def compile_node(self, node: ast.FunctionDef) -> CodeType:
        """Compile `node` in a scope that gives it the free variables of the original function."""
        original = self.function.__code__
        free_names = [name for name in original.co_freevars if name != "__class__"]
        body = [ast.copy_location(ast.Nonlocal(free_names), node), *node.body] if free_names else node.body
        statement: ast.stmt = ast.copy_location(ast.FunctionDef(node.name, node.args, body), node)
        depth = 1
        if self.owner:
            statement, depth = ast.copy_location(ast.ClassDef(self.owner.__name__, body=[statement]), node), 2
        if free_names:
            statement, depth = create_function_node("enclosing", free_names, [statement]), depth + 1
        code = compile(ast.Module([statement]), original.co_filename, "exec", dont_inherit=True)
        for _level in range(depth):
            code = [item for item in code.co_consts if isinstance(item, CodeType)][-1]
        return code


@contextmanager
def replace_code(codes: Mapping[Unit, CodeType]) -> Iterator[None]:
    originals = {unit: unit.function.__code__ for unit in codes}
    try:
        for unit, code in codes.items():
            unit.function.__code__ = code
        yield
    finally:
        for unit, code in originals.items():
            unit.function.__code__ = code


@dataclass
class Program:
    """`skipped` gives the line of each top-level variable whose assignment was not run."""

    units: list[Unit]
    namespace: dict[str, Any] = field(default_factory=dict)
    statements: list[ast.stmt] = field(default_factory=list)  # the top level of a file
    source: Source | None = None
    skipped: dict[str, int] = field(default_factory=dict)
    missing_modules: list[str] = field(default_factory=list)  # imported with *

    def list_reachable(self, units: Iterable[Unit]) -> list[Unit]:
        """Return `units` and the functions that they may call."""
        reachable = list(units)
        for unit in reachable:
            reachable += [
                other
                for other in self.units
                if other not in reachable
                and other.short_name in (unit.referenced_names if other.owner else unit.global_names)
            ]
        return reachable


class UnitFinder:
    """Finds the syntax trees of live functions. `trees` holds those of the files that are already parsed."""

    def __init__(self, trees: dict[str, tuple[Source, ast.AST] | None] | None = None) -> None:
        self._trees = trees or {}

    def create_unit(self, function: Callable[..., Any], name: str, **fields: Any) -> Unit:
        if isinstance(function, FunctionType) and (parsed := self._parse_file(function.__code__.co_filename)):
            code = function.__code__
            for node in ast.walk(parsed[1]):
                if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
                    if code.co_firstlineno == min(
                        [node.lineno, *(item.lineno for item in node.decorator_list)]
                    ):
                        return Unit(name, function, node, parsed[0], **fields)
                elif isinstance(node, ast.Lambda) and (node.lineno, "<lambda>") == (
                    code.co_firstlineno,
                    code.co_name,
                ):
                    body: list[ast.stmt] = [ast.copy_location(ast.Return(node.body), node.body)]
                    definition = ast.copy_location(ast.FunctionDef("function", node.args, body), node)
                    if tuple(item.arg for item in node.args.args) == code.co_varnames[: code.co_argcount]:
                        return Unit(name, function, definition, parsed[0], **fields)
        return Unit(name, function, create_function_node("function", [], [ast.Pass()]), **fields)

    def _parse_file(self, filename: str) -> tuple[Source, ast.AST] | None:
        if filename not in self._trees:
            self._trees[filename], text = None, "".join(linecache.getlines(filename))
            with suppress(SyntaxError):
                self._trees[filename] = Source(Path(filename), text), ast.parse(text)
        return self._trees[filename]

    def list_methods(self, owner: type) -> Iterator[Unit]:
        members = {name: item for base in owner.__mro__[-2::-1] for name, item in vars(base).items()}
        for name, member in members.items():
            is_static = isinstance(member, staticmethod)
            if isinstance(function := member.__func__ if is_static else member, FunctionType):
                yield self.create_unit(function, f"{owner.__name__}.{name}", owner=owner, is_static=is_static)

    def list_units(self, namespace: Mapping[str, Any]) -> Iterator[Unit]:
        """Yield the functions and the methods that are defined in the module of `namespace`."""
        for name, value in list(namespace.items()):
            if isinstance(value, FunctionType) and inspect.unwrap(value).__globals__ is namespace:
                yield self.create_unit(inspect.unwrap(value), name)
            elif isinstance(value, type) and value.__module__ == namespace.get("__name__"):
                yield from (unit for unit in self.list_methods(value) if unit.namespace is namespace)
