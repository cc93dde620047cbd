"""Write each student's sheet and key, the sheets in one file for the printer, and the question bank."""

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QBuffer
from PySide6.QtGui import QImage

from nnviz.exercises.creation import COMBINED_SHEETS_NAME, Assignment
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.registry import get_exercise_title
from nnviz.export.context import ProgressCallback
from nnviz.export.exercises import moodle, pages
from nnviz.export.exercises.key_writer import open_key_writer
from nnviz.export.exercises.pdf import open_pdf
from nnviz.export.images import create_figure, ensure_qt, render_image

IMAGE_SCALE = 1.5


def render_exercises(
    assignments: Iterable[Assignment],
    student_count: int,
    options: ExerciseOptions,
    directory: Path,
    on_progress: ProgressCallback,
) -> None:
    """Write the files into `directory`, which has sheets/ and keys/. Only one student's pages are kept."""
    ensure_qt()
    title = get_exercise_title(options)
    with (
        open_key_writer(directory / "keys", title, student_count) as write_key,
        open_pdf(directory / COMBINED_SHEETS_NAME, title) as append_combined_pages,
        (directory / "moodle.xml").open("w", encoding="utf-8", newline="\n") as question_bank,
    ):
        question_bank.write(moodle.QUIZ_START + moodle.format_category(title, options.seed))
        for index, assignment in enumerate(assignments):
            on_progress(index / student_count)
            write_key(assignment)
            student, diagram = assignment.student, pages.build_diagram(assignment)
            sheet_pages = pages.build_sheet_pages(assignment, title, diagram)
            sheet_path = directory / "sheets" / f"{student.file_stem}.pdf"
            with open_pdf(sheet_path, f"{title}: {student.id}") as append_pages:
                append_pages(sheet_pages)
            append_combined_pages(sheet_pages)
            if len(sheet_pages) % 2:  # in duplex printing too, the next student starts on a new sheet
                append_combined_pages([pages.build_calculation_page(student, title)])
            image = _encode_diagram(diagram) if diagram else None
            question_bank.write(moodle.format_question(assignment, title, image, pages.BODY_WIDTH))
        question_bank.write(moodle.QUIZ_END)


def _encode_diagram(diagram: pages.Diagram) -> bytes:
    figure = create_figure(pages.BODY_WIDTH, diagram.height, pages.PRINT_THEME, diagram.shapes)
    # Gray makes the file a third of the size, and three times faster to encode.
    image = render_image(figure, IMAGE_SCALE).convertToFormat(QImage.Format.Format_Grayscale8)
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())
