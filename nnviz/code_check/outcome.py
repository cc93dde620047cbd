"""Merge the results for the functions of a program into one report."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from nnviz.analysis.verdict import Verdict
from nnviz.code_check.check import Assessment, Check
from nnviz.code_check.network_check import NetworkCheck
from nnviz.code_check.program import Program, Unit
from nnviz.code_check.report import Finding, Report
from nnviz.i18n import _
from nnviz.notation.mistake_texts import get_mistake_fix, get_mistake_title


@dataclass
class Outcome:
    """The assessment of `stages`, which may call the other `units`."""

    stages: list[Unit]
    units: list[Unit]
    check: Check
    assessment: Assessment
    is_required: bool
    is_helper: bool = False
    findings: list[Finding] = field(default_factory=list)


def create_report(
    outcomes: Sequence[Outcome], program: Program, not_written: list[str], has_other_code: bool
) -> Report:
    """`has_other_code` means that the program has functions outside every family."""
    wrong, inconclusive, right = (
        [o for o in outcomes if o.assessment.verdict is v]
        for v in (Verdict.WRONG, Verdict.INCONCLUSIVE, Verdict.RIGHT)
    )
    functions = list(dict.fromkeys(u.name for o in outcomes if o not in inconclusive for u in o.stages))
    has_only_helpers = all(o.is_helper for o in right) and has_other_code
    if wrong:
        verdict, reported = Verdict.WRONG, wrong + inconclusive
    elif any(o.is_required for o in inconclusive) or not right or has_only_helpers:
        verdict, reported = Verdict.INCONCLUSIVE, inconclusive
    else:
        verdict, reported = Verdict.RIGHT, [o for o in right if isinstance(o.check, NetworkCheck)]
    headline = {
        Verdict.RIGHT: _("The code is right."),
        Verdict.WRONG: _("The code is wrong."),
        Verdict.INCONCLUSIVE: _("The code could not be checked."),
    }
    lines = [headline[verdict], *(f"{o.stages[-1].name}: {o.assessment.summary}" for o in reported)]
    if verdict is Verdict.INCONCLUSIVE and not inconclusive and not not_written:
        lines.append(
            _(
                "nnviz found no cost, gradient, layer or update that it knows how to call. Name "
                "the parameters as in "
                "(W1, b1, W2, b2, X, y), (parameters, X, Y) or (thetas, X, y, lam), or select a "
                "function with --function."
            )
        )
    mistakes = list(dict.fromkeys(name for o in wrong for name in o.assessment.details.get("mistakes", [])))
    lines += [
        "• " + _("{title}. {fix}").format(title=get_mistake_title(name), fix=get_mistake_fix(name))
        for name in mistakes
    ]
    unchecked = [
        name for name in dict.fromkeys(o.stages[-1].name for o in inconclusive) if name not in functions
    ]
    for text, names in (
        (_("Checked: {names}."), functions),
        (_("Not checked: {names}."), unchecked),
        (_("Not written yet: {names}."), not_written),
    ):
        lines += [text.format(names=", ".join(names))] if names else []
    main = next((o.assessment for o in (*wrong, *right) if o.assessment.convention), None)
    findings = [finding for outcome in wrong for finding in outcome.findings]
    sources = [u.source for o in wrong for u in o.units if findings and u.name == findings[0].function]
    source = next(iter(sources), program.source)
    convention = (
        main.convention if main else _("the course’s signature of each function") if functions else ""
    )
    report = Report(
        verdict,
        "\n".join(lines),
        functions,
        convention,
        [],
        findings,
        not_written,
        unchecked,
        source.text if source else "",
    )
    details: dict[str, Any] = main.details if main else {}
    return replace(replace(report, **details), mistakes=mistakes)
