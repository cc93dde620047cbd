"""The homework pane: compares a student's J or gradient with the reference and diagnoses mistakes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import shiboken6
from PySide6.QtCore import QMimeData
from PySide6.QtWidgets import QFileDialog, QPlainTextEdit

from nnviz.analysis.verdict import Verdict
from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import N_, _
from nnviz.io.arrays.literals import parse_variables, parse_written_units
from nnviz.io.file_kind import is_code_file
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import typeset_exponents
from nnviz.notation.symbols import Quantity
from nnviz.ui.actions.opening import open_code_file
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import (
    create_button,
    create_column,
    create_label,
    create_row,
    set_properties,
    set_role,
)

_HEADLINES = {
    Verdict.RIGHT: (N_("✓ Right"), "good"),
    Verdict.WRONG: (N_("✗ Not right"), "bad"),
    Verdict.INCONCLUSIVE: (N_("? Not confirmed"), "strong"),
}


def _format_example_answer() -> str:
    notation = get_notation()
    if not notation.has_bias_vector:
        return "\nJ = 0.6931\nD1 = [0.1 0.2 0.3; …]\nδ3 = -0.4123"
    cost, dW, db = (
        notation.format_text(Quantity.COST),
        notation.format_identifier(Quantity.GRADIENT, 1),
        notation.format_identifier(Quantity.BIAS_GRADIENT, 1),
    )
    return f"\n{cost} = 0.6931\n{dW} = [[0.1, 0.2], …]\n{db} = [-0.4123, …]"


class _AnswerEditor(QPlainTextEdit):
    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        """Leave a dropped file to the window, which opens it."""
        return not source.hasUrls() and super().canInsertFromMimeData(source)


class HomeworkPane(Pane):
    needs_dense = True
    refresh_interval = 60

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self.answer_editor = set_properties(
            _AnswerEditor(tabChangesFocus=True), objectName="answer", accessibleName=_("Your numbers")
        )
        self.answer_editor.setPlaceholderText(
            _("Paste your @cost, gradient or intermediate values for this network:")
            + _format_example_answer()
        )
        self.headline_label = create_label("", "strong")
        self.diagnosis_view = set_properties(
            QPlainTextEdit(readOnly=True),
            objectName="diagnosis",
            accessibleName=_("Diagnosis"),
            visible=False,
        )
        buttons = create_row(
            self.headline_label,
            None,
            create_button(_("Load…"), self._load_answer),
            create_button(_("Check"), self._check_answer, "primary"),
        )
        self.body_layout = create_column(
            self.answer_editor, buttons, self.diagnosis_view, margins=(6, 4, 4, 4)
        )
        self.answer_editor.setMinimumHeight(44)
        self.body_layout.setStretch(0, 1)
        self.body_layout.setStretch(2, 6)
        self.setLayout(self.body_layout)
        self._diagnosed_project: object = None

    def refresh_view(self) -> None:
        if self._diagnosed_project is not self.document.project:
            self.headline_label.clear()
            self.diagnosis_view.hide()

    def _check_answer(self) -> None:
        try:
            text = self.answer_editor.toPlainText()
            self._diagnose_answer((parse_variables(text), parse_written_units(text)))
        except InputError as error:
            self._show_result(None, str(error))

    def _load_answer(self) -> None:
        from nnviz.io.arrays.variables import read_variables_and_units

        filename, _file_filter = QFileDialog.getOpenFileName(self, _("Load your numbers"))
        try:
            is_code = bool(filename) and is_code_file(Path(filename))
        except InputError as error:
            self._show_result(None, str(error))
            return
        if is_code:
            open_code_file(self.session, Path(filename))
        elif filename:
            self.session.jobs.start_job(
                _("Reading…"), read_variables_and_units, Path(filename), on_success=self._diagnose_answer
            )

    def _diagnose_answer(self, answer: tuple[Mapping[str, Array], Mapping[str, float]]) -> None:
        from nnviz.grading.homework import diagnose_variables

        project = self.document.project

        def show_diagnosis(diagnosis: Any) -> None:
            if project is self.document.project:
                self._show_result(diagnosis.verdict, diagnosis.message)
                if diagnosis.differences:
                    self.selection.set_element(diagnosis.differences[0][0])

        is_quick = project.data.m * len(project.network.weights) < 20_000
        self.session.jobs.start_job(
            _("Trying the usual mistakes…"),
            diagnose_variables,
            project,
            *answer,
            on_success=show_diagnosis,
            on_error=lambda text: self._show_result(None, text),
            is_synchronous=is_quick,
        )

    def _show_result(self, verdict: Verdict | None, text: str) -> None:
        if shiboken6.isValid(self):
            self._diagnosed_project = self.document.project
            headline, role = _HEADLINES[verdict] if verdict else ("", "")
            self.headline_label.setText(headline and _(headline))
            set_role(self.headline_label, role)
            self.diagnosis_view.setPlainText(typeset_exponents(text))
            self.diagnosis_view.show()
