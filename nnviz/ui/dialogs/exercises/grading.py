"""The dialog Homework ▸ Grade submissions, with the table of grades and the commonest mistakes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtWidgets import QCheckBox, QFileDialog, QHeaderView, QWidget

from nnviz.exercises.class_report import ClassReport, GradeRow
from nnviz.exercises.grading import GradingOptions, check_grading_outputs, grade_class
from nnviz.exercises.keys import read_manifest
from nnviz.exercises.student_grade import GradeStatus
from nnviz.figures.shapes import LEFT, Line, Rect, Shape, Text
from nnviz.figures.theme import Theme
from nnviz.i18n import N_, _
from nnviz.ui.controllers.jobs import JobRunner
from nnviz.ui.dialogs.exercises.base import JobDialog, PathField, create_field
from nnviz.ui.widgets.controls import create_column, escape_tooltip, set_properties
from nnviz.ui.widgets.table import ROW_HEIGHT_PX, Role, ShapeTable

MAX_VISIBLE_MISTAKES = 4
_STATUS_TEXTS = {
    GradeStatus.MISSING: N_("not handed in"),
    GradeStatus.UNREADABLE: N_("unreadable"),
    GradeStatus.DUPLICATE: N_("duplicated"),
    GradeStatus.UNKNOWN: N_("not on the roster"),
}


def _grade_submissions(options: GradingOptions, on_progress: Callable[[float], None]) -> ClassReport:
    from nnviz.code_check.submissions import check_submission

    return grade_class(options, check_code=check_submission, on_progress=on_progress)  # used if `runs_code`


class _TextTable(ShapeTable):
    """A read-only table of plain text. `column_widths` has each title and its width; the last stretches."""

    def __init__(self, name: str, title: str, column_widths: dict[str, int], theme: Theme) -> None:
        super().__init__(title, theme)
        self.setObjectName(name)
        self._column_widths = column_widths
        self._rows: Sequence[Sequence[str]] = ()
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.verticalHeader().hide()

    def set_rows(self, rows: Sequence[Sequence[str]]) -> None:
        self._rows = rows
        self.table_model.set_shape(len(rows), len(self._column_widths))
        for column, width in enumerate(self._column_widths.values()):
            self.setColumnWidth(column, width)
        self.horizontalHeader().setSectionResizeMode(
            len(self._column_widths) - 1, QHeaderView.ResizeMode.Stretch
        )
        self.viewport().update()

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        if role == Role.ToolTipRole:
            return escape_tooltip(self._rows[row][column])
        return self._rows[row][column] if role == Role.DisplayRole else None

    def get_header_text(self, section: int, is_horizontal: bool) -> str:
        return list(self._column_widths)[section] if is_horizontal else str(section + 1)

    def _draw_text(self, text: str, rect: Rect, color: str) -> Text:
        return Text(rect.x + 8, rect.y + rect.h / 2, text, color, 12, LEFT, max_width=round(rect.w - 12))

    def build_header_shapes(self, section: int, is_horizontal: bool, rect: Rect) -> Iterator[Shape]:
        yield self._draw_text(self.get_header_text(section, is_horizontal), rect, self.theme.muted)
        yield Line(rect.x, rect.h - 0.5, rect.x + rect.w, rect.h - 0.5, self.theme.border)

    def build_cell_shapes(self, row: int, column: int, rect: Rect) -> Iterator[Shape]:
        is_current = self.hasFocus() and row == self.currentIndex().row()
        color = self.theme.accent if is_current else self.theme.text_color
        yield self._draw_text(self._rows[row][column], rect, color)

    def currentChanged(self, current: Any, previous: Any) -> None:
        super().currentChanged(current, previous)
        self.viewport().update()


def _format_row(row: GradeRow, report: ClassReport) -> list[str]:
    score = _(_STATUS_TEXTS[row.status]) if row.score is None else f"{row.score:.0%}"
    notes = "; ".join([*(report.mistake_titles[mistake] for mistake in row.mistakes), *row.notes])
    return [row.id, row.name, score, row.first_error or "", notes]


class GradingDialog(JobDialog):
    def __init__(self, jobs: JobRunner, theme: Theme, window: QWidget) -> None:
        super().__init__("grading_dialog", _("Grade submissions"), _("Grade"), jobs, window)
        choose_directory = partial(QFileDialog.getExistingDirectory, self, _("Open"))
        self.exercise_field = PathField(
            "graded_exercise", _("Exercise directory"), {_("Choose…"): choose_directory}
        )
        self.submissions_field = PathField(
            "submissions",
            _("Submissions"),
            {
                _("Directory…"): choose_directory,
                _("Zip or table…"): lambda start: QFileDialog.getOpenFileName(self, _("Open"), start, "")[0],
            },
        )
        self.gradebook_field = PathField("gradebook", _("Gradebook"), {_("Choose…"): self._choose_gradebook})
        self.gradebook_field.field.setPlaceholderText(_("grades.csv in the exercise directory"))
        self.id_column_field = create_field("graded_id_column", _("Column of identifiers"), _("auto"))
        self.encoding_field = create_field("submission_encoding", _("Text encoding"), _("auto"))
        read_fields = (self.submissions_field, self.id_column_field, self.encoding_field)
        for control in (self.exercise_field, *read_fields, self.gradebook_field):
            self.add_row(control)
        self.code_check_box = set_properties(
            QCheckBox(_("Run submitted code with my rights: it can read and change my files")),
            objectName="run_code",
        )
        self.form.addRow("", self.code_check_box)
        columns = {
            _("Identifier"): 110,
            _("Name"): 150,
            _("Score"): 120,
            _("First wrong step"): 116,
            _("Notes"): 0,
        }
        self.grades_table = _TextTable("grades", _("Grades"), columns, theme)
        self.grades_table.setMinimumSize(860, 7 * ROW_HEIGHT_PX)
        self.mistakes_table = _TextTable(
            "common_mistakes",
            _("Commonest mistakes"),
            {_("Students"): 110, _("Commonest mistakes"): 0},
            theme,
        )
        self.results = set_properties(
            QWidget(), layout=create_column(self.grades_table, self.mistakes_table, spacing=10)
        )
        self.body_layout.insertWidget(1, self.results, 1)
        self.results.hide()
        self.status_label.setText(_("A feedback page for each student is written beside the gradebook."))
        self.exercise_field.setFocus()

    def _choose_gradebook(self, start: str) -> str:
        options = QFileDialog.Option.DontConfirmOverwrite  # `start_work` asks, for all the outputs
        return QFileDialog.getSaveFileName(self, _("Gradebook"), start, "CSV (*.csv)", "", options)[0]

    def start_work(self) -> None:
        directory, submissions = self.exercise_field.get_path(), self.submissions_field.get_path()
        has_path = bool(self.gradebook_field.field.text().strip())
        path = self.gradebook_field.get_path() if has_path else directory / "grades.csv"
        path = path if path.suffix else path.parent / f"{path.name}.csv"
        options = GradingOptions(
            directory,
            submissions,
            path,
            runs_code=self.code_check_box.isChecked(),
            id_column=self.id_column_field.text().strip() or None,
            encoding=self.encoding_field.text().strip() or None,
        )
        read_manifest(directory)  # a wrong directory is reported before the default gradebook inside it
        options = replace(options, overwrite=self.confirm_overwrite(partial(check_grading_outputs, options)))
        self.results.hide()
        self.start_job(
            _("Grading…"),
            _grade_submissions,
            options,
            output_directory=path.parent,
            on_success=lambda report: self._show_report(report, options),
            staged_directory=options.feedback_directory,
        )

    def _show_report(self, report: ClassReport, options: GradingOptions) -> None:
        """List the rows without a score first, because they need the teacher."""
        rows = sorted(report.rows, key=lambda row: row.score is not None)
        self.grades_table.set_rows([_format_row(row, report) for row in rows])
        mistakes = [[str(count), report.mistake_titles[mistake]] for mistake, count in report.mistake_counts]
        self.mistakes_table.set_rows(mistakes)
        self.mistakes_table.setFixedHeight(ROW_HEIGHT_PX * (min(len(mistakes), MAX_VISIBLE_MISTAKES) + 1) + 2)
        self.mistakes_table.setVisible(bool(mistakes))
        self.results.show()
        totals = report.format_summary().split("\n")[: 1 + any(row.score is not None for row in rows)]
        written = _("Written to “{path}”.").format(path=options.gradebook_path)
        self.show_status(f"{' · '.join(totals)}\n{written}", "")
