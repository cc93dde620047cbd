"""Infer from the values of an answer to how many digits they were rounded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nnviz.arrays import Array

MIN_DIGITS = 3
COARSE_UNIT = 1e-2  # two decimals can refute a value, but not confirm it
DEFAULT_UNIT = 1e-4
MAX_STEP_UNIT = 1e-3
FLOAT_TOLERANCE = 1e-6  # relative to the largest value of a quantity; covers single precision


@dataclass(frozen=True, eq=False)
class Precision:
    """The rounding of one variable.

    units         the unit of each value's last digit, assuming trailing zeros up to MIN_DIGITS digits
    written_unit  the unit of the last digit that the answer demonstrably has
    step_unit     the unit to which intermediate results may have been rounded; 0 for full precision
    """

    units: Array
    written_unit: float
    step_unit: float

    def with_max_unit(self, unit: float) -> Precision:
        """Account for trailing zeros. Intermediate results may still have the usual four decimals."""
        step_unit = min(self.step_unit, max(unit, DEFAULT_UNIT))
        return Precision(np.minimum(self.units, unit), min(self.written_unit, unit), step_unit)


def infer_precisions(variables: Sequence[Array], is_rounded_input: Sequence[bool]) -> list[Precision]:
    """Infer each variable's precision. Variables with fewer than MIN_DIGITS digits inherit the others'.

    `is_rounded_input` marks the inexact variables that later results are computed from.
    """
    units = [infer_units(values, MIN_DIGITS) for values in variables]
    few_digit_flags = [
        not values.any() or bool((infer_units(values, MIN_DIGITS - 1) > 2 * unit).any())
        for values, unit in zip(variables, units)
    ]
    # The bias unit is exactly 1, and is no evidence of rounding.
    rounded_units = [unit * (values != 1) for values, unit in zip(variables, units)]
    evidence = [unit for unit, has_few_digits in zip(rounded_units, few_digit_flags) if not has_few_digits]
    # One scalar in ten ends in 0 and looks coarser than it is, so matrices take precedence.
    matrix_units = [unit.max() for unit in evidence if unit.size > 1]
    common_unit = max(matrix_units or [unit.max() for unit in evidence], default=DEFAULT_UNIT)
    common_unit = float(min(common_unit, MAX_STEP_UNIT))
    step_units = [
        common_unit if has_few_digits else min(float(unit.max()), common_unit or MAX_STEP_UNIT)
        for unit, has_few_digits in zip(rounded_units, few_digit_flags)
    ]
    input_unit = max(
        (
            unit
            for unit, is_rounded, has_few_digits in zip(step_units, is_rounded_input, few_digit_flags)
            if is_rounded and not has_few_digits
        ),
        default=0.0,
    )
    precisions = []
    for values, unit, has_few_digits, step_unit in zip(variables, units, few_digit_flags, step_units):
        written_unit = common_unit if has_few_digits and evidence else float(infer_units(values, 0).min())
        unit = np.full(len(values), common_unit) if has_few_digits else unit
        precisions.append(Precision(unit, written_unit, max(step_unit, input_unit)))
    return precisions


def infer_units(values: Array, min_digits: int) -> Array:
    """Return the unit of each value's last digit, if all have the same decimals or significant digits.

    A value with fewer than `min_digits` digits is padded with zeros. The unit is 0 at full precision.
    """
    is_usable = np.isfinite(values) & (np.abs(values) > 1e-290)
    usable = values[is_usable]
    magnitudes = 10.0 ** np.floor(np.log10(np.abs(usable)))
    # Octave extracts a common factor from a matrix of large numbers, and prints decimals of the quotient.
    factor = magnitudes.max(initial=1.0)
    units = np.full(len(values), _find_common_unit(usable, 10.0**-min_digits * factor))
    mantissa_unit = _find_common_unit(usable / magnitudes, 10.0 ** min(0, 1 - min_digits))
    units[is_usable] = np.maximum(units[is_usable], magnitudes * mantissa_unit)
    return units


def _find_common_unit(values: Array, max_unit: float) -> float:
    """Return the largest power of ten, up to `max_unit`, of which every value is a multiple; or 0."""
    min_unit = 1e-8 * np.abs(values).max(initial=0.0)
    unit = max_unit
    while unit > min_unit:
        multiples = values / unit
        if (np.abs(multiples - multiples.round()) <= 1e-13 * np.abs(multiples)).all():
            return unit
        unit /= 10
    return 0.0
