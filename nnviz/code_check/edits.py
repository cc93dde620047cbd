"""One edit of a syntax tree, and its cause."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from nnviz.i18n import N_


class Cause(StrEnum):
    """Why the original is wrong, without giving away the correction. {code} is the part concerned."""

    EXTRA = N_("`{code}` does not belong there.")
    SIGN = N_("The sign of `{code}` is wrong.")
    OPERATOR = N_("`{code}` has the wrong operator.")
    PRODUCT = N_("`{code}` confuses the matrix product with the elementwise product.")
    ORDER = N_("The operands of `{code}` are in the wrong order.")
    GROUPING = N_("`{code}` is grouped wrongly. Check the parentheses.")
    TRANSPOSE = N_("`{code}` has the wrong orientation.")
    CONSTANT = N_("The constant `{code}` is wrong.")
    FUNCTION = N_("`{code}` calls the wrong function.")
    ARGUMENT = N_("`{code}` needs other arguments. Check the axis, keepdims and the order.")
    VARIABLE = N_("`{code}` is the wrong variable there.")
    INDEX = N_("`{code}` selects the wrong entries.")
    FACTOR = N_("`{code}` is off by a factor.")
    DERIVATIVE = N_("`{code}` lacks the derivative of the activation function.")
    SLOPE = N_("`{code}` is not the derivative of the activation function.")
    TERM = N_("`{code}` lacks a term.")
    ALIAS = N_("`{code}` is changed in place later, so it needs a copy.")
    EARLY = N_("This statement changes a value that a later line still needs. Move it below line {code}.")
    STALE = N_("This statement reads a value before it is computed. Move it below line {code}.")
    LATE = N_("This statement runs after its result is needed. Move it above line {code}.")
    INSIDE_LOOP = N_("This statement must run once, after the loop of line {code}. Check its indentation.")
    OUTSIDE_LOOP = N_(
        "This statement must run in each pass of the loop of line {code}. Check its indentation."
    )


def get_pattern(node: ast.AST) -> str:
    """Return the text of `node` without layer numbers. The two terms of the cross-entropy count as equal."""
    return re.sub(r"(?<=[A-Za-z])\d|(?<![\w.])1 - |[()]", "", ast.unparse(node))


@dataclass(frozen=True, eq=False)
class Edit:
    """Replace `node` with `replacement`. `subject` is the code that `cause` names."""

    node: ast.AST
    replacement: ast.AST
    cause: Cause
    subject: ast.AST | str
    is_insertion: bool = False  # it adds code around `node`

    @property
    def cost(self) -> float:
        """Code can be added or removed in many places to cancel a mistake, but a substitution is specific."""
        if self.is_insertion:
            return 2 if self.cause is Cause.FUNCTION else 1
        if self.cause is Cause.EXTRA:
            return 0.7
        return 0.3 if self.cause is Cause.SLOPE or self.node is self.replacement else 0

    @cached_property
    def pattern(self) -> str:
        return get_pattern(self.replacement)


@dataclass(frozen=True)
class Scope:
    """Expressions that an edit may insert. `shapes` maps the text of each numeric variable to its shape."""

    shapes: dict[str, tuple[int, ...]]
    counts: Sequence[str]  # expressions for m
    lambdas: Sequence[str]
    settings: Sequence[str]  # other numbers that may be a factor, such as a stride
    functions: Sequence[str]  # the code's own functions of one argument
    strings: Sequence[str]
    callees: Sequence[str]  # all functions of the module
    keywords: Sequence[ast.keyword]  # the keyword arguments in the function
