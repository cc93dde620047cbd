"""Undoable edits that several panels and commands share."""

from dataclasses import replace

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import _
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.hyperparameters import with_course_settings
from nnviz.project import editing, layer_editing
from nnviz.project.project import Project
from nnviz.ui.models.document import Document


def set_weight(document: Document, weight: Weight, value: float, gesture: object = None) -> bool:
    return document.apply_edit(
        _("Edit a weight"), lambda project: project.with_weight_values({weight: value}), gesture
    )


def set_unit_weights(document: Document, unit: Unit, row: Array, gesture: object = None) -> None:
    """Set the incoming weights of `unit` to `row`, bias first."""
    document.apply_edit(
        _("Edit a neuron"),
        lambda project: project.with_submatrix(Weight(unit.l - 1, unit.j, 0), row[None]),
        gesture,
    )


def compute_wheel_step(project: Project) -> float:
    """Return the weight increment per wheel step: a power of ten below max(abs(Θ)), at least 0.01."""
    max_magnitude = float(np.abs(project.network.weights).max()) or 10.0
    return float(10.0 ** max(-2, np.floor(np.log10(max_magnitude)) - 1))


def increment_value(value: float, step_count: float, step_size: float) -> float:
    return round(round(value / step_size + step_count) * step_size, 12)


def toggle_lock(document: Document, weight: Weight) -> None:
    document.apply_edit(_("Lock"), lambda project: replace(project, locks=project.locks ^ {weight}))


def cut_edge(document: Document, weight: Weight) -> None:
    document.apply_edit(
        _("Cut"),
        lambda project: replace(project.with_weight_values({weight: 0.0}), locks=project.locks | {weight}),
    )


def scale_unit_weights(document: Document, unit: Unit, factor: float) -> None:
    with np.errstate(over="ignore"):
        set_unit_weights(document, unit, document.project.network.theta[unit.l - 1][unit.j - 1] * factor)


def add_unit(document: Document, l: int) -> None:
    document.apply_edit(_("Add a unit"), lambda project: editing.add_unit(project, l))


def remove_unit(document: Document, unit: Unit) -> None:
    document.apply_edit(_("Remove a unit"), lambda project: editing.remove_unit(project, unit))


def add_layer(document: Document, preceding_layer: int) -> None:
    document.apply_edit(_("Add a layer"), lambda project: editing.add_layer(project, preceding_layer))


def remove_layer(document: Document, l: int) -> None:
    is_dense = document.project.network.architecture.is_dense
    remove = editing.remove_layer if is_dense else layer_editing.delete_layer
    document.apply_edit(_("Remove a layer"), lambda project: remove(project, l))


def set_layer_activation(document: Document, l: int, activation: str) -> None:
    document.apply_edit(
        _("Change a setting"), lambda project: editing.with_layer_activation(project, l, activation)
    )


def set_targets(document: Document, targets: Array) -> None:
    document.apply_edit(
        _("Change the target"),
        lambda project: replace(project, data=replace(project.data, targets=targets)).validate_targets(),
    )


def set_settings(document: Document, **changes: object) -> None:
    """Apply `changes`, in which `alpha` and `lam` are the numbers of the active notation."""
    document.apply_edit(_("Change a setting"), lambda project: with_course_settings(project, None, **changes))


def set_mistakes(document: Document, mistakes: frozenset[str]) -> None:
    document.apply_edit(_("Switch a mistake"), lambda project: replace(project, mistakes=mistakes))
