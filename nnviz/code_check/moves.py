"""The changes that move a statement: past the ones beside it, or into or out of a loop."""

import ast
from collections.abc import Iterator
from itertools import takewhile

from nnviz.code_check.edits import Cause, Edit
from nnviz.code_check.patch import Change, get_positions
from nnviz.code_check.tracing import Site

_MAX_DISTANCE = 2  # in statements; an update of a variable may move down any distance


def _list_variables(node: ast.AST) -> set[str]:
    """Return the variables and attributes that `node` reads or assigns."""
    return {
        item.id if isinstance(item, ast.Name) else item.attr
        for item in ast.walk(node)
        if isinstance(item, ast.Name | ast.Attribute)
    }


def _list_changed_variables(node: ast.AST) -> set[str]:
    names = set()
    for item in ast.walk(node):
        is_append = isinstance(item, ast.Attribute) and item.attr in ("append", "insert")
        if is_append or isinstance(getattr(item, "ctx", None), ast.Store):
            target = getattr(item, "value") if is_append else item  # noqa: B009
            while isinstance(target, ast.Subscript):
                target = target.value
            names.add(getattr(target, "id", getattr(target, "attr", "")))
    return names


def list_moves(site: Site) -> Iterator[Change]:
    """Yield the moves of the statement of `site` that can change a result."""
    statement, positions = site.statement, get_positions(site.unit)
    if not isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr) or statement not in positions:
        return
    block, index = positions[statement]
    assert isinstance(index, int)
    variables, changed = _list_variables(statement), _list_changed_variables(statement)

    def create_move(cause: Cause, line: int | None, destination: list[ast.stmt], position: int) -> Change:
        return Change(site, [Edit(statement, statement, cause, str(line))], (destination, position))

    if index and isinstance(loop := block[index - 1], ast.For):
        yield create_move(Cause.OUTSIDE_LOOP, loop.lineno, loop.body, len(loop.body))
    loop = next((node for node in positions if isinstance(node, ast.For) and node.body is block), None)
    if loop and 0 < index == len(block) - 1:
        outer_block, loop_index = positions[loop]
        yield create_move(Cause.INSIDE_LOOP, loop.lineno, outer_block, int(loop_index) + 1)
    is_update = site.is_store or bool(changed & _list_variables(site.expression))
    later = block[index + 1 : None if is_update else index + 1 + _MAX_DISTANCE]
    for position, other in enumerate(takewhile(lambda s: not isinstance(s, ast.Return), later), index + 1):
        if variables & _list_changed_variables(other) - changed:
            yield create_move(Cause.STALE, other.end_lineno, block, position)
        elif changed & _list_variables(other):
            yield create_move(Cause.EARLY, other.end_lineno, block, position)
    if index >= _MAX_DISTANCE and changed & _list_variables(other := block[index - _MAX_DISTANCE]):
        yield create_move(Cause.LATE, other.lineno, block, index - _MAX_DISTANCE)
