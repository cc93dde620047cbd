"""Check every function of a program in this process, and merge the results into one report."""

import ast
import re
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache
from typing import Any

import numpy as np

from nnviz.analysis.verdict import Verdict
from nnviz.code_check.check import Assessment
from nnviz.code_check.discovery import Subject, list_subjects
from nnviz.code_check.families.classes import find_layer_classes
from nnviz.code_check.families.family import Family
from nnviz.code_check.families.networks import list_network_families
from nnviz.code_check.families.registry import FAMILIES
from nnviz.code_check.family_check import FamilyCheck, find_family
from nnviz.code_check.findings import list_repaired_findings, list_traced_findings
from nnviz.code_check.harness import Pipeline
from nnviz.code_check.loader import load_program
from nnviz.code_check.network_check import NetworkCheck
from nnviz.code_check.obstacles import describe_guess, describe_obstacle
from nnviz.code_check.outcome import Outcome, create_report
from nnviz.code_check.program import Program, Unit, UnitFinder
from nnviz.code_check.python_harness import PythonHarness
from nnviz.code_check.repair import MAX_STEPS, RepairSearch
from nnviz.code_check.report import CheckOptions, Report
from nnviz.code_check.source import Source
from nnviz.code_check.tracing import Tracer
from nnviz.errors import InputError
from nnviz.i18n import _

_SEARCH_SECONDS = 1.0  # of processor time, for one faulty function
_PROGRAM_TIME_FACTOR = 1.2  # after this many times that, each further search is short
_MIN_SEARCH_SECONDS = 0.35


