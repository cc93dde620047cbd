"""The dialog that converts a Boolean expression to a truth table or to a network that computes it."""

from dataclasses import replace

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QDialog, QLineEdit, QPushButton, QWidget

from nnviz.datasets.dataset import Dataset
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.logic.parser import ExpressionError, build_gate_project, parse_expression
from nnviz.nn.network import Network
from nnviz.project.editing import with_data
from nnviz.project.project import Project
from nnviz.ui.controllers.jobs import JobRunner
from nnviz.ui.models.document import Document
from nnviz.ui.widgets.controls import create_column, create_label, create_row, set_properties


class ExpressionDialog(QDialog):
    def __init__(self, document: Document, jobs: JobRunner, window: QWidget) -> None:
        super().__init__(window)
        set_properties(self, objectName="expression_dialog", windowTitle=_("Boolean expression"))
        self._document, self._jobs = document, jobs
        self.expression_field = set_properties(
            QLineEdit(placeholderText="(a AND b) OR NOT c", maxLength=100_000),
            accessibleName=_("Boolean expression"),
        )
        self.error_label = create_label("", "bad", wrap=True)
        self.error_label.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.build_button, self.target_button, cancel_button = (
            QPushButton(_("Build the network"), default=True),
            QPushButton(_("Use as the target")),
            QPushButton(_("Cancel")),
        )
        self.build_button.clicked.connect(self._build_network)
        self.target_button.clicked.connect(self._set_target)
        cancel_button.clicked.connect(self.reject)
        self.finished.connect(self.deleteLater)
        hint = _(
            "Use AND, OR, NOT, XOR, NAND, NOR, XNOR or & | ! ^, with up to 8 inputs. "
            "Commas separate several outputs."
        )
        self.setLayout(
            create_column(
                self.expression_field,
                create_label(hint, "muted", wrap=True),
                self.error_label,
                None,
                create_row(None, cancel_button, self.target_button, self.build_button),
                margins=(16, 16, 16, 14),
            )
        )
        self.resize(560, 190)

    def _parse_truth_table(self) -> Dataset | None:
        try:
            return parse_expression(self.expression_field.text())
        except InputError as error:
            self.error_label.setText(str(error))
            self.expression_field.setFocus()
            if isinstance(error, ExpressionError):
                self.expression_field.setCursorPosition(error.position)
                self.expression_field.cursorForward(True, 1)
            return None

    def _build_network(self) -> None:
        if self._parse_truth_table():
            self._jobs.start_job(
                _("Building…"),
                build_gate_project,
                self.expression_field.text(),
                on_success=self._document.open_project,
            )
            self.accept()

    def _set_target(self) -> None:
        if not (data := self._parse_truth_table()):
            return
        previous_project, document = self._document.project, self._document
        if not (previous_project.data.has_boolean_inputs and previous_project.data.task == "bits"):
            n = data.preprocessor.input_count
            document.open_project(
                Project(
                    Network.random([n, max(2, n), len(data.outputs)]),
                    data,
                    title=self.expression_field.text()[:60],
                )
            )
        elif (
            previous_project.network.sizes[0] == data.preprocessor.input_count
        ):  # same input count: rename the inputs
            renamed_project = replace(
                previous_project, data=replace(previous_project.data, preprocessor=data.preprocessor)
            )
            document.apply_edit(_("Change the target"), lambda project: with_data(renamed_project, data))
        else:
            document.apply_edit(_("Change the target"), lambda project: with_data(project, data))
        self.accept()
