"""The small edits of a syntax tree that the repair search tries."""

import ast
import re
from collections.abc import Iterator
from copy import copy, deepcopy
from difflib import get_close_matches
from functools import cache
from typing import Any

from nnviz.code_check.edits import Cause, Edit, Scope

_OPERATORS: dict[type, tuple[type[Any], ...]] = {
    ast.Add: (ast.Sub, ast.Mult),
    ast.Sub: (ast.Add, ast.Mult),
    ast.Mult: (ast.Div, ast.MatMult, ast.Add, ast.Pow, ast.Sub),
    ast.Div: (ast.Mult,),
    ast.FloorDiv: (ast.Div,),
    ast.MatMult: (ast.Mult,),
    ast.Pow: (ast.Mult,),
    ast.BitXor: (ast.Pow,),
}
_FUNCTION_GROUPS = (
    ("sum", "mean", "max"),
    ("dot", "multiply", "outer"),
    ("matmul", "multiply"),
    ("maximum", "minimum"),
    ("log", "log10", "log2", "log1p", "exp"),
    ("ones", "zeros"),
    ("rand", "randn"),
    ("var", "std"),
    ("floor", "ceil"),
    ("ones_like", "zeros_like"),
    ("square", "abs", "sqrt"),
)
_SLICES = ("_[1:]", "_[:, 1:]", "_[:-1]", "_[:, :-1]")
_MAX_REMOVED_CONSTANT = 16  # a larger one, such as 255 or 784, describes the code's own data


@cache
def _parse_expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def fill_template(template: str, operand: ast.AST | None = None) -> Any:
    """Return new nodes for `template`, in which `_` stands for `operand`."""

    def copy_node(node: Any) -> Any:
        if isinstance(node, list):
            return [copy_node(item) for item in node]
        if isinstance(node, ast.Name) and node.id == "_":
            return operand
        return (
            type(node)(**{name: copy_node(child) for name, child in ast.iter_fields(node)})
            if isinstance(node, ast.AST)
            else node
        )

    return copy_node(_parse_expression(template))


def _replace_fields(node: Any, **fields: Any) -> Any:
    return type(node)(**(dict(ast.iter_fields(node)) | fields))


def _remove_transposes(node: ast.expr) -> ast.expr:
    return node.value if isinstance(node, ast.Attribute) and node.attr == "T" else node


def _list_swaps(items: list[ast.expr]) -> Iterator[list[ast.expr]]:
    """Yield `items` with each adjacent pair exchanged."""
    for index in range(len(items) - 1):
        yield [*items[:index], items[index + 1], items[index], *items[index + 2 :]]


def _list_operator_edits(node: ast.BinOp) -> Iterator[tuple[Any, Cause, Any]]:
    left, op, right = node.left, node.op, node.right
    for kept, dropped in ((left, right), (right, left)):
        if not (
            isinstance(dropped, ast.Constant)
            and isinstance(dropped.value, int | float)
            and dropped.value > _MAX_REMOVED_CONSTANT
        ):
            yield copy(kept), Cause.EXTRA, dropped
    if isinstance(left, ast.BinOp):
        yield copy(left.left), Cause.EXTRA, ast.BinOp(left.right, op, right)
    for operator in _OPERATORS.get(type(op), ()):
        is_product = ast.MatMult in (operator, type(op))
        yield ast.BinOp(left, operator(), right), Cause.PRODUCT if is_product else Cause.OPERATOR, node
    if isinstance(op, ast.MatMult):
        yield ast.BinOp(_remove_transposes(left), ast.Mult(), _remove_transposes(right)), Cause.PRODUCT, node
    if not isinstance(op, ast.Add | ast.Mult):
        yield ast.BinOp(right, op, left), Cause.SIGN if isinstance(op, ast.Sub) else Cause.ORDER, node
    if isinstance(left, ast.BinOp):
        yield ast.BinOp(left.left, left.op, ast.BinOp(left.right, op, right)), Cause.GROUPING, node
    if isinstance(left, ast.Call) and len(left.args) == 1:
        yield _replace_fields(left, args=[ast.BinOp(left.args[0], op, right)]), Cause.GROUPING, node
    if isinstance(right, ast.BinOp):
        yield ast.BinOp(ast.BinOp(left, op, right.left), right.op, right.right), Cause.GROUPING, node


