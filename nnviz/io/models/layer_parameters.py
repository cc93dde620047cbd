"""Join separate weights and biases, named W1, b1, W2, b2, …, into one matrix for each layer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.parameter_names import Role, parse_parameter_name


class Parameter(NamedTuple):
    """One W or b. `is_flat` is true if its source does not say whether it is a row or a column."""

    name: str
    values: Array
    is_flat: bool = False


def join_parameters(
    parameters: Sequence[Parameter], is_transposed: bool | None, *, is_dense: bool = True
) -> list[Array]:
    """Return [b | W] for each layer, with a row for each unit.

    `is_transposed` says whether the notation's W is inputs × units, and is None if the notation has no W.
    It is used only where the shapes do not decide. With `is_dense`, each W must fit the layer before it.
    """
    pairs = _group_parameters(parameters)
    for W, b in pairs:
        if min(b.values.shape) > 1 or b.values.size not in W.values.shape:
            raise InputError(
                _(
                    "{weights} is {0}×{1} and {bias} is {2}×{3}. The bias must be a vector with one entry "
                    "for each unit, so with {0} or {1} entries."
                ).format(*W.values.shape, *b.values.shape, weights=W.name, bias=b.name)
            )
    thetas = []
    for W, b in pairs:
        is_symmetric = np.array_equal(W.values, W.values.T)
        if _is_square(W) and not is_symmetric:
            has_unit_columns = _infer_transposition(pairs, W, is_transposed)
        else:
            has_unit_columns = len(W.values) != b.values.size
        thetas.append(np.column_stack([b.values.ravel(), W.values.T if has_unit_columns else W.values]))
    for (W, _b), theta, previous_theta in zip(pairs[1:], thetas[1:], thetas):
        if is_dense and theta.shape[1] - 1 != len(previous_theta):
            raise InputError(
                _(
                    "{weights} is {0}×{1}, but the layer before it has the size {size}. "
                    "Give the matrices of one network, numbered from input to output."
                ).format(*W.values.shape, weights=W.name, size=len(previous_theta))
            )
    return thetas


def _group_parameters(parameters: Sequence[Parameter]) -> list[tuple[Parameter, Parameter]]:
    """Return (W, b) for each layer, in order. The numbers may start at 0, 1 or 2."""
    by_key: dict[tuple[Role, int], Parameter] = {}
    parsed_items = [(parsed, item) for item in parameters if (parsed := parse_parameter_name(item.name))]
    is_numbered = any(number is not None for (_role, number), _item in parsed_items)
    for (role, number), parameter in parsed_items:
        if number is None and is_numbered:  # such as a loop variable in a saved workspace
            continue
        if (key := (role, 1 if number is None else number)) in by_key:
            raise InputError(
                _("“{first}” and “{second}” belong to the same layer. Keep one of them.").format(
                    first=by_key[key].name, second=parameter.name
                )
            )
        by_key[key] = parameter
    numbers = [number for _role, number in by_key]
    layer_numbers = range(min(*numbers, 2), max(numbers) + 1)
    roles: dict[Role, str] = {"weights": "W", "biases": "b"}
    if missing := [f"{roles[role]}{l}" for l in layer_numbers for role in roles if (role, l) not in by_key]:
        raise InputError(
            _("These weights lack {names}. Give W1, b1, W2, b2, … with no number left out.").format(
                names=", ".join(missing[:10])
            )
        )
    return [(by_key["weights", l], by_key["biases", l]) for l in layer_numbers]


def _is_square(parameter: Parameter) -> bool:
    return len(set(parameter.values.shape)) == 1


def _infer_transposition(
    pairs: Sequence[tuple[Parameter, Parameter]], square: Parameter, is_transposed: bool | None
) -> bool:
    """Return whether `square` is inputs × units: by the other matrices, a column b, the notation, a row b."""
    by_matrix = {len(W.values) != b.values.size for W, b in pairs if not (_is_square(W) or W.is_flat)}
    by_bias = {len(b.values) == 1 for _W, b in pairs if b.values.size > 1 and not b.is_flat}
    if len(by_matrix) == 1:
        return by_matrix.pop()
    if by_bias == {False}:
        return False
    if is_transposed is not None:
        return is_transposed
    if by_bias == {True}:
        return True
    raise InputError(
        _(
            "{weights} is square, so its shape does not say whether a unit’s weights are a row or a column. "
            "Choose the notation, with --notation or View ▸ Notation: dls for W·x + b, cs231n for x·W + b."
        ).format(weights=square.name)
    )
