"""The derivative of each single operation, evaluated on a recorded propagation."""

from dataclasses import replace

import numpy as np

from nnviz.arrays import Array
from nnviz.nn.activations import ACTIVATIONS
from nnviz.nn.objective import ignore_float_errors
from nnviz.notation.notations import Notation
from nnviz.notation.symbols import Quantity
from nnviz.project.project import Project
from nnviz.steps.step import Trace

MAX_COST_DERIVATIVE = 1e10  # above it, 1 − h has too few significant digits to divide by
MAX_SOFTMAX_OUTPUTS = 1000  # the softmax Jacobian has K² entries


def trace_without_mistakes(project: Project, row: int) -> Trace:
    """Trace `row` with correct backpropagation, regardless of `project.mistakes`."""
    return Trace.from_row(replace(project, mistakes=frozenset()) if project.mistakes else project, row)


def format_example_error(notation: Notation) -> str:
    """Return the symbol of ∂cost/∂z for the cost of one example, which contains no 1/m."""
    error = Quantity.ERROR
    return notation.format_text(t"{Quantity.EXAMPLE_COUNT}·{error}" if notation.is_error_averaged else error)


def compute_activation_jacobian(trace: Trace, l: int) -> Array:
    """Return ∂a⁽ˡ⁾/∂z⁽ˡ⁾: a K × K matrix for softmax, and otherwise the vector of its diagonal."""
    a, name = trace.get_activations(l)[:, 0], trace.get_activation_name(l)
    if name == "softmax":
        identity: Array = np.eye(len(a))
        jacobian: Array = a[:, None] * (identity - a)
        return jacobian
    return ACTIVATIONS[name].derivative(a, np.empty_like(a))


@ignore_float_errors
def compute_cost_derivative(trace: Trace) -> Array | None:
    """Return ∂cost/∂h, or None if the output activation and the cost must be differentiated together.

    That is the case beyond MAX_COST_DERIVATIVE or MAX_SOFTMAX_OUTPUTS. δ⁽ᴸ⁾ is then their joint derivative.
    """
    assert trace.y is not None
    h, y, is_softmax = trace.h[:, 0], trace.y[:, 0], trace.architecture.output == "softmax"
    if is_softmax and len(h) > MAX_SOFTMAX_OUTPUTS:
        return None
    if trace.architecture.loss == "squared":
        return np.asarray(h - y)
    derivative = np.where(y == 0, 0.0, -y / h)
    if not is_softmax:
        derivative += np.where(y == 1, 0.0, (1 - y) / (1 - h))
    return derivative if np.abs(derivative).max() <= MAX_COST_DERIVATIVE else None
