"""Write pages to a PDF file one at a time, with all text and formulas in embedded fonts."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count, groupby
from pathlib import Path

from PySide6.QtCore import QFile, QMarginsF
from PySide6.QtGui import QPageSize, QPainter, QPdfWriter

from nnviz.export.exercises.pages import MARGIN, Page
from nnviz.export.exercises.pdf_text import restore_ideographs
from nnviz.figures.painter import paint_math, paint_shapes
from nnviz.figures.shapes import Math, Shape, Text


@contextmanager
def open_pdf(path: Path, title: str) -> Iterator[Callable[[Iterable[Page]], None]]:
    """Yield a function that appends pages to the new A4 document `path`. Raise OSError if writing fails."""
    file, page_indices, characters = QFile(path), count(), set[str]()
    if not file.open(QFile.OpenModeFlag.WriteOnly):
        raise OSError(file.errorString())
    writer = QPdfWriter(file)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF())
    writer.setResolution(96)
    writer.setTitle(title)
    writer.setCreator("nnviz")

    def append_pages(pages: Iterable[Page]) -> None:
        for page in pages:
            if next(page_indices):
                writer.newPage()
            _paint_as_text(painter, page.shapes)
            characters.update(*(shape.text for shape in page.shapes if isinstance(shape, Text)))
            if page.diagram:
                painter.translate(MARGIN, page.diagram_y)
                _paint_as_text(painter, page.diagram.shapes)
                painter.resetTransform()

    try:
        with QPainter(writer) as painter:
            yield append_pages
        if not file.flush() or file.error() != QFile.FileError.NoError:
            raise OSError(file.errorString())
    finally:
        file.close()
    restore_ideographs(path, characters)


def _paint_as_text(painter: QPainter, shapes: Iterable[Shape]) -> None:
    for shape_type, group in groupby(shapes, type):
        if shape_type is not Math:
            paint_shapes(painter, group)
            continue
        for shape in group:
            assert isinstance(shape, Math)
            paint_math(painter, shape, embeds_font=True)
