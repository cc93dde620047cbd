"""Decide whether an answer is right, wrong or inconclusive, and which mistakes reproduce it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nnviz.analysis.gradient_check import compute_relative_difference
from nnviz.analysis.verdict import Verdict
from nnviz.grading import diagnosis_text
from nnviz.grading.answers import Answer, Variable, describe_unchecked
from nnviz.grading.comparison import (
    Comparison,
    Finding,
    compare_variable,
    has_signal,
    list_coarse_matches,
    search_mistakes,
)
from nnviz.grading.cost_mistakes import list_cost_mistakes
from nnviz.grading.solution import PROBLEM_QUANTITIES, Quantity, Solution
from nnviz.i18n import _
from nnviz.nn.parameters import Weight, get_weight_at
from nnviz.notation.mistake_texts import list_applicable_mistakes

MAX_DIFFERENCES = 50
_FORWARD_QUANTITIES = {Quantity.Z, Quantity.ACTIVATION}
_BACKWARD_GROUPS = ({Quantity.GRADIENT}, {Quantity.DELTA, Quantity.ACCUMULATOR}, {Quantity.UPDATE})
_SIGNAL_GROUPS = ({Quantity.COST}, _FORWARD_QUANTITIES, *_BACKWARD_GROUPS)


@dataclass(frozen=True)
class Diagnosis:
    """True if `verdict` is "right". It prints as its `message`.

    mistakes      the ids of the fewest mistakes that reproduce the numbers; empty if right or unexplained
    alternatives  other lists of ids that reproduce them as well
    differences   (weight, actual, expected) for the entries of the gradient that differ, largest first
    unrevealed    the ids of mistakes that this case would not show
    unexplained   the number of groups of wrong variables that no known mistake reproduces
    values        the verdict on each variable that was compared
    unchecked     the names of the variables that were not compared
    model         for a function, the activation, output and cost that it was compared with
    """

    verdict: Verdict
    relative_difference: float
    message: str
    mistakes: list[str] = field(default_factory=list)
    alternatives: list[list[str]] = field(default_factory=list)
    differences: list[tuple[Weight, float, float]] = field(default_factory=list)
    unrevealed: list[str] = field(default_factory=list)
    unexplained: int = 0
    values: dict[str, Verdict] = field(default_factory=dict)
    unchecked: list[str] = field(default_factory=list)
    model: dict[str, str] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return self.verdict is Verdict.RIGHT

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.message


def diagnose_answer(answer: Answer, solution: Solution) -> Diagnosis:
    """Compare every variable of `answer` with `solution`. Call under `ignore_float_errors`."""
    comparisons = [compare_variable(variable, solution) for variable in answer.variables]
    verdicts = _compute_verdicts(comparisons, solution)
    findings = [
        _reconcile_verdicts(finding, verdicts) for finding in _search_groups(answer.variables, solution)
    ]
    verdicts |= dict.fromkeys(list_coarse_matches(comparisons, solution), Verdict.INCONCLUSIVE)
    wrong_findings = [finding for finding in findings if _has_verdict(finding, verdicts, Verdict.WRONG)]
    differences = _list_differences(comparisons, verdicts, solution)
    undetectable_mistakes = [name for finding in findings for name in finding.undetectable_mistakes]
    if Verdict.WRONG in verdicts.values():
        verdict = Verdict.WRONG
    elif answer.unchecked or Verdict.INCONCLUSIVE in verdicts.values():
        verdict = Verdict.INCONCLUSIVE
    else:
        verdict = Verdict.RIGHT
    lines = [
        *diagnosis_text.describe_results(comparisons, findings, verdicts, differences, solution),
        *describe_unchecked(answer.unchecked),
        *answer.notes,
    ]
    if undetectable_mistakes and set(verdicts.values()) == {Verdict.RIGHT}:
        lines += diagnosis_text.describe_undetectable_mistakes(undetectable_mistakes, solution)
    if answer.unchecked and verdict is Verdict.INCONCLUSIVE:
        lines.insert(0, _("The answer is not confirmed, because some of its values were not checked."))
    explained = [finding.explanations for finding in wrong_findings if finding.explanations]
    best_explanations = [explanations[0] for explanations in explained]
    return Diagnosis(
        verdict,
        _measure_relative_difference(comparisons),
        "\n".join(lines),
        mistakes=_merge_mistakes(best_explanations),
        alternatives=[
            _merge_mistakes([*best_explanations[:index], other, *best_explanations[index + 1 :]])
            for index, explanations in enumerate(explained)
            for other in explanations[1:]
        ],
        differences=differences,
        unrevealed=undetectable_mistakes,
        unexplained=len(wrong_findings) - len(explained),
        values=verdicts,
        unchecked=list(answer.unchecked),
    )


def _compute_verdicts(comparisons: Sequence[Comparison], solution: Solution) -> dict[str, Verdict]:
    verdicts = {}
    for item in comparisons:
        variable = item.variable
        quantities = next((group for group in _SIGNAL_GROUPS if variable.quantity in group), set())
        group = [other for other in comparisons if other.variable.quantity in quantities]
        is_underflow = not variable.values.any() and not item.is_exact
        if not item.is_match:
            is_setting = variable.quantity in (Quantity.SETTING, Quantity.TARGET)
            verdict = Verdict.INCONCLUSIVE if item.is_coarse_match and not is_setting else Verdict.WRONG
        elif variable.quantity in PROBLEM_QUANTITIES:
            verdict = Verdict.RIGHT
        elif is_underflow and not any(other.variable.values.any() for other in group):
            verdict = Verdict.WRONG
        elif (is_underflow and variable.values.size > 2) or not any(has_signal(o, solution) for o in group):
            verdict = Verdict.INCONCLUSIVE
        else:
            verdict = Verdict.RIGHT
        verdicts[variable.name] = verdict
    return verdicts


def _search_groups(variables: Sequence[Variable], solution: Solution) -> list[Finding]:
    """Search the backpropagation mistakes (jointly, then per group if that fails) and the cost mistakes."""

    def select_variables(quantities: set[Quantity]) -> list[Variable]:
        return [variable for variable in variables if variable.quantity in quantities]

    findings = []
    if groups := [group for quantities in _BACKWARD_GROUPS if (group := select_variables(quantities))]:
        joint_finding = search_mistakes(
            [variable for group in groups for variable in group],
            solution,
            list_applicable_mistakes(solution.notation),
        )
        findings = [joint_finding]
        if len(groups) > 1 and not (joint_finding.is_match or joint_finding.explanations):
            findings = [
                replace(
                    search_mistakes(group, solution, list_applicable_mistakes(solution.notation)),
                    undetectable_mistakes=[] if index else joint_finding.undetectable_mistakes,
                )
                for index, group in enumerate(groups)
            ]
    if costs := select_variables({Quantity.COST}):
        findings.append(search_mistakes(costs, solution, list_cost_mistakes(solution.objective)))
    return findings


def _reconcile_verdicts(finding: Finding, verdicts: dict[str, Verdict]) -> Finding:
    """Update `verdicts` where a mistake fits better than the solution. Return the finding to report."""
    if not any(item.variable.values.any() for item in finding.comparisons):
        return replace(finding, explanations=[])  # zeros are no evidence of a specific mistake
    if finding.explanations:
        for item in finding.comparisons:
            if finding.is_match:
                verdicts[item.variable.name] = Verdict.INCONCLUSIVE
            elif not item.is_match and item.variable.precision.written_unit <= 1e-3:
                verdicts[item.variable.name] = Verdict.WRONG
    return finding


def _has_verdict(finding: Finding, verdicts: dict[str, Verdict], verdict: Verdict) -> bool:
    return any(verdicts[item.variable.name] is verdict for item in finding.comparisons)


def _merge_mistakes(groups: Sequence[Sequence[str]]) -> list[str]:
    return list(dict.fromkeys(name for group in groups for name in group))


def _measure_relative_difference(comparisons: Sequence[Comparison]) -> float:
    """Return the largest relative difference of any computed quantity."""
    groups = ([item for item in comparisons if item.variable.quantity in group] for group in _SIGNAL_GROUPS)
    differences = [
        compute_relative_difference(
            np.concatenate([item.variable.values for item in group]),
            np.concatenate([item.expected for item in group]),
        )
        for group in groups
        if group
    ]
    return float(np.max(differences))


def _list_differences(
    comparisons: Sequence[Comparison], verdicts: dict[str, Verdict], solution: Solution
) -> list[tuple[Weight, float, float]]:
    entries = [
        (item.errors[index], item, index)
        for item in comparisons
        if item.variable.quantity is Quantity.GRADIENT and verdicts[item.variable.name] is Verdict.WRONG
        for indices in [np.flatnonzero(item.errors if item.is_match else item.mismatches)]
        for index in indices[np.argsort(-item.errors[indices], kind="stable")[:MAX_DIFFERENCES]]
    ]
    return [
        (
            get_weight_at(int(item.binding.indices[index]), solution.objective.sizes),
            float(item.variable.values[index]),
            float(item.expected[index]),
        )
        for _error, item, index in sorted(entries, key=lambda entry: -entry[0])[:MAX_DIFFERENCES]
    ]
