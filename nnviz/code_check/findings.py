"""Turn the result of the search into findings: the line, the first wrong quantity, and the cause."""

import ast
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.analysis import Analysis
from nnviz.code_check.check import Check, Reference, WrongOutput
from nnviz.code_check.edits import Edit
from nnviz.code_check.localization import Event
from nnviz.code_check.patch import render_line
from nnviz.code_check.program import Unit
from nnviz.code_check.repair import Step
from nnviz.code_check.report import Finding, Mismatch
from nnviz.code_check.tracing import Site, Tracer
from nnviz.i18n import _

_MAX_UNREPAIRED_FINDINGS = 2


def describe_difference(name: str, actual: Array, expected: Array, m: int) -> str:
    if actual.shape == (0,):
        return _("`{name}` is missing from the result.").format(name=name)
    if actual.shape != expected.shape:
        text = _("`{name}` has the shape {actual}, and the expected shape is {expected}.")
        return text.format(name=name, actual=actual.shape, expected=expected.shape)
    if not np.isfinite(actual).all():
        return _("`{name}` contains NaN or infinity.").format(name=name)
    if not actual.any():
        return _("`{name}` is 0 throughout.").format(name=name)
    factor = float((actual * expected).sum() / (expected * expected).sum())
    if np.allclose(actual, factor * expected, 1e-4, 1e-9):
        labels = {m: f"m = {m}", 1 / m: f"1/m = 1/{m}"} if m > 2 else {}
        labels |= {value: str(Fraction(value)) for value in (-1, 0.25, 0.5, 2, 3, 4)}
        label = next((text for value, text in labels.items() if np.isclose(value, factor, 1e-4)), None)
        if label or actual.size > 1:
            return _("`{name}` is {factor} times the expected value.").format(
                name=name, factor=label or f"{factor:.4g}"
            )
    index = np.abs(actual - expected).argmax()
    text = _("`{name}` has {actual:.5g} where {expected:.5g} is expected.")
    return text.format(name=name, actual=actual.flat[index], expected=expected.flat[index])


def _reshape_like_reference(value: Array, reference: Reference) -> Array | None:
    shape = reference.value.shape
    forms = [form for form in (value, value.T) if np.squeeze(form).shape == np.squeeze(reference.value).shape]
    return forms[0].reshape(shape) if forms else None


def _create_output_mismatch(check: Check, outputs: Sequence[WrongOutput]) -> Mismatch | None:
    for output in outputs[::-1]:
        if output.reference and output.actual.shape == output.reference.value.shape:
            return check.create_mismatch(output.reference, output.actual, output.expected)
    return None


def _create_finding(
    unit: Unit, line: int, name: str, sentences: Sequence[str], fix: str | None, mismatch: Mismatch | None
) -> Finding:
    assert unit.source is not None
    message = " ".join(filter(None, sentences))
    return Finding(line, name, message, fix, unit.name, *unit.source.locate_line(line), mismatch)


def _describe_outputs(check: Check, analysis: Analysis) -> str:
    if error := analysis.trace.error:
        return (
            _("The code raises {kind}: {error}").format(
                kind=type(error).__name__, error=str(error).rstrip(". ")
            )
            + "."
        )
    return " ".join(
        describe_difference(o.name, o.actual, o.expected, check.m) for o in analysis.wrong_outputs[-1:]
    )


def _describe_edit(edit: Edit) -> str:
    return _(edit.cause).format(
        code=edit.subject if isinstance(edit.subject, str) else ast.unparse(edit.subject)
    )


def describe_wrong_value(
    check: Check, analysis: Analysis, line: int, name: str, corrected: Sequence[Event]
) -> tuple[list[str], Mismatch | None]:
    """Compare the value of `name` on `line` with that in the trace of the `corrected` code."""
    sentences, mismatch = (
        [_describe_outputs(check, analysis)],
        _create_output_mismatch(check, analysis.wrong_outputs),
    )
    pairs = zip(
        *(
            [e.value for e in events if (e.line, e.name) == (line, name)]
            for events in (analysis.trace.events, corrected)
        )
    )
    for actual, expected in pairs:
        if actual is not None and expected is not None and not np.array_equal(actual, expected):
            sentences = [describe_difference(name, actual, expected, check.m)]
            if (reference := analysis.index.find_match(expected)) and reference.description:
                sentences.append(_("It should be {quantity}.").format(quantity=reference.description))
                values = [_reshape_like_reference(value, reference) for value in (actual, expected)]
                if values[0] is not None and values[1] is not None:
                    mismatch = check.create_mismatch(reference, values[0], values[1]) or mismatch
            break
    return sentences, mismatch


def list_repaired_findings(check: Check, units: Sequence[Unit], steps: Sequence[Step]) -> list[Finding]:
    """Describe `steps`, which are applied. Each wrong value is compared with that of the corrected code."""
    corrected = Tracer(units).trace_call(lambda: check.list_wrong_outputs(0), False).events
    findings: dict[tuple[Unit, int], Finding] = {}
    for step in steps:
        site, analysis = step.change.site, step.analysis
        sentences, mismatch = describe_wrong_value(check, analysis, site.line, site.name, corrected)
        for edit in step.change.edits:
            line = getattr(edit.node, "lineno", site.line)
            is_first = edit is step.change.edits[0]
            fix = render_line(site.unit, line) if step.change.destination is None else None
            finding = _create_finding(
                site.unit, line, site.name, [*sentences[: 2 * is_first], _describe_edit(edit)], fix, mismatch
            )
            findings.setdefault((site.unit, line), finding)
    return list(findings.values())


def list_traced_findings(check: Check, analysis: Analysis, fault: Event | None = None) -> list[Finding]:
    """Describe the most suspect lines, for which no fix was found. `fault` is known to be wrong."""
    findings: list[Finding] = []
    sites: dict[int, Site] = {fault.line: fault.site} if fault else {}
    for site in analysis.sites:
        sites.setdefault(site.line, site)
    for site in list(sites.values())[:_MAX_UNREPAIRED_FINDINGS]:
        if findings:
            sentences = [_("If the line above is right, check `{name}` next.").format(name=site.name)]
        elif analysis.trace.error:
            sentences = [_describe_outputs(check, analysis)]
        elif fault:
            text = _("`{name}` is wrong: with the expected value here, every result is right.")
            sentences = [text.format(name=site.name), _describe_outputs(check, analysis)]
        else:
            text = _(
                "`{name}` is the first value on the way to the wrong result that matches no expected value."
            )
            sentences = [text.format(name=site.name), _describe_outputs(check, analysis)]
        mismatch = _create_output_mismatch(check, analysis.wrong_outputs)
        findings.append(_create_finding(site.unit, site.line, site.name, sentences, None, mismatch))
    return findings
