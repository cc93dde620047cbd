"""One traced run of faulty code, with its assignments in the order of suspicion."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.check import Check, WrongOutput
from nnviz.code_check.localization import Event, ReferenceIndex, collect_ancestors, sort_suspects
from nnviz.code_check.program import Unit
from nnviz.code_check.tracing import Site, Tracer

_MAX_SUBSTITUTED_EVENTS = 8
_MAX_SUBSTITUTIONS = 16  # for one event


class Analysis:
    def __init__(self, check: Check, units: Sequence[Unit]) -> None:
        self._check, self._tracer = check, Tracer(units)
        self.trace = self._tracer.trace_call(lambda: check.list_wrong_outputs(0))
        self.wrong_outputs: list[WrongOutput] = self.trace.result or []
        self.index = ReferenceIndex(check.list_references(), check.m)
        roots = [
            index
            for output in self.wrong_outputs
            for index in list(self.trace.find_writers(output.source))[:1]
        ]
        self.suspects = sort_suspects(self.trace.events, self.index, roots)
        if self.trace.error:
            interrupted = [
                Event(site.line, site.name, None, site=site) for site in self.trace.open_sites[::-1]
            ]
            unmatched = [event for event in self.suspects[:2] if not self.index.find_match(event.value)]
            self.suspects = [*interrupted[:1], *unmatched, *interrupted[1:], *self.trace.events[::-1]]

    @cached_property
    def sites(self) -> list[Site]:
        return list(dict.fromkeys(event.site for event in self.suspects))

    def _list_substitutes(self, value: Array) -> Iterator[Array]:
        """Yield the references in the shape of `value`, each with the factors that bring it nearest."""
        m, norm = self._check.m, np.linalg.norm(value)
        for reference in sorted(self.index.references, key=lambda reference: not reference.description):
            for form in (reference.value, reference.value.T)[: max(reference.value.ndim, 1)]:
                if np.squeeze(form).shape == np.squeeze(value).shape:
                    scaled = [form.reshape(value.shape) * factor for factor in (1, 1 / m, m)]
                    scaled.sort(key=lambda array: abs(np.log(np.linalg.norm(array) / norm)))
                    yield from (
                        array
                        for array in scaled[: 1 + bool(reference.description)]
                        if not np.allclose(array, value)
                    )

    def find_earlier_fault(self) -> Event | None:
        """Return the first ancestor of the first suspect where a reference value corrects every result.

        Such a value is wrong although it matches another reference, so the comparison alone misses it.
        """
        events = self.trace.events
        if self.trace.error or not self.suspects:
            return None
        first = events.index(self.suspects[0])
        ancestors = sorted(collect_ancestors(events, [first]) - {first})
        candidates = [(i, value) for i in ancestors if (value := events[i].value) is not None and value.ndim]
        for index, value in candidates[-_MAX_SUBSTITUTED_EVENTS:]:
            substitutes = self._list_substitutes(value) if value.any() else ()
            for _count, substitute in zip(range(_MAX_SUBSTITUTIONS), substitutes):
                trace = self._tracer.trace_call(
                    lambda: self._check.list_wrong_outputs(0), False, {index: substitute}
                )
                if trace.result == []:
                    return events[index]
        return None