class ProgramChecker:
    """`selected` are the functions to check, or empty for all. Fixes stay applied until `stack` closes."""

    def __init__(
        self,
        program: Program,
        options: CheckOptions,
        stack: ExitStack,
        selected: Sequence[Unit] = (),
        sizes: tuple[int, ...] | None = None,
    ) -> None:
        self.program, self.options, self._stack, self._selected, self._sizes = (
            program,
            options,
            stack,
            selected,
            sizes,
        )
        self.outcomes: list[Outcome] = []
        self._deadline = time.process_time() + _PROGRAM_TIME_FACTOR * _SEARCH_SECONDS
        self._unrepaired: set[Unit] = set()
        self._families = {unit: family_id for unit in program.units if (family_id := find_family(unit))}
        self._layer_classes = find_layer_classes(program)

    def _is_selected(self, unit: Unit) -> bool:
        return not self._selected or any(unit.name == other.name for other in self._selected)

    def _check_families(self, subjects: Sequence[Subject]) -> None:
        program = self.program
        partners = {family_id: unit for unit, family_id in self._families.items() if not unit.is_stub}
        stages = [unit for subject in subjects for pipeline in subject.pipelines for unit in pipeline.stages]
        used = program.list_reachable([*self._selected, *stages])
        families = {unit: FAMILIES[family_id] for unit, family_id in self._families.items()}
        order = sorted(
            families, key=lambda u: (bool(families[u].forward_id), len(program.list_reachable([u])))
        )
        families |= self._layer_classes.families
        for unit in (*order, *self._layer_classes.families):
            partner = partners.get(families[unit].forward_id)
            if not self._selected or unit in used:
                self._check_family(unit, families[unit], partner, subjects)

    def _check_family(
        self, unit: Unit, family: Family, partner: Unit | None = None, subjects: Sequence[Subject] = ()
    ) -> None:
        units = self.program.list_reachable([unit, partner] if partner else [unit])
        if not any(other.is_stub or other in self._unrepaired for other in units):
            check = FamilyCheck(unit, family, partner)
            outcome = Outcome(
                [unit], units, check, check.evaluate_code(), not family.is_helper, family.is_helper
            )
            if outcome.assessment.verdict is Verdict.RIGHT or not self._is_right_in_use(unit, subjects):
                self._add_outcome(outcome)

    def check_program(self) -> Report:
        program, excluded = self.program, [*self._families, *self._layer_classes.units]
        candidates = list_subjects(program, excluded, self._selected if len(self._selected) == 1 else ())
        subjects = [subject for subject in candidates if self._is_selected(subject.unit)]
        self._check_families(subjects)
        for subject in subjects:
            is_covered = any(
                subject.unit in outcome.units
                for outcome in self.outcomes
                if outcome.assessment.verdict is not Verdict.INCONCLUSIVE
                and subject.unit not in outcome.stages[-1:]
                and not subject.pipelines[0].main
            )
            if not is_covered and not any(
                self._unrepaired & {*pipeline.units} for pipeline in subject.pipelines
            ):
                self._add_outcome(self._evaluate_subject(subject))
        selected = [unit for unit in program.units if self._is_selected(unit)]
        for unit in selected:
            for family in list_network_families(unit, program):
                self._check_family(unit, family)
        not_written = [unit.name for unit in selected if unit.is_stub]
        return create_report(
            self.outcomes, program, not_written, any(unit not in self._families for unit in selected)
        )

    def _is_right_in_use(self, unit: Unit, subjects: Sequence[Subject]) -> bool:
        """Return whether `unit` has its own convention, under which the network's gradient is right."""
        users = [s for s in subjects if s.pipelines[0].main and unit in s.pipelines[0].units]
        outcomes = map(self._evaluate_subject, users)
        return any(
            o.assessment.verdict is Verdict.RIGHT and not getattr(o.check, "is_self_consistent", False)
            for o in outcomes
        )

    def _evaluate_subject(self, subject: Subject) -> Outcome:
        outcomes = []
        for pipeline in subject.pipelines:
            check = self._create_check(pipeline)
            outcomes.append(
                Outcome(pipeline.stages, pipeline.units, check, check.evaluate_code(), subject.is_required)
            )
            if outcomes[-1].assessment.verdict is Verdict.RIGHT:
                return outcomes[-1]
        return min(
            outcomes, key=lambda o: (o.assessment.verdict is not Verdict.WRONG, o.assessment.needs_repair)
        )

    def _create_check(self, pipeline: Pipeline) -> NetworkCheck:
        get_tracer = cache(lambda: Tracer(pipeline.units))
        return NetworkCheck(
            PythonHarness(pipeline, self._sizes), self.options, lambda call: get_tracer().record_values(call)
        )

    def _add_outcome(self, outcome: Outcome) -> None:
        assessment = outcome.assessment
        if obstacle := assessment.error and describe_obstacle(assessment.error, self.program):
            outcome.assessment = Assessment(Verdict.INCONCLUSIVE, obstacle, error=assessment.error)
            outcome.is_required |= not any(o.is_required for o in self.outcomes)
        elif assessment.verdict is Verdict.WRONG:
            with warnings.catch_warnings(action="ignore"):  # trial edits cause many
                self._locate_fault(outcome)
        if (
            outcome.assessment.verdict is not Verdict.INCONCLUSIVE
            or outcome.is_required
            or assessment.verdict is Verdict.WRONG
        ):
            self.outcomes.append(outcome)

    def _list_editable_units(self, outcome: Outcome) -> list[Unit]:
        """Return the units of `outcome` that no earlier check has proved right."""
        check = outcome.check
        verified = {
            other.stages[0]
            for other in self.outcomes
            if isinstance(other.check, FamilyCheck) and other.assessment.verdict is Verdict.RIGHT
            if other.check.is_conclusive
        }
        if isinstance(check, FamilyCheck) and check.partner and check.is_right_with_course_cache():
            verified -= {check.partner}
        return [unit for unit in outcome.units if unit not in verified]

    def _locate_fault(self, outcome: Outcome) -> None:
        """Add the findings to `outcome`, or make it inconclusive."""
        assessment, check = outcome.assessment, outcome.check
        library, units = (
            list(dict.fromkeys([*outcome.units, *self._families])),
            self._list_editable_units(outcome),
        )
        is_typo = isinstance(assessment.error, NameError) and outcome.stages[-1].source is not None
        has_large_constant = bool(assessment.error) and any(
            re.search(r"(?<![\w.])(?<!e-)([4-9]|[1-9]\d+)\b", unit.text) for unit in outcome.units
        )
        is_guess = assessment.needs_repair or (has_large_constant and isinstance(check, NetworkCheck))
        is_certain, now = is_typo or not is_guess, time.process_time()
        seconds = min(_SEARCH_SECONDS, max(self._deadline - now, _MIN_SEARCH_SECONDS))
        if is_certain and isinstance(check, NetworkCheck) and (plausible := check.create_plausible_check()):
            search = RepairSearch(plausible, units, library, self._stack, seconds / 3)
            if steps := search.find_steps(1):
                outcome.assessment = plausible.update_assessment(assessment)
                outcome.findings = list_repaired_findings(plausible, units, steps)
                return
        search = RepairSearch(check, units, library, self._stack, now + seconds - time.process_time())
        analysis = search.first_analysis
        has_own_size = any(
            re.search(r"(?<![\w.])[1-9]\d+\b", ast.unparse(site.expression))
            for site in analysis.trace.open_sites[-1:]
        )
        # Several edits could turn correct code for an unknown model into code for a known one.
        if steps := search.find_steps(MAX_STEPS if is_certain else 0 if has_own_size else 1):
            outcome.findings = list_repaired_findings(check, units, steps)
        elif is_certain and (outcome.is_required or outcome.is_helper or _has_known_meaning(outcome)):
            outcome.findings = list_traced_findings(check, analysis, analysis.find_earlier_fault())
            self._unrepaired.update(outcome.stages)
        else:
            outcome.assessment = Assessment(
                Verdict.INCONCLUSIVE, describe_guess(assessment), error=assessment.error
            )


