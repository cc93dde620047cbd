"""Check an Octave file with the engine, and search its assignments for the faulty line."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import count, islice
from typing import Any

import numpy as np

from nnviz.analysis.verdict import Verdict
from nnviz.arrays import Array
from nnviz.code_check.check import FRESH_SEEDS, Assessment, Check
from nnviz.code_check.engine import ProgramChecker, select_units
from nnviz.code_check.findings import describe_wrong_value, list_traced_findings
from nnviz.code_check.harness import Pipeline
from nnviz.code_check.localization import ReferenceIndex, sort_suspects
from nnviz.code_check.network_check import NetworkCheck
from nnviz.code_check.obstacles import describe_guess
from nnviz.code_check.octave.edits import Edit, describe_edit, list_edits
from nnviz.code_check.octave.interpreter import Interpreter, OctaveError, OctaveStopped
from nnviz.code_check.octave.program import OctaveProgram, Site
from nnviz.code_check.outcome import Outcome
from nnviz.code_check.python_harness import PythonHarness
from nnviz.code_check.report import CheckOptions, Finding, Report
from nnviz.code_check.source import Source
from nnviz.errors import InputError, describe_memory_error
from nnviz.i18n import _
from nnviz.resources import get_resource_path

MAX_TRIALS = 300  # edits tried for one faulty function
MAX_TRACED_CONVENTIONS = 12  # they are traced in the order of their likelihood
_SUSPECT_COUNT = 6


class _Analysis:
    """One traced run of faulty code, with the attributes of `repair.Analysis` that the findings read."""

    def __init__(self, check: Check, program: OctaveProgram) -> None:
        trace = self.trace = program.trace_call(lambda: check.list_wrong_outputs(0))
        self.wrong_outputs = trace.result or []
        self.index = ReferenceIndex(check.list_references(), check.m)
        writers = {event.name: index for index, event in enumerate(trace.events)}
        roots = [writers[output.name] for output in self.wrong_outputs if output.name in writers]
        suspects = sort_suspects(trace.events, self.index, roots)
        sites = [trace.open_site] if trace.error and trace.open_site else []
        self.sites: list[Site] = list(dict.fromkeys([*sites, *(event.site for event in suspects)]))


def _is_repaired(check: Check) -> bool:
    return not any(check.count_wrong_outputs(seed) for seed in (0, *FRESH_SEEDS))


class OctaveChecker(ProgramChecker):
    def __init__(self, octave: OctaveProgram, options: CheckOptions, stack: ExitStack) -> None:
        super().__init__(octave.program, options, stack, select_units(octave.program, options))
        self._octave = octave

    def _create_check(self, pipeline: Pipeline) -> NetworkCheck:
        trace_counter = count()

        def record_values(call: Callable[[], object]) -> list[Array]:
            return self._octave.record_values(call) if next(trace_counter) < MAX_TRACED_CONVENTIONS else []

        return NetworkCheck(PythonHarness(pipeline), self.options, record_values)

    def _add_outcome(self, outcome: Outcome) -> None:
        assessment, check = outcome.assessment, outcome.check
        if obstacle := self._describe_octave_obstacle(assessment.error):
            outcome.assessment, outcome.is_required = Assessment(Verdict.INCONCLUSIVE, obstacle), True
        elif assessment.verdict is Verdict.WRONG:
            analysis: Any = _Analysis(check, self._octave)
            if finding := self._find_faulty_sibling(check) or self._find_fix(check, analysis):
                outcome.findings = [finding]
            elif assessment.needs_repair or (assessment.error and self._has_fixed_size(outcome)):
                outcome.assessment = Assessment(Verdict.INCONCLUSIVE, describe_guess(assessment))
            else:
                outcome.findings = list_traced_findings(check, analysis)
                self._unrepaired.update(outcome.stages)
        if assessment.verdict is not Verdict.INCONCLUSIVE or outcome.is_required:
            self.outcomes.append(outcome)

    def _has_fixed_size(self, outcome: Outcome) -> bool:
        """Return whether the code has a constant such as 400 or 10, which may be a size of its own data."""
        functions = [self._octave.functions[unit] for unit in outcome.units]
        tokens = [token for function in functions for item in function.body for token in item.tokens]
        return any(token.text.isdecimal() and int(token.text) > 3 for token in tokens)

    def _describe_octave_obstacle(self, error: BaseException | None) -> str | None:
        """Describe an error that is no fault in the computation."""
        if not isinstance(error, OctaveError):
            return None
        if error.identifier == "nnviz:input":
            return _("The code calls input(), which nobody can answer here. Pass the value as a parameter.")
        if error.identifier == "Octave:bad-alloc":
            return describe_memory_error()
        match = re.match(r"'(\w+)' undefined", str(error))
        if match and not any(
            match[1] in (*item.variables, *item.outputs) for item in self._octave.functions.values()
        ):
            text = _("`{name}` is not defined. Check its spelling, or put {name}.m beside the code.")
            return text.format(name=match[1])
        return None

    def _find_faulty_sibling(self, check: Check) -> Finding | None:
        """Return a finding if the code is right with nnviz's version of a helper file beside it."""
        octave = self._octave
        for path in sorted(get_resource_path("octave", "course").glob("*.m"), reverse=True):
            site = next((site for site in octave.sites if path.stem in site.statement.read_names), None)
            is_own = any(unit.name == path.stem for unit in octave.functions)
            if site and not is_own and octave.source.path.with_name(path.name).exists():
                octave.interpreter.evaluate_code(path.read_text(encoding="utf-8"))
                if _is_repaired(check):
                    text = _(
                        "This file is right, but {file}, which this line calls, is wrong. Check that file."
                    )
                    return Finding(site.line, path.stem, text.format(file=path.name), None, site.unit.name)
                octave.interpreter.evaluate_code(f"clear -f {path.stem}")
        return None

    def _list_candidates(self, analysis: _Analysis) -> Iterator[tuple[Site, Edit]]:
        candidates = []
        for rank, site in enumerate(analysis.sites[:_SUSPECT_COUNT]):
            conditions = [item for item in site.function.body if item.tokens[0].text in ("while", "until")]
            start, end = site.statement.tokens[0].start, site.statement.tokens[-1].end
            is_edited = any(start <= edit.start <= end for edit in self._octave.edits)
            if not is_edited and not any(site.name in item.read_names for item in conditions):
                earlier = [
                    name
                    for item in site.function.assignments
                    if item.line < site.line
                    for name in item.targets
                ]
                variables = list(dict.fromkeys([*site.function.parameters, *earlier]))
                edits = list_edits(self._octave.source.text, site.statement, variables)
                candidates += [(edit.cost + min(1.5 * rank, 1 + rank / 2), site, edit) for edit in edits]
        return (item[1:] for item in sorted(candidates, key=lambda item: item[0]))

    def _find_fix(self, check: Check, analysis: Any) -> Finding | None:
        """Return the finding of one edit that passes on fresh inputs. That edit stays applied."""
        octave, text = self._octave, self._octave.source.text
        for site, edit in islice(self._list_candidates(analysis), MAX_TRIALS):
            try:
                octave.define_functions([edit])
            except OctaveError:  # the edit is not valid there
                continue
            if _is_repaired(check):
                octave.edits.append(edit)
                corrected = octave.trace_call(lambda: check.list_wrong_outputs(0)).events
                sentences, mismatch = describe_wrong_value(check, analysis, site.line, site.name, corrected)
                start, end = text.rfind("\n", 0, edit.start) + 1, (text + "\n").index("\n", edit.end)
                line, fix = text.count("\n", 0, start) + 1, octave.apply_edits([edit], start, end)
                return Finding(
                    line,
                    site.name,
                    " ".join([*sentences, describe_edit(text, edit)]).strip(),
                    fix,
                    site.unit.name,
                    mismatch=mismatch,
                )
        octave.define_functions()
        return None


def check_octave_source(source: Source, options: CheckOptions) -> Report:
    source = replace(source, path=source.path.absolute())
    try:
        with np.errstate(all="ignore"), ExitStack() as stack:
            interpreter = stack.enter_context(Interpreter(source.path.parent))
            return OctaveChecker(OctaveProgram(source, interpreter), options, stack).check_program()
    except (InputError, OctaveError, OctaveStopped) as error:
        return Report(Verdict.INCONCLUSIVE, str(error), source=source.text)
