"""Record the value of each assignment in a run, and which earlier values it read."""

import ast
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.check import CODE_ERRORS
from nnviz.code_check.localization import Event
from nnviz.code_check.program import Unit, replace_code

_RECORDER_NAME = "__nnviz_recorder__"
_MAX_EVENTS = 1500
_METADATA = ("shape", "size", "ndim", "dtype")


@dataclass(eq=False)
class Site:
    """An expression whose value is recorded. With `is_store`, it changes an existing value."""

    unit: Unit
    statement: ast.stmt
    expression: ast.expr
    name: str
    is_store: bool = False

    @property
    def line(self) -> int:
        return self.expression.lineno

    def to_numeric(self, value: Any) -> Array | None:
        """The arrays that a comprehension makes, one for each layer, count as one vector."""
        is_list = isinstance(self.expression, ast.ListComp) and isinstance(value, list) and bool(value)
        if is_list and all(isinstance(item, np.ndarray) for item in value):
            return to_numeric(np.concatenate([np.asarray(item).ravel() for item in value]))
        return to_numeric(value)


@dataclass
class Trace:
    """`scopes` holds the variables before each site first ran, and `writers` an object's last event."""

    events: list[Event] = field(default_factory=list)
    scopes: dict[Site, dict[str, Any]] = field(default_factory=dict)
    writers: dict[int, int] = field(default_factory=dict)
    run_counts: dict[Site, int] = field(default_factory=lambda: defaultdict(int))
    open_sites: list[Site] = field(
        default_factory=list
    )  # those that an exception interrupted, outermost first
    result: Any = None
    error: BaseException | None = None

    def find_writers(self, value: Any, depth: int = 0) -> Iterator[int]:
        if isinstance(value, dict | list | tuple) and depth < 3:
            for item in value.values() if isinstance(value, dict) else value:
                yield from self.find_writers(item, depth + 1)
        for key in (
            id(value),
            id(value.base) if isinstance(value, np.ndarray) and value.base is not None else 0,
        ):
            if key in self.writers:
                yield self.writers[key]


def to_numeric(value: Any) -> Array | None:
    if isinstance(value, tuple) and len(value) == 2:  # such as (A, cache)
        value = value[0]
    is_numeric = isinstance(value, np.ndarray | np.number) and value.dtype.kind in "fiub"
    return np.array(value, float) if is_numeric or isinstance(value, float | int) else None


def _copy_value(value: Any, depth: int = 0) -> Any:
    if isinstance(value, np.ndarray):
        return value.copy()
    if depth < 3 and type(value) in (dict, list):
        items = {
            k: _copy_value(v, depth + 1)
            for k, v in (value.items() if type(value) is dict else enumerate(value))
        }
        return items if type(value) is dict else list(items.values())
    return value


