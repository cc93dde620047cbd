"""The changes that the repair search may try at one assignment."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from types import FunctionType
from typing import Any

import numpy as np

from nnviz.code_check.analysis import Analysis
from nnviz.code_check.check import CODE_ERRORS
from nnviz.code_check.edit_rules import list_node_edits
from nnviz.code_check.edits import Cause, Edit, Scope, get_pattern
from nnviz.code_check.moves import list_moves
from nnviz.code_check.patch import Change, map_positions, prepare_replacement, set_node
from nnviz.code_check.program import Unit, list_names
from nnviz.code_check.roles import Role, infer_role
from nnviz.code_check.tracing import Site, to_numeric

_REPEATED_CAUSES = (Cause.PRODUCT, Cause.INDEX, Cause.FACTOR, Cause.ARGUMENT, Cause.EXTRA, Cause.FUNCTION)
_SETTING_NAMES = r"stride|p|keep_prob|eps(ilon)?|momentum|beta\d?"
_MAX_TWINS = 3


def _evaluate_expression(expression: ast.expr | str, variables: dict[str, Any]) -> Any:
    """Return the value, or the exception."""
    try:
        return eval(
            compile(expression if isinstance(expression, str) else ast.Expression(expression), "", "eval"),
            variables,
        )
    except CODE_ERRORS as error:
        return error


def _create_scope(site: Site, variables: dict[str, Any], units: Sequence[Unit]) -> Scope:
    nodes = list(ast.walk(site.unit.node))
    texts = [ast.unparse(node) for node in nodes if isinstance(node, ast.Subscript | ast.Attribute)]
    paths = [text for text in texts if not re.search(r"\.T$|:|\(|^np\.", text)]
    attributes = [f"self.{name}" for name in getattr(variables.get("self"), "__dict__", ())]
    names = [*(parameter.name for parameter in site.unit.parameters), *list_names(site.unit.node, ast.Store)]
    names = [name for name in names if name != "_"]  # in a template, _ stands for the operand
    values = {
        text: _evaluate_expression(text, variables)
        for text in dict.fromkeys([*names[::-1], *attributes, *paths])
    }
    shapes = {
        text: np.shape(value)
        for text, value in values.items()
        if not isinstance(value, tuple) and to_numeric(value) is not None
    }
    roles = {text: infer_role(text.removeprefix("self.")) for text in shapes}
    counts = [text for text in shapes if roles[text] is Role.EXAMPLE_COUNT]
    counts = counts or [
        form.format(text) for text in shapes if roles[text] is Role.X for form in ("len({})", "{}.shape[1]")
    ]
    functions = [
        f"self.{unit.short_name}" if unit.owner else unit.name
        for unit in units
        if sum(p.default is p.empty for p in unit.parameters) == 1 and unit.owner in (None, site.unit.owner)
        if unit is not site.unit and unit.short_name != "__init__" and not unit.is_loop
    ]
    strings = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    strings += [
        key
        for value in variables.values()
        if type(value) is dict and len(value) < 30
        for key in value
        if isinstance(key, str)
    ]
    lambdas = [text for text in shapes if roles[text] in (Role.LAMBDA, Role.LEARNING_RATE)]
    return Scope(
        shapes,
        counts,
        lambdas,
        [text for text in shapes if re.fullmatch(_SETTING_NAMES, text)],
        [*functions[:6], "np.tanh", "np.log", "np.exp", "np.sqrt"],
        list(dict.fromkeys(strings)),
        [name for name, value in site.unit.namespace.items() if isinstance(value, FunctionType)],
        [keyword for node in nodes if isinstance(node, ast.Call) for keyword in node.keywords],
    )


def _list_editable_nodes(node: ast.AST, is_term: bool = True) -> Iterator[tuple[ast.AST, bool]]:
    """Yield each expression that lies on one line, outermost first, and whether it is a summand."""
    is_module = isinstance(node, ast.Name) and node.id in ("np", "numpy", "math", "self")
    # numpy would iterate without end over `np.r_` as an operand.
    is_module |= isinstance(node, ast.Attribute) and node.attr in ("r_", "c_", "s_")
    is_target = isinstance(getattr(node, "ctx", None), ast.Store)
    if isinstance(node, ast.expr) and node.lineno == node.end_lineno and not (is_module or is_target):
        yield node, is_term
    is_sum = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)
    for child in () if isinstance(node, ast.JoinedStr) else ast.iter_child_nodes(node):
        is_callee = child is getattr(node, "func", None)
        for part in ast.iter_child_nodes(child) if is_callee else [child]:
            yield from _list_editable_nodes(part, is_sum)


class SiteCandidates:
    """Edits may call `library`. A change is promising if its value matches a reference."""

    def __init__(self, site: Site, analysis: Analysis, library: Sequence[Unit]) -> None:
        self.site, self._analysis, self._library = site, analysis, library
        self._holder = ast.Expression(site.expression)
        self._twin_edits: dict[ast.AST, list[Edit]] = {}

    @cached_property
    def _variables(self) -> dict[str, Any]:
        return self.site.unit.namespace | self._analysis.trace.scopes[self.site]

    @cached_property
    def _scope(self) -> Scope:
        return _create_scope(self.site, self._variables, self._library)

    @cached_property
    def _seen_values(self) -> set[tuple[tuple[int, ...], bytes]]:
        """The values that need no further trial. A later pass of a loop may differ from the first."""
        original = to_numeric(_evaluate_expression(self.site.expression, self._variables))
        is_single_run = self._analysis.trace.run_counts[self.site] <= 1
        return {(original.shape, original.tobytes())} if original is not None and is_single_run else set()

    @cached_property
    def _expression_edits(self) -> list[Edit]:
        edits: list[Edit] = []
        for node, is_term in _list_editable_nodes(self.site.expression):
            assert isinstance(node, ast.expr)
            value = to_numeric(_evaluate_expression(node, self._variables))
            edits += list_node_edits(node, self._scope, is_term, None if value is None else value.shape)
        return sorted(edits, key=lambda edit: (edit.cost, list(Cause).index(edit.cause)))

    def _list_statement_changes(self) -> Iterator[tuple[Change, bool]]:
        site, statement = self.site, self.site.statement
        yield from ((change, True) for change in list_moves(site))
        if isinstance(statement, ast.Assign | ast.AugAssign) and statement.lineno == statement.end_lineno:
            is_update = site.is_store or site.name in list_names(site.expression)
            is_repeated = self._analysis.trace.run_counts[site] > 1
            for edit in list_node_edits(statement, self._scope, False, None):
                is_accumulation = isinstance(edit.replacement, ast.AugAssign)
                yield Change(site, [edit]), is_update or (is_accumulation and is_repeated)
        target = getattr(statement, "target", None) or getattr(statement, "targets", [None])[0]
        if isinstance(target, ast.Tuple) and target.lineno == target.end_lineno:
            yield from (
                (Change(site, [edit]), True) for edit in list_node_edits(target, self._scope, False, ())
            )
        elif isinstance(target, ast.Subscript):
            for node, _is_term in _list_editable_nodes(target.slice):
                edits = list_node_edits(node, self._scope, False, ())
                yield from ((Change(site, [edit]), False) for edit in edits)

    def list_changes(self, is_insertion: bool) -> Iterator[tuple[Change, bool]]:
        """Yield the insertions, or else all other changes, each with whether it is promising."""
        site, positions = self.site, map_positions(self._holder)
        if not is_insertion:
            yield from self._list_statement_changes()
        is_loop_range = isinstance(site.statement, ast.For)
        for edit in (edit for edit in self._expression_edits if edit.is_insertion == is_insertion):
            set_node(positions[edit.node], prepare_replacement(edit))
            result = _evaluate_expression(self._holder.body, self._variables)
            set_node(positions[edit.node], edit.node)
            is_error = isinstance(result, BaseException)
            if (edit.cause is Cause.PRODUCT or not is_error) and (twins := self._find_twins(edit)):
                yield Change(site, [edit, *twins]), edit.cause is Cause.PRODUCT
            if is_error:
                continue
            value = site.to_numeric(result[0] if isinstance(result, tuple) and result else result)
            if type(result) is int:  # an index or a size matches no reference, and varies within a loop
                yield Change(site, [edit]), edit.cause in (Cause.VARIABLE, Cause.OPERATOR, Cause.FACTOR)
                continue
            if value is not None and edit.cause is not Cause.ALIAS and not isinstance(result, tuple):
                if (key := (value.shape, value.tobytes())) in self._seen_values:
                    continue
                self._seen_values.add(key)
            is_promising = edit.cause is Cause.ALIAS or (is_loop_range and edit.cause is not Cause.VARIABLE)
            yield Change(site, [edit]), is_promising or self._analysis.index.find_match(value) is not None

    @cached_property
    def _nodes_by_pattern(self) -> dict[str, list[tuple[ast.AST, bool]]]:
        groups: dict[str, list[tuple[ast.AST, bool]]] = {}
        for statement in self.site.unit.node.body:
            for node, is_term in _list_editable_nodes(statement, False):
                if not isinstance(node, ast.Constant):
                    groups.setdefault(get_pattern(node), []).append((node, is_term))
        return groups

    def _find_twins(self, edit: Edit) -> list[Edit]:
        """Return the same edit at each other expression that differs only in its layer numbers."""
        if edit.cause not in _REPEATED_CAUSES or isinstance(edit.node, ast.Constant):
            return []
        if edit.node not in self._twin_edits:
            own_nodes = {node for node in ast.walk(edit.node) if isinstance(node, ast.expr)}
            group = self._nodes_by_pattern.get(get_pattern(edit.node), [])
            self._twin_edits[edit.node] = [
                twin
                for node, is_term in group
                if len(group) <= 1 + _MAX_TWINS and own_nodes.isdisjoint(ast.walk(node))
                for twin in list_node_edits(node, self._scope, is_term, None)
            ]
        candidates = [twin for twin in self._twin_edits[edit.node] if twin.cause is edit.cause]
        pattern = edit.pattern if candidates else ""
        return list({twin.node: twin for twin in candidates if twin.pattern == pattern}.values())
