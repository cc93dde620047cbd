"""Small edits of an Octave statement, the candidates for its corrected version."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from nnviz.code_check.edits import Cause
from nnviz.code_check.octave.syntax import OPENING_BRACKETS, Statement, Token
from nnviz.i18n import _

_OPERATOR_SWAPS = {
    "+": ("-",),
    "-": ("+",),
    "*": (".*", "/"),
    ".*": ("*", "./"),
    "/": ("*", "./"),
    "./": (".*",),
    "^": (".^",),
    ".^": (".*",),
    "+=": ("=", "-="),
    "-=": ("+=",),
    "=": ("+=",),
}
_FUNCTION_SWAPS = {
    "sum": ("mean",),
    "mean": ("sum",),
    "ones": ("zeros",),
    "zeros": ("ones",),
    "log10": ("log",),
    "log2": ("log",),
    "sigmoid": ("sigmoidGradient",),
    "sigmoidGradient": ("sigmoid",),
}
_BINARY_OPERATORS = ("+", "-", "*", ".*", "/", "./", "^", ".^")


class Edit(NamedTuple):
    """Replaces `text[start:end]` of the file. Edits with a lower `cost` are more likely to be the fix."""

    cost: int
    start: int
    end: int
    replacement: str


def _find_closing_index(tokens: Sequence[Token], index: int) -> int:
    depth = tokens[index].depth
    return next((k for k in range(index + 1, len(tokens)) if tokens[k].depth == depth), len(tokens) - 1)


def _list_operands(tokens: Sequence[Token], first_index: int) -> dict[int, int]:
    """Map the first token index of each name, number or bracket to its last, with indices and transposes."""
    operands = {}
    for first in range(first_index, len(tokens)):
        token, previous = tokens[first], tokens[first - 1]
        is_bracket = token.text in OPENING_BRACKETS
        is_index = (
            is_bracket and (previous.kind == "name" or previous.text == ")") and previous.end == token.start
        )
        if token.text == "end" or is_index or not (is_bracket or token.kind in ("name", "number")):
            continue
        last = _find_closing_index(tokens, first) if is_bracket else first
        while last + 1 < len(tokens) and tokens[last + 1].start == tokens[last].end:
            if tokens[last + 1].text == "(":
                last = _find_closing_index(tokens, last + 1)
            elif tokens[last + 1].kind == "transpose":
                last += 1
            else:
                break
        operands[first] = last
    return operands


def _list_token_edits(statement: Statement, variables: Sequence[str]) -> Iterator[Edit]:
    tokens = statement.tokens
    for index, token in enumerate(tokens):
        replacements = [(1, text) for text in (_OPERATOR_SWAPS | _FUNCTION_SWAPS).get(token.text, ())]
        if token.kind == "transpose" or token.text == "-":
            replacements.append((1, ""))
        elif token.text.isdecimal():
            value = int(token.text)
            replacements += [(1, str(other)) for other in (value + 1, value - 1, 0, 1, 2) if other >= 0]
        elif token.text == ":" and tokens[index - 1].text in ("(", ","):
            replacements += [(1, "2:end"), (2, "1")]
        elif token.text in variables and index:
            replacements += [
                (2 if SequenceMatcher(None, token.text, name).ratio() >= 0.5 else 4, name)
                for name in variables
            ]
        if token.text in _BINARY_OPERATORS:
            replacements += [(3, operator) for operator in _BINARY_OPERATORS[:5]]
        if [item.text for item in tokens[index : index + 3]] == ["2", ":", "end"]:
            yield Edit(1, token.start, tokens[index + 2].end, ":")
        yield from (Edit(cost, token.start, token.end, text) for cost, text in replacements)


def _list_operand_edits(
    text: str, tokens: Sequence[Token], first: int, operands: dict[int, int], count_name: str
) -> Iterator[Edit]:
    last = operands[first]
    start, end = tokens[first].start, tokens[last].end
    operand = text[start:end]
    if tokens[first - 1].text in _BINARY_OPERATORS:
        yield Edit(2, tokens[first - 2].end, end, "")
    if last + 2 < len(tokens) and tokens[last + 1].text in _BINARY_OPERATORS:
        yield Edit(2, start, tokens[last + 2].start, "")
        if last + 2 in operands:
            other_start, other_end = tokens[last + 2].start, tokens[operands[last + 2]].end
            yield Edit(2, start, other_end, text[other_start:other_end] + text[end:other_start] + operand)
    if tokens[first].kind == "number":
        return
    if last > first + 1 and tokens[first + 1].text == "(" and tokens[last].text == ")":  # a call or an index
        yield Edit(3, start, end, tokens[first].text)
        yield Edit(3, start, end, text[tokens[first + 1].end : tokens[last].start])
    for cost, template in (
        *((2, template) for template in ("#'", "-#", "#(:, 2:end)", "#(2:end)")),
        *((3, template) for template in ("(1 - #)", f"# / {count_name}", "# / 2", "2 * #", "# .^ 2")),
        *((4, template) for template in ("sigmoid(#)", "sum(#)", "log(#)", "# .* (1 - #)")),
        *((4, template) for template in ("[0; #(2:end)]", "[zeros(size(#, 1), 1), #(:, 2:end)]")),
    ):
        yield Edit(cost, start, end, template.replace("#", operand))


def _list_value_edits(
    text: str, tokens: Sequence[Token], variables: Sequence[str], count_name: str
) -> Iterator[Edit]:
    """Yield the edits that multiply the whole right-hand side, which consists of `tokens`."""
    start, end = tokens[0].start, tokens[-1].end
    is_sum = any(token.depth == 0 and token.text in ("+", "-") for token in tokens[1:])
    value = f"({text[start:end]})" if is_sum else text[start:end]
    yield Edit(2, start, end, f"-{value}")
    for factor in (f"/ {count_name}", f"* {count_name}", "/ 2", "* 2"):
        yield Edit(0, start, end, f"{value} {factor}")
    for name in variables:
        for factor in ("sigmoidGradient(#)", "# .* (1 - #)", "(1 - # .^ 2)"):
            yield Edit(5, start, end, f"{value} .* {factor.replace('#', name)}")


def list_edits(text: str, statement: Statement, variables: Sequence[str]) -> list[Edit]:
    """Return the edits of `statement` in the file `text` that stay within one line, most likely first.

    `variables` are the names that are defined before the statement.
    """
    tokens, value_index = statement.tokens, (statement.assignment_index or 0) + 1
    count_name = "m" if "m" in variables else "size(X, 1)"
    edits = list(_list_token_edits(statement, variables))
    operands = _list_operands(tokens, value_index)
    for first in operands:
        edits += _list_operand_edits(text, tokens, first, operands, count_name)
    if statement.targets and tokens[value_index:]:
        edits += _list_value_edits(text, tokens[value_index:], variables, count_name)
    unique_edits = {edit[1:]: edit for edit in sorted(edits, reverse=True)}.values()
    return sorted(
        edit
        for edit in unique_edits
        if edit.replacement != text[edit.start : edit.end] and "\n" not in text[edit.start : edit.end]
    )


def describe_edit(text: str, edit: Edit) -> str:
    """Say what is wrong with the part of the file `text` that `edit` replaces."""
    old, new = text[edit.start : edit.end].strip(), edit.replacement
    causes = (
        (old == "'" or new == f"{old}'", Cause.TRANSPOSE),
        (old in ("+", "-") or new in (f"-{old}", f"-({old})"), Cause.SIGN),
        (not new, Cause.EXTRA),
        ({old, new} == {"*", ".*"}, Cause.PRODUCT),
        (old in _OPERATOR_SWAPS, Cause.OPERATOR),
        (old.isdecimal(), Cause.CONSTANT),
        (old in _FUNCTION_SWAPS, Cause.FUNCTION),
        (old.isidentifier() and new.isidentifier(), Cause.VARIABLE),
        (old in (":", "2:end") or new.count("2:end") > old.count("2:end"), Cause.INDEX),
        (edit.cost == 5, Cause.DERIVATIVE),
        (old in new and re.search(r" [*/] ", new.replace(old, "")), Cause.FACTOR),
    )
    cause = next((cause for is_match, cause in causes if is_match), None)
    if not re.search(r"\w", old):  # show an operator with its neighbors
        before, after = text[: edit.start].rpartition("\n")[2], text[edit.end :].partition("\n")[0]
        old = "".join(
            [*re.findall(r"[\w']*\)?\s*$", before)[:1], old, *re.findall(r"^\s*\w*", after)]
        ).strip()
    return _(cause).format(code=old) if cause else ""
