"""Identify the logic gate that a neuron computes, and set its weights to compute a specified gate."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset, enumerate_bit_rows
from nnviz.errors import InputError
from nnviz.i18n import N_, _
from nnviz.logic.minimization import Term, find_essential_cover
from nnviz.logic.separability import is_separable
from nnviz.nn.parameters import Unit, Weight
from nnviz.project.project import Project
from nnviz.validation import check_choice

__all__ = [
    "COMPOSABLE_GATES",
    "GATE_FUNCTIONS",
    "GATE_WEIGHT",
    "build_gate_weights",
    "compute_gate_targets",
    "compute_unit_labels",
    "has_gate_targets",
    "is_separable",
    "is_truth_table",
    "needs_hidden_layer",
    "with_gate",
]

GATE_WEIGHT = 20.0  # the course's weight magnitude for a gate input
BIT_TOLERANCE = 0.2  # maximum distance from 0 or 1 for an activation to count as a bit
CONSTANT_TOLERANCE = 0.005  # the same for “always 0” and “always 1”: a neuron then shows 0.00 or 1.00
MAX_LABEL_LENGTH = 28
COMPOSABLE_GATES = ("AND", "OR", "NAND", "NOR", "NOT", "copy")
UNARY_GATES = ("NOT", "copy")

# Each function maps the m × n inputs of a truth table to its m targets.
GATE_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    N_("AND"): lambda X: X.min(axis=1),
    N_("OR"): lambda X: X.max(axis=1),
    N_("NAND"): lambda X: 1.0 - X.min(axis=1),
    N_("NOR"): lambda X: 1.0 - X.max(axis=1),
    N_("XOR"): lambda X: X.sum(axis=1) % 2,
    N_("XNOR"): lambda X: 1.0 - X.sum(axis=1) % 2,
    N_("majority"): lambda X: 1.0 * (X.mean(axis=1) > 0.5),
    N_("NOT"): lambda X: 1.0 - X[:, 0],
    N_("copy"): lambda X: X[:, 0].copy(),
}


def compute_gate_targets(data: Dataset) -> dict[str, Array]:
    """Return the m targets of each gate that applies to `data`; empty unless it is a truth table."""
    return _compute_distinct_targets(data.values.astype(float)) if data.has_boolean_inputs else {}


def is_truth_table(data: Dataset) -> bool:
    """Return whether `data` has binary targets for every combination of its binary inputs."""
    return (
        data.has_boolean_inputs
        and len(data.classes) <= 2
        and bool(np.isin(data.targets, (0, 1)).all())
        and len(set(map(tuple, data.values.tolist()))) == 2 ** data.values.shape[1]
    )


def has_gate_targets(data: Dataset) -> bool:
    """Return whether every output of `data` is one of `GATE_FUNCTIONS`."""
    gate_targets = compute_gate_targets(data).values()
    return all(any(np.array_equal(y, target) for target in gate_targets) for y in data.targets.T)


def _compute_distinct_targets(X: Array) -> dict[str, Array]:
    targets: dict[str, Array] = {}
    for name, gate in GATE_FUNCTIONS.items():
        y = gate(X)
        if (name in UNARY_GATES) == (X.shape[1] == 1) and not any(
            (y == other).all() for other in targets.values()
        ):
            targets[name] = y
    return targets


def compute_unit_labels(project: Project) -> dict[Unit, str]:
    """Return a label for the Boolean function of the inputs that each hidden and output unit computes."""
    if not project.data.has_boolean_inputs:
        return {}
    network, names = project.network, project.data.preprocessor.input_names
    propagation = network.propagate(enumerate_bit_rows(len(names)))
    labels = {}
    for l, a in propagation.a_without_bias.items():
        level = _to_logic_level(a, network.architecture.get_activation(l))
        is_on = np.abs(level - 1) <= BIT_TOLERANCE
        for j, is_binary in enumerate((is_on | (np.abs(level) <= BIT_TOLERANCE)).all(axis=1), 1):
            if not is_binary:
                labels[Unit(l, j)] = _("undecided")
            elif is_on[j - 1].any() == is_on[j - 1].all():
                labels[Unit(l, j)] = _format_constant_label(a[j - 1], is_on=bool(is_on[j - 1, 0]))
            else:
                labels[Unit(l, j)] = _format_label(is_on[j - 1], names)
    return labels


def _format_constant_label(a: Array, *, is_on: bool) -> str:
    """Label a unit with one logic level on all rows. Name a number only if all activations `a` equal it."""
    if np.abs(a - is_on).max() < CONSTANT_TOLERANCE:
        return _("always 1") if is_on else _("always 0")
    return _("always high") if is_on else _("always low")


def _to_logic_level(a: Array, activation: str) -> Array:
    """Map `a` to a scale where false is 0 and true is 1. ReLU is unbounded, so it is clipped at 1."""
    if activation == "tanh":
        return np.asarray((a + 1) / 2)
    return np.minimum(a, 1) if activation == "relu" else a


def _format_label(on_set: Array, names: tuple[str, ...]) -> str:
    column = on_set.tobytes()
    if name := _build_function_names(len(names)).get(column):
        return _(name)
    return _format_shortest_expression(column, names) or _("1 on {count} of {rows} rows").format(
        count=np.count_nonzero(on_set), rows=len(on_set)
    )


@cache
def _build_function_names(n: int) -> dict[bytes, str]:
    return {(y > 0).tobytes(): name for name, y in _compute_distinct_targets(enumerate_bit_rows(n)).items()}


@lru_cache(4096)
def _format_shortest_expression(column: bytes, names: tuple[str, ...]) -> str:
    """Return the shorter of the sum of products and the product of sums; "" if both exceed MAX_LABEL_LENGTH.

    Forms that need a set-cover search are skipped: they are long, and labels are computed in every frame.
    """
    on_set = np.frombuffer(column, bool)
    # Every relevant input appears at least once. This lower bound on the length avoids most minimizations.
    relevant_names = [
        name for k, name in enumerate(names) if np.diff(on_set.reshape(2**k, 2, -1), axis=1).any()
    ]
    if len(" ∧ ".join(relevant_names)) > MAX_LABEL_LENGTH:
        return ""
    sums = {False: find_essential_cover(on_set), True: find_essential_cover(~on_set)}
    forms = [
        _format_terms(terms, names, is_negated=is_negated) for is_negated, terms in sums.items() if terms
    ]
    return min((form for form in forms if len(form) <= MAX_LABEL_LENGTH), key=len, default="")


def _format_terms(terms: list[Term], names: tuple[str, ...], *, is_negated: bool) -> str:
    """Format the OR of `terms` or, if `is_negated`, its negation by De Morgan's laws."""
    inner_operator, outer_operator = (" ∨ ", " ∧ ") if is_negated else (" ∧ ", " ∨ ")
    parts = []
    for term in terms:
        text = inner_operator.join(("¬" if value == is_negated else "") + names[k] for k, value in term)
        parts.append(f"({text})" if len(term) > 1 and len(terms) > 1 else text)
    return outer_operator.join(parts)


