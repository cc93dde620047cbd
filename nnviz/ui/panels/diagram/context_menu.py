"""The context menu for a unit, an edge or the diagram background."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QCheckBox, QMenu, QWidget, QWidgetAction

from nnviz.datasets.dataset import MAX_GATE_INPUTS
from nnviz.i18n import _
from nnviz.logic.gates import COMPOSABLE_GATES, UNARY_GATES, with_gate
from nnviz.nn.activations import ACTIVATIONS, HIDDEN_ACTIVATIONS
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.notations import get_notation
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.ui.actions import edits
from nnviz.ui.models.document import Document
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import create_popup_menu, create_row, escape_mnemonics, set_properties


def create_context_menu(session: Session, parent: QWidget) -> QMenu:
    menu, selection = create_popup_menu(parent), session.selection.element
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if isinstance(selection, Weight):
        action_names = ["lock", "cut"]
    elif selection and not session.document.project.network.architecture.is_dense:
        action_names = ["edit_layer", "insert_layer", "remove_layer"] if selection.l > 1 else ["insert_layer"]
    elif selection and selection.j:
        action_names = (
            ["sharpen", "soften", "add_unit", "remove"] if selection.l > 1 else ["add_unit", "remove"]
        )
        action_names.append("insert_layer")
        _add_gate_actions(menu, session.document, selection)
        if 1 < selection.l < session.document.project.network.L:
            _add_activation_menu(menu, session.document, selection.l)
    else:
        action_names = ["zoom_in", "zoom_out", "fit", "add_layer", "insert_layer", "copy_diagram"]
    menu.addActions([session.actions[name] for name in action_names])
    return menu


def _add_activation_menu(menu: QMenu, document: Document, l: int) -> None:
    submenu = menu.addMenu(_("Activation of this layer"))
    current_name, action_group = (
        document.project.network.architecture.get_activation(l),
        QActionGroup(submenu),
    )
    for name in HIDDEN_ACTIVATIONS:
        action = submenu.addAction(
            _(ACTIVATIONS[name].title), partial(edits.set_layer_activation, document, l, name)
        )
        set_properties(action, checkable=True, checked=name == current_name, actionGroup=action_group)


def _add_gate_actions(menu: QMenu, document: Document, unit: Unit) -> None:
    project = document.project
    input_count = project.network.sizes[unit.l - 2]
    if unit.l == 1 or not project.data.has_boolean_inputs or input_count > 2 * MAX_GATE_INPUTS:
        return
    input_names = project.data.preprocessor.input_names
    source_labels = {
        i: escape_mnemonics(
            input_names[i - 1]
            if unit.l == 2
            else get_notation().format_text(Symbol(Quantity.ACTIVATION, unit.l - 1, i))
        )
        for i in range(1, input_count + 1)
    }
    checkboxes = (
        {i: set_properties(QCheckBox(name), checked=True) for i, name in source_labels.items()}
        if input_count > 2
        else {}
    )

    def apply_gate(gate: str, source_index: int | None = None) -> None:
        source_indices = (
            [source_index]
            if source_index
            else [i for i in source_labels if i not in checkboxes or checkboxes[i].isChecked()]
        )
        document.apply_edit(_("Make a gate"), lambda project: with_gate(project, unit, gate, source_indices))

    if checkboxes:
        checkbox_row, widget_action = QWidget(), QWidgetAction(menu)
        checkbox_row.setLayout(create_row(*checkboxes.values(), margins=(10, 4, 10, 4)))
        widget_action.setDefaultWidget(checkbox_row)
        menu.addAction(widget_action)
    for gate in COMPOSABLE_GATES:
        text = _("Make it a copy of") if gate == "copy" else _("Make it {gate}").format(gate=_(gate))
        if gate in UNARY_GATES:
            submenu = menu.addMenu(text)
            for i, name in source_labels.items():
                submenu.addAction(name, partial(apply_gate, gate, i))
        elif input_count > 1:
            menu.addAction(text, partial(apply_gate, gate, None))
    menu.addSeparator()
