"""Grade the submissions of one student."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import PurePosixPath
from typing import NamedTuple

from nnviz.analysis.verdict import Verdict
from nnviz.exercises.answer_files import (
    Answers,
    Entry,
    find_declared_id,
    has_non_ascii_values,
    match_entries,
    split_entries,
)
from nnviz.exercises.marking import Mark, MarkStatus, compute_score, mark_answers
from nnviz.exercises.students import Student, normalize_identifier
from nnviz.exercises.submissions import Submission
from nnviz.exercises.variant import Variant
from nnviz.i18n import _
from nnviz.text.matching import format_list


class GradeStatus(StrEnum):
    """Only GRADED has a score."""

    GRADED = "graded"
    MISSING = "missing"
    UNREADABLE = "unreadable"
    DUPLICATE = "duplicate"
    UNKNOWN = "unknown"


class CodeReport(NamedTuple):
    verdict: Verdict
    mistakes: list[str]
    message: str  # without the corrected lines


type CodeChecker = Callable[[str, bytes], CodeReport]  # of a file's name and content; it runs the code


@dataclass(frozen=True, eq=False)
class StudentGrade:
    """`marks` is empty unless answers were graded. `notes` are for the teacher only."""

    student: Student
    status: GradeStatus
    variant: Variant | None = None
    marks: Sequence[Mark] = ()
    score: float | None = None
    sources: Sequence[str] = ()
    notes: Sequence[str] = field(default_factory=list)
    code_report: CodeReport | None = None


def grade_student(
    student: Student, variant: Variant, submissions: Sequence[Submission], check_code: CodeChecker | None
) -> StudentGrade:
    """Score the answers or, if there is only code, the code. Files without answers are only noted."""
    notes, answer_sets, programs = [], list[tuple[Submission, Answers]](), []
    for submission in submissions:
        if submission.code is not None:
            programs.append(submission)
        elif submission.error:
            notes.append(f"{submission.source}: {submission.error}")
        elif _has_decoding_loss(variant, submission):
            note = _(
                "Some answers cannot be read in the guessed encoding {encoding}. Give --encoding, such as "
                "gb18030 or cp1252, or save the file as UTF-8."
            )
            notes.append(f"{submission.source}: {note.format(encoding=submission.guessed_encoding)}")
        elif (answers := _read_answers(variant, submission)).texts or answers.conflicts:
            answer_sets.append((submission, answers))
        else:
            notes.append(f"{submission.source}: {_('It contains no answers.')}")
    sources = [submission.source for submission in submissions]
    grade = StudentGrade(student, GradeStatus.UNREADABLE, variant, sources=sources, notes=notes)
    if not submissions:
        return replace(grade, status=GradeStatus.MISSING)
    mark_sets = [_mark_submission(variant, answers) for _submission, answers in answer_sets]
    if len({_get_fingerprint(marks) for marks in mark_sets}) > 1 or len({p.code for p in programs}) > 1:
        scores = [f"{s.source} ({compute_score(m):.0%})" for (s, _answers), m in zip(answer_sets, mark_sets)]
        names = format_list([*scores, *(program.source for program in programs)])
        notes.append(_("These submissions differ, so keep one and grade again: {names}.").format(names=names))
        return replace(grade, status=GradeStatus.DUPLICATE)
    if programs and check_code:
        report = check_code(PurePosixPath(programs[0].source).name, programs[0].code or b"")
        grade = replace(grade, code_report=report)
        if report.verdict is Verdict.INCONCLUSIVE:
            notes.append(f"{programs[0].source}: {report.message.partition('\n')[0]}")
        else:
            grade = replace(grade, status=GradeStatus.GRADED, score=float(report.verdict is Verdict.RIGHT))
    if not mark_sets:
        return grade
    marks = mark_sets[0]
    notes += _list_answer_notes(student, *answer_sets[0], marks)
    if len(mark_sets) > 1:
        notes.append(
            _("Duplicate submissions have the same answers: {names}.").format(names=format_list(sources))
        )
    if all(mark.value is None for mark in marks):
        return grade
    return replace(grade, status=GradeStatus.GRADED, marks=marks, score=compute_score(marks))


def _has_decoding_loss(variant: Variant, submission: Submission) -> bool:
    """Return whether a wrong `guessed_encoding` could be why an answer is missing or unreadable."""
    if not (submission.guessed_encoding and has_non_ascii_values(submission.text)):
        return False
    return any(mark.value is None for mark in _mark_submission(variant, _read_answers(variant, submission)))


def _read_answers(variant: Variant, submission: Submission) -> Answers:
    if submission.cells:
        return match_entries(
            variant, (Entry(*pair) for pair in zip(submission.header, submission.cells) if pair[0])
        )
    return match_entries(variant, split_entries(submission.text))


def _mark_submission(variant: Variant, answers: Answers) -> list[Mark]:
    message = _("It is given more than once, with different values.")
    return [
        replace(mark, status=MarkStatus.UNREADABLE, text=text, message=message)
        if (text := answers.conflicts.get(mark.question.name))
        else mark
        for mark in mark_answers(variant, answers.texts)
    ]


def _get_fingerprint(marks: Sequence[Mark]) -> tuple[object, ...]:
    return tuple(mark.text if mark.value is None else tuple(mark.value.flat) for mark in marks)


def _list_answer_notes(
    student: Student, submission: Submission, answers: Answers, marks: Sequence[Mark]
) -> list[str]:
    notes = [
        _("{name} is unreadable: {reason}").format(name=mark.question.name, reason=mark.message)
        for mark in marks
        if mark.status is MarkStatus.UNREADABLE
    ]
    if missing_names := [mark.question.name for mark in marks if mark.status is MarkStatus.MISSING]:
        notes.append(_("These answers are missing: {names}.").format(names=", ".join(missing_names)))
        if answers.unknown_names:
            notes.append(
                _("These names were not asked for: {names}.").format(names=format_list(answers.unknown_names))
            )
    declared_id = find_declared_id(submission.text)
    if declared_id and normalize_identifier(declared_id) != normalize_identifier(student.id):
        notes.append(_("The file has the identifier “{id}” inside.").format(id=declared_id[:80]))
    return notes
