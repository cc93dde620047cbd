"""Check one function of a family against the cases of its record."""

import re
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import cache
from typing import Any

import numpy as np

from nnviz.analysis.verdict import Verdict
from nnviz.arrays import Array
from nnviz.code_check.check import CODE_ERRORS, Assessment, Reference, WrongOutput
from nnviz.code_check.families.family import Cache, Case, Context, Family, M, Variant
from nnviz.code_check.families.registry import FAMILIES
from nnviz.code_check.models import TOLERANCE
from nnviz.code_check.program import Unit
from nnviz.code_check.results import ConventionError, list_leaves
from nnviz.code_check.tracing import to_numeric
from nnviz.i18n import _

_ABSOLUTE_TOLERANCE = 1e-9  # for a gradient that is 0, such as that of a bias before batch normalization


def find_family(unit: Unit) -> str | None:
    """Return the ID of the family of `unit`. Optional parameters at the end may be extra."""
    names = [parameter.name.lower() for parameter in unit.parameters]
    required_count = sum(parameter.default is parameter.empty for parameter in unit.parameters)
    signatures = [",".join(names[:count]) for count in range(required_count, len(names) + 1)]
    for family_id, family in FAMILIES.items():
        is_applicable = (family.is_helper or not unit.needs_instance) and re.search(
            family.name, unit.short_name.lower()
        )
        if (
            is_applicable
            and re.search(family.body, unit.text)
            and any(re.fullmatch(family.parameters, signature) for signature in signatures)
        ):
            return family_id
    return None


def _list_differences(name: str, actual: Any, expected: Any) -> Iterator[WrongOutput]:
    if isinstance(expected, dict):
        for key, item in expected.items():
            own_item = actual.get(key) if isinstance(actual, dict) else None
            yield from _list_differences(f"{name}[{key!r}]" if name else key, own_item, item)
    elif isinstance(expected, list):
        items = actual if isinstance(actual, list | tuple) else []
        yield from _list_differences(f"len({name})", len(items), len(expected))
        for index, pair in enumerate(zip(items, expected)):
            yield from _list_differences(f"{name}[{index}]", *pair)
    elif expected is not None:
        value, expected = (
            to_numeric(np.array(actual) if isinstance(actual, list) else actual),
            np.asarray(expected, float),
        )
        if value is None:
            value = np.zeros(0)
        elif value.size == 1 and not expected.ndim:
            value = value.reshape(())
        tolerance = TOLERANCE * np.abs(expected).max() + _ABSOLUTE_TOLERANCE
        if value.shape != expected.shape or not np.abs(value - expected).max() <= tolerance:
            yield WrongOutput(name, value, expected, actual)


class FamilyCheck:
    """`partner` is the program's forward function, which computes the cache that `unit` takes."""

    m = M

    def __init__(self, unit: Unit, family: Family, partner: Unit | None = None) -> None:
        self.unit, self.family, self.partner = unit, family, partner
        self._variant = family.variants[0]
        self._list_cases: Callable[[Variant, int], list[Case]] = cache(
            lambda variant, seed: list(variant(Context(np.random.default_rng(seed))))
        )
        self._expected: dict[int, dict[str, Any]] = {}  # by the index of the case, in the last run

    @property
    def is_conclusive(self) -> bool:
        """Whether a function that passes cannot be the wrong variant for its caller."""
        takes_z = self._variant is self.family.variants[0] and [p.name for p in self.unit.parameters] == ["z"]
        return (
            len(self.family.variants) == 1
            or not self.family.is_helper
            or (takes_z and "softmax" not in self.unit.name)
        )

    def is_right_with_course_cache(self) -> bool:
        """Return whether a fault may be in the cache that `partner` stores."""
        check = FamilyCheck(self.unit, self.family)
        has_course_cache = all(
            argument.course_value is not None
            for case in self._list_cases(self._variant, 0)
            for argument in case.arguments
            if isinstance(argument, Cache)
        )
        return not has_course_cache or check.evaluate_code().verdict is Verdict.RIGHT

    def _call_unit(self, unit: Unit, arguments: Sequence[Any]) -> Any:
        instance: list[Any] = [object.__new__(unit.owner)] if unit.owner and unit.needs_instance else []
        return unit.function(*instance, *arguments)

    def _create_argument(self, argument: Any) -> Any:
        if not isinstance(argument, Cache):
            return deepcopy(argument)
        result = self.partner and self._call_unit(self.partner, deepcopy(argument.forward_arguments))
        if isinstance(result, tuple):
            return result[1]
        if argument.course_value is None:
            raise ConventionError
        return deepcopy(argument.course_value)

    def list_wrong_outputs(self, seed: int) -> list[WrongOutput]:
        outputs: list[WrongOutput] = []
        for index, case in enumerate(self._list_cases(self._variant, seed)):
            arguments = [self._create_argument(argument) for argument in case.arguments]
            result = (
                case.call(self.unit.function, *arguments)
                if case.call
                else self._call_unit(self.unit, arguments)
            )
            expected = self._expected[index] = (
                case.expected(result) if callable(case.expected) else case.expected
            )
            results = [*(result if isinstance(result, tuple) else [result]), *[None] * len(expected)]
            for (name, value), actual in zip(expected.items(), results):
                outputs += _list_differences(name, actual, value)
        return outputs

    def count_wrong_outputs(self, seed: int) -> float:
        try:
            return len(self.list_wrong_outputs(seed))
        except CODE_ERRORS:
            return np.inf

    def evaluate_code(self) -> Assessment:
        counts = []
        for variant in self.family.variants:
            self._variant = variant
            counts.append(self.count_wrong_outputs(0) + self.count_wrong_outputs(1))
            if not counts[-1]:
                return Assessment(Verdict.RIGHT, _("It is right."))
        self._variant = self.family.variants[int(np.argmin(counts))]
        try:
            self.list_wrong_outputs(0)
        except ConventionError:
            return Assessment(
                Verdict.INCONCLUSIVE,
                _("It needs the cache of its forward function. Put that in the same file."),
            )
        except CODE_ERRORS as error:
            summary = _("It raises {kind}: {error}").format(kind=type(error).__name__, error=error)
            return Assessment(Verdict.WRONG, summary, needs_repair=self.family.is_helper, error=error)
        return Assessment(Verdict.WRONG, _("Its result differs from the expected one."))

    def list_references(self) -> list[Reference]:
        references = []
        for index, case in enumerate(self._list_cases(self._variant, 0)):
            expected = self._expected.get(index, {}) if callable(case.expected) else case.expected
            references += [
                Reference(leaf.value, _("the result `{name}`").format(name=leaf.name))
                for leaf in list_leaves(expected)
            ]
            inputs = [
                argument
                for argument in case.arguments
                if isinstance(argument, np.ndarray | dict | Cache | float)
            ]
            references += [Reference(leaf.value) for leaf in list_leaves((*inputs, *case.intermediates))]
        return references

    def create_mismatch(self, reference: Reference, actual: Array, expected: Array) -> None:
        return None
