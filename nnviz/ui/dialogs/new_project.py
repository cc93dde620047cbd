"""The File ▸ New dialog: the shape and the functions of a blank network."""

import re

from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QPushButton, QWidget

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.activations import ACTIVATIONS, HIDDEN_ACTIVATIONS, OUTPUT_ACTIVATIONS
from nnviz.nn.parameters import Weight
from nnviz.notation.notations import get_notation
from nnviz.project.examples import create_blank_project
from nnviz.ui.models.document import Document
from nnviz.ui.models.selection import Selection
from nnviz.ui.widgets.controls import KeyedComboBox, create_column, create_label, create_row, set_properties


def parse_layer_sizes(text: str) -> list[int]:
    """Parse at least two positive unit counts, such as "2-3-1" or "2, 3, 1"."""
    tokens = re.split(r"[\s,，;×x–−-]+", text.strip())
    if len(tokens) < 2 or not all(re.fullmatch(r"\d{1,9}", token) and int(token) for token in tokens):
        raise InputError(_("Write the number of units in each layer, from inputs to outputs, as in 2-3-1."))
    return [int(token) for token in tokens]


def _create_activation_combo(accessible_name: str, names: tuple[str, ...]) -> KeyedComboBox:
    return KeyedComboBox(
        accessible_name, lambda _name: None, {name: _(ACTIVATIONS[name].title) for name in names}
    )


class NewProjectDialog(QDialog):
    def __init__(self, document: Document, selection: Selection, window: QWidget) -> None:
        super().__init__(window)
        set_properties(self, objectName="new_dialog", windowTitle=_("New network"), minimumWidth=420)
        self._document, self._selection = document, selection
        self.sizes_field = set_properties(
            QLineEdit("2-2-1", maxLength=200),
            objectName="layer_sizes",
            accessibleName=_("Units in each layer"),
        )
        self.sizes_field.selectAll()
        self.hidden_combo = _create_activation_combo(_("Hidden units"), HIDDEN_ACTIVATIONS)
        self.output_combo = _create_activation_combo(_("Output"), OUTPUT_ACTIVATIONS)
        self.examples_combo = KeyedComboBox(
            _("Examples"), lambda _key: None, {False: _("typed by hand"), True: _("a truth table")}
        )
        form = set_properties(QFormLayout(), horizontalSpacing=14, verticalSpacing=8)
        for control in (self.sizes_field, self.hidden_combo, self.output_combo, self.examples_combo):
            form.addRow(create_label(control.accessibleName()), control)
        self.error_label = set_properties(create_label("", "bad", wrap=True), visible=False)
        create_button, cancel_button = QPushButton(_("Create"), default=True), QPushButton(_("Cancel"))
        create_button.clicked.connect(self._create_project)
        cancel_button.clicked.connect(self.reject)
        self.finished.connect(self.deleteLater)
        hint = _(
            "Bias units are added for you, and every weight starts at 0. Type the weights, inputs and "
            "targets into their tables; Enter moves to the next."
        )
        if get_notation().has_bias_vector:
            hint = _(
                "Every weight and bias starts at 0. Type them, the inputs and the targets into their tables; "
                "Enter moves to the next."
            )
        self.setLayout(
            create_column(
                form,
                create_label(hint, "muted", wrap=True),
                self.error_label,
                None,
                create_row(None, cancel_button, create_button),
                spacing=12,
                margins=(16, 16, 16, 14),
            )
        )

    def _create_project(self) -> None:
        try:
            project = create_blank_project(
                parse_layer_sizes(self.sizes_field.text()),
                self.hidden_combo.current_key,
                self.output_combo.current_key,
                is_truth_table=self.examples_combo.current_key,
            )
        except InputError as error:
            set_properties(self.error_label, text=str(error), visible=True)
            self.adjustSize()
            self.sizes_field.setFocus()
            return
        self.accept()
        self._document.open_project(project)
        self._selection.set_element(Weight(1, 1, 0))
