"""Search for the fewest small edits that make a check pass, starting at the most suspect assignment."""

import ast
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from nnviz.code_check.analysis import Analysis
from nnviz.code_check.candidates import SiteCandidates
from nnviz.code_check.check import FRESH_SEEDS, Check
from nnviz.code_check.patch import Change, apply_change
from nnviz.code_check.program import Unit, list_names
from nnviz.code_check.tracing import Site

MAX_STEPS = 4
_COMPARISON_SECONDS = 0.3  # spent on finding a more plausible fix than the first
_TRIALS_AFTER_IMPROVEMENT = 150  # spent on finding one edit that corrects everything
_FIRST_SUSPECT_COUNT = 3
_RANK_COST = 0.1  # of each step down the list of suspects
_MAX_RANK_COST = 0.4


@dataclass
class Step:
    change: Change
    analysis: Analysis  # of the code before the change


def _is_loop_counter(site: Site) -> bool:
    """Return whether an edit at `site` could make a `while` loop endless."""
    tests = [node.test for node in ast.walk(site.unit.node) if isinstance(node, ast.While)]
    return any({*list_names(test)} & {*list_names(site.statement, ast.Store)} for test in tests)


class RepairSearch:
    """`stack` keeps a successful repair applied. Edits may call `library`. `seconds` is processor time."""

    def __init__(
        self, check: Check, units: Sequence[Unit], library: Sequence[Unit], stack: ExitStack, seconds: float
    ) -> None:
        self.check, self.units, self.library, self._stack = check, units, library, stack
        self.first_analysis = Analysis(check, units)
        self._deadline = time.process_time() + seconds
        self._max_cost = np.inf  # a change must cost less than the best fix so far

    def find_steps(self, max_count: int) -> list[Step]:
        """Return the changes that together pass on fresh inputs, or an empty list."""
        steps: list[Step] = []
        with ExitStack() as stack:
            for _attempt in range(max_count):
                analysis = Analysis(self.check, self.units) if steps else self.first_analysis
                change, count = self._find_change(analysis)
                if change is None:
                    break
                stack.enter_context(apply_change(change))
                steps.append(Step(change, analysis))
                if not count:
                    self._stack.push(stack.pop_all())
                    return steps
        return []

    def _try_change(self, change: Change) -> float:
        """Return the number of wrong outputs. It is 0 only if fresh inputs confirm that."""
        try:
            with apply_change(change):
                count = self.check.count_wrong_outputs(0)
                return (
                    np.inf if not count and any(map(self.check.count_wrong_outputs, FRESH_SEEDS)) else count
                )
        except SyntaxError, ValueError, TypeError:  # the edit is not valid Python there
            return np.inf

    def _find_change(self, analysis: Analysis) -> tuple[Change | None, float]:
        """Return the most plausible change that leaves the fewest wrong outputs, and their number."""
        best_change, best_count, trials_left = None, self.check.count_wrong_outputs(0), np.inf
        for change, cost in self._list_changes(analysis):
            if time.process_time() > self._deadline or (trials_left := trials_left - 1) < 0:
                break
            if not (count := self._try_change(change)):
                best_change, best_count, trials_left = change, 0, np.inf
                self._max_cost = cost
                self._deadline = min(self._deadline, time.process_time() + _COMPARISON_SECONDS)
                if not change.cost:
                    break
            elif count < best_count:
                if np.isfinite(best_count):
                    trials_left = min(trials_left, _TRIALS_AFTER_IMPROVEMENT)
                best_change, best_count = change, count
        return best_change, best_count

    def _list_changes(self, analysis: Analysis) -> Iterator[tuple[Change, float]]:
        """Yield each change with its cost: first the promising ones, and all at the first suspects."""
        sites = [s for s in analysis.sites if s in analysis.trace.scopes and not _is_loop_counter(s)]
        # No value depends on a loop's range in the trace, so its rank means nothing.
        sites[_FIRST_SUSPECT_COUNT:] = sorted(
            sites[_FIRST_SUSPECT_COUNT:], key=lambda site: not isinstance(site.statement, ast.For)
        )
        groups = [SiteCandidates(site, analysis, self.library) for site in sites]
        passes = sorted(
            ((rank, is_insertion) for rank in range(len(sites)) for is_insertion in (False, True)),
            key=lambda item: 4 * item[0] + 0.5 if item[1] else item[0],
        )
        deferred: list[tuple[Change, float]] = []
        for rank, is_insertion in passes:
            rank_cost, others = min(_RANK_COST * rank, _MAX_RANK_COST), []
            if rank_cost + is_insertion >= self._max_cost:
                continue
            for change, is_promising in groups[rank].list_changes(is_insertion):
                if time.process_time() > self._deadline:
                    return
                if not is_promising:
                    others.append((change, change.cost + rank_cost))
                elif change.cost + rank_cost < self._max_cost:
                    yield change, change.cost + rank_cost
            is_early = rank < _FIRST_SUSPECT_COUNT or sites[rank].is_store
            immediate_count = 60 if rank == 0 else 30 if is_early and not is_insertion else 0
            yield from (item for item in others[:immediate_count] if item[1] < self._max_cost)
            deferred += others[immediate_count:]
        yield from (item for item in sorted(deferred, key=lambda item: item[1]) if item[1] < self._max_cost)
