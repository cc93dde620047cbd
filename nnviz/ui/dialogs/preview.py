"""The import preview dialog: shows how a data file was parsed and lets the user change the options."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QDialog, QFileDialog, QPlainTextEdit, QPushButton, QWidget

from nnviz.figures.image_samples import draw_image_samples
from nnviz.figures.shapes import Shape
from nnviz.figures.theme import Theme
from nnviz.i18n import _
from nnviz.io.label_files import MissingLabelsError
from nnviz.io.read_options import Alternative, AmbiguousInputError, ReadOptions
from nnviz.io.tables.dataset_reader import ReadResult, read_data
from nnviz.project.defaults import create_default_project
from nnviz.project.project import Project
from nnviz.ui.controllers.jobs import Job, JobRunner
from nnviz.ui.dialogs.preview_question import PreviewQuestion
from nnviz.ui.dialogs.preview_table import PreviewTable
from nnviz.ui.models.notifications import Notifications
from nnviz.ui.widgets.controls import (
    KeyedComboBox,
    create_column,
    create_label,
    create_row,
    set_properties,
    set_role,
)
from nnviz.ui.widgets.shape_view import FigureView

ENCODINGS = ("utf-8", "utf-16", "gb18030", "big5", "shift_jis", "euc-kr", "cp1250", "cp1251", "cp1252")
MAX_QUICK_CELLS = 200_000  # cells


# A job reports only the text of an exception, so the error with its alternatives is returned instead.
type _PreviewResult = tuple[ReadResult, Project] | AmbiguousInputError | MissingLabelsError


def _read_source(
    source: Path | str, options: ReadOptions, on_progress: Callable[[float], None]
) -> _PreviewResult:
    try:
        return _pair_with_project(read_data(source, options, on_progress), source)
    except (AmbiguousInputError, MissingLabelsError) as error:
        return error


def _reinterpret_source(read_result: ReadResult, source: Path | str, options: ReadOptions) -> _PreviewResult:
    try:
        return _pair_with_project(read_result.with_options(options), source)
    except AmbiguousInputError as error:
        return error


def _pair_with_project(read_result: ReadResult, source: Path | str) -> tuple[ReadResult, Project]:
    return read_result, create_default_project(
        read_result.data, source.name.split(".")[0] if isinstance(source, Path) else _("Pasted data")
    )


class PreviewDialog(QDialog):
    """Opens when `read_source` has a result or a question. Calls `on_accept(project)` on confirmation."""

    def __init__(
        self,
        jobs: JobRunner,
        notifications: Notifications,
        theme: Theme,
        window: QWidget,
        source: Path | str,
        on_accept: Callable[[Project], None],
    ) -> None:
        super().__init__(window)
        set_properties(
            self,
            objectName="preview",
            windowTitle=source.name if isinstance(source, Path) else _("Pasted data"),
        )
        self._jobs, self._notifications = jobs, notifications
        self.source, self._on_accept = source, on_accept
        self.options = ReadOptions()
        self._loaded: tuple[ReadResult, Project] | None = None
        self._job: Job | None = None
        self.summary_label = create_label("", "strong", wrap=True)
        self.label_combo = KeyedComboBox(
            _("The label column"), lambda name: self._set_column_role(name, "label")
        )
        self.task_combo = KeyedComboBox(
            _("Task"),
            lambda task: self._reinterpret_table(replace(self.options, task=task)),
            {"classes": _("classification"), "values": _("regression")},
        )
        self.header_combo = KeyedComboBox(
            _("Header"),
            lambda header: self._reread_columns(header=header),
            {True: _("with header"), False: _("without header")},
        )
        self.decimal_combo = KeyedComboBox(
            _("The decimal separator."),
            lambda decimal: self.read_source(replace(self.options, decimal=decimal)),
            {".": _("decimal point"), ",": _("decimal comma")},
        )
        self.encoding_combo = KeyedComboBox(_("Encoding"), lambda name: self._reread_columns(encoding=name))
        self.question = PreviewQuestion(self._apply_alternative)
        self._question_options = self.options  # the options that raised the visible question
        self.table = PreviewTable(theme, self._set_column_role)
        self.samples_view = FigureView(_("The first images"), theme, self._draw_samples)
        self.labels_button = QPushButton(_("Label file…"), autoDefault=False)
        self.labels_button.clicked.connect(self._choose_label_file)
        self.notes_view = set_properties(
            QPlainTextEdit(readOnly=True), maximumHeight=84, accessibleName=_("Notes")
        )
        self.accept_button, cancel_button = (
            QPushButton(_("Use these data"), default=True),
            QPushButton(_("Cancel")),
        )
        self.accept_button.clicked.connect(self.accept)
        cancel_button.clicked.connect(self.reject)
        label_controls = (create_label(_("Label"), "muted"), self.label_combo, self.task_combo)
        controls = create_row(
            *label_controls, None, self.header_combo, self.decimal_combo, self.encoding_combo
        )
        self._result_page = QWidget()
        views = (self.summary_label, self.table, self.samples_view, self.notes_view)
        result_layout = create_column(*views, controls, spacing=10)
        result_layout.setStretchFactor(self.samples_view, 1)
        self._result_page.setLayout(result_layout)
        buttons = create_row(self.labels_button, None, cancel_button, self.accept_button)
        self.setLayout(
            create_column(self.question, self._result_page, buttons, spacing=10, margins=(16, 14, 16, 14))
        )

    def read_source(self, options: ReadOptions | None = None) -> None:
        options = options or self.options
        self._start_job(options, _read_source, self.source, options)

    def _draw_samples(self, width: float, height: float) -> Iterable[Shape]:
        data = self._loaded[0].data if self._loaded else None
        return draw_image_samples(data, self.table.theme, width, height) if data and data.image_shape else ()

    def _choose_label_file(self) -> None:
        directory = str(self.source.parent) if isinstance(self.source, Path) else ""
        name, _selected_filter = QFileDialog.getOpenFileName(self, _("Label file…"), directory)
        if name:
            self._reread_columns(labels=Path(name))

    def _reread_columns(self, **changes: Any) -> None:
        """Apply `changes` that may rename the columns, and discard the options that refer to names."""
        self.read_source(replace(self.options, roles={}, label=None, task=None, **changes))

    def _apply_alternative(self, alternative: Alternative) -> None:
        self.read_source(replace(self._question_options, **alternative.changes))

    def _set_column_role(self, name: str, role: str) -> None:
        roles = {key: value for key, value in self.options.roles.items() if key != name}
        if role == "label":
            options = replace(self.options, label=name, roles=roles, task=None)
        else:
            options = replace(
                self.options,
                roles=roles | {name: role},
                label=None if name == self.options.label else self.options.label,
            )
        self._reinterpret_table(options)

    def _reinterpret_table(self, options: ReadOptions) -> None:
        assert self._loaded
        read_result = self._loaded[0]
        self._start_job(
            options,
            _reinterpret_source,
            read_result,
            self.source,
            options,
            is_quick=read_result.data.values.size < MAX_QUICK_CELLS,
        )

    def _start_job(
        self,
        options: ReadOptions,
        function: Callable[..., object],
        *arguments: object,
        is_quick: bool = False,
    ) -> None:
        def on_success(result: _PreviewResult) -> None:
            if isinstance(result, AmbiguousInputError):
                self._show_question(result, options)
            elif isinstance(result, MissingLabelsError):
                self._ask_for_labels(result.question)
            else:
                self.options, self._loaded = options, result
                self._show_result()

        self.accept_button.setEnabled(False)
        self._jobs.cancel_job(self._job)
        self._job = self._jobs.start_job(
            _("Reading…"),
            function,
            *arguments,
            on_success=on_success,
            on_error=self._show_error,
            is_synchronous=is_quick,
        )

    def _show_error(self, message: str) -> None:
        if self._loaded is None and self.isVisible() and not self.question.buttons:
            self._ask_for_labels(message)
            return
        if self._loaded is None:
            self._notifications.show_error(message)
            self.reject()
            return
        self._show_result()
        self.summary_label.setText(message)
        set_role(self.summary_label, "bad")

    def _show_question(self, error: AmbiguousInputError, options: ReadOptions) -> None:
        if not error.alternatives:
            self._show_error(str(error))
            return
        self._question_options = options
        self.question.show_error(error)
        self._switch_page(is_question=True)
        self.question.buttons[0].setFocus()

    def _ask_for_labels(self, text: str) -> None:
        self.question.show_error(AmbiguousInputError(text, "", ()))
        self._switch_page(is_question=True)
        self.labels_button.setFocus()

    def _switch_page(self, *, is_question: bool) -> None:
        is_new_page = not self.isVisible() or self.question.isVisible() != is_question
        self.question.setVisible(is_question)
        for widget in (self._result_page, self.accept_button):
            widget.setVisible(not is_question)
        is_file = isinstance(self.source, Path) and not self.source.is_dir()
        self.labels_button.setVisible(is_file and not (is_question and self.question.buttons))
        if is_new_page:
            if layout := self.layout():
                layout.activate()  # updates the minimum size, which limits `resize`
            self.resize(*((520, 170) if is_question else (860, 560)))
            if parent := self.parentWidget():
                self.move(parent.geometry().center() - self.rect().center())
            self.open()
            self.accept_button.setFocus()

    def _show_result(self) -> None:
        assert self._loaded
        read_result = self._loaded[0]
        self.summary_label.setText(read_result.summary)
        set_role(self.summary_label, "strong")
        has_images = read_result.table.images is not None
        self.table.setVisible(not has_images)
        self.label_combo.setEnabled(not has_images)
        self.samples_view.setVisible(has_images)
        self.samples_view.invalidate_shapes()
        if not has_images:
            self.table.show_read_result(read_result)
        self.label_combo.set_selection(
            read_result.label,
            {
                name: name
                for name in (*(column.name for column in read_result.table.columns), read_result.label)
            },
        )
        self.encoding_combo.set_selection(
            read_result.encoding, {name: name for name in (read_result.encoding or "", *ENCODINGS)}
        )
        self.encoding_combo.setVisible(read_result.encoding is not None)
        self.task_combo.set_selection("values" if read_result.data.task == "values" else "classes")
        self.header_combo.set_selection(read_result.table.has_column_names)
        self.decimal_combo.set_selection(read_result.table.decimal)
        for widget in (self.header_combo, self.decimal_combo):
            widget.setVisible(read_result.table.decimal is not None)
        counts = ", ".join(
            f"{name} ({count:,})" for name, count in list(read_result.class_counts.items())[:30]
        )
        self.notes_view.setPlainText(
            "\n".join(
                [*([_("Classes: {counts}").format(counts=counts)] if counts else []), *read_result.notes]
            )
        )
        self.accept_button.setEnabled(True)
        self._switch_page(is_question=False)

    def done(self, result: int) -> None:
        self._jobs.cancel_job(self._job)
        super().done(result)
        if result and self._loaded:
            self._on_accept(self._loaded[1])
        self._loaded = None
        self.deleteLater()
