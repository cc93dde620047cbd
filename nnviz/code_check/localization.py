"""Rank the assignments of one run by how probably each is the first wrong one. It needs no syntax tree."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.check import Reference

_TOLERANCE = 2e-5
_PARENT_COUNT = 3


@dataclass(eq=False)
class Event:
    """One executed assignment. `parents` are the indices of the events whose values it read."""

    line: int
    name: str
    value: Array | None  # None unless it is numeric
    parents: tuple[int, ...] = ()
    site: Any = None
    is_item: bool = False  # `value` is the first item of a tuple, and `parents` include those of the others


class ReferenceIndex:
    """Matches a value with the references, up to transposition, a column of ones, and a factor such as m."""

    def __init__(self, references: Sequence[Reference], m: int) -> None:
        self.references = references
        self._factors = np.outer([1, -1, 2, -2, 0.5, -0.5], [1, m, 1 / m]).ravel()
        groups: dict[int, list[tuple[Array, int]]] = defaultdict(list)
        for index, (value, *_fields) in enumerate(references):
            forms = [value, value.T, *(value if len(value) == m else ())] if value.ndim == 2 else [value]
            for form in forms:
                if np.isfinite(form).all() and form.any():
                    groups[form.size].append((form.ravel(), index))
        self._groups = {
            size: (np.array([f for f, _ in group]), [i for _, i in group]) for size, group in groups.items()
        }

    def find_match(self, value: Array | None, is_exact: bool = False) -> Reference | None:
        """With `is_exact`, the factor must be 1."""
        if value is None or value.size not in self._groups:
            return None
        (matrix, indices), vector = self._groups[value.size], value.ravel()
        factors = matrix @ vector / (matrix * matrix).sum(axis=1)
        errors = np.abs(matrix * factors[:, None] - vector).max(axis=1)
        for row in np.flatnonzero(errors < _TOLERANCE * np.abs(vector).max()):
            if np.abs(self._factors[: 1 if is_exact else None] / factors[row] - 1).min() < _TOLERANCE:
                return self.references[indices[row]]
        return None


def collect_ancestors(events: Sequence[Event], indices: Iterable[int]) -> set[int]:
    ancestors = set(indices)
    for index in range(len(events) - 1, -1, -1):
        if index in ancestors:
            ancestors.update(events[index].parents)
    return ancestors


def sort_suspects(events: Sequence[Event], index: ReferenceIndex, root_indices: Sequence[int]) -> list[Event]:
    """Return all events, the most suspect first. The events at `root_indices` wrote the wrong results.

    The first suspect is the earliest value that flows into a wrong result, matches no reference, and is not
    an intermediate result of a quantity that is right.
    """
    matches = [index.find_match(event.value) for event in events]
    backward_slice = collect_ancestors(events, root_indices or range(len(events)))
    confirmed = [
        i for i, match in enumerate(matches) if match and match.description and i not in root_indices
    ]
    is_scale_wrong = any(matches[position] for position in root_indices)
    is_trivial: list[bool] = []
    for event in events:
        value = np.zeros(1) if event.value is None or not event.value.size else event.value
        is_index = bool((value == np.round(value)).all())
        is_constant = value.min() == value.max() and not (event.is_item and event.value is not None)
        is_trivial.append(is_index and (is_constant or all(is_trivial[i] for i in event.parents)))
    partial_results = [  # such as the sum that a loop has accumulated
        i
        for i, (event, match) in enumerate(zip(events, matches))
        if match and not event.is_item and i not in root_indices and (match.value % 1).any()
    ]
    cleared = collect_ancestors(events, confirmed + partial_results)

    def compute_rank(position: int) -> tuple[int, int]:
        value = events[position].value
        if position not in backward_slice:
            return (4 if is_trivial[position] else 5), position
        if matches[position] is None and position not in cleared and not is_trivial[position]:
            return 0, position
        is_scaled = position in confirmed and is_scale_wrong and not index.find_match(value, True)
        if position in root_indices or is_scaled:
            return 1, position
        return (3 if position in cleared and matches[position] is None else 2), -position

    order = sorted(range(len(events)), key=compute_rank)
    unmatched = [position for position in order if compute_rank(position)[0] == 0]
    # The inputs of the first suspect are more suspect than the values that only inherit its error.
    parents = _list_nearest_ancestors(events, unmatched[0]) if unmatched else []
    return [events[position] for position in dict.fromkeys([*unmatched[:1], *parents, *order])]


def _list_nearest_ancestors(events: Sequence[Event], position: int) -> list[int]:
    parents = sorted(set(events[position].parents), reverse=True)
    grandparents = sorted({index for parent in parents for index in events[parent].parents}, reverse=True)
    return [index for index in (*parents, *grandparents) if events[index].value is not None][:_PARENT_COUNT]
