"""Random numbers that suit hand calculation, and formula lines that state them."""

import math
from random import Random

import numpy as np
from numpy.typing import ArrayLike

from nnviz.arrays import Array
from nnviz.exercises.variant import Formula
from nnviz.notation.symbols import Expression
from nnviz.steps.step import FormulaItem, Matrix, Value


def draw_tenths(rng: Random, shape: tuple[int, ...], minimum: int = 2, maximum: int = 15) -> Array:
    """Return multiples of 0.1 with `minimum` to `maximum` tenths and either sign. None is ±1."""
    choices = [sign * tenths for tenths in range(minimum, maximum + 1) if tenths != 10 for sign in (-1, 1)]
    return np.reshape([tenths / 10 for tenths in rng.choices(choices, k=math.prod(shape))], shape)


def build_item(name: Expression, value: ArrayLike) -> Value | Matrix:
    """Return a scalar, or a matrix in which a vector is one row."""
    array = np.asarray(value, float)
    return Matrix(np.atleast_2d(array), name) if array.ndim else Value(float(array), name)


def build_given_line(*items: Value | Matrix) -> list[FormulaItem]:
    """Return the line “name = value, name = value, …”."""
    line: list[FormulaItem] = []
    for item in items:
        line += [t"{',\u2003' * bool(line)}{item.name} = ", item]
    return line


def create_constant_formula(value: ArrayLike) -> Formula:
    """Return the formula of a step that reads no earlier answer."""
    return lambda _values: np.asarray(value, float)
