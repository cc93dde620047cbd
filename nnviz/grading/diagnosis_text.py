"""The lines of a diagnosis's message."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from nnviz.analysis.verdict import Verdict
from nnviz.grading.comparison import Comparison, Finding
from nnviz.grading.solution import PROBLEM_QUANTITIES, Mistakes, Quantity, Solution
from nnviz.i18n import _
from nnviz.nn.mistakes import ALL_MISTAKES
from nnviz.nn.parameters import Weight
from nnviz.notation import symbols
from nnviz.notation.mistake_texts import get_mistake_fix, get_mistake_title


def describe_results(
    comparisons: Sequence[Comparison],
    findings: Sequence[Finding],
    verdicts: Mapping[str, Verdict],
    differences: Sequence[tuple[Weight, float, float]],
    solution: Solution,
) -> Iterator[str]:
    """Describe the wrong variables, then the inconclusive ones, then the right ones."""

    def filter_by_verdict(items: Sequence[Comparison], verdict: Verdict) -> list[Comparison]:
        return [item for item in items if verdicts[item.variable.name] is verdict]

    wrong_comparisons = filter_by_verdict(comparisons, Verdict.WRONG)
    if restated := [item for item in wrong_comparisons if item.variable.quantity in PROBLEM_QUANTITIES]:
        yield _("Your answer states a different problem. Open that problem, or correct these values:")
        yield from (f"• {_describe_mismatch(item)}" for item in restated)
    for item in wrong_comparisons:
        if item.variable.quantity in (Quantity.Z, Quantity.ACTIVATION):
            yield _describe_mismatch(item)
    for finding in findings:
        if items := filter_by_verdict(finding.comparisons, Verdict.WRONG):
            yield from _describe_wrong_finding(finding, items, differences, solution)
        elif finding.is_match and finding.explanations:
            line = _("These values are within rounding error of the right ones, but closer to: {titles}.")
            yield line.format(titles=_join_titles(finding.explanations[0], " + "))
    yield from _describe_inconclusive(filter_by_verdict(comparisons, Verdict.INCONCLUSIVE))
    yield from _describe_correct(filter_by_verdict(comparisons, Verdict.RIGHT), comparisons, solution)


def describe_undetectable_mistakes(undetectable_mistakes: Sequence[str], solution: Solution) -> Iterator[str]:
    """List the undetectable mistakes. With λ = 0, one line covers those that concern the penalty."""
    has_penalty = solution.project.settings.lam > 0
    if names := [
        name for name in undetectable_mistakes if has_penalty or not ALL_MISTAKES[name].concerns_penalty
    ]:
        line = _("This case, to the digits given, cannot reveal these mistakes: {titles}.")
        yield line.format(titles=_join_titles(names, "; "))
    if not has_penalty:
        yield _(
            "With @regularization = 0 regularisation plays no part. Check again with a "
            "@regularization above 0."
        )


def _describe_correct(
    correct_comparisons: Sequence[Comparison], all_comparisons: Sequence[Comparison], solution: Solution
) -> Iterator[str]:
    names, restated = [], []
    gradient = [item for item in all_comparisons if item.variable.quantity is Quantity.GRADIENT]
    is_gradient_correct = bool(gradient) and all(item in correct_comparisons for item in gradient)
    for item in correct_comparisons:
        if item.variable.quantity is Quantity.COST:
            yield _("Your @cost is right.")
        elif item.variable.quantity in PROBLEM_QUANTITIES:
            restated.append(item.variable.name)
        elif not (is_gradient_correct and item in gradient):
            names.append(item.variable.name)
    if is_gradient_correct:
        is_complete = (
            np.unique(np.concatenate([i.binding.indices for i in gradient])).size == solution.objective.D.size
        )
        yield (
            _("Your gradient is right.")
            if is_complete
            else _("The part of the gradient that you gave is right.")
        )
    if names:
        yield _("Checked and right: {names}.").format(names=", ".join(names))
    if restated:
        yield _("Equal to the problem’s values: {names}.").format(names=", ".join(restated))


def _describe_inconclusive(items: Sequence[Comparison]) -> Iterator[str]:
    if exact := [item.variable.name for item in items if item.is_exact]:
        yield _(
            "Cannot confirm {names}: on this case the expected values or updates are too close to 0, so a "
            "wrong calculation matches too. Use random weights."
        ).format(names=", ".join(exact))
    if rounded := [item.variable.name for item in items if not item.is_exact]:
        yield _(
            "Cannot confirm {names}: the values agree to the few digits given, but a wrong calculation could "
            "too. Give at least four significant digits."
        ).format(names=", ".join(rounded))


def _describe_wrong_finding(
    finding: Finding,
    wrong_comparisons: Sequence[Comparison],
    differences: Sequence[tuple[Weight, float, float]],
    solution: Solution,
) -> Iterator[str]:
    if wrong_comparisons[0].variable.quantity is Quantity.COST:
        line = _("Your @cost is {theirs:.6g}, and the right value is {right:.6g}.")
        yield line.format(
            theirs=wrong_comparisons[0].variable.values[0], right=wrong_comparisons[0].expected[0]
        )
        if finding.explanations:
            yield _("This reproduces your @cost:")
        else:
            yield _("No usual mistake or pair of mistakes reproduces your @cost.")
            yield from _list_hints(wrong_comparisons)
    else:
        gradient = [item for item in wrong_comparisons if item.variable.quantity is Quantity.GRADIENT]
        yield from (_describe_mismatch(item) for item in wrong_comparisons if item not in gradient)
        if gradient and finding.explanations:
            yield _("Your gradient is wrong. This reproduces your numbers:")
        elif finding.explanations:
            yield _("This reproduces your numbers:")
        elif gradient:
            yield _("Your gradient is wrong, and no usual mistake or pair of mistakes reproduces it.")
            yield _("Wrong: {names}.").format(names=", ".join(item.variable.name for item in gradient))
            yield from _list_hints(gradient)
            yield from _describe_layers(finding.comparisons, solution)
            yield from _describe_differences(differences[:3], solution)
    if finding.explanations:
        yield from _describe_explanations(finding.explanations)


def _describe_differences(
    differences: Sequence[tuple[Weight, float, float]], solution: Solution
) -> Iterator[str]:
    notation = solution.notation
    if notation.has_bias_vector:
        yield _("The largest differences, counting rows and columns from 1:")
    else:
        yield _("The largest differences, counting the bias as column 0:")
    line = _("{name}, row {j}, column {i}: yours is {theirs:.6g}, and the right value is {right:.6g}.")
    for (l, j, i), actual, expected in differences:
        if notation.has_bias_vector and not i:
            text = _("{name}, entry {j}: yours is {theirs:.6g}, and the right value is {right:.6g}.")
        else:
            text = line
        row, column = (i, j) if notation.is_source_index_first and i else (j, i)
        name = _format_gradient_name(l, solution, is_bias=not i)
        yield "• " + text.format(name=name, j=row, i=column, theirs=actual, right=expected)


def _format_gradient_name(l: int, solution: Solution, *, is_bias: bool = False) -> str:
    quantity = symbols.Quantity.BIAS_GRADIENT if is_bias else symbols.Quantity.GRADIENT
    return solution.notation.format_identifier(quantity, l)


def _describe_mismatch(item: Comparison) -> str:
    variable = item.variable
    index = int(np.argmax(item.errors if item.is_match else item.errors * item.mismatches))
    row, column = divmod(index, variable.shape[1])
    suffix = (
        ""
        if variable.values.size == 1
        else f"({index + 1})"
        if 1 in variable.shape
        else f"({row + 1}, {column + 1})"
    )
    return _("Your {name} is {actual:.6g}, and the expected value is {expected:.6g}.").format(
        name=variable.name + suffix, actual=variable.values[index], expected=item.expected[index]
    )


def _describe_layers(comparisons: Sequence[Comparison], solution: Solution) -> Iterator[str]:
    """Describe the mismatch count of each layer, skipping all-zero variables within the tolerance."""
    items = [item for item in comparisons if item.variable.values.any() or not item.is_match]
    if not any(item.variable.values.any() for item in items):
        return
    indices = np.concatenate([item.binding.indices for item in items])
    mismatches = np.concatenate([item.mismatches for item in items])
    end_indices = np.cumsum([theta.size for theta in solution.project.network.theta.values()])
    layers, is_bias = (
        np.searchsorted(end_indices, indices, "right") + 1,
        solution.objective.penalty.mask[indices] == 0,
    )
    has_bias_vector = solution.notation.has_bias_vector
    is_bias_vector = is_bias & has_bias_vector
    for l, is_vector in np.unique(np.column_stack([layers, is_bias_vector]), axis=0).tolist():
        entries = (layers == l) & (is_bias_vector == is_vector)
        selection = mismatches & entries
        if not selection.any():
            line = _("{name} is right.")
        elif has_bias_vector:
            line = _("{name} differs in {count:,} of {total:,} entries.")
        elif is_bias[selection].all():
            line = _("{name} differs in {count:,} of {total:,} entries, all in the bias column.")
        elif not is_bias[selection].any():
            line = _("{name} differs in {count:,} of {total:,} entries, none in the bias column.")
        else:
            line = _("{name} differs in {count:,} of {total:,} entries.")
        yield line.format(
            name=_format_gradient_name(l, solution, is_bias=is_vector),
            count=selection.sum(),
            total=entries.sum(),
        )


def _describe_explanations(explanations: Sequence[Mistakes]) -> Iterator[str]:
    best, *others = explanations
    for name in best:
        yield "• " + _("{title}. {fix}").format(title=get_mistake_title(name), fix=get_mistake_fix(name))
    if others:
        titles = "; ".join(_join_titles(mistakes, " + ") for mistakes in others)
        yield _("This case cannot tell that apart from: {titles}.").format(titles=titles)


def _list_hints(items: Sequence[Comparison]) -> Iterator[str]:
    """Describe patterns in wrong values that no mistake reproduces."""
    actual = np.concatenate([item.variable.values for item in items])
    expected = np.concatenate([item.expected for item in items])
    if not np.isfinite(actual).all():
        yield _("There is a NaN or an infinity in it. Look for log(0), or for a division by 0.")
    elif not actual.any():
        yield _(
            "It is all zeros. If you rounded small values to 0, give four significant digits, as in 4.540e-5."
        )
    elif np.count_nonzero(expected) > 2:
        factor = actual @ expected / (expected @ expected)
        tolerance = np.concatenate([item.tolerance for item in items]) * max(1, abs(factor))
        if (np.abs(actual - factor * expected) <= tolerance).all():
            yield _("It is {factor:.4g} times the right one throughout.").format(factor=factor)


def _join_titles(names: Sequence[str], separator: str) -> str:
    return separator.join(get_mistake_title(name) for name in names)
