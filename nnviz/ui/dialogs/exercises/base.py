"""What both exercise dialogs share: path fields, and a job with progress and cancellation."""

import os
from abc import abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QMessageBox, QProgressBar, QPushButton, QWidget

from nnviz.errors import InputError
from nnviz.exercises.output_files import OutputExistsError, remove_staging_directory
from nnviz.i18n import _
from nnviz.ui import preferences
from nnviz.ui.controllers.jobs import Job, JobRunner
from nnviz.ui.widgets.controls import create_column, create_label, create_row, set_properties, set_role

MAX_STATUS_LENGTH = 900


def create_field(name: str, title: str, placeholder: str = "", text: str = "") -> QLineEdit:
    return set_properties(
        QLineEdit(text, placeholderText=placeholder, maxLength=200), objectName=name, accessibleName=title
    )


class PathField(QWidget):
    """A typed path. `choosers` maps each button's text to a function from a start path to the chosen one."""

    def __init__(self, name: str, title: str, choosers: Mapping[str, Callable[[str], str]]) -> None:
        super().__init__()
        self.setAccessibleName(title)
        self.field = set_properties(QLineEdit(), objectName=name, accessibleName=title, minimumWidth=240)
        buttons = [QPushButton(text, autoDefault=False) for text in choosers]
        for button, choose in zip(buttons, choosers.values()):
            button.setAccessibleName(_("{heading}: {title}").format(heading=title, title=button.text()))
            button.clicked.connect(lambda _is_checked=False, choose=choose: self._choose_path(choose))
        self.setLayout(create_row(self.field, *buttons))
        self.setFocusProxy(self.field)

    def _choose_path(self, choose: Callable[[str], str]) -> None:
        if name := choose(self.field.text() or str(preferences.get_last_directory())):
            self.field.setText(name)

    def get_path(self) -> Path:
        """Return the path. A relative one starts at the last used directory. Raise InputError if blank."""
        if not (text := self.field.text().strip().strip('"')):
            self.field.setFocus()
            raise InputError(_("Fill in “{name}”.").format(name=self.accessibleName()))
        return preferences.get_last_directory() / (Path.home() / text[2:] if text[:2] == "~/" else text)


class JobDialog(QDialog):
    """A subclass fills `form`, and implements `start_work`, which calls `start_job`."""

    def __init__(self, name: str, title: str, start_text: str, jobs: JobRunner, window: QWidget) -> None:
        super().__init__(window)
        set_properties(self, objectName=name, windowTitle=title, minimumWidth=620)
        self._jobs = jobs
        self._job: Job | None = None
        self._clean_up: Callable[[], None] = lambda: None
        self._output_directory = Path()
        self.form = set_properties(QFormLayout(), horizontalSpacing=14, verticalSpacing=7)
        self.form.setContentsMargins(0, 0, 0, 0)
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._form_widget = set_properties(QWidget(), layout=self.form)
        self.status_label = set_properties(
            create_label("", "muted", wrap=True),
            objectName=f"{name}_status",
            textInteractionFlags=Qt.TextInteractionFlag.TextSelectableByMouse,
        )
        self.progress_bar = QProgressBar(textVisible=False)
        self.start_button = QPushButton(start_text, default=True)
        self.close_button = QPushButton(_("Close"), autoDefault=False)
        self.directory_button = QPushButton(_("Show the files"), autoDefault=False)
        self.start_button.clicked.connect(self._on_start_clicked)
        self.close_button.clicked.connect(self.reject)
        self.directory_button.clicked.connect(
            lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(self._output_directory))
        )
        buttons = create_row(self.directory_button, None, self.close_button, self.start_button)
        self.body_layout = create_column(
            self._form_widget,
            self.status_label,
            self.progress_bar,
            buttons,
            spacing=12,
            margins=(16, 16, 16, 14),
        )
        self.setLayout(self.body_layout)
        self.progress_bar.hide()
        self.directory_button.hide()
        jobs.changed.connect(self._update_progress)
        self.finished.connect(self.deleteLater)

    def add_row(self, control: QWidget) -> None:
        self.form.addRow(create_label(control.accessibleName()), control)

    @abstractmethod
    def start_work(self) -> None:
        """Validate the form and start the job. Raise InputError if a value is invalid."""

    def _on_start_clicked(self) -> None:
        try:
            self.start_work()
        except InputError as error:
            self.show_status(str(error), "bad")

    def show_status(self, text: str, role: str = "muted") -> None:
        self.status_label.setText(text if len(text) <= MAX_STATUS_LENGTH else f"{text[:MAX_STATUS_LENGTH]}…")
        set_role(self.status_label, role)
        self.body_layout.activate()
        self.resize(self.size().expandedTo(self.sizeHint()))

    def confirm_overwrite(self, check_outputs: Callable[[], None]) -> bool:
        """Return whether outputs exist and may be replaced. Raise `OutputExistsError` on a refusal."""
        try:
            check_outputs()
        except OutputExistsError as error:
            box = QMessageBox(QMessageBox.Icon.NoIcon, "nnviz", f"{error} {_('Replace it?')}", parent=self)
            box.setTextFormat(Qt.TextFormat.PlainText)
            replace_button = box.addButton(_("Replace"), QMessageBox.ButtonRole.DestructiveRole)
            box.setDefaultButton(box.addButton(_("Cancel"), QMessageBox.ButtonRole.RejectRole))
            box.exec()
            if box.clickedButton() is not replace_button:
                raise
            return True
        return False

    def start_job(
        self,
        label: str,
        function: Callable[..., Any],
        *arguments: Any,
        output_directory: Path,
        on_success: Callable[[Any], None],
        staged_directory: Path,
    ) -> None:
        """Run `function` in the child process. It writes with `stage_files(staged_directory)`."""
        is_new_directory = not os.path.lexists(staged_directory)

        def clean_up() -> None:
            remove_staging_directory(staged_directory)
            if is_new_directory:
                with suppress(OSError):  # it is removed only if it is empty
                    staged_directory.rmdir()

        def finish_job(result: Any) -> None:
            self._set_job(None)
            self.directory_button.show()
            on_success(result)

        def show_error(message: str) -> None:
            self._set_job(None)
            clean_up()
            self.show_status(message, "bad")

        self._clean_up, self._output_directory = clean_up, output_directory
        self.show_status(label)
        self._set_job(
            self._jobs.start_job("", function, *arguments, on_success=finish_job, on_error=show_error)
        )

    def _set_job(self, job: Job | None) -> None:
        self._job = job
        self.close_button.setText(_("Cancel") if job else _("Close"))
        self.close_button.setFocus()
        self._form_widget.setEnabled(job is None)
        self.start_button.setEnabled(job is None)
        self.progress_bar.setVisible(job is not None)
        self.directory_button.hide()
        self._update_progress()

    def _update_progress(self) -> None:
        fraction = self._job.progress_fraction if self._job else 0.0
        self.progress_bar.setRange(0, 0 if fraction is None else 100)
        self.progress_bar.setValue(round(100 * (fraction or 0)))

    def reject(self) -> None:
        """Cancel the job if one is running, and otherwise close the dialog."""
        if self._job is None:
            super().reject()
            return
        self._jobs.cancel_job(self._job)
        self._set_job(None)
        self._clean_up()
        self.show_status(_("Cancelled."))