def _list_call_edits(node: ast.Call, scope: Scope) -> Iterator[tuple[Any, Cause, Any]]:
    function, name = node.func, getattr(node.func, "attr", getattr(node.func, "id", ""))
    for other in (other for group in _FUNCTION_GROUPS if name in group for other in group if other != name):
        if isinstance(function, ast.Attribute):
            yield _replace_fields(node, func=ast.Attribute(function.value, other)), Cause.FUNCTION, node
    operands = [
        *(
            [function.value]
            if isinstance(function, ast.Attribute) and name in ("dot",) and len(node.args) == 1
            else []
        ),
        *node.args,
    ]
    if name in ("dot", "matmul") and len(operands) == 2:
        yield (
            ast.BinOp(_remove_transposes(operands[0]), ast.Mult(), _remove_transposes(operands[1])),
            Cause.PRODUCT,
            node,
        )
        yield ast.BinOp(operands[1], ast.MatMult(), operands[0]), Cause.ORDER, node
    else:
        yield from ((_replace_fields(node, args=args), Cause.ORDER, node) for args in _list_swaps(node.args))
    if len(node.args) == 1 and isinstance(inner := node.args[0], ast.BinOp):
        yield ast.BinOp(_replace_fields(node, args=[inner.left]), inner.op, inner.right), Cause.GROUPING, node
    for operand in [*node.args[:1], *([function.value] if isinstance(function, ast.Attribute) else [])]:
        yield copy(operand), Cause.EXTRA, ast.unparse(function)
    if len(node.args) == 1 and name not in ("sum", "mean", "len", "range", "dot", "str", "reshape"):
        for other in scope.functions:
            yield ast.Call(fill_template(other), node.args), Cause.FUNCTION, node
    if isinstance(function, ast.Name) and name in scope.callees:
        for other in get_close_matches(name, scope.callees, 4):
            yield _replace_fields(node, func=ast.Name(other)), Cause.FUNCTION, node
        for keyword in {keyword.arg: keyword for keyword in scope.keywords if not node.keywords}.values():
            yield _replace_fields(node, keywords=[deepcopy(keyword)]), Cause.ARGUMENT, node
    options: list[dict[str, Any]] = [{"order": "F"}] if name in ("reshape", "ravel", "flatten") else []
    if name in ("sum", "mean", "max"):
        options = [
            {"keepdims": True},
            *({"axis": axis} | extra for extra in ({}, {"keepdims": True}) for axis in (0, 1)),
        ]
    for option in options:
        keywords = [keyword for keyword in node.keywords if keyword.arg not in option]
        keywords += [ast.keyword(key, ast.Constant(value)) for key, value in option.items()]
        yield _replace_fields(node, keywords=keywords), Cause.ARGUMENT, node
    for keyword in node.keywords:
        yield (
            _replace_fields(node, keywords=[k for k in node.keywords if k is not keyword]),
            Cause.EXTRA,
            keyword,
        )


def _list_constants(value: Any, scope: Scope) -> list[Any]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, str):
        similar = [
            text
            for text in scope.strings
            if re.sub(r"\d", "", text) == re.sub(r"\d", "", value) or len(text) == len(value)
        ]
        return [
            *{"F": ["C"], "C": ["F"], "relu": ["sigmoid"], "sigmoid": ["relu"]}.get(value, []),
            *similar[:8],
        ]
    if isinstance(value, int | float) and abs(value) <= _MAX_REMOVED_CONSTANT:
        return [number for number in dict.fromkeys([value - 1, value + 1, 0, 1, 2, 0.5]) if number >= 0]
    return []


