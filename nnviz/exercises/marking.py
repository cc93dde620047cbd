"""Mark answers, with follow-through: a step that is right for the student's earlier values earns credit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import product

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.exercises.answer_values import is_blank_answer, parse_answer
from nnviz.exercises.variant import Question, Values, Variant
from nnviz.nn.objective import ignore_float_errors

_NEGLIGIBLE_MAGNITUDE = 0.001
_TWO_DECIMAL_ERROR = 0.005
_MAX_TOLERANCE_FACTOR = 10  # by which ill-conditioned wrong values can widen a tolerance


class MarkStatus(StrEnum):
    CORRECT = "correct"
    FOLLOW_THROUGH = "follow-through"
    WRONG = "wrong"
    MISSING = "missing"
    UNREADABLE = "unreadable"


@dataclass(frozen=True, eq=False)
class Mark:
    """The result for one question.

    text      the answer as it was typed
    value     the answer in the question's shape; None if it is missing or unreadable
    followed  the result of this step on the student's earlier values; None if that is not finite
    message   why the answer is unreadable, or why a design is wrong
    """

    question: Question
    status: MarkStatus
    text: str = ""
    value: Array | None = None
    followed: Array | None = None
    mistake_id: str | None = None
    message: str = ""

    @property
    def has_credit(self) -> bool:
        return self.status in (MarkStatus.CORRECT, MarkStatus.FOLLOW_THROUGH)


def mark_answers(variant: Variant, texts: Mapping[str, str]) -> list[Mark]:
    """Mark every question. `texts` has the typed answers, by question name."""
    marks: list[Mark] = []
    for question in variant.questions:
        marks.append(mark_answer(variant, question, texts.get(question.name, ""), marks))
    return marks


@ignore_float_errors
def mark_answer(variant: Variant, question: Question, text: str, earlier_marks: Sequence[Mark] = ()) -> Mark:
    """Mark `text`. An earlier question that is not in `earlier_marks` counts as answered correctly."""
    contexts = list(_iterate_contexts(variant, question, earlier_marks))
    results = [question.compute(values) if question.compute else question.expected for values in contexts]
    mark = Mark(
        question, MarkStatus.WRONG, text, followed=results[0] if np.isfinite(results[0]).all() else None
    )
    if is_blank_answer(text):
        return replace(mark, status=MarkStatus.MISSING)
    try:
        readings = parse_answer(question, text)
    except InputError as error:
        return replace(mark, status=MarkStatus.UNREADABLE, message=str(error))
    if question.find_fault:
        fault = question.find_fault(readings[0])
        return replace(
            mark, status=MarkStatus.WRONG if fault else MarkStatus.CORRECT, value=readings[0], message=fault
        )
    # Most answers match here, which spares the computation of tolerances.
    if (value := _find_match(readings, question.expected, question.rounding_error)) is not None:
        return replace(mark, status=MarkStatus.CORRECT, value=value)
    tolerance = variant.tolerances[question.name]
    inputs = {m.question.name: m for m in earlier_marks if m.question.name in question.dependencies}
    # In a deep network the worst case is wide. If the inputs are written and right, they bound the error.
    has_right_inputs = all(
        n in inputs and inputs[n].status is MarkStatus.CORRECT for n in question.dependencies
    )
    direct_tolerance = min(tolerance, _TWO_DECIMAL_ERROR) if has_right_inputs else tolerance
    if (value := _find_match(readings, question.expected, direct_tolerance)) is not None:
        return replace(mark, status=MarkStatus.CORRECT, value=value)
    for values, result in zip(contexts, results):
        value = _find_match(readings, result, _estimate_step_error(variant, question, values, inputs))
        if value is not None and not _is_trivial(inputs, values, value, result):
            is_right = _find_match([value], question.expected, tolerance) is not None
            status = MarkStatus.CORRECT if is_right else MarkStatus.FOLLOW_THROUGH
            return replace(mark, status=status, value=value, followed=result)
    for values, (mistake_id, formula) in product(
        (*contexts, variant.expected_values), question.mistakes.items()
    ):
        value = _find_match(readings, result := formula(values), tolerance)
        if value is not None and not _is_trivial(inputs, values, value, result):
            return replace(mark, value=value, mistake_id=mistake_id)
    value = min(readings, key=lambda reading: float(np.abs(reading - question.expected).max()))
    is_coarse = np.array_equal(value, value.round(2)) and any(
        _find_match([value], result, _TWO_DECIMAL_ERROR) is not None
        and np.abs(result).max() > _TWO_DECIMAL_ERROR
        for result in (question.expected, results[0])
    )
    return replace(mark, value=value, mistake_id="too-few-decimals" if is_coarse else None)


def _iterate_contexts(
    variant: Variant, question: Question, earlier_marks: Sequence[Mark]
) -> Iterator[Values]:
    """Yield the earlier values that the student may have used, starting with those that were written.

    A wrong dependency may have been computed afresh, as when g′ is taken from z and not from a wrong a.
    """
    values, alternatives = dict(variant.expected_values), {}
    for mark in earlier_marks:
        name = mark.question.name
        if candidates := [value for value in (mark.value, mark.followed) if value is not None]:
            values[name] = candidates[0]
            if name in question.dependencies and mark.status is MarkStatus.WRONG:
                alternatives[name] = candidates
    for choice in product(*alternatives.values()):
        yield values | dict(zip(alternatives, choice))


def _find_match(readings: Sequence[Array], expected: Array, tolerance: float) -> Array | None:
    return next((value for value in readings if np.abs(value - expected).max() <= tolerance + 1e-12), None)


def _estimate_step_error(
    variant: Variant, question: Question, values: Values, inputs: Mapping[str, Mark]
) -> float:
    """Return how far a right step can be from its result on `values`, which may hide further decimals."""
    error = question.rounding_error
    for name in question.dependencies if question.rounding_count else ():
        is_written = name in inputs and inputs[name].value is not None
        input_error = inputs[name].question.rounding_error if is_written else variant.tolerances[name]
        error += float(np.linalg.norm(question.compute_jacobian(values, name), np.inf)) * input_error
    return float(np.fmin(error, _MAX_TOLERANCE_FACTOR * variant.tolerances[question.name]))


def _is_trivial(inputs: Mapping[str, Mark], values: Values, answer: Array, result: Array) -> bool:
    """Return whether `answer` could match `result` without any calculation.

    That is so after a wrong input of zeros, for an answer of only 0 and ±1 after wrong integers, and where 0
    would match as well.
    """
    wrong_inputs = [values[name] for name, mark in inputs.items() if mark.status is MarkStatus.WRONG]
    if any(np.linalg.norm(value.ravel(), np.inf) <= _NEGLIGIBLE_MAGNITUDE for value in wrong_inputs):
        return True
    if set(answer.flat) <= {0, 1, -1} and any(np.array_equal(value, value.round()) for value in wrong_inputs):
        return True
    error, magnitude = (np.linalg.norm(np.ravel(array), np.inf) for array in (answer - result, result))
    return bool(error >= magnitude)


def compute_score(marks: Sequence[Mark]) -> float:
    """Return the fraction of the questions that earned credit."""
    return sum(mark.has_credit for mark in marks) / len(marks)


def find_first_error(marks: Sequence[Mark]) -> Mark | None:
    """Return the first wrong step or, if there is none, the first that is missing or unreadable."""
    failed_marks = [mark for mark in marks if not mark.has_credit]
    return min(failed_marks, key=lambda mark: mark.status is not MarkStatus.WRONG, default=None)


def list_mistake_ids(marks: Sequence[Mark]) -> list[str]:
    return list(dict.fromkeys(mark.mistake_id for mark in marks if mark.mistake_id))
