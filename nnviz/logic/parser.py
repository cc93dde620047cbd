"""Parse Boolean expressions into truth tables."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import MAX_GATE_INPUTS, Dataset, enumerate_bit_rows
from nnviz.datasets.preprocessing import Column, Preprocessor, format_subscript
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.logic.synthesis import synthesize_network
from nnviz.project.project import Project

if TYPE_CHECKING:
    from lark import Lark, Token, Tree

__all__ = ["ExpressionError", "build_gate_project", "parse_expression", "synthesize_network"]

MAX_EXPRESSION_LENGTH = 40_000  # fits all 256 minterms of eight inputs, with keyword operators
MAX_NAME_LENGTH = 40
MAX_OUTPUTS = 32
MAX_TITLE_LENGTH = 60

# Chinese has no spaces, so its operators cannot be part of a name.
_NAME_CHARACTER = r"(?![与且或非]|[异同]或)\w"
_GRAMMAR = rf"""
start: output ("," output)*
output: [NAME "="] either
?either: parity | either _OR parity -> or | either _NOR parity -> nor
?parity: both | parity _XOR both -> xor | parity _XNOR both -> xnor
?both: atom | both _AND atom -> and | both _NAND atom -> nand
?atom: NAME -> name | _ONE -> one | _ZERO -> zero | _NOT atom -> not | "(" either ")" | "[" either "]"