def list_node_edits(
    node: ast.AST, scope: Scope, is_term: bool, shape: tuple[int, ...] | None
) -> Iterator[Edit]:
    """Yield the edits of `node`. `is_term` marks a whole value or a summand; `shape` is None if unknown."""
    changes: list[tuple[Any, Cause, Any]] = []
    templates: list[tuple[str, Cause]] = []
    match node:
        case ast.BinOp():
            changes += _list_operator_edits(node)
        case ast.UnaryOp(ast.USub(), operand):
            changes.append((copy(operand), Cause.SIGN, node))
        case ast.Call():
            changes += _list_call_edits(node, scope)
        case ast.Compare(_, [_], _):
            changes += [
                (_replace_fields(node, ops=[op()]), Cause.OPERATOR, node)
                for op in (ast.Gt, ast.Lt, ast.LtE, ast.GtE, ast.Eq, ast.NotEq)
            ]
        case ast.Constant(value):
            changes += [
                (ast.Constant(other), Cause.CONSTANT, node)
                for other in _list_constants(value, scope)
                if other != value
            ]
            if type(value) is int:
                changes.append((fill_template("-_", ast.Constant(value)), Cause.SIGN, node))
        case ast.Attribute(value, "T"):
            changes.append((copy(value), Cause.TRANSPOSE, node))
        case ast.Subscript(value, index) if any(isinstance(item, ast.Slice) for item in ast.walk(index)):
            changes += [
                (fill_template(template, value), Cause.INDEX, node) for template in ("(_)[:]", *_SLICES)
            ]
            changes.append((copy(value), Cause.INDEX, node))
        case ast.Tuple([ast.Slice(None, None, None), ast.Name() as labels]):
            rows = fill_template("np.arange(len(_))", copy(labels))
            changes.append((ast.Tuple([rows, labels]), Cause.INDEX, node))
        case ast.Tuple(items) if not any(isinstance(item, ast.Slice | ast.Constant) for item in items):
            changes += [
                (_replace_fields(node, elts=other), Cause.ORDER, node) for other in _list_swaps(items)
            ]
        case ast.AugAssign(target, op, value):
            changes += [
                (ast.AugAssign(target, other(), value), Cause.OPERATOR, node)
                for other in _OPERATORS.get(type(op), ())
            ]
            changes.append((ast.Assign([target], value, lineno=0), Cause.OPERATOR, node))
        case ast.Assign([ast.Name() | ast.Subscript() | ast.Attribute() as target], value):
            changes += [
                (ast.AugAssign(target, op(), value), Cause.OPERATOR, node) for op in (ast.Add, ast.Sub)
            ]
    if isinstance(node, ast.stmt):
        changes.insert(0, (ast.Pass(), Cause.EXTRA, node))
    elif isinstance(node, ast.expr) and not isinstance(node, ast.Constant | ast.Slice | ast.Tuple | ast.List):
        is_variable = isinstance(node, ast.Name | ast.Subscript | ast.Attribute)
        if is_term:
            templates.append(("-_", Cause.SIGN))
            if not isinstance(node, ast.Name):  # a variable's factor is corrected where it is assigned
                templates += [("2 * _", Cause.FACTOR), ("_ / 2", Cause.FACTOR)]
            factors = (*scope.counts, *scope.lambdas, *scope.settings)
            templates += [(f"_ {op} {name}", Cause.FACTOR) for name in factors for op in "/*"]
        if shape is None or len(shape) == 2:
            templates.append(("_.T", Cause.TRANSPOSE))
        if is_variable or is_term:
            templates += [(template, Cause.INDEX) for template in _SLICES[:2] if shape != ()]
            templates += [
                ("_ ** 2", Cause.FACTOR),
                ("1 - _", Cause.TERM),
                ("_ - 1", Cause.TERM),
                ("_ + 1", Cause.TERM),
                ("-_", Cause.SIGN),
            ]
            templates += [(f"{name}(_)", Cause.FUNCTION) for name in scope.functions if shape != ()]
        if is_variable and is_term:
            templates.append(("_.copy()", Cause.ALIAS))
        if is_variable:
            names = [
                name
                for name, other in scope.shapes.items()
                if shape is None or sorted(other) == sorted(shape)
            ]
            changes += [(fill_template(name), Cause.VARIABLE, node) for name in names]
        if is_term:
            templates += _list_insertions(scope, shape)
            templates += _list_complements(node, scope)
        changes += [
            (fill_template(text), Cause.SLOPE, node) for text in _list_derivatives(node, scope, shape)
        ]
    for replacement, cause, subject in changes:
        yield Edit(node, replacement, cause, subject)
    for template, cause in dict.fromkeys(templates):
        yield Edit(node, fill_template(template, copy(node)), cause, node, cause is not Cause.TRANSPOSE)


def _list_derivatives(node: ast.expr, scope: Scope, shape: tuple[int, ...] | None) -> Iterator[str]:
    """Yield the derivatives of the usual activations, if `node` is a formula in one array."""
    if shape and isinstance(node, ast.BinOp | ast.Compare) and (name := _find_single_array(node, scope)):
        yield from (f"{name} * (1 - {name})", f"1 - {name} ** 2", f"{name} > 0", f"1 - np.tanh({name}) ** 2")
        yield from (f"{g}({name}) * (1 - {g}({name}))" for g in scope.functions if g.endswith("sigmoid"))


def _list_complements(node: ast.expr, scope: Scope) -> Iterator[tuple[str, Cause]]:
    """Yield the template that adds the cross-entropy's second term, if `node` may be its first."""
    text = ast.unparse(node)
    names = [name for name, shape in scope.shapes.items() if shape and name.isidentifier()]
    if "log(" in text and "1 - " not in text and names:
        yield "_ + " + re.sub(rf"(?<![\w.])({'|'.join(names)})\b", r"(1 - \1)", text), Cause.TERM


def _find_single_array(node: ast.expr, scope: Scope) -> str | None:
    names = {item.id for item in ast.walk(node) if isinstance(item, ast.Name) and scope.shapes.get(item.id)}
    return names.pop() if len(names) == 1 else None


def _list_insertions(scope: Scope, shape: tuple[int, ...] | None) -> Iterator[tuple[str, Cause]]:
    """Yield the templates that add a missing derivative, penalty or bias."""
    for name, other in scope.shapes.items():
        if other == shape and shape:
            yield from (
                (f"_ * {factor}", Cause.DERIVATIVE)
                for factor in (
                    f"{name} * (1 - {name})",
                    f"(1 - {name} ** 2)",
                    f"({name} > 0)",
                    f"(1 - {name})",
                    name,
                )
            )
            yield from (
                (f"_ * {function}({name})", Cause.DERIVATIVE)
                for function in scope.functions
                if re.search("deriv|prime|grad|^d", function.lower())
            )
            factors = [
                factor
                for lam in scope.lambdas
                for factor in (*(f"{lam} / {m}" for m in scope.counts), lam, f"2 * {lam}")
            ]
            yield from ((f"_ + {factor} * {name}", Cause.TERM) for factor in factors)
            yield f"_ - {name}", Cause.TERM
        if shape is not None and (
            other == shape or (shape and len([size for size in other if size > 1]) < 2)
        ):
            yield f"_ + {name}", Cause.TERM