class Tracer:
    """Compiles an instrumented copy of each of `units`, which `trace_call` runs in place of the original."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self.sites: list[Site] = []
        self._codes = {unit: unit.compile_node(self._wrap_unit(unit)) for unit in units if unit.source}
        self._trace, self._has_scopes = Trace(), False
        self._reads: list[list[int]] = []
        self._objects: list[Any] = []  # kept alive, so that no id is reused

    def trace_call(
        self, function: Callable[[], object], has_scopes: bool = True, substitutes: Mapping[int, Array] = {}
    ) -> Trace:
        """`substitutes` replace the arrays of the events with these indices."""
        self._substitutes = substitutes
        self._trace, self._reads, self._objects, self._has_scopes = Trace(), [], [], has_scopes
        for unit in self._codes:
            unit.namespace[_RECORDER_NAME] = self
        try:
            with replace_code(self._codes):
                self._trace.result = function()
        except CODE_ERRORS as error:
            self._trace.error = error
        finally:
            for unit in self._codes:
                unit.namespace.pop(_RECORDER_NAME, None)
        return self._trace

    def record_values(self, function: Callable[[], object]) -> list[Array]:
        return [event.value for event in self.trace_call(function, False).events if event.value is not None]

    # The instrumented code calls the next four methods.
    def enter_site(self, index: int) -> int:
        site, trace = self.sites[index], self._trace
        if self._has_scopes and site not in trace.scopes:
            scope = trace.scopes[site] = _copy_value(dict(sys._getframe(1).f_locals))
            if "self" in scope:
                scope["self"] = copy(scope["self"])
                vars(scope["self"]).update(_copy_value(vars(scope["self"])))
        trace.open_sites.append(site)
        self._reads.append([])
        return index

    def record_read(self, value: Any) -> Any:
        if self._reads and self._has_scopes:
            self._reads[-1] += self._trace.find_writers(value)
        return value

    def record_value(self, index: int, value: Any) -> Any:
        site, trace = self.sites[index], self._trace
        trace.open_sites.pop()
        parents = self._reads.pop()
        trace.run_counts[site] += 1
        if len(trace.events) in self._substitutes and isinstance(value, np.ndarray):
            value = value if site.is_store else value.astype(float)
            value[...] = self._substitutes[len(trace.events)]
        if len(trace.events) < _MAX_EVENTS:
            self._objects.append(value)
            is_alias = (
                isinstance(site.expression, ast.Name) and not site.is_store and id(value) in trace.writers
            )
            if not is_alias:
                trace.writers[id(value)] = len(trace.events)
            for item in value if isinstance(value, tuple) else ():  # results of a function that is not traced
                if isinstance(item, np.ndarray | np.floating):
                    trace.writers.setdefault(id(item), len(trace.events))
            is_item = isinstance(value, tuple)
            trace.events.append(
                Event(site.line, site.name, site.to_numeric(value), tuple(parents), site, is_item)
            )
        return value

    def record_store(self, index: int, container: Any, item: Any) -> None:
        value = container if isinstance(container, np.ndarray) else item
        self.record_value(index, self.record_read(value))

    def _wrap_unit(self, unit: Unit) -> ast.FunctionDef:
        node = copy(unit.node)
        node.body = self._wrap_block(unit, node.body)
        return ast.fix_missing_locations(node)

    def _wrap_block(self, unit: Unit, statements: Sequence[ast.stmt]) -> list[ast.stmt]:
        block: list[ast.stmt] = []
        for original in statements:
            statement: Any = copy(original)
            block.append(statement)
            if hasattr(original, "is_generated"):
                continue
            target = getattr(original, "target", None) or getattr(original, "targets", [None])[0]
            if isinstance(original, ast.AugAssign) or (
                isinstance(original, ast.Assign) and isinstance(target, ast.Subscript)
            ):
                assert target is not None
                index = self._add_site(Site(unit, original, original.value, ast.unparse(target), True))
                item = ast.parse(ast.unparse(target), mode="eval").body
                container = item.value if isinstance(item, ast.Subscript) else item
                statement.value = _wrap_reads(original.value)
                start: list[ast.expr] = [_call_recorder("enter_site", ast.Constant(index))]
                if isinstance(original, ast.AugAssign):
                    start.append(_call_recorder("record_read", item))
                elif isinstance(item, ast.Subscript):
                    start.append(
                        _wrap_reads(ast.Tuple([item.slice])) if not _has_slice(item) else ast.Constant(0)
                    )
                end = _call_recorder("record_store", ast.Constant(index), container, item)
                for node in (*ast.walk(item),):
                    ast.copy_location(node, original)
                block[-1:] = [
                    ast.copy_location(s, original)
                    for s in (ast.Expr(ast.Tuple(start)), statement, ast.Expr(end))
                ]
            elif isinstance(original, ast.Expr) and (name := _get_extended_list(original.value)):
                *arguments, value = statement.value.args
                arguments.append(self._wrap_value(unit, original, value, name))
                statement.value = ast.copy_location(ast.Call(statement.value.func, arguments), original)
            elif isinstance(original, ast.Assign | ast.AnnAssign | ast.Return | ast.Expr) and original.value:
                name = ast.unparse(target).strip("()") if target else unit.short_name
                if not isinstance(original, ast.Expr) or (
                    isinstance(original.value, ast.Call) and "print(" not in ast.unparse(original)
                ):
                    statement.value = self._wrap_value(unit, original, original.value, name)
            elif isinstance(original, ast.For | ast.If | ast.While | ast.With | ast.Try):
                for name in ("iter", "test"):
                    expression = getattr(original, name, None)
                    if (
                        expression
                        and not isinstance(original, ast.While)
                        and not hasattr(expression, "is_generated")
                    ):
                        setattr(
                            statement,
                            name,
                            self._wrap_value(unit, original, expression, ast.unparse(expression)),
                        )
                for name in ("body", "orelse"):
                    if hasattr(original, name):
                        setattr(statement, name, self._wrap_block(unit, getattr(original, name)))
        return block

    def _add_site(self, site: Site) -> int:
        self.sites.append(site)
        return len(self.sites) - 1

    def _wrap_value(self, unit: Unit, statement: ast.stmt, value: ast.expr, name: str) -> ast.expr:
        """Record `value`. Each item of a tuple, list or dict display is a site of its own."""
        result = copy(value)
        if isinstance(result, ast.Tuple | ast.List) and not any(
            isinstance(e, ast.Starred) for e in result.elts
        ):
            names = (
                name.split(", ")
                if name.count(", ") == len(result.elts) - 1 > 0
                else [ast.unparse(e) for e in result.elts]
            )
            result.elts = [self._wrap_value(unit, statement, *pair) for pair in zip(result.elts, names)]
        elif isinstance(result, ast.Dict) and all(isinstance(key, ast.Constant) for key in result.keys):
            names = [str(getattr(key, "value", "")) for key in result.keys]
            result.values = [self._wrap_value(unit, statement, *pair) for pair in zip(result.values, names)]
        else:
            index = self._add_site(
                Site(
                    unit,
                    statement,
                    value,
                    value.id if isinstance(statement, ast.Return) and isinstance(value, ast.Name) else name,
                )
            )
            entry = _call_recorder("enter_site", ast.Constant(index))
            result = ast.copy_location(_call_recorder("record_value", entry, _wrap_reads(value)), value)
        return result


def _get_extended_list(node: ast.expr) -> str:
    """Return "items" for `items.append(value)` and `items.insert(0, value)`, and otherwise ""."""
    match node:
        case ast.Call(ast.Attribute(items, "append" | "insert"), [*_, _], []):
            return ast.unparse(items)
    return ""


def _has_slice(node: ast.Subscript) -> bool:
    return any(isinstance(item, ast.Slice) for item in ast.walk(node.slice))


def _call_recorder(method: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(ast.Name(_RECORDER_NAME), method), list(arguments))


def _wrap_reads(node: Any, is_inner: bool = False) -> Any:
    """Return a copy of `node` that reports each variable, item and call result that it reads."""
    if isinstance(node, list):
        return [_wrap_reads(item) for item in node]
    if (
        not isinstance(node, ast.AST)
        or isinstance(node, ast.JoinedStr | ast.Lambda)
        or getattr(node, "attr", "") in _METADATA
    ):
        return node
    result: Any = copy(node)
    for name, child in ast.iter_fields(node):
        is_path = name == "func" or (name == "value" and isinstance(node, ast.Subscript))
        setattr(result, name, _wrap_reads(child, is_path))
    with suppress(AttributeError):
        is_read = isinstance(node, ast.Call) or isinstance(node.ctx, ast.Load)  # type: ignore[attr-defined]
        if is_read and not is_inner and isinstance(node, ast.Name | ast.Subscript | ast.Attribute | ast.Call):
            return ast.copy_location(_call_recorder("record_read", result), node)
    return result