_OR.2: /or(?!{_NAME_CHARACTER})|\|\|?|[∨+或]/i
_NOR.2: /nor(?!{_NAME_CHARACTER})|[⊽↓]/i
_XOR.2: /xor(?!{_NAME_CHARACTER})|[⊕⊻^]|异或/i
_XNOR.2: /xnor(?!{_NAME_CHARACTER})|[⊙↔≡]|同或/i
_AND.2: /and(?!{_NAME_CHARACTER})|&&?|[∧*·与且]/i
_NAND.2: /nand(?!{_NAME_CHARACTER})|[⊼↑]/i
_NOT.2: /not(?!{_NAME_CHARACTER})|[!~¬非]/i
_ONE.2: /(1|true)(?!{_NAME_CHARACTER})/i
_ZERO.2: /(0|false)(?!{_NAME_CHARACTER})/i
NAME: /(?!\d)({_NAME_CHARACTER})+/
%ignore /\s+/
"""
_OPERATORS: dict[str, Callable[..., Any]] = {
    "or": np.logical_or,
    "nor": lambda a, b: ~(a | b),
    "xor": np.not_equal,
    "xnor": np.equal,
    "and": np.logical_and,
    "nand": lambda a, b: ~(a & b),
    "not": np.logical_not,
    "one": lambda: np.True_,
    "zero": lambda: np.False_,
}
# Maps full-width characters to half-width ones, one to one, so that error positions are preserved.
_HALF_WIDTH_TABLE = {0xFEE0 + code: code for code in range(0x21, 0x7F)} | str.maketrans("、【】￢", ",[]¬")


class ExpressionError(InputError):
    """An invalid expression. `position` is the 0-based index of the offending character."""

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position


def parse_expression(text: str) -> Dataset:
    """Return the truth table of expressions such as `sum = a XOR b, carry = a & b`.

    Precedence, highest first: NOT; AND and NAND; XOR and XNOR; OR and NOR. Binary operators are
    left-associative. A named output can be used in later outputs.
    """
    outputs = _parse_tree(text).children
    if len(outputs) > MAX_OUTPUTS:
        raise ExpressionError(
            _("There are {count} outputs, and nnviz takes up to {limit}. Use fewer.").format(
                count=len(outputs), limit=MAX_OUTPUTS
            )
        )
    inputs = _collect_input_names(text, outputs)
    X = enumerate_bit_rows(len(inputs))
    columns_by_name = {_normalize_name(name): column > 0 for name, column in zip(inputs, X.T)}
    Y = np.empty((len(X), len(outputs)))
    for k, output in enumerate(outputs):
        name, body = output.children
        Y[:, k] = column = _evaluate_tree(body, columns_by_name)
        if name:
            columns_by_name[_normalize_name(name)] = column
    letter = "f" if any(re.fullmatch(r"y\d*", name) for name in columns_by_name) else "y"
    names = [
        str(output.children[0] or (format_subscript(letter, k) if len(outputs) > 1 else letter))
        for k, output in enumerate(outputs, 1)
    ]
    preprocessor = Preprocessor(tuple(map(Column, inputs)))
    return replace(Dataset.from_arrays(X, Y), preprocessor=preprocessor, outputs=tuple(map(Column, names)))


def build_gate_project(text: str) -> Project:
    """Return a project with the truth table of `text` and a network that computes it."""
    data, title = parse_expression(text), " ".join(text.split())
    if len(title) > MAX_TITLE_LENGTH:
        title = title[: MAX_TITLE_LENGTH - 1] + "…"
    return Project(synthesize_network(data), data, title=title)


@cache
def _get_parser() -> Lark:
    from lark import Lark

    # The contextual lexer would tokenize AND as a name wherever no operator is valid.
    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def _parse_tree(text: str) -> Any:
    from lark import UnexpectedCharacters, UnexpectedToken

    if not text.strip():
        raise ExpressionError(_("The expression is empty. Type one such as (a AND b) OR NOT c."))
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise ExpressionError(
            _("The expression is longer than {limit:,} characters: it has {length:,}. Shorten it.").format(
                limit=MAX_EXPRESSION_LENGTH, length=len(text)
            ),
            MAX_EXPRESSION_LENGTH,
        )
    try:
        return _get_parser().parse(text.translate(_HALF_WIDTH_TABLE))
    except UnexpectedCharacters as error:
        message = _("“{found}” is not understood. Use names, 0, 1, brackets, and AND, OR, NOT or XOR.")
        raise _create_error(
            text, error.pos_in_stream or 0, message.format(found=_escape_unprintable(error.char))
        ) from None
    except UnexpectedToken as error:
        token = error.token
        position = len(text.rstrip()) if token.type == "$END" else token.start_pos
        raise _create_error(
            text, position, _describe_unexpected_token(token, error.accepts or error.expected)
        ) from None


def _describe_unexpected_token(token: Token, expected: set[str]) -> str:
    if "NAME" in expected:
        return _("An input is missing. Put a name, 0, 1 or an opening bracket there.")
    if token.type in ("NAME", "_ONE", "_ZERO", "_NOT", "LPAR", "LSQB"):
        return _("An operator is missing. Put AND, OR or XOR there, or a comma to start another output.")
    if token.type == "EQUAL":
        return _("“=” only names an output, as in y = a AND b. To compare two values, use XNOR.")
    if "COMMA" in expected:
        return _("This bracket closes nothing. Remove it, or open one before it.")
    return _("A bracket is still open. Close it there.")


def _create_error(text: str, position: int, message: str) -> ExpressionError:
    """Create an error that marks `position` inline, because a caret line would need a monospace font."""
    start, end = max(position - 30, 0), position + 30
    excerpt = "…" * (start > 0) + f"{text[start:position]}▶{text[position:end]}" + "…" * (end < len(text))
    location = _("At character {number}: {excerpt}").format(
        number=position + 1, excerpt=_escape_unprintable(excerpt)
    )
    return ExpressionError(f"{message}\n{location}", position)


def _escape_unprintable(text: str) -> str:
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in text)


def _normalize_name(name: str) -> str:
    """Apply NFKC normalization, so that x₁ and x1 name the same input."""
    return unicodedata.normalize("NFKC", name)


def _get_natural_sort_key(name: str) -> tuple[list[Any], str]:
    """Return a sort key that orders x2 before x10."""
    parts = re.split(r"(\d+)", _normalize_name(name).casefold())
    return [int(part) if k % 2 else part for k, part in enumerate(parts)], name


def _collect_input_names(text: str, outputs: list[Any]) -> list[str]:
    """Return the input names in natural order, each with the spelling of its first occurrence."""
    inputs: dict[str, str] = {}
    output_names: set[str] = set()
    for output in outputs:
        name, body = output.children
        name_tokens = [node.children[0] for node in body.find_data("name")]
        for token in sorted(name_tokens, key=lambda token: token.start_pos):
            if _validate_name(text, token) not in output_names:
                inputs.setdefault(_normalize_name(token), str(token))
            if len(inputs) > MAX_GATE_INPUTS:
                message = _("A truth table takes up to {limit} inputs, and this is one more. Use fewer.")
                raise _create_error(text, token.start_pos, message.format(limit=MAX_GATE_INPUTS))
        if name:
            _define_output(text, name, output_names, inputs)
    if not inputs:
        raise ExpressionError(_("The expression has no input. Use at least one name, as in NOT a."))
    return sorted(inputs.values(), key=_get_natural_sort_key)


def _define_output(text: str, name: Any, output_names: set[str], inputs: dict[str, str]) -> None:
    key = _validate_name(text, name)
    if key in output_names or key in inputs:
        message = _("The name “{name}” is already in use. Give this output another.").format(name=name)
        raise _create_error(text, name.start_pos, message)
    output_names.add(key)


def _validate_name(text: str, name: Any) -> str:
    if len(name) > MAX_NAME_LENGTH:
        message = _("This name is longer than {limit} characters. Shorten it.").format(limit=MAX_NAME_LENGTH)
        raise _create_error(text, name.start_pos, message)
    return _normalize_name(name)


def _evaluate_tree(body: Tree[Any], columns_by_name: dict[str, Array]) -> Array:
    """Evaluate `body` bottom-up without recursion, so that nesting depth is unlimited."""
    values: dict[int, Array] = {}
    for node in body.iter_subtrees():
        if node.data == "name":
            values[id(node)] = columns_by_name[_normalize_name(str(node.children[0]))]
        else:
            values[id(node)] = _OPERATORS[node.data](*(values.pop(id(child)) for child in node.children))
    return values[id(body)]
