"""Grade a class: match the submissions to the roster, mark them, and write the gradebook and the feedback."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from nnviz.errors import InputError
from nnviz.exercises import feedback
from nnviz.exercises.attribution import StudentIndex
from nnviz.exercises.class_report import ClassReport, GradeRow
from nnviz.exercises.keys import read_manifest, read_variant
from nnviz.exercises.mistakes import describe_mistake
from nnviz.exercises.output_files import check_absent, open_staging_directory
from nnviz.exercises.student_grade import CodeChecker, GradeStatus, StudentGrade, grade_student
from nnviz.exercises.students import Student
from nnviz.exercises.submissions import ReadOptions, Submission, read_submissions
from nnviz.i18n import _
from nnviz.io.atomic import atomic_write, check_writable
from nnviz.io.streams import ProgressCallback
from nnviz.notation.notations import use_notation
from nnviz.text.matching import format_list

type FeedbackRenderer = Callable[[str, StudentGrade], str]  # returns HTML, given the exercise's title


@dataclass(frozen=True)
class GradingOptions:
    exercise_directory: Path
    submissions: Path  # a directory, a zip archive or a spreadsheet
    gradebook_path: Path | None = None  # if None, nothing is written
    overwrite: bool = False
    runs_code: bool = False  # submitted code runs with the rights of this process
    id_column: str | None = None  # of a spreadsheet; if None, it is recognised by its name
    encoding: str | None = None  # of a spreadsheet, or of the answer files that are not Unicode

    def get_output_path(self, suffix: str) -> Path:
        """Return the path beside the gradebook that ends in `suffix`."""
        assert self.gradebook_path
        return self.gradebook_path.parent / f"{self.gradebook_path.stem}{suffix}"

    @property
    def feedback_directory(self) -> Path:
        return self.get_output_path("-feedback")

    @property
    def summary_path(self) -> Path:
        """It names students, so it is outside the directory whose pages are handed back."""
        return self.get_output_path("-summary.html")


def check_grading_outputs(options: GradingOptions) -> None:
    """Raise `InputError` if the gradebook cannot be written, or `OutputExistsError` if output exists."""
    if not (path := options.gradebook_path):
        return
    if path.suffix.lower() != ".csv":
        raise InputError(_("The gradebook is CSV, so end the name “{path}” in .csv.").format(path=path))
    check_writable(path)
    if path.exists() and options.submissions.exists() and path.samefile(options.submissions):
        raise InputError(
            _("“{path}” is an input of this command. Write the result under another name.").format(path=path)
        )
    if not options.overwrite:
        check_absent((path, options.feedback_directory, options.summary_path))


def grade_class(
    options: GradingOptions,
    render_feedback: FeedbackRenderer = feedback.render_feedback,
    check_code: CodeChecker | None = None,
    on_progress: ProgressCallback = lambda fraction: None,
) -> ClassReport:
    """Grade in the exercise's notation. An exception from `on_progress` cancels, and nothing is written."""
    check_grading_outputs(options)
    manifest = read_manifest(options.exercise_directory)
    check_code = check_code if options.runs_code else None
    read_options = ReadOptions(bool(check_code), options.id_column, options.encoding)
    submissions = read_submissions(options.submissions, read_options)
    submissions_by_student, unknown_grades = _match_submissions(manifest.students, submissions)
    staging = (
        open_staging_directory(options.feedback_directory, overwrite=options.overwrite)
        if options.gradebook_path
        else nullcontext()
    )
    with use_notation(manifest.notation), staging as staging_directory:
        rows = []
        for index, (student, own_submissions) in enumerate(submissions_by_student.items()):
            on_progress(index / len(submissions_by_student))
            grade = _grade_with_key(options.exercise_directory, student, own_submissions, check_code)
            rows.append(GradeRow.from_grade(grade))
            if staging_directory:
                page = render_feedback(manifest.title, grade)
                (staging_directory / f"{student.file_stem}.html").write_text(page, "utf-8")
        on_progress(1.0)
        rows += map(GradeRow.from_grade, unknown_grades)
        titles = {mistake: describe_mistake(mistake).title for row in rows for mistake in row.mistakes}
        report = ClassReport(manifest.title, rows, titles)
        if options.gradebook_path:
            gradebook = report.format_gradebook()
            with atomic_write(options.gradebook_path) as file:
                file.write(gradebook.encode("ascii" if gradebook.isascii() else "utf-8-sig"))  # for Excel
            with atomic_write(options.summary_path) as file:  # not nested: a job has one temporary name
                file.write(feedback.render_summary(report).encode())
    return report


def _grade_with_key(
    directory: Path, student: Student, submissions: Sequence[Submission], check_code: CodeChecker | None
) -> StudentGrade:
    try:
        variant = read_variant(directory, student)
    except InputError as error:
        status = GradeStatus.UNREADABLE if submissions else GradeStatus.MISSING
        return StudentGrade(student, status, sources=[s.source for s in submissions], notes=[str(error)])
    return grade_student(student, variant, submissions, check_code)


def _match_submissions(
    students: Sequence[Student], submissions: Sequence[Submission]
) -> tuple[dict[Student, list[Submission]], list[StudentGrade]]:
    """Return the submissions of each student, and a grade without a score for each of the others."""
    index, unknown_grades = StudentIndex(students), []
    submissions_by_student: dict[Student, list[Submission]] = {student: [] for student in students}
    for submission in submissions:
        candidates = sorted(index.find_candidates(submission))
        if len(candidates) == 1:
            submissions_by_student[candidates[0]].append(submission)
            continue
        if candidates:
            note = _("{source} could belong to any of {names}. Give it the exact identifier.")
        else:
            note = _("{source} matches no student on the roster. Give it the student’s identifier.")
        note = note.format(source=submission.source, names=format_list(student.id for student in candidates))
        label = submission.row_id or PurePosixPath(submission.source).stem
        unknown_grades.append(
            StudentGrade(
                Student(label, "", ""), GradeStatus.UNKNOWN, sources=[submission.source], notes=[note]
            )
        )
    return submissions_by_student, unknown_grades
