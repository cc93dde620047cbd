"""One student's problem: its given values and its questions.

Values are in the layout of the notation that was active when the variant was built. A scalar has 0
dimensions, a vector 1 and a matrix 2.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.objective import ignore_float_errors
from nnviz.notation.symbols import Expression
from nnviz.project.project import Project
from nnviz.steps.step import Line, Step

ROUNDING_ERROR = 0.0005  # of a number that is rounded to three decimals
_MIN_TOLERANCE, _DIFFERENCE_STEP = 1e-9, 1e-6

type Givens = dict[str, Any]  # JSON values that determine a variant
type Values = Mapping[str, Array]  # by question name
type Formula = Callable[[Values], Array]


class WrongAnswer(NamedTuple):
    mistake_id: str  # see `exercises.mistakes.describe_mistake`
    value: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Question:
    """One step of a problem.

    name            the variable name in an answer file
    prompt          what to compute, as a translated phrase
    dependencies    the names of the earlier questions that `compute` and `mistakes` read
    compute         the step's formula, for follow-through marking; None if it has no dependencies
    mistakes        the formula with each classic mistake, by mistake ID
    rounding_count  the worst error of this step alone, in multiples of ROUNDING_ERROR; 0 for integers
    find_fault      if set, many answers are right and `expected` is one: returns why one is wrong, or ""
    bias_entry      what an extra first entry may be: "one" for a bias unit, "any" for its error
    is_shape        whether the answer is a list of dimensions, such as 25×401
    """

    name: str
    symbol: Expression
    prompt: str
    hint: str
    expected: Array
    build_steps: Callable[[], Sequence[Step]]  # the worked solution
    dependencies: tuple[str, ...] = ()
    compute: Formula | None = None
    mistakes: Mapping[str, Formula] = field(default_factory=dict)
    rounding_count: float = 2
    find_fault: Callable[[Array], str] | None = None
    aliases: tuple[str, ...] = ()
    bias_entry: Literal["one", "any"] | None = None
    is_shape: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.expected.shape

    @property
    def rounding_error(self) -> float:
        return max(self.rounding_count * ROUNDING_ERROR, _MIN_TOLERANCE)

    @ignore_float_errors
    def compute_jacobian(self, values: Values, name: str) -> Array:
        """Return ∂(this answer)/∂(the answer `name`) at `values`, with both flattened.

        An entry of exactly 0 has no rounding error and may be at ReLU's kink, so its column stays 0.
        """
        assert self.compute
        result, jacobian = self.compute(values), np.zeros((self.expected.size, values[name].size))
        for index in np.flatnonzero(values[name]):
            perturbed = np.array(values[name], float)
            perturbed.flat[index] += _DIFFERENCE_STEP
            difference: Array = self.compute({**values, name: perturbed}) - result
            jacobian[:, index] = difference.ravel() / _DIFFERENCE_STEP
        return jacobian


@dataclass(frozen=True, eq=False, kw_only=True)
class Variant:
    """`statement`, `given_lines`, the diagram, and each question's name, symbol and prompt are for students.

    given_lines    formula lines like those of a `Step`: the given numbers, then the definitions
    build_project  returns the network to draw, with the examples as its data; None if there is no diagram
    has_weights    whether the project's weights are given values, and so may be drawn
    """

    type_id: str
    givens: Givens
    statement: str
    given_lines: Sequence[Line]
    questions: Sequence[Question]
    build_project: Callable[[], Project] | None = None
    has_weights: bool = True

    @cached_property
    def project(self) -> Project | None:
        return self.build_project() if self.build_project else None

    @cached_property
    def expected_values(self) -> Values:
        return {question.name: question.expected for question in self.questions}

    @cached_property
    def tolerances(self) -> Mapping[str, float]:
        """The largest error of any entry of each answer, if every intermediate has three decimals."""
        source_count, start = sum(question.expected.size for question in self.questions), 0
        # To first order, the change of each entry (row) by the rounding of each entry (column).
        effects: dict[str, Array] = {}
        for question in self.questions:
            effect = question.rounding_error * np.eye(question.expected.size, source_count, start)
            for name in question.dependencies if question.rounding_count else ():
                effect += question.compute_jacobian(self.expected_values, name) @ effects[name]
            effects[question.name], start = effect, start + question.expected.size
        return {name: float(np.linalg.norm(effect, np.inf)) for name, effect in effects.items()}

    @ignore_float_errors
    def list_wrong_answers(self, question: Question) -> list[WrongAnswer]:
        """Return the result of each classic mistake in `question`, after correct earlier steps."""
        return [
            WrongAnswer(mistake_id, np.asarray(formula(self.expected_values)))
            for mistake_id, formula in question.mistakes.items()
        ]
