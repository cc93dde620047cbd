"""Design three neurons that compute Boolean functions of two, three and four inputs."""

from functools import partial
from random import Random
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset, enumerate_bit_rows
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.problems.numbers import build_item
from nnviz.exercises.variant import Givens, Question, Variant
from nnviz.i18n import _
from nnviz.logic.gates import GATE_WEIGHT
from nnviz.nn.network import Network
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import Quantity
from nnviz.project.project import Project
from nnviz.steps.step import Line, Step, StepKey

INPUT_COUNT = 4
_ROWS = enumerate_bit_rows(INPUT_COUNT)


class Gate(NamedTuple):
    """A chain in which AND and OR alternate, such as x₂ ∧ (¬x₁ ∨ x₄). One neuron can compute any of them."""

    literals: list[int]  # from the outermost; an input number, negative if that input is negated
    is_conjunction: bool  # whether the outermost operator is AND

    @property
    def operand(self) -> Gate:
        """The chain after the first literal."""
        return Gate(self.literals[1:], not self.is_conjunction)

    def format_markup(self) -> str:
        literal = f"{'¬' * (self.literals[0] < 0)}x_{{{abs(self.literals[0])}}}"
        if len(self.literals) == 1:
            return literal
        operand, operator = self.operand.format_markup(), "∧" if self.is_conjunction else "∨"
        return (
            f"{literal} {operator} ({operand})"
            if len(self.literals) > 2
            else f"{literal} {operator} {operand}"
        )

    def compute_targets(self) -> Array:
        """Return the truth value on each of `_ROWS`."""
        is_true: Array = _ROWS[:, abs(self.literals[0]) - 1] == (self.literals[0] > 0)
        if len(self.literals) == 1:
            return is_true
        operator = np.logical_and if self.is_conjunction else np.logical_or
        return np.asarray(operator(is_true, self.operand.compute_targets()))

    def compute_votes(self) -> tuple[list[int], int]:
        """Return a weight for each literal, and the least sum over the true literals that makes it true."""
        if len(self.literals) == 1:
            return [1], 1
        votes, threshold = self.operand.compute_votes()
        vote = sum(votes) - threshold + 1 if self.is_conjunction else threshold
        return [vote, *votes], threshold + vote * self.is_conjunction

    def compute_weights(self) -> Array:
        """Return one solution, with the bias first."""
        votes, threshold = self.compute_votes()
        weights = np.zeros(1 + INPUT_COUNT)
        weights[np.abs(self.literals)] = np.sign(self.literals) * votes
        weights[0] = 0.5 - threshold - weights[weights < 0].sum()
        return GATE_WEIGHT * weights


def draw_gate_givens(rng: Random, _options: ExerciseOptions) -> Givens:
    gates = []
    for literal_count in (2, 3, 4):
        inputs = rng.sample(range(1, INPUT_COUNT + 1), literal_count)
        inputs[-2:] = sorted(inputs[-2:])  # the innermost operator is commutative
        negated_inputs = rng.sample(inputs, rng.choice((1, 2)))
        literals = [-number if number in negated_inputs else number for number in inputs]
        gates.append({"literals": literals, "outer_operator": rng.choice(("and", "or"))})
    return {"gates": gates}


def build_gate_variant(givens: Givens) -> Variant:
    gates = [Gate(gate["literals"], gate["outer_operator"] == "and") for gate in givens["gates"]]
    g, z = Quantity.ACTIVATION_FUNCTION, Quantity.WEIGHTED_INPUT
    terms = " + ".join(f"w_{{{i}}} x_{{{i}}}" for i in range(1, INPUT_COUNT + 1))

    def build_project() -> Project:
        Y = np.column_stack([gate.compute_targets() for gate in gates]).astype(float)
        network = Network.zeros([INPUT_COUNT, len(gates)])
        return Project(network, Dataset.from_arrays(_ROWS, Y), notation=get_notation().id)

    return Variant(
        type_id="gate",
        givens=givens,
        statement=_(
            "Each input is 0 or 1. For each output, choose a bias and four weights so that it is above 0.5 "
            "where its expression is true, and below 0.5 elsewhere. Any numbers that do so are right. "
            "∧ is AND, ∨ is OR, and ¬ is NOT."
        ),
        given_lines=[
            *([f"y_{{{k}}} = {gate.format_markup()}"] for k, gate in enumerate(gates, 1)),
            [rt"{z} = b + {terms},{'\u2003'}{g}({z}) = \frac{{1}}{{1 + e^{{−{z}}}}}"],
        ],
        questions=[_build_question(gate, k) for k, gate in enumerate(gates, 1)],
        build_project=build_project,
        has_weights=False,
    )


def _build_question(gate: Gate, number: int) -> Question:
    return Question(
        name=f"gate{number}",
        symbol="(b, w_{1}, w_{2}, w_{3}, w_{4})",
        prompt=_("The bias, and then the four weights, of output {number}").format(number=number),
        hint=_(
            "Give a negated input a negative weight, and an unused one 0. An input outside the parentheses "
            "needs a larger weight than those inside."
        ),
        expected=gate.compute_weights(),
        build_steps=lambda: [_build_step(gate, number)],
        rounding_count=0,
        find_fault=partial(_find_wrong_row, gate),
        aliases=(f"y{number}", f"output{number}"),
    )


def _find_wrong_row(gate: Gate, weights: Array) -> str:
    z, targets = Network([weights[None]]).propagate(_ROWS).z[2][0], gate.compute_targets()
    margins = np.where(targets, z, -z)
    # A margin within floating-point error is an output of exactly 0.5.
    wrong_rows = np.flatnonzero(~(margins > 1e-12 * np.abs(weights).max()))
    if not len(wrong_rows):
        return ""
    row = wrong_rows[0]
    message = (
        _("For x = ({x}) the expression is true, but z = {z} is not above 0.")
        if targets[row]
        else _("For x = ({x}) the expression is false, but z = {z} is not below 0.")
    )
    inputs = ", ".join(f"{value:g}" for value in _ROWS[row])
    return message.format(x=inputs, z=format_number(round(float(z[row]), 9)))


def _build_step(gate: Gate, number: int) -> Step:
    weights, targets = gate.compute_weights(), gate.compute_targets()
    z = Network([weights[None]]).propagate(_ROWS).z[2][0]
    lines: list[Line] = [
        ["b = ", build_item("b", weights[0]), ",\u2003w = ", build_item("w", weights[1:])],
        [
            f"y_{{{number}}} = 1 → z ≥ ",
            build_item("z", z[targets].min()),
            f",\u2003y_{{{number}}} = 0 → z ≤ ",
            build_item("z", z[~targets].max()),
        ],
    ]
    explanation = _(
        "Work outward. An input that is joined by OR must reach the threshold alone; one that is joined by "
        "AND must outweigh what the others have to spare."
    )
    formula = f"y_{{{number}}} = {gate.format_markup()}"
    return Step(StepKey(StepKind.UNIT, 2, number), _("One of many solutions"), formula, lines, explanation)
