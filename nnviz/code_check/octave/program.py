"""Present the functions of an Octave file to the engine as Python functions, and trace their assignments."""

import ast
import keyword
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from inspect import Parameter, Signature
from typing import Any, NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.check import CODE_ERRORS
from nnviz.code_check.localization import Event
from nnviz.code_check.octave.edits import Edit
from nnviz.code_check.octave.interpreter import Interpreter, OctaveError, format_literal
from nnviz.code_check.octave.syntax import Function, Statement, parse_functions
from nnviz.code_check.program import Program, Unit, create_function_node
from nnviz.code_check.source import Source
from nnviz.errors import InputError
from nnviz.i18n import _


class Site(NamedTuple):
    """One assignment in the file."""

    unit: Unit
    function: Function
    statement: Statement
    name: str

    @property
    def line(self) -> int:
        return self.statement.line


@dataclass
class Trace:
    events: list[Event] = field(default_factory=list)
    result: Any = None
    error: BaseException | None = None
    open_site: Site | None = None  # the assignment that started last, if it did not finish


def _to_python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


class OctaveProgram:
    """Defines the functions of `source` in `interpreter`. A script's other statements never run."""

    def __init__(self, source: Source, interpreter: Interpreter) -> None:
        self.source, self.interpreter = source, interpreter
        self._check_syntax()
        self.functions = {self._create_unit(item): item for item in parse_functions(source.text)}
        self.program = Program(list(self.functions), source=source)
        self.sites = [
            Site(unit, function, statement, name)
            for unit, function in self.functions.items()
            for statement in function.assignments
            for name in statement.targets
        ]
        self.edits: list[Edit] = []
        self.define_functions()

    def _check_syntax(self) -> None:
        try:
            self.interpreter.evaluate_code(f"__parse_file__({format_literal(str(self.source.path))});")
        except OctaveError as error:
            match = re.search(r"near line (\d+)", str(error))
            prefix = f"{self.source.describe_line(int(match[1]))}: " if match else ""
            reason = " ".join(str(error).split("\n\n")[1:2]).strip() or str(error)
            raise InputError(
                prefix + _("Octave cannot parse the file: {reason}.").format(reason=reason)
            ) from None

    def _create_unit(self, function: Function) -> Unit:
        """Return a unit whose tree has the names that `function` reads, assigns and returns."""
        names = [
            _to_python_name(name) if name != "~" else f"unused_{index}"
            for index, name in enumerate(function.parameters)
        ]
        signature = Signature([Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in names])

        def call_octave(*arguments: Any, **keywords: Any) -> Any:
            values = list(signature.bind(*arguments, **keywords).arguments.values())
            results = self.interpreter.call_function(function.name, values, max(1, len(function.outputs)))
            return tuple(results) if len(results) > 1 else results[0]

        def create_names(items: Any, context: ast.expr_context) -> list[ast.expr]:
            return [ast.Name(_to_python_name(name), context) for name in items]

        vars(call_octave)["__signature__"] = signature
        read_names = [name for statement in function.body for name in statement.read_names]
        outputs = create_names(function.outputs, ast.Load())
        body: list[ast.stmt] = [
            ast.Assign(
                [ast.Tuple(create_names(function.variables, ast.Store()))],
                ast.Tuple(create_names(read_names, ast.Load())),
            ),
            ast.Return(outputs[0] if len(outputs) == 1 else ast.Tuple(outputs)),
        ]
        unit = Unit(function.name, call_octave, create_function_node(function.name, names, body), self.source)
        vars(unit)["text"] = "\n".join(
            self.source.text[item.tokens[0].start : item.tokens[-1].end] for item in function.body
        )
        return unit

    def apply_edits(self, edits: list[Edit], start: int, end: int) -> str:
        """Return `source.text[start:end]` with those of `edits` that lie in it."""
        text = self.source.text[start:end]
        for edit in sorted(edits, key=lambda edit: (edit.start, edit.end), reverse=True):
            if start <= edit.start <= end:
                text = text[: edit.start - start] + edit.replacement + text[edit.end - start :]
        return text

    def define_functions(self, extra_edits: list[Edit] | None = None) -> None:
        edits = self.edits + (extra_edits or [])
        for function in self.functions.values():
            text = (
                self.apply_edits(edits, function.start, function.end - 1) + self.source.text[function.end - 1]
            )
            self.interpreter.evaluate_code(text + ("" if function.is_terminated else "\nend"))

    def trace_call(self, call: Callable[[], object]) -> Trace:
        """Run `call` with each assignment recorded. A negative index marks the start of an assignment."""
        probes: dict[tuple[int, int], str] = {}
        for index, site in enumerate(self.sites, 1):
            start, end = site.statement.tokens[0].start, site.statement.tokens[-1].end
            probes.setdefault((start, start), f"nnviz_record({-index}, 0); ")
            probes[end, end] = probes.get((end, end), "") + f"; nnviz_record({index}, {site.name})"
        trace = Trace()
        self.define_functions([Edit(0, *span, text) for span, text in probes.items()])
        try:
            trace.result = call()
        except CODE_ERRORS as error:
            trace.error = error
        (records,) = self.interpreter.evaluate_code("results = {nnviz_record()};")
        self.define_functions()
        writers: dict[tuple[Unit, str], int] = {}
        for index, value in zip(records[::2], records[1::2]):
            site = self.sites[abs(int(index)) - 1]
            trace.open_site = site if index < 0 else None
            if index > 0:
                keys = [(site.unit, name) for name in site.statement.read_names]
                keys += [
                    (unit, name)
                    for unit, item in self.functions.items()
                    if item.name in site.statement.read_names
                    for name in item.outputs
                ]
                array = np.asarray(value) if isinstance(value, np.ndarray | float) else None
                parents = tuple(writers[key] for key in keys if key in writers)
                writers[site.unit, site.name] = len(trace.events)
                trace.events.append(Event(site.line, site.name, array, parents, site))
        return trace

    def record_values(self, call: Callable[[], object]) -> list[Array]:
        return [event.value for event in self.trace_call(call).events if event.value is not None]
