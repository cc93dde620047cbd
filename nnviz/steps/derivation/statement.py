"""One statement of the vectorized passes."""

from collections.abc import Sequence
from typing import NamedTuple

from nnviz.nn.step_kinds import Phase
from nnviz.notation.symbols import Expression, join_expressions
from nnviz.steps.step import FormulaItem, Matrix, Value, get_item_expression


class Statement(NamedTuple):
    """The assignment of `result` to `variable`. `operands` is the right-hand side."""

    phase: Phase
    variable: str
    result: Matrix | Value
    operands: Sequence[FormulaItem]
    numpy_code: str
    octave_code: str
    explanation: str

    @property
    def formula(self) -> Expression:
        return join_expressions(self.result.name, " = ", *map(get_item_expression, self.operands))

    def get_code(self, language: str) -> str:
        return {"numpy": self.numpy_code, "octave": self.octave_code}[language]
