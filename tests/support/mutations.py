"""Mutations of Python and Octave source, for measuring the code checker.

Every mutation keeps the line count, so line numbers are the same in the original and the mutant.
"""

import ast
import re
from dataclasses import dataclass

OPERATOR_SWAPS = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div, ast.Add, ast.MatMult],
    ast.Div: [ast.Mult],
    ast.MatMult: [ast.Mult],
    ast.Pow: [ast.Mult],
}
COMPARISON_SWAPS = {ast.Gt: ast.Lt, ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq}
FUNCTION_SWAPS = {"sum": "mean", "mean": "sum", "maximum": "minimum", "square": "abs", "log": "log10"}
# Kinds that are not a small edit of one expression.
OTHER_KINDS = (
    "dropped statement",
    "reordered",
    "subexpression",
    "two bugs",
    "alias",
    "loop range",
    "indentation",
)
OCTAVE_EDITS = {
    "operator": [
        (r" \+ ", " - "),
        (" - ", " + "),
        (r"\.\*", "*"),
        (r" \* ", " .* "),
        (" / ", " * "),
        (r"\.\^", "^"),
    ],
    "constant": [(r"\b2\b", "1"), (r"\b1\b", "2"), (r"\b0\b", "1")],
    "transpose": [(r"(?<=[\w)])'", "")],
    "sign": [(r"(?<=[( ])-(?=[\w(])", "")],
    "operand": [
        (r" / m\b", ""),
        (r"\(1 / m\) \* ", ""),
        (r"\(1 - (\w+)\)", r"\1"),
        (r" \.\* \w+\(\w+\)", ""),
    ],
    "name": [
        (r"(?<=[A-Za-z])1\b", "2"),
        (r"(?<=[A-Za-z])2\b", "1"),
        (r"(?<=[a-z])3\b", "2"),
        (r"\bz(\d)", r"a\1"),
    ],
    "function": [(r"\bsum\(", "mean("), ("sigmoidGradient", "sigmoid")],
    "loop range": [(r"= 1:m", "= 2:m"), (r"= 1:m", "= 1:m - 1")],
    "subexpression": [
        (r"\blog\((\w+)\)", r"log(sigmoid(\1))"),
        (r"\(1 - (\w+)\)", r"(1 - \1 .* \1)"),
        (r"sigmoidGradient\((\w+)\)", r"(\1 .* (1 - \1))"),
        (r"= (\w+) - (\w+);", r"= (\1 - \2) .* abs(\1 - \2);"),
    ],
}


@dataclass(frozen=True)
class Mutation:
    """`replacements` maps line numbers to their new text. A finding on one of `lines` locates the fault."""

    kind: str
    replacements: dict
    lines: frozenset

    def apply_to(self, source):
        return "\n".join(
            self.replacements.get(number, line) for number, line in enumerate(source.split("\n"), 1)
        )


def list_expression_edits(node, variable_names, expressions):
    """Yield (kind, replacement source) for `node`."""
    text = ast.unparse(node)
    match node:
        case ast.BinOp(left, operator, right):
            for replacement in OPERATOR_SWAPS.get(type(operator), []):
                yield "operator", f"({ast.unparse(ast.BinOp(left, replacement(), right))})"
            yield "operand", f"({ast.unparse(left)})"
            yield "operand", f"({ast.unparse(right)})"
            if isinstance(operator, ast.Sub | ast.Div):
                yield "sign", f"({ast.unparse(ast.BinOp(right, operator, left))})"
        case ast.UnaryOp(ast.USub(), operand):
            yield "sign", f"({ast.unparse(operand)})"
        case ast.Compare(left, [operator], comparators) if type(operator) in COMPARISON_SWAPS:
            yield (
                "operator",
                ast.unparse(ast.Compare(left, [COMPARISON_SWAPS[type(operator)]()], comparators)),
            )
        case ast.Constant(bool() as value):
            yield "constant", str(not value)
        case ast.Constant(int() | float() as value):
            yield from (("constant", str(other)) for other in (0, 1, 2) if other != value)
        case ast.Attribute(value, "T"):
            yield "transpose", f"({ast.unparse(value)})"
        case ast.Attribute(value, name) if name in FUNCTION_SWAPS:
            yield "function", ast.unparse(ast.Attribute(value, FUNCTION_SWAPS[name]))
        case ast.Name(name, ast.Load()) if name in variable_names:
            for other in sorted(variable_names - {name}):
                if other[:-1] == name[:-1] or other[1:] == name[1:]:
                    yield "name", other
        case ast.Call(ast.Name("range"), arguments):
            bounds = [ast.unparse(argument) for argument in arguments]
            start, stop, *step = bounds if len(bounds) > 1 else ["0", *bounds]
            yield "loop range", f"range({', '.join([f'{start} + 1', stop, *step])})"
            yield "loop range", f"range({', '.join([start, f'{stop} - 1', *step])})"
        case ast.Call(ast.Attribute(value, "copy"), []):
            yield "alias", ast.unparse(value)
    if isinstance(node, ast.Call) and node.keywords:
        yield "argument", ast.unparse(ast.Call(node.func, node.args, node.keywords[1:]))
    if isinstance(node, ast.BinOp | ast.Call):
        yield from (("subexpression", f"({other})") for other in expressions if other not in text)
        yield from (("subexpression", f"np.{name}({text})") for name in ("abs", "tanh", "sign"))


