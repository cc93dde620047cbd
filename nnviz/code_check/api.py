"""`nnviz.check`: check a live function, class or module."""

import inspect
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import pairwise
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nnviz.analysis.verdict import Verdict
from nnviz.code_check.check import CODE_ERRORS
from nnviz.code_check.convention import Bias
from nnviz.code_check.engine import ProgramChecker, create_function_program
from nnviz.code_check.network_check import NetworkCheck
from nnviz.code_check.probe import Probe
from nnviz.code_check.program import Program, UnitFinder
from nnviz.code_check.report import CheckOptions, Report
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.network import Network

DEBUG_LAMBDA = 3.0


def check(
    function: Callable[..., Any] | ModuleType,
    network: Network | None = None,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    lam: float | None = None,
) -> Report:
    """Run your function, class or module, and say whether it is right or which line is wrong.

    Print the result to read it; it is true if the code is right. `findings` holds each faulty line with its
    `fix`. nnviz infers the calling convention from the parameter names and by trying, as for

        (nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lambda_)
        (Theta1, Theta2, X, y, lam)
        (thetas, X, y, lam)            with thetas a list, a dict from 1, or one unrolled vector
        (W1, b1, W2, b2, X, Y, lam)    with examples in rows or in columns

    Code that is right for another activation, output or cost is reported as right for that one. The reported
    numbers are those of the course's debug network, unless you give a `network`, `X` and `y`. λ is 3 unless
    you give `lam`.
    """
    if network is not None and not isinstance(network, Network):
        network = Network(network)
    if len({network is None, X is None, y is None}) > 1:
        raise InputError(_("Give the network, X and y together, or none of them to use the debug network."))
    if not callable(function) and not isinstance(function, ModuleType):
        raise InputError(_("Pass the function itself, without calling it: nnviz.check(my_function)."))
    is_function = not isinstance(function, ModuleType | type)
    if isinstance(function, ModuleType | type):
        namespace = vars(function if isinstance(function, ModuleType) else sys.modules[function.__module__])
        units = list(UnitFinder().list_methods(function)) if isinstance(function, type) else []
        program = Program(
            [*units, *(u for u in UnitFinder().list_units(namespace) if u.owner is not function)], namespace
        )
    else:
        program, unit = create_function_program(inspect.unwrap(function))
        units = [unit]
    options = CheckOptions(lam=DEBUG_LAMBDA if lam is None else lam)
    with np.errstate(all="ignore"):
        with ExitStack() as stack:
            checker = ProgramChecker(program, options, stack, units, network.sizes if network else None)
            report = checker.check_program()
        outcomes = [outcome for outcome in checker.outcomes if not outcome.is_helper]
        if is_function and not report.ok:
            _raise_if_not_callable(report, outcomes[0].assessment.error if outcomes else None, bool(outcomes))
        network_check = next((o.check for o in outcomes if isinstance(o.check, NetworkCheck)), None)
        if not is_function or network_check is None or report.verdict is Verdict.INCONCLUSIVE:
            return report
        if network_check.is_self_consistent:
            summary = "\n".join([_("The code could not be checked."), *report.summary.split("\n")[1:]])
            return replace(report, verdict=Verdict.INCONCLUSIVE, summary=summary)
        if network is None or X is None or y is None:
            probe = _create_debug_probe(network_check)
        else:
            network, rows, Y = network.bind_examples(X, y)
            probe = Probe(tuple(network.theta.values()), rows.astype(float), Y, network_check.lam)
        with suppress(*CODE_ERRORS):  # the function may rely on the sizes on which it was checked
            details = network_check.diagnose_probe(probe)
            if details.pop("unexplained", 0) or network is None:
                details.pop("mistakes", None)
            report = replace(report, **details)
        return _compare_with_network(report, network) if network else report


def _raise_if_not_callable(report: Report, error: BaseException | None, is_recognized: bool) -> None:
    if error:
        raise InputError(
            f"{report.message}\n" + _("If your function expects other sizes, pass network, X and y.")
        ) from error
    if report.not_written:
        message = _("Your function returned a {kind}. Return J, the gradient, or both, as numbers or arrays.")
        raise InputError(message.format(kind=type(None).__name__))
    if not is_recognized and report.verdict is Verdict.INCONCLUSIVE:
        raise InputError(report.summary)


def _compare_with_network(report: Report, network: Network) -> Report:
    """Code that is right for another model is not confirmed for a network with chosen functions."""
    options = network.function_options
    if not report.ok or options in (report.model, Network(network.theta).function_options):
        return report
    line = _("The network that you passed has activation={activation}, output={output} and cost={cost}.")
    lines = [*report.summary.split("\n")[1:], line.format(**options)]
    return replace(report, verdict=Verdict.INCONCLUSIVE, summary="\n".join(lines))


def _create_debug_probe(network_check: NetworkCheck) -> Probe:
    """Return the case of the course's checkNNGradients, with the checked code's depth and outputs."""
    convention = network_check.convention
    sizes = [3, *range(5, 3 + len(convention.sizes)), min(convention.sizes[-1], 3)]

    def create_sine_matrix(row_count: int, column_count: int) -> Any:
        return np.sin(np.arange(1, row_count * column_count + 1)).reshape(row_count, -1, order="F") / 10

    thetas = tuple(
        create_sine_matrix(row_count, column_count + 1) for column_count, row_count in pairwise(sizes)
    )
    for theta in thetas:
        theta[:, 0] *= convention.bias is not Bias.NONE
    Y = np.eye(3)[[1, 2, 0, 1, 2], -sizes[-1] :]
    return Probe(thetas, create_sine_matrix(5, 3)[: convention.m], Y[: convention.m], network_check.lam)
