"""The dialog that applies the current model to typed rows or to a file. It never changes the project."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QApplication,
    QCompleter,
    QDialog,
    QFileDialog,
    QGridLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from nnviz.datasets.dataset import Dataset
from nnviz.datasets.preprocessing import Column
from nnviz.errors import InputError
from nnviz.figures.theme import Theme
from nnviz.i18n import _, ngettext
from nnviz.io.fields import parse_field
from nnviz.io.prediction_inputs import read_prediction_inputs, select_reference_rows
from nnviz.io.predictions import PredictionTable
from nnviz.io.read_options import AmbiguousInputError, ReadOptions
from nnviz.io.tables.cell_notes import describe_imputation
from nnviz.io.tables.matching import Notes
from nnviz.notation.number_format import format_number
from nnviz.project.model import Model
from nnviz.text.matching import format_list
from nnviz.ui import preferences
from nnviz.ui.controllers.jobs import Job, JobRunner, is_small_input
from nnviz.ui.dialogs.prediction_table import PredictionView
from nnviz.ui.dialogs.preview_question import PreviewQuestion
from nnviz.ui.widgets.controls import (
    create_column,
    create_label,
    create_row,
    escape_tooltip,
    set_properties,
    set_role,
)

MAX_TYPED_COLUMNS, FIELDS_PER_LINE = 36, 6
MAX_COPIED_CELLS = 1_000_000

# A job reports only the text of an exception, so the error with its alternatives is returned instead.
type _FileResult = tuple[PredictionTable, Notes] | AmbiguousInputError


def _predict_files(model: Model, data: Dataset, paths: Sequence[Path], options: ReadOptions) -> _FileResult:
    try:
        values, notes, file_names = read_prediction_inputs(data, paths, options)
    except AmbiguousInputError as error:
        return error
    return PredictionTable.from_model(model, values, file_names), notes


def _create_field(column: Column) -> QLineEdit:
    """Create the field for `column`. Its placeholder is the value that replaces a missing one."""
    fill_text = column.categories[int(column.fill)] if column.categories else format_number(column.fill)
    field = set_properties(QLineEdit(placeholderText=fill_text), accessibleName=column.name)
    if column.categories:
        field.setToolTip(escape_tooltip(format_list(column.categories, 20)))
        completer = QCompleter(list(column.categories), field)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.setCompletionMode(QCompleter.CompletionMode.InlineCompletion)
        field.setCompleter(completer)
    return field


class PredictionDialog(QDialog):
    row_predicted = Signal(object)  # carries the encoded typed row

    def __init__(self, model: Model, data: Dataset, jobs: JobRunner, theme: Theme, window: QWidget) -> None:
        super().__init__(window)
        set_properties(self, objectName="prediction_dialog", windowTitle=_("Predict"))
        self._model, self._data, self._jobs = model, data, jobs
        self._job: Job | None = None
        self._pending_read: tuple[Sequence[Path], ReadOptions] = (), ReadOptions()  # of the last `read_files`
        columns = self._model.schema.preprocessor.columns
        self.fields = (
            [_create_field(column) for column in columns] if len(columns) <= MAX_TYPED_COLUMNS else []
        )
        self.view = PredictionView(
            theme, PredictionTable.from_model(self._model, np.empty((0, len(columns))))
        )
        self.question = PreviewQuestion(
            lambda alternative: self.read_files(
                self._pending_read[0], replace(self._pending_read[1], **alternative.changes)
            )
        )
        self.question.hide()
        self.status_label = create_label("", "muted", wrap=True)
        predict_button, open_button, self.copy_button, self.save_button, close_button = (
            QPushButton(text, autoDefault=False)
            for text in (_("Predict"), _("Open a file of rows…"), _("Copy"), _("Save…"), _("Close"))
        )
        predict_button.clicked.connect(self._predict_typed_row)
        open_button.clicked.connect(self._choose_file)
        self.copy_button.clicked.connect(self._copy_predictions)
        close_button.clicked.connect(self.reject)
        QShortcut(
            QKeySequence.StandardKey.Copy,
            self.view,
            self.copy_button.click,
            context=Qt.ShortcutContext.WidgetShortcut,
        )
        self.finished.connect(self._on_finished)
        typed_row = QWidget()
        typed_row.setLayout(self._create_field_grid(predict_button))
        directory_button = QPushButton(_("Open a directory…"), autoDefault=False)
        directory_button.clicked.connect(self._choose_directory)
        buttons = create_row(
            open_button, directory_button, None, self.copy_button, self.save_button, close_button
        )
        layout = create_column(
            typed_row,
            self.question,
            self.view,
            self.status_label,
            buttons,
            spacing=10,
            margins=(16, 14, 16, 14),
        )
        layout.setStretchFactor(self.view, 1)
        self.setLayout(layout)
        typed_row.setVisible(bool(self.fields))
        (predict_button if self.fields else open_button).setDefault(True)
        (self.fields[0] if self.fields else open_button).setFocus()
        hint = (
            _("Type a row and press Enter, or open a file of rows without labels. The model does not change.")
            if self.fields
            else _("Open a file of rows without labels. The model does not change.")
        )
        directory_button.setVisible(bool(model.schema.image_shape))
        if model.schema.image_shape:
            open_button.setText(_("Open files…"))
            hint = _("Open image files, a directory of them, or a data file. The model does not change.")
        self._show_predictions(self.view.predictions, (hint,))
        self.resize(820, 420 + 50 * (len(self.fields) // FIELDS_PER_LINE))

    def _create_field_grid(self, predict_button: QPushButton) -> QGridLayout:
        grid = set_properties(QGridLayout(), horizontalSpacing=8, verticalSpacing=3)
        grid.setContentsMargins(0, 0, 0, 0)
        for index, field in enumerate(self.fields):
            line, column = divmod(index, FIELDS_PER_LINE)
            label = create_label("", "muted")
            label.setText(
                label.fontMetrics().elidedText(field.accessibleName(), Qt.TextElideMode.ElideMiddle, 130)
            )
            grid.addWidget(label, 2 * line, column)
            grid.addWidget(field, 2 * line + 1, column)
        grid.addWidget(predict_button, grid.rowCount() - 1, FIELDS_PER_LINE)
        return grid

    def show_status(self, text: str, role: str = "muted") -> None:
        self.status_label.setText(text)
        set_role(self.status_label, role)

    def _show_error(self, error: InputError | str) -> None:
        self.question.hide()
        self.show_status(str(error), "bad")

    def _show_predictions(self, predictions: PredictionTable, notes: Notes) -> None:
        self.question.hide()
        self.view.set_predictions(predictions)
        for button in (self.copy_button, self.save_button):
            button.setEnabled(len(predictions) > 0)
        self.show_status(" ".join(notes))

    def _parse_fields(self) -> list[float]:
        """Return the encoded row, with NaN for each empty field. An invalid field gets the focus."""
        values = []
        for field, column in zip(self.fields, self._model.schema.preprocessor.columns):
            try:
                values.append(
                    parse_field(field.text(), column.categories) if field.text().strip() else math.nan
                )
            except InputError:
                field.setFocus()
                field.selectAll()
                raise
        return values

    def _predict_typed_row(self) -> None:
        """Append the prediction for the typed row, and display that row in the diagram."""
        try:
            row = PredictionTable.from_model(self._model, np.array([self._parse_fields()]))
        except InputError as error:
            self._show_error(error)
            return
        previous = self.view.predictions
        self._show_predictions(
            replace(row, values=np.vstack([previous.values, row.values]), h=np.vstack([previous.h, row.h])),
            tuple(describe_imputation(int(np.isnan(row.values).sum()))),
        )
        self.view.scrollToBottom()
        self.fields[0].setFocus()
        self.fields[0].selectAll()
        self.row_predicted.emit(row.values[0])

    def _choose_file(self) -> None:
        arguments = self, _("Open"), str(preferences.get_last_directory()), f"{_('All files')} (*)"
        if self._model.schema.image_shape:
            names = QFileDialog.getOpenFileNames(*arguments)[0]
        else:
            names = [QFileDialog.getOpenFileName(*arguments)[0]]
        if any(names):
            self.read_files([Path(name) for name in names], ReadOptions())

    def _choose_directory(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, _("Open"), str(preferences.get_last_directory())):
            self.read_files([Path(name)], ReadOptions())

    def read_files(self, paths: Sequence[Path], options: ReadOptions) -> None:
        """Replace the listed predictions with one for each row or image of `paths`."""

        def on_success(result: _FileResult) -> None:
            if isinstance(result, AmbiguousInputError):
                self.question.show_error(result)
                self.question.show()
                self.show_status("")
                return
            predictions, notes = result
            summary = ngettext("{count:,} row of “{name}”.", "{count:,} rows of “{name}”.", len(predictions))
            self._show_predictions(
                predictions,
                (
                    summary.format(
                        count=len(predictions), name=format_list((path.name for path in paths), 3)
                    ),
                    *notes,
                ),
            )

        self._pending_read = paths, options
        self.show_status(_("Reading…"))
        self._jobs.cancel_job(self._job)
        self._job = self._jobs.start_job(
            "",
            _predict_files,
            self._model,
            select_reference_rows(self._data),
            paths,
            options,
            on_success=on_success,
            on_error=self._show_error,
            is_synchronous=len(paths) == 1 and is_small_input(*paths),
        )

    def count_cells(self) -> int:
        return math.prod(self.view.table_model.shape)

    def _copy_predictions(self) -> None:
        if self.count_cells() > MAX_COPIED_CELLS:
            self._show_error(_("These predictions are too many to copy. Save them instead."))
            return
        QApplication.clipboard().setText(self.view.predictions.format_text("\t"))
        self.show_status(_("Copied."))

    def _on_finished(self) -> None:
        self._jobs.cancel_job(self._job)
        self.deleteLater()
