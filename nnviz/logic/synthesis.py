"""Synthesize a network from a truth table, with weights like the course's."""

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import MAX_GATE_INPUTS, Dataset
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.logic.gates import GATE_WEIGHT, build_gate_weights
from nnviz.logic.minimization import Term, find_minimum_cover
from nnviz.logic.separability import compute_row_mask, find_separating_weights, is_separable
from nnviz.nn.network import Network


def synthesize_network(data: Dataset) -> Network:
    """Return one neuron per output if all are separable; otherwise a hidden AND layer and OR or NOR outputs.

    Input combinations that `data` omits are don't-cares.
    """
    if not data.has_boolean_inputs or not np.isin(data.targets, (0, 1)).all():
        raise InputError(
            _("Only a truth table can be built from gates. Use 0s and 1s, and up to {limit} inputs.").format(
                limit=MAX_GATE_INPUTS
            )
        )
    X, columns = data.values.astype(float), data.targets.T > 0
    if all(is_separable(X, y) for y in columns):
        return Network([[_synthesize_neuron(X, y) for y in columns]])
    return _synthesize_two_layers(X, columns)


def _synthesize_neuron(X: Array, y: Array) -> Array:
    row = find_separating_weights(X, y, is_integer=True)
    assert row is not None  # separable data always has an integer solution
    row[0] -= 0.5  # center the threshold, so that abs(z) >= 10 on every row
    return GATE_WEIGHT * row


def _synthesize_two_layers(X: Array, columns: Array) -> Network:
    n = X.shape[1]
    hidden_terms: list[Term] = []
    outputs = []
    for y in columns:
        terms, is_negated = _select_smaller_cover(X, y, hidden_terms)
        hidden_terms += [term for term in terms if term not in hidden_terms]
        outputs.append((set(terms), is_negated))
    hidden_weights = [build_gate_weights(_to_signs(term, n), is_conjunction=True) for term in hidden_terms]
    # A NOR is an AND of negations.
    output_weights = [
        build_gate_weights(
            np.array([(term in terms) * (-1 if is_negated else 1) for term in hidden_terms]),
            is_conjunction=is_negated,
        )
        for terms, is_negated in outputs
    ]
    return Network([hidden_weights, output_weights])


def _select_smaller_cover(X: Array, y: Array, existing_terms: list[Term]) -> tuple[list[Term], bool]:
    """Return (terms, is_negated) for `y`, or for NOT `y` if that adds fewer terms to `existing_terms`."""
    on_set, off_set = compute_row_mask(X, y), compute_row_mask(X, ~y)
    if (on_set & off_set).any():
        raise InputError(_("Two rows have the same inputs but different outputs. Change or remove one."))
    forms = [(find_minimum_cover(on_set, off_set), False), (find_minimum_cover(off_set, on_set), True)]
    return min(forms, key=lambda form: len(set(form[0]) - set(existing_terms)))


def _to_signs(term: Term, n: int) -> Array:
    signs = np.zeros(n)
    for k, value in term:
        signs[k] = 1 if value else -1
    return signs
