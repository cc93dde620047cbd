"""Validation of user-supplied values. Each function raises `InputError`."""

from collections.abc import Collection
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in tuple(choices):
        raise InputError(
            _("There is no {name} called “{value}”. Choose one of: {choices}.").format(
                name=name, value=value, choices=", ".join(choices)
            )
        )


def check_integer_range(name: str, value: object, minimum: int, maximum: int = 10**15) -> None:
    if not (isinstance(value, Integral) and minimum <= int(value) <= maximum):
        raise InputError(
            _("“{name}” must be a whole number from {least} to {most:,}, not {value}.").format(
                name=name, least=minimum, most=maximum, value=value
            )
        )


def to_finite_array(values: ArrayLike, name: str, dtype: DTypeLike = float) -> Array:
    """Convert `values` to an array of finite floats. `name` identifies the parameter in error messages."""
    try:
        array = np.asarray(values)
        array = array.astype(dtype, casting="same_kind" if array.dtype.kind == "c" else "unsafe", copy=False)
    except TypeError, ValueError, OverflowError:
        raise InputError(
            _("{name} must hold real numbers, in rows of equal length.").format(name=name)
        ) from None
    if not np.isfinite(array).all():
        raise InputError(
            _("{name} holds an empty, infinite or NaN entry. Put a number there.").format(name=name)
        )
    return array
