"""Create the directory of an exercise: a variant, a key and a blank answer file for each student."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nnviz.errors import InputError
from nnviz.exercises.answer_values import format_placeholder
from nnviz.exercises.keys import MANIFEST_NAME, format_key, format_manifest, read_manifest
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.output_files import check_absent, open_staging_directory
from nnviz.exercises.registry import generate_variant, get_exercise_title, get_exercise_type
from nnviz.exercises.students import Student
from nnviz.exercises.variant import Givens, Variant
from nnviz.i18n import _, ngettext
from nnviz.io.streams import ProgressCallback

_STUDENT_FILES = ("sheets/{}.pdf", "keys/{}.pdf", "keys/{}.json", "templates/{}.txt")
COMBINED_SHEETS_NAME = "all-sheets.pdf"
_OUTPUT_NAMES = (MANIFEST_NAME, COMBINED_SHEETS_NAME, "sheets", "keys", "templates", "moodle.xml")
_GENERATION_FRACTION = 0.15  # of the progress, if there is a renderer


class Assignment(NamedTuple):
    student: Student
    variant: Variant


# Takes the assignments, their count, the options, and a directory in which sheets/ and keys/ exist.
type Renderer = Callable[[Iterable[Assignment], int, ExerciseOptions, Path, ProgressCallback], None]


def check_output_directory(directory: Path) -> None:
    """Raise `OutputExistsError` if creating exercises in `directory` would replace files."""
    check_absent(directory / name for name in _OUTPUT_NAMES)


def create_exercises(
    students: Sequence[Student],
    options: ExerciseOptions,
    directory: Path,
    render: Renderer | None = None,
    overwrite: bool = False,
    on_progress: ProgressCallback = lambda fraction: None,
) -> list[str]:
    """Write the exercise in the active notation and language, and return notes for the teacher.

    An exception from `on_progress` cancels it, and leaves `directory` as it was.
    """
    if not overwrite:
        check_output_directory(directory)
    obsolete_paths = _list_obsolete_paths(directory, students)
    fraction, all_givens = _GENERATION_FRACTION if render else 1.0, list[Givens]()
    with open_staging_directory(directory, overwrite=overwrite) as staging_directory:
        for name in ("sheets", "keys", "templates"):
            (staging_directory / name).mkdir()
        for student in students:
            on_progress(fraction * len(all_givens) / len(students))
            variant = generate_variant(options, student.id)
            all_givens.append(variant.givens)  # a whole variant takes about 100 kB
            key, template = (
                format_key(student, variant),
                format_template(Assignment(student, variant), options),
            )
            (staging_directory / f"keys/{student.file_stem}.json").write_text(key, "utf-8")
            (staging_directory / f"templates/{student.file_stem}.txt").write_text(template, "utf-8")
        (staging_directory / MANIFEST_NAME).write_text(format_manifest(students, options), "utf-8")
        if render:
            variants = map(get_exercise_type(options.type_id).build_variant, all_givens)
            render(
                map(Assignment, students, variants),
                len(students),
                options,
                staging_directory,
                lambda done: on_progress(fraction + (1 - fraction) * done),
            )
        on_progress(1.0)
        for path in obsolete_paths:
            path.unlink(missing_ok=True)
    return _list_notes(students, all_givens)


def _list_obsolete_paths(directory: Path, students: Sequence[Student]) -> list[Path]:
    """Return the files that an earlier exercise in `directory` has for students who are not in `students`."""
    stems: set[str] = set()
    with suppress(InputError):
        stems = {student.file_stem for student in read_manifest(directory).students}
    stems -= {student.file_stem for student in students}
    return [directory / pattern.format(stem) for stem in stems for pattern in _STUDENT_FILES]


def describe_precision(variant: Variant) -> str:
    """Return the instruction on rounding for the student, or "" if every answer is exact."""
    is_rounded = any(question.rounding_count for question in variant.questions)
    return _("Keep at least three decimals in every value.") if is_rounded else ""


def format_template(assignment: Assignment, options: ExerciseOptions) -> str:
    """Return the blank answer file of one student."""
    student, variant = assignment
    comments = (
        " ".join(get_exercise_title(options).split()),
        student.name,
        _("Replace each ? by a number, and hand this file in as {name}.").format(
            name=f"{student.file_stem}.txt"
        ),
        describe_precision(variant),
    )
    lines = [*(f"# {comment}" for comment in comments if comment), f"id = {student.id}"]
    for question in variant.questions:
        lines += ["", f"# {question.prompt}", f"{question.name} = {format_placeholder(question)}"]
    return "\n".join([*lines, ""])


def _list_notes(students: Sequence[Student], all_givens: Sequence[Givens]) -> list[str]:
    notes = [
        _("The files of “{id}” are named {stem}.").format(id=student.id, stem=student.file_stem)
        for student in students
        if student.file_stem != student.id
    ]
    counts = Counter(map(json.dumps, all_givens))
    if repeat_count := len(students) - len(counts):
        notes.append(
            ngettext(
                "{count} student has the same variant as another. Another seed may avoid that.",
                "{count} students have the same variant as another. Another seed may avoid that.",
                repeat_count,
            ).format(count=repeat_count)
        )
    return notes