def _has_known_meaning(outcome: Outcome) -> bool:
    """Return whether an optional subject cannot mean something else than nnviz assumes."""
    unit, check = outcome.stages[-1], outcome.check
    if not isinstance(check, NetworkCheck) or len(outcome.stages) > 1 or unit.is_loop:
        return False
    return check.traits.is_course or (unit.short_name == "update_mini_batch" and not outcome.assessment.error)


def select_units(program: Program, options: CheckOptions) -> list[Unit]:
    """Return the units that `options.function` names; an empty list if it is None."""
    selected = [unit for unit in program.units if options.function in (unit.name, *unit.name.split("."))]
    if options.function and not selected:
        names = ", ".join(unit.name for unit in program.units)
        raise InputError(
            _("The file defines no function {name}. It defines: {names}.").format(
                name=options.function, names=names
            )
        )
    return selected


def check_source(source: Source, options: CheckOptions) -> Report:
    """Run and check `source` in this process. `child.check_file` adds the limits on time and memory."""
    try:
        with np.errstate(all="ignore"), ExitStack() as stack:
            program = load_program(source)
            selected = select_units(program, options)
            return ProgramChecker(program, options, stack, selected).check_program()
    except InputError as error:
        return Report(Verdict.INCONCLUSIVE, str(error), source=source.text)


def create_function_program(function: Callable[..., Any]) -> tuple[Program, Unit]:
    """Return the module around a live `function`, and the unit of that function."""
    finder, namespace = UnitFinder(), getattr(function, "__globals__", {})
    unit = finder.create_unit(function, getattr(function, "__name__", "function"))
    others = [
        other
        for other in finder.list_units(namespace)
        if other.function is not function and other.name != unit.name
    ]
    return Program([unit, *others], namespace), unit


def check_callable(function: Callable[..., Any], options: CheckOptions) -> Report:
    program, unit = create_function_program(function)
    with np.errstate(all="ignore"), ExitStack() as stack:
        return ProgramChecker(program, options, stack, [unit]).check_program()