def build_gate_weights(signs: Array, *, is_conjunction: bool) -> Array:
    """Return the course's row of Θ for the AND (`is_conjunction`) or the OR of some literals.

    `signs` has +1 for a positive literal, −1 for a negated one, and 0 for an unused input.
    """
    required_count = np.count_nonzero(signs) if is_conjunction else 1
    return GATE_WEIGHT * np.array([0.5 - required_count + np.count_nonzero(signs < 0), *signs])


def with_gate(project: Project, unit: Unit, gate: str, sources: Sequence[int]) -> Project:
    """Return `project` with `unit` computing `gate` of `sources`, 1-based units of the previous layer."""
    check_choice(_("gate"), gate, COMPOSABLE_GATES)
    (l, j), network = unit, project.network
    if not project.has_weight(Weight(l - 1, j, 0)):
        raise InputError(
            _(
                "Unit {j} of layer {l} is not a hidden or an output neuron. Choose one of those for the gate."
            ).format(j=j, l=l)
        )
    source_count = network.sizes[l - 2]
    if not len(sources) or not all(1 <= i <= source_count for i in sources):
        raise InputError(
            _("A gate needs inputs, got sources=[{sources}]. Choose units 1 to {last} of layer {l}.").format(
                sources=", ".join(map(str, sources)), last=source_count, l=l - 1
            )
        )
    if gate in UNARY_GATES and len(set(sources)) > 1:
        raise InputError(
            _("NOT and copy take one input, got sources=[{sources}]. Choose a single unit.").format(
                sources=", ".join(map(str, sources))
            )
        )
    unit_activation = network.architecture.get_activation(l)
    source_activation = network.architecture.get_activation(l - 1) if l > 2 else "sigmoid"
    if not {unit_activation, source_activation} <= {"sigmoid", "tanh"}:
        raise InputError(
            _(
                "A gate and its inputs must saturate at both ends, which ReLU, linear and softmax "
                "units do not. Got activation={activation}: switch to the sigmoid or tanh."
            ).format(
                activation=source_activation if unit_activation in ("sigmoid", "tanh") else unit_activation
            )
        )
    signs = np.zeros(source_count)
    signs[np.array(sources) - 1] = -1 if gate in ("NAND", "NOR", "NOT") else 1
    row = build_gate_weights(signs, is_conjunction=gate in ("AND", "NOR"))
    if source_activation == "tanh":  # the logic level of a tanh unit is (a + 1) / 2
        row[1:] /= 2
        row[0] += row[1:].sum()
    return project.with_submatrix(Weight(l - 1, j, 0), row[None])


def needs_hidden_layer(project: Project) -> bool:
    """Return whether the network has no hidden layer and its truth table is not linearly separable."""
    data, network = project.data, project.network
    if network.L > 2 or not data.has_boolean_inputs or not np.isin(data.targets, (0, 1)).all():
        return False
    if network.architecture.output == "softmax" and network.sizes[-1] > 2:
        return False  # softmax can select a class that no single hyperplane separates
    return not all(is_separable(data.values, y) for y in data.targets.T)
