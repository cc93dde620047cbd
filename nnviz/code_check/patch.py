"""Apply edits to the syntax trees of running functions, and render the edited lines."""

import ast
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from nnviz.code_check.edits import Edit
from nnviz.code_check.program import Unit, replace_code
from nnviz.code_check.tracing import Site

type Position = tuple[Any, str | int]  # a parent node and a field, or a list and an index
_LOCATION_FIELDS = ("lineno", "col_offset", "end_lineno", "end_col_offset")


def map_positions(root: ast.AST) -> dict[ast.AST, Position]:
    positions: dict[ast.AST, Position] = {}
    for parent in ast.walk(root):
        for name, child in ast.iter_fields(parent):
            if isinstance(child, ast.AST):
                positions[child] = parent, name
            elif isinstance(child, list):
                positions |= {
                    item: (child, index) for index, item in enumerate(child) if isinstance(item, ast.AST)
                }
    return positions


def set_node(position: Position, node: ast.AST) -> None:
    container, key = position
    if isinstance(key, int):
        container[key] = node
    else:
        setattr(container, key, node)


def prepare_replacement(edit: Edit) -> ast.AST:
    """Give the replacement the location of the original, and mark it as edited."""
    if not hasattr(edit.replacement, "edit") or edit.replacement.edit is not edit:
        vars(edit.replacement).update(
            {name: getattr(edit.node, name) for name in _LOCATION_FIELDS}, edit=edit
        )
        ast.fix_missing_locations(edit.replacement)
    return edit.replacement


class Change(NamedTuple):
    """Edits within one function. With `destination`, the edited statement moves to that block and index."""

    site: Site
    edits: Sequence[Edit]
    destination: tuple[list[ast.stmt], int] | None = None

    @property
    def cost(self) -> float:
        """How implausible it is that this change undoes the author's mistake."""
        return self.edits[0].cost + 0.5 * (len(self.edits) > 1)


def get_positions(unit: Unit) -> dict[ast.AST, Position]:
    """Return the positions in the current tree of `unit`."""
    if not unit.positions:
        unit.positions = map_positions(unit.node)
    return unit.positions


@contextmanager
def apply_change(change: Change) -> Iterator[None]:
    unit = change.site.unit
    positions = get_positions(unit)
    with ExitStack() as stack:
        stack.callback(setattr, unit, "positions", positions)
        unit.positions = {}
        for edit in change.edits:
            block, index = position = positions[edit.node]
            if change.destination is None:
                set_node(position, prepare_replacement(edit))
                stack.callback(set_node, position, edit.node)
            else:
                other_block, other_index = change.destination
                for statements in (block, other_block):
                    stack.callback(statements.__setitem__, slice(None), list(statements))
                other_block.insert(other_index, block.pop(index))
        with warnings.catch_warnings(action="ignore"):
            code = unit.compile_node(unit.node)
        stack.enter_context(replace_code({unit: code}))
        yield


def _list_edited_nodes(node: ast.AST) -> Iterator[Any]:
    if hasattr(node, "edit"):
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            yield from _list_edited_nodes(child)


def render_line(unit: Unit, line: int) -> str | None:
    """Return line `line` of `unit` with all edits that are applied, or None if no edit is confined to it."""
    assert unit.source is not None
    lines = unit.source.text.split("\n")
    nodes = [node for node in _list_edited_nodes(unit.node) if node.lineno == node.end_lineno == line]
    original = lines[line - 1]
    for node in sorted(nodes, key=lambda node: -node.col_offset):
        encoded, code = lines[line - 1].encode(), ast.unparse(node)
        code = code.replace("'", '"') if "'" not in original else code
        before, after = encoded[: node.col_offset].decode(), encoded[node.end_col_offset :].decode()
        if isinstance(node, ast.Pass):
            code = (
                f"pass  # {encoded[node.col_offset : node.end_col_offset].decode()}"
                if not after.strip()
                else code
            )
        elif isinstance(node, ast.expr):
            dumps = [_dump_function(unit, lines, line, before + text + after) for text in (code, f"({code})")]
            code = code if dumps[0] == dumps[1] and dumps[0] else f"({code})"
        lines[line - 1] = before + code + after
    return lines[line - 1] if nodes else None


def _dump_function(unit: Unit, lines: Sequence[str], line: int, text: str) -> str | None:
    """Return the tree of the innermost statement around `line`, with `text` as that line."""
    statements = [
        n for n in ast.walk(unit.node) if isinstance(n, ast.stmt) and n.lineno <= line <= (n.end_lineno or 0)
    ]
    first, last = statements[-1].lineno, statements[-1].end_lineno
    code = "\n".join([*lines[first - 1 : line - 1], text, *lines[line:last]])
    try:
        return ast.dump(ast.parse(f"if 1:\n{code}" if code[0].isspace() else code))
    except SyntaxError:
        return None
