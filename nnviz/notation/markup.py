r"""A small markup for formulas: its parser, and its conversion to plain text.

The markup is Unicode with three things from TeX: `_{…}`, `^{…}` and `\frac{…}{…}`. A letter by itself is a
variable, and a run of letters is a word, so a product needs a space: `Θ^{(1)} a^{(1)}`, `ln h`.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple


class Atom(NamedTuple):
    text: str
    subscript: Nodes = ()
    superscript: Nodes = ()


class Fraction(NamedTuple):
    numerator: Nodes
    denominator: Nodes


Nodes = tuple[Atom | Fraction, ...]
_TOKEN_PATTERN = re.compile(r"\\frac\{|[_^]\{|[A-Za-z]+|[\d.]+|.", re.DOTALL)


@lru_cache(maxsize=2048)
def parse_markup(markup: str) -> Nodes:
    return _parse_group(iter(_TOKEN_PATTERN.findall(markup)))


def _parse_group(tokens: Iterator[str]) -> Nodes:
    nodes: list[Atom | Fraction] = []
    for token in tokens:
        if token == "}":
            break
        if token == r"\frac{":
            numerator, _brace = _parse_group(tokens), next(tokens)
            nodes.append(Fraction(numerator, _parse_group(tokens)))
        elif token in ("_{", "^{"):
            base, script = nodes.pop(), _parse_group(tokens)
            assert isinstance(base, Atom)
            nodes.append(
                base._replace(subscript=script) if token == "_{" else base._replace(superscript=script)
            )
        else:
            nodes.append(Atom(token))
    return tuple(nodes)


SUBSCRIPTS = dict(zip("0123456789,…+−=()ijkltx", "₀₁₂₃₄₅₆₇₈₉,…₊₋₌₍₎ᵢⱼₖₗₜₓ"))
SUPERSCRIPTS = dict(zip("0123456789+−()lLTzimt", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ˡᴸᵀᶻⁱᵐᵗ"))


@lru_cache(maxsize=2048)
def to_plain_text(markup: str) -> str:
    def format_script(nodes: Nodes, table: dict[str, str], marker: str) -> str:
        script_text = format_nodes(nodes)
        if all(character in table for character in script_text):
            return "".join(table[character] for character in script_text)
        is_delimited = script_text.isalpha() or re.fullmatch(r"\[[\w+−]+\]", script_text)
        return marker + (script_text if is_delimited else f"({script_text})")

    def format_operand(nodes: Nodes) -> str:
        return f"({format_nodes(nodes)})" if " " in format_nodes(nodes) else format_nodes(nodes)

    def format_node(node: Atom | Fraction, *, is_last: bool) -> str:
        if isinstance(node, Atom):
            return (
                node.text
                + format_script(node.subscript, SUBSCRIPTS, "_")
                + format_script(node.superscript, SUPERSCRIPTS, "^")
            )
        quotient = f"{format_operand(node.numerator)}/{format_operand(node.denominator)}"
        return quotient if is_last else f"({quotient})"

    def format_nodes(nodes: Nodes) -> str:
        return "".join(format_node(node, is_last=k == len(nodes)) for k, node in enumerate(nodes, 1))

    return format_nodes(parse_markup(markup))