def remove_redundant_parentheses(prefix, replacement, suffix):
    line = prefix + replacement + suffix
    if replacement.startswith("(") and replacement.endswith(")"):
        shorter = prefix + replacement[1:-1] + suffix
        try:
            if ast.dump(ast.parse(shorter.strip())) == ast.dump(ast.parse(line.strip())):
                return shorter
        except SyntaxError:  # the line is part of a longer statement
            pass
    return line


def list_statement_mutations(block, parent, lines):
    """Yield the mutations of whole statements in `block`, the body of `parent`."""
    for index, node in enumerate(block):
        number = node.lineno
        if node.end_lineno != number or not isinstance(node, ast.Assign | ast.AugAssign | ast.Expr):
            continue
        indentation, text = lines[number - 1][: node.col_offset], lines[number - 1].strip()
        neighbors = frozenset(other.lineno for other in block[max(index - 1, 0) : index + 2])
        if len(block) > 1:
            yield Mutation("dropped statement", {number: ""}, neighbors)
        for earlier in block[max(index - 2, 0) : index]:
            if earlier.lineno == earlier.end_lineno:
                swapped = {number: lines[earlier.lineno - 1], earlier.lineno: lines[number - 1]}
                yield Mutation("reordered", swapped, frozenset(range(earlier.lineno, number + 1)))
        edits = []
        if index and isinstance(block[index - 1], ast.For):
            edits.append(("indentation", indentation + "    " + text))
        if index and node is block[-1] and isinstance(parent, ast.For) and parent.col_offset:
            edits.append(("indentation", indentation[4:] + text))
        match node:
            case ast.AugAssign(target, operator, value):
                edits.append(("operator", f"{indentation}{ast.unparse(target)} = {ast.unparse(value)}"))
                for replacement in OPERATOR_SWAPS.get(type(operator), [])[:1]:
                    edits.append(
                        ("operator", indentation + ast.unparse(ast.AugAssign(target, replacement(), value)))
                    )
            case ast.Assign([ast.Name(name) as target], ast.BinOp(ast.Name(other), operator, value)):
                update = ast.unparse(ast.AugAssign(target, operator, value))
                edits.append(("alias", f"{indentation}{name} = {other}; {update}"))
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.BinOp | ast.Call) and "#" not in text:
            edits += [("factor", f"{indentation}{text} {factor}") for factor in ("* 2", "/ 2")]
        yield from (Mutation(kind, {number: line}, frozenset([number])) for kind, line in edits)


def list_python_mutations(source):
    lines, tree = source.split("\n"), ast.parse(source)
    scopes = [
        node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) and node.name != "__init__"
    ]
    for scope in scopes + [node for node in tree.body if isinstance(node, ast.For)]:
        nodes = [node for statement in scope.body for node in ast.walk(statement)]
        names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        names |= {node.arg for node in ast.walk(scope) if isinstance(node, ast.arg)}
        expressions = sorted(
            {ast.unparse(node) for node in nodes if isinstance(node, ast.BinOp)},
            key=lambda text: (len(text), text),
        )[:6]
        for node in [scope, *nodes]:
            if isinstance(node, ast.FunctionDef | ast.For | ast.If):
                yield from list_statement_mutations(node.body, node, lines)
            elif isinstance(node, ast.expr) and node.lineno == node.end_lineno:
                line = lines[node.lineno - 1]
                for kind, text in list_expression_edits(node, names, expressions):
                    edited = remove_redundant_parentheses(
                        line[: node.col_offset], text, line[node.end_col_offset :]
                    )
                    yield Mutation(kind, {node.lineno: edited}, frozenset([node.lineno]))


def list_octave_mutations(source):
    lines = source.split("\n")
    last_number = lines.index("end") if not source.startswith("function") else len(lines)
    for number, line in enumerate(lines[:last_number], 1):
        if not re.search(r"=|\.\^", line) or line.startswith("function"):
            continue
        code = re.split("[%#]", line)[0]
        for kind, edits in OCTAVE_EDITS.items():
            for pattern, replacement in edits:
                for match in re.finditer(pattern, code):
                    edited = line[: match.start()] + match.expand(replacement) + line[match.end() :]
                    yield Mutation(kind, {number: edited}, frozenset([number]))
        previous = lines[number - 2]
        if code.rstrip().endswith(";") and "..." not in previous:
            yield Mutation("dropped statement", {number: ""}, frozenset(range(number - 1, number + 2)))
            if previous.endswith(";"):
                yield Mutation(
                    "reordered", {number: previous, number - 1: line}, frozenset([number - 1, number])
                )


def combine_mutations(first, second):
    return Mutation("two bugs", first.replacements | second.replacements, first.lines | second.lines)
