"""Symbols and expressions that are independent of any course's notation."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import batched
from string.templatelib import Template
from typing import NamedTuple


class Quantity(Enum):
    """What a symbol denotes. The comments give the letters of the default notation."""

    WEIGHT = auto()  # Θ
    ACCUMULATOR = auto()  # Δ
    GRADIENT = auto()  # D
    BIAS = auto()  # column 0 of Θ
    BIAS_ACCUMULATOR = auto()  # column 0 of Δ
    BIAS_GRADIENT = auto()  # column 0 of D
    PARAMETERS = auto()  # Θ as the argument of J: the weights and the biases
    WEIGHTED_INPUT = auto()  # z
    ACTIVATION = auto()  # a
    ACTIVATION_GRADIENT = auto()  # ∂cost/∂a
    ERROR = auto()  # δ
    INPUT = auto()  # x
    TARGET = auto()  # y
    OUTPUT = auto()  # h
    HYPOTHESIS = auto()  # h as a function of x
    ACTIVATION_FUNCTION = auto()  # g
    COST = auto()  # J
    EXAMPLE_COST = auto()  # cost
    EXAMPLE_COUNT = auto()  # m
    LEARNING_RATE = auto()  # α
    REGULARIZATION = auto()  # λ


BIAS_QUANTITIES = {
    Quantity.WEIGHT: Quantity.BIAS,
    Quantity.ACCUMULATOR: Quantity.BIAS_ACCUMULATOR,
    Quantity.GRADIENT: Quantity.BIAS_GRADIENT,
}
MATRIX_QUANTITIES = frozenset({*BIAS_QUANTITIES, *BIAS_QUANTITIES.values()})
_PLACEHOLDER_PATTERN = re.compile(
    rf"@({'|'.join(quantity.name.lower() for quantity in Quantity)})(?![a-z_])(?:\[([\w,+−-]+)\])?"
)


class Symbol(NamedTuple):
    """A quantity, or one layer, row or entry of it. A str index is a variable, such as "k" or "l+1".

    The indices are those of `Unit` and `Weight` in every notation, so `Symbol(quantity, *weight)` is valid.
    """

    quantity: Quantity
    layer: int | str | None = None
    row: int | str | None = None
    column: int | str | None = None


# A str is markup, and a Quantity is its symbol without indices. A t-string interpolates expressions and ints.
type Expression = str | Quantity | Symbol | Template


def flatten_expression(expression: Expression | int) -> Iterator[str | Symbol]:
    """Yield the markup fragments and the symbols of `expression`, from left to right."""
    match expression:
        case Template():
            for part in expression:
                yield from flatten_expression(part if isinstance(part, str) else part.value)
        case Quantity():
            yield Symbol(expression)
        case Symbol():
            yield expression
        case _:
            yield str(expression)


def join_expressions(*expressions: Expression) -> Template:
    return sum((t"{expression}" for expression in expressions), t"")


def parse_formula(formula: str) -> Template:
    """Parse markup in which `$weight`, `$learning_rate`, … name members of `Quantity`.

    The registries of `nnviz.nn` store formulas in this syntax, because they cannot import this package.
    """
    parts = re.split(r"\$([a-z]+(?:_[a-z]+)*)", formula)
    return join_expressions(*(Quantity[part.upper()] if k % 2 else part for k, part in enumerate(parts)))


def parse_placeholders(prose: str) -> Iterator[str | Symbol]:
    """Yield the text and the symbols of `prose`, where @cost or @weight[l,j,i] is a `Symbol`.

    An empty index is omitted, so @target[,k] has a row and no layer.
    """
    text, *matches = _PLACEHOLDER_PATTERN.split(prose)
    yield text
    for name, indices, text in batched(matches, 3, strict=True):
        values = (int(i) if i.isdecimal() else i or None for i in (indices or "").split(","))
        yield Symbol(Quantity[name.upper()], *values)
        yield text
