"""The numbers that an open question asks for. Every number format writes them as `HIDDEN_TEXT`.

Like the notation, one set is active in a process. Values are matched by magnitude, so that they are hidden
in every pane, also where a formula negates them.
"""

from collections.abc import Iterable
from typing import NamedTuple

HIDDEN_TEXT = "?"
RELATIVE_TOLERANCE = 1e-6  # covers single precision and another order of summation


class Interval(NamedTuple):
    low: float
    high: float


type HiddenValues = tuple[Interval, ...]

_hidden_values: HiddenValues = ()


def create_hidden_values(
    values: Iterable[float], visible_values: Iterable[float] = (), tolerance: float = 0.0
) -> HiddenValues:
    """Return the intervals of magnitudes within the absolute `tolerance` of `values`.

    An interval that contains one of `visible_values` is omitted, because the question gives that number.
    """
    visible_magnitudes = {abs(value) for value in visible_values}
    intervals = (
        Interval(
            magnitude * (1 - RELATIVE_TOLERANCE) - tolerance, magnitude * (1 + RELATIVE_TOLERANCE) + tolerance
        )
        for magnitude in sorted({abs(value) for value in values})
    )
    return tuple(
        interval
        for interval in intervals
        if not any(interval.low <= magnitude <= interval.high for magnitude in visible_magnitudes)
    )


def get_hidden_values() -> HiddenValues:
    return _hidden_values


def set_hidden_values(hidden_values: HiddenValues) -> None:
    """Activate `hidden_values`. An equal set keeps its identity, which views use as a cache key."""
    global _hidden_values
    if hidden_values != _hidden_values:
        _hidden_values = hidden_values


def is_hidden(value: float) -> bool:
    return bool(_hidden_values) and any(low <= abs(value) <= high for low, high in _hidden_values)
