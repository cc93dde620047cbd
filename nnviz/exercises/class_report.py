"""The grades of a class, as plain values: its gradebook and its summary."""

import csv
import io
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from nnviz.exercises.marking import MarkStatus, find_first_error, list_mistake_ids
from nnviz.exercises.student_grade import GradeStatus, StudentGrade
from nnviz.i18n import N_, _
from nnviz.io.csv_escaping import escape_formula
from nnviz.text.matching import format_list

_STATUS_LABELS = {
    GradeStatus.MISSING: N_("No submission ({count}): {names}"),
    GradeStatus.UNREADABLE: N_("Unreadable ({count}): {names}"),
    GradeStatus.DUPLICATE: N_("Duplicated ({count}): {names}"),
    GradeStatus.UNKNOWN: N_("Not on the roster ({count}): {names}"),
}
_MAX_SUMMARY_ITEMS = 10


class GradeRow(NamedTuple):
    """One student, or one submission that belongs to no student."""

    id: str
    name: str
    status: GradeStatus
    score: float | None  # from 0 to 1; None unless `status` is GRADED
    first_error: str | None
    mistakes: list[str]
    notes: list[str]
    files: list[str]
    answers: dict[str, MarkStatus]
    code: str | None  # the code checker's verdict

    @classmethod
    def from_grade(cls, grade: StudentGrade) -> GradeRow:
        first_error, code_report = find_first_error(grade.marks), grade.code_report
        mistakes = list_mistake_ids(grade.marks) + (code_report.mistakes if code_report else [])
        return cls(
            grade.student.id,
            grade.student.name,
            grade.status,
            grade.score,
            first_error.question.name if first_error else None,
            list(dict.fromkeys(mistakes)),
            list(grade.notes),
            list(grade.sources),
            {mark.question.name: mark.status for mark in grade.marks},
            str(code_report.verdict) if code_report else None,
        )


@dataclass(frozen=True)
class ClassReport:
    title: str
    rows: list[GradeRow]
    mistake_titles: dict[str, str]  # by ID, in the exercise's notation

    @property
    def mistake_counts(self) -> list[tuple[str, int]]:
        """Each mistake's ID and the number of students who made it, commonest first."""
        return Counter(mistake for row in self.rows for mistake in row.mistakes).most_common()

    def format_gradebook(self) -> str:
        """Return CSV in which no cell is a formula. A question's column has the status of its answer."""
        names = list(dict.fromkeys(name for row in self.rows for name in row.answers))
        code_columns = ["code"] * any(row.code for row in self.rows)
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(
            [
                "id",
                "name",
                "score",
                "status",
                "first_error",
                "mistakes",
                *code_columns,
                *names,
                "files",
                "notes",
            ]
        )
        for row in self.rows:
            cells = [
                *(row.id, row.name, "" if row.score is None else f"{row.score:.4g}", row.status),
                *(row.first_error or "", " ".join(row.mistakes), *[row.code or ""] * len(code_columns)),
                *(row.answers.get(name, "") for name in names),
                *(" | ".join(row.files), " ".join(row.notes)),
            ]
            writer.writerow(map(escape_formula, cells))
        return text.getvalue()

    def format_summary(self) -> str:
        scores = [row.score for row in self.rows if row.score is not None]
        student_count = sum(row.status is not GradeStatus.UNKNOWN for row in self.rows)
        lines = [_("Graded: {count} of {total}").format(count=len(scores), total=student_count)]
        if scores:
            lines.append(_("Mean score: {score:.0%}").format(score=sum(scores) / len(scores)))
        for status, label in _STATUS_LABELS.items():
            if ids := [row.id for row in self.rows if row.status is status]:
                lines.append(_(label).format(count=len(ids), names=format_list(ids, _MAX_SUMMARY_ITEMS)))
        mistakes = [(self.mistake_titles[mistake], count) for mistake, count in self.mistake_counts]
        first_errors = Counter(row.first_error for row in self.rows if row.first_error).most_common()
        for heading, counts in ((_("Commonest mistakes"), mistakes), (_("First wrong steps"), first_errors)):
            if counts:
                lines += ["", heading, *(f"{count:5}  {name}" for name, count in counts[:_MAX_SUMMARY_ITEMS])]
        if notes := [f"  {row.id}: {note}" for row in self.rows for note in row.notes]:
            lines += ["", _("To review"), *notes]
        return "\n".join(lines)
